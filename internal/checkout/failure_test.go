package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func findCheckout(ctx context.Context, t *testing.T, dir string) *Checkout {
	t.Helper()
	c, err := FindContext(ctx, dir)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestIsAbsent(t *testing.T) {
	for errno, expected := range map[syscall.Errno]bool{
		syscall.ENOENT: true, syscall.ENOTDIR: true, syscall.ELOOP: true, syscall.ENAMETOOLONG: true,
		syscall.EACCES: false, syscall.EIO: false, syscall.EMFILE: false, syscall.EISDIR: false,
	} {
		if err := (&fs.PathError{Err: errno}); IsAbsent(err) != expected || IsUnreadable(err) == expected {
			t.Errorf("%v: expected IsAbsent to be %t", errno, expected)
		}
	}
	if IsAbsent(nil) || IsUnreadable(nil) {
		t.Error("a nil error is classified as a failure")
	}
}

func TestObtainRejectsRemoteBranchAfterFailedFetch(t *testing.T) {
	remote, dir := origin(t), t.TempDir()
	shell(t, dir, "git clone -q "+remote+" .")
	tip := shell(t, remote, "touch d; c; git rev-parse HEAD")
	c := findCheckout(t.Context(), t, dir)
	if commit, err := c.Obtain("origin/main"); commit != tip || err != nil {
		t.Fatalf("got %q, %v; expected the remote's tip %s", commit, err, tip)
	}

	shell(t, dir, "git remote set-url origin "+filepath.Join(remote, "missing"))
	_, err := c.Obtain("origin/main")
	if err == nil {
		t.Fatal("origin/main was used although the fetch failed")
	}
	_, suggested, _ := strings.Cut(err.Error(), "--base ")
	if commit, err := c.Obtain(shell(t, dir, "echo "+suggested)); commit != tip || err != nil {
		t.Errorf("with --base %s: got %q, %v; expected %s", suggested, commit, err, tip)
	}
}

func TestGitFailureIsNotAnEmptyResult(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, "git init -q")
	if commit, _, err := findCheckout(t.Context(), t, dir).ResolveHead(); commit != "" || err != nil {
		t.Errorf("branch without a commit: got %q, %v", commit, err)
	}
	shell(t, dir, "touch a; c; echo '[' >> .git/config")
	c := findCheckout(t.Context(), t, dir)
	_, _, headErr := c.ResolveHead()
	_, originErr := c.HasOrigin()
	_, obtainErr := c.Obtain("origin/main")
	for name, err := range map[string]error{"ResolveHead": headErr, "HasOrigin": originErr, "Obtain": obtainErr} {
		if err == nil || !strings.Contains(err.Error(), "bad config") {
			t.Errorf("%s: got %v, expected git's error", name, err)
		}
	}
}

func TestContextInterruptsGit(t *testing.T) {
	dir, binDirectory := origin(t), t.TempDir()
	if err := os.WriteFile(filepath.Join(binDirectory, "git"), []byte("#!/bin/sh\nexec sleep 60\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", binDirectory+string(os.PathListSeparator)+os.Getenv("PATH"))
	for name, call := range map[string]func(*Checkout) error{
		"Obtain":     func(c *Checkout) error { _, err := c.Obtain("main"); return err },
		"ReadTreeAt": func(c *Checkout) error { _, err := c.ReadTreeAt("main", "a", nil); return err },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		started := time.Now()
		err := call(findCheckout(ctx, t, dir))
		cancel()
		if elapsed := time.Since(started); !errors.Is(err, context.DeadlineExceeded) || elapsed > 30*time.Second {
			t.Errorf("%s: got %v after %v, expected the context's error at its deadline", name, err, elapsed)
		}
	}
}
