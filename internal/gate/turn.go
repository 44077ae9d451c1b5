package gate

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"plangate/internal/graph"
	"plangate/internal/report"
	"plangate/internal/stack"
)

// Apply judges every stack and, if none is blocked, applies each in its turn.
// With All it repeats the selection first, and again after each step that may alter other values.
func (g *Gate) Apply(ctx context.Context, stacks []*stack.Stack) (*report.Report, error) {
	r, o, err := g.begin(ctx, stacks)
	if err == nil {
		r, o, _, err = r.expandRun(ctx, o, stacks, false)
	}
	if err == nil && g.Replan && r.refresh(ctx, o) {
		if g.Wave == 0 { // the new plans may have other edges
			o, err = r.order(ctx)
		}
		if err == nil {
			r, o, _, err = r.expandRun(ctx, o, stacks, false)
		}
	}
	if err == nil {
		r, o, err = r.completeOffer(ctx, o, stacks, false)
	}
	if err != nil {
		return nil, err
	}
	if !r.inOrder() {
		result := r.finish(false)
		if len(result.Stacks) > 1 {
			result.Note = "nothing was applied by this run"
		}
		return result, nil
	}
	for hasGrown := true; hasGrown && r.inOrder(); {
		if mayAlterValues := r.applyStacks(ctx, o); !mayAlterValues || ctx.Err() != nil {
			break
		}
		r.known.footprints.Clear() // another change may have applied a consumer meanwhile
		expanded, order, grown, err := r.expandRun(ctx, o, stacks, true)
		if err == nil {
			expanded, order, err = expanded.completeOffer(ctx, order, stacks, true)
		}
		if err != nil { // the report must still say what was applied
			result := r.finish(false)
			result.Stacks = append(result.Stacks, report.Stack{Verdict: report.Error, Error: "the selection could not be repeated after the apply: " + err.Error()})
			return result, nil
		}
		r, o, hasGrown = expanded, order, grown
	}
	return r.finish(false), nil
}

// expandRun repeats the selection, and returns the run with the stacks that this has planned. hasGrown reports whether there are any.
// The other stacks are judged again unless keepResults is set.
func (r *run) expandRun(ctx context.Context, o *graph.Order, named []*stack.Stack, keepResults bool) (_ *run, _ *graph.Order, hasGrown bool, err error) {
	if !r.All {
		return r, o, false, nil
	}
	found, err := r.repeatSelection(ctx, named, true)
	if err != nil {
		return nil, nil, false, err
	}
	if hasGrown = len(found.planned) > 0; hasGrown {
		previous := r
		if r, o, err = r.loadRun(ctx, named); err != nil {
			return nil, nil, false, err
		}
		r.hearings = each(r.jobs, maxChecks, func(j *job) *hearing {
			h := previous.findHearing(j.stack.Name)
			if h != nil && !found.planned[j.stack.Name] && (keepResults || h.isFinal()) {
				return h
			}
			return j.check(ctx)
		})
	}
	r.mergeSelection(found)
	return r, o, hasGrown, nil
}

// completeOffer makes the previews behind an unreviewed plan again, and repeats the selection, so that one approval covers all its effects.
func (r *run) completeOffer(ctx context.Context, o *graph.Order, named []*stack.Stack, keepResults bool) (_ *run, _ *graph.Order, err error) {
	for pass := 0; pass < maxPasses && err == nil && r.Replan && r.renewPreviews(ctx, o); pass++ {
		r, o, _, err = r.expandRun(ctx, o, named, keepResults)
	}
	return r, o, err
}

// renewPreviews plans again each waiting stack whose preview is outdated by, or is itself, an unreviewed plan. It reports whether there were any.
func (r *run) renewPreviews(ctx context.Context, o *graph.Order) bool {
	var isRenewed atomic.Bool
	r.walk(ctx, o, func(i int) bool {
		h := r.hearings[i]
		if h.isFinal() || h.result.IsDone() || len(h.misapproved) > 0 {
			return true
		}
		waits, err := h.waits(ctx, h.filed)
		if err != nil {
			h.fail(ctx, err)
			return false
		}
		isOffered := h.stored.Unreviewed && !h.approved() || slices.ContainsFunc(waits, func(w wait) bool { return w.stored.Unreviewed })
		if len(waits) == 0 || !isOffered || current(h.bundle.Preview, waits) {
			return true
		}
		if h = h.check(ctx); !h.isFinal() && !h.result.IsDone() && h.facts.Journal.Holder == nil {
			h = h.replan(ctx)
			isRenewed.Store(true)
		}
		r.hearings[i] = h
		return h.result.Verdict != report.Error
	}, func(int, string) {})
	return isRenewed.Load()
}

// isFinal reports whether judging the stack's stored plan again would lose the result.
func (h *hearing) isFinal() bool {
	return h.filed == nil || h.result.Verdict == report.Error || h.result.Applied
}

// applyStacks applies the run's stacks in order. It reports whether any of their plans alters a value that other stacks can read.
func (r *run) applyStacks(ctx context.Context, o *graph.Order) bool {
	var altersValues atomic.Bool
	busy := make([]sync.RWMutex, len(r.jobs))
	r.walk(ctx, o, func(i int) bool {
		h := r.hearings[i]
		if !h.result.IsDone() {
			defer r.exclude(busy, h)()
			if h = h.turn(ctx, len(r.jobs) > 1); h.filed != nil && h.alters() != nil {
				altersValues.Store(true)
			}
		}
		r.hearings[i] = h
		r.progress(h.stack.Name, h.result.Word())
		return h.result.IsDone()
	}, func(i int, by string) {
		switch h := r.hearings[i]; {
		case h.result.IsDone():
		case by == "":
			h.fail(ctx, ctx.Err())
		default:
			h.result.Verdict, h.result.WaitsOn, h.result.Note = report.Waiting, []string{by}, "not applied, since "+by+" was not"
		}
	})
	return altersValues.Load()
}

// refresh plans again the stale stacks that are not waiting, and reports whether there were any.
func (r *run) refresh(ctx context.Context, o *graph.Order) bool {
	var replanned atomic.Bool
	r.walk(ctx, o, func(i int) bool {
		h := r.hearings[i]
		if h.stale() && replanned.Load() { // an upstream's new plan may come first
			h = h.check(ctx)
		}
		if h.stale() {
			h = h.replan(ctx)
			replanned.Store(true)
		}
		r.hearings[i] = h
		return h.result.Verdict != report.Error
	}, func(int, string) {})
	if replanned.Load() && len(r.jobs) > 1 {
		r.hearings = each(r.hearings, maxChecks, func(h *hearing) *hearing {
			if h.isFinal() {
				return h
			}
			return h.check(ctx)
		})
	}
	return replanned.Load()
}

// exclude keeps stacks that read each other, and so have no order, from being applied at the same time.
func (r *run) exclude(busy []sync.RWMutex, h *hearing) (release func()) {
	locks := map[int]sync.Locker{}
	for _, l := range links(h.stack.Name, h.bundle.Upstreams) {
		if i, own := r.index[l.writer]; own {
			locks[i] = busy[i].RLocker()
		}
	}
	locks[r.index[h.stack.Name]] = &busy[r.index[h.stack.Name]]
	for _, i := range slices.Sorted(maps.Keys(locks)) {
		locks[i].Lock()
	}
	return func() {
		for _, lock := range locks {
			lock.Unlock()
		}
	}
}

// turn takes one stack as far as it may go, and returns its last hearing.
func (h *hearing) turn(ctx context.Context, recheck bool) *hearing {
	if recheck {
		h = h.recheck(ctx)
		if h.Replan && h.stale() {
			h = h.replan(ctx)
		}
	}
	for h.ready() {
		if h = h.apply(ctx); !h.result.Applied || h.bundle.Stage == nil {
			break
		}
		h.Log.Say(h.stack.Name, "the stage is applied; planning the rest")
		h.result.Applied = false
		h = h.replan(ctx)
		h.result.Note = "one stage was applied, and this is the plan of the rest"
	}
	return h
}

// recheck is check, trusting nothing that was read before.
func (h *hearing) recheck(ctx context.Context) *hearing {
	h.forget(h.stack.Name)
	h.forgetUpstreams()
	return h.check(ctx)
}

func (h *hearing) forgetUpstreams() {
	h.States.Forget()
	for _, l := range links(h.stack.Name, h.bundle.Upstreams) {
		h.forget(l.writer)
	}
}
