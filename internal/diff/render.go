package diff

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"plangate/internal/plan"
)

// A Section is the text of one resource, or of a heading, a total or all outputs. It ends in an empty line.
type Section struct {
	Text          string
	IsDestructive bool
}

// RenderText returns p in the layout of the engines' plan output.
func (p *Plan) RenderText() string {
	var text strings.Builder
	for _, section := range p.RenderSections() {
		text.WriteString(section.Text)
	}
	return cmp.Or(text.String(), "No changes.\n\n")
}

// RenderSections returns the parts of RenderText, and none for a plan without changes.
func (p *Plan) RenderSections() []Section {
	var sections []Section
	addText := func(text string) { sections = append(sections, Section{Text: text + "\n\n"}) }
	if len(p.Drift) > 0 {
		addText("Changed outside the engine since the last apply:")
		for _, r := range p.Drift {
			sections = append(sections, Section{Text: renderResource(r, true)})
		}
		if len(p.Resources) > 0 {
			addText("Planned changes:")
		}
	}
	for _, r := range p.Resources {
		sections = append(sections, Section{renderResource(r, false), r.Action.Destructive()})
	}
	if len(p.Resources) > 0 {
		addText(p.renderTotals())
	}
	if len(p.Outputs) > 0 {
		var w writer
		w.writeAttributes(1, p.Outputs, Object, true)
		sections = append(sections, Section{Text: "Changes to Outputs:\n" + w.String() + "\n"})
	}
	if p.Fallback != nil {
		addText("On the upstream's present outputs, the plan is instead:")
		sections = append(sections, p.Fallback.RenderSections()...)
	}
	return sections
}

func (p *Plan) renderTotals() string {
	counts := map[plan.Action]int{}
	for _, r := range p.Resources {
		if r.Imports {
			counts[plan.Import]++
		}
		switch {
		case r.Action == plan.Replace && r.Forgets:
			counts[plan.Create]++
			counts[plan.Forget]++
		case r.Action == plan.Replace:
			counts[plan.Create]++
			counts[plan.Delete]++
		case r.Action != plan.Import:
			counts[r.Action]++
		}
	}
	totals := fmt.Sprintf("%d to add, %d to change, %d to destroy", counts[plan.Create], counts[plan.Update], counts[plan.Delete])
	if counts[plan.Import] > 0 {
		totals = fmt.Sprintf("%d to import, %s", counts[plan.Import], totals)
	}
	for _, action := range []plan.Action{plan.Forget, plan.Invoke} {
		if counts[action] > 0 {
			totals += fmt.Sprintf(", %d to %s", counts[action], action)
		}
	}
	return "Plan: " + totals + "."
}

var (
	symbols = map[plan.Action]string{
		plan.Create: "+", plan.Update: "~", plan.Delete: "-", plan.Replace: "-/+", plan.Forget: ".", Read: "<=",
	}
	headings = map[plan.Action]string{
		plan.Create: "will be created", plan.Update: "will be updated in-place", plan.Delete: "will be destroyed", plan.Replace: "must be replaced",
		plan.Forget: "will be removed from the state, but not destroyed", plan.Import: "will be imported", plan.Invoke: "will be invoked",
		Read: "will be read during apply",
	}
	headingsByReason = map[string]string{
		"replace_because_tainted": "is tainted, so must be replaced",
		"replace_by_request":      "will be replaced, as requested",
		"replace_by_triggers":     "will be replaced due to changes in replace_triggered_by",
	}
	explanationsByReason = map[string]string{
		"delete_because_no_resource_config": "because it is not in the configuration",
		"delete_because_no_module":          "because its module is not in the configuration",
		"delete_because_wrong_repetition":   "because its key does not fit the block's count or for_each",
		"delete_because_count_index":        "because its index is out of range for count",
		"delete_because_each_key":           "because its key is not in for_each",
		"delete_because_no_move_target":     "because it was moved to an address that is not in the configuration",
		"read_because_config_unknown":       "its configuration has unknown values",
		"read_because_dependency_pending":   "it depends on a resource or module with pending changes",
		"read_because_check_nested":         "a check block reads it again",
	}
)

func renderResource(r Resource, isDrift bool) string {
	var w writer
	address, heading := r.Address, cmp.Or(headingsByReason[r.Reason], headings[r.Action], "will undergo "+string(r.Action))
	switch {
	case r.Action == plan.Move:
		address, heading = r.Previous, "has moved to "+r.Address
	case isDrift && r.Action == plan.Delete:
		heading = "has been deleted"
	case isDrift:
		heading = "has changed"
	}
	if r.Deposed != "" {
		address += " (deposed object " + r.Deposed + ")"
	}
	w.writeLine(1, "#", address+" "+heading)
	addRemark := func(applies bool, remark string) {
		if applies {
			w.writeLine(1, "#", "("+remark+")")
		}
	}
	addRemark(explanationsByReason[r.Reason] != "", explanationsByReason[r.Reason])
	addRemark(r.Previous != "" && r.Action != plan.Move, "moved from "+r.Previous)
	addRemark(r.ImportID != "", fmt.Sprintf("imported from %q", r.ImportID))
	addRemark(r.Imports && r.Action == plan.Replace, "this destroys the imported object")
	addRemark(r.Forgets && r.Action == plan.Replace, "the old object is removed from the state, but not destroyed")

	symbol, keyword := symbols[r.Action], "resource"
	switch {
	case r.CreatesFirst:
		symbol = "+/-"
	case r.Action == Read:
		keyword = "data"
	case r.Action == plan.Invoke:
		keyword = "action"
	}
	w.writeLine(1, symbol, fmt.Sprintf("%s %q %q {", keyword, r.Type, r.Name))
	w.writeAttributes(2, r.Attributes, Object, true)
	w.writeLine(1, "", "}")
	return w.String() + "\n"
}

type writer struct{ strings.Builder }

// writeLine right-aligns symbol in the indentation of depth, which is four columns a level.
func (w *writer) writeLine(depth int, symbol, text string) {
	fmt.Fprintf(w, "%*s %s\n", 4*depth-1, symbol, text)
}

// writeAttributes writes the members of a value of the form parent. showsNull adds "-> null" to a deletion.
func (w *writer) writeAttributes(depth int, attributes []Attribute, parent Form, showsNull bool) {
	nameWidth := 0
	for _, a := range attributes {
		nameWidth = max(nameWidth, min(utf8.RuneCountInString(a.Name), maxNameWidth))
	}
	for _, a := range attributes {
		switch {
		case a.Form == Omitted:
			noun := map[Form]string{Object: "attribute", List: "element", Text: "line"}[parent]
			if a.OmittedCount > 1 {
				noun += "s"
			}
			w.writeLine(depth, "", fmt.Sprintf("# (%d unchanged %s hidden)", a.OmittedCount, noun))
		case parent == Text:
			w.writeLine(depth, symbols[a.Action], cmp.Or(a.New, a.Old))
		case parent == List:
			w.writeValue(depth, a, "", ",")
		case a.Action == plan.Delete && showsNull:
			w.writeValue(depth, a, fmt.Sprintf("%-*s = ", nameWidth, a.Name), " -> null")
		default:
			w.writeValue(depth, a, fmt.Sprintf("%-*s = ", nameWidth, a.Name), "")
		}
	}
}

// maxNameWidth bounds the padding, so that one long key does not widen every line.
const maxNameWidth = 60

const (
	sensitiveText = "(sensitive value)"
	unknownText   = "(known after apply)"
)

func (w *writer) writeValue(depth int, a Attribute, prefix, suffix string) {
	symbol, comment := symbols[a.Action], ""
	if a.ForcesReplacement {
		comment = " # forces replacement"
	}
	if a.Note != "" {
		comment += " # " + a.Note
	}
	if a.Form == Scalar {
		w.writeLine(depth, symbol, prefix+formatScalarChange(a)+suffix+comment)
		return
	}
	if a.IsUnknown {
		suffix = " -> " + unknownText + suffix
	}
	opening, closing := "{", "}"
	switch a.Form {
	case List:
		opening, closing = "[", "]"
	case Text:
		opening, closing = "<<-EOT", "EOT"
	}
	if a.IsDocument {
		opening, closing = "jsonencode("+opening, closing+")"
	}
	if len(a.Members) == 0 {
		w.writeLine(depth, symbol, prefix+opening+closing+suffix+comment)
		return
	}
	w.writeLine(depth, symbol, prefix+opening+comment)
	w.writeAttributes(depth+1, a.Members, a.Form, a.Action == plan.Update && !a.IsUnknown)
	w.writeLine(depth, "", closing+suffix)
}

func formatScalarChange(a Attribute) string {
	old, next := cmp.Or(a.Old, sensitiveText), cmp.Or(a.New, sensitiveText)
	if a.IsUnknown {
		next = unknownText
	}
	switch {
	case a.Action == plan.Delete:
		return old
	case a.Action == plan.Update && (a.New != "" || a.IsUnknown):
		return old + " -> " + next
	}
	return next
}
