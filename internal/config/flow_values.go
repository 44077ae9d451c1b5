package config

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// PublicValues gives a FlowTracer the values of a plan, in which all that is or may be sensitive is unknown.
// So whatever an expression then evaluates to is public.
type PublicValues interface {
	// GetVariable returns a root variable before conversion to its type, or cty.NilVal if the plan lacks it.
	GetVariable(name string) cty.Value
	// GetBlock returns the instances of a resource or data block in the module instance with moduleKeys.
	GetBlock(address string, moduleKeys []string, repetition Repetition) cty.Value
	// IsKeySensitive reports whether the last of keys, that of the resource or module call at address, is sensitive.
	IsKeySensitive(address string, keys []string) bool
}

// A Repetition is the meta-argument that gives a block its instances.
type Repetition string

// The repetitions.
const (
	NoRepetition Repetition = ""
	Count        Repetition = "count"
	ForEach      Repetition = "for_each"
)

func getRepetition(b *block) Repetition {
	for _, repetition := range []Repetition{Count, ForEach} {
		if b.attrs[string(repetition)] != nil {
			return repetition
		}
	}
	return NoRepetition
}

// unknownText stands for an unknown value in the JSON strings that EvaluateArgument returns.
const unknownText = "\x00unknown"

// findFunction returns the functions that keep more of a partly unknown value than the standard ones, and base64decode.
func (f *flowState) findFunction(name string) (function.Function, bool) {
	switch {
	case name == "base64decode":
		return onStrings(1, decodeBase64), true
	case name == "lookup":
		return onValues(lookupMember), true
	case name == "jsonencode" && f.encodesUnknown:
		return onValues(func(args []cty.Value) (cty.Value, error) {
			if len(args) != 1 || !args[0].IsKnown() {
				return cty.DynamicVal, nil
			}
			return stdlib.JSONEncode(replaceUnknown(args[0]))
		}), true
	}
	return function.Function{}, false
}

func decodeBase64(args []string) (cty.Value, error) {
	if decoded, err := base64.StdEncoding.DecodeString(args[0]); err == nil && utf8.Valid(decoded) {
		return cty.StringVal(string(decoded)), nil
	}
	return cty.DynamicVal, nil
}

func lookupMember(args []cty.Value) (cty.Value, error) {
	if len(args) < 2 || !isIterable(args[0]) || !args[1].IsKnown() {
		return cty.DynamicVal, nil
	}
	if found, diagnostics := hcl.Index(args[0], args[1], nil); !diagnostics.HasErrors() {
		return found, nil
	}
	return append(args[2:], cty.DynamicVal)[0], nil
}

func replaceUnknown(v cty.Value) cty.Value {
	switch {
	case !v.IsKnown():
		return cty.StringVal(unknownText)
	case v.IsWhollyKnown():
		return v
	case v.Type().IsObjectType() || v.Type().IsMapType():
		attributes := v.AsValueMap()
		for name, attribute := range attributes {
			attributes[name] = replaceUnknown(attribute)
		}
		return cty.ObjectVal(attributes)
	}
	elements := v.AsValueSlice()
	for i, element := range elements {
		elements[i] = replaceUnknown(element)
	}
	return cty.TupleVal(elements)
}

// lookupPublicValue returns the value of root.name in i, or cty.NilVal if the instance's own lookup applies.
func (f *flowState) lookupPublicValue(i *instance, root, name string) cty.Value {
	module := i.enclosing
	switch root {
	case "var":
		return module.scope.remember("var."+name, func() cty.Value { return f.evaluateVariable(module, name) })
	case "each":
		return f.lookupEach(i, name)
	case "module":
		if child := i.module.children[name]; child != nil {
			return module.scope.remember("module."+name, func() cty.Value { return evaluateModuleCall(module, child) })
		}
	case "data":
		blocks := map[string]cty.Value{}
		for _, b := range module.listDataBlocks(name) {
			blocks[b.labels[1]] = f.values.GetBlock(i.module.prefix+b.address(), module.keys, getRepetition(i.module.merged(b.address())))
		}
		return cty.ObjectVal(blocks)
	default:
		if b := i.module.merged(root + "." + name); b != nil && b.kind == "resource" {
			return f.values.GetBlock(i.module.prefix+b.address(), module.keys, getRepetition(b))
		}
	}
	return cty.NilVal
}

func (i *instance) listDataBlocks(dataType string) (blocks []*block) {
	if i.dataBlocks == nil {
		i.dataBlocks = map[string][]*block{}
		for _, b := range i.module.body.all("data") {
			if len(b.labels) == 2 {
				i.dataBlocks[b.name()] = append(i.dataBlocks[b.name()], b)
			}
		}
	}
	return i.dataBlocks[dataType]
}

func (f *flowState) evaluateVariable(module *instance, name string) cty.Value {
	declaration := module.module.merged("variable." + name)
	var v cty.Value
	switch {
	case declaration == nil:
		return cty.DynamicVal
	case module.call == nil:
		if v = f.values.GetVariable(name); v == cty.NilVal {
			return cty.DynamicVal
		}
	case module.call.owner.attrs[name] == nil:
		return module.module.lookup("var", name)
	default:
		v = module.call.scope.eval(module.call.owner.attrs[name], nil)
	}
	if v.IsNull() && declaration.attrs["nullable"] != nil {
		return cty.DynamicVal
	}
	if declaration.attrs["type"] == nil {
		return v
	}
	typ, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(declaration.attrs["type"])
	if diagnostics.HasErrors() {
		return cty.DynamicVal
	}
	if defaults != nil && !v.IsNull() {
		v = defaults.Apply(v)
	}
	if converted, err := convert.Convert(v, typ); err == nil {
		return converted
	}
	return cty.DynamicVal
}

// evaluateForEach returns the for_each value of i's block.
func (i *instance) evaluateForEach() cty.Value {
	module := i.enclosing.scope
	return module.remember("for_each "+i.owner.address(), func() cty.Value { return module.eval(i.owner.attrs["for_each"], nil) })
}

func (f *flowState) lookupEach(i *instance, name string) cty.Value {
	switch {
	case i.owner == nil || !isKey(i.key) || i.owner.attrs["for_each"] == nil:
		return cty.DynamicVal
	case name == "value" && !i.iteratesSet():
		if element, diagnostics := hcl.Index(i.evaluateForEach(), cty.StringVal(i.key), nil); !diagnostics.HasErrors() {
			return element
		}
		return cty.DynamicVal
	case f.hasSensitiveKey(i):
		return cty.UnknownVal(cty.String)
	}
	return cty.StringVal(i.key)
}

// evaluateModuleCall returns the value of module.NAME for the call of child in parent.
func evaluateModuleCall(parent *instance, child *Module) cty.Value {
	evaluateOutputs := func(key string) cty.Value {
		outputs, callee := map[string]cty.Value{}, parent.enterModule(child, key)
		for _, b := range child.body.all("output") {
			outputs[b.name()] = callee.scope.eval(child.merged(b.address()).value(), nil)
		}
		return cty.ObjectVal(outputs)
	}
	if !isRepeated(child.call) {
		return evaluateOutputs(anyKey)
	}
	if getRepetition(child.call) == Count {
		return cty.DynamicVal
	}
	keys, areAllKnown := listKnownKeys(parent.enterBlock(child.call, anyKey).evaluateForEach())
	if !areAllKnown {
		return cty.DynamicVal
	}
	instances := map[string]cty.Value{}
	for _, key := range keys {
		instances[key] = evaluateOutputs(key)
	}
	return cty.ObjectVal(instances)
}

// listKnownKeys returns the known keys of a map, or elements of a set.
func listKnownKeys(collection cty.Value) (keys []string, areAllKnown bool) {
	if !isIterable(collection) {
		return nil, false
	}
	for key := range collection.Elements() {
		if text, isKnown := asString(key); isKnown {
			keys = append(keys, text)
		}
	}
	return keys, len(keys) == collection.LengthInt()
}

func isIterable(v cty.Value) bool { return v.IsKnown() && !v.IsNull() && v.CanIterateElements() }

// EvaluateKeys returns the instance keys of the resource or module call at address that are certainly public.
func (t *FlowTracer) EvaluateKeys(address string, moduleKeys []string) (keys []string) {
	if i := findRepeated(t.evaluating, address, moduleKeys); i != nil {
		keys, _ = listKnownKeys(i.evaluateForEach())
	}
	return keys
}

// EvaluateArgument returns what is public of an attribute. Nested blocks are a tuple of objects.
func (t *FlowTracer) EvaluateArgument(address string, keys []string, name string) cty.Value {
	i := t.evaluating.findInstance(address, keys)
	if i == nil {
		return cty.DynamicVal
	}
	if i.owner.only(name).empty() {
		name = strings.TrimSuffix(name, "_all") // providers make tags_all of tags
	}
	return member(i.evaluateBody(i.scope, getConfiguredBody(i.owner).only(name)), name)
}

func (i *instance) evaluateBody(s *scope, b *block) cty.Value {
	attributes, nested := map[string]cty.Value{}, map[string][]cty.Value{}
	for name, e := range b.attrs {
		attributes[name] = s.eval(e, nil)
	}
	for _, child := range b.blocks {
		if child.kind != "dynamic" {
			nested[child.kind] = append(nested[child.kind], i.evaluateBody(s, child))
			continue
		}
		for _, content := range child.all("content") {
			evaluateContent := func(key, element cty.Value) {
				inner := *s
				inner.language = iteration{s.language, i.getIteratorName(child), key, element}
				nested[child.name()] = append(nested[child.name()], i.evaluateBody(&inner, content))
			}
			if e := child.attrs["for_each"]; e == nil {
				continue
			} else if collection := s.eval(e, nil); isIterable(collection) {
				for key, element := range collection.Elements() {
					evaluateContent(key, element)
				}
			} else {
				evaluateContent(cty.DynamicVal, cty.DynamicVal)
			}
		}
	}
	for name, objects := range nested {
		attributes[name] = cty.TupleVal(objects)
	}
	return cty.ObjectVal(attributes)
}

// ListDerivedTexts returns the strings that the configuration's function calls yield in t and that are not
// known in public. t has been given the sensitive values too. It evaluates no expression that depends on an instance.
func (t *FlowTracer) ListDerivedTexts(public *FlowTracer) (texts []string) {
	var publicModules []*instance
	public.evaluating.root.visitModules(func(i *instance) { publicModules = append(publicModules, i) })
	index := 0
	t.tracing.root.visitModules(func(i *instance) {
		publicScope := publicModules[index].scope
		index++
		i.module.body.each(func(_ *block, _ string, e expr) {
			visit(e, func(node expr) {
				call, isCall := node.(*hclsyntax.FunctionCallExpr)
				if isCall && (Route{}).enterCall(call.Name).IsTransformed && !publicScope.eval(call, nil).IsKnown() {
					texts = append(texts, strs(i.scope.eval(call, nil))...)
				}
			})
		})
	})
	return texts
}

// An iteration is a language in which a dynamic block's iterator is bound.
type iteration struct {
	language
	iterator     string
	key, element cty.Value
}

func (l iteration) lookup(root, name string) cty.Value {
	switch {
	case root != l.iterator:
		return l.language.lookup(root, name)
	case name == "key":
		return l.key
	}
	return l.element
}
