package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// A Flow is a part of a source that an expression is computed from.
type Flow struct {
	// Source is "var.NAME", KeySource, DeclaredSource, or the address of a block without instance keys. It is empty if Dependency is set.
	Source     string
	Dependency *Dependency
	// Path is that of a Reference. For a Dependency it starts with the output's name.
	Path []string
	Route
}

// KeySource is the Source of each.key in an instance whose key is sensitive.
const KeySource = "each.key"

// DeclaredSource is the Source of a value that the sensitive function or a child module's variable declares sensitive.
const DeclaredSource = "sensitive()"

// A Route says which functions lie between a source and the expression.
type Route struct {
	IsDeclassified bool // nonsensitive
	IsMerged       bool // merge, so the source need not have the member that Path names
	IsTransformed  bool // one whose result need not contain its argument's text
}

// verbatimFunctions keep each string of their arguments intact, or in an encoding that text masking recognises.
var verbatimFunctions = []string{
	"base64encode", "coalesce", "compact", "concat", "element", "ephemeralasnull", "flatten", "format", "join", "jsonencode", "lookup", "merge",
	"nonsensitive", "one", "sensitive", "templatefile", "tolist", "tomap", "toset", "tostring", "trimspace", "try", "urlencode", "values",
}

func (r Route) enterCall(functionName string) Route {
	r.IsDeclassified = r.IsDeclassified || functionName == "nonsensitive"
	r.IsMerged = r.IsMerged || functionName == "merge"
	r.IsTransformed = r.IsTransformed || !slices.Contains(verbatimFunctions, functionName)
	return r
}

// A FlowTracer finds the sources that can reach an expression, and evaluates the parts that depend on no sensitive one.
// Its methods take a block's address without instance keys, and the keys as InputTracer.TraceArgument does.
type FlowTracer struct {
	tracing    *InputTracer
	evaluating *InputTracer // separate, since its jsonencode is not the engine's
	unit       *Unit
}

// flowState is the part of an InputTracer that only a FlowTracer uses.
type flowState struct {
	values         PublicValues
	encodesUnknown bool   // see findFunction
	flows          []Flow // of the trace in progress
}

// NewFlowTracer returns a tracer of root, and of unit if that is not nil.
func NewFlowTracer(root *Module, unit *Unit, values PublicValues) *FlowTracer {
	newTracer := func(encodesUnknown bool) *InputTracer {
		t := &InputTracer{flow: &flowState{values: values, encodesUnknown: encodesUnknown}}
		t.root = newModuleInstance(t, root, nil)
		return t
	}
	return &FlowTracer{newTracer(false), newTracer(true), unit}
}

// collectFlows returns the flows that walk reaches. Calls may nest.
func (t *FlowTracer) collectFlows(walk func(*walker)) []Flow {
	state, w := t.tracing.flow, newWalker()
	outer := state.flows
	state.flows, w.tracksRoute = nil, true
	walk(w)
	flows := state.flows
	state.flows = outer
	if w.callsSensitive {
		flows = append(flows, Flow{Source: DeclaredSource})
	}
	for dependency, uses := range w.uses.dependencies {
		for _, use := range uses {
			flows = append(flows, Flow{Dependency: dependency, Path: use, Route: Route{IsMerged: true}})
		}
	}
	return flows
}

func (f *flowState) addFlow(w *walker, source string, p path) {
	f.flows = append(f.flows, Flow{Source: source, Path: p, Route: w.route})
}

// followSource records ref if it names a source, and reports whether the walk ends there.
func (f *flowState) followSource(w *walker, i *instance, ref path) bool {
	name, rest := ref[1:].take()
	switch {
	case ref[0] == "var" && i.call == nil:
		f.addFlow(w, VariablePrefix+name, rest)
		return true
	case ref[0] == "var":
		if declaration := i.module.merged("variable." + name); declaration != nil && i.module.flag(declaration, "sensitive") {
			f.addFlow(w, DeclaredSource, nil)
		}
	case ref[0] == "each" && f.hasSensitiveKey(i) && (name != "value" || i.iteratesSet()):
		f.addFlow(w, KeySource, nil)
	}
	return ref[0] == "count"
}

func (f *flowState) hasSensitiveKey(i *instance) bool {
	return i.owner != nil && isKey(i.key) && i.owner.attrs["for_each"] != nil && f.values.IsKeySensitive(i.module.prefix+i.owner.address(), i.keys)
}

// metaArguments configure the engine, and are not attributes of the object.
var metaArguments = []string{"connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"}

// ListArguments returns the names of the attributes and nested blocks that the block at address configures.
// It returns false if there is no such block.
func (t *FlowTracer) ListArguments(address string) ([]string, bool) {
	found := t.tracing.findInstance(address, nil)
	if found == nil {
		return nil, false
	}
	body := getConfiguredBody(found.owner)
	names := slices.Collect(maps.Keys(body.attrs))
	for _, child := range body.blocks {
		if child.kind == "dynamic" {
			names = append(names, child.name())
		} else {
			names = append(names, child.kind)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(metaArguments, name) }), true
}

// getConfiguredBody returns the block whose arguments are the attributes of b's object.
func getConfiguredBody(b *block) *block {
	if nested := b.all("config"); b.kind == "action" && len(nested) > 0 {
		return nested[0]
	}
	return b
}

// TraceArgument returns the flows into the part at memberPath of an attribute or nested block. memberPath
// has AnyKeyStep for an element of a list, and may continue into a string that jsonencode produces.
func (t *FlowTracer) TraceArgument(address string, keys []string, name string, memberPath []string) []Flow {
	return t.collectFlows(func(w *walker) {
		i := t.tracing.findInstance(address, keys)
		switch {
		case i == nil:
		case strings.HasSuffix(name, "_all") && i.owner.only(name).empty():
			i.needArgument(w, name, memberPath)
		default:
			i.needMember(w, nil, getConfiguredBody(i.owner), path(memberPath).after(name))
		}
	})
}

// needMember needs the part p of the object that b configures.
func (i *instance) needMember(w *walker, bound bindings, b *block, p path) {
	if p.onlyKeys() || p.onlyShape() { // the schema decides those
		return
	}
	if len(p) == 0 || !isKey(p[0]) {
		module := *i.module
		module.scope = i.scope
		module.needBody(w, bound, b)
		return
	}
	name, rest := p[0], p[1:]
	isListStep := len(rest) > 0 && rest[0] == anyKey                       // a single nested block has none
	if _, isObject := objectBlock(b.attrs[name]); isObject && isListStep { // JSON syntax for a list of one block
		w.need(i.scope, bound, b.attrs[name], rest[1:])
	} else {
		w.need(i.scope, bound, b.attrs[name], rest)
	}
	if isListStep {
		rest = rest[1:]
	}
	for _, child := range b.only(name).blocks {
		inner, contents := bound, []*block{child}
		if child.kind == "dynamic" {
			collection := child.attrs["for_each"]
			inner, contents = bound.with(i.getIteratorName(child), func(p path) {
				step, rest := p.take()
				if step != "value" {
					w.need(i.scope, bound, collection, path{keySet})
				}
				if step != "key" {
					w.need(i.scope, bound, collection, rest.after(anyKey))
				}
			}), child.all("content")
		}
		// A map of blocks has one more step, and JSON syntax hides the iterator.
		if child.kind == "" || child.attrs["labels"] != nil && child.kind == "dynamic" || child.kind != "dynamic" && len(child.labels) > 0 {
			i.needMember(w, bound, &block{blocks: []*block{child}}, nil)
			continue
		}
		for _, content := range contents {
			i.needMember(w, inner, content, rest)
		}
	}
}

func (i *instance) getIteratorName(dynamic *block) string {
	if e := dynamic.attrs["iterator"]; e != nil {
		text, _ := i.module.text(e) // JSON has it as a string
		return cmp.Or(hcl.ExprAsKeyword(e), text)
	}
	return dynamic.name()
}

// findRepeated returns the instance of the resource or module call at address, or nil if it has no for_each.
func findRepeated(t *InputTracer, address string, keys []string) *instance {
	if i := t.findInstance(address, keys); i != nil && i.owner.attrs["for_each"] != nil {
		return i
	}
	return nil
}

// TraceKey returns the flows into an instance key of the resource or module call at address.
// moduleKeys are those of the enclosing module calls. key may be AnyKeyStep.
func (t *FlowTracer) TraceKey(address string, moduleKeys []string, key string) []Flow {
	return t.collectFlows(func(w *walker) {
		if i := findRepeated(t.tracing, address, moduleKeys); i != nil && isKey(key) {
			w.need(i.enclosing.scope, nil, i.owner.attrs["for_each"], path{key, shape})
		} else if i != nil {
			w.need(i.enclosing.scope, nil, i.owner.attrs["for_each"], path{keySet})
		}
	})
}

// TraceProvisioners returns the flows into the provisioners of all instances of the resource at address.
func (t *FlowTracer) TraceProvisioners(address string) []Flow {
	return t.collectFlows(func(w *walker) {
		if i := t.tracing.findInstance(address, nil); i != nil {
			for _, provisioner := range i.owner.all("provisioner") {
				i.needBody(w, &block{attrs: provisioner.attrs})
			}
		}
	})
}

// TraceUnitInput returns the flows into the part at memberPath of the input that the unit gives to a variable.
func (t *FlowTracer) TraceUnitInput(name string, memberPath []string) []Flow {
	return t.collectFlows(func(w *walker) { t.unit.needInputs(w, path(memberPath).after(name)) })
}

// TraceUnitSettings returns the flows into all of the unit but its inputs: generated code, hooks and extra arguments.
func (t *FlowTracer) TraceUnitSettings() []Flow { return t.collectFlows(t.unit.trace) }

// TraceEvaluated returns all that Terragrunt's evaluation of the unit takes from its dependencies, whether or not the module uses it.
func (u *Unit) TraceEvaluated() *Uses {
	w := newWalker()
	u.trace(w)
	for _, f := range u.files() {
		f.body.each(func(_ *block, _ string, e expr) {
			for _, traversal := range e.Variables() { // Terragrunt evaluates both branches of a condition
				f.follow(w, steps(traversal))
			}
		})
	}
	return &w.uses
}
