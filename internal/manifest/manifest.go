// Package manifest defines the signed statement of a plan, and keeps plans in the store.
package manifest

import (
	"time"

	"plangate/internal/allowance"
	"plangate/internal/approval"
	"plangate/internal/input"
	"plangate/internal/plan"
)

// Type is the manifest's in-toto predicate type. It ends in the format version.
const Type = "urn:plangate:manifest:v1"

// A Manifest is the public half of a stored plan. It holds no value and no credential.
type Manifest struct {
	Repository string    `json:"repository,omitempty"`
	Change     string    `json:"change"`
	Stack      string    `json:"stack"`
	Number     int       `json:"number"` // among the stack's plans in the change
	Created    time.Time `json:"created"`
	Finished   time.Time `json:"finished"`
	Actor      string    `json:"actor"`
	ReviewID   string    `json:"review_id"`
	Unreviewed bool      `json:"unreviewed,omitzero"` // a re-plan that does more than the review

	// Request determines which approvals cover the plan. It is nil only in a plan of the first release.
	Request *approval.Snapshot `json:"request,omitzero"`
	// DeniedBy names the rules that deny the plan, of policies that were given to plan by flag. The bundle has the messages.
	DeniedBy []string `json:"denied_by,omitempty"`

	Plan    string `json:"plan_sha256"`   // "" for a stack that cannot be planned before its upstream is applied
	Bundle  string `json:"bundle_sha256"` // unique, so it is also the plan's id in the journal
	Source  string `json:"source_digest"`
	Journal int    `json:"journal"` // the last number in the stack's journal when planning began
	// JournalOrigin is set in a plan that apply made. It is the Journal of the plan that a user last requested.
	JournalOrigin *int `json:"journal_origin,omitzero"`

	Target     Target                `json:"target"`
	Lineage    string                `json:"lineage"`
	Serial     uint64                `json:"serial"`
	Destroy    bool                  `json:"destroy"`
	Targeted   bool                  `json:"targeted"`
	Upstreams  []string              `json:"upstreams"`
	Inputs     []Input               `json:"inputs"`
	Summary    plan.Summary          `json:"summary"`
	Allowances []allowance.Allowance `json:"allowances"`
}

// A Target is what a plan is applied to, and with.
type Target struct {
	Backend   string `json:"backend"`
	Workspace string `json:"workspace"`
	Engine    string `json:"engine"`
	Version   string `json:"version"`
	Account   string `json:"account,omitempty"` // in AWS, where the job's credentials decide it
}

// An Input is one consumed value, as a keyed digest.
type Input struct {
	Upstream string       `json:"upstream"`
	Output   string       `json:"output"`
	Status   input.Status `json:"status"`
	Digest   string       `json:"digest,omitempty"`
}
