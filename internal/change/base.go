package change

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"plangate/internal/checkout"
)

var requestName = regexp.MustCompile(`^[pm]r-\d+$`)

// Base returns the base branch as it stands without the request that this job is for: a commit, or a
// remote's branch. It is "" outside a request. name is the change's.
func Base(c *checkout.Checkout, name string) (string, error) {
	var event struct {
		Request struct {
			Base commit `json:"base"`
			Head commit `json:"head"`
		} `json:"pull_request"`
		Queue struct {
			Base string `json:"base_sha"`
		} `json:"merge_group"`
		Before     string `json:"before"`
		Repository struct {
			Branch string `json:"default_branch"`
		} `json:"repository"`
	}
	var eventErr error
	if file := os.Getenv("GITHUB_EVENT_PATH"); file != "" {
		data, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(data, &event)
		}
		if err != nil {
			eventErr = fmt.Errorf("cannot tell the request's base from GITHUB_EVENT_PATH: %w; name it with --base", err)
		}
		inRequest := strings.HasPrefix(os.Getenv("GITHUB_REF"), "refs/pull/") || os.Getenv("GITHUB_EVENT_NAME") == "merge_group"
		if err != nil && inRequest && os.Getenv("GITHUB_BASE_REF") == "" {
			return "", eventErr
		}
	}
	if request := event.Request; request.Base.ID != "" {
		// The event's base may be behind the one that the request was merged into.
		if parents := c.Parents(os.Getenv("GITHUB_SHA")); len(parents) == 2 && parents[1] == request.Head.ID {
			return parents[0], nil
		}
		return request.Base.ID, nil
	}
	if base := cmp.Or(event.Queue.Base, os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")); base != "" {
		return base, nil
	}
	// The branch's tip comes before the merge base, behind which an old request could hide from new rules.
	branch := cmp.Or(os.Getenv("GITHUB_BASE_REF"), os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"), os.Getenv("BASE_BRANCH_NAME"))
	if branch != "" {
		if hasOrigin, err := c.HasOrigin(); err != nil {
			return "", err
		} else if hasOrigin {
			return "origin/" + branch, nil
		}
	}
	if base := cmp.Or(os.Getenv("CI_MERGE_REQUEST_DIFF_BASE_SHA"), branch); base != "" || !requestName.MatchString(name) {
		return base, nil
	}
	// The push that landed the request. On any other branch, what came before is the request's own work.
	pushed := cmp.Or(os.Getenv("GITHUB_REF_NAME"), os.Getenv("CI_COMMIT_BRANCH"))
	before := cmp.Or(event.Before, os.Getenv("CI_COMMIT_BEFORE_SHA"))
	if pushed != "" && pushed == cmp.Or(event.Repository.Branch, os.Getenv("CI_DEFAULT_BRANCH")) && strings.Trim(before, "0") != "" {
		return before, nil
	}
	return "", eventErr // without the event, a merged request would be judged by its own rules
}

type commit struct {
	ID string `json:"sha"`
}
