package diff

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/value"
)

// BuildDiff returns the diff of p, whose entries carry their marks. secrets has the sensitive instance keys.
// Unless isRefreshOnly, it includes only the drift that can have contributed to a change.
func BuildDiff(p *plan.Plan, secrets *secret.Set, isRefreshOnly bool) *Plan {
	result, relevantByAddress := &Plan{}, p.IndexRelevantAttributes()
	for _, e := range p.ListEntries() {
		switch {
		case e.Kind == plan.OutputEntry && e.Action != "":
			result.Outputs = append(result.Outputs, compareValues(position{name: e.Address, path: e.Address}, e.GetBefore(), e.GetAfter(), true)...)
		case e.Kind == plan.DriftEntry:
			relevant := slices.Concat(relevantByAddress[e.Address], relevantByAddress[e.GetBlock()])
			if e.Action == "" || !isRefreshOnly && (len(relevant) == 0 || p.Empty() || e.Action == plan.Move) {
				continue
			}
			isRelevant := func(name string) bool {
				return isRefreshOnly || slices.Contains(relevant, name) || slices.Contains(relevant, "")
			}
			if r := buildResource(e, secrets, isRelevant); e.Action != plan.Update || slices.ContainsFunc(r.Attributes, isChanged) {
				result.Drift = append(result.Drift, r)
			}
		case e.Action != "" || e.IsDeferredRead:
			result.Resources = append(result.Resources, buildResource(e, secrets, func(string) bool { return true }))
		}
	}
	return result
}

func isChanged(a Attribute) bool { return a.Action != "" }

// identifyingAttributes are shown even if they are unchanged.
var identifyingAttributes = []string{"id", "name", "tags"}

func buildResource(e *plan.Entry, secrets *secret.Set, isRelevant func(attribute string) bool) Resource {
	r := Resource{
		Change: e.Masked(secrets), Type: e.Type, Name: e.Name,
		CreatesFirst: e.CreatesFirst, Forgets: e.Forgets, Imports: e.Imports, ImportID: secrets.Mask(e.ImportID),
	}
	before, after := e.GetBefore(), e.GetAfter()
	if e.IsDeferredRead {
		r.Action, before = Read, nil
	} else if e.Action == plan.Forget {
		after = before
	}
	if e.Imports && before.GetMember("id").IsSensitive() {
		r.ImportID = secret.Hidden
	}
	unchangedCount := 0
	for _, name := range listKeys(before, after) {
		old, next := before.GetMember(name), after.GetMember(name)
		// Providers store an attribute that is not configured as an empty value.
		if next.IsNull() && (old.IsNull() || e.Action.Destructive() && isEmpty(old)) {
			continue
		}
		at := position{name: name, path: name, replacePaths: e.ReplacePaths}.selectReplacePaths(name)
		isShown := e.Imports || at.replacePaths != nil || slices.Contains(identifyingAttributes, name)
		if !isShown && (isUnchanged(old, next) || !isRelevant(name)) {
			unchangedCount++
			continue
		}
		r.Attributes = append(r.Attributes, compareValues(at, old, next, true)...)
	}
	r.Attributes = appendOmitted(r.Attributes, unchangedCount)
	return r
}

// A position locates a value within its resource.
type position struct {
	name, path string
	// replacePaths are the remaining steps of each path that forces a replacement and leads here. Nil if there is none.
	replacePaths [][]jsontext.Value
}

// selectReplacePaths keeps the paths whose next step is one of steps, without that step.
func (p position) selectReplacePaths(steps ...string) position {
	paths := p.replacePaths
	p.replacePaths = nil
	for _, path := range paths {
		if len(path) > 0 && slices.Contains(steps, value.Text(path[0])) {
			p.replacePaths = append(p.replacePaths, path[1:])
		}
	}
	return p
}

// compareValues returns one attribute, or a deletion and a creation if old and next have different forms.
// With hasName it leaves out a side that is null. Elsewhere null is a value.
func compareValues(at position, old, next *marked.Value, hasName bool) []Attribute {
	if hasName && old.IsNull() {
		old = nil
	}
	if hasName && next.IsNull() {
		next = nil
	}
	a := Attribute{Name: at.name, Path: at.path, Action: classifyChange(old, next), IsUnknown: next != nil && next.Kind == marked.Unknown}
	a.ForcesReplacement = at.replacePaths != nil
	if a.IsUnknown {
		a.IsSensitive, next = old != nil && next.IsSensitive(), nil
	}
	if a.Action == plan.Update && marked.Equal(old, next) && isDeclared(old) != isDeclared(next) {
		a.IsSensitive, a.Note = true, "only its sensitivity changes"
	}
	// The former value of a sensitive attribute is hidden too.
	if a.IsSensitive || isHidden(next) || isHidden(old) && (next == nil || a.Action == "") {
		a.IsSensitive = true
		return []Attribute{a}
	}
	oldForm, nextForm := getForm(old), getForm(next)
	if old != nil && next != nil && (oldForm != nextForm || oldForm != Scalar && old.Kind != next.Kind) {
		if !isMultilineChange(old, next) {
			return slices.Concat(compareValues(position{name: at.name, path: at.path}, old, nil, hasName), compareValues(at, nil, next, hasName))
		}
		oldForm, nextForm = Text, Text
	}
	switch a.Form = cmp.Or(nextForm, oldForm); a.Form {
	case Scalar:
		a.IsSensitive, a.Old, a.New = isHidden(old), formatLiteral(old), formatLiteral(next)
	case Text:
		a.Members = compareLines(at.path, old, next)
	default:
		a.IsDocument = cmp.Or(next, old).Kind == marked.String
		if a.IsDocument && a.Action == plan.Update && marked.Equal(old.GetContent(), next.GetContent()) {
			a.Note = "only its formatting changes"
		}
		if a.Form == Object {
			a.Members = compareMembers(at, old.GetContent(), next.GetContent())
		} else {
			a.Members = compareItems(at, old.GetContent(), next.GetContent())
		}
		a.ForcesReplacement = a.ForcesReplacement && !slices.ContainsFunc(a.Members, containsReplacementCause)
	}
	return []Attribute{a}
}

func containsReplacementCause(a Attribute) bool {
	return a.ForcesReplacement || slices.ContainsFunc(a.Members, containsReplacementCause)
}

func classifyChange(old, next *marked.Value) plan.Action {
	switch {
	case old == nil && next != nil:
		return plan.Create
	case old != nil && next == nil:
		return plan.Delete
	case isUnchanged(old, next):
		return ""
	}
	return plan.Update
}

// isUnchanged reports whether old and next are equal, in the engine's marks too.
func isUnchanged(old, next *marked.Value) bool {
	return marked.Equal(old, next) && (old.IsNull() || old.Contains(isDeclared) == next.Contains(isDeclared) || old.Contains(isTraced) || next.Contains(isTraced))
}

func isDeclared(v *marked.Value) bool { return v != nil && v.Level == marked.Declared }

func isTraced(v *marked.Value) bool { return v.Level == marked.Traced }

func isHidden(v *marked.Value) bool { return v.IsSensitive() || v.GetContent().IsSensitive() }

func isEmpty(v *marked.Value) bool {
	return v.Kind != marked.Unknown && v.Text == "" && len(v.Members)+len(v.Items) == 0
}

func getForm(v *marked.Value) Form {
	switch content := v.GetContent(); {
	case v == nil || isHidden(v):
		return Scalar
	case content.Kind == marked.Object:
		return Object
	case content.Kind == marked.List:
		return List
	case strings.Contains(v.Text, "\n"):
		return Text
	}
	return Scalar
}

// isMultilineChange reports whether old and next are public strings of which one has several lines.
func isMultilineChange(old, next *marked.Value) bool {
	return old.Kind == marked.String && next.Kind == marked.String && !old.ContainsSensitive() && !next.ContainsSensitive() && strings.Contains(old.Text+next.Text, "\n")
}

func formatLiteral(v *marked.Value) string {
	switch {
	case v == nil || isHidden(v):
		return ""
	case v.Kind == marked.Null:
		return "null"
	case v.Kind == marked.String:
		return strconv.Quote(v.Text)
	}
	return v.Text
}

func listKeys(objects ...*marked.Value) []string {
	var keys []string
	for _, object := range objects {
		if object != nil {
			keys = slices.AppendSeq(keys, maps.Keys(object.Members))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func appendOmitted(attributes []Attribute, count int) []Attribute {
	if count == 0 {
		return attributes
	}
	return append(attributes, Attribute{Form: Omitted, OmittedCount: count})
}

// compareMembers lists the members with sensitive keys last, so that their order tells nothing.
func compareMembers(at position, old, next *marked.Value) []Attribute {
	var members, hidden []Attribute
	unchangedCount, showsAll := 0, isUnchanged(old, next)
	for _, key := range listKeys(old, next) {
		oldMember, nextMember := old.GetMember(key), next.GetMember(key)
		if !showsAll && (oldMember == nil) == (nextMember == nil) && isUnchanged(oldMember, nextMember) {
			unchangedCount++
			continue
		}
		inner := at.selectReplacePaths(key)
		if inner.name, inner.path = key, at.path+"["+strconv.Quote(key)+"]"; !hclsyntax.ValidIdentifier(key) {
			inner.name = strconv.Quote(key)
		}
		if member := cmp.Or(nextMember, oldMember); member.HasSensitiveKey {
			inner.name, inner.path = "(sensitive key)", at.path+`["`+secret.Hidden+`"]`
			hidden = append(hidden, compareValues(inner, oldMember, nextMember, false)...)
		} else if oldMember.IsNull() && nextMember.IsNull() && (old == nil || next == nil || showsAll) {
			continue // an optional attribute that is not set
		} else {
			members = append(members, compareValues(inner, oldMember, nextMember, !oldMember.IsNull() || !nextMember.IsNull())...)
		}
	}
	return appendOmitted(append(members, hidden...), unchangedCount)
}

func compareItems(at position, old, next *marked.Value) []Attribute {
	var oldItems, nextItems []*marked.Value
	if old != nil {
		oldItems = old.Items
	}
	if next != nil {
		nextItems = next.Items
	}
	var items []Attribute
	for _, p := range pairContainers(alignSequences(computeFingerprints(oldItems), computeFingerprints(nextItems)), oldItems, nextItems) {
		inner := at.selectReplacePaths(strconv.Itoa(p.oldIndex), strconv.Itoa(p.newIndex))
		inner.name, inner.path = "", at.path+"["+strconv.Itoa(p.getIndex())+"]"
		items = append(items, compareValues(inner, getItem(oldItems, p.oldIndex), getItem(nextItems, p.newIndex), false)...)
	}
	return omitUnchanged(items, 1)
}

func computeFingerprints(items []*marked.Value) []string {
	fingerprints := make([]string, len(items))
	for i, item := range items {
		fingerprints[i] = item.ComputeFingerprint()
	}
	return fingerprints
}

func getItem(items []*marked.Value, index int) *marked.Value {
	if index == absent {
		return nil
	}
	return items[index]
}

// contextLineCount is how many unchanged lines are shown on each side of a changed one.
const contextLineCount = 3

func compareLines(path string, old, next *marked.Value) []Attribute {
	splitLines := func(v *marked.Value) []string {
		if v == nil || v.Text == "" {
			return nil
		}
		if old != nil && next != nil && strings.HasSuffix(old.Text, "\n") != strings.HasSuffix(next.Text, "\n") {
			return strings.Split(v.Text, "\n") // the final line break shows as an empty line
		}
		return strings.Split(strings.TrimSuffix(v.Text, "\n"), "\n")
	}
	oldLines, nextLines := splitLines(old), splitLines(next)
	var lines []Attribute
	for _, p := range alignSequences(oldLines, nextLines) {
		switch {
		case p.oldIndex == absent:
			lines = append(lines, Attribute{Path: path, Action: plan.Create, New: nextLines[p.newIndex]})
		case p.newIndex == absent:
			lines = append(lines, Attribute{Path: path, Action: plan.Delete, Old: oldLines[p.oldIndex]})
		default:
			lines = append(lines, Attribute{Path: path, Old: oldLines[p.oldIndex], New: oldLines[p.oldIndex]})
		}
	}
	return omitUnchanged(lines, contextLineCount)
}

// omitUnchanged replaces the unchanged items that are more than contextSize away from a change. Without a change it keeps all.
func omitUnchanged(items []Attribute, contextSize int) []Attribute {
	if !slices.ContainsFunc(items, isChanged) {
		return items
	}
	var kept []Attribute
	omittedCount := 0
	for i, item := range items {
		if slices.ContainsFunc(items[max(i-contextSize, 0):min(i+contextSize+1, len(items))], isChanged) {
			kept, omittedCount = append(appendOmitted(kept, omittedCount), item), 0
		} else {
			omittedCount++
		}
	}
	return appendOmitted(kept, omittedCount)
}
