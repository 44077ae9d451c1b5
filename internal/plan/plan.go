// Package plan reads the JSON form of a plan.
//
// It takes the format's vocabulary from terraform-json but keeps values as raw
// JSON, because that package's Plan drops "errored" and rounds big numbers.
package plan

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"plangate/internal/limit"
)

// MaxSize is the size of the largest plan JSON, in bytes.
const MaxSize = 1 << 30

// maxDepth is where the JSON decoder stops.
const maxDepth = 10_000

// document is a plan's JSON. V is jsontext.Value to keep values, or skipped to pass over them.
type document[V, S any] struct {
	FormatVersion      string                    `json:"format_version"`
	Errored            bool                      `json:"errored"`
	Variables          map[string]variable[V]    `json:"variables"`
	PlannedValues      *plannedValues[V]         `json:"planned_values"`
	ResourceDrift      []resourceChange[V]       `json:"resource_drift"`
	ResourceChanges    []resourceChange[V]       `json:"resource_changes"`
	OutputChanges      map[string]valueChange[V] `json:"output_changes"`
	ActionInvocations  []invocation[V]           `json:"action_invocations"`
	RelevantAttributes V                         `json:"relevant_attributes"`
	PriorState         S                         `json:"prior_state"`

	// These occur only in files that are taken for a plan by mistake.
	Lineage *skipped `json:"lineage"`
	Values  *skipped `json:"values"`
	Level   *skipped `json:"@level"`
}

type plannedValues[V any] struct {
	Outputs map[string]struct {
		Type V `json:"type"`
	} `json:"outputs"`
}

// typeOf returns an output's type. The engine gives none unless the whole value is known.
func (p *plannedValues[V]) typeOf(output string) (none V) {
	if p == nil {
		return none
	}
	return p.Outputs[output].Type
}

type invocation[V any] struct {
	Address   string `json:"address"`
	Type      string `json:"type"`
	Name      string `json:"name"`
	Config    V      `json:"config_values"`
	Unknown   V      `json:"config_unknown"`
	Sensitive V      `json:"config_sensitive"`
}

type variable[V any] struct {
	Value V `json:"value"`
}

type resourceChange[V any] struct {
	Address         string              `json:"address"`
	PreviousAddress string              `json:"previous_address"`
	Mode            tfjson.ResourceMode `json:"mode"`
	Type            string              `json:"type"`
	Name            string              `json:"name"`
	Deposed         string              `json:"deposed"`
	Reason          tfjson.ActionReason `json:"action_reason"`
	Change          valueChange[V]      `json:"change"`
}

type valueChange[V any] struct {
	Actions         tfjson.Actions     `json:"actions"`
	ReplacePaths    [][]jsontext.Value `json:"replace_paths"`
	Importing       *importing         `json:"importing"`
	Before          V                  `json:"before"`
	After           V                  `json:"after"`
	AfterUnknown    V                  `json:"after_unknown"`
	BeforeSensitive sensitiveMarks     `json:"before_sensitive"`
	AfterSensitive  sensitiveMarks     `json:"after_sensitive"`
}

type importing struct {
	ID string `json:"id"`
}

// skipped is a value that is read past without being held.
type skipped struct{}

func (*skipped) UnmarshalJSONFrom(dec *jsontext.Decoder) error { return dec.SkipValue() }

// A Plan is a plan's JSON with its values.
type Plan struct {
	Summary
	Errored bool
	doc     document[jsontext.Value, priorState]
	entries []*Entry // see ListEntries
}

// Decode reads what "show -json" printed, even for a plan that failed.
func Decode(data []byte) (*Plan, error) {
	p := &Plan{}
	if err := p.doc.read(bytes.NewBuffer(data)); err != nil {
		return nil, err
	}
	p.Summary, p.Errored = p.doc.summary(), p.doc.Errored
	return p, nil
}

// Summarize reads a plan's JSON as a user saved it, holding none of its values.
func Summarize(r io.Reader) (Summary, error) {
	in := bufio.NewReaderSize(transform.NewReader(limit.Reader(r, MaxSize), unicode.BOMOverride(transform.Nop)), 1<<16)
	if head, _ := in.Peek(4); string(head) == "PK\x03\x04" {
		return Summary{}, errors.New(`this is a saved plan, not its JSON; convert it with "terraform show -json PLANFILE"`)
	}
	var doc document[skipped, skipped]
	if err := doc.read(in); err != nil {
		return Summary{}, err
	}
	if doc.Errored {
		return Summary{}, errors.New("this plan failed, so its list of changes is incomplete; correct the error and plan again")
	}
	return doc.summary(), nil
}

func (d *document[V, S]) read(r io.Reader) error {
	const remake = `make the file with "terraform show -json PLANFILE"`
	err := json.UnmarshalRead(r, d, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	shape, isShape := errors.AsType[*json.SemanticError](err)
	switch {
	case errors.Is(err, limit.ErrSize):
		return fmt.Errorf("the plan's JSON is over the limit of %d GiB; split the stack", MaxSize>>30)
	case isSyntax && strings.Count(string(syntax.JSONPointer), "/") >= maxDepth:
		return fmt.Errorf("the plan's JSON is nested more than %d deep; flatten the value at byte %d", maxDepth, syntax.ByteOffset)
	case d.Level != nil:
		return errors.New(`this is the log of "plan -json", not a plan; ` + remake)
	case d.Lineage != nil || d.Values != nil:
		return errors.New("this is a state file, not a plan; " + remake)
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return errors.New("the plan's JSON is empty or truncated; " + remake)
	// The decoder's own messages can quote a value.
	case isSyntax:
		return fmt.Errorf("this is not valid JSON at byte %d; %s", syntax.ByteOffset, remake)
	case isShape:
		return fmt.Errorf("this is not a plan: %q has the wrong type; %s", shape.JSONPointer, remake)
	case err != nil:
		return err
	case d.FormatVersion == "" || d.PlannedValues == nil && d.ResourceChanges == nil && d.OutputChanges == nil && !d.Errored:
		return errors.New("this JSON is not a plan; " + remake)
	case (&tfjson.Plan{FormatVersion: d.FormatVersion}).Validate() != nil:
		return fmt.Errorf("plan format %q is not one that this release reads; upgrade plangate", d.FormatVersion)
	}
	return nil
}
