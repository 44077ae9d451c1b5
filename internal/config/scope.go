package config

import (
	"maps"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"plangate/internal/value"
)

// A language gives names their meaning: a *Module or a *unitFile.
type language interface {
	// lookup returns the value of root.name, or cty.NilVal if there is certainly none.
	lookup(root, name string) cty.Value
	// function returns one of the language's own functions.
	function(name string) (function.Function, bool)
	// follow marks the part of the configuration behind a reference as needed.
	follow(w *walker, ref path)
}

// A scope evaluates the expressions of one module instance or Terragrunt file.
type scope struct {
	language
	dir    string // where relative file paths start
	locals map[string]expr
	memo   map[string]cty.Value
	names  *names
	// template is nil unless the scope is that of a template, whose variables are its only names.
	template *templateCall
}

func newScope(l language, dir string, body *block, n *names) *scope {
	s := &scope{language: l, dir: dir, locals: map[string]expr{}, memo: map[string]cty.Value{}, names: n}
	for _, b := range body.all("locals") {
		maps.Copy(s.locals, b.attrs) // overrides come last
	}
	return s
}

// remember computes a named value once. One that depends on itself is unknown.
func (s *scope) remember(name string, compute func() cty.Value) cty.Value {
	if v, ok := s.memo[name]; ok {
		return v
	}
	s.memo[name] = cty.DynamicVal
	v := compute()
	s.memo[name] = v
	return v
}

func (s *scope) local(name string) cty.Value {
	return s.remember("local."+name, func() cty.Value {
		if e := s.locals[name]; e != nil {
			return s.eval(e, nil)
		}
		return cty.DynamicVal
	})
}

// eval returns what is certain of e's value. Names in bound are unknown.
func (s *scope) eval(e expr, bound bindings) cty.Value {
	v, diags := s.evalPartially(e, bound)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return v
}

// evalPartially is eval, except that only the parts of the value that have errors are unknown.
func (s *scope) evalPartially(e expr, bound bindings) (cty.Value, hcl.Diagnostics) {
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: map[string]function.Function{}}
	members := map[string]map[string]cty.Value{}
	for _, traversal := range e.Variables() {
		ref := steps(traversal)
		root := ref[0]
		if s.template != nil {
			ctx.Variables[root] = s.template.getVariable(root)
			continue
		}
		if _, shadowed := bound[root]; shadowed || len(ref) < 2 {
			ctx.Variables[root] = cty.DynamicVal
			continue
		}
		if members[root] == nil {
			members[root] = map[string]cty.Value{}
		}
		if v := s.lookup(root, ref[1]); v != cty.NilVal {
			members[root][ref[1]] = v
		}
	}
	for root, attrs := range members {
		if _, unknown := ctx.Variables[root]; !unknown {
			ctx.Variables[root] = cty.ObjectVal(attrs)
		}
	}
	visit(e, func(node expr) {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			ctx.Functions[call.Name] = s.resolve(call.Name)
		}
	})
	v, diags := e.Value(ctx)
	if file, isUnitFile := s.language.(*unitFile); isUnitFile && file.unit.family.replay != nil {
		file.unit.family.replay.addErrors(diags)
	}
	return v, diags
}

func (s *scope) text(e expr) (string, bool) {
	if e == nil {
		return "", false
	}
	return asString(s.eval(e, nil))
}

// settings returns a block's attributes, and its nested blocks, as one object.
func (s *scope) settings(b *block) cty.Value {
	attrs := map[string]cty.Value{}
	for name, e := range b.attrs {
		attrs[name] = s.eval(e, nil)
	}
	for _, child := range b.blocks {
		attrs[child.kind] = s.settings(child)
	}
	return cty.ObjectVal(attrs)
}

func visit(e expr, f func(expr)) {
	_ = hclsyntax.VisitAll(e, func(node hclsyntax.Node) hcl.Diagnostics {
		if e, ok := node.(expr); ok {
			f(e)
		}
		return nil
	})
}

func asString(v cty.Value) (string, bool) {
	if v == cty.NilVal || !v.IsKnown() || v.IsNull() {
		return "", false
	}
	v, err := convert.Convert(v, cty.String)
	if err != nil {
		return "", false
	}
	return v.AsString(), true
}

// member returns an attribute of an object: null if it has none, unknown if the object is.
func member(object cty.Value, name string) cty.Value {
	if !object.IsKnown() {
		return cty.DynamicVal
	}
	if v, diags := hcl.Index(object, cty.StringVal(name), nil); !diags.HasErrors() {
		return v
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

// members returns the attributes of an object, or none if it is null.
func members(object cty.Value) map[string]cty.Value {
	attrs := map[string]cty.Value{}
	if !object.IsNull() && object.Type().IsObjectType() {
		maps.Copy(attrs, object.AsValueMap())
	}
	return attrs
}

// strs returns the known strings in a value, at any depth.
func strs(v cty.Value) (found []string) {
	for _, leaf := range cty.DeepValues(v) {
		if leaf.Type() == cty.String && leaf.IsKnown() && !leaf.IsNull() {
			found = append(found, leaf.AsString())
		}
	}
	return found
}

func toJSON(v cty.Value) (jsontext.Value, bool) {
	if !v.IsWhollyKnown() {
		return nil, false
	}
	data, err := ctyjson.SimpleJSONValue{Value: v}.MarshalJSON()
	return data, err == nil
}

// toMap returns the members of v, or none if v is not wholly known.
func toMap(v cty.Value) value.Map {
	data, _ := toJSON(v)
	return value.Members(data)
}

func fromJSONValue(data jsontext.Value) cty.Value {
	var v ctyjson.SimpleJSONValue
	if v.UnmarshalJSON(data) != nil {
		return cty.DynamicVal
	}
	return v.Value
}
