package gate

import (
	"context"
	"slices"

	"plangate/internal/graph"
	"plangate/internal/input"
	"plangate/internal/journal"
)

// graph returns the checkout's graph, with the edges that only the stacks' last applies show.
func (g *Gate) graph(ctx context.Context) (*graph.Graph, error) {
	return g.graphs.get("", func() (*graph.Graph, error) {
		whole, err := graph.Load(ctx, g.Checkout, g.Catalog, g.planArgs)
		if err != nil || g.Store == nil || g.Key == nil { // doctor goes on without them
			return whole, err
		}
		names, err := journal.Hinted(ctx, g.Store, whole.Names())
		if err != nil {
			return nil, err
		}
		for _, n := range whole.Nodes {
			if n.Err != nil && !slices.Contains(names, n.Name) { // its files show no edge
				names = append(names, n.Name)
			}
		}
		edges, err := gather(names, func(name string) ([]graph.Edge, error) {
			last, err := g.footprint(ctx, name)
			if last == nil {
				return nil, err
			}
			whole.LearnSource(name, last.Source.Scope)
			return unseen(whole, name, last.Upstreams), nil
		})
		for _, e := range edges {
			whole.Learn(e)
		}
		return whole, err
	})
}

// unseen returns the edges of those of a plan's reads that the graph lacks.
func unseen(whole *graph.Graph, consumer string, upstreams []input.Upstream) (edges []graph.Edge) {
	for _, u := range upstreams {
		if u.External() || !u.Consumed() || u.Name == consumer || whole.Shows(consumer, u.Name) {
			continue
		}
		e := graph.Edge{Consumer: consumer, Upstream: u.Name, Certainty: graph.Likely, Via: "remote-state", Whole: u.Whole}
		for _, in := range u.Inputs {
			e.Outputs = append(e.Outputs, in.Output)
		}
		if u.IsParameters() {
			e.Via, e.Parameters, e.Outputs, e.Whole = "ssm", e.Outputs, nil, false
		}
		edges = append(edges, e)
	}
	return edges
}

// hint makes later runs look for the plan's reads and source in its footprint, if the files do not show them.
func (h *hearing) hint(ctx context.Context) error {
	if isShown, err := graph.ShowsSource(h.Checkout, h.Catalog, h.stack, h.bundle.Args, h.bundle.Source); err != nil {
		return err
	} else if !isShown {
		return h.journal.Hint(ctx)
	}
	// A Terragrunt dependency is always in the files, and the graph is dear.
	if !slices.ContainsFunc(h.bundle.Upstreams, func(u input.Upstream) bool { return u.Unit == "" && u.Consumed() && !u.External() }) {
		return nil
	}
	if whole, err := h.graph(ctx); err == nil && unseen(whole, h.stack.Name, h.bundle.Upstreams) == nil {
		return nil
	}
	return h.journal.Hint(ctx)
}
