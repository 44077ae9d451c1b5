package store_test

import (
	"errors"
	"slices"
	"testing"

	"plangate/internal/store"
)

func TestIndexListsNamesFromAPrefix(t *testing.T) {
	index := store.Index{Store: store.Dir(t.TempDir()), Dir: "index"}
	for _, entry := range [][2]string{{"1.", "old"}, {"2.", "feature/a"}, {"2.", "feature/a"}, {"3.", "feature_a"}} {
		if err := index.AddName(t.Context(), entry[0], entry[1]); err != nil {
			t.Fatal(err)
		}
	}
	keys, err := index.ListEntries(t.Context(), "2.")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, key := range keys {
		name, err := index.ReadName(t.Context(), key)
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, name)
	}
	if expected := []string{"feature/a", "feature_a"}; !slices.Equal(names, expected) {
		t.Errorf("the names are %q, expected %q", names, expected)
	}

	if err := index.Store.Create(t.Context(), "index/"+store.Segment("a"), []byte(`{"format":1,"name":"b"}`)); err != nil {
		t.Fatal(err)
	}
	if _, err := index.ReadName(t.Context(), store.Segment("a")); !errors.Is(err, store.ErrDamagedEntry) {
		t.Errorf("ReadName of an entry with another name returned %v", err)
	}
}
