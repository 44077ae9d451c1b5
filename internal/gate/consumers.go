package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"plangate/internal/allowance"
	"plangate/internal/checkout"
	"plangate/internal/graph"
	"plangate/internal/input"
	"plangate/internal/plan"
	"plangate/internal/policy"
	"plangate/internal/state"
)

// A consumer is a stack that takes values which a plan alters.
type consumer struct {
	name   string
	takes  []plan.Future
	needs  []plan.Future // those of them that it is known not to do without
	leaves bool          // the change destroys it, and that comes first
}

// uses reports whether an edge carries a value. byName is false if it only takes all values as one.
func uses(e graph.Edge, f plan.Future) (used, byName bool) {
	if f.Parameter {
		fits := func(sketch string) bool { return graph.Fits(sketch, f.Name) }
		return slices.ContainsFunc(e.Parameters, fits), slices.Contains(e.Parameters, f.Name)
	}
	byName = slices.Contains(e.Outputs, f.Name)
	return byName || e.Whole, byName
}

// observeConsumers gathers what the plan means for the stacks that read this one, in the change or not.
func (h *hearing) observeConsumers(ctx context.Context) error {
	futures := h.bundle.Futures
	if h.previewed() {
		futures = h.bundle.Preview.Futures
	}
	if len(futures) == 0 && (!h.stored.Destroy || h.bundle.Idle) {
		return nil
	}
	g, err := h.graph(ctx)
	if err != nil {
		return err
	}
	if g.Node(h.stack.Name) == nil { // discovery does not find it, so no edge leads to it
		return nil
	}
	if slices.ContainsFunc(futures, plan.Future.Removed) {
		if err := h.verifyConsumersAreKnown(ctx, g); err != nil {
			return err
		}
	}
	edges := map[string][]graph.Edge{}
	for _, e := range g.Node(h.stack.Name).Consumers {
		edges[e.Consumer] = append(edges[e.Consumer], e)
	}
	consumers, err := gather(slices.Sorted(maps.Keys(edges)), func(name string) ([]consumer, error) {
		return h.consumer(ctx, g.Node(name), edges[name], futures)
	})
	if err != nil {
		return err
	}
	h.consumerFacts(ctx, g, consumers, futures)
	return nil
}

// verifyConsumersAreKnown returns an error if a stack may consume this one's values and neither its code nor its last apply can show which.
func (h *hearing) verifyConsumersAreKnown(ctx context.Context, g *graph.Graph) error {
	for _, n := range g.Nodes {
		if n.Err == nil || n.Name == h.stack.Name || h.Catalog.LeavesOut(n.Stack) {
			continue
		}
		last, err := h.footprint(ctx, n.Name)
		if err != nil {
			return err
		}
		if last == nil {
			return fmt.Errorf("the plan removes an output, and stack %s, which may consume it, cannot be read: %s; correct that stack, or add it to exclude in %s",
				n.Name, g.Problem(n), checkout.SettingsFile)
		}
	}
	return nil
}

// consumer goes by the stack's code, and by its plan where that is more exact.
func (h *hearing) consumer(ctx context.Context, n *graph.Node, edges []graph.Edge, futures []plan.Future) ([]consumer, error) {
	f, err := h.member(ctx, n.Name)
	stands := false
	if f != nil {
		stands, err = h.stands(ctx, f)
	}
	if err != nil {
		return nil, err
	}
	sure := slices.ContainsFunc(edges, func(e graph.Edge) bool { return e.Certainty != graph.Possible })
	var reads []input.Upstream
	exact := stands && f.planned() && !f.stored.Destroy && !f.stored.Targeted && f.bundle.Preview == nil
	if stands && f.planned() && (exact || !sure) {
		reads, exact = f.bundle.Upstreams, !f.stored.Destroy
	} else if !sure {
		last, err := h.footprint(ctx, n.Name)
		if err != nil {
			return nil, err
		}
		if exact = last != nil; exact {
			reads = last.Upstreams
		}
	}
	c := consumer{name: n.Name}
	for _, future := range futures {
		var used, byName bool
		for _, e := range edges {
			edgeUsed, edgeByName := uses(e, future)
			used, byName = used || edgeUsed, byName || edgeByName
		}
		if !used || exact && !slices.ContainsFunc(reads, func(u input.Upstream) bool { return h.supplies(u, future) }) {
			continue
		}
		c.takes = append(c.takes, future)
		// Only a preview on this very plan shows that the stack can do without a value.
		spared := !h.stored.Destroy && stands && f.bundle.Preview != nil && f.bundle.Preview.Missing == "" && f.bundle.Preview.Basis[h.stack.Name] == h.stored.ReviewID
		spared = spared && (!byName || !slices.Contains(f.bundle.Preview.MockedRemovals, h.stack.Name+"."+future.Name))
		if (sure || exact) && !spared && (byName || !future.Parameter) {
			c.needs = append(c.needs, future)
		}
	}
	if stands && f.stored.Destroy && !f.bundle.Idle {
		c.leaves = len(c.takes) > 0 || h.stored.Destroy && sure
		c.takes, c.needs = nil, nil
	}
	if !c.leaves && (len(c.takes) == 0 || h.vacant(ctx, n)) {
		return nil, nil
	}
	return []consumer{c}, nil
}

func (h *hearing) supplies(u input.Upstream, f plan.Future) bool {
	_, taken := u.Takes(f.Key())
	return taken && slices.Contains(u.Writers, h.stack.Name) && h.reads(u, h.stateID(h.bundle.Backend))
}

// vacant reports whether a stack is known to hold nothing.
func (g *Gate) vacant(ctx context.Context, n *graph.Node) bool {
	vacant, _ := g.known.vacant.get(n.Name, func() (bool, error) {
		var l *state.Location
		// Terragrunt takes a relative path from its cache.
		if inCache := n.Terragrunt && n.Backend.Backend == "local" && !filepath.IsAbs(n.Backend.File()); n.Located && !inCache {
			l = &n.Backend
		}
		if f, _ := g.member(ctx, n.Name); f != nil && f.planned() {
			backend, _ := g.renewBackend(ctx, n.Name, &f.bundle.Details) // isEmpty allows for a failed read
			l = &backend
		}
		vacant, _ := g.isEmpty(ctx, n.Name, l)
		return vacant, nil
	})
	return vacant
}

// isEmpty reads a stack's state, at location or, if that is nil, where its last apply found it. certain is false if the state is
// unreadable or encrypted. The stack then counts as empty only if the journal ends with its destruction.
func (g *Gate) isEmpty(ctx context.Context, stack string, location *state.Location) (empty, certain bool) {
	last, err := g.footprint(ctx, stack)
	if location == nil && last != nil {
		backend, _ := g.renewBackend(ctx, stack, &last.Details) // a failed read is uncertain
		location = &backend
	}
	if location != nil {
		if current, err := g.States.Own(ctx, *location, g.access(ctx, "")); err == nil && current.Encrypted == nil {
			return current.Empty(), true
		}
	}
	if err != nil || !last.destroyed() {
		return false, false
	}
	lastNumber, err := g.journalOf(stack).Last(ctx)
	return err == nil && lastNumber == last.record.Number, false
}

func (h *hearing) consumerFacts(ctx context.Context, g *graph.Graph, consumers []consumer, futures []plan.Future) {
	impact := &policy.Impact{}
	taken, needed := map[string]bool{}, map[string][]string{}
	var standing []string // on what is torn down
	for _, c := range consumers {
		if c.leaves {
			h.leaving = append(h.leaving, policy.Pending{Upstream: c.name, Why: "leaves", Waits: true, Next: h.replanCommand()})
			continue
		}
		impact.Direct = append(impact.Direct, c.name)
		for _, f := range c.takes {
			taken[f.Key()] = true
		}
		for _, f := range c.needs {
			needed[f.Key()] = append(needed[f.Key()], c.name)
		}
		if slices.ContainsFunc(c.takes, func(f plan.Future) bool { return f.Torn }) {
			standing = append(standing, c.name)
		}
	}
	if impact.Direct == nil {
		return
	}
	down := h.takeDown(ctx, g, standing)
	for _, f := range futures {
		if taken[f.Key()] {
			impact.Values = append(impact.Values, valueName(h.stack.Name, f.Name, f.Parameter))
		}
		if names := needed[f.Key()]; f.Removed() && names != nil {
			next := h.commandFor("plan", append([]string{h.stack.Name}, names...))
			if h.stored.Destroy {
				next = h.commandFor("plan", append(h.takeDown(ctx, g, impact.Direct), h.stack.Name), "--destroy")
			}
			h.facts.Removed = append(h.facts.Removed, policy.Removal{Name: valueName(h.stack.Name, f.Name, f.Parameter), Output: f.Name, Consumers: names, Next: next})
		}
	}
	if down != nil && !h.stored.Destroy {
		if impact.Standing = standing; len(h.waiting) == 0 { // else its upstream's steps cover it
			impact.Steps = h.rebuildSteps(down)
		}
		impact.Indirect = slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(down), func(name string) bool { return slices.Contains(standing, name) })))
	}
	h.facts.Impact = impact
}

// takeDown returns stacks, and all that stand on them, in the order in which to destroy them.
func (h *hearing) takeDown(ctx context.Context, g *graph.Graph, stacks []string) []string {
	if stacks == nil {
		return nil
	}
	found := map[string]bool{h.stack.Name: true}
	for queue := slices.Clone(stacks); len(queue) > 0; queue = queue[1:] {
		if n := g.Node(queue[0]); !found[n.Name] && !h.vacant(ctx, n) {
			found[n.Name] = true
			for _, e := range n.Consumers {
				if e.Certainty != graph.Possible && (e.Whole || len(e.Outputs)+len(e.Parameters) > 0) {
					queue = append(queue, e.Consumer)
				}
			}
		}
	}
	delete(found, h.stack.Name)
	waves := g.Order().Waves(func(name string) bool { return found[name] })
	return slices.SortedFunc(maps.Keys(waves), func(a, b string) int { return cmp.Or(waves[b]-waves[a], strings.Compare(a, b)) })
}

// rebuildSteps returns the commands that replace something from under the stacks in down.
func (h *hearing) rebuildSteps(down []string) []policy.Step {
	var destroy []string
	for _, name := range down {
		destroy = append(destroy, allowFlag(allowance.Allowance{Kind: allowance.Destroy, Stack: name, Pattern: "*"}))
	}
	own := h.allowFlags(allowance.For(h.stack.Name, h.Allowances))
	if h.bundle.Unreviewed != nil {
		own = append(own, "--approve "+h.stored.ReviewID)
	}
	for _, c := range changeFacts(h.judged(), allowance.NewSet(h.allowances()), h.secrets, h.hideKey, h.stack.Name) {
		if !c.Allowed {
			own = append(own, c.Allow)
		}
	}
	up := slices.Clone(down)
	slices.Reverse(up)
	return []policy.Step{
		{Label: "take them down", Command: h.commandFor("plan", down, "--destroy") + " && " + h.commandFor("apply", down, destroy...)},
		{Label: "apply " + h.stack.Name, Command: h.command("apply", h.stack.Name, own...)},
		{Label: "bring them back", Command: h.commandFor("plan", up) + " && " + h.commandFor("apply", up, "--replan")},
	}
}
