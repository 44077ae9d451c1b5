package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"

	"plangate/internal/checkout"
	"plangate/internal/terragrunt/reference"
)

// Binary returns the engine that the unit asks for, or "".
func (u *Unit) Binary() string {
	binary, _ := asString(u.setting("terraform_binary"))
	return binary
}

// RemoteState returns the unit's remote_state, and whether it has one.
func (u *Unit) RemoteState() (Backend, bool) {
	v := u.setting("remote_state")
	kind, _ := asString(member(v, "backend"))
	backend := newBackend(kind, removeTerragruntKeys(kind, member(v, "config")))
	backend.sketch(func(name string) string {
		text := Gap
		for _, f := range u.merged() {
			for _, b := range f.body.all("remote_state") {
				if sketch := f.sketch(b.attrs["config"], name); sketch != "" || text == Gap {
					text = sketch
				}
			}
		}
		return text
	})
	return backend, !v.IsNull()
}

// removeTerragruntKeys returns settings without the keys that Terragrunt does not pass to the backend of type backendType.
func removeTerragruntKeys(backendType string, settings cty.Value) cty.Value {
	if !settings.IsKnown() || settings.IsNull() || !settings.Type().IsObjectType() && !settings.Type().IsMapType() {
		return settings
	}
	values := settings.AsValueMap()
	maps.DeleteFunc(values, func(key string, _ cty.Value) bool {
		return reference.FindItem(reference.BackendKey, backendType+"."+key).Handling == reference.Unset
	})
	return cty.ObjectVal(values)
}

// Backend returns the backend that the unit sets or generates, and whether it does.
func (u *Unit) Backend() (Backend, bool) {
	if b, ok := u.RemoteState(); ok {
		return b, true
	}
	for _, generated := range u.listGeneratedFiles() {
		if body, err := parse([]byte(generated.contents), "generated.tf", nil); err == nil {
			if backend, ok := generated.file.backendIn(body); ok {
				backend.Config = maps.Clone(backend.Config)
				maps.DeleteFunc(backend.Config, func(_ string, v jsontext.Value) bool { return strings.Contains(string(v), Gap) })
				backend.Known = backend.Known && len(backend.Config) == len(backend.Sketch)
				return backend, true
			}
		}
	}
	return Backend{}, false
}

// Env returns the values that the unit gives to a variable of the engine's environment, for any command.
func (u *Unit) Env(name string) []string {
	var values []string
	for _, f := range u.merged() {
		for _, b := range f.body.all("terraform", "extra_arguments") {
			values = append(values, strs(member(member(f.settings(b), "env_vars"), name))...)
		}
	}
	return values
}

// NeedsRender reports whether something that a plan must record is known only to Terragrunt.
func (u *Unit) NeedsRender() bool {
	return u.prefersRender() || !u.resolveSource().IsKnown() || !u.setting("terraform_binary").IsKnown() ||
		slices.ContainsFunc(u.dependencies, func(d *Dependency) bool { return !d.Known })
}

// Adopt takes in what "terragrunt render --json" printed for the unit.
func (u *Unit) Adopt(rendered []byte) error {
	if u.rendered = fromJSONValue(rendered); !u.rendered.IsKnown() {
		return fmt.Errorf("cannot parse the output of terragrunt render for %s; use a supported Terragrunt release", u.Dir)
	}
	u.dependencies = u.declaredDependencies()
	return nil
}

// Includes returns the files that the unit includes.
func (u *Unit) Includes() []string {
	var paths []string
	for _, f := range u.includes {
		paths = append(paths, f.path)
	}
	return paths
}

// Order returns the directories in the unit's dependencies blocks, which only come first.
func (u *Unit) Order() []string {
	var dirs []string
	for _, f := range u.merged() {
		for _, b := range f.body.all("dependencies") {
			for _, path := range strs(member(f.settings(b), "paths")) {
				dirs = append(dirs, checkout.Join(u.Dir, path))
			}
		}
	}
	return dirs
}

// MayBeExcluded reports whether the unit has an exclude block.
func (u *Unit) MayBeExcluded() bool {
	return slices.ContainsFunc(u.merged(), func(f *unitFile) bool { return len(f.body.all("exclude")) > 0 })
}

// IsTemplate reports whether the unit needs values that no stack file has given it.
func (u *Unit) IsTemplate() bool { return needsValues(u.Dir, u.own.body) }

// GeneratesCode reports whether the unit generates files of its own. A file with no include may be a root.
func (u *Unit) GeneratesCode() bool {
	return len(u.own.body.all("generate")) > 0 && len(u.includes) > 0
}

// Input returns what the unit gives to a variable, or cty.NilVal if it gives nothing.
func (u *Unit) Input(name string) cty.Value {
	for _, f := range u.merged() {
		for _, b := range f.body.all("terraform", "extra_arguments") {
			if b.attrs["required_var_files"] != nil || b.attrs["optional_var_files"] != nil {
				return cty.DynamicVal
			}
		}
	}
	for _, f := range slices.Backward(u.merged()) {
		if e := f.body.attrs["inputs"]; e != nil {
			if v := member(f.remember("inputs", func() cty.Value { return f.eval(e, nil) }), name); !v.IsNull() {
				return v
			}
		}
	}
	return cty.NilVal
}
