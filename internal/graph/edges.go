package graph

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/state"
)

// indexNode notes where others may find a node: its directory, its state and its parameters.
func (g *Graph) indexNode(n *Node) {
	if n.Terragrunt {
		g.units.add(address{key: n.Dir}, n)
	}
	// The unknown address of a template, or of a root module that does not parse, would fit every read.
	if n.Err != nil && n.sketch.Backend == "" || n.Terraspace != nil {
		return
	}
	own := stateAddress(g.checkout, n.sketch)
	n.Located = own.exact()
	var addresses []address
	if !n.Located {
		addresses = g.addressesInFiles(n)
	}
	if addresses == nil {
		addresses = []address{own}
	}
	for _, a := range addresses {
		g.states.add(a, n)
	}
	for _, link := range n.links {
		if link.Writes {
			g.parameters.add(address{"ssm:", link.Parameter}, n)
		}
	}
}

// addressesInFiles returns the addresses that the stack has with each of the backend files beside it.
func (g *Graph) addressesInFiles(n *Node) []address {
	var addresses []address
	entries, _ := os.ReadDir(n.Dir)
	for _, entry := range entries {
		name := entry.Name()
		if !strings.Contains(name, "backend") || config.IsModuleFile(name) {
			continue
		}
		settings, err := config.ReadValues(filepath.Join(n.Dir, name))
		if err != nil && slices.Contains([]string{".tfbackend", ".hcl", ".tfvars"}, filepath.Ext(name)) {
			return nil // it may give any address
		}
		if len(settings) > 0 {
			l := n.sketch
			l.Config = maps.Clone(l.Config)
			maps.Copy(l.Config, settings)
			addresses = append(addresses, stateAddress(g.checkout, l))
		}
	}
	return addresses
}

// connect gives a node its upstreams.
func (g *Graph) connect(n *Node) error {
	for _, name := range n.Settings.DependsOn {
		upstream := g.named(name)
		if upstream == nil {
			return fmt.Errorf("%s: stack %q depends on %q, which is not a stack; \"plangate graph\" lists them once it is removed", checkout.SettingsFile, n.Name, name)
		}
		n.add(Edge{Upstream: upstream.Name, Certainty: Certain, Via: "order"}, nil)
	}
	if n.Err != nil {
		return nil
	}
	for _, link := range n.links {
		switch {
		case link.Writes:
		case link.Path != "":
			g.connectPath(n, link)
		case link.Parameter != "":
			g.connectParameter(n, link)
		default:
			g.connectState(n, link)
		}
	}
	if n.Unit != nil {
		g.connectUnit(n)
	}
	if err := g.connectInputs(n); err != nil {
		return err
	}
	slices.Sort(n.External)
	n.External = slices.Compact(n.External)
	return nil
}

func (g *Graph) connectState(n *Node, link link) {
	l := state.Location{Backend: link.Backend.Type, Config: link.Backend.Sketch, Workspace: link.Workspace, Dir: g.Dir(n)}
	a := stateAddress(g.checkout, l)
	fits, certainty := g.states.find(a, n)
	if l.Workspace == config.Gap { // it may be the default one, whose address has another form
		l.Workspace = ""
		more, sure := g.states.find(stateAddress(g.checkout, l), n)
		if len(fits) == 0 {
			certainty = sure
		}
		fits = matching(append(fits, more...), func(*entry) bool { return true })
		certainty = min(certainty, guess(len(fits)))
	}
	for _, e := range fits {
		n.add(Edge{Upstream: e.node.Name, Certainty: certainty, Via: "remote-state"}, link.uses)
	}
	if len(fits) == 0 {
		n.External = append(n.External, a.String())
	}
}

func (g *Graph) connectParameter(n *Node, link link) {
	a := address{"ssm:", state.ParameterName(link.Parameter)}
	fits, certainty := g.parameters.find(a, n)
	if len(fits) > 1 { // accounts and regions each have their own parameter of a name, and only a plan knows its region
		certainty = Possible
	}
	for _, e := range fits {
		if a.exact() {
			n.addParameter(e.node, a.key, certainty, link)
			continue
		}
		for _, other := range g.parameters.fitting(a) {
			if other.node == e.node {
				n.addParameter(e.node, other.key, certainty, link)
			}
		}
	}
	if len(g.parameters.fitting(a)) == 0 {
		n.External = append(n.External, a.String())
	}
}

func (g *Graph) connectPath(n *Node, link link) {
	a, known := address{"ssm:", strings.TrimSuffix(link.Path, "/") + "/" + config.Gap}, !strings.Contains(link.Path, config.Gap)
	fits := slices.DeleteFunc(g.parameters.fitting(a), func(e *entry) bool {
		return known && !link.Recursive && e.exact() && path.Dir(e.key) != path.Clean(link.Path)
	})
	writers := matching(fits, func(e *entry) bool { return e.node != n })
	for _, e := range fits {
		certainty := Possible
		switch rivals, _ := g.parameters.find(e.address, nil); {
		case !e.exact() || len(rivals) > 1 || a.blank() && !known:
		case known:
			certainty = Certain
		default:
			certainty = guess(len(writers))
		}
		n.addParameter(e.node, e.key, certainty, link)
	}
	if len(fits) == 0 {
		n.External = append(n.External, a.String())
	}
}

func (n *Node) addParameter(writer *Node, name string, certainty Certainty, link link) {
	e := Edge{Upstream: writer.Name, Certainty: certainty, Via: "ssm"}
	if len(link.uses) > 0 {
		e.Parameters = []string{name}
	}
	n.add(e, nil)
}

func (g *Graph) connectUnit(n *Node) {
	for _, d := range n.Unit.Dependencies() {
		uses := n.uses.Dependency(d)
		if d.Skipped {
			uses = nil
		}
		switch {
		case d.Disabled, d.Member != "" && d.Skipped:
		case d.Dir != "":
			g.connectDir(n, d.Dir, "dependency", uses)
		default:
			fits, certainty := g.units.find(address{key: pathSketch(d.Sketch)}, n)
			for _, e := range fits {
				n.add(Edge{Upstream: e.node.Name, Certainty: min(certainty, Likely), Via: "dependency"}, uses)
			}
			if len(fits) == 0 {
				n.External = append(n.External, Show(g.checkout.Name(d.Sketch)))
			}
		}
	}
	for _, d := range n.Unit.Dependencies() {
		if d.StackDir == "" {
			continue
		}
		for _, e := range g.units.fitting(address{key: filepath.Join(d.StackDir, config.Gap)}) { // the units of nested stacks only come first
			if e.node.Origins != nil && !slices.ContainsFunc(n.Upstreams, func(edge Edge) bool { return edge.Upstream == e.node.Name }) {
				n.add(Edge{Upstream: e.node.Name, Certainty: Certain, Via: "order"}, nil)
			}
		}
	}
	for _, dir := range n.Unit.Order() {
		g.connectDir(n, dir, "order", nil)
	}
}

// connectDir adds an edge to the unit in dir. An explicit stack stands for its units.
func (g *Graph) connectDir(n *Node, dir, via string, uses []config.Use) {
	if actual, err := filepath.EvalSymlinks(dir); err == nil {
		dir = actual
	}
	upstreams := g.byDir[dir]
	if len(upstreams) > 1 { // Terragrunt reads its dependencies in its own workspace
		if same := slices.DeleteFunc(slices.Clone(upstreams), func(u *Node) bool { return u.Workspace() != n.Workspace() }); len(same) > 0 {
			upstreams = same
		}
	}
	if len(upstreams) == 0 && config.UnitFile(dir) == "" {
		for _, e := range g.units.fitting(address{key: filepath.Join(dir, config.Gap)}) {
			if e.node.Origins != nil {
				upstreams = append(upstreams, e.node)
			}
		}
		uses = slices.Repeat([]config.Use{nil}, min(len(uses), 1))
	}
	for _, upstream := range upstreams {
		n.add(Edge{Upstream: upstream.Name, Certainty: Certain, Via: via}, uses)
	}
	if len(upstreams) == 0 {
		n.External = append(n.External, g.checkout.Name(dir))
	}
}

// add records an edge. A stack that reads its own state waits for nobody.
func (n *Node) add(e Edge, uses []config.Use) {
	if e.Consumer = n.Name; e.Upstream == n.Name {
		return
	}
	for _, use := range uses {
		if len(use) == 0 {
			e.Whole = true
		} else {
			e.Outputs = append(e.Outputs, use[0])
		}
	}
	slices.Sort(e.Outputs)
	e.Outputs = slices.Compact(e.Outputs)
	n.Upstreams = append(n.Upstreams, e)
}

// Owner returns the name of the stack whose state is at l, or "" if the files do not say.
func (g *Graph) Owner(l state.Location) string {
	if fits, certainty := g.states.find(stateAddress(g.checkout, l), nil); certainty != Possible {
		return fits[0].node.Name
	}
	return ""
}

// Writer returns the name of the one stack that writes an SSM parameter, or "".
func (g *Graph) Writer(parameter string) string {
	if fits, certainty := g.parameters.find(address{"ssm:", parameter}, nil); certainty != Possible && len(fits) == 1 {
		return fits[0].node.Name
	}
	return ""
}
