package checkout

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// A CommitOrder says whether a commit is a descendant of HEAD.
type CommitOrder int

// The kinds of CommitOrder.
const (
	NotLater CommitOrder = iota
	Later
	OrderUnknown // the commit is not older than HEAD, and cannot be fetched
)

// fetchMutex serialises fetches, of which git refuses a second in a shallow clone.
var fetchMutex sync.Mutex

// IsAncestor reports whether the clone's history shows that ancestor is descendant or precedes it.
func (c *Checkout) IsAncestor(ancestor, descendant string) bool {
	_, err := c.git("merge-base", "--is-ancestor", "--end-of-options", ancestor, descendant)
	return err == nil
}

// CompareWithHead returns the order of commit, whose commit time is committed, relative to HEAD. It fetches missing history from origin.
func (c *Checkout) CompareWithHead(commit string, committed time.Time) CommitOrder {
	head, headCommitted, err := c.ResolveHead()
	if err != nil {
		return OrderUnknown
	}
	if head == "" || commit == head || c.IsAncestor(commit, head) {
		return NotLater
	}
	fetchMutex.Lock()
	defer fetchMutex.Unlock()
	hasHistory := func() bool { return c.has(commit) && !c.isShallow() }
	if !hasHistory() {
		args := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"}
		if c.isShallow() {
			args = append(args, "--unshallow")
		}
		_, _ = c.gitWith([]string{"GIT_TERMINAL_PROMPT=0"}, append(args, "--end-of-options", "origin", commit)...) // a failure is handled below
	}
	switch _, err := c.git("merge-base", "--is-ancestor", "--end-of-options", head, commit); {
	case err == nil:
		return Later
	case isNegativeResult(err) && hasHistory(), committed.Before(headCommitted):
		return NotLater
	}
	return OrderUnknown
}

// DiffCommits returns the files that differ between the commits base and tip.
func (c *Checkout) DiffCommits(base, tip string) (*Diff, error) {
	out, err := c.git("diff-tree", "-r", "--name-only", "--no-renames", "-z", "--end-of-options", base, tip)
	return &Diff{Base: base, Changed: slices.Sorted(strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }))}, err
}

// HasSeveralEdits reports whether more than one first-parent commit after base edits the directories of files, or that cannot be determined.
func (c *Checkout) HasSeveralEdits(base string, files []string) bool {
	out, err := c.git("log", "--first-parent", "--diff-merges=first-parent", "--name-only", "--no-renames", "--no-show-signature", "-z", "--format=%x01", "--end-of-options", base+"..HEAD")
	directories := map[string]bool{} // a file that one commit adds and another deletes is not in files
	for _, name := range files {
		directories[path.Dir(name)] = true
	}
	editCount := 0
	for commit := range strings.SplitSeq(out, "\x01") {
		names := strings.FieldsFunc(commit, func(r rune) bool { return r == 0 || r == '\n' })
		if slices.ContainsFunc(names, func(name string) bool { return directories[path.Dir(name)] }) {
			editCount++
		}
	}
	return editCount > 1 || err != nil
}

// SwitchCommit checks out commit, and returns the function that restores the previous HEAD.
// restore is nil, and nothing is changed, if a tracked file is modified.
func (c *Checkout) SwitchCommit(commit string) (restore func() error, err error) {
	modified, err := c.git("status", "--porcelain", "--untracked-files=no")
	if modified != "" || err != nil {
		return nil, err
	}
	branch, err := c.Branch()
	if err != nil {
		return nil, err
	}
	head, _ := c.Head()
	checkOut := func(ref string) error { // with --force, since init may rewrite a committed lock file
		_, err := c.git("checkout", "--quiet", "--force", "--recurse-submodules", ref, "--")
		return err
	}
	return func() error { return checkOut(cmp.Or(branch, head)) }, checkOut(commit)
}
