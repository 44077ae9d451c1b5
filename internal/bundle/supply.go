package bundle

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"plangate/internal/checkout"
)

// Supply gives a checkout those of the repository's files in the bundle that it lacks, so that the stack can be planned again.
func (b *Bundle) Supply(root string) error {
	return b.each(Repo, func(name string, data []byte, mode fs.FileMode) error {
		if _, err := os.Lstat(filepath.Join(root, name)); checkout.IsUnreadable(err) {
			return err
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return write(root, name, data, mode)
	})
}
