package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
)

// An Action is what a plan does to one object. Any value not listed here is
// the engine's own word for something that this release does not know.
type Action string

// The known actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Forget  Action = "forget"
	Move    Action = "move"
	Import  Action = "import"
	Invoke  Action = "invoke"
)

// Actions lists the known actions in the order in which reports count them.
var Actions = []Action{Create, Update, Replace, Delete, Forget, Move, Import, Invoke}

// Known reports whether a is one of Actions.
func (a Action) Known() bool { return slices.Contains(Actions, a) }

// Destructive reports whether a takes an existing object away.
func (a Action) Destructive() bool { return a == Replace || a == Delete }

// A Change is one object's part in a plan. It holds no value.
type Change struct {
	Address  string   `json:"address"`
	Action   Action   `json:"action"`
	Previous string   `json:"previous_address,omitempty"`
	Deposed  string   `json:"deposed,omitempty"` // a deposed object shares the live one's address
	Reason   string   `json:"reason,omitempty"`
	ForcedBy []string `json:"forced_by,omitempty"` // the attributes that force a replacement
	// Possible, in a preview, means that it happens only if an unknown value does not stay as it is.
	Possible bool `json:"possible,omitzero"`
	// Leftover, in a re-plan, means that the object is a tainted or deposed one that the change's own failed apply left.
	Leftover bool `json:"leftover,omitzero"`
}

// A Summary is all that a plan changes.
type Summary struct {
	Changes []Change `json:"changes"`
	Outputs []Change `json:"outputs"` // addressed by output name
}

// Empty reports whether the plan changes neither a resource nor an output.
func (s Summary) Empty() bool { return len(s.Changes) == 0 && len(s.Outputs) == 0 }

func (d *document[V, S]) summary() Summary {
	var s Summary
	for _, rc := range d.ResourceChanges {
		if change, ok := rc.summary(); ok {
			s.Changes = append(s.Changes, change)
		}
	}
	for _, call := range d.ActionInvocations {
		s.Changes = append(s.Changes, Change{Address: call.Address, Action: Invoke})
	}
	for _, name := range slices.Sorted(maps.Keys(d.OutputChanges)) {
		if action := classify(d.OutputChanges[name].Actions); action != "" {
			s.Outputs = append(s.Outputs, Change{Address: name, Action: action})
		}
	}
	return s
}

func (rc resourceChange[V]) summary() (Change, bool) {
	c := Change{Address: rc.Address, Action: classify(rc.Change.Actions), Deposed: rc.Deposed, Reason: string(rc.Reason)}
	if rc.PreviousAddress != rc.Address {
		c.Previous = rc.PreviousAddress
	}
	switch {
	case rc.Mode == tfjson.DataResourceMode && (c.Action == "" || c.Action == Delete):
		return c, false // dropping a data source destroys nothing
	case c.Action == "" && rc.Change.Importing != nil:
		c.Action = Import
	case c.Action == "" && c.Previous != "":
		c.Action = Move
	}
	for _, path := range rc.Change.ReplacePaths {
		c.ForcedBy = append(c.ForcedBy, attribute(rc.Change.AfterSensitive.trimPath(rc.Change.BeforeSensitive.trimPath(path))))
	}
	return c, c.Action != ""
}

// classify returns "" for actions that change nothing.
func classify(actions tfjson.Actions) Action {
	switch {
	case actions.NoOp(), actions.Read(), slices.Equal(actions, tfjson.Actions{"open"}):
		return ""
	case actions.Create():
		return Create
	case actions.Update():
		return Update
	case actions.Delete():
		return Delete
	case actions.Forget():
		return Forget
	case actions.Replace(),
		len(actions) == 2 && slices.Contains(actions, tfjson.ActionCreate) && slices.Contains(actions, tfjson.ActionForget):
		return Replace
	}
	// The brackets keep a future action called "move" from passing as ours.
	words, _ := json.Marshal(actions, jsontext.AllowInvalidUTF8(true))
	return Action(words)
}

func attribute(path []jsontext.Value) string {
	var b strings.Builder
	for i, step := range path {
		var name string
		if i == 0 && json.Unmarshal(step, &name) == nil && hclsyntax.ValidIdentifier(name) {
			b.WriteString(name)
		} else {
			b.WriteString("[" + string(step) + "]")
		}
	}
	return b.String()
}
