// Package graph works out, from the files alone, which stacks read which, and in what order they run.
package graph

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/source"
	"plangate/internal/stack"
	"plangate/internal/state"
)

// A Certainty says how sure an edge is.
type Certainty int

// The certainties, weakest first.
const (
	Possible Certainty = iota // only a plan can resolve the address, and it fits several stacks
	Likely                    // only a plan can resolve the address, and it fits one
	Certain
)

// An Edge is one stack's dependence on another.
type Edge struct {
	Consumer, Upstream string
	Certainty          Certainty
	Via                string // "remote-state", "dependency", "ssm", "variable" or "order"

	Outputs    []string // those that the consumer's code uses
	Whole      bool     // it may use any
	Parameters []string // the upstream's SSM parameters that it reads, as sketches
}

// A Node is a stack with its edges.
type Node struct {
	stack.Found
	Upstreams []Edge
	Consumers []Edge
	External  []string       // the states and parameters that it reads and no stack here writes
	Backend   state.Location // as far as it is known
	Located   bool           // Backend is complete

	modules       []*config.Module // the local ones that it is, or may be, made of
	opaque        bool             // it may be made of other files too
	learnedSource source.Scope     // that of its last apply, if the files do not show all of it
	sketch        state.Location
	links         []link
	inputs        []stack.Input
	uses          *config.Uses
}

// A link comes with what the code uses of what it reads.
type link struct {
	config.Link
	uses []config.Use
}

// A Graph is all the stacks of a checkout.
type Graph struct {
	Nodes []*Node // sorted by name

	checkout   *checkout.Checkout
	catalog    *stack.Catalog
	args       engine.Args
	byName     map[string]*Node
	byDir      map[string][]*Node
	units      index
	states     index
	parameters index
}

// Load discovers the stacks and their edges. args are those that a plan will get.
// A stack that cannot be read has its Err set, and no upstreams.
func Load(ctx context.Context, c *checkout.Checkout, catalog *stack.Catalog, args engine.Args) (*Graph, error) {
	found, err := catalog.Discover(ctx)
	if err != nil {
		return nil, err
	}
	g := &Graph{checkout: c, catalog: catalog, args: args, byName: map[string]*Node{}, byDir: map[string][]*Node{}}
	for _, f := range found {
		n := &Node{Found: f}
		g.Nodes, g.byName[n.Name], g.byDir[n.Dir] = append(g.Nodes, n), n, append(g.byDir[n.Dir], n)
	}
	parallel(len(g.Nodes), func(i int) {
		n := g.Nodes[i]
		if n.Err == nil {
			n.Err = n.read(args)
		}
		n.opaque = n.opaque || n.Err != nil
	})
	for _, n := range g.Nodes {
		g.indexNode(n)
	}
	for _, n := range g.Nodes {
		if err := g.connect(n); err != nil {
			return nil, err
		}
		for _, e := range n.Upstreams {
			g.byName[e.Upstream].Consumers = append(g.byName[e.Upstream].Consumers, e)
		}
	}
	return g, nil
}

func (n *Node) read(args engine.Args) (err error) {
	if n.Backend, n.sketch, err = n.Declared(n.Unit); err != nil {
		return err
	}
	if n.inputs, err = n.Inputs(); err != nil {
		return err
	}
	root, err := n.Module(n.Unit, args, config.Options{IsCopied: n.Unit != nil})
	if err != nil {
		return err
	}
	links := root.Links()
	if len(links) > 0 || n.Unit != nil {
		n.uses = config.Trace(root, n.Unit, config.Run{Assumed: true})
	}
	for _, l := range links {
		n.links = append(n.links, link{l, n.uses.RemoteState(l.Block, l.Key)})
	}
	if root != nil {
		n.modules = append(n.modules, root)
	}
	if n.Unit == nil {
		return nil
	}
	// Terragrunt copies the unit's own files over its module, which may be one of several.
	dirs, all := n.Unit.Modules()
	n.opaque = !all || n.Unit.Unresolved() || n.Unit.HasUnknownItems()
	options := config.Options{Workspace: n.Workspace(), IsCopied: true, Assumed: func(name string) cty.Value {
		return n.PredictVariables(n.Unit, "plan", args, []string{name}).GetValue(name)
	}}
	_, moduleDir := n.Unit.Source()
	added, err := n.Unit.LoadAddedModule(moduleDir, options)
	if err != nil {
		return err
	}
	if added != nil {
		n.modules = append(n.modules, added)
	}
	for _, dir := range slices.Compact(append(dirs, n.Dir)) {
		if root != nil && dir == root.Dir {
			continue
		}
		m, err := config.LoadModule(dir, options)
		if err != nil {
			return err
		}
		n.modules = append(n.modules, m)
		for _, l := range m.Links() {
			n.links = append(n.links, link{l, []config.Use{nil}})
		}
	}
	return nil
}

// Node returns the node of a name, or nil.
func (g *Graph) Node(name string) *Node { return g.byName[name] }

// Found returns the stacks as discovery gave them.
func (g *Graph) Found() []stack.Found {
	found := make([]stack.Found, len(g.Nodes))
	for i, n := range g.Nodes {
		found[i] = n.Found
	}
	return found
}

// Dir returns the checkout's name for a node's directory.
func (g *Graph) Dir(n *Node) string { return g.checkout.Name(n.Dir) }

// Problem returns a node's error, with paths from the root, or "".
func (g *Graph) Problem(n *Node) string {
	if n.Err == nil {
		return ""
	}
	return strings.ReplaceAll(n.Err.Error(), g.checkout.Root+string(filepath.Separator), "")
}

// Downstream returns the stacks of names and all that depend on them, however unsure the edge.
func (g *Graph) Downstream(names []string) map[string]bool {
	reached := map[string]bool{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !reached[name] {
			reached[name] = true
			if n := g.byName[name]; n != nil {
				for _, e := range n.Consumers {
					queue = append(queue, e.Consumer)
				}
			}
		}
	}
	return reached
}

// Order returns the order that the edges give, and no plan has yet refined.
func (g *Graph) Order() *Order {
	o := &Order{}
	for _, n := range g.Nodes {
		o.Add(n.Name)
		for _, e := range n.Upstreams {
			o.Before(e.Upstream, n.Name, Strength(e.Certainty))
		}
	}
	return o
}

// Names returns those of all the stacks.
func (g *Graph) Names() (names []string) {
	for _, n := range g.Nodes {
		names = append(names, n.Name)
	}
	return names
}
