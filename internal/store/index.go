package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
)

// An Index is a set of names in one directory. It is not signed: it only says which signed objects to read.
type Index struct {
	Store Store
	Dir   string
}

// ErrDamagedEntry is returned by ReadName for an entry whose content does not match its key.
var ErrDamagedEntry = errors.New("the index entry is damaged; delete it from the store")

type indexEntry struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
}

// AddName inserts name. Entries sort by prefix, which may be empty.
func (x Index) AddName(ctx context.Context, prefix, name string) error {
	data, err := json.Marshal(indexEntry{1, name})
	if err == nil {
		err = x.Store.Create(ctx, x.Dir+"/"+prefix+Segment(name), data)
	}
	if errors.Is(err, ErrExists) {
		return nil
	}
	return err
}

// ListEntries returns the keys of the entries whose prefix sorts at or after from, in order.
func (x Index) ListEntries(ctx context.Context, from string) ([]string, error) {
	return x.Store.List(ctx, x.Dir, from)
}

// ReadName returns the name in the entry at key, which ListEntries returned.
func (x Index) ReadName(ctx context.Context, key string) (string, error) {
	data, err := x.Store.Get(ctx, x.Dir+"/"+key)
	if err != nil {
		return "", err
	}
	var entry indexEntry
	if json.Unmarshal(data, &entry) != nil || !strings.HasSuffix(key, Segment(entry.Name)) {
		return "", fmt.Errorf("%s/%s: %w", x.Dir, key, ErrDamagedEntry)
	}
	return entry.Name, nil
}
