package gate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/gate/check"
	"plangate/internal/plan"
	"plangate/internal/policy"
	"plangate/internal/seal"
	"plangate/internal/stack"
	"plangate/internal/state"
)

// findAbandonedState returns the former state whose resources the plan would create again, or nil.
func (h *hearing) findAbandonedState(ctx context.Context, p *present) (*policy.AbandonedState, error) {
	if own := h.facts.State; h.planned() && (own == nil || own.Present.Digest != "") { // without own, the verdict is wrong-target
		return nil, nil
	}
	current, abandoned, duplicates, err := h.locateAbandonedState(ctx, p)
	if abandoned == nil {
		return nil, err
	}
	fact := &policy.AbandonedState{
		Former:  h.secrets.Mask(h.formatStateAddress(abandoned.Location)),
		Current: h.secrets.Mask(h.formatStateAddress(current)),
		Next:    h.command("migrate-state", h.stack.Name) + " && " + h.planCommand(),
	}
	for _, address := range duplicates {
		fact.Duplicates = append(fact.Duplicates, plan.MaskAddress(address, h.secrets))
	}
	if abandoned.Err != nil {
		fact.Error = h.secrets.Mask(abandoned.Err.Error())
	}
	return fact, nil
}

// locateAbandonedState returns the stack's current state and the result of check.FindAbandonedState.
func (h *hearing) locateAbandonedState(ctx context.Context, p *present) (current state.Location, _ *check.FormerState, duplicates []string, err error) {
	changes := h.bundle.Summary.Changes
	if h.bundle.Preview != nil {
		changes = slices.Concat(changes, h.bundle.Preview.Summary.Changes)
	}
	created := slices.Compact(slices.Sorted(slices.Values(check.ListInitialCreations(changes))))
	if len(created) == 0 {
		return current, nil, nil, nil
	}
	if current = p.backend; current.Backend == "" { // Terragrunt could not start the engine before the upstream's apply
		known, sketch, err := h.stack.Declared(h.unit)
		if err != nil || !known.Complete(sketch) { // its real plan is judged before it is applied
			return current, nil, nil, err
		}
		current = known
	}
	formerStates, err := h.listFormerStates(ctx, current)
	if len(formerStates) == 0 || err != nil {
		return current, nil, nil, err
	}
	own, _, err := h.States.ReadPlaintext(ctx, current, p.access)
	if err != nil || !own.Empty() {
		return current, nil, nil, err
	}
	for i := range formerStates {
		if err := h.readFormerState(ctx, &formerStates[i], p.access); err != nil {
			return current, nil, nil, err
		}
	}
	abandoned, duplicates := check.FindAbandonedState(created, formerStates)
	return current, abandoned, duplicates, ctx.Err()
}

// readFormerState sets former.Addresses or former.Err, unless another stack now uses that state.
func (h *hearing) readFormerState(ctx context.Context, former *check.FormerState, access state.Access) error {
	former.Location.FindSecrets(h.secrets)
	if former.Err != nil {
		return nil //nolint:nilerr // the rule reports it
	}
	stackGraph, err := h.graph(ctx)
	if err != nil {
		return err
	}
	if owner := stackGraph.Node(stackGraph.Owner(former.Location)); owner != nil && owner.Located && owner.Name != h.stack.Name {
		return nil
	}
	var content *state.State
	if content, _, former.Err = h.States.ReadPlaintext(ctx, former.Location, access); former.Err == nil {
		former.Addresses, former.Err = content.ListManagedAddresses()
	}
	return nil
}

// listFormerStates returns, unread, the states other than current that the stack's earlier code used in this environment.
func (h *hearing) listFormerStates(ctx context.Context, current state.Location) (formerStates []check.FormerState, err error) {
	seen := map[string]bool{h.formatStateAddress(current): true}
	add := func(found ...check.FormerState) {
		for _, former := range found {
			if address := h.formatStateAddress(former.Location); !seen[address] {
				formerStates, seen[address] = append(formerStates, former), true
			}
		}
	}
	last, err := h.footprint(ctx, h.stack.Name)
	if err != nil {
		return nil, err
	}
	if last != nil {
		applied := last.Backend.ReplaceRoot(last.Setup.Root, h.Checkout.Root)
		if seen[h.formatStateAddress(applied)] {
			return nil, nil
		}
		if !last.destroyed() {
			found, err := h.listStatesOfLastApply(ctx, last, applied, current)
			if add(found...); len(formerStates) > 0 || err != nil {
				return formerStates, err
			}
		}
	}
	commits, err := h.listBaseCommits(ctx)
	if err != nil {
		return nil, err
	}
	for _, commit := range commits {
		found, err := h.listStatesAtCommit(ctx, commit, current)
		if err != nil {
			return nil, err
		}
		add(found...)
	}
	return formerStates, nil
}

// listStatesOfLastApply evaluates the applied code in this environment if the clone has it, and else goes by the applied location.
func (h *hearing) listStatesOfLastApply(ctx context.Context, last *footprint, applied, current state.Location) ([]check.FormerState, error) {
	code, err := h.stack.ReadDeclarationForAnyEnvironment()
	if err != nil {
		return nil, err
	}
	fromLocation := []check.FormerState{{Location: check.ResolveLastAppliedLocation(applied, code, current), IsLikely: true}}
	if code.PinsWorkspace { // the settings select the state, and the recorded source does not include them
		return fromLocation, nil
	}
	commit, err := h.Checkout.FindCommit(last.record.Commit)
	if err != nil {
		return nil, err
	}
	if commit != "" {
		revision, err := h.Catalog.LoadRevision(ctx, commit)
		if err != nil {
			return nil, err
		}
		fromCode, err := h.listStatesAtCommit(ctx, commit, current)
		if err != nil {
			return nil, err
		}
		// The apply may have run on uncommitted edits.
		if differences, err := last.Source.Differences(revision.Checkout); len(fromCode) > 0 && len(differences) == 0 || err != nil {
			return fromCode, err
		}
	}
	if differences, err := last.Source.Differences(h.Checkout); len(differences) == 0 || err != nil {
		return nil, err
	}
	return fromLocation, nil
}

func (h *hearing) listBaseCommits(ctx context.Context) ([]string, error) {
	ref := h.Request.Since
	if ref == "" {
		members, err := h.members(ctx)
		// An untrusted list blocks apply --all, and a stack that is named does not depend on it.
		if _, untrusted := errors.AsType[seal.Untrusted](err); err != nil && !untrusted {
			return nil, err
		} else if !untrusted {
			ref = members.Base
		}
	}
	return h.Checkout.ListBaseCommits(cmp.Or(ref, h.Base, h.bundle.Base))
}

// listStatesAtCommit returns the state of each of the stack's predecessors in commit.
func (h *hearing) listStatesAtCommit(ctx context.Context, commit string, current state.Location) (formerStates []check.FormerState, err error) {
	if differs, err := h.Checkout.DiffersFrom(commit); !differs {
		return nil, err
	}
	revision, err := h.Catalog.LoadRevision(ctx, commit)
	if err != nil {
		return nil, err
	}
	predecessors, err := revision.FindPredecessors(ctx, h.stack.Name)
	if len(predecessors) == 0 {
		return nil, err
	}
	after, err := h.stack.ReadDeclaration()
	if err != nil {
		return nil, err
	}
	for _, predecessor := range predecessors {
		before, err := predecessor.ReadDeclaration()
		if _, isIOError := errors.AsType[*fs.PathError](err); isIOError && checkout.IsUnreadable(err) {
			return nil, err
		}
		if err != nil { // the commit alone is not a working configuration, so only a last apply names its state
			continue
		}
		before.Location = before.Location.ReplaceRoot(revision.Checkout.Root, h.Checkout.Root)
		former, err := h.locatePredecessorState(ctx, predecessor, before, after, current)
		if err != nil {
			return nil, err
		}
		formerStates = append(formerStates, former)
	}
	return formerStates, nil
}

func (h *hearing) locatePredecessorState(ctx context.Context, predecessor stack.Predecessor, before, after stack.Declaration, current state.Location) (check.FormerState, error) {
	location, isLocated := check.ResolveFormerLocation(before, after, current)
	former := check.FormerState{Location: location, IsLikely: predecessor.IsLikely}
	if isLocated {
		return former, nil
	}
	last, err := h.footprint(ctx, predecessor.Name)
	if last == nil {
		former.Err = errors.New("a part of its address is known only when the earlier code runs")
	} else if former.Location = last.Backend.ReplaceRoot(last.Setup.Root, h.Checkout.Root); last.Backend.Backend != "local" {
		former.Location.Dir = current.Dir // selects the unit whose role reads it
	}
	return former, err
}

// formatStateAddress returns an unmasked address that is equal for two locations of one state.
func (g *Gate) formatStateAddress(l state.Location) string {
	if l.Backend == "local" {
		l = l.WithFile(l.Key(g.Checkout))
		l.Dir = ""
	}
	return strings.ReplaceAll(l.Address(engine.Ambient()), config.Gap, "*")
}
