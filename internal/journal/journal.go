// Package journal keeps each stack's append-only record of applies, across all changes.
//
// An apply claims the next number before it starts, so of racing applies one
// wins, and adds a receipt under that number when it ends.
package journal

import (
	"context"
	"errors"
	"time"

	"plangate/internal/allowance"
	"plangate/internal/rule"
	"plangate/internal/seal"
	"plangate/internal/store"
)

// The in-toto predicate types. Each ends in its format version.
const (
	EntryType   = "urn:plangate:entry:v1"
	ReceiptType = "urn:plangate:receipt:v1"
)

const (
	entryKind     = "entry.json"
	receiptKind   = "receipt.json"
	footprintKind = "footprint.age"
)

// An Entry takes one number: a claim to apply a plan, or an unlock.
type Entry struct {
	Stack  string    `json:"stack"`
	Number int       `json:"number"`
	Unlock bool      `json:"unlock,omitzero"`
	Time   time.Time `json:"time"`
	Actor  string    `json:"actor"`
	Reason string    `json:"reason,omitempty"`

	Change     string                `json:"change,omitempty"`
	Plan       string                `json:"plan,omitempty"` // the manifest's bundle digest
	ReviewID   string                `json:"review_id,omitempty"`
	Approved   bool                  `json:"approved,omitzero"` // --approve named the review
	Allowances []allowance.Allowance `json:"allowances,omitempty"`
	Waivers    []rule.Waiver         `json:"waivers,omitempty"`

	Commit    string    `json:"commit,omitempty"` // that the applying job had checked out
	Committed time.Time `json:"committed,omitzero"`

	State    string `json:"state,omitempty"`     // a keyed digest of its address; read as "" under another key
	DigestID string `json:"digest_id,omitempty"` // of the key that made State
	// StateBefore is a keyed digest of the state's version on which the plan was made.
	StateBefore string `json:"state_before,omitempty"`
	// Partial means that success will not show the whole stack to be in step.
	Partial     bool     `json:"partial,omitzero"`
	Alters      []string `json:"alters,omitempty"` // the keys of the values that other stacks can read
	Destructive bool     `json:"destructive,omitzero"`
}

// An Outcome is how an apply ended.
type Outcome string

// The outcomes of an apply.
const (
	Applied   Outcome = "applied"
	Failed    Outcome = "failed"    // it changed something, or may have
	Unchanged Outcome = "unchanged" // it failed before it changed anything
)

// A Receipt ends a claim.
type Receipt struct {
	Stack   string    `json:"stack"`
	Number  int       `json:"number"`
	Plan    string    `json:"plan"`
	Time    time.Time `json:"time"`
	Outcome Outcome   `json:"outcome"`
	// Footprint is the digest of what the stack now stands on, after a full success.
	Footprint string `json:"footprint,omitempty"`
	// StateAfter is a keyed digest of the state's version when the apply ended, or "" if the state was unreadable.
	StateAfter string `json:"state_after,omitempty"`
	// OutputDigests are keyed digests of the outputs that the apply altered, and of their members, when it ended.
	OutputDigests []string `json:"output_digests,omitempty"`

	Waivers []rule.Waiver `json:"waivers,omitempty"` // the claim's
}

// A Journal is one stack's.
type Journal struct {
	series store.Series
	key    *seal.Key
	stack  string
}

// Of returns a stack's journal. Only the apply role's signatures count in it.
func Of(s store.Store, key *seal.Key, stack string) Journal {
	return Journal{store.Series{Store: s, Dir: "journal/" + store.Segment(stack)}, key.Needing(seal.ApplyRole), stack}
}

// Last returns the highest number taken, or 0.
func (j Journal) Last(ctx context.Context) (int, error) {
	_, last, err := j.series.Since(ctx, 0)
	return last, err
}

// ErrTaken is returned by Append when another writer came first.
var ErrTaken = errors.New("another run has just written to this stack's journal")

// Append adds an entry directly after number last.
func (j Journal) Append(ctx context.Context, last int, e *Entry) error {
	e.Stack, e.Number, e.Time = j.stack, last+1, time.Now().UTC()
	e.DigestID = j.key.DigestID()
	err := j.write(ctx, e.Number, entryKind, EntryType, e.Plan, e)
	if errors.Is(err, store.ErrExists) {
		return ErrTaken
	}
	return err
}

// A Result is how a claim ended.
type Result struct {
	Outcome       Outcome
	StateAfter    string   // see Receipt
	OutputDigests []string // see Receipt
	Footprint     []byte   // encrypted; kept only after a full success
}

// Close adds the receipt of a claim.
func (j Journal) Close(ctx context.Context, claim *Entry, result Result) error {
	receipt := Receipt{
		Stack: j.stack, Number: claim.Number, Plan: claim.Plan, Time: time.Now().UTC(),
		Outcome: result.Outcome, StateAfter: result.StateAfter, OutputDigests: result.OutputDigests, Waivers: claim.Waivers,
	}
	footprint := result.Footprint
	if result.Outcome != Applied || claim.Partial {
		footprint = nil
	}
	// A receipt without its footprint is better than none: the stack then counts as not deployed, and is planned again.
	if footprint != nil && j.series.Store.Create(ctx, j.series.Key(claim.Number, footprintKind), footprint) == nil {
		receipt.Footprint = seal.SHA256(footprint)
	}
	return j.write(ctx, claim.Number, receiptKind, ReceiptType, claim.Plan, receipt)
}

func (j Journal) write(ctx context.Context, number int, kind, predicateType, plan string, predicate any) error {
	subject := seal.About("bundle.age", plan)
	if plan == "" {
		subject = seal.About("stack", seal.SHA256([]byte(j.stack)))
	}
	envelope, err := j.key.Sign(ctx, predicateType, subject, predicate)
	if err != nil {
		return err
	}
	return j.series.Store.Create(ctx, j.series.Key(number, kind), envelope)
}
