package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"plangate/internal/state"
	"plangate/internal/value"
)

// A Backend is a backend as the configuration declares it.
type Backend struct {
	Type   string // "" if even that is unknown
	Config value.Map
	Known  bool // Config is complete
	// Sketch has the settings that identify the state, with a Gap for each unknown part.
	Sketch value.Map
}

func newBackend(kind string, settings cty.Value) Backend {
	b := Backend{Type: kind, Config: value.Map{}, Known: kind != "" && settings.IsWhollyKnown()}
	b.Sketch = b.Config
	if !settings.IsKnown() || settings.IsNull() || !settings.Type().IsObjectType() && !settings.Type().IsMapType() {
		return b
	}
	for name, v := range settings.AsValueMap() {
		if data, ok := toJSON(v); ok {
			b.Config[name] = data
		}
	}
	return b
}

// sketch fills in Sketch, given a way to sketch one setting.
func (b *Backend) sketch(setting func(name string) string) {
	b.Sketch = maps.Clone(b.Config)
	for _, name := range state.Identifying {
		if _, known := b.Config[name]; !known && !b.Known {
			if text := setting(name); text != "" {
				b.Sketch[name] = value.String(text)
			}
		}
	}
}

// Backend returns the root module's backend, and whether it declares one.
func (m *Module) Backend() (Backend, bool) { return m.backendIn(m.body) }

func (s *scope) backendIn(body *block) (Backend, bool) {
	var last *block
	for _, settings := range body.all("terraform") {
		for _, b := range settings.blocks {
			if b.kind == "backend" || b.kind == "cloud" {
				last = b
			}
		}
	}
	switch {
	case last == nil:
		return Backend{Type: "local", Config: value.Map{}, Known: true}, false
	case last.kind == "cloud":
		return newBackend("cloud", s.settings(last)), true
	}
	backend := newBackend(last.name(), s.settings(last))
	backend.sketch(func(name string) string { return s.sketch(last.attrs[name]) })
	return backend, true
}

// ReadValues reads a file of plain assignments: variables or backend settings.
func ReadValues(path string) (value.Map, error) {
	body, err := parseFile(path, nil)
	if err != nil {
		return nil, err
	}
	values := value.Map{}
	for name, e := range body.attrs {
		v, _ := e.Value(nil) // the engine reports what is not a constant
		if data, ok := toJSON(v); ok {
			values[name] = data
		}
	}
	return values, nil
}

// IsAutoVarFile reports whether an engine loads variables from a file of this name unasked.
func IsAutoVarFile(base string) bool {
	base = strings.TrimSuffix(base, ".json")
	return base == "terraform.tfvars" || strings.HasSuffix(base, ".auto.tfvars")
}

// LockedVersions returns a lock file's providers and versions, without their hashes.
func LockedVersions(src []byte) string {
	body, err := parse(src, "lock.hcl", nil)
	if err != nil {
		return string(src)
	}
	var lines []string
	for _, b := range body.all("provider") {
		if e := b.attrs["version"]; e != nil {
			v, _ := e.Value(nil)
			version, _ := asString(v)
			// The engines name the same provider under different hosts.
			_, provider, _ := strings.Cut(b.name(), "/")
			lines = append(lines, provider+" "+version)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
