package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"plangate/internal/change"
	"plangate/internal/checkout"
)

type github struct {
	*client
	checkout *checkout.Checkout
	repo     string // its path in the API
}

func newGitHub(c *checkout.Checkout, token string) *github {
	if token = cmp.Or(token, os.Getenv("GITHUB_TOKEN")); token != "" {
		token = "Bearer " + token
	}
	const hint = `give the job the permissions "contents: read" and "pull-requests: write"`
	return &github{newClient(os.Getenv("GITHUB_API_URL"), "Authorization", token, hint), c, "/repos/" + os.Getenv("GITHUB_REPOSITORY")}
}

type pull struct {
	Number      int    `json:"number"`
	Body        string `json:"body"`
	User        user   `json:"user"`
	MergedAt    string `json:"merged_at"`
	MergeCommit string `json:"merge_commit_sha"`
	Head        branch `json:"head"`
	Base        branch `json:"base"`
}

type branch struct {
	Ref  string `json:"ref"`
	SHA  string `json:"sha"`
	Repo struct {
		Name string `json:"full_name"`
	} `json:"repo"`
}

type event struct {
	Pull   pull   `json:"pull_request"`
	Before string `json:"before"`
	Queue  struct {
		Base string `json:"base_sha"`
	} `json:"merge_group"`
	Issue struct {
		Number int       `json:"number"`
		Pull   *struct{} `json:"pull_request"`
	} `json:"issue"`
}

// number returns the request that the job's event or ref names, or 0.
func (e event) number() int {
	if e.Issue.Pull != nil {
		return e.Issue.Number
	}
	fromRef, _ := strconv.Atoi(change.PullNumber(os.Getenv("GITHUB_REF"))) // 0 for a ref that names no request
	return cmp.Or(e.Pull.Number, fromRef)
}

// readEvent returns the event in the file at path, or the zero event if path is "".
func readEvent(path string) (e event, err error) {
	if path == "" {
		return e, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return e, fmt.Errorf("GITHUB_EVENT_PATH: %w; make the file readable in this job, or unset the variable", err)
	}
	if json.Unmarshal(data, &e) != nil {
		return e, errors.New("GITHUB_EVENT_PATH does not hold an event; correct or unset it")
	}
	return e, nil
}

func (g *github) find(ctx context.Context, number int) (*Request, error) {
	e, err := readEvent(os.Getenv("GITHUB_EVENT_PATH"))
	if err != nil {
		return nil, err
	}
	commit := os.Getenv("GITHUB_SHA")
	if os.Getenv("GITHUB_EVENT_NAME") == "push" && number == 0 && strings.HasPrefix(os.Getenv("GITHUB_REF"), "refs/heads/") && e.number() == 0 {
		p, err := g.landed(ctx, commit, strings.TrimPrefix(os.Getenv("GITHUB_REF"), "refs/heads/"))
		if p == nil {
			return push(commitID(e.Before), commit), err
		}
		return g.describe(ctx, *p, e)
	}
	if number = cmp.Or(number, e.number()); number == 0 {
		return nil, nil
	}
	p := pull{Number: number}
	if number == e.Pull.Number {
		p = e.Pull
	}
	var unread error
	if g.online() { // the event of a job that is run again has the old description
		var now pull
		if unread = g.get(ctx, fmt.Sprint(g.repo, "/pulls/", number), &now); unread == nil {
			p, p.Number = now, number
		}
	}
	r, err := g.describe(ctx, p, e)
	return r, cmp.Or(unread, err)
}

func (g *github) describe(ctx context.Context, p pull, e event) (r *Request, err error) {
	r = &Request{
		Number: p.Number, Name: fmt.Sprint("pr-", p.Number), Description: p.Body, Base: p.Base.SHA, Settled: p.MergedAt != "",
		Outsider: p.Head.Repo.Name != p.Base.Repo.Name || p.User.Login == "dependabot[bot]",
	}
	if r.Head = p.Head.SHA; p.Number == e.Pull.Number {
		r.Head = resolveHead(g.checkout, p.Head.SHA, e.Pull.Head.SHA)
	}
	if r.Settled {
		r.Landed = p.MergeCommit
	}
	commit := os.Getenv("GITHUB_SHA")
	switch parents := g.checkout.Parents(commit); {
	case e.Queue.Base != "":
		r.Base, r.Settled = e.Queue.Base, true
	case r.Settled && os.Getenv("GITHUB_EVENT_NAME") == "push" && commit == p.MergeCommit && commitID(e.Before) != "":
		r.Base = e.Before
	case r.Settled:
		r.Base, err = g.before(ctx, p)
	case len(parents) == 2 && parents[1] == cmp.Or(e.Pull.Head.SHA, p.Head.SHA): // the test merge is newer than base.sha
		r.Base = parents[0]
	}
	// These events run on the default branch, or on one that is picked, unless the workflow checks out something else.
	if name := os.Getenv("GITHUB_EVENT_NAME"); !r.Settled && (name == "issue_comment" || name == "pull_request_target" ||
		name == "workflow_dispatch" && os.Getenv("GITHUB_REF") == "refs/heads/"+p.Base.Ref) {
		head, _ := g.checkout.Head()
		r.Elsewhere = head != "" && head == commit
	}
	return r, err
}

var numberInSubject = regexp.MustCompile(`^Merge pull request #(\d+)|\(#(\d+)\)$`)

// landed returns the request whose merge put a commit on a branch, or nil.
func (g *github) landed(ctx context.Context, commit, ref string) (*pull, error) {
	if !g.online() {
		return nil, nil
	}
	pulls, err := list[pull](ctx, g.client, g.repo+"/commits/"+commit+"/pulls")
	if err != nil {
		return nil, err
	}
	is := func(p pull) bool { return p.MergedAt != "" && p.Base.Ref == ref && p.MergeCommit == commit }
	// That list may lag behind the merge. The subject is only a hint, since anyone can write one.
	if match := numberInSubject.FindStringSubmatch(g.checkout.Subject(commit)); match != nil && !slices.ContainsFunc(pulls, is) {
		var p pull
		if err := g.get(ctx, g.repo+"/pulls/"+match[1]+match[2], &p); err != nil && !errors.Is(err, errNotFound) { // the number may be an issue's
			return nil, err
		}
		pulls = append(pulls, p)
	}
	if i := slices.IndexFunc(pulls, is); i >= 0 {
		return &pulls[i], nil
	}
	return nil, nil
}

// before returns the commit on which a merged request landed, or "" if the clone does not reach it.
func (g *github) before(ctx context.Context, p pull) (string, error) {
	g.checkout.Deepen(p.MergeCommit)
	for commit := p.MergeCommit; ; {
		parents := g.checkout.Parents(commit)
		if len(parents) == 0 { // --request refuses an unknown base
			return "", nil
		}
		if commit = parents[0]; len(parents) > 1 {
			return commit, nil
		}
		if !g.online() { // after a rebase, the parent may be the request's own work; an older base selects more stacks, never fewer
			return p.Base.SHA, nil
		}
		pulls, err := list[pull](ctx, g.client, g.repo+"/commits/"+commit+"/pulls") // a rebase lands several
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(pulls, func(other pull) bool { return other.Number == p.Number }) {
			return commit, nil
		}
	}
}

func (g *github) comments(ctx context.Context, number int) ([]comment, error) {
	return list[comment](ctx, g.client, fmt.Sprint(g.repo, "/issues/", number, "/comments"))
}

func (g *github) write(ctx context.Context, number int, id int64, body string) error {
	if id != 0 {
		return g.send(ctx, http.MethodPatch, fmt.Sprint(g.repo, "/issues/comments/", id), body)
	}
	return g.send(ctx, http.MethodPost, fmt.Sprint(g.repo, "/issues/", number, "/comments"), body)
}
