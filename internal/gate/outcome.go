package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/engine"
	"plangate/internal/invocation"
	"plangate/internal/journal"
	"plangate/internal/review"
	"plangate/internal/sensitivity"
	"plangate/internal/state"
)

// effects are the engine's words for having done something that the state may not show.
var effects = regexp.MustCompile(`: (Creation|Modifications|Destruction|Import) complete|: Provisioning with|Action (started|complete)|Failed to (save|persist) state|errored\.tfstate`)

// runApply runs the engine's apply. It sets the outcome and the digests of the resulting state in result.
func (h *hearing) runApply(ctx context.Context, w engine.Workdir, args engine.Args, p *present, result *journal.Result) error {
	stateBefore := h.digestStateVersion(h.bundle.State)
	result.Outcome, result.StateAfter = journal.Unchanged, stateBefore
	if ctx.Err() != nil {
		return ctx.Err()
	}
	h.Log.Say(h.stack.Name, "allowed; applying the stored plan")
	defer context.AfterFunc(ctx, func() { h.Log.Say(h.stack.Name, "interrupted; waiting for the engine to save its state") })()
	var transcript, diagnostics bytes.Buffer
	filter := sensitivity.NewApplyFilter(h.relay, h.bundle.Sensitivity)
	err := w.Do(ctx, io.MultiWriter(&transcript, filter), io.MultiWriter(&transcript, &diagnostics), "apply", args...)
	ctx, cancel := detachContext(ctx)
	defer cancel()
	defer func() { h.printHeldOutput(ctx, w, args, filter, diagnostics.String()) }()
	stateAfter, outputDigests := h.readStateDigests(ctx, p.backend, p.access, h.alters())
	if err == nil {
		result.Outcome, result.StateAfter, result.OutputDigests = journal.Applied, stateAfter, outputDigests
		return nil
	}

	// Only a clean failure that left no trace may be tried again.
	if failure, ok := errors.AsType[*engine.Failure](err); ok && failure.Code == 1 && !effects.Match(transcript.Bytes()) {
		// An engine that never got the lock changed nothing, whoever has moved the state since.
		if stateAfter == stateBefore || bytes.Contains(transcript.Bytes(), []byte("Error acquiring the state lock")) {
			return fmt.Errorf("%w; nothing was changed, so the same plan can be applied again", err)
		}
	}
	result.Outcome, result.StateAfter, result.OutputDigests = journal.Failed, stateAfter, outputDigests
	return fmt.Errorf("%w; the apply stopped part-way, so the rest needs a new plan", err)
}

// printHeldOutput adds the sensitive values that the apply has created to the job's secrets, and then prints what filter has held back.
func (h *hearing) printHeldOutput(ctx context.Context, w engine.Workdir, args engine.Args, filter *sensitivity.ApplyFilter, diagnostics string) {
	var err error
	// A unit's hooks run after this, and can print any value of the state.
	if record := h.bundle.Sensitivity; filter.NeedsStateSecrets(diagnostics) || h.unit != nil && record != nil && record.CreatesSecrets {
		h.secrets.MaskCandidates()
		var data []byte
		if data, err = w.Output(ctx, "show", append(invocation.SelectEarlyArgs(w.Engine, args), "-json", "-no-color")...); err == nil {
			err = sensitivity.AddStateValues(h.secrets, data, h.bundle.Sensitivity)
		}
	}
	_ = filter.Finish(diagnostics, err == nil) // the relay accepts every write
}

// readStateDigests returns the digest of the version of the state at location, and those of the outputs among alteredKeys.
// Both are empty if the state is unreadable. That equals no digest, so the state then counts as changed outside the gate.
func (g *Gate) readStateDigests(ctx context.Context, location state.Location, access state.Access, alteredKeys []string) (version string, outputs []string) {
	current, err := g.States.Own(ctx, location, access)
	if err != nil {
		return "", nil
	}
	if current.Encrypted != nil && len(alteredKeys) > 0 { // Own does not decrypt
		g.States.Forget()
		if decrypted, err := g.States.Upstream(ctx, location, access); err == nil {
			current.Outputs = decrypted.Outputs
		}
	}
	altered := current.Values()
	maps.DeleteFunc(altered, func(name string, _ jsontext.Value) bool { return !among(alteredKeys, name) })
	return g.digestStateVersion(current.Version()), review.DigestOutputs(g.Key.Digest, altered)
}
