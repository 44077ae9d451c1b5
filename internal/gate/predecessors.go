package gate

import (
	"context"
	"errors"
	"slices"

	"plangate/internal/journal"
	"plangate/internal/manifest"
	"plangate/internal/policy"
	"plangate/internal/seal"
)

// observePredecessors adds the stacks that this one declares to come first, that the change has
// not applied, and that this run does not apply either. Within the run, its order holds the stack back.
func (h *hearing) observePredecessors(ctx context.Context) error {
	if len(h.stack.Settings.DependsOn) == 0 && (h.unit == nil || len(h.unit.Order()) == 0) || h.bundle.Idle && h.bundle.Preview == nil {
		return nil
	}
	stackGraph, err := h.graph(ctx)
	if err != nil {
		return err
	}
	names := []string{h.stack.Name}
	for i := 0; i < len(names) && stackGraph.Node(names[i]) != nil; i++ {
		for _, e := range stackGraph.Node(names[i]).Upstreams {
			if e.Via == "order" && !slices.Contains(names, e.Upstream) {
				names = append(names, e.Upstream)
			}
		}
	}
	pending, err := gather(names[1:], func(name string) ([]policy.Pending, error) {
		if _, isInRun := h.runIndex[name]; isInRun {
			return nil, nil
		}
		if isUnapplied, err := h.hasUnappliedChanges(ctx, name); !isUnapplied || err != nil {
			return nil, err
		}
		return []policy.Pending{{Upstream: name, Why: "precedes", Waits: true, Next: h.replanCommand()}}, nil
	})
	h.facts.Pending = append(h.facts.Pending, pending...)
	return err
}

// hasUnappliedChanges reports whether stack is a member of the change, and has or may have changes that no apply has completed.
func (g *Gate) hasUnappliedChanges(ctx context.Context, stack string) (bool, error) {
	members, err := g.members(ctx)
	if err != nil || !members.Has(stack) {
		return false, err
	}
	excluded, err := g.excluded(ctx, "apply")
	if err != nil || excluded[stack] {
		return false, err
	}
	f, err := g.open(ctx, stack)
	if errors.As(err, new(manifest.Missing)) || errors.As(err, new(seal.Untrusted)) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	if p := f.bundle.Preview; f.stored.Destroy || f.bundle.Idle && (p == nil || p.Missing == "" && p.Summary.Empty()) {
		return false, nil
	}
	records, err := g.journalOf(stack).Since(ctx, f.getJournalOrigin())
	isApplied := slices.ContainsFunc(records, func(r journal.Record) bool {
		return r.Plan == f.stored.Bundle && r.Outcome == journal.Applied && f.bundle.Stage == nil
	})
	later := g.findSupersedingApply(records, f.getJournalOrigin())
	return !isApplied && (later == nil || !later.IsFullSuccess()), err
}
