package plan

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"plangate/internal/marked"
	"plangate/internal/state"
	"plangate/internal/value"
)

// A Future is what an apply will make of a value that other stacks can read:
// an output or an SSM parameter.
type Future struct {
	Name      string `json:"name"`
	Parameter bool   `json:"parameter,omitzero"`
	Region    string `json:"region,omitempty"` // of a parameter, if the provider says

	Value     jsontext.Value `json:"value,omitzero"`   // its known parts
	Unknown   jsontext.Value `json:"unknown,omitzero"` // the engine's marks on the rest; empty if there is none
	Type      jsontext.Value `json:"type,omitzero"`
	Sensitive bool           `json:"sensitive,omitzero"` // wholly or in part
	// Marked is the value with its marks, if only a part is sensitive.
	Marked *marked.Value `json:"marked,omitzero"`

	New  bool `json:"new,omitzero"`  // there is no such value yet
	Same bool `json:"same,omitzero"` // it is listed only because it is Torn
	Torn bool `json:"torn,omitzero"` // it comes from something that is replaced or deleted
}

// Removed reports whether the value will be gone.
func (f Future) Removed() bool { return f.Value == nil && f.Unknown == nil }

// Key tells an output from a parameter of the same name.
func (f Future) Key() string { return ValueKey(f.Name, f.Parameter) }

// ValueKey returns the Key of the value of a name.
func ValueKey(name string, parameter bool) string {
	if parameter {
		return "ssm:" + name
	}
	return name
}

// Alters returns the keys of the futures that change a value.
func Alters(futures []Future) (keys []string) {
	for _, f := range futures {
		if !f.Same {
			keys = append(keys, f.Key())
		}
	}
	return keys
}

// Futures returns the values that the plan alters, or takes the ground from.
// madeOf returns the resource blocks behind a block.
func (p *Plan) Futures(madeOf func(block string) []string) []Future {
	torn := map[string]bool{}
	var lost []byte // the attributes of all that is destroyed
	for _, rc := range p.doc.ResourceChanges {
		if rc.Mode != tfjson.DataResourceMode && rc.Type != state.ParameterType && classify(rc.Change.Actions).Destructive() {
			torn[Block(rc.Address)], lost = true, append(lost, rc.Change.Before...)
		}
	}
	var futures []Future
	add := func(f Future, block string, before jsontext.Value) {
		if before = nonNull(before); !anyTrue(f.Unknown) {
			f.Unknown = nil
		}
		f.Value = nonNull(f.Value)
		f.New, f.Same = before == nil, f.Unknown == nil && value.Equal(before, f.Value)
		if len(torn) > 0 && before != nil {
			// No one sign is enough: a region's name is in every resource, and a block has many instances.
			held := holds(lost, before)
			stands := slices.ContainsFunc(madeOf(block), func(block string) bool { return torn[block] })
			f.Torn = held && stands || !f.Same && (held || stands)
		}
		if !f.Same || f.Torn {
			futures = append(futures, f)
		}
	}
	for _, e := range p.ListEntries() {
		if e.Kind != OutputEntry {
			continue
		}
		f := Future{Name: e.Address, Value: e.raw.After, Unknown: e.raw.AfterUnknown, Type: p.doc.PlannedValues.typeOf(e.Address)}
		if f.Sensitive = e.HasMarks() && e.GetAfter().ContainsSensitive(); f.Sensitive && !e.GetAfter().IsSensitive() {
			f.Marked = e.GetAfter()
		}
		add(f, e.GetBlock(), e.raw.Before)
	}
	p.parameterFutures(add)
	return futures
}

// parameterFutures joins on name and region, since a parameter may pass from one resource to another.
func (p *Plan) parameterFutures(add func(f Future, block string, before jsontext.Value)) {
	type sides struct {
		future Future
		block  string
		before jsontext.Value
	}
	byName := map[string]*sides{}
	at := func(attrs value.Map, address string) *sides {
		name, region := value.Text(attrs["name"]), value.Text(attrs["region"])
		if byName[name+" "+region] == nil {
			byName[name+" "+region] = &sides{future: Future{Name: name, Parameter: true, Region: region, Sensitive: true}}
		}
		byName[name+" "+region].block = Block(address)
		return byName[name+" "+region]
	}
	for _, rc := range p.doc.ResourceChanges {
		action := classify(rc.Change.Actions)
		if rc.Mode == tfjson.DataResourceMode || rc.Type != state.ParameterType || action == "" || action == Forget {
			continue
		}
		before, after, unknown := value.Members(rc.Change.Before), value.Members(rc.Change.After), value.Members(rc.Change.AfterUnknown)
		if value.Text(before["name"]) != "" {
			at(before, rc.Address).before = parameterValue(before)
		}
		if value.Text(after["name"]) == "" {
			continue
		}
		s := at(after, rc.Address)
		s.future.Value = parameterValue(after)
		switch {
		case s.future.Value != nil:
		case action == Update && !anyTrue(unknown["version"]) && value.Text(after["value_wo_version"]) != "" && value.Equal(before["value_wo_version"], after["value_wo_version"]):
			s.before = nil // a write-only value that stays
		default:
			s.future.Unknown = jsontext.Value("true")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byName)) {
		add(byName[key].future, byName[key].block, byName[key].before)
	}
}

func parameterValue(attrs value.Map) jsontext.Value {
	for _, name := range []string{"insecure_value", "value"} {
		if value.Text(attrs[name]) != "" {
			return attrs[name]
		}
	}
	return nil
}

// nonNull drops a null, since the engines store no output that is one.
func nonNull(v jsontext.Value) jsontext.Value {
	if len(v) == 0 || v.Kind() == 'n' {
		return nil
	}
	return v
}

// holds reports whether one of v's strings stands in text.
func holds(text []byte, v jsontext.Value) bool {
	if v.Kind() == '"' {
		return len(v) > len(`""`) && bytes.Contains(text, v)
	}
	for _, member := range value.Members(v) {
		if holds(text, member) {
			return true
		}
	}
	return false
}
