package input

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/terraspace"
	"plangate/internal/value"
)

// A Variable is a stack's input with its upstream as that is now.
type Variable struct {
	stack.Input
	From Upstream // with no inputs yet
	Now  *state.State
}

// Variable reads the upstream of an input, whose state is at l. owner is the upstream's name if it is a stack.
func (r Reads) Variable(ctx context.Context, in stack.Input, owner string, l state.Location) (v Variable, err error) {
	l.FindSecrets(r.Secrets)
	v = Variable{Input: in, From: Upstream{Name: owner, Label: in.Variable, Location: &l, Writers: []string{owner}}}
	if owner == "" {
		if v.From, err = r.upstream(l, in.Variable); err != nil {
			return v, err
		}
	}
	if v.Now, err = r.Reader.Upstream(ctx, l, r.Access); err != nil {
		return v, fmt.Errorf("upstream %s: %w", v.From.Name, err)
	}
	v.Now.FindSecrets(r.Secrets)
	return v, nil
}

// Trace returns what a plan took from the upstream, given the variable's value in that plan.
// A value that is not the upstream's is recorded as it is, and so is stale from the start.
func (v Variable) Trace(given jsontext.Value) Upstream {
	output := v.Now.Outputs[v.Output]
	in := Input{Output: v.Output, Status: Real, Value: output.Value, Sensitive: output.Sensitive}
	null := given == nil || given.Kind() == 'n'
	switch {
	case output.Value == nil && null && !v.Part:
		in.Status = Absent
	case output.Value == nil:
		in.Status = Mocked
	case v.Part, carries(given, output.Value):
	case null:
		in.Status, in.Value = Absent, nil
	case terraspace.Placeholders(string(given)) != nil:
		in.Status, in.Value = Mocked, nil
	default:
		in.Value = given
	}
	v.From.Inputs = []Input{in}
	return v.From
}

// carries reports whether a variable's value is an output's. The environment and
// the command line pass only text: a number as digits, and a collection as JSON.
func carries(given, output jsontext.Value) bool {
	if value.Equal(given, output) {
		return true
	}
	if given.Kind() == '"' && output.Kind() != '"' {
		text := jsontext.Value(value.Text(given))
		return text.IsValid() && carries(text, output)
	}
	if output.Kind() == '"' && given.Kind() != '"' { // the engine has parsed an output that was encoded for the journey
		text := jsontext.Value(value.Text(output))
		return text.IsValid() && carries(given, text)
	}
	return (given.Kind() == '{' || given.Kind() == '[') && given.Kind() == output.Kind() && maps.EqualFunc(value.Members(given), value.Members(output), carries)
}

// Placeholders returns the mocks that Terraspace's error sentences in a plan's variables
// give away, other than those that traced has. name returns a Terraspace stack's full name.
func Placeholders(variables value.Map, traced []Upstream, name func(stack string) string) (upstreams []Upstream) {
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		for _, w := range terraspace.Placeholders(string(variables[variable])) {
			u := Upstream{Name: "var", Label: variable, Inputs: []Input{{Output: variable, Status: Mocked}}}
			if w.Stack != "" {
				u.Name, u.Inputs[0].Output = name(w.Stack), w.Output
			}
			if !slices.ContainsFunc(slices.Concat(traced, upstreams), func(t Upstream) bool {
				return len(t.Inputs) > 0 && t.Inputs[0].Status == Mocked && (t.Name == u.Name && t.Inputs[0].Output == w.Output || w.Stack == "" && t.Label == variable)
			}) {
				upstreams = append(upstreams, u)
			}
		}
	}
	return upstreams
}
