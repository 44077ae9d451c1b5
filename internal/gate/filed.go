package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"plangate/internal/bundle"
	"plangate/internal/change"
	"plangate/internal/engine"
	"plangate/internal/journal"
	"plangate/internal/manifest"
	"plangate/internal/plan"
	"plangate/internal/seal"
	"plangate/internal/state"
)

// known is what a run has read of the store, by stack, so that it is read once for all who ask.
type known struct {
	filed      memo[*filed]
	standing   memo[bool]
	obstacles  memo[[]journal.Record]
	footprints memo[*footprint]
	vacant     memo[bool]
	waits      memo[[]wait]
	members    memo[*change.Members]
	applied    memo[map[string][]string]

	markedOutputs sync.Map // see markOutputs
}

// forget drops what is known of stacks that may have been planned or applied since.
func (g *Gate) forget(stacks ...string) {
	k := &g.known
	for _, name := range stacks {
		for _, m := range []*sync.Map{&k.filed.Map, &k.standing.Map, &k.obstacles.Map, &k.footprints.Map, &k.vacant.Map} {
			m.Delete(name)
		}
	}
	k.waits.Clear()
	k.applied.Clear()
}

// A filed plan is a stack's newest in the change, verified and opened.
type filed struct {
	stored *manifest.Stored
	bundle *bundle.Bundle
}

// open returns a stack's plan. Its errors are those of manifest.Plans.Latest.
func (g *Gate) open(ctx context.Context, stack string) (*filed, error) {
	return g.known.filed.get(stack, func() (*filed, error) {
		stored, err := g.plans().Latest(ctx, stack)
		if err != nil {
			return nil, err
		}
		b, err := bundle.Open(g.Key, stored.Sealed)
		return &filed{stored, b}, err
	})
}

// member returns the plan of a stack of the change, or nil if it has none that could be applied.
func (g *Gate) member(ctx context.Context, stack string) (*filed, error) {
	members, err := g.members(ctx)
	if _, untrusted := errors.AsType[seal.Untrusted](err); !untrusted && (err != nil || !members.Has(stack)) {
		return nil, err
	}
	f, err := g.open(ctx, stack)
	_, missing := errors.AsType[manifest.Missing](err)
	if _, untrusted := errors.AsType[seal.Untrusted](err); missing || untrusted {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// planned is false for a stack that cannot be planned before its upstream is applied.
func (f *filed) planned() bool { return f.stored.Plan != "" }

// getJournalOrigin returns the journal's last number when a user last requested a plan. A re-plan keeps it.
func (f *filed) getJournalOrigin() int {
	if origin := f.stored.JournalOrigin; origin != nil {
		return *origin
	}
	return f.stored.Journal
}

// futures returns what the plan, or its preview, will make of the values that
// a consumer reads. blind means that nobody can tell yet.
func (f *filed) futures(consumer string) (futures []plan.Future, blind bool) {
	// A preview that follows from the consumer's own plan does not come before it.
	if p := f.bundle.Preview; p != nil && !slices.Contains(p.Rests, consumer) {
		return p.Futures, p.Missing != ""
	}
	return f.bundle.Futures, f.stored.Targeted && !f.bundle.Idle
}

// stands reports whether a plan is still to be applied: it is not superseded, and its state has not moved.
func (g *Gate) stands(ctx context.Context, f *filed) (bool, error) {
	return g.known.standing.get(f.stored.Stack, func() (bool, error) {
		records, err := g.journalOf(f.stored.Stack).Since(ctx, f.getJournalOrigin())
		for _, r := range records {
			ours := r.Plan == f.stored.Bundle || !f.planned() && r.Number > f.stored.Journal && len(r.Alters) > 0
			if ours && (r.Outcome == journal.Applied || r.Outcome == journal.Failed) {
				return r.Outcome == journal.Applied && f.bundle.Stage != nil, nil // the rest is still to come
			}
		}
		if err != nil {
			return true, err
		}
		if isSuperseded := g.findSupersedingApply(records, f.getJournalOrigin()) != nil; isSuperseded || !f.planned() {
			return !isSuperseded, nil
		}
		// A consumer's job need not have access to this state, and then the journal is all there is.
		var own *state.State
		backend, err := g.renewBackend(ctx, f.stored.Stack, &f.bundle.Details)
		if err == nil {
			own, err = g.States.Own(ctx, backend, g.access(ctx, f.stored.Target.Engine))
		}
		return err != nil || own.Version() == f.bundle.State, nil //nolint:nilerr // see above
	})
}

// access returns what a state is read with when no stack's own run is at hand.
func (g *Gate) access(ctx context.Context, planned string) state.Access {
	return state.Access{Env: engine.Ambient(), Engine: func() (*engine.Engine, error) {
		return g.engines.Find(ctx, g.Checkout.Root, cmp.Or(g.Engine, g.Settings.Engine, planned, engine.Terraform), engine.Tofu)
	}}
}

// stateID identifies a state in the journal, where its address may not stand. It is "" for none.
func (g *Gate) stateID(l state.Location) string {
	if l.Backend == "" {
		return ""
	}
	return g.Key.Digest("state", l.Key(g.Checkout))[:16]
}

// digestStateVersion returns the keyed digest under which the journal records version.
func (g *Gate) digestStateVersion(version state.Version) string {
	return g.Key.Digest("state-version", version.Lineage, strconv.FormatUint(version.Serial, 10), version.Digest)[:32]
}
