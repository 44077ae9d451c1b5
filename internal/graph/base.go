package graph

import (
	"context"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/settings"
	"plangate/internal/source"
	"plangate/internal/stack"
)

// A base is the stacks of the commit that a change began from, to compare with a graph.
type base struct {
	now      *Graph
	checkout *checkout.Checkout
	catalog  *stack.Catalog
	stacks   map[string]stack.Found
	// settingsErr is why the commit's settings cannot be read. stacks then has only those that need no settings.
	settingsErr error
}

// loadBase writes a commit into dir and finds its stacks.
func (g *Graph) loadBase(ctx context.Context, commit, dir string) (*base, error) {
	c, err := g.checkout.At(commit, dir)
	if err != nil {
		return nil, err
	}
	standing, settingsErr := settings.Load(c.Root)
	if settingsErr != nil { // the change may be the one that corrects them
		standing = &settings.Settings{}
	}
	b := &base{g, c, stack.NewCatalog(c, standing), map[string]stack.Found{}, settingsErr}
	found, err := b.catalog.Discover(ctx)
	for _, f := range found {
		b.stacks[f.Name] = f
	}
	return b, err
}

// sameSettings reports whether the settings that a node's plan depends on are as they were.
func (b *base) sameSettings(n *Node) bool {
	var then settings.Stack
	if f, ok := b.stacks[n.Name]; ok {
		then = f.Settings
	}
	return b.settingsErr == nil && reflect.DeepEqual(howRun(then), howRun(n.Settings))
}

func howRun(s settings.Stack) settings.Stack {
	if s.Name == s.Dir {
		s.Name, s.Dir = "", ""
	}
	s.DependsOn, s.Artifacts = nil, nil
	return s
}

// sameFiles reports whether the base generates a unit just as the checkout does.
func (b *base) sameFiles(n *Node) bool {
	dir := b.now.Dir(n)
	then, ok := contents(b.checkout, dir)
	now, okNow := contents(b.now.checkout, dir)
	return ok && okNow && maps.Equal(then, now)
}

func contents(c *checkout.Checkout, dir string) (files map[string]string, ok bool) {
	names, err := c.Walk(dir)
	files, ok = map[string]string{}, err == nil
	for _, name := range names {
		if base := path.Base(name); base != config.ManifestFile && !source.IsStateOrPlan(base) {
			data, err := os.ReadFile(c.Abs(name))
			files[name], ok = string(data), ok && err == nil
		}
	}
	return files, ok
}

// deleted returns the stacks that only the base has, other than those that the settings leave out.
func (b *base) deleted() []Deleted {
	g := b.now
	broken := slices.DeleteFunc(slices.Clone(g.Nodes), func(n *Node) bool { return n.Err == nil })
	var all []Deleted
	for _, name := range slices.Sorted(maps.Keys(b.stacks)) {
		f := b.stacks[name]
		deleted := Deleted{Name: name, Dir: b.checkout.Name(f.Dir)}
		// A stack file that cannot be read stands in for its units, here or in the base.
		hidden := f.Origins != nil && slices.ContainsFunc(broken, func(n *Node) bool { return checkout.Within(n.Dir, g.checkout.Abs(deleted.Dir)) })
		hidden = hidden || f.Err != nil && config.HasStackFile(g.checkout.Abs(deleted.Dir))
		if g.byName[name] != nil || hidden || b.catalog.LeavesOut(f.Stack) || g.catalog.LeavesOut(f.Stack) {
			continue
		}
		if known, sketch, err := f.Declared(f.Unit); err == nil && f.Err == nil {
			if known.Backend == "local" && checkout.Within(b.checkout.Root, b.checkout.Abs(known.File())) {
				known = known.WithFile(g.checkout.Abs(known.Key(b.checkout)))
				if stateAddress(b.checkout, sketch).exact() {
					sketch = known
				}
			}
			a := stateAddress(g.checkout, sketch)
			if b.takenOver(a) {
				continue
			}
			if a.exact() {
				deleted.Backend = &known
			}
		}
		all = append(all, deleted)
	}
	return all
}

func (b *base) setSuccessors(ctx context.Context, deleted []Deleted) error {
	if len(deleted) == 0 {
		return nil
	}
	renames, err := stack.FindRenames(ctx, b.catalog, b.now.catalog)
	for _, name := range slices.Sorted(maps.Keys(renames)) {
		for _, predecessor := range renames[name] {
			if i := slices.IndexFunc(deleted, func(d Deleted) bool { return d.Name == predecessor.Name }); i >= 0 && predecessor.IsLikely {
				deleted[i].Successor = name
			}
		}
	}
	return err
}

// takenOver reports whether a stack now has the state at a. Where that has
// gaps, one that was in the base too most likely fills them in another way.
func (b *base) takenOver(a address) bool {
	return !a.blank() && slices.ContainsFunc(b.now.states.fitting(a), func(e *entry) bool {
		_, old := b.stacks[e.node.Name]
		return e.address == a && (a.exact() || !old)
	})
}
