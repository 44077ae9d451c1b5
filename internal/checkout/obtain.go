package checkout

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Obtain returns the id of a commit. It fetches one that the clone lacks, as most of CI's
// do, and a remote's branch, of which a runner may have kept an old tip. If that
// fetch fails, the local tip is not used: nothing shows whether it is current.
func (c *Checkout) Obtain(ref string) (string, error) {
	if !c.Git {
		return "", fmt.Errorf("%s is not a git repository, so it has no %q; check the repository out with git", c.Root, ref)
	}
	remotes, err := c.listRemotes()
	if err != nil {
		return "", err
	}
	from := c.fetchArgs(ref, remotes)
	var fetchErr error
	if from != nil {
		args := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"}
		if commitID.MatchString(ref) && c.isShallow() {
			args = append(args, "--depth=1")
		}
		_, fetchErr = c.gitWith([]string{"GIT_TERMINAL_PROMPT=0"}, append(args, from...)...)
	}
	id, err := c.git("rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	switch {
	case err != nil && !isNegativeResult(err):
		return "", err
	case err == nil && fetchErr != nil:
		return "", fmt.Errorf("%q may be out of date in this clone (%w); retry with access to the remote or, if this job has just fetched it, pass its commit: --base \"$(%s)\"",
			ref, fetchErr, shellescape.QuoteCommand([]string{"git", "rev-parse", ref}))
	case err == nil:
		return strings.TrimSpace(id), nil
	case from != nil:
		return "", fmt.Errorf("this clone has no %q and cannot fetch it; with access to the remote, run: %s", ref, shellescape.QuoteCommand(append([]string{"git", "fetch"}, from...)))
	}
	return "", fmt.Errorf("this clone has no commit %q; fetch it, or name another with --base", ref)
}

func (c *Checkout) listRemotes() ([]string, error) {
	out, err := c.git("remote")
	return strings.Fields(out), err
}

// HasOrigin reports whether there is a remote of that name.
func (c *Checkout) HasOrigin() (bool, error) {
	if !c.Git {
		return false, nil
	}
	remotes, err := c.listRemotes()
	return slices.Contains(remotes, "origin"), err
}
