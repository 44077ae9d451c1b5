package graph

import (
	"slices"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/source"
	"plangate/internal/stack"
)

// Shows reports whether the files give an edge, however unsure, between two stacks.
func (g *Graph) Shows(consumer, upstream string) bool {
	n := g.byName[consumer]
	return n != nil && slices.ContainsFunc(n.Upstreams, func(e Edge) bool { return e.Upstream == upstream && e.Via != "order" })
}

// Learn adds an edge that only a plan could see, such as one in a remote module.
func (g *Graph) Learn(e Edge) {
	if consumer, upstream := g.byName[e.Consumer], g.byName[e.Upstream]; consumer != nil && upstream != nil && consumer != upstream {
		consumer.Upstreams, upstream.Consumers = append(consumer.Upstreams, e), append(upstream.Consumers, e)
	}
}

// LearnSource adds to a stack's source the scope that its last apply recorded.
func (g *Graph) LearnSource(name string, scope source.Scope) {
	if n := g.byName[name]; n != nil {
		n.learnedSource = scope
	}
}

// ShowsSource reports whether the files of s alone name all that its plan with args recorded as source.
// It reads no other stack.
func ShowsSource(c *checkout.Checkout, catalog *stack.Catalog, s *stack.Stack, args engine.Args, record source.Record) (bool, error) {
	unit, err := s.Unit()
	n := &Node{Found: stack.Found{Stack: s, Unit: unit}}
	if err != nil || n.read(args) != nil {
		return false, nil // the graph shows this error, and the files name nothing
	}
	return (&Graph{checkout: c, catalog: catalog, args: args}).scope(n).ContainsRecord(c, record)
}
