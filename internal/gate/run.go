package gate

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"plangate/internal/graph"
	"plangate/internal/policy"
	"plangate/internal/report"
	"plangate/internal/stack"
)

// A run is the stacks of one command, and what has become of each.
type run struct {
	*Gate
	jobs      []*job
	index     map[string]int
	hearings  []*hearing
	waves     map[string]int
	teardown  bool           // every plan destroys its stack
	others    []report.Stack // results that take no work
	outsiders []report.Stack // results of the selection for stacks that are not members
	ended     atomic.Int32
}

func (g *Gate) newRun(stacks []*stack.Stack) *run {
	r := &run{Gate: g, jobs: g.jobs(stacks), index: map[string]int{}}
	g.selected = nil
	for i, s := range stacks {
		r.index[s.Name], g.selected = i, append(g.selected, s.Name)
		r.jobs[i].runIndex = r.index
	}
	return r
}

func refusal(stack, rule, message, next string) report.Stack {
	return report.Stack{Stack: stack, Verdict: report.Blocked, Findings: []policy.Finding{{Rule: rule, Severity: policy.Deny, Message: message, Next: next}}}
}

// progress says that the work on one more stack has ended.
func (r *run) progress(stack, word string) {
	if ended := r.ended.Add(1); len(r.jobs) > 1 {
		r.Log.Say(stack, "%s (%d of %d)", word, min(int(ended), len(r.jobs)), len(r.jobs))
	}
}

// judge checks every stack of the run.
func (r *run) judge(ctx context.Context) {
	r.hearings = each(r.jobs, maxChecks, func(j *job) *hearing { return j.check(ctx) })
}

// inOrder reports whether every stack is allowed, or waits only for others of the run.
func (r *run) inOrder() bool {
	outside := func(name string) bool {
		_, own := r.index[name]
		return !own
	}
	return !slices.ContainsFunc(r.results(), func(s report.Stack) bool {
		return s.Verdict == report.Blocked || s.Verdict == report.Error || slices.ContainsFunc(s.WaitsOn, outside)
	})
}

func (r *run) results() []report.Stack {
	var results []report.Stack
	for _, h := range r.hearings {
		h.result.Wave = r.waves[h.stack.Name]
		for i := range h.result.Findings {
			if h.result.Applied { // it is too late for them
				h.result.Findings[i].Steps = nil
			}
		}
		results = append(results, h.result)
	}
	slices.SortStableFunc(results, func(a, b report.Stack) int { return a.Wave - b.Wave })
	return slices.Concat(results, r.outsiders, r.others)
}

// finish returns the run's report. With offer it says how to go on if nothing stands in the way.
func (r *run) finish(offer bool) *report.Report {
	result := r.report(r.results())
	var words []string
	given := slices.Concat(r.Allowances, r.Request.Allowances) // the command may be run outside the request's job
	for _, h := range r.hearings {
		given, words = h.masked(given), append(words, h.approveFlag()...)
	}
	for _, a := range given {
		words = append(words, allowFlag(a))
	}
	replan := slices.ContainsFunc(r.hearings, func(h *hearing) bool { return len(h.waiting) > 0 || h.result.Verdict == report.Blocked && h.stale() })
	result.Apply = r.applyCommand(replan, words...)
	unapplied := slices.ContainsFunc(result.Stacks, func(s report.Stack) bool { return s.Planned && !s.IsDone() })
	switch {
	case len(result.Stacks) == 0:
		result.Note = "no stack is selected, so there is nothing to do"
	case !offer || !r.inOrder() || !unapplied:
	case len(result.Stacks) == 1:
		result.Stacks[0].Next = result.Apply
	default:
		result.Next = result.Apply
	}
	return result
}

// loadRun returns the run of check or apply, not yet judged, and its order.
func (g *Gate) loadRun(ctx context.Context, named []*stack.Stack) (*run, *graph.Order, error) {
	r, err := g.stored(ctx, named)
	if err != nil {
		return nil, nil, err
	}
	if len(r.jobs) > 1 {
		go r.jobs[0].warm(ctx)
	}
	o, err := r.order(ctx)
	if err != nil || g.Wave == 0 {
		return r, o, err
	}
	waves, err := r.alignWaves(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	var stacks []*stack.Stack
	for _, j := range r.jobs {
		if waves[j.stack.Name] == g.Wave {
			stacks = append(stacks, j.stack)
		}
	}
	others, selected := r.others, g.selected
	r = g.newRun(stacks)
	r.waves, r.others, g.selected = waves, others, selected
	return r, o, nil
}

// begin returns the judged run of the stored plans, and its order.
func (g *Gate) begin(ctx context.Context, named []*stack.Stack) (*run, *graph.Order, error) {
	r, o, err := g.loadRun(ctx, named)
	if err == nil {
		err = r.approve(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	r.judge(ctx)
	return r, o, nil
}

// findHearing returns the evaluation of the stack of that name, or nil if it is not in the run.
func (r *run) findHearing(name string) *hearing {
	if i, ok := r.index[name]; ok {
		return r.hearings[i]
	}
	return nil
}

// mergeSelection puts the results of a selection in the run.
func (r *run) mergeSelection(found *reselection) {
	r.outsiders = nil
	for _, name := range slices.Sorted(maps.Keys(found.results)) {
		result := found.results[name]
		if h := r.findHearing(name); h != nil {
			result.ReviewID = h.result.ReviewID // the run's id covers every member's
			result.Applied = h.result.Applied && result.Verdict == report.Error
			r.hearings[r.index[name]] = &hearing{job: h.job, result: result}
		} else {
			r.outsiders = append(r.outsiders, result)
		}
	}
}

// Check gives each stack's verdict. It changes nothing.
func (g *Gate) Check(ctx context.Context, stacks []*stack.Stack) (*report.Report, error) {
	r, _, err := g.begin(ctx, stacks)
	if err != nil {
		return nil, err
	}
	if g.All {
		found, err := r.repeatSelection(ctx, stacks, false)
		if err != nil {
			return nil, err
		}
		r.mergeSelection(found)
	}
	result := r.finish(true)
	result.MayWait = g.All || r.inOrder()
	return result, nil
}

func list(names []string) string { return strings.Join(names, ", ") }
