// Package request finds the pull or merge request that a CI job is for, and speaks to its host.
package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"plangate/internal/approval"
	"plangate/internal/checkout"
)

// A Request is what a job is about: a pull or merge request or, with no Number, a push that has none.
type Request struct {
	Number      int
	Name        string // of its change
	Description string
	// Base is the commit of the base branch as it stood before the request landed, or
	// as it stands if the request is open. It is "" if unknown, and a shallow clone may lack it.
	Base string
	// Head is the request's head commit that this job runs on, or "" if that is unknown.
	Head string
	// Landed is the commit that the merge left at the base branch's tip, or "" if the request is open or that is unknown.
	Landed string
	// Settled means that it is queued or merged, so that nobody would review a new plan.
	Settled bool
	// Outsider means that its own jobs get no secrets: it is a fork's or Dependabot's.
	Outsider bool
	// Elsewhere means that it is open, and the job has another branch checked out in its place.
	Elsewhere bool

	host host
}

// A host is GitHub or GitLab.
type host interface {
	// find returns the request of a number or, for 0, the job's. With an error it returns what the job alone tells.
	find(ctx context.Context, number int) (*Request, error)
	readApprovals(ctx context.Context, number int) (approval.History, error)
	listApprovalIDs(ctx context.Context, number int) ([]int64, error)
	comments(ctx context.Context, number int) ([]comment, error)
	// write posts a comment, or replaces the one of that id.
	write(ctx context.Context, number int, id int64, body string) error
	api() *client
}

// OnGitHub reports whether this is a job of GitHub Actions.
func OnGitHub() bool { return os.Getenv("GITHUB_ACTIONS") == "true" }

// OnGitLab reports whether this is a job of GitLab CI.
func OnGitLab() bool { return os.Getenv("GITLAB_CI") == "true" }

var numbered = regexp.MustCompile(`^[pm]r-(\d+)$`)

// Find returns the request that a change's name gives, or else the job's, or nil if there is none.
// If the host cannot be read it returns an error, and with it what the job alone tells.
func Find(ctx context.Context, c *checkout.Checkout, change, token string) (*Request, error) {
	var h host
	switch {
	case OnGitHub():
		h = newGitHub(c, token)
	case OnGitLab():
		h = newGitLab(c, token)
	default:
		return nil, nil
	}
	number := 0
	if match := numbered.FindStringSubmatch(change); match != nil {
		var err error
		if number, err = strconv.Atoi(match[1]); err != nil {
			return nil, fmt.Errorf("the request number in change %q is out of range; correct --change", change)
		}
	}
	r, err := h.find(ctx, number)
	if r != nil {
		r.host = h
	}
	if err != nil {
		err = fmt.Errorf("cannot read the request: %w", err)
	}
	return r, err
}

// push returns the request that stands for a push which has none.
func push(before, commit string) *Request {
	return &Request{Name: "push-" + commit[:min(len(commit), 12)], Base: before, Landed: commit}
}

// resolveHead returns the request's head commit that c has checked out, directly or in a test merge.
// current is the forge's head now, and triggering is the one that started the job, if known.
func resolveHead(c *checkout.Checkout, current, triggering string) string {
	commit, _ := c.Head()
	if current != triggering && current != "" && (commit == current || slices.Index(c.Parents(commit), current) == 1) {
		return current
	}
	return cmp.Or(triggering, current)
}

// commitID returns id, or "" for the zeros that stand for none.
func commitID(id string) string {
	if strings.Trim(id, "0") == "" {
		return ""
	}
	return id
}

// Online reports whether the job has a token with which to ask the host about the request.
func (r *Request) Online() bool { return r.host.api().online() }

type user struct {
	Login    string `json:"login"`    // on GitHub
	Username string `json:"username"` // on GitLab
	Type     string `json:"type"`
}

type comment struct {
	ID      int64     `json:"id"`
	Body    string    `json:"body"`
	User    user      `json:"user"`
	Author  user      `json:"author"`
	System  bool      `json:"system"`
	Created time.Time `json:"created_at"`
}

type commentBody struct {
	Body string `json:"body"`
}

// The hosts' limits on a comment, in characters.
const (
	githubComment = 65536
	gitlabComment = 1000000
)

var unsafeInMarker = regexp.MustCompile(`[^\w./-]|--`)

// Comment keeps one comment for each change up to date. text is told how many bytes it may take.
// Unless worthy, no new comment is made.
func (r *Request) Comment(ctx context.Context, change string, worthy bool, text func(limit int) string) error {
	marker := "<!-- plangate " + unsafeInMarker.ReplaceAllStringFunc(change, func(s string) string { return fmt.Sprintf("%%%x", s) }) + " -->\n"
	limit := githubComment
	if _, ok := r.host.(*gitlab); ok {
		limit = gitlabComment
	}
	comments, err := r.host.comments(ctx, r.Number)
	if err != nil {
		return err
	}
	comments = slices.DeleteFunc(comments, func(c comment) bool { return !strings.HasPrefix(c.Body, strings.TrimSpace(marker)) })
	// Anyone can type the marker, and could go on editing a comment that we had adopted.
	var self user
	if slices.ContainsFunc(comments, func(c comment) bool { return c.User.Type != "Bot" }) {
		_ = r.host.api().get(ctx, "/user", &self) // an app's token has no user; after any other failure a new comment is posted
	}
	var id int64
	for _, c := range comments {
		if c.User.Type == "Bot" || c.User.Login+c.Author.Username == self.Login+self.Username {
			id = c.ID
		}
	}
	if id == 0 && !worthy {
		return nil
	}
	body := marker + text(limit-len(marker))
	if err = r.host.write(ctx, r.Number, id, body); id != 0 && errors.Is(err, errNotFound) { // deleted meanwhile
		err = r.host.write(ctx, r.Number, 0, body)
	}
	return err
}
