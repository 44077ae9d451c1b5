package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"plangate/internal/bundle"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/gate/apply"
	"plangate/internal/journal"
	"plangate/internal/plan"
	"plangate/internal/seal"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/terragrunt"
)

// errRefused stops Terragrunt when the hearing's result already says why.
var errRefused = errors.New("refused")

// apply applies a plan that was allowed, and returns the hearing that says how that went.
func (h *hearing) apply(ctx context.Context) *hearing {
	release, waited, err := h.occupy(ctx)
	if err != nil {
		h.fail(ctx, err)
		return h
	}
	defer release()
	if waited {
		if h = h.recheck(ctx); !h.ready() {
			return h
		}
	}
	if err := h.applyPlan(ctx); err != nil && !errors.Is(err, errRefused) {
		h.fail(ctx, err)
	}
	return h
}

// applyPlan claims the stack, applies the plan and writes the receipt.
func (h *hearing) applyPlan(ctx context.Context) error {
	if err := verifyPlannedSource(h.Checkout, h.unit, &h.bundle.Details); err != nil {
		return err
	}
	expected, err := h.expected(ctx)
	if err != nil {
		return err
	}
	result, skipsEngine, err := h.prepareResult(ctx)
	switch {
	case err != nil:
		return err
	case skipsEngine:
		if err := h.acquireClaim(ctx, expected); err != nil {
			return err
		}
		h.result.Note = "there is nothing to change or to record in the state, so the engine was not run"
		return h.releaseClaim(ctx, result)
	case len(expected.backend.MissingVariables) > 0:
		name := expected.backend.MissingVariables[0]
		return h.bundle.JobVariables[name].NewMissingError(name)
	case h.unit != nil: // Terragrunt runs hooks before it starts the engine
		if err := h.acquireClaim(ctx, expected); err != nil {
			return err
		}
	}
	result.Outcome, result.StateAfter = journal.Unchanged, h.digestStateVersion(h.bundle.State)
	err = h.applyWithEngine(ctx, expected.backend, &result)
	if h.claim == nil {
		return err
	}
	if unwritten := h.releaseClaim(ctx, result); unwritten != nil && errors.Is(err, errRefused) {
		return unwritten
	} else if unwritten != nil {
		return errors.Join(err, unwritten)
	}
	return err
}

// prepareResult returns the result of a successful apply, and whether it holds without running the engine.
func (h *hearing) prepareResult(ctx context.Context) (result journal.Result, skipsEngine bool, err error) {
	result = journal.Result{Outcome: journal.Applied, StateAfter: h.digestStateVersion(h.bundle.State)}
	deployed := &h.bundle.Details
	if h.bundle.Idle {
		last, err := h.footprint(ctx, h.stack.Name)
		switch isStateStale := h.facts.State.Planned != h.facts.State.Present; {
		case err != nil:
			return result, false, err
		case h.facts.Idle && last != nil:
			deployed, result.StateAfter, skipsEngine = &last.Details, last.record.StateAfter, true
		case isStateStale: // stale-state was waived, and the engine would reject the plan
			skipsEngine = true
		case last != nil:
			skipsEngine = last.record.Number == h.last && last.record.StateAfter == result.StateAfter && apply.HasSameInputs(&last.Details, deployed)
		}
	}
	result.Footprint, err = h.packFootprint(deployed)
	return result, skipsEngine, err
}

// applyWithEngine runs init and the engine's apply, and updates result once the engine has started.
// backend is the plan's, with this job's credentials.
func (h *hearing) applyWithEngine(ctx context.Context, backend state.Location, result *journal.Result) (err error) {
	binary, err := h.findEngine(ctx, h.unit, h.stored.Target.Engine)
	if err != nil {
		return err
	}
	v, err := h.newVisit(h.unit, binary)
	if err != nil {
		return err
	}
	defer os.RemoveAll(v.scratch)
	defer h.relay.Flush()
	v.fetches.Replay = h.bundle.Answers

	if h.bundle.SharesFiles { // another stack's plan may have other bytes for them
		release, _, err := h.lock(ctx, h.Checkout.Root, "shared")
		if err != nil {
			return err
		}
		defer release()
	}
	overlay := h.overlay()
	defer func() { err = errors.Join(err, overlay.Undo()) }()
	// The plan file is absent until the claim is ours, so that nothing can apply it another way.
	// Terragrunt then also passes the unit's variable arguments, which it withholds from a saved plan.
	if err := overlay.Restore(h.bundle, bundle.Repo, h.Checkout.Root); err != nil {
		return err
	}
	if download := h.bundle.Download; download != nil {
		if err := errors.Join(terragrunt.RequireInit(h.stack.Dir, download.Workdir), v.refreshSourceCopy(maps.Keys(h.bundle.Source.Files))); err != nil {
			return err
		}
	}
	init := func(w engine.Workdir, args engine.Args, stderr io.Writer) error {
		if err := v.restore(h.bundle, overlay, w, true); err != nil {
			return err
		}
		pins, err := h.buildInitArgs(v, w, args)
		if err != nil {
			return err
		}
		if !slices.Equal(backend.ListCredentials(), h.bundle.Backend.ListCredentials()) { // the directory may be initialized with the plan's
			args = append(args.Without("reconfigure"), "-reconfigure")
		}
		if err := v.init(ctx, w, slices.Concat(args, pins), stderr); err != nil {
			return fmt.Errorf("%w; nothing was applied: correct that and apply again", err)
		}
		return nil
	}
	var started bool
	var applyErr error
	err = v.run(ctx, "apply", engine.Args{v.planFile()}, init, func(w engine.Workdir, args engine.Args, _ io.Writer) error {
		if !started { // Terragrunt's retry rules must not start a second apply
			started, applyErr = true, h.confirmAndApply(ctx, v, overlay, w, args, result)
		}
		return applyErr
	})
	if err != nil && result.Outcome == journal.Applied { // a hook failed after the engine, and a retry must run it again
		result.Outcome = journal.Failed
	}
	return err
}

// confirmAndApply judges once more, on the real backend and engine, and applies.
func (h *hearing) confirmAndApply(ctx context.Context, v *visit, overlay *bundle.Overlay, w engine.Workdir, args engine.Args, result *journal.Result) error {
	// Again, since init and hooks may have rewritten some.
	if err := v.restore(h.bundle, overlay, w, false); err != nil {
		return err
	}
	root, err := config.LoadModule(w.Dir, config.Options{Terraform: w.Engine.Name == engine.Terraform, Variables: h.bundle.Variables, RootOnly: true})
	if err != nil {
		return err
	}
	actual := &present{engine: w.Engine.Name, version: w.Engine.Version, access: state.Through(w), fetches: v.fetches, startsEngine: true}
	if actual.backend, err = stack.Locate(h.Checkout, w, root); err != nil {
		return err
	}
	actual.backend.FindSecrets(h.secrets)
	if w, args, err = h.buildApplyInvocation(ctx, v, w, args, &actual.backend); err != nil {
		return err
	}
	planFile, err := h.bundle.File(bundle.Plan)
	if err != nil {
		return err
	}
	if seal.SHA256(planFile) != h.stored.Plan {
		return errors.New("the plan file in the bundle is not the signed one; plan again")
	}

	h.forgetUpstreams()
	if !h.judge(ctx, actual) {
		return errRefused
	}
	if planFile, err = h.renewPlanFile(planFile, actual.backend); err != nil {
		return err
	}
	if h.claim == nil {
		if err := h.acquireClaim(ctx, actual); err != nil {
			return err
		}
	}
	h.claim.Waivers = h.result.Waivers // for the receipt
	if err := errors.Join(h.roster().NoteApply(ctx, h.stack.Name, h.alters()), os.WriteFile(v.planFile(), planFile, 0o600)); err != nil {
		return err
	}
	return h.runApply(ctx, w, args, actual, result)
}

// renewPlanFile returns the verified plan file with the backend credentials that this job's init recorded in backend.
func (h *hearing) renewPlanFile(planFile []byte, backend state.Location) ([]byte, error) {
	changes := state.DiffCredentials(h.bundle.Backend.Config, backend.Config)
	if len(changes) == 0 {
		return planFile, nil
	}
	renewed, err := plan.ReplaceBackendCredentials(planFile, changes)
	if errors.Is(err, plan.ErrEncrypted) {
		return nil, fmt.Errorf("the backend setting %q holds the plan job's credential, which cannot be replaced in an encrypted plan; "+
			"give the backend its credentials through its environment variables, and plan again", changes[0].Name)
	}
	return renewed, err
}
