package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/hcl/v2"

	"plangate/internal/checkout"
	"plangate/internal/terragrunt/reference"
)

// The files of Terragrunt's explicit stacks.
const (
	StackFile    = "terragrunt.stack.hcl"
	ValuesFile   = "terragrunt.values.hcl"
	ManifestFile = ".terragrunt-stack-manifest" // in each generated directory
	GeneratedDir = ".terragrunt-stack"

	stackAutoIncludeFile = "terragrunt.autoinclude.stack.hcl"
)

// IsUnitFile reports whether a file of this name makes its directory a unit.
func IsUnitFile(base string) bool { return strings.TrimSuffix(base, ".json") == "terragrunt.hcl" }

// HasStackFile reports whether dir is an explicit stack.
func HasStackFile(dir string) bool { return exists(filepath.Join(dir, StackFile)) }

// An Exclusion is a unit's exclude block, as Terragrunt prints it.
type Exclusion struct {
	If           bool     `json:"if"`
	Actions      []string `json:"actions"`
	Dependencies bool     `json:"exclude_dependencies"`
}

// Covers reports whether the block keeps the unit out of a command.
func (e Exclusion) Covers(command string) bool {
	return e.If && slices.ContainsFunc(e.Actions, func(action string) bool {
		return action == command || action == "all" || action == "all_except_output" && command != "output"
	})
}

// Exclusion returns the unit's exclude block, and whether the files alone tell it.
func (u *Unit) Exclusion() (e Exclusion, known bool) {
	if skip, _ := asString(u.setting("skip")); skip == "true" { // removed in Terragrunt 1.0
		return Exclusion{If: true, Actions: []string{"all"}}, true
	}
	if !u.MayBeExcluded() {
		return e, true
	}
	data, known := toJSON(u.setting("exclude"))
	known = known && json.Unmarshal(data, &e) == nil
	return e, known
}

// A Component is a unit or a stack that a stack file generates.
type Component struct {
	Name     string
	Dir      string // "" if unknown
	Template string // the local directory that it is copied from, or ""
	IsStack  bool
}

// NeedsValues reports whether the stack file in dir is a template for another.
func NeedsValues(dir string) bool {
	body, err := parseFile(filepath.Join(dir, StackFile), unitGrammar)
	return err == nil && needsValues(dir, body)
}

func needsValues(dir string, body *block) bool {
	needs := false
	body.each(func(_ *block, _ string, e expr) {
		needs = needs || slices.ContainsFunc(e.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "values" })
	})
	return needs && !exists(filepath.Join(dir, ValuesFile))
}

// LoadStackFile reads the stack file in dir, with its includes and its autoinclude file. names are the files that it reads.
// If it has a block or attribute that the static model does not cover, one of components has no Dir.
func LoadStackFile(dir, root string) (components []Component, names []Name, err error) {
	f := &family{root: root, read: map[string]*Unit{}, isStackFile: true}
	f.unit = &Unit{Dir: dir, family: f}
	if f.unit.own, err = f.unit.open(filepath.Join(dir, StackFile)); err != nil {
		return nil, nil, err
	}
	file := f.unit.own
	// Terragrunt evaluates all these bodies with the stack file's locals and directory.
	bodies, isComplete := []*block{file.body}, true
	var paths []string
	for _, b := range file.body.all("include") {
		path, isKnown := file.text(b.attrs["path"])
		if isComplete = isComplete && isKnown; isKnown {
			paths = append(paths, checkout.Join(dir, path))
		}
	}
	if auto := filepath.Join(dir, stackAutoIncludeFile); exists(auto) {
		paths = append(paths, auto)
	}
	for _, path := range paths {
		included, err := f.unit.open(path)
		if err != nil {
			return nil, nil, err
		}
		bodies = append(bodies, included.body)
	}
	for _, body := range bodies {
		isComplete = isComplete && listUnknownItems(reference.StackConfig, body, "") == nil
		for _, b := range body.blocks {
			file.scan(b.without("source", "path"), dir)
			if b.kind == "unit" || b.kind == "stack" {
				added := newComponent(file, b)
				components = slices.DeleteFunc(components, func(c Component) bool { return c.Name == added.Name && c.IsStack == added.IsStack })
				components = append(components, added)
			}
		}
	}
	if !isComplete {
		components = append(components, Component{})
	}
	return components, f.names.sorted(), f.err
}

func newComponent(file *unitFile, b *block) Component {
	dir, settings := file.unit.Dir, file.settings(b)
	c := Component{Name: b.name(), IsStack: b.kind == "stack"}
	if source, isKnown := asString(member(settings, "source")); isKnown {
		root, subdirectory, isLocal := parseLocalSource(dir, applySourceMap(source, getTerragruntVariable("SOURCE_MAP")))
		if template := filepath.Join(root, subdirectory); isLocal && isDir(template) {
			c.Template = template
		}
	}
	placement := member(settings, "no_dot_terragrunt_stack")
	if path, isKnown := asString(member(settings, "path")); isKnown && placement.IsKnown() && listUnknownItems(reference.StackConfig, b, b.kind+".") == nil {
		c.Dir = filepath.Join(dir, GeneratedDir, path)
		if isBeside, _ := asString(placement); isBeside == "true" {
			c.Dir = filepath.Join(dir, path)
		}
	}
	return c
}
