package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Gap stands for the unknown part of a string. It passes unchanged through paths and URLs.
const Gap = "0unknown0part0"

// sketch returns the string at p in e's value, with a Gap for each part that is unknown. It is "" for none.
func (s *scope) sketch(e expr, p ...string) string { return s.sketchAt(e, p, 0) }

func (s *scope) sketchAt(e expr, p path, depth int) string {
	if e == nil {
		return ""
	}
	v := s.eval(e, nil)
	for _, step := range p {
		v = member(v, step)
	}
	if v.IsKnown() {
		text, _ := asString(v)
		return text
	}
	if depth++; depth > maxDepth {
		return Gap
	}
	switch e := e.(type) {
	case *hclsyntax.TemplateExpr:
		var b strings.Builder
		for _, part := range e.Parts {
			b.WriteString(s.sketchAt(part, nil, depth))
		}
		return b.String()
	case *hclsyntax.TemplateWrapExpr:
		return s.sketchAt(e.Wrapped, p, depth)
	case *hclsyntax.ParenthesesExpr:
		return s.sketchAt(e.Expression, p, depth)
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			if key, known := s.text(item.KeyExpr); !known {
				return Gap
			} else if len(p) > 0 && key == p[0] {
				return s.sketchAt(item.ValueExpr, p[1:], depth)
			}
		}
		return ""
	case *hclsyntax.ConditionalExpr:
		switch condition, _ := s.text(e.Condition); condition {
		case "true":
			return s.sketchAt(e.TrueResult, p, depth)
		case "false":
			return s.sketchAt(e.FalseResult, p, depth)
		}
		return either(s.sketchAt(e.TrueResult, p, depth), s.sketchAt(e.FalseResult, p, depth))
	case *hclsyntax.IndexExpr:
		if key, ok := s.text(e.Key); ok {
			return s.sketchAt(e.Collection, p.after(key), depth)
		}
	case *hclsyntax.RelativeTraversalExpr:
		return s.sketchAt(e.Source, p.after(steps(e.Traversal)...), depth)
	case *hclsyntax.FunctionCallExpr:
		return s.sketchCall(e, p, depth)
	case *hclsyntax.ScopeTraversalExpr:
		return s.sketchReference(p.after(steps(e.Traversal)...), depth)
	}
	return Gap
}

func (s *scope) sketchCall(call *hclsyntax.FunctionCallExpr, p path, depth int) string {
	switch args := call.Args; {
	case call.ExpandFinal:
	case call.Name == "templatefile" && len(args) == 2 && len(p) == 0:
		return s.sketchTemplateFile(args[0], args[1], depth)
	case call.Name == "merge":
		for _, arg := range slices.Backward(args) {
			if text := s.sketchAt(arg, p, depth); text != "" {
				return text
			}
		}
	case call.Name == "lookup" && len(args) == 2:
		if key, ok := s.text(args[1]); ok {
			return s.sketchAt(args[0], p.after(key), depth)
		}
	case call.Name == "format" && len(args) > 0:
		format, ok := s.text(args[0])
		if parts := strings.Split(format, "%s"); ok && len(parts) == len(args) && strings.Count(format, "%") == len(args)-1 {
			for i := 1; i < len(parts); i++ {
				parts[i] = s.sketchAt(args[i], nil, depth) + parts[i]
			}
			return strings.Join(parts, "")
		}
	case call.Name == "join" && len(args) == 2:
		separator, ok := s.text(args[0])
		if list, isList := args[1].(*hclsyntax.TupleConsExpr); ok && isList {
			var parts []string
			for _, item := range list.Exprs {
				parts = append(parts, s.sketchAt(item, nil, depth))
			}
			return strings.Join(parts, separator)
		}
	}
	return Gap
}

func (s *scope) sketchReference(ref path, depth int) string {
	m, inModule := s.language.(*Module)
	switch {
	case s.template != nil:
		if s.template.arguments != nil {
			return cmp.Or(s.template.caller.sketchAt(s.template.arguments, ref, depth), Gap)
		}
	case len(ref) < 2:
	case ref[0] == "local" && s.locals[ref[1]] != nil:
		return s.sketchAt(s.locals[ref[1]], ref[2:], depth)
	case !inModule:
	case ref[0] == "var" && m.parent != nil && m.call.attrs[ref[1]] != nil:
		return m.parent.sketchAt(m.call.attrs[ref[1]], ref[2:], depth)
	case ref[0] == "each" && ref[1] == "value":
		address, known := asString(m.lookup("each", eachBlock))
		if key, ok := asString(m.lookup("each", "key")); known && ok {
			return s.sketchAt(m.merged(address).attrs["for_each"], ref[2:].after(key), depth)
		}
	}
	return Gap
}

// either returns a sketch that both a and b fit: the same start and end, and a Gap between.
func either(a, b string) string {
	if a == b {
		return a
	}
	as, bs := strings.Split(a, Gap), strings.Split(b, Gap)
	head, tail := []rune(as[0]), []rune(as[len(as)-1])
	for !strings.HasPrefix(bs[0], string(head)) {
		head = head[:len(head)-1]
	}
	// The two ends must not claim the same characters of either string.
	for n := len(string(head)); !strings.HasSuffix(bs[len(bs)-1], string(tail)) || n+len(string(tail)) > min(len(a), len(b)); {
		tail = tail[1:]
	}
	return string(head) + Gap + string(tail)
}

// alternatives returns a sketch for each way through the unknown conditions at the top of e.
func (s *scope) alternatives(e expr, depth int) []string {
	if text, known := s.text(e); known || depth > maxDepth {
		return []string{cmp.Or(text, Gap)}
	}
	switch e := e.(type) {
	case *hclsyntax.TemplateWrapExpr:
		return s.alternatives(e.Wrapped, depth+1)
	case *hclsyntax.ParenthesesExpr:
		return s.alternatives(e.Expression, depth+1)
	case *hclsyntax.ConditionalExpr:
		return append(s.alternatives(e.TrueResult, depth+1), s.alternatives(e.FalseResult, depth+1)...)
	case *hclsyntax.ScopeTraversalExpr:
		if ref := steps(e.Traversal); len(ref) == 2 && ref[0] == "local" && s.locals[ref[1]] != nil {
			return s.alternatives(s.locals[ref[1]], depth+1)
		}
	}
	return []string{s.sketch(e)}
}
