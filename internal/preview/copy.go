package preview

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"plangate/internal/checkout"
	"plangate/internal/scratch"
)

// A Copy is a private checkout, in which a preview may write whatever it likes.
type Copy struct {
	*checkout.Checkout
	original *checkout.Checkout
	dir      string

	mu     sync.Mutex
	linked map[string]string // a directory -> where it really is
	root   *os.Root          // no link in the copy can lead a write out of it
}

// NewCopy copies the files of a checkout that git does not ignore. The caller closes it.
func NewCopy(c *checkout.Checkout) (k *Copy, err error) {
	listing, err := c.Files()
	if err != nil {
		return nil, err
	}
	names, err := listing.Under(".")
	if err != nil {
		return nil, err
	}
	dir, err := scratch.Dir()
	if err != nil {
		return nil, err
	}
	k = &Copy{original: c, dir: dir, linked: map[string]string{".": "."}}
	dir = filepath.Join(dir, filepath.Base(c.Root)) // configurations take names from it
	if err = os.MkdirAll(dir, 0o700); err == nil {
		k.root, err = os.OpenRoot(dir)
	}
	if err == nil {
		// Terragrunt and scripts ask git for the root.
		err = os.Symlink(c.Abs(".git"), filepath.Join(dir, ".git"))
	}
	if err == nil {
		k.Checkout, err = checkout.Find(dir)
	}
	if err == nil {
		err = k.Add(names...)
	}
	if err != nil {
		os.RemoveAll(k.dir)
		return nil, err
	}
	return k, nil
}

// Close removes the copy.
func (k *Copy) Close() {
	k.root.Close()
	os.RemoveAll(k.dir)
}

// Path returns where a path of the original is in the copy.
func (k *Copy) Path(original string) string { return move(original, k.original.Root, k.Root) }

// Original is the reverse of Path.
func (k *Copy) Original(path string) string { return move(path, k.Root, k.original.Root) }

func move(path, from, to string) string {
	if rel, err := filepath.Rel(from, path); err == nil && filepath.IsLocal(rel) {
		return filepath.Join(to, rel)
	}
	return path
}

// Add copies the files at or below names that the copy lacks.
func (k *Copy) Add(names ...string) error {
	for _, name := range names {
		if !filepath.IsLocal(name) {
			continue
		}
		files, err := k.original.Walk(name)
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := k.put(k.original.Abs(file), file, os.O_EXCL); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

// Put copies a file to a path in the copy, over what is there. One that does not exist is no error.
func (k *Copy) Put(from, to string) error {
	if _, err := os.Stat(from); checkout.IsAbsent(err) {
		return nil
	}
	return k.put(from, k.Name(to), os.O_TRUNC)
}

func (k *Copy) put(from, name string, flag int) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	return k.write(name, in, info.Mode().Perm()|0o600, flag)
}

func (k *Copy) write(name string, content io.Reader, mode fs.FileMode, flag int) error {
	k.mu.Lock() // previews run side by side, and none may see half a file
	defer k.mu.Unlock()
	dir, err := k.mkdir(filepath.Dir(name))
	if err != nil {
		return err
	}
	out, err := k.root.OpenFile(filepath.Join(dir, filepath.Base(name)), os.O_WRONLY|os.O_CREATE|flag, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}

// mkdir makes a directory, and returns its real name. A link within the
// repository stays a link, since the engine knows a module by where it really is.
func (k *Copy) mkdir(name string) (string, error) {
	if actual, ok := k.linked[name]; ok {
		return actual, nil
	}
	parent, err := k.mkdir(filepath.Dir(name))
	if err != nil {
		return "", err
	}
	here := filepath.Join(parent, filepath.Base(name))
	actual := here
	if target, err := filepath.EvalSymlinks(k.original.Abs(here)); err == nil && checkout.Within(k.original.Root, target) {
		actual = filepath.FromSlash(k.original.Name(target))
	}
	if err = k.root.MkdirAll(actual, 0o700); err == nil && actual != here {
		target, _ := filepath.Rel(parent, actual)
		if err = k.root.Symlink(target, here); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	if err == nil {
		k.linked[name] = actual
	}
	return actual, err
}

// Initialised makes dataDir in the copy as good as the original's after init.
func (k *Copy) Initialised(original, dataDir string) error {
	modules := filepath.Join(original, "modules")
	files, err := k.original.Walk(k.original.Name(modules))
	for _, file := range append(files, filepath.Join(original, "terraform.tfstate"), filepath.Join(original, "environment")) {
		file = k.original.Abs(file)
		err = errors.Join(err, k.Put(file, move(file, original, dataDir)))
	}
	err = errors.Join(err, os.MkdirAll(dataDir, 0o700))
	if linked := os.Symlink(filepath.Join(original, "providers"), filepath.Join(dataDir, "providers")); !errors.Is(linked, fs.ErrExist) {
		err = errors.Join(err, linked)
	}
	return err
}
