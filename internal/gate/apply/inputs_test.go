package apply

import (
	"testing"

	"plangate/internal/bundle"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/source"
	"plangate/internal/value"
)

func newDetails() *bundle.Details {
	return &bundle.Details{
		Source:    source.Record{Files: map[string]source.File{"main.tf": {Digests: []string{"1"}}}},
		Variables: value.Map{"size": value.String("small")},
		Upstreams: []input.Upstream{{Name: "vpc", Inputs: []input.Input{{Output: "id", Status: input.Real, Value: value.String("a")}}}},
	}
}

func TestHasSameInputs(t *testing.T) {
	for name, c := range map[string]struct {
		modify   func(*bundle.Details)
		expected bool
	}{
		"equal":            {func(*bundle.Details) {}, true},
		"a job's own file": {func(d *bundle.Details) { d.Source.Files[".env"] = source.File{Optional: true} }, true},
		"edited file":      {func(d *bundle.Details) { d.Source.Files["main.tf"] = source.File{Digests: []string{"2"}} }, false},
		"added file":       {func(d *bundle.Details) { d.Source.Files["more.tf"] = source.File{Digests: []string{"2"}} }, false},
		"variable":         {func(d *bundle.Details) { d.Variables["size"] = value.String("large") }, false},
		"argument":         {func(d *bundle.Details) { d.Args = engine.Args{"-destroy"} }, false},
		"upstream value":   {func(d *bundle.Details) { d.Upstreams[0].Inputs[0].Value = value.String("b") }, false},
		"mock":             {func(d *bundle.Details) { d.Upstreams[0].Inputs[0].Status = input.Mocked }, false},
	} {
		modified := newDetails()
		if c.modify(modified); HasSameInputs(newDetails(), modified) != c.expected {
			t.Errorf("%s: HasSameInputs did not return %t", name, c.expected)
		}
	}
}
