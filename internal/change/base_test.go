package change_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"plangate/internal/change"
	"plangate/internal/checkout"
)

// The events and variables are stand-ins, written from the platforms' documentation.
func TestBase(t *testing.T) {
	dir := t.TempDir()
	cmd := exec.Command("sh", "-ec", `g() { git -c user.name=t -c user.email=t@example.com "$@"; }; g init -q; tree=$(g write-tree)
		tip=$(g commit-tree -m tip $tree); head=$(g commit-tree -m head $tree); echo $tip $head $(g commit-tree -m merge -p $tip -p $head $tree)`)
	cmd.Dir = dir
	out, err := cmd.Output()
	c, _ := checkout.Find(dir)
	ids := strings.Fields(string(out))
	if err != nil {
		t.Fatal(err)
	}
	request := fmt.Sprintf(`{"before": "own", "pull_request": {"base": {"sha": "old"}, "head": {"sha": %q}}}`, ids[1])
	const push = `{"before": "was", "repository": {"default_branch": "main"}}`
	for _, test := range []struct{ name, event, env, want string }{
		{"main", "", "", ""},
		{"pr-1", request, "GITHUB_SHA=" + ids[2], ids[0]},
		{"pr-1", request, "GITHUB_SHA=" + ids[1], "old"},
		{"queue", `{"merge_group": {"base_sha": "queued"}}`, "", "queued"},
		{"pr-1", push, "GITHUB_REF_NAME=main", "was"},
		{"pr-1", push, "GITHUB_REF_NAME=request", ""},
		{"main", push, "GITHUB_REF_NAME=main", ""},
		{"mr-1", "", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA=tip CI_MERGE_REQUEST_DIFF_BASE_SHA=fork", "tip"},
		{"mr-1", "", "CI_MERGE_REQUEST_DIFF_BASE_SHA=fork", "fork"},
		{"mr-1", "", "CI_COMMIT_BRANCH=main CI_DEFAULT_BRANCH=main CI_COMMIT_BEFORE_SHA=was", "was"},
		{"mr-1", "", "CI_COMMIT_BRANCH=main CI_DEFAULT_BRANCH=main CI_COMMIT_BEFORE_SHA=0000", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, entry := range os.Environ() {
				if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GITHUB_") || strings.HasPrefix(name, "CI_") {
					t.Setenv(name, "")
				}
			}
			for entry := range strings.FieldsSeq(test.env) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			if file := filepath.Join(dir, "event.json"); test.event != "" {
				t.Setenv("GITHUB_EVENT_PATH", file)
				if err := os.WriteFile(file, []byte(test.event), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			if got, err := change.Base(c, test.name); got != test.want || err != nil {
				t.Errorf("%s %s: got %q, %v, want %q", test.event, test.env, got, err, test.want)
			}
		})
	}
}

func TestBaseOfMergedRequestNeedsReadableEvent(t *testing.T) {
	dir := t.TempDir()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GITHUB_") || strings.HasPrefix(name, "CI_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("GITHUB_EVENT_PATH", filepath.Join(dir, "missing.json"))
	c, err := checkout.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	for name, expectError := range map[string]bool{"pr-1": true, "main": false} {
		if _, err := change.Base(c, name); (err != nil) != expectError {
			t.Errorf("change %s: got error %v, expected an error: %t", name, err, expectError)
		}
	}
}
