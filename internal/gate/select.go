package gate

import (
	"context"
	"maps"
	"slices"

	"plangate/internal/bundle"
	"plangate/internal/gate/selection"
	"plangate/internal/graph"
	"plangate/internal/input"
	"plangate/internal/journal"
)

// A selector collects the facts from which package selection decides. plan and apply --all both use it.
type selector struct {
	graph     *graph.Graph
	edits     *editSet
	planning  bool
	requested map[string]bool
}

// listCandidates returns the stacks that the selection may include: members, the edited and applied stacks, and all their dependents.
func (s *selector) listCandidates(ctx context.Context, g *Gate, members []string) (map[string]bool, error) {
	applied, err := g.applied(ctx)
	roots := slices.Clone(members)
	roots = slices.AppendSeq(roots, maps.Keys(s.requested))
	roots = slices.AppendSeq(roots, maps.Keys(s.edits.stacks))
	roots = slices.AppendSeq(roots, maps.Keys(applied))
	return s.graph.Downstream(roots), err
}

// decideStack returns the decision for j's stack, and the apply of a later commit if there is one.
// member is the evaluation of the stack's plan in the change, or nil. The stack's upstreams must have been decided and planned.
func (s *selector) decideStack(ctx context.Context, j *job, member *hearing) (decision selection.Decision, later *journal.Record, err error) {
	name := j.stack.Name
	facts := selection.Facts{Planning: s.planning, Requested: s.requested[name], Plan: getPlanStatus(member), Edit: s.edits.stacks[name]}
	if facts.Requested || facts.Plan == selection.PendingPlan && !s.planning {
		return selection.DecideAction(facts), nil, nil
	}
	applied, err := j.applied(ctx)
	if err != nil {
		return decision, nil, err
	}
	var declared []input.Upstream
	if n := s.graph.Node(name); n != nil {
		if declared, err = j.filterChangeUpstreams(ctx, assumed(n)); err != nil {
			return decision, nil, err
		}
	}
	if _, isApplied := applied[name]; member == nil && !isApplied && facts.Edit == selection.NotEdited && declared == nil {
		return selection.DecideAction(facts), nil, nil
	}

	last, err := j.footprint(ctx, name)
	if err != nil {
		return decision, nil, err
	}
	if facts.Plan == selection.AppliedPlan {
		err = member.collectAppliedFacts(ctx, &facts, last)
	} else {
		err = s.collectUnappliedFacts(ctx, j, &facts, last, declared)
	}
	if err == nil && facts.MayNeedWork() {
		later, err = s.collectOtherChanges(ctx, j, &facts, last)
	}
	return selection.DecideAction(facts), later, err
}

func getPlanStatus(member *hearing) selection.PlanStatus {
	switch {
	case member == nil:
		return selection.NoPlan
	case member.result.Applied:
		return selection.AppliedPlan
	case member.filed != nil && member.bundle.Idle && !member.stored.Destroy && len(member.facts.Source) > 0 && !member.facts.Idle && !member.result.Superseded:
		return selection.OutdatedNoOpPlan
	}
	return selection.PendingPlan
}

// collectAppliedFacts compares an applied stack's source and all its inputs with what was last applied.
func (h *hearing) collectAppliedFacts(ctx context.Context, facts *selection.Facts, last *footprint) error {
	deployed := &h.bundle.Details
	if last != nil && last.record.Number > h.stored.Journal { // else this plan was applied last, and was partial
		deployed = &last.Details
	}
	if facts.Deployed = true; deployed.Args.Has("destroy") {
		return nil
	}
	if !h.isAppliedByRun { // else this run has just verified the source, which a provisioner may since have written to
		differences, err := h.sourceDifferences(deployed)
		if facts.Deployed = len(differences) == 0; err != nil {
			return err
		}
	}
	return h.collectValueFacts(ctx, facts, deployed.Upstreams, deployed.Setup)
}

// collectUnappliedFacts compares a stack that has no applied plan with its last apply. declared is what its code reads from the change's stacks.
func (s *selector) collectUnappliedFacts(ctx context.Context, j *job, facts *selection.Facts, last *footprint, declared []input.Upstream) error {
	obstacles, err := j.findObstacles(ctx, j.stack.Name)
	if err != nil {
		return err
	}
	applied, err := j.applied(ctx)
	if err != nil {
		return err
	}
	_, isApplied := applied[j.stack.Name]
	facts.AppliedByChange = isApplied && (last == nil || last.record.Change == j.Change || len(obstacles) > 0 && obstacles[0].Change == j.Change)
	if last != nil && len(obstacles) == 0 && (facts.Edit != selection.NotEdited || isApplied) {
		differences, err := j.sourceDifferences(&last.Details)
		if err != nil {
			return err
		}
		facts.Deployed = len(differences) == 0
		facts.DeployedBeforeBase = facts.Deployed && !last.destroyed() && s.edits.base != "" && j.Checkout.IsAncestor(last.record.Commit, s.edits.base)
	}
	if err := j.collectInputFacts(ctx, facts, last); err != nil {
		return err
	}
	// The last apply may have been of other code, or of only a part.
	awaitsValue, err := j.awaitsValue(ctx, declared)
	if err != nil {
		return err
	}
	facts.AwaitsValue = facts.AwaitsValue || awaitsValue
	if last == nil || len(obstacles) > 0 {
		isAltered, err := j.consumesAlteredValue(ctx, declared)
		if facts.HasStaleInput = facts.HasStaleInput || isAltered; err != nil {
			return err
		}
	}
	if n := s.graph.Node(j.stack.Name); n != nil && facts.MayNeedWork() {
		facts.Empty = j.vacant(ctx, n)
	}
	return nil
}

// collectOtherChanges sets the facts that name another change, and returns the apply of a later commit if there is one.
func (s *selector) collectOtherChanges(ctx context.Context, j *job, facts *selection.Facts, last *footprint) (later *journal.Record, err error) {
	if !s.planning { // plan on an old commit is a deliberate rollback
		if later, err = j.findLaterApply(ctx, last); later != nil {
			facts.LaterChange = later.Change
			return later, nil
		}
	}
	if err == nil && facts.Edit != selection.EditedByChange && !facts.Deployed && !facts.NeedsInput() {
		facts.SourceOwner, err = j.findSourceOwner(ctx, s.edits.base)
	}
	return nil, err
}

// findLaterApply returns the apply of a later commit, if that is the stack's last full apply or follows it.
func (j *job) findLaterApply(ctx context.Context, last *footprint) (*journal.Record, error) {
	records, err := j.journal.Since(ctx, last.getJournalOrigin())
	if err != nil {
		return nil, err
	}
	return j.findSupersedingApply(records, last.getJournalOrigin()), nil
}

// collectInputFacts sets the facts of the values that the stack's last full apply consumed from the change's stacks.
func (j *job) collectInputFacts(ctx context.Context, facts *selection.Facts, last *footprint) error {
	if last == nil || last.destroyed() {
		return nil
	}
	upstreams, err := j.filterChangeUpstreams(ctx, last.Upstreams)
	if err != nil {
		return err
	}
	return j.collectValueFacts(ctx, facts, upstreams, last.Setup)
}

// collectValueFacts compares the values in upstreams, which an apply in setup consumed, with the current and the planned values.
func (j *job) collectValueFacts(ctx context.Context, facts *selection.Facts, upstreams []input.Upstream, setup bundle.Setup) (err error) {
	if facts.AwaitsValue, err = j.awaitsValue(ctx, upstreams); err != nil {
		return err
	}
	moves, err := j.moves(ctx, &bundle.Details{Upstreams: upstreams, Setup: setup}, &present{access: j.access(ctx, "")})
	if facts.HasStaleInput = len(moves) > 0; facts.HasStaleInput && err == nil && !facts.Planning {
		facts.InputOwner, err = j.findInputOwner(ctx, moves)
	}
	return err
}

// filterChangeUpstreams returns those of upstreams that read a stack which the change deploys.
func (j *job) filterChangeUpstreams(ctx context.Context, upstreams []input.Upstream) (filtered []input.Upstream, err error) {
	applied, err := j.applied(ctx)
	if err != nil {
		return nil, err
	}
	for _, u := range upstreams {
		for _, writer := range u.Writers {
			stored, err := j.member(ctx, writer)
			if err != nil {
				return nil, err
			}
			if _, isApplied := applied[writer]; stored == nil && isApplied || stored != nil && !stored.stored.Destroy {
				filtered = append(filtered, u)
				break
			}
		}
	}
	return filtered, nil
}

// awaitsValue reports whether a pending plan of the change alters a value in upstreams.
func (j *job) awaitsValue(ctx context.Context, upstreams []input.Upstream) (bool, error) {
	waits, err := j.findWaits(ctx, j.stack.Name, upstreams)
	return slices.ContainsFunc(waits, wait.alters), err
}

// consumesAlteredValue reports whether an apply of this change, or a failed apply of any, was to alter a value in upstreams.
func (j *job) consumesAlteredValue(ctx context.Context, upstreams []input.Upstream) (bool, error) {
	applied, err := j.applied(ctx)
	if err != nil {
		return false, err
	}
	for _, l := range links(j.stack.Name, upstreams) {
		keys := slices.Clone(applied[l.writer])
		obstacles, err := j.findObstacles(ctx, l.writer)
		if err != nil {
			return false, err
		}
		for _, r := range obstacles {
			keys = append(keys, r.Alters...)
		}
		for _, key := range keys {
			if _, isConsumed := l.reader.Takes(key); isConsumed || key == anyValue {
				return true, nil
			}
		}
	}
	return false, nil
}
