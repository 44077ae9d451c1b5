package graph

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/scratch"
	"plangate/internal/source"
	"plangate/internal/state"
)

// An Impact is what a diff means for the stacks.
type Impact struct {
	Changed map[string]string // the stacks whose source changed, each with a file that did
	Deleted []Deleted
}

// A Deleted stack is in the base and not in the checkout, and no other stack has taken over its state.
type Deleted struct {
	Name    string
	Dir     string
	Backend *state.Location // nil if the base's files do not say
	// Successor is a new stack with mostly the same code, to which the state may have been copied, or "".
	Successor string
}

// Impact returns the stacks that a diff touches or deletes.
func (g *Graph) Impact(ctx context.Context, diff *checkout.Diff) (*Impact, error) {
	written := *diff
	written.Changed = slices.DeleteFunc(slices.Clone(diff.Changed), func(name string) bool { return diff.Untracked[name] && g.isGenerated(name) })
	diff = &written
	shared := slices.IndexFunc(diff.Changed, func(name string) bool { return !diff.Untracked[name] && g.isSharedConfig(name) })

	aliased, err := source.AddLinkAliases(g.checkout, diff)
	if err != nil {
		return nil, err
	}
	touched, origins := make([]string, len(g.Nodes)), make([]string, len(g.Nodes))
	parallel(len(g.Nodes), func(i int) {
		n := g.Nodes[i]
		if touched[i] = aliased.FindChange(g.scope(n)); touched[i] == "" && n.opaque && shared >= 0 {
			touched[i] = diff.Changed[shared]
		}
		if touched[i] == "" && n.Origins != nil {
			scope := source.Scope{Dirs: []string{g.Dir(n)}, KeepMissing: true}
			scope.AddNames(g.checkout, n.Origins...)
			origins[i] = aliased.FindChange(scope)
			if origins[i] == "" && n.Unit != nil && n.Unit.UsesContentStore() && len(diff.Changed) > 0 {
				origins[i] = diff.Changed[0] // the digest in its source may cover any file
			}
		}
	})
	impact, regenerated := &Impact{Changed: map[string]string{}}, map[*Node]string{}
	for i, n := range g.Nodes {
		if touched[i] != "" {
			impact.Changed[n.Name] = touched[i]
		} else if origins[i] != "" {
			regenerated[n] = origins[i]
		}
	}
	if len(regenerated) == 0 && !slices.ContainsFunc(diff.Changed, g.mayRedefineStacks) {
		return impact, nil
	}

	dir, err := scratch.Dir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	b, err := g.loadBase(ctx, diff.Base, dir)
	if err != nil {
		return nil, err
	}
	for _, n := range g.Nodes {
		switch {
		case impact.Changed[n.Name] != "":
		case regenerated[n] != "" && !b.sameFiles(n):
			impact.Changed[n.Name] = regenerated[n]
		case !b.sameSettings(n):
			impact.Changed[n.Name] = checkout.SettingsFile
		}
	}
	impact.Deleted = b.deleted()
	return impact, b.setSuccessors(ctx, impact.Deleted)
}

// Select returns the stacks that changed and all that depend on them or, with
// no impact, every stack. An excluded stack is left out, and its change selects nothing.
func (g *Graph) Select(impact *Impact, excluded map[string]bool) map[string]bool {
	var names []string
	for _, n := range g.Nodes {
		if !excluded[n.Name] && (impact == nil || impact.Changed[n.Name] != "") {
			names = append(names, n.Name)
		}
	}
	selected := g.Downstream(names)
	maps.DeleteFunc(selected, func(name string, _ bool) bool { return excluded[name] })
	return selected
}

// scope returns what the files tell of a node's source.
func (g *Graph) scope(n *Node) source.Scope {
	c, scope := g.checkout, source.Scope{KeepMissing: true}
	scope.AddDirs(c, n.Dir)
	scope.AddNames(c, n.Names(n.Unit, g.args)...)
	scope.AddArtifacts(c, c.Root, g.catalog.Artifacts())
	scope.AddArtifacts(c, n.Dir, n.Settings.Artifacts)
	for _, m := range n.modules {
		scope.AddDirs(c, m.Dirs()...)
		scope.AddNames(c, m.Names()...)
	}
	scope.Merge(n.learnedSource)
	return scope
}

// isGenerated reports whether a file is one that a stack file makes.
func (g *Graph) isGenerated(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if nodes := g.byDir[g.checkout.Abs(dir)]; path.Base(dir) == config.GeneratedDir || nodes != nil && nodes[0].Origins != nil {
			return true
		}
	}
	return false
}

// isSharedConfig reports whether a file is configuration that lies outside every stack's own directory.
func (g *Graph) isSharedConfig(name string) bool {
	base := path.Base(name)
	return (strings.HasSuffix(base, ".hcl") || config.IsModuleFile(base)) && name != checkout.SettingsFile &&
		g.byDir[g.checkout.Abs(path.Dir(name))] == nil
}

// mayRedefineStacks reports whether a changed file calls for a look at the base's stacks.
func (g *Graph) mayRedefineStacks(name string) bool {
	base := path.Base(name)
	if name == checkout.SettingsFile || base == config.StackFile {
		return true
	}
	if !config.IsModuleFile(base) && !config.IsUnitFile(base) {
		return false
	}
	_, err := os.Lstat(g.checkout.Abs(name))
	return err != nil && g.byDir[g.checkout.Abs(path.Dir(name))] == nil
}
