package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"plangate/internal/checkout"
)

type gitlab struct {
	*client
	checkout *checkout.Checkout
	project  string // its path in the API
}

const (
	jobToken   = "Job-Token" // can read all that is needed, and write nothing
	gitlabHint = `set PLANGATE_TOKEN to an access token with the scope "api"`
)

func newGitLab(c *checkout.Checkout, token string) *gitlab {
	header := "Private-Token"
	if token == "" {
		header, token = jobToken, os.Getenv("CI_JOB_TOKEN")
	}
	project := cmp.Or(os.Getenv("CI_MERGE_REQUEST_PROJECT_ID"), os.Getenv("CI_PROJECT_ID"))
	return &gitlab{newClient(os.Getenv("CI_API_V4_URL"), header, token, gitlabHint), c, "/projects/" + project}
}

type mergeRequest struct {
	IID          int    `json:"iid"`
	Description  string `json:"description"`
	State        string `json:"state"`
	TargetBranch string `json:"target_branch"`
	Head         string `json:"sha"`
	MergeCommit  string `json:"merge_commit_sha"`
	SquashCommit string `json:"squash_commit_sha"`
	Refs         struct {
		Start string `json:"start_sha"` // the target branch's tip
	} `json:"diff_refs"`
}

// tip returns the commit that the merge left at the target branch's tip.
func (m mergeRequest) tip() string { return cmp.Or(m.MergeCommit, m.SquashCommit, m.Head) }

// mayBeRebased reports a fast-forward merge. If GitLab rebased it, as in a merge train, no field names what landed.
func (m mergeRequest) mayBeRebased() bool { return m.MergeCommit == "" && m.SquashCommit == "" }

func (g *gitlab) path(number int) string { return fmt.Sprint(g.project, "/merge_requests/", number) }

func (g *gitlab) find(ctx context.Context, number int) (*Request, error) {
	own, err := strconv.Atoi(cmp.Or(os.Getenv("CI_MERGE_REQUEST_IID"), "0"))
	if err != nil {
		return nil, fmt.Errorf("CI_MERGE_REQUEST_IID=%q is not a number; correct or unset it", os.Getenv("CI_MERGE_REQUEST_IID"))
	}
	commit, branch, before := os.Getenv("CI_COMMIT_SHA"), os.Getenv("CI_COMMIT_BRANCH"), commitID(os.Getenv("CI_COMMIT_BEFORE_SHA"))
	pushed := false // this job's push landed it
	if number = cmp.Or(number, own); number == 0 {
		if source := os.Getenv("CI_PIPELINE_SOURCE"); branch == "" || source != "push" && (source != "parent_pipeline" || before == "") {
			return nil, nil
		}
		if number, err = g.landed(ctx, commit, branch); number == 0 {
			return push(before, commit), err
		}
		pushed = true
	}
	r := &Request{Number: number, Name: fmt.Sprint("mr-", number)}
	tested := "" // the target's commit in a merged-results pipeline
	if number == own {
		tested = os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
		r.Description, r.Base = os.Getenv("CI_MERGE_REQUEST_DESCRIPTION"), cmp.Or(tested, os.Getenv("CI_MERGE_REQUEST_DIFF_BASE_SHA"))
		if os.Getenv("CI_MERGE_REQUEST_DESCRIPTION_IS_TRUNCATED") == "true" { // half a line could allow something else
			r.Description = r.Description[:strings.LastIndex(r.Description, "\n")+1]
		}
		r.Head = cmp.Or(os.Getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), commit)
		r.Settled = os.Getenv("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train"
		source := os.Getenv("CI_MERGE_REQUEST_SOURCE_PROJECT_ID")
		r.Outsider = source != "" && source != os.Getenv("CI_MERGE_REQUEST_PROJECT_ID")
	}
	if !g.online() {
		return r, nil
	}
	var m mergeRequest
	if err := g.get(ctx, g.path(number), &m); err != nil {
		return r, err
	}
	r.Description, r.Base = m.Description, cmp.Or(tested, m.Refs.Start, r.Base)
	r.Head = resolveHead(g.checkout, m.Head, r.Head)
	if m.State == "merged" {
		if r.Settled, r.Landed = true, m.tip(); pushed {
			r.Landed = commit
		}
		if parents := g.checkout.Parents(m.tip()); (pushed || commit == m.tip()) && before != "" && number != own {
			r.Base = before
		} else if m.tip() != m.Head && len(parents) > 0 {
			r.Base = parents[0]
		}
	}
	return r, nil
}

// landed returns the number of the request whose merge put a commit on a branch, or 0.
func (g *gitlab) landed(ctx context.Context, commit, branch string) (int, error) {
	if !g.online() {
		return 0, nil
	}
	requests, err := list[mergeRequest](ctx, g.client, g.project+"/repository/commits/"+commit+"/merge_requests")
	number := 0
	for _, m := range requests {
		switch {
		case m.State != "merged" || m.TargetBranch != branch:
		case m.tip() == commit:
			return m.IID, nil
		case m.mayBeRebased():
			number = m.IID
		}
	}
	return number, err
}

func (g *gitlab) comments(ctx context.Context, number int) ([]comment, error) {
	return list[comment](ctx, g.client, g.path(number)+"/notes")
}

func (g *gitlab) write(ctx context.Context, number int, id int64, body string) error {
	switch {
	case g.header == jobToken:
		return errors.New("a job token cannot write notes; " + gitlabHint)
	case id != 0:
		return g.send(ctx, http.MethodPut, fmt.Sprint(g.path(number), "/notes/", id), body)
	}
	return g.send(ctx, http.MethodPost, g.path(number)+"/notes", body)
}
