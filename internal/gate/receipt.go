package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"plangate/internal/bundle"
	"plangate/internal/journal"
	"plangate/internal/plan"
	"plangate/internal/report"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/store"
	"plangate/internal/terragrunt"
)

// A ticket stays in the host's directory from claim to receipt, so that a run closes no claim but its own.
type ticket struct {
	Number    int           `json:"number"`
	Plan      string        `json:"plan"`
	State     state.Version `json:"state"`
	Invokes   bool          `json:"invokes"`   // the apply may act and leave no trace in the state
	Footprint []byte        `json:"footprint"` // encrypted
}

func (g *Gate) ticketDir() string { return cmp.Or(g.host.dir, g.host.stack.Dir) }

func (g *Gate) ticketFile() string {
	return filepath.Join(ownDir(g.ticketDir()), "claim-"+store.Segment(g.host.stack.Name)+".json")
}

// Claim is CheckFile that, if the plan is allowed, also claims the stack for the host's apply. Receipt ends the claim.
func (g *Gate) Claim(ctx context.Context, s *stack.Stack, file string) (*report.Report, error) {
	if err := g.hosted(s, "claim", file); err != nil {
		return nil, err
	}
	r, h, err := g.hearFile(ctx)
	if err != nil {
		return nil, err
	}
	if h.ready() {
		if err := h.claimForHost(ctx); err != nil && !errors.Is(err, errRefused) {
			h.fail(ctx, err)
		}
	}
	return r.finishForHost(), nil
}

func (h *hearing) claimForHost(ctx context.Context) error {
	present, err := h.expected(ctx)
	if err == nil {
		_, err = makeOwnDir(h.ticketDir())
	}
	if err != nil {
		return err
	}
	present.startsEngine = true
	if !h.judge(ctx, present) {
		return errRefused
	}
	footprint, err := h.packFootprint(&h.bundle.Details)
	if err != nil {
		return err
	}
	if err := h.acquireClaim(ctx, present); err != nil {
		return err
	}
	if err := h.handOver(ctx, footprint); err != nil {
		return errors.Join(err, h.releaseClaim(ctx, journal.Result{Outcome: journal.Unchanged, StateAfter: h.claim.StateBefore}))
	}
	h.result.Note = "claimed for the host's apply, until plangate receipt says how that ended"
	return nil
}

// handOver records that the host's apply begins, and writes the ticket of h.claim.
func (h *hearing) handOver(ctx context.Context, footprint []byte) error {
	if err := h.roster().NoteApply(ctx, h.stack.Name, h.alters()); err != nil {
		return err
	}
	invokes := slices.ContainsFunc(h.bundle.Summary.Changes, func(c plan.Change) bool { return c.Action == plan.Invoke })
	data, err := json.Marshal(ticket{h.claim.Number, h.claim.Plan, h.bundle.State, invokes, footprint})
	if err == nil && h.stack.Terragrunt {
		err = terragrunt.NoteClaim(h.stack.Dir, h.stored.Plan)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(h.ticketFile(), data, 0o600)
}

// Receipt ends the claim that Claim took in this directory. code is the exit code of the host's apply.
func (g *Gate) Receipt(ctx context.Context, s *stack.Stack, code int) (*report.Report, error) {
	if err := g.hosted(s, "claim", ""); err != nil {
		return nil, err
	}
	// An interrupt of the host's job must not lose the receipt.
	ctx, cancel := detachContext(ctx)
	defer cancel()
	j := g.jobs([]*stack.Stack{s})[0]
	result := report.Stack{Stack: s.Name, Heading: "no claim", Note: "this run holds none, so there is nothing to write"}
	data, err := os.ReadFile(g.ticketFile())
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && code != 0:
		err = nil
	case missing:
		err = errors.New(`this run holds no claim, so its apply was not gated or has its receipt already; run "plangate claim --plan-file FILE" before the apply, in this directory`)
	case err == nil:
		err = j.closeClaim(ctx, data, code, &result)
	}
	if err != nil {
		result = j.failed(ctx, report.Stack{}, err)
	}
	return g.report([]report.Stack{result}), nil
}

func (j *job) closeClaim(ctx context.Context, data []byte, code int, result *report.Stack) error {
	var t ticket
	if json.Unmarshal(data, &t) != nil {
		return fmt.Errorf("%s is damaged; delete it, and run: %s", j.ticketFile(), j.command("unlock", j.stack.Name))
	}
	records, err := j.journal.Since(ctx, t.Number)
	if err != nil {
		return err
	}
	if len(records) == 0 || records[0].Plan != t.Plan || !records[0].Open() {
		return fmt.Errorf("the store has no open claim %d of this plan; give receipt the store and the key that claim had, or delete %s", t.Number, j.ticketFile())
	}
	claim, outcome := records[0].Entry, journal.Applied
	deployed, err := bundle.Open(j.Key, t.Footprint)
	if err != nil {
		return err
	}
	backend, _ := j.renewLocation(ctx, j.stack, &deployed.Details, deployed.Backend) // the receipt is written even if the state is unreadable
	stateAfter, outputDigests := j.readStateDigests(ctx, backend, j.access(ctx, ""), claim.Alters)
	*result = report.Stack{Stack: j.stack.Name, Verdict: report.Allowed, Applied: true, ReviewID: claim.ReviewID}
	if code != 0 {
		outcome, *result = journal.Failed, report.Stack{Stack: j.stack.Name, Heading: "failed", Note: "the apply may have changed something, so the rest needs a new plan"}
	}
	_, statErr := os.Stat(filepath.Join(j.Checkout.Abs(deployed.Backend.Dir), "errored.tfstate"))
	leftNoTrace := !t.Invokes && errors.Is(statErr, fs.ErrNotExist) && stateAfter == j.digestStateVersion(t.State)
	if code == 1 && leftNoTrace { // any other code may be of an engine that was killed before it saved its state
		outcome, result.Note = journal.Unchanged, "nothing was changed, so the same plan can be applied again"
	}
	if err := j.journal.Close(ctx, &claim, journal.Result{Outcome: outcome, StateAfter: stateAfter, OutputDigests: outputDigests, Footprint: t.Footprint}); err != nil {
		return fmt.Errorf("the apply ended as %q, but its receipt could not be stored: %w; run receipt again", outcome, err)
	}
	if j.stack.Terragrunt {
		err = terragrunt.NoteClaim(j.stack.Dir, "")
	}
	return errors.Join(err, os.Remove(j.ticketFile()))
}
