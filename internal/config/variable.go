package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"plangate/internal/limit"
)

// Variable reports whether the plan depends on a root variable.
func (u *Uses) Variable(name string) bool {
	return slices.ContainsFunc(u.variables, func(p path) bool {
		step, _ := p.take()
		return step == name || !isKey(step)
	})
}

// HasVariable reports whether the module declares a variable.
func (m *Module) HasVariable(name string) bool {
	return slices.ContainsFunc(m.body.all("variable"), func(b *block) bool { return b.name() == name })
}

func (m *Module) variable(name string) cty.Value {
	decl := m.merged("variable." + name)
	if decl == nil || m.flag(decl, "ephemeral") && !m.options.WithEphemeral {
		return cty.DynamicVal
	}
	v := cty.DynamicVal
	switch data, given := m.options.Variables[name]; {
	case m.parent != nil && m.call.attrs[name] != nil:
		v = m.parent.eval(m.call.attrs[name], nil)
	case m.parent != nil:
		v = cty.NilVal
	case given:
		v = fromJSONValue(data)
	case m.options.Assumed != nil:
		v = parsedFor(decl, m.options.Assumed(name))
	}
	if v == cty.NilVal {
		if v = cty.DynamicVal; decl.attrs["default"] != nil {
			v = m.eval(decl.attrs["default"], nil)
		}
	}
	if v.IsNull() && decl.attrs["nullable"] != nil {
		return cty.DynamicVal
	}
	if decl.attrs["type"] == nil {
		return v
	}
	typ, defaults, diags := typeexpr.TypeConstraintWithDefaults(decl.attrs["type"])
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	if defaults != nil && !v.IsNull() {
		v = defaults.Apply(v)
	}
	v, err := convert.Convert(v, typ)
	if err != nil {
		return cty.DynamicVal
	}
	return v
}

// parsedFor reads text as HCL if the variable has a type that is not primitive.
func parsedFor(decl *block, v cty.Value) cty.Value {
	if v == cty.NilVal || v.Type() != cty.String || !v.IsKnown() || v.IsNull() || decl.attrs["type"] == nil {
		return v
	}
	if typ, _, _ := typeexpr.TypeConstraintWithDefaults(decl.attrs["type"]); typ.IsPrimitiveType() {
		return v
	}
	text := []byte(v.AsString())
	if limit.Config(text, "") != nil {
		return cty.DynamicVal
	}
	e, diags := hclsyntax.ParseExpression(text, "", hcl.InitialPos)
	if !diags.HasErrors() {
		v, diags = e.Value(nil)
	}
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return v
}

// Marked returns the root variables on which an attribute, such as "sensitive", is true.
func (m *Module) Marked(attribute string) []string {
	var names []string
	for _, b := range m.body.all("variable") {
		if m.flag(b, attribute) {
			names = append(names, b.name())
		}
	}
	return names
}
