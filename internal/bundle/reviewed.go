package bundle

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/preview"
	"plangate/internal/review"
)

// The entries that follow Text.
const (
	reviewedEntry   = "reviewed.json"
	unreviewedEntry = "unreviewed.json"
)

// Reviewed is what one review id stands for. A re-plan may be within any of its plans.
type Reviewed struct {
	ID           string                `json:"id"`
	Plans        []*review.Review      `json:"plans"`
	Placeholders []preview.Placeholder `json:"placeholders,omitempty"`
	// State is the journal's digest of the state version on which the plans were made. An earlier release stored none.
	State string `json:"state,omitempty"`
	// Hooks stands in for the plans of a stack that waits and has no preview. It has code and no changes.
	Hooks *review.Review `json:"hooks,omitzero"`
}

// ReviewEntries returns the entries of what was reviewed, and of a plan that does more, if it is one.
func ReviewEntries(reviewed, unreviewed *Reviewed) ([]Entry, error) {
	data, err := json.Marshal(reviewed, jsontext.AllowInvalidUTF8(true))
	entries := []Entry{{Name: reviewedEntry, Data: data}}
	if unreviewed != nil && err == nil {
		data, err = json.Marshal(unreviewed, jsontext.AllowInvalidUTF8(true))
		entries = append(entries, Entry{Name: unreviewedEntry, Data: data})
	}
	return entries, err
}

// Reviewed returns what stands for review. An unreviewed plan does only once it is approved.
func (b *Bundle) Reviewed(approved bool) (*Reviewed, error) {
	name := reviewedEntry
	if approved && b.Unreviewed != nil {
		name = unreviewedEntry
	}
	data, err := b.File(name)
	if err != nil {
		return nil, err
	}
	reviewed := &Reviewed{}
	return reviewed, json.Unmarshal(data, reviewed, jsontext.AllowInvalidUTF8(true))
}
