package preview

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"plangate/internal/plan"
	"plangate/internal/state"
	"plangate/internal/value"
)

// An Upstream is a stack whose plan or preview is yet to be applied.
type Upstream struct {
	Name      string
	Futures   []plan.Future
	Inherited []Placeholder // those that stand in its own preview
	Steady    bool          // it creates and replaces nothing
	Needed    []string      // the outputs that the previewed stack takes
}

// A Projection gives one preview the outputs that its upstreams will have.
type Projection struct {
	// Seed returns a digest that is the same in every run and cannot be guessed.
	Seed func(parts ...string) string
	// Hard leaves as they are the outputs that may well stay so.
	Hard bool

	mu             sync.Mutex
	placeholders   map[string]Placeholder
	shapeless      []Placeholder // those that had nothing to go by
	soft, hard     bool
	mockedRemovals []string
	guessed        bool
}

// Placeholders returns those that have been given out.
func (p *Projection) Placeholders() []Placeholder {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.placeholders), func(a, b Placeholder) int {
		return cmp.Or(cmp.Compare(len(b.Text), len(a.Text)), cmp.Compare(a.Text, b.Text))
	})
}

// ListMockedRemovals returns, as UPSTREAM.OUTPUT, the removed outputs for which the stack has a mock.
func (p *Projection) ListMockedRemovals() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(p.mockedRemovals)))
}

// Gave reports whether the stack took values that may well stay as they are, and values that will not.
func (p *Projection) Gave() (soft, hard bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.soft, p.hard
}

// Guessed reports whether a value that the stack takes had a placeholder in it.
func (p *Projection) Guessed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.guessed
}

// Counted returns an error if a block has an instance for each letter of a
// placeholder: the stack took for a list what could only be given as a string.
func (p *Projection) Counted(changes []plan.Change) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, placeholder := range p.shapeless {
		last, beyond := fmt.Sprintf("[%d]", len(placeholder.Text)-1), fmt.Sprintf("[%d]", len(placeholder.Text))
		has := func(key string) bool {
			return slices.ContainsFunc(changes, func(c plan.Change) bool { return strings.Contains(c.Address, key) })
		}
		if has(last) && !has(beyond) {
			return Unavailablef("%s.%s is a collection whose size is not known until it is applied", placeholder.Upstream, placeholder.Output)
		}
	}
	return nil
}

// Outputs returns present as it will be. The mocks give shapes where present has none.
func (p *Projection) Outputs(u Upstream, present map[string]state.Output, mocks value.Map) (map[string]state.Output, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.placeholders == nil {
		p.placeholders = map[string]Placeholder{}
	}
	outputs := map[string]state.Output{}
	maps.Copy(outputs, present)
	for _, f := range u.Futures {
		if f.Parameter || f.Same {
			continue
		}
		now, exists := present[f.Name]
		needed := slices.Contains(u.Needed, f.Name)
		inherited := slices.DeleteFunc(slices.Clone(u.Inherited), func(in Placeholder) bool { return !bytes.Contains(f.Value, []byte(in.Text)) })
		soft := exists && (f.Unknown != nil && u.Steady || f.Unknown == nil && len(inherited) > 0) &&
			!slices.ContainsFunc(inherited, func(in Placeholder) bool { return !in.Soft })
		if needed {
			p.soft, p.hard, p.guessed = p.soft || soft, p.hard || !soft, p.guessed || f.Unknown != nil || len(inherited) > 0
		}
		if delete(outputs, f.Name); f.Removed() {
			if needed && mocks[f.Name] != nil {
				p.mockedRemovals = append(p.mockedRemovals, u.Name+"."+f.Name)
			}
			continue
		}
		if soft && p.Hard {
			outputs[f.Name] = now
			continue
		}
		like := now.Value
		if !exists {
			like = mocks[f.Name]
		}
		v, err := p.fill(f.Value, f.Unknown, like, Placeholder{Upstream: u.Name, Output: f.Name, Soft: soft})
		switch {
		case err != nil && needed:
			return nil, Unavailablef("%s.%s is %v", u.Name, f.Name, err)
		case err != nil: // nothing that is planned depends on it
			if v = like; v == nil {
				continue
			}
		}
		for _, in := range inherited {
			p.placeholders[in.Text] = in
		}
		outputs[f.Name] = state.Output{Value: v, Type: typeOf(v, f.Type, now.Type), Sensitive: f.Sensitive || now.Sensitive}
	}
	return outputs, nil
}

// fill returns known with a placeholder wherever marks says that it is not.
func (p *Projection) fill(known, marks, like jsontext.Value, at Placeholder) (jsontext.Value, error) {
	if marks.Kind() == 't' {
		return p.place(like, at)
	}
	if !bytes.Contains(marks, []byte("true")) {
		return known, nil
	}
	members, likes, parent := value.Members(known), value.Members(like), at.Path
	for key, mark := range value.Members(marks) {
		like, ok := likes[key]
		if !ok && marks.Kind() == '[' {
			like = likes["0"]
		}
		at.Path = append(slices.Clone(parent), key)
		v, err := p.fill(members[key], mark, like, at)
		if err != nil {
			return nil, err
		}
		if v != nil {
			members[key] = v
		}
	}
	if marks.Kind() == '{' {
		return json.Marshal(members, json.Deterministic(true))
	}
	items := make([]jsontext.Value, len(members))
	for i := range items {
		items[i] = members[strconv.Itoa(i)]
	}
	return json.Marshal(items)
}

// place returns a placeholder that stands for nothing else. Some shapes, such as a port's, have few values.
func (p *Projection) place(like jsontext.Value, at Placeholder) (jsontext.Value, error) {
	for attempt := range 100 {
		v, err := Shaped(like, p.Seed(append([]string{"placeholder", strconv.Itoa(attempt), at.Upstream, at.Output}, at.Path...)...))
		if err != nil {
			return nil, err
		}
		at.Text = value.Text(v)
		if other, taken := p.placeholders[at.Text]; !taken || reflect.DeepEqual(other, at) {
			if p.placeholders[at.Text] = at; like == nil {
				p.shapeless = append(p.shapeless, at)
			}
			return v, nil
		}
	}
	return nil, errors.New("one of more values than there are placeholders of its shape")
}

// typeOf returns the first of types that v is a value of. JSON alone would turn a set into a tuple.
func typeOf(v jsontext.Value, types ...jsontext.Value) jsontext.Value {
	for _, candidate := range types {
		typ, err := ctyjson.UnmarshalType(candidate)
		if err != nil {
			continue
		}
		if typed, err := ctyjson.Unmarshal(v, typ); err == nil {
			// Decoding also converts, as from a number to a string. A set comes back in another order.
			if back, err := ctyjson.Marshal(typed, typ); err == nil && (len(back) == len(value.Compact(v)) || value.Equal(back, v)) {
				return candidate
			}
		}
	}
	return state.ImpliedType(v)
}
