package config

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A form is a piece of syntax as plain data, without its layout and comments.
type form = map[string]any

var operators = map[*hclsyntax.Operation]string{
	hclsyntax.OpLogicalOr: "||", hclsyntax.OpLogicalAnd: "&&", hclsyntax.OpLogicalNot: "!",
	hclsyntax.OpEqual: "==", hclsyntax.OpNotEqual: "!=",
	hclsyntax.OpGreaterThan: ">", hclsyntax.OpGreaterThanOrEqual: ">=", hclsyntax.OpLessThan: "<", hclsyntax.OpLessThanOrEqual: "<=",
	hclsyntax.OpAdd: "+", hclsyntax.OpSubtract: "-", hclsyntax.OpMultiply: "*", hclsyntax.OpDivide: "/", hclsyntax.OpModulo: "%",
	hclsyntax.OpNegate: "negate",
}

func blockForm(b *block) form {
	attrs, blocks := form{}, map[string][]form{}
	for name, e := range b.attrs {
		attrs[name] = exprForm(e)
	}
	for _, child := range b.blocks {
		blocks[child.kind] = append(blocks[child.kind], blockForm(child))
	}
	return form{"labels": b.labels, "attrs": attrs, "blocks": blocks}
}

func exprForm(e expr) any {
	switch e := e.(type) {
	case nil:
		return nil
	case *hclsyntax.LiteralValueExpr:
		return valueForm(e.Val)
	case *hclsyntax.ParenthesesExpr:
		return exprForm(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return exprForm(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return templateForm(e)
	case *hclsyntax.TemplateJoinExpr:
		return form{"join": exprForm(e.Tuple)}
	case *hclsyntax.ScopeTraversalExpr:
		return form{"name": traversalForm(e.Traversal)}
	case *hclsyntax.RelativeTraversalExpr:
		return form{"of": exprForm(e.Source), "name": traversalForm(e.Traversal)}
	case *hclsyntax.IndexExpr:
		return form{"of": exprForm(e.Collection), "index": exprForm(e.Key)}
	case *hclsyntax.SplatExpr:
		return form{"of": exprForm(e.Source), "each": exprForm(e.Each)}
	case *hclsyntax.FunctionCallExpr:
		return form{"call": e.Name, "args": exprForms(e.Args...), "expand": e.ExpandFinal}
	case *hclsyntax.ConditionalExpr:
		return form{"if": exprForms(e.Condition, e.TrueResult, e.FalseResult)}
	case *hclsyntax.BinaryOpExpr:
		return form{operators[e.Op]: exprForms(e.LHS, e.RHS)}
	case *hclsyntax.UnaryOpExpr:
		return form{operators[e.Op]: exprForm(e.Val)}
	case *hclsyntax.ForExpr:
		return form{"for": []string{e.KeyVar, e.ValVar}, "parts": exprForms(e.CollExpr, e.KeyExpr, e.ValExpr, e.CondExpr), "group": e.Group}
	case *hclsyntax.TupleConsExpr:
		return exprForms(e.Exprs...)
	case *hclsyntax.ObjectConsKeyExpr:
		return exprForm(e.Wrapped)
	case *hclsyntax.ObjectConsExpr:
		if b, ok := objectBlock(e); ok {
			return blockForm(b)
		}
		var items []any
		for _, item := range e.Items {
			key, ok := constantKey(item)
			items = append(items, key, ok, exprForms(item.KeyExpr, item.ValueExpr))
		}
		return form{"object": items}
	}
	return form{"other": fmt.Sprintf("%T", e)} // the item of a splat
}

func exprForms(exprs ...expr) []any {
	forms := make([]any, len(exprs))
	for i, e := range exprs {
		forms[i] = exprForm(e)
	}
	return forms
}

func valueForm(v cty.Value) any {
	if data, ok := toJSON(v); ok {
		return form{"value": data}
	}
	return nil
}

// templateForm joins neighbouring literals, which a heredoc splits by line.
func templateForm(e *hclsyntax.TemplateExpr) any {
	var parts []any
	var text []byte
	for _, part := range e.Parts {
		if literal, ok := part.(*hclsyntax.LiteralValueExpr); ok {
			more, _ := asString(literal.Val) // a template's literal is a string
			text = append(text, more...)
		} else {
			parts, text = append(parts, string(text), exprForm(part)), nil
		}
	}
	if parts == nil {
		return valueForm(cty.StringVal(string(text)))
	}
	return form{"template": append(parts, string(text))}
}

func traversalForm(traversal hcl.Traversal) (steps []any) {
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			steps = append(steps, step.Name)
		case hcl.TraverseAttr:
			steps = append(steps, step.Name)
		case hcl.TraverseIndex:
			key, _ := asString(step.Key) // the engine rejects any other key
			steps = append(steps, key)
		}
	}
	return steps
}

func constantKey(item hclsyntax.ObjectConsItem) (string, bool) {
	key, _ := item.KeyExpr.Value(nil) // unknown if it needs a context
	return asString(key)
}

// objectBlock returns an object's items as attributes, if all its keys are constant.
func objectBlock(e expr) (*block, bool) {
	object, ok := e.(*hclsyntax.ObjectConsExpr)
	if !ok {
		return nil, false
	}
	b := &block{attrs: map[string]expr{}}
	for _, item := range object.Items {
		key, ok := constantKey(item)
		if !ok {
			return nil, false
		}
		b.attrs[key] = item.ValueExpr
	}
	return b, true
}

// unfolded returns b with its objects as nested blocks, which JSON syntax cannot tell apart.
func (b *block) unfolded() *block {
	out := &block{kind: b.kind, labels: b.labels, attrs: map[string]expr{}}
	for _, child := range b.blocks {
		out.blocks = append(out.blocks, child.unfolded())
	}
	for name, e := range b.attrs {
		items := []expr{e}
		if tuple, ok := e.(*hclsyntax.TupleConsExpr); ok {
			items = tuple.Exprs
		}
		for _, item := range items {
			if child, ok := objectBlock(item); ok {
				out.blocks = append(out.blocks, child.unfolded())
			} else {
				out.attrs[name] = e
			}
		}
	}
	return out
}
