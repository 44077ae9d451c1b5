// Package checkout finds the repository's root and says what git knows of its files.
package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Names that mark a root where there is no git repository.
const (
	SettingsFile = "plangate.hcl"
	StoreDir     = ".plangate"
)

// A Checkout is one copy of the repository. Names inside it are
// slash-separated and relative to Root, so they hold in every copy.
type Checkout struct {
	Root string
	Cwd  string // where the user stands
	Git  bool

	// Files lists the checkout as it was on the first call.
	Files func() (*Listing, error)

	ctx  context.Context // cancels every git process
	head struct {
		sync.Once
		commit string
		made   time.Time
		err    error
	}
}

// Find returns the checkout around dir: its git repository, else the nearest
// directory with settings or a store, else dir itself.
func Find(dir string) (*Checkout, error) { return FindContext(context.Background(), dir) }

// FindContext is Find for a checkout whose git processes are interrupted when ctx is canceled.
func FindContext(ctx context.Context, dir string) (*Checkout, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	c := newCheckout(ctx, dir)
	c.Root, c.Git = Nearest(dir, ".git")
	if !c.Git {
		var ok bool
		if c.Root, ok = Nearest(dir, SettingsFile, StoreDir); !ok {
			c.Root = dir
		}
	}
	if at, ok := Nearest(dir, SettingsFile); ok && at != c.Root && Within(c.Root, at) {
		return nil, fmt.Errorf("%s is not at the repository root and would be ignored; move it to %s",
			filepath.Join(at, SettingsFile), c.Root)
	}
	return c, nil
}

func newCheckout(ctx context.Context, dir string) *Checkout {
	c := &Checkout{Root: dir, Cwd: dir, ctx: ctx}
	c.Files = sync.OnceValues(c.list)
	return c
}

// Nearest returns the closest of dir and its ancestors that holds one of names.
func Nearest(dir string, names ...string) (string, bool) {
	for {
		for _, name := range names {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return dir, true
			}
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

// Within reports whether path is dir or lies below it.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// Join resolves path against dir unless it is absolute.
func Join(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, filepath.FromSlash(path))
}

// Abs returns the path of a name.
func (c *Checkout) Abs(name string) string { return Join(c.Root, name) }

// Name returns the name of a path. Outside the checkout it starts with "../".
func (c *Checkout) Name(path string) string {
	rel, err := filepath.Rel(c.Root, path)
	if err != nil {
		return filepath.ToSlash(path)
	}
	return filepath.ToSlash(rel)
}

// Branch returns the current branch, or "" if there is none.
func (c *Checkout) Branch() (string, error) {
	if !c.Git {
		return "", nil
	}
	out, err := c.git("branch", "--show-current")
	return strings.TrimSpace(out), err
}

func (c *Checkout) git(args ...string) (string, error) { return c.gitWith(nil, args...) }

// gitStopTimeout is how long an interrupted git process has to remove its lock files before it is killed.
const gitStopTimeout = 2 * time.Second

func (c *Checkout) newGitCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.ctx, "git", args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Dir, cmd.WaitDelay = c.Root, gitStopTimeout
	return cmd
}

// A gitError is a git process that did not succeed.
type gitError struct {
	command, cause string
	exitCode       int // -1 if it was killed or did not start
}

func (e *gitError) Error() string { return fmt.Sprintf("git %s failed: %s", e.command, e.cause) }

// isNegativeResult reports whether git ran and exited with 1, which queries such as
// "rev-parse --verify --quiet" and "merge-base" use for "none". Failures exit with 128.
func isNegativeResult(err error) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && failure.exitCode == 1
}

func (c *Checkout) gitWith(env []string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := c.newGitCommand(args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s is a git repository but git is not on PATH; install git", c.Root)
	}
	if err != nil && c.ctx.Err() != nil {
		return "", c.ctx.Err()
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) { // git succeeded, and a child such as ssh keeps its stderr open
		return "", &gitError{args[0], cmp.Or(strings.Join(strings.Fields(stderr.String()), " "), err.Error()), cmd.ProcessState.ExitCode()}
	}
	return string(out), nil
}
