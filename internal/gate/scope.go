package gate

import (
	"os"
	"path/filepath"
	"slices"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/source"
	"plangate/internal/state"
	"plangate/internal/store"
)

// baseScope returns what belongs to the stack's source whatever its modules say.
func (d *draft) baseScope() source.Scope {
	c := d.Checkout
	var scope source.Scope
	scope.AddDirs(c, d.stack.Dir)
	scope.AddArtifacts(c, c.Root, d.Settings.Artifacts)
	scope.AddArtifacts(c, d.stack.Dir, d.stack.Settings.Artifacts)
	if dir, ok := d.Store.(store.Dir); ok {
		scope.Skip = append(scope.Skip, c.Name(string(dir)))
	}
	scope.AddNames(c, d.stack.Names(d.unit, d.userArgs)...)
	for _, file := range d.reading {
		scope.AddNames(c, config.Name{Path: file, Read: true})
	}
	return scope
}

// scopeBefore returns what can be told of the source from the checkout alone.
func (d *draft) scopeBefore() (source.Scope, error) {
	scope, dir := d.baseScope(), d.stack.Dir
	if d.unit != nil {
		if _, dir = d.unit.Source(); dir == "" {
			return scope, nil
		}
	}
	root, err := config.LoadModule(dir, config.Options{Terraform: d.engine.Name == engine.Terraform, IsCopied: d.unit != nil})
	if err != nil {
		return scope, err
	}
	scope.AddDirs(d.Checkout, root.Dirs()...)
	scope.AddNames(d.Checkout, root.Names()...)
	return scope, nil
}

// scopeAfter returns the source as the plan's variables and working directory show it.
func (d *draft) scopeAfter() source.Scope {
	c, scope := d.Checkout, d.baseScope()
	for _, dir := range d.root.Dirs() {
		for _, origin := range d.origins(dir) {
			if _, err := os.Stat(origin); !checkout.IsAbsent(err) && !checkout.Within(d.workdir.DataDir(), dir) {
				scope.AddDirs(c, origin)
			}
		}
	}
	names := d.root.Names()
	for _, file := range d.args.Values("var-file") { // with those that Terragrunt added
		names = append(names, config.Name{Path: checkout.Join(d.workdir.Dir, file), Read: true})
	}
	for _, name := range names {
		for _, name.Path = range d.origins(name.Path) {
			scope.AddNames(c, name)
		}
	}
	for _, dir := range d.caches(d.workdir) {
		scope.Skip = append(scope.Skip, c.Name(dir))
	}
	locations := []*state.Location{&d.backend}
	for _, u := range d.upstreams {
		locations = append(locations, u.Location)
	}
	for _, l := range locations {
		if l != nil && l.Backend == "local" {
			scope.Skip = append(scope.Skip, l.Key(c))
		}
	}
	return scope
}

// caches returns the directories that the engine fills for itself, wherever its environment has put them.
func (v *visit) caches(w engine.Workdir) []string {
	dirs := []string{w.DataDir(), w.Env.Get(cacheVariable)}
	if v.unit != nil {
		dirs = append(dirs, v.unit.Env(cacheVariable)...) // it may be set for init alone
	}
	for i, dir := range dirs {
		dirs[i] = checkout.Join(w.Dir, dir)
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return checkout.Within(dir, w.Dir) })
}

// origins returns where in the checkout a path of the working directory may
// have come from. Terragrunt copies the source, and the unit's own files over it.
func (d *draft) origins(path string) []string {
	download := d.workRoot(d.workdir)
	if download == d.stack.Dir || !checkout.Within(download, path) {
		return []string{path}
	}
	var origins []string
	if rel, err := filepath.Rel(d.workdir.Dir, path); err == nil && filepath.IsLocal(rel) {
		origins = append(origins, filepath.Join(d.stack.Dir, rel))
	}
	if copied, _ := d.unit.Source(); copied != "" {
		rel, _ := filepath.Rel(download, path)
		origins = append(origins, filepath.Join(copied, rel))
	}
	return origins
}
