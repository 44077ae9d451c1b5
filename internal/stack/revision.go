package stack

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agext/levenshtein"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/scratch"
	"plangate/internal/settings"
)

// A Revision is the stacks of an earlier commit, in a temporary copy that lasts until the process ends.
type Revision struct {
	Checkout *checkout.Checkout
	catalog  *Catalog
	// findRenames returns the predecessors of each stack that only the working tree has.
	findRenames func() (map[string][]Predecessor, error)
}

// A Predecessor is a stack of a Revision that a stack of the working tree may continue.
type Predecessor struct {
	*Stack
	IsLikely bool // it has the same name, or mostly the same code
}

// LoadRevision returns the stacks of a commit. Each commit is written to disk once.
func (c *Catalog) LoadRevision(ctx context.Context, commit string) (*Revision, error) {
	load, _ := c.revisions.LoadOrStore(commit, sync.OnceValues(func() (*Revision, error) {
		dir, err := scratch.Dir()
		if err != nil {
			return nil, err
		}
		dir = filepath.Join(dir, filepath.Base(c.checkout.Root)) // state keys are built from it
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		r := &Revision{}
		if r.Checkout, err = c.checkout.At(commit, dir); err != nil {
			return nil, err
		}
		commitSettings, err := settings.Load(r.Checkout.Root)
		if err != nil { // nothing was planned with them, and the change may be the one that corrects them
			commitSettings = c.settings
		}
		r.catalog = NewCatalog(r.Checkout, commitSettings)
		r.findRenames = sync.OnceValues(func() (map[string][]Predecessor, error) { return FindRenames(ctx, r.catalog, c) })
		return r, nil
	}))
	return load.(func() (*Revision, error))()
}

// FindPredecessors returns the revision's stack of that name or, if it has none, the deleted
// stacks that the working tree's stack of that name resembles more than any other new stack does.
func (r *Revision) FindPredecessors(ctx context.Context, name string) ([]Predecessor, error) {
	same, err := r.catalog.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	if same != nil {
		return []Predecessor{{same, true}}, nil
	}
	renames, err := r.findRenames()
	return renames[name], err
}

// likelyRenameSimilarity is the share of equal lines from which a deleted and an added stack count as one.
const likelyRenameSimilarity = 0.5

// FindRenames matches each stack that only before has with the most similar stacks that only after has.
// The result is keyed by the new name, with the most similar predecessor first.
func FindRenames(ctx context.Context, before, after *Catalog) (map[string][]Predecessor, error) {
	deleted, err := listStacksMissingFrom(ctx, before, after)
	if len(deleted) == 0 {
		return nil, err
	}
	added, err := listStacksMissingFrom(ctx, after, before)
	if len(added) == 0 {
		return nil, err
	}
	type match struct {
		from, to     *Stack
		similarity   float64
		nameDistance int
	}
	compare := func(a, b match) int {
		return cmp.Or(cmp.Compare(b.similarity, a.similarity), cmp.Compare(a.nameDistance, b.nameDistance))
	}
	lines := map[*Stack]map[string]bool{}
	for _, s := range slices.Concat(deleted, added) {
		if lines[s], err = s.readCodeLines(); err != nil {
			return nil, err
		}
	}
	var best []match
	for _, from := range deleted {
		var matches []match
		for _, to := range added {
			matches = append(matches, match{from, to, computeSimilarity(lines[from], lines[to]), levenshtein.Distance(from.Name, to.Name, nil)})
		}
		closest := slices.MinFunc(matches, compare)
		best = append(best, slices.DeleteFunc(matches, func(m match) bool { return compare(m, closest) != 0 })...)
	}
	slices.SortStableFunc(best, compare)
	renames := map[string][]Predecessor{}
	for _, m := range best {
		renames[m.to.Name] = append(renames[m.to.Name], Predecessor{m.from, m.similarity >= likelyRenameSimilarity})
	}
	return renames, nil
}

// listStacksMissingFrom returns the stacks of c whose names other does not have.
func listStacksMissingFrom(ctx context.Context, c, other *Catalog) (missing []*Stack, err error) {
	found, err := c.Discover(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range found {
		if f.Err != nil { // it names no state
			continue
		}
		// A stack whose stack file fails to generate is not known to be missing.
		if same, err := other.Lookup(ctx, f.Name); same == nil && err == nil {
			missing = append(missing, f.Stack)
		}
	}
	return missing, ctx.Err()
}

// readCodeLines returns the lines of the configuration files in the stack's directory, with whitespace normalized.
func (s *Stack) readCodeLines() (map[string]bool, error) {
	entries, err := os.ReadDir(s.Dir)
	if err != nil {
		return nil, err
	}
	lines := map[string]bool{}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || !config.IsModuleFile(name) && !config.IsUnitFile(name) && !config.IsAutoVarFile(name) && name != config.ValuesFile {
			continue
		}
		data, err := os.ReadFile(filepath.Join(s.Dir, name))
		if checkout.IsUnreadable(err) {
			return nil, err
		}
		for line := range strings.Lines(string(data)) {
			lines[strings.Join(strings.Fields(line), " ")] = true
		}
	}
	return lines, nil
}

// computeSimilarity returns the Jaccard index of two sets.
func computeSimilarity(a, b map[string]bool) float64 {
	shared := 0
	for line := range a {
		if b[line] {
			shared++
		}
	}
	return float64(shared) / float64(max(len(a)+len(b)-shared, 1))
}
