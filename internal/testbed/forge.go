package testbed

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"
)

// The tokens that a Forge accepts. GitLab's job token is any that starts with "job-".
const (
	ForgeToken    = "forge-token"
	ReadOnlyToken = "forge-read-only"
)

// A Forge stands in for the REST APIs of GitHub and, below /api/v4, GitLab, as their
// docs describe them. It has one project, team/infra or 1, and two items to a page.
type Forge struct {
	URL string

	sync.Mutex
	Requests map[int]*Request
	Broken   string        // calls whose method and path hold this get a 500
	NotFound string        // and those that hold this a 404
	Limits   []http.Header // each refuses one call, as a rate limit
	Calls    []string
	lastID   int

	NotModifiedCount int // conditional requests that were answered with a 304
}

// A Request is a pull or merge request into main.
type Request struct {
	Description string
	Base, Head  string
	Fork        bool
	Train       bool     // GitLab rebased and fast-forwarded it
	Landed      []string // the commits that its merge put on main, newest first
	Comments    []*Comment
	Reviews     []Review

	heads []string // each value that Head had at a review, a call of the API or SetHead
}

// SetHead pushes commit to the request's branch.
func (q *Request) SetHead(commit string) {
	q.recordHead()
	q.Head = commit
}

func (q *Request) recordHead() {
	if q.Head != "" {
		q.heads = slices.Compact(append(q.heads, q.Head))
	}
}

// AddReview adds a review of the request's head commit, dated by the forge's clock.
func (q *Request) AddReview(user, state string, now time.Time) {
	q.recordHead()
	q.Reviews = append(q.Reviews, Review{User: user, State: state, Time: now, Commit: q.Head})
}

// DismissReviews dismisses every approval of the request.
func (q *Request) DismissReviews() {
	for i, r := range q.Reviews {
		q.Reviews[i].Dismissed = r.Dismissed || r.State == "APPROVED"
	}
}

// A Comment is the gate's if it has no Author.
type Comment struct {
	ID           int
	Author, Body string
}

// A Review has one of GitHub's states; "DISMISSED" is short for a dismissed approval. The user "passer-by" is no
// collaborator, the permission of "not-a-user" is a 404, and "" is a deleted account.
type Review struct {
	User, State string
	Time        time.Time
	Commit      string // the head commit that the reviewer saw
	Dismissed   bool
}

func (r Review) isDismissed() bool { return r.Dismissed || r.State == "DISMISSED" }

func (r Review) getSubmittedState() string {
	return strings.Replace(r.State, "DISMISSED", "APPROVED", 1)
}

type object = map[string]any

// NewForge starts a forge with no requests.
func NewForge(t testing.TB) *Forge {
	f := &Forge{Requests: map[int]*Request{}, lastID: 100}
	mux := http.NewServeMux()
	f.github(mux)
	f.gitlab(mux)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.Lock()
		defer f.Unlock()
		call := r.Method + " " + r.URL.Path
		f.Calls = append(f.Calls, call)
		for _, q := range f.Requests {
			q.recordHead()
		}
		token := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Header.Get("Private-Token"))
		reads := token == ReadOnlyToken || strings.HasPrefix(r.Header.Get("Job-Token"), "job-") && !strings.HasSuffix(call, "/user")
		switch {
		case len(f.Limits) > 0:
			for name, values := range f.Limits[0] {
				w.Header()[name] = values
			}
			f.Limits = f.Limits[1:]
			w.WriteHeader(http.StatusForbidden)
		case f.Broken != "" && strings.Contains(call, f.Broken):
			w.WriteHeader(http.StatusInternalServerError)
		case f.NotFound != "" && strings.Contains(call, f.NotFound):
			w.WriteHeader(http.StatusNotFound)
		case token == ForgeToken, reads && r.Method == http.MethodGet:
			mux.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	f.URL = server.URL
	return f
}

// route serves a pattern whose {n}, if it has one, is a request's number. A slice is paged.
func (f *Forge) route(mux *http.ServeMux, pattern string, serve func(r *http.Request, n int, q *Request) any) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("n"))
		if n != 0 && f.Requests[n] == nil {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		answer := serve(r, n, f.Requests[n])
		switch items := answer.(type) {
		case int:
			w.WriteHeader(items)
			return
		case []object:
			// With two items to a page the ETag covers the whole list, as it does that of a real page which is not full.
			etag := fmt.Sprintf(`"%x"`, sha256.Sum256(fmt.Append(nil, items)))
			if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
				f.NotModifiedCount++
				w.WriteHeader(http.StatusNotModified)
				return
			}
			page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
			if 2*page < len(items) {
				query := r.URL.Query()
				query.Set("page", strconv.Itoa(page+1))
				w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next", <%[1]s%[2]s?page=1>; rel="first"`, f.URL, r.URL.Path, query.Encode()))
			}
			answer = append([]object{}, items[min(2*page-2, len(items)):min(2*page, len(items))]...)
		}
		_ = json.NewEncoder(w).Encode(answer)
	})
}

// write makes or, if the path has an {id}, edits a comment.
func (f *Forge) write(limit int) func(*http.Request, int, *Request) any {
	return func(r *http.Request, _ int, q *Request) any {
		var in struct{ Body string }
		if json.NewDecoder(r.Body).Decode(&in) != nil || in.Body == "" || utf8.RuneCountInString(in.Body) > limit {
			return http.StatusUnprocessableEntity
		}
		if r.PathValue("id") == "" {
			f.lastID++
			q.Comments = append(q.Comments, &Comment{ID: f.lastID, Body: in.Body})
			return http.StatusCreated
		}
		for _, q := range f.Requests {
			for _, c := range q.Comments {
				if strconv.Itoa(c.ID) == r.PathValue("id") {
					c.Body = in.Body
					return http.StatusOK
				}
			}
		}
		return http.StatusNotFound
	}
}

func (f *Forge) ofCommit(show func(int) object) func(*http.Request, int, *Request) any {
	return func(r *http.Request, _ int, _ *Request) any {
		var found []object
		for n, q := range f.Requests {
			if slices.Contains(q.Landed, r.PathValue("sha")) || q.Head == r.PathValue("sha") {
				found = append(found, show(n))
			}
		}
		return found
	}
}

// Pull returns a request as GitHub's API and events give it.
func (f *Forge) Pull(n int) map[string]any {
	q, source := f.Requests[n], "team/infra"
	if q.Fork {
		source = "other/infra"
	}
	pull := object{
		"number": n, "state": "open", "body": nil, "merged_at": nil, "merge_commit_sha": nil, "user": object{"login": "author"},
		"base": object{"ref": "main", "sha": q.Base, "repo": object{"full_name": "team/infra"}},
		"head": object{"ref": fmt.Sprint("topic-", n), "sha": q.Head, "repo": object{"full_name": source}},
	}
	if q.Description != "" {
		pull["body"] = q.Description
	}
	if q.Landed != nil {
		pull["state"], pull["merged_at"], pull["merge_commit_sha"] = "closed", time.Now(), q.Landed[0]
	}
	return pull
}

func (f *Forge) github(mux *http.ServeMux) {
	const repo = " /repos/team/infra"
	f.route(mux, "GET /user", func(*http.Request, int, *Request) any { return http.StatusForbidden })
	f.route(mux, "GET"+repo+"/pulls/{n}", func(_ *http.Request, n int, _ *Request) any { return f.Pull(n) })
	f.route(mux, "GET"+repo+"/commits/{sha}/pulls", f.ofCommit(f.Pull))
	f.route(mux, "GET"+repo+"/pulls/{n}/reviews", func(_ *http.Request, _ int, q *Request) any {
		var all []object
		for i, r := range q.Reviews {
			review := object{"id": i + 1, "commit_id": r.Commit, "user": nil, "state": r.State, "submitted_at": r.Time, "author_association": "CONTRIBUTOR"}
			if r.User != "" {
				review["user"] = object{"login": r.User}
			}
			if r.isDismissed() {
				review["state"] = "DISMISSED"
			}
			all = append(all, review)
		}
		return all
	})
	f.route(mux, "GET"+repo+"/issues/{n}/events", func(_ *http.Request, _ int, q *Request) any {
		all := []object{{"event": "labeled"}}
		for i, r := range q.Reviews {
			if r.isDismissed() {
				all = append(all, object{"event": "review_dismissed", "dismissed_review": object{"review_id": i + 1, "state": strings.ToLower(r.getSubmittedState())}})
			}
		}
		return all
	})
	f.route(mux, "GET"+repo+"/activity", func(r *http.Request, _ int, _ *Request) any {
		var all []object
		for n, q := range f.Requests {
			for _, head := range q.heads {
				if ref := fmt.Sprint("refs/heads/topic-", n); ref == r.FormValue("ref") {
					all = append(all, object{"activity_type": "push", "ref": ref, "after": head})
				}
			}
		}
		if r.FormValue("direction") != "asc" {
			slices.Reverse(all)
		}
		return all
	})
	f.route(mux, "GET"+repo+"/collaborators/{user}/permission", func(r *http.Request, _ int, _ *Request) any {
		switch r.PathValue("user") {
		case "not-a-user":
			return http.StatusNotFound
		case "passer-by":
			return object{"permission": "read"}
		}
		return object{"permission": "write"}
	})
	f.route(mux, "GET"+repo+"/issues/{n}/comments", func(_ *http.Request, _ int, q *Request) any {
		var all []object
		for _, c := range q.Comments {
			user := object{"login": cmp.Or(c.Author, "github-actions[bot]"), "type": map[bool]string{true: "Bot", false: "User"}[c.Author == ""]}
			all = append(all, object{"id": c.ID, "body": c.Body, "user": user})
		}
		return all
	})
	f.route(mux, "POST"+repo+"/issues/{n}/comments", f.write(65536))
	f.route(mux, "PATCH"+repo+"/issues/comments/{id}", f.write(65536))
}

func (f *Forge) mergeRequest(n int) object {
	q := f.Requests[n]
	m := object{
		"iid": n, "state": "opened", "description": q.Description, "target_branch": "main", "sha": q.Head,
		"merge_commit_sha": nil, "squash_commit_sha": nil, "diff_refs": object{"start_sha": q.Base},
	}
	if q.Landed != nil {
		if m["state"] = "merged"; q.Landed[0] != q.Head && !q.Train {
			m["merge_commit_sha"] = q.Landed[0]
		}
	}
	return m
}

// listSystemNotes returns GitLab's notes of the pushes and reviews, oldest first. The ids increase, and that of a review never changes.
func (q *Request) listSystemNotes() (notes []object) {
	const idsPerReview = 1000
	id, headIndex := idsPerReview, 0
	addNote := func(user, body string, created time.Time) {
		id++
		notes = append(notes, object{"id": id, "body": body, "system": true, "created_at": created, "author": object{"username": user}})
	}
	addPushNotes := func(lastIndex int) {
		for ; headIndex < lastIndex; headIndex++ {
			addNote("author", fmt.Sprintf("added 1 commit\n\n<ul><li>%.8s - change</li></ul>\n\n[Compare with previous version](/team/infra/-/merge_requests/1/diffs?diff_id=%d&start_sha=%s)",
				q.heads[headIndex+1], id, q.heads[headIndex]), time.Time{})
		}
	}
	for i, r := range q.Reviews {
		addPushNotes(headIndex + slices.Index(q.heads[headIndex:], r.Commit))
		id = (i + 2) * idsPerReview
		switch r.getSubmittedState() {
		case "APPROVED":
			if addNote(r.User, "approved this merge request", r.Time); r.isDismissed() {
				addNote("author", "reset approvals from @"+r.User+" by pushing to the branch", r.Time)
			}
		case "CHANGES_REQUESTED":
			addNote(r.User, "requested changes", r.Time)
		}
	}
	addPushNotes(len(q.heads) - 1)
	return notes
}

func (f *Forge) gitlab(mux *http.ServeMux) {
	const project = " /api/v4/projects/1"
	f.route(mux, "GET /api/v4/user", func(*http.Request, int, *Request) any { return object{"username": "gate"} })
	f.route(mux, "GET"+project+"/merge_requests/{n}", func(_ *http.Request, n int, _ *Request) any { return f.mergeRequest(n) })
	f.route(mux, "GET"+project+"/repository/commits/{sha}/merge_requests", f.ofCommit(f.mergeRequest))
	f.route(mux, "GET"+project+"/merge_requests/{n}/notes", func(_ *http.Request, _ int, q *Request) any {
		var all []object
		for _, c := range q.Comments {
			all = append(all, object{"id": c.ID, "body": c.Body, "system": false, "author": object{"username": cmp.Or(c.Author, "gate")}})
		}
		all = append(all, q.listSystemNotes()...)
		slices.Reverse(all) // newest first
		return all
	})
	f.route(mux, "POST"+project+"/merge_requests/{n}/notes", f.write(1000000))
	f.route(mux, "PUT"+project+"/merge_requests/{n}/notes/{id}", f.write(1000000))
}
