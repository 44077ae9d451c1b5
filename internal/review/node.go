package review

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/value"
)

// A node is a value with its marks. nil is an absent one. Nodes are shared, and never changed once built.
type node struct {
	Kind   kind             `json:"k"`
	Text   string           `json:"t,omitzero"`
	Fields map[string]*node `json:"f,omitempty"`
	Items  []*node          `json:"i,omitempty"`

	Secret bool `json:"secret,omitzero"`
	// Quoted marks all of a JSON document that came as a string. No provider adds noise there.
	Quoted bool `json:"quoted,omitzero"`
	// Set means that the engine wrote Items in the order of a set. A plan's JSON tells no more of the type.
	Set bool `json:"set,omitzero"`
	// Rewritten means that text in Items was replaced after the engine had ordered them.
	Rewritten bool `json:"rewritten,omitzero"`
	// Timestamped means that the value is computed from plantimestamp(), so it differs in every plan.
	Timestamped bool `json:"timestamped,omitzero"`
	// HasOnlyPlanTimes means, of a timestamped value, that neither its code nor its inputs have a date or time of their own.
	HasOnlyPlanTimes bool `json:"only_plan_times,omitzero"`
}

type kind string

const (
	absent  kind = ""
	null    kind = "null"
	unknown kind = "?"
	boolean kind = "bool"
	number  kind = "num"
	text    kind = "str"
	scalar  kind = "any" // a number or boolean that may have been converted to a string
	object  kind = "{}"
	array   kind = "[]"
)

// parse returns a valid JSON value as a node.
func parse(data jsontext.Value) *node {
	if len(data) == 0 {
		return nil
	}
	return read(jsontext.NewDecoder(strings.NewReader(string(data)), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)))
}

func read(dec *jsontext.Decoder) *node {
	more := func(end jsontext.Kind) bool {
		if next := dec.PeekKind(); next != end && next != 0 {
			return true
		}
		_, _ = dec.ReadToken()
		return false
	}
	token, _ := dec.ReadToken() // the value came from a decoder
	switch token.Kind() {
	case '{':
		n := &node{Kind: object, Fields: map[string]*node{}}
		for more('}') {
			token, _ := dec.ReadToken()
			name := token.String()
			n.Fields[name] = read(dec)
		}
		return n
	case '[':
		n := &node{Kind: array}
		for more(']') {
			n.Items = append(n.Items, read(dec))
		}
		n.Set = inSetOrder(n.Items)
		return n
	case '"':
		return fromString(token.String())
	case '0':
		return &node{Kind: number, Text: token.String()}
	case 't', 'f':
		return &node{Kind: boolean, Text: token.String()}
	}
	return &node{Kind: null}
}

// fromString returns a string, or the JSON document that it holds.
func fromString(s string) *node {
	if start := strings.TrimSpace(s); start == "" || start[0] != '{' && start[0] != '[' || !jsontext.Value(s).IsValid() {
		return &node{Kind: text, Text: s}
	}
	document := parse(jsontext.Value(s))
	// In an IAM policy every list of strings is a set, and the provider has its own order for them.
	isPolicy := document.Fields["Statement"] != nil
	document.walk(func(n *node) {
		n.Quoted = true
		n.Set = n.Set || isPolicy && len(n.Items) > 0 && n.Items[0].Kind == text
	})
	document.Text = "document" // unlike the same structure, unquoted
	return document
}

// marked returns a value of a plan with its trees of marks applied.
func marked(data, unknowns, secrets jsontext.Value) *node {
	n := mark(parse(data), parse(unknowns), func(n *node) { *n = node{Kind: unknown} })
	return mark(n, parse(secrets), markSecret)
}

func markSecret(n *node) { n.walk(func(n *node) { n.Secret = true }) }

func mark(n, marks *node, apply func(*node)) *node {
	switch {
	case marks.kind() == boolean && marks.Text == "true":
		n = cmp.Or(n, &node{Kind: null})
		apply(n)
	case marks.kind() == object && n.kind() == object:
		for name, inner := range marks.Fields {
			if field := mark(n.Fields[name], inner, apply); field != nil {
				n.Fields[name] = field
			}
		}
	case marks.kind() == array && n.kind() == array:
		for i := range min(len(n.Items), len(marks.Items)) {
			mark(n.Items[i], marks.Items[i], apply)
		}
		n.Set = inSetOrder(n.Items)
	}
	return n
}

func (n *node) kind() kind {
	if n == nil {
		return absent
	}
	return n.Kind
}

func (n *node) fields() map[string]*node {
	if n == nil {
		return nil
	}
	return n.Fields
}

func (n *node) items() []*node {
	if n == nil {
		return nil
	}
	return n.Items
}

func (n *node) walk(visit func(*node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, field := range n.Fields {
		field.walk(visit)
	}
	for _, item := range n.Items {
		item.walk(visit)
	}
}

// holds reports whether test is true of n or of anything in it.
func (n *node) holds(test func(*node) bool) (found bool) {
	n.walk(func(n *node) { found = found || test(n) })
	return found
}

func isUnknown(n *node) bool { return n.kind() == unknown }
func isSecret(n *node) bool  { return n != nil && n.Secret }

// unset reports whether there is no value.
func (n *node) unset() bool { return n == nil || n.Kind == null && !n.Quoted }

// empty reports whether n is what providers write in turn with null.
func (n *node) empty() bool {
	return n != nil && !n.Quoted && n.Text == "" && len(n.Fields)+len(n.Items) == 0 && n.Kind != unknown
}

// names returns the field names of all the nodes, sorted.
func names(nodes ...*node) []string {
	var all []string
	for _, n := range nodes {
		all = slices.AppendSeq(all, maps.Keys(n.fields()))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// same reports whether two values are known to be equal, but for null against empty.
func same(a, b *node) bool {
	return alike(a, b, same) && (a.kind() != array || slices.EqualFunc(a.Items, b.items(), same))
}

// alike compares all but the items of arrays. It leaves fields to inner.
func alike(a, b *node, inner func(a, b *node) bool) bool {
	switch {
	case a.unset() && b.unset(), a.unset() && a != nil && b.empty(), b.unset() && b != nil && a.empty():
		return true
	case a == nil || b == nil || a.Kind == unknown:
		return false
	case a.Kind == number && b.Kind == number:
		return a.Text == b.Text || value.Equal(jsontext.Value(a.Text), jsontext.Value(b.Text))
	case a.Text != b.Text || a.Kind != b.Kind && a.Kind != scalar && b.Kind != scalar:
		return false
	}
	for name, field := range a.Fields {
		if !inner(field, b.Fields[name]) {
			return false
		}
	}
	for name, field := range b.Fields {
		if a.Fields[name] == nil && !inner(nil, field) {
			return false
		}
	}
	return true
}

// String returns the value for a person, leaving out fields that hold nothing.
// Values that are the same nearly always give the same text.
func (n *node) String() string {
	var parts []string
	switch n.kind() {
	case absent, null:
		return "null"
	case unknown:
		return "(known after apply)"
	case text:
		return strconv.Quote(n.Text)
	case object:
		for _, name := range names(n) {
			if field := n.Fields[name]; !field.empty() {
				parts = append(parts, name+" = "+field.String())
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case array:
		for _, item := range n.Items {
			parts = append(parts, item.String())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return n.Text
}
