package plan

import (
	"iter"

	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"
)

// An Object is an instance of a resource or data source, with the value that expressions get during the plan.
type Object struct {
	Address            string
	IsDeferred         bool // a data source that the engine reads during the apply
	Value              jsontext.Value
	Unknown, Sensitive jsontext.Value // marks in Value
}

// ListObjects yields every instance that expressions can refer to, whether or not the plan changes it.
func (p *Plan) ListObjects() iter.Seq[Object] {
	return func(yield func(Object) bool) {
		planned := map[string]bool{}
		for _, rc := range p.doc.ResourceChanges {
			c := rc.Change
			// A read in a check block is made now and again later.
			if rc.Deposed != "" || rc.Reason == "read_because_check_nested" {
				continue
			}
			planned[rc.Address] = true
			isDeferred := rc.Mode == tfjson.DataResourceMode && c.Actions.Read()
			if (nonNull(c.After) != nil || isDeferred) && !yield(Object{rc.Address, isDeferred, c.After, c.AfterUnknown, jsontext.Value(c.AfterSensitive)}) {
				return
			}
		}
		for r := range p.dataSources() {
			if !planned[r.Address] && !yield(Object{Address: r.Address, Value: r.Values, Sensitive: r.Sensitive}) {
				return
			}
		}
	}
}

// A Drift is the difference between a resource's value in the state and the one that the refresh read.
type Drift struct {
	Stored, Refreshed jsontext.Value
	Sensitive         jsontext.Value // marks in Refreshed
}

// IndexDrift returns, by address, the drift of each resource that the refresh found changed.
func (p *Plan) IndexDrift() map[string]Drift {
	index := map[string]Drift{}
	for _, drift := range p.doc.ResourceDrift {
		if c := drift.Change; drift.Deposed == "" && nonNull(c.After) != nil {
			index[drift.Address] = Drift{c.Before, c.After, jsontext.Value(c.AfterSensitive)}
		}
	}
	return index
}
