package gate

import (
	"context"
	"slices"

	"plangate/internal/gate/selection"
	"plangate/internal/graph"
)

// order returns the order of the run: the graph's, made exact by the stored plans. A destroy goes against it.
func (r *run) order(ctx context.Context) (*graph.Order, error) {
	o := &graph.Order{}
	for _, j := range r.jobs {
		o.Add(j.stack.Name)
	}
	if len(r.jobs) < 2 && r.Wave == 0 {
		return o, nil
	}
	whole, err := r.graph(ctx)
	if err != nil {
		return nil, err
	}
	plans := slices.DeleteFunc(each(r.jobs, maxChecks, func(j *job) *filed {
		f, _ := r.member(ctx, j.stack.Name) // its check reports an error
		return f
	}), func(f *filed) bool { return f == nil })
	destroys := map[string]bool{}
	for _, f := range plans {
		destroys[f.stored.Stack] = f.stored.Destroy
	}
	teardown := len(plans) > 0 && !slices.ContainsFunc(plans, func(f *filed) bool { return !f.stored.Destroy })
	place := func(upstream, consumer string, strength graph.Strength) {
		if teardown || destroys[consumer] {
			upstream, consumer = consumer, upstream
		}
		o.Before(upstream, consumer, strength)
	}
	for _, n := range whole.Nodes {
		o.Add(n.Name)
		for _, e := range n.Upstreams {
			place(e.Upstream, n.Name, graph.Strength(e.Certainty))
		}
	}
	for i, waits := range each(plans, maxChecks, func(f *filed) []wait {
		waits, _ := r.waits(ctx, f)
		return waits
	}) {
		for _, name := range r.upstreamNames(ctx, plans[i]) {
			place(name, plans[i].stored.Stack, graph.Strength(graph.Certain))
		}
		for _, w := range waits {
			o.Before(w.name(), plans[i].stored.Stack, graph.Waits)
		}
	}
	// Waves count the dependents too, planned or not, as "plangate graph" does.
	counted, excluded := map[string]bool{}, map[string]bool{}
	if r.All && !teardown {
		counted = whole.Downstream(r.selected)
		excluded, err = r.excluded(ctx, "plan")
	}
	r.teardown = teardown
	r.waves = o.Waves(func(name string) bool {
		_, own := r.index[name]
		return own || counted[name] && !excluded[name]
	})
	return o, err
}

// alignWaves returns the numbers by which --wave selects: those of "plangate graph", which has neither stored plans nor learned edges.
func (r *run) alignWaves(ctx context.Context, exact *graph.Order) (map[string]int, error) {
	if r.teardown {
		return r.waves, nil
	}
	declared, err := graph.Load(ctx, r.Checkout, r.Catalog, nil)
	if err != nil {
		return nil, err
	}
	learned, err := r.graph(ctx)
	if err != nil {
		return nil, err
	}
	excluded, err := r.excluded(ctx, "plan")
	if err != nil {
		return nil, err
	}
	var learnedConsumers []string // graph does not select a stack that only a learned edge reaches
	for _, name := range r.selected {
		if n := learned.Node(name); n != nil {
			for _, e := range n.Consumers {
				if e.Via != "order" && !declared.Shows(e.Consumer, name) {
					learnedConsumers = append(learnedConsumers, e.Consumer)
				}
			}
		}
	}
	unprinted := declared.Downstream(learnedConsumers)
	printed := declared.Downstream(slices.DeleteFunc(slices.Clone(r.selected), func(name string) bool { return unprinted[name] }))
	printedWaves := declared.Order().Waves(func(name string) bool { return printed[name] && !excluded[name] })
	return selection.AlignWaves(printedWaves, exact.After(func(name string) bool { return r.waves[name] > 0 })), nil
}

// walk calls visit for each stack of the run, in order. It does not for one that an earlier failure stops.
func (r *run) walk(ctx context.Context, o *graph.Order, visit func(i int) (ok bool), stopped func(i int, by string)) {
	o.Walk(r.Parallelism, func(name, stoppedBy string) bool {
		i, own := r.index[name]
		switch {
		case !own:
		case stoppedBy != "":
			stopped(i, stoppedBy)
		case ctx.Err() == nil:
			return visit(i)
		default:
			stopped(i, "")
		}
		return true
	})
}
