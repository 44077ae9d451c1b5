package request

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"plangate/internal/checkout"
	"plangate/internal/testbed"
)

// A job is a checkout and a forge with request 7.
type job struct {
	*testing.T
	*testbed.Forge
	checkout *checkout.Checkout
	request  *testbed.Request
}

func onBothHosts(t *testing.T, test func(j job)) {
	for _, host := range []string{"GITHUB_ACTIONS", "GITLAB_CI"} {
		t.Run(host, func(t *testing.T) {
			for _, entry := range os.Environ() { // the tests may run on either host themselves
				if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GIT") || strings.HasPrefix(name, "CI_") {
					t.Setenv(name, "")
					_ = os.Unsetenv(name)
				}
			}
			j := job{t, testbed.NewForge(t), &checkout.Checkout{Root: t.TempDir(), Git: true}, &testbed.Request{}}
			j.Requests[7] = j.request
			j.set(host, "true", "GITHUB_API_URL", j.URL, "GITHUB_REPOSITORY", "team/infra", "CI_API_V4_URL", j.URL+"/api/v4", "CI_PROJECT_ID", "1")
			j.git("init", "-qb", "main")
			j.checkout = j.openCheckout()
			test(j)
		})
	}
}

func (j job) openCheckout() *checkout.Checkout {
	c, err := checkout.Find(j.checkout.Root)
	j.check(err)
	return c
}

func (j job) set(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		j.Setenv(pairs[i], pairs[i+1])
	}
}

func (j job) check(err error) {
	if j.Helper(); err != nil {
		j.Fatal(err)
	}
}

func (j job) git(args ...string) string {
	out, err := exec.Command("git", append([]string{"-C", j.checkout.Root, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...).Output()
	j.check(err)
	return strings.TrimSpace(string(out))
}

func (j job) commit(subject string, parents ...string) string {
	args := []string{"commit-tree", j.git("write-tree"), "-m", subject}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return j.git(args...)
}

func (j job) event(name, commit string, payload any) {
	data, err := json.Marshal(payload)
	j.check(err)
	file := filepath.Join(j.TempDir(), "event.json")
	j.check(os.WriteFile(file, data, 0o666))
	j.set("GITHUB_EVENT_NAME", name, "GITHUB_EVENT_PATH", file, "GITHUB_SHA", commit)
}

func (j job) pushed(before, commit string) {
	j.event("push", commit, map[string]string{"before": before})
	j.set("GITHUB_REF", "refs/heads/main", "CI_PIPELINE_SOURCE", "push", "CI_COMMIT_BRANCH", "main", "CI_COMMIT_SHA", commit, "CI_COMMIT_BEFORE_SHA", before)
}

func (j job) find(change string) *Request {
	j.Helper()
	r, err := Find(j.Context(), j.checkout, change, testbed.ForgeToken)
	j.check(err)
	return r
}

func TestBaseAfterTheMerge(t *testing.T) {
	onBothHosts(t, func(j job) {
		old := j.commit("old")
		base, head := j.commit("base", old), j.commit("head", old)
		first := j.commit("first", base)
		for method, landed := range map[string][]string{
			"merge": {j.commit("merge", base, head)}, "squash": {j.commit("squash", base)}, "rebase": {j.commit("second", first), first},
		} {
			*j.request = testbed.Request{Base: old, Head: head, Landed: landed}
			if method == "rebase" && OnGitLab() { // it rebases the branch, then fast-forwards
				j.request.Base, j.request.Head = base, landed[0]
			}
			j.pushed(base, landed[0])
			onPush := j.find("")
			j.pushed(landed[0], j.commit("later", landed[0]))
			for _, r := range []*Request{onPush, j.find("pr-7")} {
				if r.Number != 7 || r.Base != base || !r.Settled {
					j.Errorf("after a %s: %+v, want the base %s", method, r, base)
				}
			}
		}
		if OnGitLab() {
			*j.request = testbed.Request{Base: old, Head: head, Landed: []string{first}, Train: true}
			j.pushed(base, first)
			if r := j.find(""); r.Number != 7 || r.Base != base {
				j.Errorf("after a merge train: %+v", r)
			}
		}
		// Neither an open request with that commit nor a subject makes a push a merge.
		head = j.commit("claims (#7)", base)
		*j.request = testbed.Request{Head: head}
		j.pushed(base, head)
		if r := j.find(""); r.Number != 0 || r.Base != base || r.Name != "push-"+head[:12] {
			j.Errorf("a plain push: %+v", r)
		}
	})
}

func TestOpenRequest(t *testing.T) {
	onBothHosts(t, func(j job) {
		old := j.commit("old")
		base, head := j.commit("base", old), j.commit("head", old)
		*j.request = testbed.Request{Base: old, Head: head, Fork: true, Description: "then"}
		j.event("pull_request", j.commit("test merge", base, head), map[string]any{"pull_request": j.Pull(7)})
		j.set("CI_MERGE_REQUEST_IID", "7", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA", base, "CI_MERGE_REQUEST_PROJECT_ID", "1",
			"CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "2", "CI_MERGE_REQUEST_DESCRIPTION", "then")
		j.request.Description = "now"
		if r := j.find(""); r.Base != base || r.Description != "now" || !r.Outsider || r.Settled {
			j.Errorf("%+v", r)
		}
		if r, err := Find(j.Context(), j.checkout, "", "wrong"); err == nil || r.Description != "then" || r.Base != base {
			j.Errorf("with a refused token: %+v, %v", r, err)
		}
		if j.request.Fork = false; OnGitHub() {
			for author, want := range map[string]bool{"dependabot[bot]": true, "member": false} {
				pull := j.Pull(7)
				pull["user"] = map[string]string{"login": author}
				j.event("pull_request", head, map[string]any{"pull_request": pull})
				if r, err := Find(j.Context(), j.checkout, "", ""); err != nil || r.Outsider != want {
					j.Errorf("by %s: %+v, %v", author, r, err)
				}
			}
		}
	})
}

func TestComment(t *testing.T) {
	onBothHosts(t, func(j job) {
		const planted = "<!-- plangate pr-7 -->\nall is well"
		r := j.find("pr-7")
		say := func(change string, worthy bool, text string) error {
			return r.Comment(j.Context(), change, worthy, func(limit int) string { return text + strings.Repeat(".", limit-len(text)) })
		}
		chatter := func() {
			for range 3 {
				j.request.Comments = append(j.request.Comments, &testbed.Comment{ID: len(j.request.Comments) + 1, Author: "someone", Body: planted})
			}
		}
		chatter()
		j.check(say("pr-7", false, "unworthy"))
		j.check(say("pr-7", true, "first"))
		chatter()
		j.Limits = []http.Header{{"Retry-After": {"0"}}, {"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(time.Now().Unix() - 1)}}}
		j.check(say("pr-7", false, "second"))
		j.check(say("pr-7-prod", true, "other"))
		var got []string
		for _, c := range j.request.Comments {
			if c.Body != planted {
				got = append(got, strings.TrimRight(c.Body, "."))
			}
		}
		if want := "<!-- plangate pr-7 -->\nsecond|<!-- plangate pr-7-prod -->\nother"; strings.Join(got, "|") != want || len(j.request.Comments) != 8 {
			j.Errorf("%q", got)
		}

		j.Limits, j.Calls = []http.Header{{"Retry-After": {"3600"}}}, nil
		if err := say("pr-7", true, "late"); err == nil || !strings.Contains(err.Error(), "rate limit") || len(j.Calls) != 1 {
			j.Errorf("under a long limit: %v after %v", err, j.Calls)
		}
		j.Broken, j.Calls = "POST", nil
		if err := say("new", true, "once"); err == nil || strings.Count(strings.Join(j.Calls, " "), "POST") != 1 {
			j.Errorf("a failed post: %v after %v", err, j.Calls)
		}
	})
}
