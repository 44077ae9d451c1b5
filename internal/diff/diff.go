// Package diff describes what a plan changes, attribute by attribute, and renders that as the engines do.
//
// A Plan holds no sensitive value or key.
package diff

import (
	"iter"

	"plangate/internal/plan"
)

// A Plan is the visible content of a plan or preview.
type Plan struct {
	Drift     []Resource  `json:"drift,omitempty"` // changes made outside the engine
	Resources []Resource  `json:"resources,omitempty"`
	Outputs   []Attribute `json:"outputs,omitempty"`
	// Fallback is set in a preview if the plan on the upstreams' present outputs does more.
	Fallback *Plan `json:"fallback,omitzero"`
}

// Read is the action of a data source that the engine reads during the apply.
const Read plan.Action = "read"

// A Resource is the change of one resource instance, data source or action.
type Resource struct {
	plan.Change `json:",inline"`
	Type        string `json:"type"`
	Name        string `json:"name"`

	CreatesFirst bool   `json:"creates_first,omitzero"` // a replacement creates the new object before it destroys the old one
	Forgets      bool   `json:"forgets,omitzero"`       // the old object is not destroyed
	Imports      bool   `json:"imports,omitzero"`
	ImportID     string `json:"import_id,omitempty"`

	Attributes []Attribute `json:"attributes,omitempty"`
}

// A Form says how an Attribute holds its value.
type Form string

// The forms.
const (
	Scalar  Form = ""        // in Old and New
	Object  Form = "object"  // in Members
	List    Form = "list"    // in Members, which have no names
	Text    Form = "text"    // a multi-line string: each of Members is a line, unquoted
	Omitted Form = "omitted" // it stands for OmittedCount unchanged siblings
)

// An Attribute is the change of an attribute, an output, or a part of one.
type Attribute struct {
	Name string `json:"name,omitempty"` // as the configuration would write it
	Path string `json:"path,omitempty"` // such as tags["Name"] or rule[0]["port"]
	// Action is plan.Create, plan.Update or plan.Delete, and empty for an unchanged value.
	Action plan.Action `json:"action,omitempty"`
	Form   Form        `json:"form,omitempty"`

	// Old and New are HCL literals. Each is empty if that side is absent, sensitive or unknown.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`

	IsSensitive       bool `json:"sensitive,omitzero"` // the empty sides are hidden
	IsUnknown         bool `json:"unknown,omitzero"`   // the new value is known only after the apply
	IsDocument        bool `json:"document,omitzero"`  // the value is a string that holds the Object or List as JSON
	ForcesReplacement bool `json:"forces_replacement,omitzero"`

	Note         string      `json:"note,omitempty"` // explains an update whose two sides look equal
	Members      []Attribute `json:"members,omitempty"`
	OmittedCount int         `json:"omitted_count,omitzero"`
}

// ListLeafChanges yields the smallest changed parts of r. Each inherits ForcesReplacement from its ancestors.
func (r Resource) ListLeafChanges() iter.Seq[Attribute] {
	return func(yield func(Attribute) bool) { yieldLeafChanges(r.Attributes, false, yield) }
}

func yieldLeafChanges(attributes []Attribute, forcesReplacement bool, yield func(Attribute) bool) bool {
	for _, a := range attributes {
		a.ForcesReplacement = a.ForcesReplacement || forcesReplacement
		isLeaf := len(a.Members) == 0 || a.IsUnknown || a.Note != ""
		if a.Action != "" && (isLeaf && !yield(a) || !isLeaf && !yieldLeafChanges(a.Members, a.ForcesReplacement, yield)) {
			return false
		}
	}
	return true
}

// ReplaceText passes every text of p that comes from a value through replace.
func (p *Plan) ReplaceText(replace func(string) string) {
	for _, resources := range [][]Resource{p.Drift, p.Resources} {
		for i := range resources {
			r := &resources[i]
			r.Address, r.Previous, r.ImportID = replace(r.Address), replace(r.Previous), replace(r.ImportID)
			replaceAttributeText(r.Attributes, replace)
		}
	}
	replaceAttributeText(p.Outputs, replace)
}

func replaceAttributeText(attributes []Attribute, replace func(string) string) {
	for i := range attributes {
		a := &attributes[i]
		a.Name, a.Path, a.Old, a.New = replace(a.Name), replace(a.Path), replace(a.Old), replace(a.New)
		replaceAttributeText(a.Members, replace)
	}
}
