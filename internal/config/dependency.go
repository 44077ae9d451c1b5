package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"plangate/internal/checkout"
	"plangate/internal/value"
)

// A Dependency is a Terragrunt dependency block.
type Dependency struct {
	Name string
	Dir  string // of the upstream unit; "" if unknown
	// Sketch is Dir with a Gap for each unknown part.
	Sketch string
	Known  bool // all the fields are
	// StackDir is set if the block points at an explicit stack. The block then gives one Dependency
	// for each unit of that stack, whose outputs are those under the key Member.
	StackDir, Member string

	Disabled bool
	Skipped  bool      // skip_outputs
	Mocks    value.Map // those that a plan may use; nil if there are none
	Strategy string    // "", "no_merge", "shallow" or "deep_map_only"

	namesUnitFile bool // config_path is a unit's file, so a stack file beside it is not meant
}

// Fetched reports whether Terragrunt reads the upstream's outputs.
func (d *Dependency) Fetched() bool { return !d.Disabled && !d.Skipped }

func newDependency(name, unitDir string, settings cty.Value) *Dependency {
	d := &Dependency{Name: name, Known: true}
	get := func(attr string) cty.Value {
		v := member(settings, attr)
		d.Known = d.Known && v.IsWhollyKnown()
		return v
	}
	text := func(attr string) string {
		text, _ := asString(get(attr))
		return text
	}
	if target := text("config_path"); target != "" {
		if d.Dir = checkout.Join(unitDir, target); strings.Contains(filepath.Base(d.Dir), ".hcl") && !isDir(d.Dir) {
			d.Dir, d.namesUnitFile = filepath.Dir(d.Dir), IsUnitFile(filepath.Base(d.Dir))
		}
	}
	d.Disabled = text("enabled") == "false"
	d.Skipped = text("skip_outputs") == "true"
	if d.Strategy = text("mock_outputs_merge_strategy_with_state"); d.Strategy == "" && text("mock_outputs_merge_with_state") == "true" {
		d.Strategy = "shallow"
	}
	if allowed := strs(get("mock_outputs_allowed_terraform_commands")); d.Disabled || len(allowed) == 0 || slices.Contains(allowed, "plan") {
		if mocks := get("mock_outputs"); !mocks.IsNull() {
			d.Mocks = toMap(mocks)
		}
	}
	return d
}

// A definition is an expression in one of a unit's files.
type definition struct {
	file *unitFile
	expr expr
}

// asksCommand reports whether the value may differ between a plan and another command.
func (d definition) asksCommand() bool {
	w := newWalker()
	w.need(d.file.scope, nil, d.expr, nil)
	return w.asksCommand
}

func (u *Unit) declaredDependencies() []*Dependency {
	names := slices.Collect(maps.Keys(members(u.render("dependency"))))
	for _, f := range u.files() {
		for _, b := range f.body.all("dependency") {
			names = append(names, b.name())
		}
	}
	slices.Sort(names)
	var all []*Dependency
	for _, name := range slices.Compact(names) {
		all = append(all, u.expandStackDependency(u.dependency(name))...)
	}
	return all
}

// dependency works a dependency out from the files. Terragrunt's render fills
// only the gaps, since it evaluates them for a command other than plan.
func (u *Unit) dependency(name string) *Dependency {
	attrs, merges := map[string][]definition{}, u.lacksInclude() // strongest first
	for _, f := range slices.Backward(u.files()) {
		for _, b := range f.body.all("dependency") {
			if b.name() == name && (len(attrs) == 0 || f.strategy == "deep") {
				merges = merges || len(attrs) > 0
				for attr, e := range b.attrs {
					attrs[attr] = append(attrs[attr], definition{f, e})
				}
			}
		}
	}
	rendered := members(u.render("dependency", name))
	if skip, ok := rendered["skip"]; ok {
		rendered["skip_outputs"] = skip
	}
	settings := maps.Clone(rendered)
	for attr, definitions := range attrs {
		v := definitions[0].file.eval(definitions[0].expr, nil)
		// How the mock settings of several blocks combine is for Terragrunt to say.
		if merges && strings.HasPrefix(attr, "mock_") && (len(definitions) > 1 || v.Type().IsPrimitiveType() || u.lacksInclude()) {
			v = cty.DynamicVal
		}
		if v.IsWhollyKnown() && !u.prefersRender() || len(rendered) == 0 || slices.ContainsFunc(definitions, definition.asksCommand) {
			settings[attr] = v
		}
	}
	d := newDependency(name, u.Dir, cty.ObjectVal(settings))
	if d.Sketch = d.Dir; d.Dir == "" && attrs["config_path"] != nil {
		target := attrs["config_path"][0]
		if d.Sketch = target.file.sketch(target.expr); !strings.HasPrefix(d.Sketch, Gap) {
			d.Sketch = checkout.Join(u.Dir, d.Sketch)
		}
	}
	return d
}

// Dependencies returns the unit's dependency blocks, with those of the files that it reads.
func (u *Unit) Dependencies() []*Dependency {
	all := slices.Clone(u.dependencies)
	for _, path := range slices.Sorted(maps.Keys(u.family.read)) {
		if read := u.family.read[path]; read != nil {
			all = append(all, read.dependencies...)
		}
	}
	return all
}

// trace starts a walk from all that Terragrunt acts on, other than inputs.
func (u *Unit) trace(w *walker) {
	w.uses.Unsure = w.uses.Unsure || u.family.unresolved
	for _, f := range u.merged() {
		f.needRest(w)
	}
}

func (f *unitFile) needRest(w *walker) {
	if !w.first(f.scope, "rest", nil) {
		return
	}
	body := f.body.without("inputs")
	body.blocks = slices.DeleteFunc(slices.Clone(body.blocks), func(b *block) bool { return b.kind == "locals" })
	body.each(func(_ *block, _ string, e expr) { w.need(f.scope, nil, e, nil) })
}

func (u *Unit) needInputs(w *walker, p path) { needInputs(w, u.merged(), p) }

func needInputs(w *walker, files []*unitFile, p path) {
	var inputs []expr
	for _, f := range files {
		inputs = append(inputs, f.body.attrs["inputs"])
		if f.strategy == "deep" { // a later file adds to a value, and does not replace it
			w.need(f.scope, nil, f.body.attrs["inputs"], p)
		}
	}
	w.needMerged(p, inputs, func(i int) (*scope, bindings) { return files[i].scope, nil })
}

func (f *unitFile) follow(w *walker, ref path) {
	switch root, rest := ref[0], ref[1:]; root {
	case "local":
		w.local(f.scope, rest)
	case "dependency":
		f.unit.followDependency(w, rest)
	case "include":
		for _, file := range f.unit.includes {
			if step, inner := rest.take(); file.label == "" {
				followConfig(w, []*unitFile{file}, rest)
			} else if step == file.label || !isKey(step) {
				followConfig(w, []*unitFile{file}, inner)
			}
		}
	}
}

func (u *Unit) followDependency(w *walker, ref path) {
	step, rest := ref.take()
	for _, d := range u.dependencies {
		use, isUsed := outputsUse(rest)
		if d.Member != "" && len(use) > 0 {
			use, isUsed = use[1:], isUsed && use[0] == d.Member
		}
		if isUsed && (step == d.Name || !isKey(step)) {
			w.uses.dependencies[d] = append(w.uses.dependencies[d], use)
		}
	}
}

func (f *unitFile) followRead(w *walker, target cty.Value, p path) {
	if path, ok := asString(target); ok { // one that is unknown has left the family unresolved
		if u := f.readUnit(path); u != nil {
			followConfig(w, u.merged(), p)
		}
	}
}

// followConfig needs part of a configuration that is used as a value: one included file, or all the files of a unit.
func followConfig(w *walker, files []*unitFile, ref path) {
	main := files[0]
	if len(files) > 1 {
		main = main.unit.own
	}
	if !w.first(main.scope, "config", ref) {
		return
	}
	step, rest := ref.take()
	if step == "locals" || !isKey(step) {
		w.local(main.scope, rest)
	}
	if step == "inputs" || !isKey(step) {
		needInputs(w, files, rest)
	}
	if step == "dependency" || !isKey(step) {
		main.unit.followDependency(w, rest)
	}
	if step != "locals" && step != "inputs" && step != "dependency" {
		for _, f := range files {
			f.needRest(w)
		}
	}
}
