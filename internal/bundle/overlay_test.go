package bundle_test

import (
	"os"
	"path/filepath"
	"testing"

	"plangate/internal/bundle"
	"plangate/internal/testbed"
)

func TestUndoKeepsDisplacedFileWithUnreadableMetadata(t *testing.T) {
	for name, corrupt := range map[string]func(string) error{
		"deleted":   os.Remove,
		"truncated": func(path string) error { return os.Truncate(path, 3) },
	} {
		dir, overlay := t.TempDir(), &bundle.Overlay{Dir: t.TempDir()}
		testbed.Write(t, dir, files{"file": "original"})
		must(t, overlay.Lay(dir, "file", []byte("planned"), 0o644))
		metadata, err := filepath.Glob(filepath.Join(overlay.Dir, "*.json"))
		must(t, err)
		must(t, corrupt(metadata[0]))
		if overlay.Undo() == nil {
			t.Errorf("%s metadata: Undo returned no error", name)
		}
		holds(t, overlay.Dir, files{filepath.Base(metadata[0][:len(metadata[0])-len(".json")]): "original"})
	}
}
