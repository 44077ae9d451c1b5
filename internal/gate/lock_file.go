package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"plangate/internal/bundle"
	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/terragrunt"
)

// loadReviewedLockFile returns the lock file that a re-plan must use. It is empty for
// a first plan, if the checkout commits a lock file, and if the reviewed plan had none.
func (d *draft) loadReviewedLockFile() ([]byte, error) {
	if d.earlier == nil {
		return nil, nil
	}
	listing, err := d.Checkout.Files()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(d.stack.Dir, engine.LockFile)
	switch _, err := os.Stat(path); {
	case err == nil && listing.Status(d.Checkout.Name(path)) == checkout.Tracked:
		return nil, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case d.earlier.planned():
		return d.earlier.bundle.File(bundle.Lock)
	}
	reviewed, err := d.earlier.bundle.Reviewed(true)
	if err != nil || len(reviewed.Plans) == 0 {
		return nil, err
	}
	return []byte(reviewed.Plans[0].LockFile), nil
}

// installLockFile writes lockFile to the stack's directory, unless it is empty. restore undoes that.
func (d *draft) installLockFile(lockFile []byte) (restore func() error, err error) {
	if len(lockFile) == 0 {
		return func() error { return nil }, nil
	}
	if d.unit != nil { // a warm cache may hold other providers
		workdir := "."
		if download := d.earlier.bundle.Download; download != nil {
			workdir = download.Workdir
		}
		if err := terragrunt.RequireInit(d.stack.Dir, workdir); err != nil {
			return nil, err
		}
	}
	overlay, path := d.overlay(), filepath.Join(d.stack.Dir, engine.LockFile)
	if err := overlay.Hide(d.stack.Dir, engine.LockFile); err != nil {
		return nil, err
	}
	restore = func() error { return errors.Join(os.RemoveAll(path), overlay.Undo()) }
	if err := os.WriteFile(path, lockFile, 0o644); err != nil {
		return nil, errors.Join(err, restore())
	}
	return restore, nil
}

// excludedProvider matches init's error for a locked version that the configuration's constraints exclude.
var excludedProvider = regexp.MustCompile(`locked\s+provider\s+(\S+)\s+\S+\s+does\s+not\s+match\s+configured\s+version`)

// initWithLockFile runs init with the provider versions of lockFile, unless it is empty.
// A provider whose version the checkout's constraints exclude is selected again, and no other.
func (d *draft) initWithLockFile(ctx context.Context, w engine.Workdir, lockFile []byte, args engine.Args, stderr io.Writer) error {
	if len(lockFile) == 0 {
		return d.init(ctx, w, args, stderr)
	}
	parsed, diagnostics := hclwrite.ParseConfig(lockFile, engine.LockFile, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return fmt.Errorf("cannot parse the lock file of the reviewed plan: %w; plan again", diagnostics)
	}
	for {
		if err := os.WriteFile(filepath.Join(w.Dir, engine.LockFile), parsed.Bytes(), 0o644); err != nil {
			return err
		}
		var output bytes.Buffer
		err := d.init(ctx, w, args, &output)
		match := excludedProvider.FindStringSubmatch(output.String())
		if err == nil || match == nil || !parsed.Body().RemoveBlock(parsed.Body().FirstMatchingBlock("provider", match[1:])) {
			_, _ = stderr.Write(output.Bytes()) // a log that cannot be written decides nothing
			return err
		}
	}
}
