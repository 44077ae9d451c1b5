package sensitivity

import (
	"slices"
	"strings"

	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/state"
	"plangate/internal/value"
)

// History is what is known of the values that the stack's state holds.
type History struct {
	Record *Record // of the last full apply; nil if there is none
	// IsCurrent means that the state is the one that this apply left, so that Record covers it.
	IsCurrent bool
	// LoadFormerInputs returns the values of other stacks that the state may hold, with their marks. It may be nil.
	// It is called at most once, and only unless IsCurrent.
	LoadFormerInputs func() []*marked.Value
}

// findObject returns the recorded marks of e's former value, or nil.
func (h History) findObject(e *plan.Entry) *marked.Value {
	switch {
	case h.Record == nil:
		return nil
	case e.Kind == plan.OutputEntry:
		return h.Record.Outputs[e.Address]
	case e.Previous != "":
		return h.Record.Objects[e.Previous]
	}
	return h.Record.Objects[e.Address]
}

func (h History) hasObjectOf(b *block) bool {
	return slices.ContainsFunc(b.entries, func(e *plan.Entry) bool { return h.findObject(e) != nil })
}

// formerValues searches a state that no Record covers for the sensitive inputs that it may hold.
type formerValues struct {
	history      History
	recordedKeys map[secret.Key]bool

	isLoaded   bool
	texts      *secret.Set
	shortTexts strings.Builder // the secrets that a value may be a substring of
	isPublic   map[string]bool
	keys       map[string]bool // of the sensitive maps
}

// The lengths, in bytes, of the shortest value that is taken for a part of a secret, and of the longest secret that is searched for one.
const (
	minSubstringLength       = 6
	maxSubstringSearchLength = 512
)

func (f *formerValues) load() *formerValues {
	if f.isLoaded || f.history.LoadFormerInputs == nil {
		return f
	}
	inputs := f.history.LoadFormerInputs()
	f.isLoaded, f.texts, f.isPublic, f.keys = true, NewSearchSet(inputs...), indexPublicTexts(inputs), map[string]bool{}
	for _, input := range inputs {
		for key := range listSensitiveMapKeys(input) {
			f.keys[key] = true
		}
		for text := range listDistinctiveTexts(input, true) {
			if len(text) <= maxSubstringSearchLength {
				f.shortTexts.WriteString(text + "\x00")
			}
		}
	}
	return f
}

func (f *formerValues) isSensitiveKey(key string) bool {
	return f.keys[key] || !f.isPublic[key] && f.texts.IsIn(key)
}

func (f *formerValues) markValue(v *marked.Value) {
	if v.IsNull() || f.history.IsCurrent {
		return
	}
	f.load()
	markContainingExcept(v, f.texts, f.isPublic)
	for node := range v.Walk() {
		if node.Kind == marked.String && !f.isPublic[node.Text] && len(node.Text) >= minSubstringLength && (f.keys[node.Text] || strings.Contains(f.shortTexts.String(), node.Text)) {
			node.Mark(marked.Traced)
		}
		for key, member := range node.Members {
			if f.keys[key] && member.ContainsSensitive() {
				member.MarkWithKey()
			}
		}
	}
}

// markFormerValues marks the values that the plan's changes replace, and adds their sensitive keys to secrets.
func (a *analysis) markFormerValues(secrets *secret.Set) {
	former := &formerValues{history: a.History, recordedKeys: map[secret.Key]bool{}}
	if a.History.Record != nil {
		for _, key := range a.History.Record.Keys {
			former.recordedKeys[key] = true
		}
	}
	planned := map[string]*plan.Entry{}
	for _, e := range a.Plan.ListEntries() {
		if e.Kind == plan.ResourceEntry && e.Deposed == "" {
			planned[e.Address] = e
		}
		if e.Kind == plan.DriftEntry {
			a.markDrift(e, planned[e.Address], former)
		} else if e.Action != "" {
			a.markFormerValue(e, e.GetBefore(), e.GetAfter(), former)
		}
		if e.Type == state.RemoteStateType && e.IsDeferredRead {
			MarkContaining(e.GetAfter().GetMember("config"), secrets) // it has the backend's credentials
		}
		if e.Action == plan.Delete || e.Action == plan.Forget || e.Kind == plan.DriftEntry && planned[e.Address] == nil {
			a.hideFormerKeys(e.Address, secrets, former)
		}
		a.hideFormerKeys(e.Previous, secrets, former)
		hideReplacePathKeys(e, secrets)
	}
}

// markFormerValue marks before, a former value of e. after is a later value whose marks are complete.
func (a *analysis) markFormerValue(e *plan.Entry, before, after *marked.Value, former *formerValues) {
	if before.IsNull() {
		return
	}
	marked.CopyMarks(before, a.History.findObject(e))
	marked.CopyMarks(before, after)
	if e.Kind == plan.OutputEntry {
		if !marked.Equal(before, after) {
			former.markValue(before)
		}
		return
	}
	for name, attribute := range before.Members {
		if !marked.Equal(attribute, after.GetMember(name)) {
			former.markValue(attribute)
		}
	}
	if b := a.blocks[e.GetBlock()]; b != nil && after.IsNull() && (!a.History.IsCurrent || e.Deposed != "") {
		for _, name := range b.tracedArguments {
			before.GetMember(name).Mark(marked.Traced)
		}
	}
	if before.ContainsSensitive() {
		arguments, isDeclared := a.tracer.ListArguments(e.GetBlock())
		for name, attribute := range before.Members {
			if !isDeclared && attribute.ContainsSensitive() {
				arguments = append(arguments, name)
			}
		}
		markComputedAttributes(e.Type, before, arguments)
	}
}

// markDrift marks both values of drift, which precede those of planned. planned may be nil.
func (a *analysis) markDrift(drift, planned *plan.Entry, former *formerValues) {
	later := &marked.Value{}
	if planned != nil {
		later = planned.GetAfter()
		marked.CopyMarks(drift.GetAfter(), planned.GetBefore())
	}
	a.markFormerValue(drift, drift.GetAfter(), later, former)
	if !drift.GetAfter().IsNull() {
		later = drift.GetAfter()
	}
	a.markFormerValue(drift, drift.GetBefore(), later, former)
	marked.CopyMarks(drift.GetAfter(), drift.GetBefore())
}

// hideReplacePathKeys adds to secrets the sensitive keys in the paths that force e's replacement.
func hideReplacePathKeys(e *plan.Entry, secrets *secret.Set) {
	for _, path := range e.ReplacePaths {
		for _, v := range []*marked.Value{e.GetBefore(), e.GetAfter()} {
			isInSensitive := false
			for i, step := range path {
				isInSensitive = isInSensitive || v.IsSensitive()
				if v = v.GetMember(value.Text(step)); i > 0 && step.Kind() == '"' && (isInSensitive || v != nil && v.HasSensitiveKey) {
					secrets.AddKeys(secret.Key{Scope: value.Text(path[0]), Text: value.Text(step)})
				}
			}
		}
	}
}
