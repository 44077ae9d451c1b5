package change

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"plangate/internal/seal"
	"plangate/internal/store"
)

// RosterType is the in-toto predicate type of a roster's objects. It ends in the format version.
const RosterType = "urn:plangate:roster:v1"

// A Roster keeps, beside a change's plans, which stacks belong to it and what it has applied.
type Roster struct {
	Store      store.Store
	Key        *seal.Key
	Repository string
	Change     string
}

// A Run is what one "plan --all" or "plan --changed-since" selected.
type Run struct {
	Since   string   `json:"since,omitempty"`
	Stacks  []string `json:"stacks"`
	Orphans []Orphan `json:"orphans,omitempty"`

	// These let apply repeat the selection. A run of --destroy has none of them.
	All    bool   `json:"all,omitzero"`     // every stack was selected
	Base   string `json:"base,omitempty"`   // the merge base with Since
	Commit string `json:"commit,omitempty"` // that was checked out
}

// An Orphan is a stack that the change deletes while its state still holds resources.
type Orphan struct {
	Stack   string `json:"stack"`
	Dir     string `json:"dir"`
	Base    string `json:"base"`    // a commit that has it
	Certain bool   `json:"certain"` // its state could be read
	// Successor is a new stack with mostly the same code, or "".
	Successor string `json:"successor,omitempty"`
}

// An object is a run, one added stack, or one applied stack with the values that it altered.
type object struct {
	Run
	Repository string   `json:"repository,omitempty"`
	Change     string   `json:"change"`
	Key        string   `json:"key"` // where it is stored, so that it cannot stand for another
	Nonce      string   `json:"nonce"`
	Alters     []string `json:"alters,omitempty"`
}

// Dir returns where a change's objects are stored.
func Dir(change string) string { return "plans/" + store.Segment(change) }

// SameRepository reports whether something signed in one repository may be used in another.
func SameRepository(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }

func (r Roster) runs() store.Series {
	return store.Series{Store: r.Store, Dir: Dir(r.Change) + "/runs"}
}

func (r Roster) write(ctx context.Context, key string, o object) error {
	o.Repository, o.Change, o.Key, o.Nonce = r.Repository, r.Change, key, rand.Text()
	envelope, err := r.Key.Sign(ctx, RosterType, seal.About("change", seal.SHA256([]byte(r.Change))), o)
	if err != nil {
		return err
	}
	return r.Store.Create(ctx, key, envelope)
}

// note writes an object that is as good whoever wrote it first.
func (r Roster) note(ctx context.Context, key string, o object) error {
	if err := r.write(ctx, key, o); !errors.Is(err, store.ErrExists) {
		return err
	}
	return nil
}

func (r Roster) read(ctx context.Context, dir string, names ...string) ([]object, error) {
	objects := make([]object, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, name := range names {
		group.Go(func() error {
			data, err := r.Store.Get(ctx, dir+name)
			if err == nil {
				err = r.Key.Verify(data, RosterType, &objects[i])
			}
			if o := objects[i]; err == nil && (o.Key != dir+name || !SameRepository(o.Repository, r.Repository)) {
				err = seal.Untrusted("it was signed for another place")
			}
			return err
		})
	}
	return objects, group.Wait()
}

// Fix makes the stacks of a run the change's only members, and returns the run's number.
func (r Roster) Fix(ctx context.Context, run Run) (int, error) {
	return r.runs().Next(ctx, func(number int) error { return r.write(ctx, r.runs().Key(number, "json"), object{Run: run}) })
}

// ErrRunReplaced means that a newer run of plan has fixed the change's members.
var ErrRunReplaced = errors.New("a newer run of plan for this change has started, and replaces this one")

// ReplaceRun replaces the run of the given number with run. It returns ErrRunReplaced if that is no longer the last run.
func (r Roster) ReplaceRun(ctx context.Context, number int, run Run) error {
	if err := r.write(ctx, r.runs().Key(number+1, "json"), object{Run: run}); !errors.Is(err, store.ErrExists) {
		return err
	}
	return ErrRunReplaced
}

// VerifyLastRun returns ErrRunReplaced if the run of the given number is no longer the last.
func (r Roster) VerifyLastRun(ctx context.Context, number int) error {
	_, last, err := r.runs().Since(ctx, number)
	if err == nil && last > number {
		return ErrRunReplaced
	}
	return err
}

func (r Roster) addedDir(run int) string { return fmt.Sprintf("%s/added/%08d", Dir(r.Change), run) }

// Add makes stacks members until the next Fix.
func (r Roster) Add(ctx context.Context, stacks ...string) error {
	_, run, err := r.runs().Since(ctx, 0)
	for _, stack := range stacks {
		if err == nil {
			err = r.note(ctx, r.addedDir(run)+"/"+store.Segment(stack)+".json", object{Run: Run{Stacks: []string{stack}}})
		}
	}
	return err
}

// Members are the stacks of a change.
type Members struct {
	Run    // the last; its Stacks are sorted
	Number int
	roster Roster
	added  []string // the objects' names, sorted
}

// Members returns the change's members. What cannot be believed is a seal.Untrusted error.
func (r Roster) Members(ctx context.Context) (m *Members, err error) {
	m = &Members{roster: r}
	if _, m.Number, err = r.runs().Since(ctx, 0); err != nil {
		return nil, err
	}
	if m.Number > 0 {
		runs, err := r.read(ctx, r.runs().Key(m.Number, "json"), "")
		if err != nil {
			return nil, err
		}
		m.Run = runs[0].Run
		slices.Sort(m.Stacks)
	}
	m.added, err = r.Store.List(ctx, r.addedDir(m.Number), "")
	return m, err
}

// Planned reports whether plan was ever run for the change.
func (m *Members) Planned() bool { return m.Number > 0 || len(m.added) > 0 }

// Has reports whether a stack is a member.
func (m *Members) Has(stack string) bool {
	_, fixed := slices.BinarySearch(m.Stacks, stack)
	_, added := slices.BinarySearch(m.added, store.Segment(stack)+".json")
	return fixed || added
}

// Added returns the members that "plan STACK" has added since the last run.
func (m *Members) Added(ctx context.Context) (stacks []string, err error) {
	objects, err := m.roster.read(ctx, m.roster.addedDir(m.Number)+"/", m.added...)
	for _, o := range objects {
		stacks = append(stacks, o.Stacks...)
	}
	return stacks, err
}

// Names returns all the members, sorted.
func (m *Members) Names(ctx context.Context) ([]string, error) {
	added, err := m.Added(ctx)
	return slices.Compact(slices.Sorted(slices.Values(append(added, m.Stacks...)))), err
}

// NoteApply records that the change begins to apply a stack, and which of its values that alters.
func (r Roster) NoteApply(ctx context.Context, stack string, alters []string) error {
	name := store.Segment(stack + " " + strings.Join(alters, " "))
	r.Key = r.Key.Needing(seal.ApplyRole)
	return r.note(ctx, Dir(r.Change)+"/applied/"+name+".json", object{Run: Run{Stacks: []string{stack}}, Alters: alters})
}

// Applied returns each stack that the change has begun to apply, with the values that it altered.
func (r Roster) Applied(ctx context.Context) (map[string][]string, error) {
	dir := Dir(r.Change) + "/applied"
	names, err := r.Store.List(ctx, dir, "")
	if err != nil {
		return nil, err
	}
	r.Key = r.Key.Needing(seal.ApplyRole)
	objects, err := r.read(ctx, dir+"/", names...)
	if _, untrusted := errors.AsType[seal.Untrusted](err); untrusted {
		return nil, fmt.Errorf("the record of what this change has applied cannot be trusted: %w; plan under another --change", err)
	}
	applied := map[string][]string{}
	for _, o := range objects {
		for _, stack := range o.Stacks {
			applied[stack] = append(applied[stack], o.Alters...)
		}
	}
	return applied, err
}
