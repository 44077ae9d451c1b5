package plan

import (
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"
)

// A Diff is a change with its values. The marks are trees shaped like the values.
type Diff struct {
	Change
	Output  bool // Address is an output's name
	Imports bool // whatever its action, the object is imported first
	Forgets bool // the old object is dropped from the state, not destroyed

	Before, After                   jsontext.Value
	Unknown                         jsontext.Value // marks in After
	BeforeSensitive, AfterSensitive jsontext.Value
}

// Diffs yields the changes of the summary, in its order, with their values.
func (p *Plan) Diffs() iter.Seq[Diff] {
	diff := func(c Change, v valueChange[jsontext.Value]) Diff {
		return Diff{
			Change: c, Imports: v.Importing != nil, Forgets: slices.Contains(v.Actions, tfjson.ActionForget),
			Before: v.Before, After: v.After, Unknown: v.AfterUnknown, BeforeSensitive: jsontext.Value(v.BeforeSensitive), AfterSensitive: jsontext.Value(v.AfterSensitive),
		}
	}
	return func(yield func(Diff) bool) {
		for _, rc := range p.doc.ResourceChanges {
			if c, ok := rc.summary(); ok && !yield(diff(c, rc.Change)) {
				return
			}
		}
		for _, call := range p.doc.ActionInvocations {
			if !yield(Diff{Change: Change{Address: call.Address, Action: Invoke}, After: call.Config, Unknown: call.Unknown, AfterSensitive: call.Sensitive}) {
				return
			}
		}
		for _, c := range p.Outputs {
			d := diff(c, p.doc.OutputChanges[c.Address])
			if d.Output = true; !yield(d) {
				return
			}
		}
	}
}
