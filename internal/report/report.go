// Package report says what the gate found, to people and to programs.
package report

import (
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/diff"
	"plangate/internal/manifest"
	"plangate/internal/plan"
	"plangate/internal/policy"
	"plangate/internal/rule"
)

// A Verdict is the gate's answer for one stack.
type Verdict string

// The verdicts, mildest first.
const (
	Allowed Verdict = "allowed"
	Waiting Verdict = "waiting"
	Blocked Verdict = "blocked"
	Error   Verdict = "error"
)

var verdicts = []Verdict{Allowed, Waiting, Blocked, Error}

// A Report is the result of one command. It holds no secret.
type Report struct {
	Change   string  `json:"change,omitempty"`
	ReviewID string  `json:"review_id,omitempty"`
	Error    string  `json:"error,omitempty"` // what stopped the command before any stack
	Stacks   []Stack `json:"stacks"`
	Note     string  `json:"note,omitempty"`
	Next     string  `json:"next,omitempty"`

	Notices []string `json:"notices,omitempty"` // of the rules that judged it

	Apply   string `json:"-"` // the command to which the findings' Allow flags are added
	MayWait bool   `json:"-"` // a waiting stack is no failure
	// InRequest means that allowances can be written in a pull or merge request.
	InRequest bool `json:"-"`
	Skipped   bool `json:"-"` // nothing was planned, and Note says why
	Replaced  bool `json:"-"` // a newer run reports on the change
}

// A Stack is one stack's part of a report.
type Stack struct {
	Stack     string           `json:"stack,omitempty"`
	Verdict   Verdict          `json:"verdict,omitempty"`
	Applied   bool             `json:"applied"`
	ReviewID  string           `json:"review_id,omitempty"`
	Upstreams []string         `json:"upstreams"`
	Changes   []plan.Change    `json:"changes"`
	Outputs   []plan.Change    `json:"outputs"`
	Findings  []policy.Finding `json:"findings"`
	Waivers   []rule.Waiver    `json:"waivers,omitempty"`
	Wave      int              `json:"wave,omitzero"`
	WaitsOn   []string         `json:"waits_on,omitempty"`
	Preview   []plan.Change    `json:"preview,omitzero"`
	NoPreview string           `json:"no_preview,omitempty"` // why a waiting stack has none
	Later     []string         `json:"later,omitempty"`      // what a stage leaves for the next
	Deleted   bool             `json:"deleted,omitzero"`     // the change removes its code
	// Superseded means that a later commit has deployed the stack, so that this plan is not applied.
	Superseded bool `json:"superseded,omitzero"`
	// DeferredTo is the other change that is responsible for the stack.
	DeferredTo string `json:"deferred_to,omitempty"`
	// LaterCommit is set if the stack is blocked, and the change can be completed from that commit.
	LaterCommit string  `json:"-"`
	Drift       []Drift `json:"drift,omitzero"` // only from drift; empty if it is in step
	Error       string  `json:"error,omitempty"`
	Note        string  `json:"note,omitempty"`
	// Next is the command that goes on from here, where no finding gives one.
	Next string `json:"next,omitempty"`

	Manifest   *manifest.Manifest `json:"manifest,omitempty"`   // only from show
	Unreviewed []string           `json:"unreviewed,omitempty"` // from show, or what --approve let through
	PlanText   string             `json:"-"`                    // from show, or for Markdown if Diff is nil
	Diff       *diff.Plan         `json:"-"`                    // for Markdown
	OfPreview  bool               `json:"-"`                    // PlanText is a preview's

	Heading string `json:"-"` // stands for the verdict where a command gives none
	Planned bool   `json:"-"` // there is a plan to describe
	Apply   string `json:"-"` // the command to which a finding's Allow is added
}

// A Drift is one way in which a stack is not in step.
type Drift struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// The kinds of drift.
const (
	InputsMoved           = "inputs-moved"
	NotApplied            = "not-applied"
	InfrastructureDiffers = "infrastructure-differs"
)

// Verdict returns the worst of the stacks' verdicts.
func (r *Report) Verdict() Verdict {
	if r.Error != "" {
		return Error
	}
	worst := 0
	for _, s := range r.Stacks {
		worst = max(worst, slices.Index(verdicts, s.Verdict))
		if len(s.Drift) > 0 {
			worst = max(worst, slices.Index(verdicts, Blocked))
		}
	}
	return verdicts[worst]
}

// Judges reports whether the command gave any stack a verdict.
func (r *Report) Judges() bool {
	return slices.ContainsFunc(r.Stacks, func(s Stack) bool { return s.Verdict != "" || s.Drift != nil })
}

// Word is the one word for what became of the whole run.
func (r *Report) Word() string {
	if r.Skipped {
		return "not-planned"
	}
	if word, _ := r.tally(); r.Error == "" && !slices.Contains([]string{"deferred", "deleted", "excluded", ""}, word) {
		return word
	}
	return string(r.Verdict())
}

// NeedsApproval reports whether the way on is --approve with the run's review id, and no allowance is missing.
func (r *Report) NeedsApproval() bool {
	found := false
	for _, s := range r.Stacks {
		for _, f := range s.Findings {
			if f.Rule == "unreviewed-change" {
				found = true
			} else if f.Severity == policy.Deny && onlyAllow(f) {
				return false
			}
		}
	}
	return found && r.Verdict() == Blocked
}

// IsDone reports whether this change has no work left on the stack.
func (s Stack) IsDone() bool { return s.Applied || s.Superseded || s.DeferredTo != "" }

// FindLaterCommit returns the commit from which a blocked change can be completed, or "".
func (r *Report) FindLaterCommit() string {
	for _, s := range r.Stacks {
		if s.LaterCommit != "" {
			return s.LaterCommit
		}
	}
	return ""
}

// Expected returns the changes that the stack will make: its preview's, if it has one.
func (s Stack) Expected() []plan.Change {
	if s.Preview != nil {
		return s.Preview
	}
	return s.Changes
}

// WriteJSON writes the report as one document.
func (r *Report) WriteJSON(w io.Writer) error { return WriteJSON(w, r) }

// WriteJSON writes a command's result as one document.
func WriteJSON(w io.Writer, v any) error {
	if err := json.MarshalWrite(w, v, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}
