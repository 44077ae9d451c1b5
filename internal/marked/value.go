// Package marked holds JSON values as trees whose nodes can be unknown or sensitive.
package marked

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Kind is the JSON type of a Value.
type Kind string

// The kinds. A nil *Value is Null too.
const (
	Null    Kind = ""
	Unknown Kind = "unknown"
	Literal Kind = "literal" // a number or boolean
	String  Kind = "string"
	Object  Kind = "object"
	List    Kind = "list"
)

// A Level says whether a value is sensitive, and whether the engine knows that.
type Level int

// The levels, in ascending order.
const (
	Public   Level = iota
	Declared       // the engine marks the value, and all that is computed from it
	Traced         // a sensitive value reaches it, and the engine has no mark for it
)

// A Value is a node of a tree. The Level of a node is at most that of each node below it.
type Value struct {
	Kind    Kind              `json:"kind,omitzero"`
	Text    string            `json:"text,omitzero"`
	Members map[string]*Value `json:"members,omitempty"`
	Items   []*Value          `json:"items,omitempty"`
	// Document is the object or list that a String encodes as JSON.
	Document *Value `json:"document,omitzero"`

	Level Level `json:"level,omitzero"`
	// HasSensitiveKey means that the key under which the parent holds the value is sensitive.
	HasSensitiveKey bool `json:"has_sensitive_key,omitzero"`
}

// Parse returns valid JSON as a tree. Empty data is Null.
func Parse(data jsontext.Value) *Value {
	return decodeValue(jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)))
}

// ParseWithMarks is Parse with a plan's trees of marks applied. Either may be empty.
func ParseWithMarks(data, unknown, sensitive jsontext.Value) *Value {
	v := Parse(data)
	v.applyMarks(Parse(unknown), func(v *Value) { *v = Value{Kind: Unknown} })
	v.applyMarks(Parse(sensitive), func(v *Value) { v.Mark(Declared) })
	return v
}

// ParseString returns text as a String.
func ParseString(text string) *Value {
	v := &Value{Kind: String, Text: text}
	if trimmed := strings.TrimSpace(text); trimmed != "" && (trimmed[0] == '{' || trimmed[0] == '[') && jsontext.Value(text).IsValid() {
		v.Document = Parse(jsontext.Value(text))
	}
	return v
}

func decodeValue(decoder *jsontext.Decoder) *Value {
	hasNext := func(end jsontext.Kind) bool {
		if next := decoder.PeekKind(); next != end && next != 0 {
			return true
		}
		_, _ = decoder.ReadToken()
		return false
	}
	token, _ := decoder.ReadToken() // the data is valid or empty
	switch token.Kind() {
	case '{':
		v := &Value{Kind: Object, Members: map[string]*Value{}}
		for hasNext('}') {
			token, _ := decoder.ReadToken()
			key := token.String()
			v.Members[key] = decodeValue(decoder)
		}
		return v
	case '[':
		v := &Value{Kind: List}
		for hasNext(']') {
			v.Items = append(v.Items, decodeValue(decoder))
		}
		return v
	case '"':
		return ParseString(token.String())
	case '0', 't', 'f':
		return &Value{Kind: Literal, Text: token.String()}
	}
	return &Value{}
}

func (v *Value) applyMarks(marks *Value, apply func(*Value)) {
	if marks.Text == "true" {
		apply(v)
		return
	}
	for key, inner := range marks.Members {
		if v.Kind == Object && v.Members[key] == nil && inner.Text == "true" { // the engine omits an unknown member
			v.Members[key] = &Value{}
		}
		if member := v.Members[key]; member != nil {
			member.applyMarks(inner, apply)
		}
	}
	for i := range min(len(v.Items), len(marks.Items)) {
		v.Items[i].applyMarks(marks.Items[i], apply)
	}
}

// EncodeMarks returns the sensitive nodes of v as a plan's tree of marks. That format cannot
// mark a key or a part of a string, so it marks the whole object or string.
func (v *Value) EncodeMarks() jsontext.Value { return v.appendMarks(nil) }

func (v *Value) appendMarks(out []byte) []byte {
	switch {
	case v.IsSensitive() || v.Document.ContainsSensitive() || v.HasSensitiveKeys():
		return append(out, "true"...)
	case v.Kind == Object:
		out = append(out, '{')
		for key, member := range v.Members {
			out, _ = jsontext.AppendQuote(out, key)
			out = append(member.appendMarks(append(out, ':')), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case v.Kind == List:
		out = append(out, '[')
		for _, item := range v.Items {
			out = append(item.appendMarks(out), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	}
	return append(out, "false"...)
}

// Clone returns a deep copy of v.
func (v *Value) Clone() *Value {
	if v == nil {
		return nil
	}
	clone := *v
	clone.Document, clone.Members, clone.Items = v.Document.Clone(), maps.Clone(v.Members), slices.Clone(v.Items)
	for key, member := range clone.Members {
		clone.Members[key] = member.Clone()
	}
	for i, item := range clone.Items {
		clone.Items[i] = item.Clone()
	}
	return &clone
}

// IsNull reports whether v is null or absent.
func (v *Value) IsNull() bool { return v == nil || v.Kind == Null }

// IsSensitive reports whether all of v is sensitive.
func (v *Value) IsSensitive() bool { return v != nil && v.Level > Public }

// GetContent returns the document that v encodes, or else v.
func (v *Value) GetContent() *Value {
	if v != nil && v.Document != nil {
		return v.Document
	}
	return v
}

// GetMember returns the member of an object or document by key, or the item of a list by index. It returns nil if there is none.
func (v *Value) GetMember(key string) *Value {
	if v = v.GetContent(); v == nil {
		return nil
	}
	if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(v.Items) {
		return v.Items[index]
	}
	return v.Members[key]
}

// ListKeys returns the keys of the object v, sorted.
func (v *Value) ListKeys() []string {
	if v == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(v.Members))
}

// ListChildren returns the members or items of an object, list or document, in no fixed order.
func (v *Value) ListChildren() []*Value {
	if v = v.GetContent(); v == nil {
		return nil
	}
	return slices.AppendSeq(slices.Clone(v.Items), maps.Values(v.Members))
}

// Walk yields v and every node below it, those of documents too.
func (v *Value) Walk() iter.Seq[*Value] {
	return func(yield func(*Value) bool) { v.walk(yield) }
}

func (v *Value) walk(yield func(*Value) bool) bool {
	if v == nil {
		return true
	}
	if !yield(v) || !v.Document.walk(yield) {
		return false
	}
	for _, member := range v.Members {
		if !member.walk(yield) {
			return false
		}
	}
	return !slices.ContainsFunc(v.Items, func(item *Value) bool { return !item.walk(yield) })
}

// Contains reports whether matches returns true for v or a node below it.
func (v *Value) Contains(matches func(*Value) bool) bool {
	return !v.walk(func(node *Value) bool { return !matches(node) })
}

// ContainsSensitive reports whether any part of v is sensitive.
func (v *Value) ContainsSensitive() bool { return v.Contains((*Value).IsSensitive) }

// ContainsUnknown reports whether any part of v is unknown.
func (v *Value) ContainsUnknown() bool {
	return v.Contains(func(node *Value) bool { return node.Kind == Unknown })
}

// HasSensitiveKeys reports whether any key of the object v has been marked with MarkWithKey.
func (v *Value) HasSensitiveKeys() bool {
	for _, member := range v.Members {
		if member.HasSensitiveKey {
			return true
		}
	}
	return false
}

// Mark raises v and every node below it to at least level.
func (v *Value) Mark(level Level) {
	for node := range v.Walk() {
		node.Level = max(node.Level, level)
	}
}

// MarkWithKey makes v and its key Traced.
func (v *Value) MarkWithKey() {
	v.HasSensitiveKey = true
	v.Mark(Traced)
}

// Equal reports whether two values are known to be the same. Marks do not count.
func Equal(a, b *Value) bool {
	if a.IsNull() || b.IsNull() {
		return a.IsNull() && b.IsNull()
	}
	return a.Kind == b.Kind && a.Kind != Unknown && a.Text == b.Text && maps.EqualFunc(a.Members, b.Members, Equal) && slices.EqualFunc(a.Items, b.Items, Equal)
}

// ComputeFingerprint returns a text that two wholly known values share only if they are Equal.
func (v *Value) ComputeFingerprint() string { return string(v.appendFingerprint(nil)) }

func (v *Value) appendFingerprint(out []byte) []byte {
	out = append(strconv.AppendQuote(append(out, v.Kind...), v.Text), '(')
	for _, key := range slices.Sorted(maps.Keys(v.Members)) {
		out = v.Members[key].appendFingerprint(strconv.AppendQuote(out, key))
	}
	for _, item := range v.Items {
		out = item.appendFingerprint(out)
	}
	return append(out, ')')
}
