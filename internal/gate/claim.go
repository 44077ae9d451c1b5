package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"plangate/internal/bundle"
	"plangate/internal/change"
	"plangate/internal/journal"
	"plangate/internal/plan"
	"plangate/internal/policy"
)

// receiptTimeout bounds the work that must go on after an interrupt.
const receiptTimeout = 2 * time.Minute

// detachContext returns a context that an interrupt does not cancel, so that no claim is left without a receipt.
func detachContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), receiptTimeout)
}

// acquireClaim appends the stack's claim to the journal and sets h.claim. It evaluates the rules again
// after each lost race, and returns errRefused if they no longer allow the plan.
func (h *hearing) acquireClaim(ctx context.Context, p *present) error {
	commit, committed, err := h.Checkout.ResolveHead()
	if err := errors.Join(err, ctx.Err(), h.hint(ctx), h.indexAsConsumer(ctx)); err != nil {
		return err
	}
	claim := &journal.Entry{
		Actor: change.Actor(), Change: h.Change, Plan: h.stored.Bundle, ReviewID: h.stored.ReviewID,
		Approved: h.approved(), Allowances: h.masked(h.allowances()), State: h.stateID(h.bundle.Backend), Alters: h.alters(),
		StateBefore: h.digestStateVersion(h.bundle.State), Commit: commit, Committed: committed,
		Destructive: slices.ContainsFunc(h.bundle.Summary.Changes, func(c plan.Change) bool { return c.Action.Destructive() }),
	}
	for {
		claim.Waivers, claim.Partial = h.result.Waivers, h.partial()
		detached, cancel := detachContext(ctx)
		err := h.journal.Append(detached, h.last, claim)
		cancel()
		if err == nil {
			h.claim = claim
		}
		if !errors.Is(err, journal.ErrTaken) {
			return err
		}
		if !h.judge(ctx, p) { // the winner may have changed nothing
			return errRefused
		}
		if h.last < claim.Number {
			return errors.New("the store refuses a claim that it does not list; check that its listings are consistent")
		}
	}
}

// releaseClaim writes the receipt of h.claim.
func (h *hearing) releaseClaim(ctx context.Context, result journal.Result) error {
	defer h.forget(h.stack.Name)
	claim := h.claim
	h.claim, h.isAppliedByRun = nil, result.Outcome == journal.Applied
	h.States.Forget()
	h.result.Applied = result.Outcome == journal.Applied
	if !h.result.IsDone() && !policy.Denied(h.result.Findings) {
		if h.result.Next = h.facts.Commands.Apply; result.Outcome == journal.Failed {
			h.result.Next = h.applyCommand(true, append(h.allowFlags(h.Allowances), h.approveFlag()...)...)
		}
	}
	ctx, cancel := detachContext(ctx)
	defer cancel()
	if err := h.journal.Close(ctx, claim, result); err != nil {
		h.result.Next = h.facts.Commands.Unlock
		return fmt.Errorf("the apply ended as %q, but its receipt could not be stored: %w", result.Outcome, err)
	}
	return nil
}

// packFootprint returns the encrypted record of what a full apply of the plan in details deploys.
func (g *Gate) packFootprint(details *bundle.Details) ([]byte, error) {
	return bundle.Pack(g.Key, &bundle.Details{
		Sensitivity: details.Sensitivity,

		Args: details.Args, Variables: details.Variables, Backend: details.Backend, Upstreams: details.Upstreams, Source: details.Source, Setup: details.Setup,
		JobVariables: details.JobVariables, EnvironmentVariables: details.EnvironmentVariables, EnvironmentArgs: details.EnvironmentArgs,
	}, nil)
}

// alters returns the keys of the values that the apply will alter.
func (h *hearing) alters() []string {
	keys := plan.Alters(h.bundle.Futures)
	if h.stored.Targeted && !h.bundle.Idle {
		keys = append(keys, anyValue)
	}
	return keys
}

// partial reports whether success would not show the whole stack to be deployed from this checkout.
func (h *hearing) partial() bool {
	waivedStaleness := h.bundle.Idle && !h.facts.Idle && slices.ContainsFunc(h.result.Findings, func(f policy.Finding) bool {
		return f.Rule != policy.Expired && h.curable(f)
	})
	return waivedStaleness || h.stored.Targeted || h.bundle.Args.Has("refresh-only")
}
