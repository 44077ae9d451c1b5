package review

import (
	"cmp"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/config"
	"plangate/internal/value"
)

// A rewrite replaces parts of a text.
type rewrite func(string) string

func verbatim(s string) string { return s }

var digitRun = regexp.MustCompile(`\d+`)

// Resolved returns a copy with each placeholder, given by its text, replaced by the real value.
func (r *Review) Resolved(values map[string]jsontext.Value) *Review {
	var pairs []string
	numbers, whole := map[string]string{}, value.Map{}
	for _, placeholder := range slices.SortedFunc(maps.Keys(values), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		v := values[placeholder]
		if placeholder == "" || len(v) == 0 {
			continue
		}
		if v.Kind() != '"' {
			whole[placeholder] = v
		}
		switch {
		case v.Kind() != '"' && value.Text(v) == "": // it cannot be part of a string
		case digitRun.FindString(placeholder) == placeholder:
			numbers[placeholder] = value.Text(v)
		default:
			pairs = append(pairs, placeholder, value.Text(v))
		}
	}
	replacer := strings.NewReplacer(pairs...)
	inText := func(s string) string {
		if s = replacer.Replace(s); len(numbers) == 0 {
			return s
		}
		return digitRun.ReplaceAllStringFunc(s, func(run string) string { return cmp.Or(numbers[run], run) })
	}
	w := rewriter{text: inText, whole: whole, numbers: numbers}
	// What exists holds no placeholder.
	return r.rewritten(rewriter{text: verbatim}, w)
}

// A rewriter replaces text wherever a value can carry it.
type rewriter struct {
	text    rewrite
	whole   value.Map         // what replaces a whole value, where that is no string
	numbers map[string]string // what replaces a number
}

func (r *Review) rewritten(before, after rewriter) *Review {
	out := *r
	out.Changes, out.Backend, out.Code = nil, after.text(r.Backend), after.code(r.Code)
	if r.Inputs != nil {
		out.Inputs = &hiddenInputs{map[string]*node{}, after.rewriteReferences(r.Inputs.Settings), after.rewriteReferences(r.Inputs.Hooks)}
		for source, n := range r.Inputs.Values {
			out.Inputs.Values[source] = after.node(n)
		}
	}
	for _, c := range r.Changes {
		out.Changes = append(out.Changes, c.rewritten(before, after))
	}
	return &out
}

func (c change) rewritten(before, after rewriter) change {
	c.Address, c.Previous = after.address(c.Address), after.address(c.Previous)
	c.Before, c.After, c.Imported = before.node(c.Before), after.node(c.After), after.node(c.Imported)
	c.Prior, c.ProvisionerInputs, c.Inputs = before.node(c.Prior), after.rewriteReferences(c.ProvisionerInputs), maps.Clone(c.Inputs)
	for name, references := range c.Inputs {
		c.Inputs[name] = after.rewriteReferences(references)
	}
	return c
}

func (w rewriter) rewriteReferences(references []config.Reference) []config.Reference {
	references = slices.Clone(references)
	for i := range references {
		path := slices.Clone(references[i].Path)
		for j, step := range path {
			path[j] = w.text(step)
		}
		references[i].Path = path
	}
	return references
}

var stringKey = regexp.MustCompile(`\["(?:[^"\\]|\\.)*"\]`)

func (w rewriter) address(address string) string {
	return stringKey.ReplaceAllStringFunc(address, func(key string) string {
		old := value.Text(jsontext.Value(key[1 : len(key)-1]))
		if replaced := w.text(old); replaced != old {
			return "[" + string(value.String(replaced)) + "]"
		}
		return key
	})
}

func (w rewriter) code(parts map[string]part) map[string]part {
	out := make(map[string]part, len(parts))
	for key, p := range parts {
		q := p
		q.Form, q.Uses, q.Files = w.node(p.Form), nil, map[string]string{}
		for _, used := range p.Uses {
			q.Uses = append(q.Uses, w.text(used))
		}
		slices.Sort(q.Uses)
		for path, digest := range p.Files {
			q.Files[w.text(path)] = digest
		}
		out[w.text(key)] = q
	}
	return out
}

// node returns n rewritten: n itself, if nothing in it is replaced.
func (w rewriter) node(n *node) *node {
	switch n.kind() {
	case text, number:
		return w.leaf(n)
	case object, array:
	default:
		return n
	}
	out, changed := *n, false
	out.Fields, out.Items = make(map[string]*node, len(n.Fields)), make([]*node, len(n.Items))
	for name, field := range n.Fields {
		key, inner := w.text(name), w.node(field)
		out.Fields[key], changed = inner, changed || key != name || inner != field
	}
	for i, item := range n.Items {
		out.Items[i] = w.node(item)
		changed = changed || out.Items[i] != item
	}
	if !changed {
		return n
	}
	out.Rewritten = n.Kind == array
	return &out
}

func (w rewriter) leaf(n *node) *node {
	out := parse(w.whole[n.Text])
	switch {
	case out.kind() == number && n.Kind == number:
	case out.kind() == number, out.kind() == boolean:
		out.Kind = scalar
	case out != nil:
	case n.Kind == number:
		// A string of digits, such as an account id, that was converted.
		digits, ok := w.numbers[n.Text]
		if !ok || jsontext.Value(digits).Kind() != '0' {
			return n
		}
		out = &node{Kind: number, Text: digits}
	default:
		replaced := w.encoded(n.Text)
		if replaced == n.Text {
			return n
		}
		out = fromString(replaced)
	}
	out.walk(func(inner *node) { inner.Secret, inner.Quoted = n.Secret, inner.Quoted || n.Quoted })
	out.Timestamped = n.Timestamped
	return out
}

// encoded rewrites a string, or what it holds in base64.
func (w rewriter) encoded(s string) string {
	if data, err := base64.StdEncoding.Strict().DecodeString(s); err == nil {
		if replaced := w.text(string(data)); replaced != string(data) {
			return base64.StdEncoding.EncodeToString([]byte(replaced))
		}
	}
	return w.text(s)
}
