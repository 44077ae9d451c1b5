package checkout

import (
	"slices"
	"strings"
)

// findMergeBase returns the merge base of HEAD and ref, or "" if the clone lacks ref or their common history.
func (c *Checkout) findMergeBase(ref string) (string, error) {
	commit, err := c.FindCommit(ref)
	if commit == "" {
		return "", err
	}
	return c.queryCommit("merge-base", commit, "HEAD")
}

// FindCommit returns the id of the commit that ref names, or "" if the clone lacks it. It does not fetch.
func (c *Checkout) FindCommit(ref string) (string, error) {
	if !c.Git || ref == "" {
		return "", nil
	}
	return c.queryCommit("rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
}

func (c *Checkout) queryCommit(args ...string) (string, error) {
	out, err := c.git(args...)
	if isNegativeResult(err) {
		return "", nil
	}
	return strings.TrimSpace(out), err
}

// ListBaseCommits returns the commits from which the working tree's change may have started, newest first.
// For a ref that is its merge base with HEAD or, in a clone without that history, ref itself. If ref is "",
// they are HEAD and the merge base with the default branch; on that branch, HEAD and its parent.
func (c *Checkout) ListBaseCommits(ref string) ([]string, error) {
	head, _, err := c.ResolveHead()
	if head == "" {
		return nil, err
	}
	if ref != "" {
		base, err := c.findMergeBase(ref)
		if base == "" && err == nil {
			base, err = c.Obtain(ref)
		}
		return []string{base}, err
	}
	for _, branch := range []string{"origin/HEAD", "origin/main", "origin/master", "main", "master"} {
		if base, err := c.findMergeBase(branch); err != nil || base != "" && base != head {
			return []string{head, base}, err
		} else if base == head {
			break
		}
	}
	parent, err := c.FindCommit("HEAD^")
	return slices.DeleteFunc([]string{head, parent}, func(commit string) bool { return commit == "" }), err
}

// DiffersFrom reports whether the working tree has an untracked file or differs from commit.
func (c *Checkout) DiffersFrom(commit string) (bool, error) {
	listing, err := c.Files()
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(listing.names, func(name string) bool { return !listing.tracked[name] }) {
		return true, nil
	}
	if _, err = c.git("diff", "--quiet", "--no-ext-diff", commit, "--"); isNegativeResult(err) {
		return true, nil
	}
	return false, err
}
