package checkout

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// litter reports whether an entry is a tool's or an editor's own.
func litter(name string) bool {
	return name == ".git" || name == ".terraform" || name == ".terragrunt-cache" ||
		strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "..")
}

// An opener returns a file's content, or with isDir a directory's entries.
type opener func(name string) (data []byte, entries []string, isDir bool, err error)

// readTree returns the files at or below root that keep accepts, by their paths from it. A lone file is ".".
func readTree(root string, keep func(string) bool, open opener) (map[string][]byte, error) {
	files := map[string][]byte{}
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		name := path.Join(root, queue[0])
		data, entries, isDir, err := open(name)
		if errors.Is(err, fs.ErrNotExist) && queue[0] != "." {
			if !keep(name) && path.Ext(name) != "" {
				continue
			}
			err = fmt.Errorf("%s is a link to nothing; correct or remove it", name)
		}
		if err != nil {
			return nil, err
		}
		if !isDir && keep(name) {
			files[queue[0]] = data
		}
		for _, entry := range entries {
			if !litter(entry) {
				queue = append(queue, path.Join(queue[0], entry))
			}
		}
	}
	return files, nil
}

// ReadTree returns the files at or below a name that keep accepts, by their paths from it.
// A lone file is ".". Links are followed. The error is fs.ErrNotExist only if there is nothing at name.
func (c *Checkout) ReadTree(name string, keep func(string) bool) (map[string][]byte, error) {
	return readTree(name, keep, c.onDisk(keep))
}

func (c *Checkout) onDisk(keep func(string) bool) opener {
	return func(name string) (data []byte, entries []string, isDir bool, err error) {
		info, err := os.Stat(c.Abs(name))
		if err != nil || !info.IsDir() && !keep(name) {
			return nil, nil, false, err
		}
		if !info.IsDir() {
			data, err = os.ReadFile(c.Abs(name))
			return data, nil, false, err
		}
		found, err := os.ReadDir(c.Abs(name))
		for _, entry := range found {
			entries = append(entries, entry.Name())
		}
		return nil, entries, true, err
	}
}

// ReadTreeAt is ReadTree for a commit. Nothing in the checkout has a say in what it returns, not even .gitattributes.
func (c *Checkout) ReadTreeAt(commit, name string, keep func(string) bool) (map[string][]byte, error) {
	cmd := c.newGitCommand("cat-file", "--batch", "--follow-symlinks")
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	defer cmd.Wait() //nolint:errcheck // each answer was checked
	defer in.Close()
	answers := bufio.NewReader(out)
	return readTree(name, keep, func(name string) ([]byte, []string, bool, error) {
		if strings.ContainsAny(name, "\r\n") {
			return nil, nil, false, fmt.Errorf("%q has a line end in its name; rename it", name)
		}
		fmt.Fprintf(in, "%s:%s\n", commit, strings.TrimPrefix(path.Clean("/"+name), "/"))
		o, err := readObject(answers)
		switch {
		case err != nil:
			return nil, nil, false, fmt.Errorf("git cannot read %s in commit %.12s: %w", name, commit, cmp.Or(c.ctx.Err(), err))
		case o.kind == "blob":
			return o.data, nil, false, nil
		case o.kind == "tree":
			return nil, o.entries(), true, nil
		case o.kind == "dangling":
			return nil, nil, false, fmt.Errorf("%s is a link to nothing that commit %.12s holds; name its target instead", name, commit)
		case o.kind == "symlink" || o.kind == "loop":
			return nil, nil, false, fmt.Errorf("%s is a link that leads out of commit %.12s; name its target instead", name, commit)
		}
		if err := c.inSubmodule(commit, name); err != nil {
			return nil, nil, false, err
		}
		return c.onDisk(keep)(name)
	})
}

// An object is one answer of git cat-file.
type object struct {
	id, kind string
	data     []byte
}

func readObject(r *bufio.Reader) (o object, err error) {
	line, err := r.ReadString('\n')
	words := strings.Fields(line)
	if err != nil || len(words) < 2 {
		return o, io.ErrUnexpectedEOF
	}
	size, err := strconv.Atoi(words[len(words)-1])
	if err != nil {
		return o, nil //nolint:nilerr // "missing" or "submodule", with no content
	}
	o = object{id: words[0], kind: words[len(words)-2], data: make([]byte, size+1)}
	_, err = io.ReadFull(r, o.data)
	o.data = o.data[:size]
	return o, err
}

// entries returns the names in a tree, whose each entry is "MODE NAME", a zero and a binary id.
func (o object) entries() (names []string) {
	for rest := o.data; len(rest) > 0; rest = rest[min(len(o.id)/2, len(rest)):] {
		var entry []byte
		entry, rest, _ = bytes.Cut(rest, []byte{0})
		_, name, _ := strings.Cut(string(entry), " ")
		names = append(names, name)
	}
	return names
}

// inSubmodule returns nil if name lies in a submodule that is checked out as the commit has it.
func (c *Checkout) inSubmodule(commit, name string) error {
	for dir := name; dir != "."; dir = path.Dir(dir) {
		entry, err := c.git("--literal-pathspecs", "ls-tree", commit, "--", dir)
		if err != nil {
			return err
		}
		words := strings.Fields(entry)
		switch {
		case len(words) < 3:
			continue
		case words[1] != "commit" && dir == name: // as in a partial clone that cannot reach its remote
			return fmt.Errorf("this clone lacks the content of %s in commit %.12s; run: git fetch --refetch origin", name, commit)
		case words[1] != "commit":
			return fs.ErrNotExist
		}
		if head, _ := c.git("--git-dir="+filepath.Join(c.Abs(dir), ".git"), "rev-parse", "HEAD"); strings.TrimSpace(head) != words[2] {
			return fmt.Errorf("the submodule %s is not checked out as commit %.12s has it; run git submodule update --init or, if this request moves it, run its jobs with --base HEAD", dir, commit)
		}
		return nil
	}
	return fs.ErrNotExist
}

// Reach returns the name of a path, going by the way to the root alone: a link inside the checkout is not followed.
func (c *Checkout) Reach(file string) string {
	root, _ := os.Stat(c.Root)
	name := filepath.ToSlash(file)
	for dir := file; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, root) {
			name = newCheckout(c.ctx, dir).Name(file)
		}
	}
	return name
}
