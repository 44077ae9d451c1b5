package config

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A path picks a part of a value, step by step. The empty path is all of it,
// so cutting a path short is always safe.
type path []string

// Steps that are not keys.
const (
	anyKey = "\x00any"   // some element
	splat  = "\x00splat" // each element of a list, or anything else as it is
	shape  = "\x00shape" // only that the value is there; always last
	keySet = "\x00keys"  // only which elements there are, and not what a map holds under them; always last
)

// maxDepth bounds the paths that are followed.
const maxDepth = 12

func isKey(step string) bool { return !strings.HasPrefix(step, "\x00") }

func (p path) after(first ...string) path { return slices.Concat(first, p) }

// take splits off the step that picks a member of an object. If p picks none, that is anyKey.
func (p path) take() (string, path) {
	switch {
	case len(p) == 0:
		return anyKey, nil
	case p[0] == splat:
		return p[1:].take()
	case p[0] == shape:
		return anyKey, p
	case p[0] == keySet:
		return anyKey, path{shape}
	}
	return p[0], p[1:]
}

// takeIndex is take for a list.
func (p path) takeIndex() (string, path) {
	if len(p) > 0 && p[0] == splat {
		return anyKey, p[1:]
	}
	return p.take()
}

// keys returns the leading steps that are keys.
func (p path) keys() []string {
	var keys []string
	for len(p) > 0 && (isKey(p[0]) || p[0] == splat && keys == nil) {
		if isKey(p[0]) {
			keys = append(keys, p[0])
		}
		p = p[1:]
	}
	return keys
}

func (p path) onlyShape() bool { return len(p) == 1 && p[0] == shape }

func (p path) onlyKeys() bool { return len(p) == 1 && p[0] == keySet }

func steps(traversal hcl.Traversal) path {
	var p path
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			p = append(p, step.Name)
		case hcl.TraverseAttr:
			p = append(p, step.Name)
		case hcl.TraverseIndex:
			p = append(p, keyStep(step.Key))
		default:
			p = append(p, anyKey)
		}
	}
	return p
}

func keyStep(key cty.Value) string {
	if text, ok := asString(key); ok {
		return text
	}
	return anyKey
}

// matching returns the members that a step may pick.
func matching[V any](members map[string]V, step string) []string {
	if !isKey(step) {
		return slices.Sorted(maps.Keys(members))
	}
	if _, ok := members[step]; ok {
		return []string{step}
	}
	return nil
}

// bindings say what is needed when part of a bound name, such as "each", is.
type bindings map[string]func(path)

func (b bindings) with(name string, need func(path)) bindings {
	extended := bindings{name: need}
	for other, need := range b {
		if other != name {
			extended[other] = need
		}
	}
	return extended
}

// guard is bound inside try and can. There an error anywhere is part of the
// result, so the parts that a path passes over are needed too.
const guard = "\x00guard"

func (b bindings) guarded() bool {
	_, ok := b[guard]
	return ok
}

// element binds "each", or a dynamic block's iterator, to an element of collection.
func (w *walker) element(s *scope, bound bindings, collection expr) func(path) {
	w.need(s, bound, collection, path{keySet})
	return func(p path) {
		if step, rest := p.take(); step != "key" {
			w.need(s, bound, collection, rest.after(anyKey))
		}
	}
}

// A walker works backwards from the expressions that shape a plan to the
// upstream outputs that they need.
type walker struct {
	uses Uses
	// resources are those that a walk has met. It does not go on into them.
	resources []string
	// asksCommand means that a walk has met a value that depends on Terragrunt's command.
	asksCommand bool
	// usesPlanTimestamp means that a walk has met a call of plantimestamp.
	usesPlanTimestamp bool
	// route is how the expression being walked enters the value at which the walk began. Only a FlowTracer sets tracksRoute.
	route       Route
	tracksRoute bool
	// callsSensitive means that a walk has met a call of sensitive.
	callsSensitive bool
	seen           map[visited]bool
	items          map[*hclsyntax.AnonSymbolExpr]func(path)
}

type visited struct {
	scope *scope
	what  string
	route Route
}

// first reports whether this is the first need of that part of a named thing.
func (w *walker) first(s *scope, name string, p path) bool {
	key := visited{s, name + "\x01" + strings.Join(p, "\x01"), w.route}
	if w.seen[key] {
		return false
	}
	w.seen[key] = true
	return true
}

func (w *walker) local(s *scope, ref path) {
	step, rest := ref.take()
	for _, name := range matching(s.locals, step) {
		if w.first(s, "local."+name, rest) {
			w.need(s, nil, s.locals[name], rest)
		}
	}
}

// need records that the part p of e's value is needed.
func (w *walker) need(s *scope, bound bindings, e expr, p path) {
	p = p[:min(len(p), maxDepth)]
	whole := func(operands ...expr) {
		for _, operand := range operands {
			w.need(s, bound, operand, nil)
		}
	}
	reference := func(ref path) {
		if need, ok := bound[ref[0]]; ok {
			need(ref[1:])
		} else {
			s.follow(w, ref)
		}
	}
	switch e := e.(type) {
	case nil:
	case *hclsyntax.ScopeTraversalExpr:
		reference(p.after(steps(e.Traversal)...))
	case *hclsyntax.RelativeTraversalExpr:
		w.need(s, bound, e.Source, p.after(steps(e.Traversal)...))
	case *hclsyntax.IndexExpr:
		whole(e.Key)
		w.need(s, bound, e.Collection, p.after(keyStep(s.eval(e.Key, bound))))
	case *hclsyntax.ParenthesesExpr:
		w.need(s, bound, e.Expression, p)
	case *hclsyntax.TemplateWrapExpr:
		w.need(s, bound, e.Wrapped, p)
	case *hclsyntax.ConditionalExpr:
		whole(e.Condition)
		taken, _ := asString(s.eval(e.Condition, bound))
		if taken != "false" {
			w.need(s, bound, e.TrueResult, p)
		}
		if taken != "true" {
			w.need(s, bound, e.FalseResult, p)
		}
	case *hclsyntax.ObjectConsExpr:
		step, rest := p.take()
		if members := indexMembers(e); members != nil && isKey(step) && !bound.guarded() {
			w.need(s, bound, members[step], rest)
			return
		}
		for _, item := range e.Items {
			whole(item.KeyExpr)
			if key := keyStep(s.eval(item.KeyExpr, bound)); !p.onlyKeys() && (key == step || !isKey(key) || !isKey(step)) {
				w.need(s, bound, item.ValueExpr, rest)
			} else if bound.guarded() {
				whole(item.ValueExpr)
			}
		}
	case *hclsyntax.ObjectConsKeyExpr:
		if e.ForceNonLiteral || hcl.ExprAsKeyword(e.Wrapped) == "" {
			whole(e.Wrapped)
		}
	case *hclsyntax.TupleConsExpr:
		_, rest := p.takeIndex() // conversion to a set would move the elements
		for _, item := range e.Exprs {
			w.need(s, bound, item, rest)
		}
	case *hclsyntax.SplatExpr:
		_, rest := p.takeIndex()
		outer := w.items[e.Item]
		w.items[e.Item] = func(p path) { w.need(s, bound, e.Source, p.after(splat)) }
		w.need(s, bound, e.Each, rest)
		w.items[e.Item] = outer
	case *hclsyntax.AnonSymbolExpr:
		w.items[e](p)
	case *hclsyntax.ForExpr:
		w.needFor(s, bound, e, p)
	case *hclsyntax.FunctionCallExpr:
		w.needCall(s, bound, e, p)
	case *hclsyntax.TemplateExpr:
		whole(e.Parts...)
	case *hclsyntax.TemplateJoinExpr:
		whole(e.Tuple)
	case *hclsyntax.BinaryOpExpr:
		whole(e.LHS, e.RHS)
	case *hclsyntax.UnaryOpExpr:
		whole(e.Val)
	default:
		for _, traversal := range e.Variables() {
			reference(steps(traversal))
		}
	}
}

// minIndexedMemberCount is the size from which an object is indexed, so that tracing each of its members takes linear time in all.
const minIndexedMemberCount = 16

var memberIndexes sync.Map // *hclsyntax.ObjectConsExpr -> map[string]expr; parseFile keeps those expressions anyway

// indexMembers returns the values of a large object by key. It returns nil unless all keys are constant and distinct.
func indexMembers(e *hclsyntax.ObjectConsExpr) map[string]expr {
	if len(e.Items) < minIndexedMemberCount {
		return nil
	}
	cached, isCached := memberIndexes.Load(e)
	if !isCached {
		var members map[string]expr
		if b, isConstant := objectBlock(e); isConstant && len(b.attrs) == len(e.Items) {
			members = b.attrs
		}
		cached, _ = memberIndexes.LoadOrStore(e, members)
	}
	return cached.(map[string]expr)
}

func (w *walker) needFor(s *scope, bound bindings, e *hclsyntax.ForExpr, p path) {
	element := func(p path) { w.need(s, bound, e.CollExpr, p.after(anyKey)) }
	w.need(s, bound, e.CollExpr, path{keySet})
	inner := bound.with(e.KeyVar, func(path) {}).with(e.ValVar, element)
	_, rest := p.takeIndex()
	if e.KeyExpr != nil {
		_, rest = p.take()
	}
	if e.Group {
		_, rest = rest.takeIndex()
	}
	w.need(s, inner, e.KeyExpr, nil)
	w.need(s, inner, e.CondExpr, nil)
	if e.KeyExpr == nil || !p.onlyKeys() || bound.guarded() {
		w.need(s, inner, e.ValExpr, rest)
	}
}

func (w *walker) needCall(s *scope, bound bindings, call *hclsyntax.FunctionCallExpr, p path) {
	args, name := call.Args, call.Name
	if name == "try" || name == "can" {
		bound = bound.with(guard, nil)
	}
	w.asksCommand = w.asksCommand || name == "get_terraform_command" || name == "get_terraform_cli_args"
	w.usesPlanTimestamp = w.usesPlanTimestamp || name == "plantimestamp"
	w.callsSensitive = w.callsSensitive || name == "sensitive"
	if w.tracksRoute {
		defer func(outer Route) { w.route = outer }(w.route)
		w.route = w.route.enterCall(name)
	}
	if call.ExpandFinal || len(args) == 0 {
		name = ""
	}
	switch {
	case name == "try":
		for _, arg := range args {
			if isReference(arg) {
				w.need(s, bound, arg, p)
			} else {
				w.need(s, bound, arg, nil) // an error in any part picks the next argument
			}
		}
		return
	case name == "merge":
		w.needMerged(p, args, func(int) (*scope, bindings) { return s, bound })
		return
	case name == "lookup" && len(args) > 1:
		w.need(s, bound, args[0], p.after(keyStep(s.eval(args[1], bound))))
	case name == "sensitive", name == "nonsensitive", name == "tomap", name == "jsonencode" && w.tracksRoute:
		w.need(s, bound, args[0], p)
	case name == "one", name == "element":
		w.need(s, bound, args[0], p.after(anyKey))
	case name == "values":
		_, rest := p.takeIndex()
		w.need(s, bound, args[0], rest.after(anyKey))
	case name == "length", name == "keys":
		w.need(s, bound, args[0], path{keySet})
	case name == readConfig:
		if file, ok := s.language.(*unitFile); ok {
			file.followRead(w, s.eval(args[0], bound), p)
		}
		w.need(s, bound, args[0], nil)
	case len(args) > 0:
		w.need(s, bound, args[0], nil)
	}
	for _, arg := range args[min(1, len(args)):] {
		w.need(s, bound, arg, nil)
	}
}

// needMerged is need for objects of which a later one's members replace an earlier one's.
func (w *walker) needMerged(p path, objects []expr, in func(i int) (*scope, bindings)) {
	step, _ := p.take()
	for i, object := range slices.Backward(objects) {
		s, bound := in(i)
		w.need(s, bound, object, p)
		if literal, ok := object.(*hclsyntax.ObjectConsExpr); ok && isKey(step) && !bound.guarded() &&
			slices.ContainsFunc(literal.Items, func(item hclsyntax.ObjectConsItem) bool { return keyStep(s.eval(item.KeyExpr, bound)) == step }) {
			return
		}
	}
}

func isReference(e expr) bool {
	switch e := e.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return true
	case *hclsyntax.RelativeTraversalExpr:
		return isReference(e.Source)
	case *hclsyntax.IndexExpr:
		return isReference(e.Collection)
	case *hclsyntax.FunctionCallExpr:
		return e.Name == readConfig
	}
	return false
}
