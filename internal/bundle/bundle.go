// Package bundle packs the secret half of a stored plan, and puts its files back for the apply.
//
// A bundle is a tar archive, compressed with zstd and encrypted with age.
package bundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"plangate/internal/seal"
)

// The entries, in their order: the most often needed first, so that reading can stop early.
const (
	detailsEntry = "details.json"
	Plan         = "plan.tfplan"
	Lock         = "lock.hcl"
	Repo         = "repo/"    // files by their names in the checkout
	Work         = "work/"    // files below Terragrunt's download, or below a plain stack's directory
	Modules      = "modules/" // the engine's downloaded modules
	Text         = "plan.txt" // the rendered diff and the engine's warnings
	JSON         = "plan.json"
	PreviewJSON  = "preview.json"
)

// MaxSize is the most that a bundle's entries may add up to, in bytes.
const MaxSize = 2 << 30

func tooLarge(entry string) error {
	return fmt.Errorf("%s takes the bundle over the limit of %d GiB; keep large files out of the stack and its artifacts, and plan again", entry, MaxSize>>30)
}

// An Entry is one file to pack: Data, or else the file at Path.
type Entry struct {
	Name string
	Data []byte
	Path string
}

// Pack returns the bundle of details and entries, which must be in order.
func Pack(key *seal.Key, details *Details, entries []Entry) ([]byte, error) {
	details.Format = Format
	head, err := json.Marshal(details, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	entries = append([]Entry{{Name: detailsEntry, Data: head}}, entries...)
	var size int64
	for _, entry := range entries {
		if size += entry.size(); size > MaxSize {
			return nil, tooLarge(entry.Name)
		}
	}
	var out bytes.Buffer
	encrypted, err := key.Encrypt(&out)
	if err != nil {
		return nil, err
	}
	compressed, err := zstd.NewWriter(encrypted, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	archive := tar.NewWriter(compressed)
	for _, entry := range entries {
		if err := entry.write(archive); err != nil {
			return nil, fmt.Errorf("cannot pack %s: %w", entry.Name, err)
		}
	}
	err = errors.Join(archive.Close(), compressed.Close(), encrypted.Close())
	return out.Bytes(), err
}

func (e Entry) size() int64 {
	if info, err := os.Stat(e.Path); err == nil { // write reports a file that cannot be read
		return info.Size()
	}
	return int64(len(e.Data))
}

func (e Entry) write(archive *tar.Writer) error {
	header := &tar.Header{Name: e.Name, Mode: 0o644, Size: int64(len(e.Data))}
	var content io.Reader = bytes.NewReader(e.Data)
	if e.Path != "" {
		f, err := os.Open(e.Path)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		header.Mode, header.Size, content = int64(info.Mode().Perm()), info.Size(), f
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyN(archive, content, header.Size)
	return err
}

// A Bundle is one that has been opened.
type Bundle struct {
	Details
	key  *seal.Key
	data []byte
}

// Open decrypts a bundle as far as its details. Its digest must have been verified.
func Open(key *seal.Key, data []byte) (*Bundle, error) {
	b := &Bundle{key: key, data: data}
	head, err := b.File(detailsEntry)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(head, &b.Details, jsontext.AllowInvalidUTF8(true))
	if b.Format > Format {
		return nil, fmt.Errorf("bundle format %d is newer than this release reads; upgrade plangate", b.Format)
	}
	if err != nil {
		return nil, errors.New("the bundle's details cannot be decoded; plan again")
	}
	b.inferSensitivity()
	return b, nil
}

// File returns one entry's content.
func (b *Bundle) File(name string) (content []byte, err error) {
	found := false
	err = b.walk(func(header *tar.Header, r io.Reader) (more bool, err error) {
		if found = header.Name == name; found {
			content, err = io.ReadAll(r)
		}
		return !found, err
	})
	if err == nil && !found {
		err = fmt.Errorf("the bundle has no %s; plan again", name)
	}
	return content, err
}

// each calls visit for the files below prefix.
func (b *Bundle) each(prefix string, visit func(name string, data []byte, mode fs.FileMode) error) error {
	return b.walk(func(header *tar.Header, r io.Reader) (bool, error) {
		name, ok := strings.CutPrefix(header.Name, prefix)
		if !ok {
			return header.Name != Text, nil
		}
		data, err := io.ReadAll(r)
		if err != nil {
			return false, err
		}
		return true, visit(name, data, fs.FileMode(header.Mode).Perm())
	})
}

func (b *Bundle) walk(visit func(*tar.Header, io.Reader) (more bool, err error)) error {
	decrypted, err := b.key.Decrypt(bytes.NewReader(b.data))
	if err != nil {
		return fmt.Errorf("cannot decrypt the bundle: %w", err)
	}
	decompressed, err := zstd.NewReader(decrypted, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(64<<20))
	if err != nil {
		return err
	}
	defer decompressed.Close()
	left := int64(MaxSize)
	for archive, more := tar.NewReader(decompressed), true; more; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if left -= header.Size; left < 0 {
			return tooLarge(header.Name)
		}
		if more, err = visit(header, archive); err != nil {
			return err
		}
	}
	return nil
}
