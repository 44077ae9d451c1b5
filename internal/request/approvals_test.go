package request

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"plangate/internal/testbed"
)

// replaySteps resets the request and runs steps: "push COMMIT", "dismiss" for the last review, or "USER STATE".
func (j job) replaySteps(steps string) {
	*j.request = testbed.Request{Head: "a1"}
	for i, step := range strings.Split(steps, ", ") {
		switch first, second, _ := strings.Cut(step, " "); first {
		case "push":
			j.request.SetHead(second)
		case "dismiss":
			j.request.Reviews[len(j.request.Reviews)-1].Dismissed = true
		default:
			j.request.AddReview(first, second, time.Unix(int64(i+1), 0))
		}
	}
}

func TestReadApprovals(t *testing.T) {
	onBothHosts(t, func(j job) {
		for _, test := range []struct {
			steps, notFound string
			expected        string // the approvals' commits, newest first; "-" marks a withdrawn one
			githubOnly      bool
		}{
			{steps: "ann COMMENTED, bob CHANGES_REQUESTED"},
			{steps: "ann APPROVED, ann COMMENTED, push b2", expected: "a1"},
			{steps: "ann APPROVED, push b2, bob APPROVED, push c3", expected: "b2 a1"},
			{steps: "ann APPROVED, dismiss, push b2", expected: "-a1"},
			{steps: "ann APPROVED, push b2, ann CHANGES_REQUESTED", expected: "-a1"},
			{steps: "ann APPROVED, push b2, bob CHANGES_REQUESTED, dismiss", expected: "a1"},
			{steps: "ann APPROVED, push b2, ann CHANGES_REQUESTED, dismiss", expected: "-a1"},
			{steps: "ann APPROVED, dismiss, push b2, ann APPROVED, push c3", expected: "b2 -a1"},
			{steps: "ann CHANGES_REQUESTED, dismiss"},
			{steps: "passer-by APPROVED, dismiss, passer-by APPROVED", githubOnly: true},
			{steps: "not-a-user APPROVED, ann APPROVED", expected: "a1", githubOnly: true},
			{steps: " APPROVED, push b2", expected: "a1", githubOnly: true},
			{steps: "ann APPROVED, push b2, ghost APPROVED", expected: "a1", githubOnly: true},
			{steps: "ann APPROVED, dismiss, push b2, bob CHANGES_REQUESTED, dismiss", notFound: "/events", expected: "-a1", githubOnly: true},
		} {
			if test.githubOnly && !OnGitHub() {
				continue
			}
			j.NotFound = test.notFound
			j.replaySteps(test.steps)
			r := j.find("pr-7")
			history, err := r.ReadApprovals(j.Context())
			j.check(err)
			ids, err := r.ListApprovalIDs(j.Context())
			j.check(err)
			var actual []string
			for _, a := range history.Approvals {
				if actual = append(actual, map[bool]string{true: "-"}[a.Withdrawn]+a.Commit); !slices.Contains(ids, a.ID) {
					j.Errorf("%s: id %d is not in %v", test.steps, a.ID, ids)
				}
			}
			if strings.Join(actual, " ") != test.expected {
				j.Errorf("%s: approvals %v, expected %q", test.steps, actual, test.expected)
			}
		}
	})
}

func TestReadApprovalsOrdersHeads(t *testing.T) {
	onBothHosts(t, func(j job) {
		j.replaySteps("push b2, ann APPROVED, push c3, push d4, push e5")
		history, err := j.find("pr-7").ReadApprovals(j.Context())
		if actual := fmt.Sprint(slices.Compact(history.Heads)); err != nil || actual != "[a1 b2 c3 d4 e5]" {
			j.Errorf("heads %s, error %v", actual, err)
		}
	})
}

func TestReadApprovalsFailure(t *testing.T) {
	onBothHosts(t, func(j job) {
		tests := []struct{ steps, broken, expected string }{{"ann APPROVED", "/notes", "500"}}
		if OnGitHub() {
			tests = []struct{ steps, broken, expected string }{
				{"ann APPROVED, not-a-user APPROVED", "", `approver "not-a-user": the host answered 404`},
				{"ann APPROVED", "/permission", "500"}, {"ann APPROVED, dismiss", "/events", "500"}, {"ann APPROVED, push b2", "/activity", "500"},
			}
		}
		for _, test := range tests {
			j.replaySteps(test.steps)
			j.Broken = test.broken
			if _, err := j.find("pr-7").ReadApprovals(j.Context()); err == nil || !strings.Contains(err.Error(), test.expected) {
				j.Errorf("%+v: error %v", test, err)
			}
		}
	})
}

func TestListApprovalIDsUsesConditionalRequests(t *testing.T) {
	onBothHosts(t, func(j job) {
		r := j.find("pr-7")
		for count := range 5 {
			for range 2 {
				if ids, err := r.ListApprovalIDs(j.Context()); err != nil || len(ids) != count {
					j.Fatalf("ids %v and error %v, expected %d ids", ids, err, count)
				}
			}
			j.request.AddReview("ann", "APPROVED", time.Now())
		}
		if j.NotModifiedCount != 5 {
			j.Errorf("%d responses were 304, expected 5", j.NotModifiedCount)
		}
	})
}

func TestParseSystemNotes(t *testing.T) {
	newNote := func(id int64, username, body string) comment {
		return comment{ID: id, Author: user{Username: username}, Body: body}
	}
	history := parseSystemNotes([]comment{
		newNote(1, "ann", approvalNote), newNote(2, "bob", approvalNote), newNote(3, "cy", approvalNote), newNote(4, "di", approvalNote),
		newNote(5, "ann", "unapproved this merge request"),
		newNote(6, "author", "added 2 commits\n\n<ul><li>b2 - see (?start_sha=ff)</li></ul>\n\n[Compare with previous version](/g/p/-/merge_requests/7/diffs?diff_id=9&start_sha=a1)"),
		newNote(7, "author", "reset approvals from @bob and @cy by pushing to the branch"),
		newNote(8, "bob", approvalNote),
	}, "b2")
	var actual []string
	for _, a := range history.Approvals {
		actual = append(actual, fmt.Sprint(a.ID, " ", a.Commit, " ", a.Withdrawn))
	}
	if expected := []string{"8 b2 false", "4 a1 false", "3 a1 true", "2 a1 true", "1 a1 true"}; !slices.Equal(actual, expected) {
		t.Errorf("approvals %q, expected %q", actual, expected)
	}
}

func TestFindRejectsInvalidEnvironment(t *testing.T) {
	onBothHosts(t, func(j job) {
		j.set("GITHUB_EVENT_PATH", filepath.Join(j.TempDir(), "absent.json"), "CI_MERGE_REQUEST_IID", "seven")
		if r, err := Find(j.Context(), j.checkout, "pr-7", testbed.ForgeToken); r != nil || err == nil {
			j.Errorf("request %+v, error %v", r, err)
		}
	})
}

func TestFindResolvesHead(t *testing.T) {
	onBothHosts(t, func(j job) {
		base := j.commit("base")
		triggering := j.commit("triggering", base)
		current := j.commit("current", triggering)
		for checkedOut, expected := range map[string]string{
			triggering: triggering, j.commit("test merge", base, triggering): triggering, current: current, j.commit("test merge", base, current): current,
		} {
			*j.request = testbed.Request{Base: base, Head: triggering}
			j.event("pull_request", checkedOut, map[string]any{"pull_request": j.Pull(7)})
			j.set("CI_MERGE_REQUEST_IID", "7", "CI_COMMIT_SHA", triggering)
			j.request.SetHead(current)
			j.git("update-ref", "HEAD", checkedOut)
			j.checkout = j.openCheckout() // it caches its head
			if actual := j.find("").Head; actual != expected {
				j.Errorf("with %s checked out: head %s, expected %s", checkedOut, actual, expected)
			}
		}
	})
}
