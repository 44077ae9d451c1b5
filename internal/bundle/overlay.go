package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/seal"
	"plangate/internal/source"
)

// An Overlay lays planned files over a checkout for one apply. What they
// displace is kept in Dir with a note of where it was, so that Undo can put it
// back even in a later run, after one that was killed.
type Overlay struct {
	Dir  string
	laid map[string]bool
}

// A note says where a displaced file was, and what took its place.
type note struct {
	Path string `json:"path"`
	Laid string `json:"laid"` // a digest; "" if nothing did
}

const noteSuffix = ".json"

// Restore lays the entries below prefix into dir.
func (o *Overlay) Restore(b *Bundle, prefix, dir string) error {
	return b.each(prefix, func(name string, data []byte, mode fs.FileMode) error { return o.Lay(dir, name, data, mode) })
}

// Lay makes name in dir hold data. It cannot write outside dir.
func (o *Overlay) Lay(dir, name string, data []byte, mode fs.FileMode) error {
	file, digest := filepath.Join(dir, name), seal.SHA256(data)
	if present, err := source.ContentDigest(file); err == nil && present == digest {
		return nil
	}
	err := o.clear(dir, name, digest)
	if err == nil {
		err = write(dir, name, data, mode)
	}
	if err != nil {
		return fmt.Errorf("cannot restore the planned file %s: %w; clear that path and apply again", file, err)
	}
	return nil
}

// Hide moves name in dir out of the way, if it is there.
func (o *Overlay) Hide(dir, name string) error { return o.clear(dir, name, "") }

func (o *Overlay) clear(dir, name, digest string) error {
	file := filepath.Join(dir, name)
	ours := o.laid[file]
	if o.laid == nil {
		o.laid = map[string]bool{}
	}
	o.laid[file] = true
	root, err := os.OpenRoot(dir)
	if err == nil {
		defer root.Close()
		_, err = root.Lstat(name) // fails for a name that leads out of dir
	}
	absent := errors.Is(err, fs.ErrNotExist)
	if err != nil && !absent {
		return err
	}
	kept := seal.SHA256([]byte(file))
	if _, err := os.Lstat(filepath.Join(o.Dir, kept)); err == nil || !ours && !absent {
		text, err := json.Marshal(note{file, digest})
		if err != nil {
			return err
		}
		if err := write(o.Dir, kept+noteSuffix, text, 0o600); err != nil {
			return err
		}
	}
	switch {
	case absent:
		return nil
	case ours:
		return root.Remove(name)
	}
	return os.Rename(file, filepath.Join(o.Dir, kept))
}

func write(dir, name string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	return root.WriteFile(name, data, mode)
}

// Undo puts displaced files back. Where one has been written over since it was
// laid, neither version is lost: the one that gives way goes to Dir + ".old".
func (o *Overlay) Undo() error {
	entries, err := os.ReadDir(o.Dir)
	if checkout.IsUnreadable(err) { // absent if nothing was displaced
		return fmt.Errorf("cannot list the displaced files: %w; make the directory readable and retry", err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), noteSuffix) {
			continue
		}
		kept := filepath.Join(o.Dir, entry.Name())
		var n note
		text, err := os.ReadFile(kept + noteSuffix)
		if err == nil {
			err = json.Unmarshal(text, &n)
		}
		if err != nil {
			return fmt.Errorf("cannot read the original path of the displaced file %s: %w; move that file back or delete it, and retry", kept, err)
		}
		if err := o.putBack(kept, n); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot put %s back; it is kept as %s: %w", n.Path, kept, err)
		}
	}
	return os.RemoveAll(o.Dir)
}

func (o *Overlay) putBack(kept string, n note) error {
	// init rewrites the lock file that was laid, and the user's is still the one to keep.
	present, err := source.ContentDigest(n.Path)
	if checkout.IsUnreadable(err) { // it may be a newer file of the user's
		return err
	}
	if err != nil || present == n.Laid || filepath.Base(n.Path) == engine.LockFile {
		return os.Rename(kept, n.Path)
	}
	old := filepath.Join(o.Dir+".old", filepath.Base(kept), filepath.Base(n.Path))
	if err := os.MkdirAll(filepath.Dir(old), 0o700); err != nil {
		return err
	}
	if !o.laid[n.Path] { // the run that laid it was killed, so the newer one may be the user's
		return os.Rename(kept, old)
	}
	if err := os.Rename(n.Path, old); err != nil {
		return err
	}
	return os.Rename(kept, n.Path)
}

// Install makes dir, a cache, hold exactly the entries below prefix. If there are none it is left alone.
func (b *Bundle) Install(prefix, dir string) error {
	cleared := false
	return b.each(prefix, func(name string, data []byte, mode fs.FileMode) error {
		if !cleared {
			cleared = true
			if err := os.RemoveAll(dir); err != nil {
				return err
			}
		}
		return write(dir, name, data, mode)
	})
}
