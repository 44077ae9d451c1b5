package gate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"plangate/internal/change"
	"plangate/internal/gate/selection"
	"plangate/internal/journal"
	"plangate/internal/plan"
	"plangate/internal/policy"
	"plangate/internal/report"
	"plangate/internal/seal"
	"plangate/internal/stack"
	"plangate/internal/store"
)

const unplannedMessage = "the change reaches this stack, and has no plan for its current source and inputs"

// A reselection is the result of repeating the selection for check or apply.
type reselection struct {
	planned map[string]bool         // the stacks that have a new stored plan
	results map[string]report.Stack // the stacks that are deferred, superseded, or have no plan
}

// repeatSelection selects the change's stacks on this checkout. r must be judged. named, unless nil, limits
// the selection. With mayPlan, a stack that needs a plan gets one, which is held to an empty review.
func (r *run) repeatSelection(ctx context.Context, named []*stack.Stack, mayPlan bool) (*reselection, error) {
	found := &reselection{planned: map[string]bool{}, results: map[string]report.Stack{}}
	members, err := r.members(ctx)
	if _, untrusted := errors.AsType[seal.Untrusted](err); untrusted || err == nil && !members.Planned() && r.Request.Since == "" {
		return found, nil // the run is already refused
	}
	if err != nil {
		return nil, err
	}
	s := &selector{}
	if s.graph, err = r.graph(ctx); err != nil {
		return nil, err
	}
	if s.edits, err = r.edits.get("", func() (*editSet, error) { return r.findEdits(ctx, s.graph, members.Run) }); err != nil {
		return nil, err
	}
	if !members.Planned() {
		orphans := r.orphans(ctx, s.edits.deleted, s.edits.base)
		r.others = r.orphanResults(ctx, orphans)
		if r.Replan {
			if _, err := r.roster().Fix(ctx, change.Run{Since: r.Request.Since, Base: s.edits.base, Orphans: orphans}); err != nil {
				return nil, err
			}
			r.known.members.Clear()
		}
	}
	stacks, err := r.listSelectableStacks(ctx, s, members, named)
	if err != nil {
		return nil, err
	}

	defer func(selected []string) { r.selected = selected }(r.selected)
	selected := r.selected
	candidates := r.newRun(stacks)
	order, err := candidates.order(ctx)
	if err != nil {
		return nil, err
	}
	var mutex sync.Mutex
	planSlots := make(chan struct{}, r.Parallelism)
	order.Walk(maxChecks, func(name, stoppedBy string) bool {
		i, isCandidate := candidates.index[name]
		if !isCandidate || stoppedBy != "" {
			return true
		}
		j, member := candidates.jobs[i], r.findHearing(name)
		decision, later, err := s.decideStack(ctx, j, member)
		if member != nil && member.isUnplanned() && r.Replan && r.Request.Since != "" { // the pull request's plan job failed
			decision.Action = selection.Plan
		}
		var result *report.Stack
		var isPlanned bool
		switch {
		case err != nil, decision.Action == selection.Keep:
		case decision.Action == selection.Defer:
			result = &report.Stack{Stack: name, DeferredTo: decision.Owner, Note: "left to change " + decision.Owner}
		case decision.Action == selection.Supersede:
			result = &report.Stack{}
			*result, err = j.evaluateSuperseded(ctx, *result, later, nil)
		case mayPlan:
			planSlots <- struct{}{}
			isPlanned, err = j.planUnreviewedStack(ctx, member)
			<-planSlots
		}
		if err != nil {
			result = new(j.failed(ctx, report.Stack{}, err))
		} else if decision.Action == selection.Plan && !isPlanned {
			result = new(refusal(name, policy.NoPlan, unplannedMessage, r.commandFor("apply --all --replan", nil)))
		}
		mutex.Lock()
		defer mutex.Unlock()
		if result != nil {
			found.results[name] = *result
		} else if isPlanned {
			found.planned[name] = true
		}
		return err == nil
	})
	r.selected = selected
	if named == nil {
		err = r.findLaterConsumers(ctx, found)
	}
	return found, errors.Join(err, ctx.Err())
}

// listSelectableStacks returns the run's stacks, and the candidates outside the change that it may add.
func (r *run) listSelectableStacks(ctx context.Context, s *selector, members *change.Members, named []*stack.Stack) (stacks []*stack.Stack, err error) {
	candidates, err := s.listCandidates(ctx, r.Gate, r.selected)
	if err != nil {
		return nil, err
	}
	for _, command := range []string{"plan", "apply"} {
		excluded, err := r.excluded(ctx, command)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(candidates, func(name string, _ bool) bool { return excluded[name] })
	}
	for _, j := range r.jobs {
		stacks = append(stacks, j.stack)
	}
	for _, n := range s.graph.Nodes {
		isNamed := named == nil || slices.ContainsFunc(named, func(s *stack.Stack) bool { return s.Name == n.Name })
		if candidates[n.Name] && isNamed && !members.Has(n.Name) {
			stacks = append(stacks, n.Stack)
		}
	}
	return stacks, nil
}

// isUnplanned reports whether the stack is a member whose last run of plan stored nothing.
func (h *hearing) isUnplanned() bool {
	return h.filed == nil && slices.ContainsFunc(h.result.Findings, func(f policy.Finding) bool { return f.Rule == policy.NoPlan })
}

// planUnreviewedStack plans a stack that no review has shown, and reports whether it stored the plan.
// Without --replan it stores only a plan with no changes. member is the stack's earlier plan in the change, or nil.
func (j *job) planUnreviewedStack(ctx context.Context, member *hearing) (isStored bool, err error) {
	name := j.stack.Name
	j.Log.Say(name, "the change reaches this stack, and has no plan for it; planning it now")
	last, err := j.footprint(ctx, name)
	if err != nil {
		return false, err
	}
	d := &draft{unseen: true, journalOrigin: new(last.getJournalOrigin())}
	if member != nil && member.filed != nil {
		d.userArgs = member.bundle.Args.Only("var", "var-file")
	} else if last != nil {
		d.userArgs = last.Args.Only("var", "var-file")
	}
	err = j.draft(ctx, d, func(d *draft) (err error) {
		isEmpty := d.plan != nil && d.plan.Empty() && (d.preview == nil || d.preview.Missing == "" && d.preview.Summary.Empty())
		if isStored = j.Replan || isEmpty; !isStored {
			return nil
		}
		if err := j.roster().Add(ctx, name); err != nil {
			return err
		}
		j.known.members.Clear()
		if d.number, err = j.plans().Begin(ctx, name); err != nil {
			return err
		}
		return d.seal(ctx)
	})
	return isStored, err
}

// indexAsConsumer records that the stack is applied on the values of its upstreams.
func (h *hearing) indexAsConsumer(ctx context.Context) error {
	var upstreams []string
	for _, l := range links(h.stack.Name, h.bundle.Upstreams) {
		upstreams = append(upstreams, l.writer)
	}
	_, err := gather(added(nil, upstreams), func(upstream string) ([]struct{}, error) {
		return nil, journal.OpenConsumerIndex(h.Store, upstream).AddName(ctx, "", h.stack.Name)
	})
	return err
}

// findLaterConsumers adds to found the stacks that were deployed from a later commit and consume a value that the change alters.
// This checkout may not have them, or may not show that they read it.
func (r *run) findLaterConsumers(ctx context.Context, found *reselection) error {
	names, err := r.listIndexedConsumers(ctx, slices.AppendSeq(slices.Clone(r.selected), maps.Keys(found.planned)))
	if err != nil {
		return err
	}
	var stacks []*stack.Stack
	for _, name := range names {
		if _, isDecided := found.results[name]; !isDecided {
			stacks = append(stacks, &stack.Stack{Name: name})
		}
	}
	results, err := gather(r.Gate.jobs(stacks), func(j *job) ([]report.Stack, error) {
		last, err := j.footprint(ctx, j.stack.Name)
		if last == nil || j.findSupersedingApply([]journal.Record{*last.record}, 0) == nil {
			return nil, err
		}
		var facts selection.Facts
		if err := j.collectInputFacts(ctx, &facts, last); err != nil || !facts.NeedsInput() {
			return nil, err
		}
		result, err := j.evaluateSuperseded(ctx, report.Stack{}, last.record, nil)
		return []report.Stack{result}, err
	})
	for _, result := range results {
		found.results[result.Stack] = result
	}
	return err
}

// listIndexedConsumers returns the stacks outside members that have been applied on values of a member whose plan or preview alters one.
func (g *Gate) listIndexedConsumers(ctx context.Context, members []string) ([]string, error) {
	isMemberKey := map[string]bool{}
	for _, name := range members {
		isMemberKey[store.Segment(name)] = true
	}
	applied, err := g.applied(ctx)
	if err != nil {
		return nil, err
	}
	names, err := gather(members, func(upstream string) ([]string, error) {
		f, err := g.member(ctx, upstream)
		if f == nil {
			return nil, err
		}
		if futures, mayAlterAny := f.futures(""); !mayAlterAny && plan.Alters(futures) == nil && applied[upstream] == nil {
			return nil, nil
		}
		index := journal.OpenConsumerIndex(g.Store, upstream)
		keys, err := index.ListEntries(ctx, "")
		if err != nil {
			return nil, err
		}
		return gather(slices.DeleteFunc(keys, func(key string) bool { return isMemberKey[key] }), func(key string) ([]string, error) {
			name, err := index.ReadName(ctx, key)
			return []string{name}, err
		})
	})
	return added(nil, names), err
}
