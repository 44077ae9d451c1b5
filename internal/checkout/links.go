package checkout

import (
	"os"
	"path/filepath"
)

// ReadLinks maps the name of each symbolic link in the listing to the name of its immediate target.
func (l *Listing) ReadLinks() (map[string]string, error) {
	targets := map[string]string{}
	for _, name := range l.names {
		path := l.checkout.Abs(name)
		info, err := os.Lstat(path)
		if err != nil || info.Mode()&os.ModeSymlink == 0 { // digesting a stack's source reports a file that is unreadable
			continue
		}
		target, err := os.Readlink(path)
		if err != nil {
			return nil, err
		}
		targets[name] = l.checkout.Name(Join(filepath.Dir(path), target))
	}
	return targets, nil
}
