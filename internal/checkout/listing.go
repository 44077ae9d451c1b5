package checkout

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Listing is the files of a checkout that git does not ignore.
type Listing struct {
	checkout *Checkout
	names    []string // sorted
	tracked  map[string]bool
}

func (c *Checkout) list() (*Listing, error) {
	l := &Listing{checkout: c, tracked: map[string]bool{}}
	if !c.Git {
		return l, nil
	}
	out, err := c.git("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	for line := range strings.SplitSeq(out, "\x00") {
		tag, name, ok := strings.Cut(line, " ")
		if !ok {
			continue
		}
		name = strings.TrimSuffix(name, "/")
		l.names = append(l.names, name)
		l.tracked[name] = tag != "?"
	}
	slices.Sort(l.names)
	l.names = slices.Compact(l.names)
	return l, nil
}

// Status says whether a fresh clone has a file.
type Status int

// The statuses of a file.
const (
	Ignored Status = iota
	Untracked
	Tracked
)

// Status returns the status of an existing file. A file in a submodule or
// behind a link has the status of that entry; without git all are Tracked.
func (l *Listing) Status(name string) Status {
	if !l.checkout.Git || !filepath.IsLocal(name) {
		return Tracked
	}
	for {
		if tracked, ok := l.tracked[name]; ok {
			if tracked {
				return Tracked
			}
			return Untracked
		}
		i := strings.LastIndexByte(name, '/')
		if i < 0 {
			return Ignored
		}
		name = name[:i]
	}
}

// Under returns the names of the files below dir that exist and are not ignored.
func (l *Listing) Under(dir string) ([]string, error) {
	if dir != "." && l.Status(dir) != Ignored || !l.checkout.Git {
		return l.checkout.Walk(dir) // git does not look inside this one
	}
	prefix := dir + "/"
	if dir == "." {
		prefix = ""
	}
	var names []string
	first, _ := slices.BinarySearch(l.names, prefix)
	for _, name := range l.names[first:] {
		if !strings.HasPrefix(name, prefix) {
			break
		}
		if slices.ContainsFunc(strings.Split(name, "/"), Scratch) {
			continue
		}
		inside, err := l.checkout.Walk(name)
		if err != nil {
			return nil, err
		}
		names = append(names, inside...)
	}
	return names, nil
}

// Scratch reports whether a directory of this name belongs to a tool.
func Scratch(base string) bool {
	return base == ".git" || base == ".terraform" || base == ".terragrunt-cache" || base == StoreDir
}

// Walk returns the regular files at or below name, ignored ones included. It
// follows links, but not into a directory that it is already inside.
func (c *Checkout) Walk(name string) ([]string, error) {
	var names []string
	var visit func(path string, parents []fs.FileInfo) error
	visit = func(path string, parents []fs.FileInfo) error {
		info, err := os.Stat(path)
		switch {
		case IsUnreadable(err):
			return err
		case err != nil: // gone, or a link to nowhere
			return nil
		case info.Mode().IsRegular():
			names = append(names, c.Name(path))
			return nil
		case !info.IsDir() || slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }):
			return nil
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if Scratch(entry.Name()) {
				continue
			}
			if err := visit(filepath.Join(path, entry.Name()), append(parents, info)); err != nil {
				return err
			}
		}
		return nil
	}
	err := visit(c.Abs(name), nil)
	return names, err
}
