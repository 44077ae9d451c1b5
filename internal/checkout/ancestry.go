package checkout

import (
	"strings"
	"time"
)

func (c *Checkout) commitObject(commit string) (header, message string) {
	out, _ := c.git("cat-file", "commit", "--end-of-options", commit) // one that the clone lacks has neither
	header, message, _ = strings.Cut(out, "\n\n")
	return header, message
}

// Parents returns a commit's parents, even where a shallow clone ends.
func (c *Checkout) Parents(commit string) (parents []string) {
	header, _ := c.commitObject(commit)
	for line := range strings.Lines(header) {
		if id, ok := strings.CutPrefix(line, "parent "); ok {
			parents = append(parents, strings.TrimSpace(id))
		}
	}
	return parents
}

// Subject returns the first line of a commit's message.
func (c *Checkout) Subject(commit string) string {
	_, message := c.commitObject(commit)
	subject, _, _ := strings.Cut(message, "\n")
	return subject
}

// Head is ResolveHead for a caller that only labels or searches with the commit. It returns "" if git fails.
func (c *Checkout) Head() (commit string, made time.Time) {
	commit, made, _ = c.ResolveHead()
	return commit, made
}

// ResolveHead returns the commit that was checked out on the first call, and its commit time.
// commit is "" without an error only outside git and on a branch that has no commit.
func (c *Checkout) ResolveHead() (commit string, committed time.Time, err error) {
	c.head.Do(func() { c.head.commit, c.head.made, c.head.err = c.readHead() })
	return c.head.commit, c.head.made, c.head.err
}

func (c *Checkout) readHead() (commit string, committed time.Time, err error) {
	if !c.Git {
		return "", committed, nil
	}
	out, err := c.git("log", "-1", "--no-show-signature", "--format=%H %cI")
	if err != nil {
		if _, verifyErr := c.git("rev-parse", "--verify", "--quiet", "HEAD"); isNegativeResult(verifyErr) {
			err = nil
		}
		return "", committed, err
	}
	commit, text, _ := strings.Cut(strings.TrimSpace(out), " ")
	committed, err = time.Parse(time.RFC3339, text)
	return commit, committed, err
}

func (c *Checkout) isShallow() bool {
	out, _ := c.git("rev-parse", "--is-shallow-repository")
	return strings.TrimSpace(out) == "true"
}

// Reaches reports whether the clone has the merge base of HEAD and a commit.
func (c *Checkout) Reaches(commit string) bool {
	_, err := c.git("merge-base", "--end-of-options", commit, "HEAD")
	return err == nil
}

// Deepen fetches from origin what the clone lacks to reach a commit. If that fails, Since says what to run.
func (c *Checkout) Deepen(commit string) {
	if !c.Git || c.Reaches(commit) {
		return
	}
	args := []string{"fetch", "--quiet", "--no-tags"}
	if c.isShallow() {
		args = append(args, "--unshallow")
	}
	head, _ := c.Head()
	_, _ = c.gitWith([]string{"GIT_TERMINAL_PROMPT=0"}, append(args, "--end-of-options", "origin", commit, head)...)
}
