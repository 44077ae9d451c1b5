package checkout

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// A Diff is how the working tree differs from the commit where it left a base.
type Diff struct {
	Base      string   // the merge base
	Changed   []string // sorted; with the deleted and the untracked
	Untracked map[string]bool
	OnBase    bool // HEAD is the base, and no tracked file differs
}

// Since compares the working tree with its merge base with ref.
func (c *Checkout) Since(ref string) (*Diff, error) {
	if !c.Git {
		return nil, fmt.Errorf("%s is not a git repository, so nothing can be compared with %q; use --all", c.Root, ref)
	}
	listing, err := c.Files() // first, since it says so if git itself fails
	if err != nil {
		return nil, err
	}
	out, err := c.git("merge-base", "--end-of-options", ref, "HEAD")
	if err != nil {
		return nil, c.explainBase(ref)
	}
	d := &Diff{Base: strings.TrimSpace(out), Untracked: map[string]bool{}}
	head, err := c.git("rev-parse", "HEAD")
	if err != nil {
		return nil, err
	}
	if out, err = c.git("diff", "--name-only", "--no-renames", "--no-ext-diff", "--ignore-submodules=untracked", "-z", d.Base, "--"); err != nil {
		return nil, err
	}
	d.Changed = strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
	d.OnBase = strings.TrimSpace(head) == d.Base && len(d.Changed) == 0
	for name, tracked := range listing.tracked {
		if !tracked {
			d.Changed, d.Untracked[name] = append(d.Changed, name), true
		}
	}
	slices.Sort(d.Changed)
	d.Changed = slices.Compact(d.Changed)
	return d, nil
}

// explainBase says why there is no merge base, with the command that brings it.
func (c *Checkout) explainBase(ref string) error {
	remotes, err := c.listRemotes()
	if err != nil {
		return err
	}
	from := c.fetchArgs(ref, remotes)
	switch {
	case c.isShallow():
		return fmt.Errorf("this clone is shallow and lacks the merge base with %q; run: %s", ref, shellescape.QuoteCommand(append([]string{"git", "fetch", "--unshallow"}, from...)))
	case c.has(ref):
		return fmt.Errorf("HEAD and %q have no commit in common; name the branch that this change is for, or use --all", ref)
	case from != nil:
		return fmt.Errorf("this clone has no %q; correct the name, or run: %s", ref, shellescape.QuoteCommand(append([]string{"git", "fetch"}, from...)))
	}
	return fmt.Errorf("this clone has no commit %q; correct the name", ref)
}

func (c *Checkout) has(ref string) bool {
	_, err := c.git("rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	return err == nil
}

var (
	ancestry = regexp.MustCompile(`([~^]|@\{).*`)
	commitID = regexp.MustCompile(`^[0-9a-f]{7,}$`)
	tagLike  = regexp.MustCompile(`^(refs/tags/|v?\d+\.\d)`)
)

// fetchArgs returns the remote and the refspec that bring a ref, or nil if none is needed or known.
func (c *Checkout) fetchArgs(ref string, remotes []string) []string {
	name := ancestry.ReplaceAllString(ref, "")
	if remote, branch, ok := strings.Cut(strings.TrimPrefix(name, "refs/remotes/"), "/"); ok && slices.Contains(remotes, remote) {
		if branch == "HEAD" {
			return []string{remote, "+HEAD:refs/remotes/" + remote + "/HEAD"}
		}
		return []string{remote, "+refs/heads/" + branch + ":refs/remotes/" + remote + "/" + branch}
	}
	if len(remotes) == 0 || name == "" || strings.HasPrefix(name, "-") || c.has(name) {
		return nil
	}
	remote := remotes[max(slices.Index(remotes, "origin"), 0)]
	switch {
	case commitID.MatchString(name) && (len(name) < 40 || strings.Trim(name, "0") == ""): // a server knows only whole ids
		return nil
	case commitID.MatchString(name):
		return []string{remote, name}
	case tagLike.MatchString(name):
		return []string{remote, "tag", strings.TrimPrefix(name, "refs/tags/")}
	}
	branch := "refs/heads/" + strings.TrimPrefix(name, "refs/heads/")
	return []string{remote, branch + ":" + branch}
}

// At writes a commit's files into dir, which must exist, and returns that as a checkout without history.
func (c *Checkout) At(commit, dir string) (*Checkout, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	index := filepath.Join(dir, ".index") // the user's own is not touched
	defer os.Remove(index)
	for _, args := range [][]string{{"read-tree", commit}, {"checkout-index", "--all", "--prefix=" + dir + "/"}} {
		if _, err := c.gitWith([]string{"GIT_INDEX_FILE=" + index, "GIT_LFS_SKIP_SMUDGE=1"}, args...); err != nil {
			return nil, err
		}
	}
	// Terragrunt's get_repo_root() asks git.
	_, err = c.git("--git-dir="+filepath.Join(dir, ".git"), "--work-tree="+dir, "init", "--quiet", "--template=")
	return newCheckout(c.ctx, dir), err
}
