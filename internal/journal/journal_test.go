package journal_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"plangate/internal/journal"
	"plangate/internal/seal"
	"plangate/internal/store"
)

// history writes one record for each word: an outcome, "open", "unlock" or "targeted".
func history(t *testing.T, j journal.Journal, words string) {
	t.Helper()
	for last, word := range strings.Fields(words) {
		entry := &journal.Entry{Plan: "plan", Unlock: word == "unlock", Partial: word == "targeted"}
		must(t, j.Append(t.Context(), last, entry))
		if word != "open" && word != "unlock" {
			must(t, j.Close(t.Context(), entry, journal.Result{Outcome: journal.Outcome(strings.Replace(word, "targeted", "applied", 1))}))
		}
	}
}

func TestOneRacingClaimWins(t *testing.T) {
	j := journal.Of(store.Dir(t.TempDir()), newKey(t), "app")
	errs := make([]error, 10)
	var group sync.WaitGroup
	for i := range errs {
		group.Go(func() { errs[i] = j.Append(t.Context(), 0, &journal.Entry{Actor: fmt.Sprint(i)}) })
	}
	group.Wait()
	winner := slices.Index(errs, nil)
	for i, err := range errs {
		if i != winner && !errors.Is(err, journal.ErrTaken) {
			t.Errorf("claim %d: %v", i, err)
		}
	}
	if records, err := j.Since(t.Context(), 0); err != nil || len(records) != 1 || !records[0].Open() || records[0].Actor != fmt.Sprint(winner) {
		t.Errorf("got %+v, %v", records, err)
	}
}

func TestObstacle(t *testing.T) {
	for words, want := range map[string]int{
		"": 0, "applied": 0, "unchanged": 0, "applied open": 2, "failed": 1, "failed applied": 0,
		"failed unchanged": 1, "failed targeted": 1, "failed unlock": 0, "open unlock": 0, "applied failed failed": 2,
	} {
		j := journal.Of(store.Dir(t.TempDir()), newKey(t), "app")
		history(t, j, words)
		obstacles, last, err := j.Obstacles(t.Context())
		got := 0
		if len(obstacles) > 0 {
			got = obstacles[len(obstacles)-1].Number
		}
		if err != nil || got != want || last != len(strings.Fields(words)) {
			t.Errorf("%q: obstacle %d, last %d, %v; want obstacle %d", words, got, last, err, want)
		}
	}
}

func TestSinceShowsDamage(t *testing.T) {
	type paths = func(stack string, number int, kind string) string
	for name, c := range map[string]struct {
		harm func(paths) error
		from int
		want string // the outcomes, with "?" for damage
	}{
		"none":    {func(paths) error { return nil }, 2, "failed applied"},
		"garbage": {func(p paths) error { return os.WriteFile(p("app", 2, "entry"), []byte("x"), 0o644) }, 0, "applied ? applied"},
		"gap": {func(p paths) error {
			return errors.Join(os.Remove(p("app", 2, "entry")), os.Remove(p("app", 2, "receipt")))
		}, 0, "applied ? applied"},
		"lost end":        {func(paths) error { return nil }, 4, "?"},
		"another number":  {func(p paths) error { return os.Rename(p("app", 1, "entry"), p("app", 2, "entry")) }, 2, "? applied"},
		"another receipt": {func(p paths) error { return os.Rename(p("app", 1, "receipt"), p("app", 2, "receipt")) }, 2, "? applied"},
		"another stack":   {func(p paths) error { return os.Rename(p("db", 2, "receipt"), p("app", 2, "receipt")) }, 2, "? applied"},
	} {
		dir, key := t.TempDir(), newKey(t)
		j := journal.Of(store.Dir(dir), key, "app")
		history(t, j, "applied failed applied")
		history(t, journal.Of(store.Dir(dir), key, "db"), "applied applied")
		must(t, c.harm(func(stack string, number int, kind string) string {
			return filepath.Join(dir, "journal", store.Segment(stack), fmt.Sprintf("%08d.%s.json", number, kind))
		}))
		records, err := j.Since(t.Context(), c.from)
		var got []string
		for _, r := range records {
			if r.Damage != "" {
				r.Outcome = "?"
			}
			got = append(got, string(r.Outcome))
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

// A stray object must not hide that a plan was applied.
func TestSinceKeepsRealRecordsBelowAStrayNumber(t *testing.T) {
	s := store.Dir(t.TempDir())
	j := journal.Of(s, newKey(t), "app")
	history(t, j, "applied")
	must(t, s.Create(t.Context(), "journal/"+store.Segment("app")+"/99999999.entry.json", nil))
	records, err := j.Since(t.Context(), 0)
	if err != nil || len(records) > 10 || !slices.ContainsFunc(records, func(r journal.Record) bool { return r.Outcome == journal.Applied }) {
		t.Errorf("the apply is not among %d records; error %v", len(records), err)
	}
}

func newKey(t *testing.T) *seal.Key {
	t.Helper()
	secret, err := seal.NewSecret()
	must(t, err)
	key, err := seal.ParseKey(secret)
	must(t, err)
	return key
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
