// Package config reads Terraform and Terragrunt configuration without running either.
//
// Whatever only a run could tell is an unknown value, never a guess, and
// callers widen their answer when they meet one.
package config

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"plangate/internal/limit"
)

type expr = hclsyntax.Expression

// A block is a file or one of its blocks. JSON syntax is turned into native
// syntax on reading, so that nothing else need know of it.
type block struct {
	kind   string
	labels []string
	attrs  map[string]expr
	blocks []*block
	text   string // as written; empty for JSON
}

// name returns the block's first label.
func (b *block) name() string {
	if len(b.labels) == 0 {
		return ""
	}
	return b.labels[0]
}

// all returns the nested blocks found by descending through kinds.
func (b *block) all(kinds ...string) []*block {
	if len(kinds) == 0 {
		return []*block{b}
	}
	var found []*block
	for _, child := range b.blocks {
		if child.kind == kinds[0] {
			found = append(found, child.all(kinds[1:]...)...)
		}
	}
	return found
}

// without returns a copy of b that lacks some attributes.
func (b *block) without(attrs ...string) *block {
	c := *b
	c.attrs = maps.Clone(b.attrs)
	for _, attr := range attrs {
		delete(c.attrs, attr)
	}
	return &c
}

// each calls visit for every expression in b, at any depth.
func (b *block) each(visit func(owner *block, name string, e expr)) {
	for name, e := range b.attrs {
		visit(b, name, e)
	}
	for _, child := range b.blocks {
		child.each(visit)
	}
}

// A grammar gives, for each kind of block, its nested kinds and their label counts.
// JSON needs it to tell a block from an object.
type grammar map[string]map[string]int

var (
	moduleGrammar = grammar{
		"": {
			"terraform": 0, "locals": 0, "import": 0, "moved": 0, "removed": 0, "variable": 1, "output": 1,
			"module": 1, "provider": 1, "check": 1, "resource": 2, "data": 2, "ephemeral": 2, "action": 2,
		},
		"terraform": {"backend": 1, "cloud": 0},
		"check":     {"data": 2},
		"provider":  {"dynamic": 1},
		"resource":  {"provisioner": 1, "dynamic": 1, "lifecycle": 0},
		"data":      {"dynamic": 1, "lifecycle": 0},
		"dynamic":   {"content": 0},
		"module":    {"lifecycle": 0},
		"removed":   {"provisioner": 1},
		"variable":  {"validation": 0},
		"output":    {"precondition": 0},
	}
	unitGrammar = grammar{
		"":          {"terraform": 0, "locals": 0, "remote_state": 0, "dependencies": 0, "exclude": 0, "dependency": 1, "unit": 1, "stack": 1, "generate": 1, "include": 1, "feature": 1},
		"terraform": {"before_hook": 1, "after_hook": 1, "error_hook": 1, "extra_arguments": 1},
	}
)

func parseFile(path string, g grammar) (*block, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	src, err := io.ReadAll(io.LimitReader(f, limit.ConfigSize+1))
	if err != nil {
		return nil, err
	}
	// Many stacks share modules and includes. A block is never changed once it is made.
	key := [2]string{path, string(src)}
	if body, ok := parsed.Load(key); ok {
		return body.(*block), nil
	}
	body, err := parse(src, path, g)
	if err == nil {
		parsed.Store(key, body)
	}
	return body, err
}

var parsed sync.Map // path and content -> *block

func parse(src []byte, path string, g grammar) (*block, error) {
	if diags := limit.Config(src, path); diags != nil {
		return nil, broken(diags)
	}
	if strings.HasSuffix(path, ".json") {
		file, diags := hcljson.Parse(src, path)
		if diags.HasErrors() {
			return nil, broken(diags)
		}
		return fromJSON(&block{}, file.Body, g), nil
	}
	file, diags := hclsyntax.ParseConfig(src, path, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, broken(diags)
	}
	return fromNative(&block{}, file.Body.(*hclsyntax.Body), src), nil
}

// A SyntaxError is a file that cannot be parsed.
type SyntaxError struct {
	Path    string
	Line    int
	Summary string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s:%d: %s; correct the file and plan again", e.Path, e.Line, e.Summary)
}

func broken(diags hcl.Diagnostics) error {
	d := diags[0]
	if d.Subject == nil {
		return d
	}
	return &SyntaxError{d.Subject.Filename, d.Subject.Start.Line, d.Summary}
}

func fromNative(b *block, body *hclsyntax.Body, src []byte) *block {
	b.attrs = make(map[string]expr, len(body.Attributes))
	for name, attr := range body.Attributes {
		b.attrs[name] = attr.Expr
	}
	for _, child := range body.Blocks {
		nested := &block{kind: child.Type, labels: child.Labels}
		if child.Type == "encryption" {
			nested.text = string(child.Range().SliceBytes(src))
		}
		b.blocks = append(b.blocks, fromNative(nested, child.Body, src))
	}
	return b
}

// fromJSON leaves misshapen parts for the engine to report.
func fromJSON(b *block, body hcl.Body, g grammar) *block {
	var schema hcl.BodySchema
	for kind, labels := range g[b.kind] {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: kind, LabelNames: make([]string, labels)})
	}
	content, rest, _ := body.PartialContent(&schema)
	for _, child := range content.Blocks {
		b.blocks = append(b.blocks, fromJSON(&block{kind: child.Type, labels: child.Labels}, child.Body, g))
	}
	attrs, _ := rest.JustAttributes()
	b.attrs = make(map[string]expr, len(attrs))
	for name, attr := range attrs {
		b.attrs[name] = nativeExpr(attr.Expr)
		if v, _ := attr.Expr.Value(nil); b.kind == "variable" && name == "type" && v.Type() == cty.String && limit.Config([]byte(v.AsString()), "") == nil {
			b.attrs[name], _ = hclsyntax.ParseExpression([]byte(v.AsString()), "", hcl.InitialPos)
		}
	}
	return b
}

func nativeExpr(e hcl.Expression) expr {
	if pairs, diags := hcl.ExprMap(e); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: nativeExpr(pair.Key), ValueExpr: nativeExpr(pair.Value)})
		}
		return object
	}
	if items, diags := hcl.ExprList(e); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, nativeExpr(item))
		}
		return tuple
	}
	v, _ := e.Value(nil) // with no context a string is its literal text
	if text, ok := asString(v); ok && v.Type() == cty.String {
		if template, diags := hclsyntax.ParseTemplate([]byte(text), jsonTemplate+text, hcl.InitialPos); !diags.HasErrors() {
			return template
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: v}
}

// only returns b's attributes and nested blocks, dynamic ones too, of these names.
func (b *block) only(names ...string) *block {
	out := &block{attrs: map[string]expr{}}
	for _, name := range names {
		if e := b.attrs[name]; e != nil {
			out.attrs[name] = e
		}
	}
	if e := b.attrs["dynamic"]; e != nil { // JSON syntax
		if object, ok := objectBlock(e); !ok {
			out.attrs["dynamic"] = e
		} else if object = object.only(names...); !object.empty() {
			out.blocks = append(out.blocks, object)
		}
	}
	for _, child := range b.blocks {
		if slices.Contains(names, child.kind) || child.kind == "dynamic" && slices.Contains(names, child.name()) {
			out.blocks = append(out.blocks, child)
		}
	}
	return out
}

func (b *block) empty() bool { return len(b.attrs) == 0 && len(b.blocks) == 0 }

// value returns an output's expression. The engine refuses an output without one.
func (b *block) value() expr {
	if e := b.attrs["value"]; e != nil {
		return e
	}
	return &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal}
}
