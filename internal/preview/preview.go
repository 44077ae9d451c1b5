// Package preview lets a stack be planned on the outputs that its upstreams
// will have, in a private copy of the checkout.
package preview

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/plan"
	"plangate/internal/value"
)

// A Preview is what a stack will do once the upstreams that it waits on are applied.
type Preview struct {
	Basis map[string]string `json:"basis"` // those upstreams, each with its review id
	Rests []string          `json:"rests"` // and all that they wait on in turn
	// Missing says why there is no honest preview. Then nothing below is set.
	Missing string `json:"missing,omitempty"`
	Doomed  bool   `json:"doomed,omitzero"` // it failed, and the real plan will fail in the same way

	Summary      plan.Summary  `json:"summary"`
	Futures      []plan.Future `json:"futures,omitempty"`
	Placeholders []Placeholder `json:"placeholders,omitempty"`
	// MockedRemovals are the outputs, as UPSTREAM.OUTPUT, that an upstream removes and a mock may have replaced in this preview.
	MockedRemovals []string `json:"mocked_removals,omitempty"`
}

// A Placeholder stands for one scalar in an upstream's output that is not known yet.
type Placeholder struct {
	Text     string   `json:"text"`
	Upstream string   `json:"upstream"`
	Output   string   `json:"output"`
	Path     []string `json:"path,omitempty"`
	// Soft means that the upstream creates and replaces nothing, so the value may well stay.
	Soft bool `json:"soft,omitzero"`
}

// In returns the part of an output's value that the placeholder stands for.
func (p Placeholder) In(output jsontext.Value) jsontext.Value { return descend(output, p.Path) }

func descend(v jsontext.Value, path []string) jsontext.Value {
	for _, step := range path {
		v = value.Members(v)[step]
	}
	return v
}

// Later returns the words for a value that an upstream's apply will settle.
func Later(upstream string) string { return "(known after " + upstream + " is applied)" }

// Explain writes each placeholder in text as what it stands for.
func (p *Preview) Explain(text string) string { return p.NewExplainer()(text) }

// NewExplainer returns Explain as a function whose cost does not depend on the number of placeholders.
func (p *Preview) NewExplainer() func(string) string {
	var pairs []string
	byNumber := map[string]string{}
	for _, placeholder := range p.Placeholders {
		if later := Later(placeholder.Upstream); strings.Trim(placeholder.Text, "0123456789") == "" {
			byNumber[placeholder.Text] = later
		} else {
			pairs = append(pairs, `["`+placeholder.Text+`"]`, `["`+later+`"]`, `"`+placeholder.Text+`"`, later, placeholder.Text, later)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	return func(text string) string {
		if len(byNumber) > 0 {
			text = wholeNumber.ReplaceAllStringFunc(text, func(number string) string { return cmp.Or(byNumber[number], number) })
		}
		return replacer.Replace(text)
	}
}

var wholeNumber = regexp.MustCompile(`\b\d+\b`)
