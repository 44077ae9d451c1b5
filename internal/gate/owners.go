package gate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"plangate/internal/change"
	"plangate/internal/journal"
	"plangate/internal/plan"
	"plangate/internal/store"
)

// indexPlan lets other changes find that this one has planned the stack, unless it neither edits nor changes it.
func (d *draft) indexPlan(ctx context.Context) error {
	if d.trial || d.plan != nil && d.plan.Empty() && !d.isEdited {
		return nil
	}
	return change.OpenPlanIndex(d.Store, d.stack.Name).AddName(ctx, change.FormatDay(d.started), d.Change)
}

// openChange returns a gate that reads the stored plans of the change of another name.
func (g *Gate) openChange(name string) *Gate {
	return &Gate{Options: Options{Change: name}, Checkout: g.Checkout, Settings: g.Settings, Catalog: g.Catalog, Store: g.Store, Key: g.Key, Log: g.Log, States: g.States}
}

// findSourceOwner returns another change that has an unapplied plan of the stack at the checkout's source, or "".
// base is this change's base commit, or "".
func (j *job) findSourceOwner(ctx context.Context, base string) (string, error) {
	rules, err := j.rulebook()
	if err != nil {
		return "", err
	}
	index := change.OpenPlanIndex(j.Store, j.stack.Name)
	keys, err := index.ListEntries(ctx, change.FormatDay(time.Now().Add(-rules.MaxAge)))
	if err != nil {
		return "", err
	}
	visited := map[string]bool{j.Change: true}
	for _, key := range slices.Backward(keys) {
		name, err := index.ReadName(ctx, key)
		if errors.Is(err, store.ErrDamagedEntry) { // without an owner, the stack stays this change's responsibility
			continue
		}
		if err != nil {
			return "", err
		}
		if visited[name] {
			continue
		}
		visited[name] = true
		other := j.openChange(name)
		candidate, err := other.inspectPlan(ctx, j.stack.Name)
		if err != nil {
			return "", err
		}
		if candidate == nil || !candidate.matchesCheckout || candidate.outcome == journal.Applied {
			continue
		}
		members, err := other.members(ctx)
		if err != nil {
			return "", err
		}
		// After several commits, the other change's job may run on one that has other source, although its plan matches this one.
		if since := cmp.Or(members.Base, base); since != "" && j.Checkout.HasSeveralEdits(since, candidate.files) {
			continue
		}
		if isContained, err := other.isContainedInCheckout(ctx); isContained || err != nil {
			return name, err
		}
	}
	return "", nil
}

// findInputOwner returns the change whose successful applies caused all of moves, if its plan for the stack is pending at the checkout's source. Otherwise it returns "".
func (j *job) findInputOwner(ctx context.Context, moves []move) (owner string, err error) {
	for _, m := range moves {
		if len(m.writers) != 1 {
			return "", nil
		}
		cause, err := j.journalOf(m.writers[0]).FindLast(ctx, func(r journal.Record) bool {
			return r.Outcome != journal.Unchanged && among(r.Alters, plan.ValueKey(m.Output, m.parameter))
		})
		if cause == nil || cause.Outcome != journal.Applied || cause.Change == j.Change || owner != "" && cause.Change != owner {
			return "", err
		}
		owner = cause.Change
	}
	candidate, err := j.openChange(owner).inspectPlan(ctx, j.stack.Name)
	if candidate == nil || !candidate.matchesCheckout || candidate.outcome != "" {
		return "", err
	}
	return owner, nil
}

// A planInspection is what another change needs to know of a stored plan.
type planInspection struct {
	files           []string // of its source
	hasChanges      bool
	matchesCheckout bool
	outcome         journal.Outcome // Applied, Failed, or "" if neither
}

// inspectPlan describes the change's plan of stack. It returns nil if there is none, or if it destroys or targets.
func (g *Gate) inspectPlan(ctx context.Context, stack string) (*planInspection, error) {
	f, err := g.member(ctx, stack)
	if f == nil || f.stored.Destroy || f.bundle.Args.Targeted() {
		return nil, err
	}
	differences, err := f.bundle.Source.Differences(g.Checkout)
	if err != nil {
		return nil, err
	}
	records, err := g.journalOf(stack).Since(ctx, f.stored.Journal)
	if err != nil {
		return nil, err
	}
	inspection := &planInspection{files: slices.Collect(maps.Keys(f.bundle.Source.Files)), hasChanges: !f.bundle.Idle, matchesCheckout: len(differences) == 0}
	for _, r := range records {
		if r.Plan == f.stored.Bundle && (r.Outcome == journal.Failed || r.Outcome == journal.Applied && f.bundle.Stage == nil) {
			inspection.outcome = r.Outcome
		}
	}
	return inspection, nil
}

// isContainedInCheckout reports whether the checkout has the source of each unapplied plan with changes.
// An open pull request may plan a stack at the merged source too, but then has edits of its own elsewhere.
func (g *Gate) isContainedInCheckout(ctx context.Context) (bool, error) {
	members, err := g.members(ctx)
	if err != nil {
		return false, err
	}
	names, err := members.Names(ctx)
	if err != nil {
		return false, err
	}
	unmerged, err := gather(names, func(name string) ([]string, error) {
		p, err := g.inspectPlan(ctx, name)
		if p != nil && p.hasChanges && p.outcome == "" && !p.matchesCheckout {
			return []string{name}, nil
		}
		return nil, err
	})
	return len(unmerged) == 0 && err == nil, err
}
