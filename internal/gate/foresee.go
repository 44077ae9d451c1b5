package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/graph"
	"plangate/internal/input"
	"plangate/internal/invocation"
	"plangate/internal/plan"
	"plangate/internal/preview"
	"plangate/internal/state"
	"plangate/internal/value"
)

// foresee gives a stack that waits on its upstreams a preview, or the reason why
// there is none. failure is that of its plan, which waiting may excuse.
func (d *draft) foresee(ctx context.Context, failure error) error {
	if d.trial || d.userArgs.Has("destroy") || ctx.Err() != nil {
		return failure
	}
	if failure != nil {
		whole, err := d.graph(ctx)
		if _, byEngine := errors.AsType[*engine.Failure](failure); !byEngine || d.invalid || err != nil || whole.Node(d.stack.Name) == nil {
			return failure
		}
		d.plan, d.stage, d.upstreams = nil, nil, assumed(whole.Node(d.stack.Name))
	}
	waits, err := d.findWaits(ctx, d.stack.Name, d.upstreams)
	if len(waits) == 0 || err != nil {
		return cmp.Or(failure, err)
	}
	p := &preview.Preview{Basis: map[string]string{}}
	for _, w := range waits {
		p.Basis[w.name()], p.Rests = w.stored.ReviewID, append(p.Rests, w.name())
		if theirs := w.bundle.Preview; theirs != nil {
			p.Rests = append(p.Rests, theirs.Rests...)
		}
	}
	slices.Sort(p.Rests)
	d.preview, p.Rests = p, slices.Compact(p.Rests)

	var t *trial
	if err = cmp.Or(d.host.noPreview(), unforeseeable(waits)); err == nil {
		t, err = d.makePreview(ctx, waits)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		d.relay.Discard()
		d.display = t.buildPreviewDisplay(p)
		return nil
	case failure != nil && !slices.ContainsFunc(waits, wait.makes):
		return failure
	case !d.isPreviewUnavailable(t, err):
		d.relay.Discard()
		if t != nil {
			_, _ = io.WriteString(d.relay, p.Explain(t.diagnostics))
		}
		return fmt.Errorf("cannot create the preview: %s; no plan was stored: correct that and plan again", t.explain(err))
	case failure != nil && t.showsFault(failure, err):
		if t.diagnostics == "" {
			return failure
		}
		d.relay.Discard()
		_, _ = io.WriteString(d.relay, p.Explain(t.diagnostics))
		return err
	}
	*p = preview.Preview{Basis: p.Basis, Rests: p.Rests, Missing: d.secrets.Mask(t.explain(err)), Doomed: t.doomed(err)}
	if d.previewReview = nil; d.plan == nil || d.plan.Empty() { // "No changes" would be a promise
		d.relay.Discard()
		d.display = planDisplay{}
	}
	return nil
}

// isPreviewUnavailable reports whether err is a documented reason for having no preview. t is nil if no engine was started.
func (d *draft) isPreviewUnavailable(t *trial, err error) bool {
	run := preview.FailedRun{Err: err, UsesExternalFiles: d.usesExternalFiles()}
	if t == nil {
		// The unit was loaded from the checkout, so it fails to load from the copy if an include is external.
		return run.IsUnavailable() || run.UsesExternalFiles && errors.Is(err, config.ErrMissingInclude)
	}
	run.Diagnostics, run.WrotePlan = t.diagnostics, t.plan != nil
	// A key under remote_state_data_sources is bound to the block's own backend, which the preview replaces.
	return run.IsUnavailable() || errors.Is(err, state.ErrEncrypted) && strings.Contains(d.backend.Encryption, "remote_state_data_sources")
}

// usesExternalFiles reports whether the stack has a module or a Terragrunt file outside the repository.
func (d *draft) usesExternalFiles() bool {
	paths := slices.Clone(d.source.Scope.Dirs)
	if d.unit != nil {
		paths = append(paths, d.unit.Includes()...)
	}
	return slices.ContainsFunc(paths, func(name string) bool { return !checkout.Within(d.Checkout.Root, d.Checkout.Abs(name)) })
}

func unforeseeable(waits []wait) error {
	for _, w := range waits {
		switch {
		case w.blind && w.bundle.Preview != nil && w.bundle.Preview.Missing != "":
			return preview.Unavailablef("%s has none, so its outputs are not known", w.name())
		case w.blind:
			return preview.Unavailablef("the plan of %s is a stage or has targets, so it does not list all its output changes", w.name())
		case len(w.values) > 0 && w.values[0].Parameter:
			return preview.Unavailablef("%s travels through SSM", w.values[0].Name)
		}
	}
	return nil
}

// showsFault reports whether a trial's error is the stack's own, which no apply of an upstream will cure.
func (t *trial) showsFault(failure, err error) bool {
	if _, byEngine := errors.AsType[*engine.Failure](err); t == nil || !byEngine {
		return false
	}
	return t.invalid || t.doomed(err) || t.explain(err) == t.explain(failure) && !lookup.MatchString(t.diagnostics) && plan.Undecided(t.diagnostics) == nil
}

// doomed reports whether the stack will fail in the same way on the real outputs.
func (t *trial) doomed(err error) bool {
	if _, byEngine := errors.AsType[*engine.Failure](err); t == nil || !byEngine || plan.Undecided(t.diagnostics) != nil {
		return false
	}
	if soft, _ := t.projection.Gave(); !soft && strings.Contains(t.diagnostics, "Instance cannot be destroyed") {
		return true
	}
	exact := !slices.ContainsFunc(t.waits, func(w wait) bool { return !w.alters() }) && !t.projection.Guessed()
	yetToBeMade := lookup.MatchString(t.diagnostics) && slices.ContainsFunc(t.waits, wait.makes)
	return exact && !yetToBeMade
}

// lookup matches an error that comes from the world outside, and not from the configuration's own logic.
var lookup = regexp.MustCompile(`(?m)^ +with \S+,$|no\s+file\s+exists`)

// explain returns an error of the trial, which may be nil, in the checkout's terms.
func (t *trial) explain(err error) string {
	text := preview.Scrub(err.Error())
	if t == nil {
		return text
	}
	text = (&preview.Preview{Placeholders: t.projection.Placeholders()}).Explain(text)
	return strings.NewReplacer(t.copy.Root+"/", "", t.Checkout.Root+"/", "").Replace(text)
}

// isInvalid reports whether the configuration is wrong whatever its inputs are.
func (d *draft) isInvalid(ctx context.Context) bool {
	_, err := d.workdir.Output(ctx, "validate", append(invocation.SelectEarlyArgs(d.engine, d.args), "-no-color")...)
	return err != nil
}

// assumed returns what a stack's code says that it takes from other stacks, with no values.
func assumed(n *graph.Node) (upstreams []input.Upstream) {
	for _, e := range n.Upstreams {
		u := input.Upstream{Name: e.Upstream, Writers: []string{e.Upstream}, Location: &state.Location{}, Whole: e.Whole, Presumed: true}
		for _, output := range e.Outputs {
			u.Inputs = append(u.Inputs, input.Input{Output: output})
		}
		if u.Consumed() || e.Certainty != graph.Possible && len(e.Parameters) == 0 {
			upstreams = append(upstreams, u)
		}
		for _, name := range e.Parameters {
			settings := value.Map{"name": value.String(name)}
			if known, _, vague := strings.Cut(name, config.Gap); vague {
				settings = value.Map{"path": value.String(path.Dir("/" + known + "x")), "recursive": value.String("true")}
			}
			u.Location, u.Whole = &state.Location{Backend: state.Parameters, Config: settings}, true
			upstreams = append(upstreams, u)
		}
	}
	return upstreams
}

// current reports whether a preview was made on the very plans that its stack waits on.
func current(p *preview.Preview, waits []wait) bool {
	return p != nil && !slices.ContainsFunc(waits, func(w wait) bool { return p.Basis[w.name()] != w.stored.ReviewID })
}

// previewed reports whether the preview, and not the plan, says what will happen.
func (h *hearing) previewed() bool {
	p := h.bundle.Preview
	return current(p, h.waiting) && p.Missing == "" && (len(h.waiting) > 0 || len(h.facts.Moves) > 0 || !h.planned())
}

// judged returns the changes that the rules judge.
func (h *hearing) judged() plan.Summary {
	if h.previewed() {
		return h.bundle.Preview.Summary
	}
	return h.bundle.Summary
}

// describePreview puts the preview, or why there is none, in the result.
func (h *hearing) describePreview() {
	h.result.Preview, h.result.NoPreview = nil, ""
	switch p := h.bundle.Preview; {
	case h.previewed():
		h.result.Preview = h.shown(p.Summary)
	case len(h.waiting) > 0 && !current(p, h.waiting):
		h.result.NoPreview = "it was planned before the newest plan of its upstream; " + h.planCommand() + " makes one"
	case len(h.waiting) > 0 || p != nil && !h.planned():
		h.result.NoPreview = p.Missing
	}
}
