package plan

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"plangate/internal/marked"
	"plangate/internal/value"
)

// An EntryKind says which part of a plan an Entry is from.
type EntryKind int

// The kinds of entry.
const (
	ResourceEntry EntryKind = iota // a resource instance, a deferred data source or an action
	DataEntry                      // a data source that was read during the plan
	OutputEntry                    // Address is the output's name
	DriftEntry                     // a change that the refresh found
)

// An Entry is an object or output of a plan, changed or not. Callers may add marks to its values.
type Entry struct {
	Change     // Action is empty if nothing changes
	Kind       EntryKind
	Type, Name string

	IsDeferredRead, CreatesFirst, Forgets, Imports bool
	ImportID                                       string
	ReplacePaths                                   [][]jsontext.Value

	raw           *valueChange[jsontext.Value]
	before, after *marked.Value
	// storeMarks copies the marks of raw to the document, if raw is not a part of it.
	storeMarks func()
}

// GetBefore returns the value before the change.
func (e *Entry) GetBefore() *marked.Value {
	if e.before == nil {
		e.before = marked.ParseWithMarks(e.raw.Before, nil, jsontext.Value(e.raw.BeforeSensitive))
	}
	return e.before
}

// GetAfter returns the value after the change, which is the one that expressions refer to.
func (e *Entry) GetAfter() *marked.Value {
	if e.after == nil {
		e.after = marked.ParseWithMarks(e.raw.After, e.raw.AfterUnknown, jsontext.Value(e.raw.AfterSensitive))
	}
	return e.after
}

// HasMarks reports whether a part of either value may be sensitive. It parses neither.
func (e *Entry) HasMarks() bool {
	return len(e.raw.BeforeSensitive) > 0 || anyTrue(jsontext.Value(e.raw.AfterSensitive)) || e.before.ContainsSensitive() || e.after.ContainsSensitive()
}

// ListEntries returns the plan's entries, the same ones on every call.
func (p *Plan) ListEntries() []*Entry {
	if p.entries != nil {
		return p.entries
	}
	isPlanned := map[string]bool{}
	for i := range p.doc.ResourceChanges {
		e := newResourceEntry(&p.doc.ResourceChanges[i], ResourceEntry)
		// A read in a check block is made now and again later.
		isPlanned[e.Address] = isPlanned[e.Address] || e.Reason != "read_because_check_nested"
		p.entries = append(p.entries, e)
	}
	for i := range p.doc.ActionInvocations {
		call := &p.doc.ActionInvocations[i]
		raw := &valueChange[jsontext.Value]{After: call.Config, AfterUnknown: call.Unknown, AfterSensitive: sensitiveMarks(call.Sensitive)}
		p.entries = append(p.entries, &Entry{
			Change: Change{Address: call.Address, Action: Invoke}, Type: call.Type, Name: call.Name,
			raw: raw, storeMarks: func() { call.Sensitive = jsontext.Value(raw.AfterSensitive) },
		})
	}
	for r := range p.dataSources() {
		if raw := (&valueChange[jsontext.Value]{After: r.Values, AfterSensitive: sensitiveMarks(r.Sensitive)}); !isPlanned[r.Address] {
			p.entries = append(p.entries, &Entry{
				Change: Change{Address: r.Address}, Kind: DataEntry, Type: r.Type,
				raw: raw, storeMarks: func() { r.Sensitive = jsontext.Value(raw.AfterSensitive) },
			})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.doc.OutputChanges)) {
		raw := p.doc.OutputChanges[name]
		p.entries = append(p.entries, &Entry{
			Change: Change{Address: name, Action: classify(raw.Actions)}, Kind: OutputEntry,
			raw: &raw, storeMarks: func() { p.doc.OutputChanges[name] = raw },
		})
	}
	for i := range p.doc.ResourceDrift {
		p.entries = append(p.entries, newResourceEntry(&p.doc.ResourceDrift[i], DriftEntry))
	}
	return p.entries
}

func newResourceEntry(rc *resourceChange[jsontext.Value], kind EntryKind) *Entry {
	change, changes := rc.summary()
	if !changes {
		change.Action = ""
	}
	actions := rc.Change.Actions
	e := &Entry{
		Change: change, Kind: kind, Type: rc.Type, Name: rc.Name, ReplacePaths: rc.Change.ReplacePaths, raw: &rc.Change,
		IsDeferredRead: actions.Read(), CreatesFirst: actions.CreateBeforeDestroy(), Forgets: slices.Contains(actions, tfjson.ActionForget),
	}
	if rc.Change.Importing != nil {
		e.Imports, e.ImportID = true, rc.Change.Importing.ID
	}
	return e
}

// StoreMarks makes the marks that were added to the entries' values visible to the plan's other methods.
func (p *Plan) StoreMarks() {
	for _, e := range p.entries {
		if e.before.ContainsSensitive() {
			e.raw.BeforeSensitive = sensitiveMarks(e.before.EncodeMarks())
		}
		if e.after.ContainsSensitive() {
			e.raw.AfterSensitive = sensitiveMarks(e.after.EncodeMarks())
		}
		if e.storeMarks != nil {
			e.storeMarks()
		}
	}
}

// IndexRelevantAttributes returns, by resource address, the attributes whose drift can have contributed
// to the plan. An empty name stands for all attributes.
func (p *Plan) IndexRelevantAttributes() map[string][]string {
	relevant := map[string][]string{}
	for _, reference := range value.Members(p.doc.RelevantAttributes) {
		members := value.Members(reference)
		address := value.Text(members["resource"])
		relevant[address] = append(relevant[address], value.Text(value.Members(members["attribute"])["0"]))
	}
	return relevant
}

// GetBlock returns the address of the entry's block.
func (e *Entry) GetBlock() string {
	if e.Kind == OutputEntry {
		return "output." + e.Address
	}
	return Block(e.Address)
}
