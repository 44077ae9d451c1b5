package config

import (
	"maps"
	"slices"

	"plangate/internal/value"
)

// expandStackDependency returns d, or one Dependency for each unit if Terragrunt fetches d from an explicit stack.
// A key of the mocks that names no unit gives a Dependency that is never fetched.
func (u *Unit) expandStackDependency(d *Dependency) (dependencies []*Dependency) {
	if d.Dir == "" || !d.Fetched() || d.namesUnitFile || u.family.isStackFile || !HasStackFile(d.Dir) {
		return []*Dependency{d}
	}
	components, _, err := LoadStackFile(d.Dir, u.family.root)
	unitDirs := map[string]string{}
	for _, component := range components {
		if !component.IsStack {
			unitDirs[component.Name] = component.Dir
		}
	}
	if err != nil || len(unitDirs) == 0 || slices.Contains(slices.Collect(maps.Values(unitDirs)), "") {
		return []*Dependency{d}
	}
	memberNames := slices.Concat(slices.Collect(maps.Keys(unitDirs)), slices.Collect(maps.Keys(d.Mocks)))
	slices.Sort(memberNames)
	for _, name := range slices.Compact(memberNames) {
		expanded := *d
		expanded.StackDir, expanded.Member, expanded.Mocks = d.Dir, name, value.Members(d.Mocks[name])
		if expanded.Skipped = unitDirs[name] == ""; !expanded.Skipped {
			expanded.Dir, expanded.Sketch = unitDirs[name], unitDirs[name]
		}
		dependencies = append(dependencies, &expanded)
	}
	return dependencies
}
