package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"plangate/internal/checkout"
	"plangate/internal/terragrunt/reference"
)

// UnitFile returns the Terragrunt configuration in dir, or "".
func UnitFile(dir string) string {
	for _, name := range []string{"terragrunt.hcl.json", "terragrunt.hcl"} {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

// IsTerragruntFile reports whether a file is HCL with nothing but Terragrunt's settings in it.
func IsTerragruntFile(path string) bool {
	if filepath.Ext(path) != ".hcl" {
		return false
	}
	body, err := parseFile(path, unitGrammar)
	if err != nil {
		return false
	}
	names := slices.Collect(maps.Keys(body.attrs))
	for _, b := range body.blocks {
		names = append(names, b.kind)
	}
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		_, isBlock := unitGrammar[""][name]
		return !isBlock && name != "inputs" && !slices.Contains(exposedNames, name)
	})
}

// A Unit is a Terragrunt unit, or a file that one reads with read_terragrunt_config.
type Unit struct {
	Dir string

	own          *unitFile
	includes     []*unitFile
	autoInclude  *unitFile // nil if there is none; it overrides own
	dependencies []*Dependency
	family       *family
	rendered     cty.Value // what "terragrunt render" said, if it was asked
}

// A family is a unit and all that it reads.
type family struct {
	unit       *Unit
	root       string // of the repository
	read       map[string]*Unit
	names      names
	unresolved bool // the path of some include or read is unknown
	err        error

	files        []*unitFile
	isStackFile  bool         // unit is a stack file and not a unit
	unknownItems []string     // the blocks and attributes whose handling is reference.Rendered
	replay       *replayState // nil except within FindMismatches

	ignoresEnvironment bool
}

type unitFile struct {
	*scope
	unit     *Unit
	body     *block
	path     string
	label    string // of the include block that brought it in
	strategy string
}

// autoIncludeFile is the file that a stack file's autoinclude block adds to a unit.
const autoIncludeFile = "terragrunt.autoinclude.hcl"

// ErrMissingInclude is wrapped by the error for an include block whose path names no file.
var ErrMissingInclude = errors.New("does not exist")

// LoadUnit reads the Terragrunt unit in dir. root is the repository's root.
func LoadUnit(dir, root string) (*Unit, error) {
	return loadUnit(dir, &family{root: root})
}

// LoadUnitForAnyEnvironment is LoadUnit with every get_env call unknown.
func LoadUnitForAnyEnvironment(dir, root string) (*Unit, error) {
	return loadUnit(dir, &family{root: root, ignoresEnvironment: true})
}

func loadUnit(dir string, f *family) (*Unit, error) {
	f.unit, f.read = &Unit{Dir: dir, family: f}, map[string]*Unit{}
	if err := f.unit.load(UnitFile(dir)); err != nil {
		return nil, err
	}
	return f.unit, f.err
}

func (u *Unit) load(path string) error {
	var err error
	if u.own, err = u.open(path); err != nil {
		return err
	}
	for _, b := range u.own.body.all("include") {
		target, ok := u.own.text(b.attrs["path"])
		if !ok {
			u.family.unresolved = true
			continue
		}
		target = checkout.Join(u.Dir, target)
		if !exists(target) {
			return fmt.Errorf("%s includes %s, which %w; correct the path", path, target, ErrMissingInclude)
		}
		strategy, _ := u.own.text(b.attrs["merge_strategy"])
		if err := u.include(target, b.name(), cmp.Or(strategy, "shallow")); err != nil {
			return err
		}
	}
	if auto := filepath.Join(u.Dir, autoIncludeFile); IsUnitFile(filepath.Base(path)) && exists(auto) {
		if u.autoInclude, err = u.open(auto); err != nil {
			return err
		}
		u.family.unresolved = u.family.unresolved || u.lacksInclude()
	}
	for _, file := range u.files() {
		file.scanAll()
		u.family.unknownItems = append(u.family.unknownItems, listUnknownItems(reference.Config, file.body, "")...)
	}
	u.dependencies = u.declaredDependencies()
	return nil
}

func (u *Unit) include(path, label, strategy string) error {
	file, err := u.open(path)
	if err == nil {
		file.label, file.strategy = label, strategy
		u.includes = append(u.includes, file)
	}
	return err
}

func (u *Unit) open(path string) (*unitFile, error) {
	body, err := parseFile(path, unitGrammar)
	if err != nil {
		return nil, err
	}
	u.family.names.add(Name{Path: path, Read: true})
	file := &unitFile{unit: u, body: body, path: path}
	file.scope = newScope(file, filepath.Dir(path), body, &u.family.names)
	u.family.files = append(u.family.files, file)
	return file, nil
}

// scanAll notes the file's names, and loads what it reads.
func (f *unitFile) scanAll() {
	body := &block{attrs: f.body.attrs}
	for _, b := range f.body.blocks {
		switch b.kind {
		case "terraform":
			body.blocks = append(body.blocks, b.without("source"))
		case "include", "dependency", "dependencies", "remote_state":
		default:
			body.blocks = append(body.blocks, b)
		}
	}
	f.scan(body, f.unit.family.unit.Dir, f.dir)
	f.body.each(func(_ *block, _ string, e expr) {
		visit(e, func(node expr) {
			if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && call.Name == readConfig && len(call.Args) > 0 {
				f.eval(call, nil)
				if _, known := f.text(call.Args[0]); !known && !f.fails(call.Args[0]) {
					f.unit.family.unresolved = true
				}
			}
		})
	})
}

// fails reports whether evaluating e is certain to be an error, as inside try().
func (f *unitFile) fails(e expr) bool {
	outcome, _ := f.text(&hclsyntax.FunctionCallExpr{Name: "can", Args: []expr{e}})
	return outcome == "false"
}

// files returns the unit's files in ascending precedence.
func (u *Unit) files() []*unitFile {
	files := append(slices.Clone(u.includes), u.own)
	if u.autoInclude != nil {
		files = append(files, u.autoInclude)
	}
	return files
}

// merged returns the files that make up the unit, weakest first.
func (u *Unit) merged() []*unitFile {
	return slices.DeleteFunc(u.files(), func(f *unitFile) bool { return f.strategy == "no_merge" })
}

func (u *Unit) mergesDeeply() bool {
	return slices.ContainsFunc(u.includes, func(f *unitFile) bool { return f.strategy == "deep" })
}

// lacksInclude reports whether the unit has an include that is not loaded: one with an unknown path, or one in its autoinclude file.
func (u *Unit) lacksInclude() bool {
	return len(u.includes) < len(u.own.body.all("include")) || u.autoInclude != nil && len(u.autoInclude.body.all("include")) > 0
}

// render returns a part of what "terragrunt render" said; null if it was not asked.
func (u *Unit) render(steps ...string) cty.Value {
	if u.rendered == cty.NilVal {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	v := u.rendered
	for _, step := range steps {
		v = member(v, step)
	}
	return v
}

// setting returns the value of an attribute, or of a block as an object; null if
// there is none. An inner name picks one attribute of a block, which merge one by one.
func (u *Unit) setting(name string, inner ...string) cty.Value {
	if v := u.declared(name, inner...); u.rendered == cty.NilVal || v.IsWhollyKnown() && (!u.prefersRender() || u.dependsOnCommand(name, inner...)) {
		return v
	}
	return u.render(append([]string{name}, inner...)...)
}

// dependsOnCommand reports whether a setting may differ between plan and render.
func (u *Unit) dependsOnCommand(name string, inner ...string) (depends bool) {
	for _, f := range u.merged() {
		f.body.only(name).each(func(_ *block, attr string, e expr) {
			depends = depends || (inner == nil || attr == inner[0]) && definition{f, e}.asksCommand()
		})
	}
	return depends
}

// declared is setting as far as the files alone tell.
func (u *Unit) declared(name string, inner ...string) cty.Value {
	var found []cty.Value
	for _, f := range u.merged() {
		if e := f.body.attrs[name]; e != nil && inner == nil {
			found = append(found, f.eval(e, nil))
		}
		for _, b := range f.body.all(name) {
			if inner == nil {
				found = append(found, f.settings(b))
			} else if e := b.attrs[inner[0]]; e != nil {
				found = append(found, f.eval(e, nil))
			}
		}
	}
	switch {
	case u.lacksInclude():
		return cty.DynamicVal
	case len(found) == 0:
		return cty.NullVal(cty.DynamicPseudoType)
	case len(found) > 1 && u.mergesDeeply() && !found[len(found)-1].Type().IsPrimitiveType():
		return cty.DynamicVal
	}
	return found[len(found)-1]
}

// Names returns the unit's configuration files and what they may refer to on disk.
func (u *Unit) Names() []Name {
	if source, isKnown := asString(u.resolveSource()); isKnown {
		if archive, _, isLocal := parseLocalSource(u.Dir, source); isLocal && exists(archive) && !isDir(archive) {
			u.family.names.add(Name{Path: archive, Read: true})
		}
	}
	return u.family.names.sorted()
}

// Unresolved reports whether the unit includes or reads a file whose path only Terragrunt can work out.
func (u *Unit) Unresolved() bool { return u.family.unresolved }
