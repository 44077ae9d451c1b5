package gate

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"plangate/internal/bundle"
	"plangate/internal/diff"
	"plangate/internal/plan"
	"plangate/internal/preview"
	"plangate/internal/sensitivity"
)

// A planDisplay is what the reviewer sees of a plan or preview. It holds no sensitive value.
type planDisplay struct {
	diff     *diff.Plan // nil if there is nothing to show
	warnings string     // the engine's
}

// describeOutcome marks the draft's plan, if it has one, and sets its display. After a failure it passes on the engine's warnings.
func (d *draft) describeOutcome(ctx context.Context, failure error) (err error) {
	if d.plan != nil {
		err = d.markPlan(ctx)
	} else {
		d.addUnplannedSecrets(ctx)
	}
	switch {
	case err != nil:
	case failure != nil:
		d.secrets.MaskCandidates()
		_, err = io.WriteString(d.relay, sensitivity.ExtractWarnings(d.text))
	case d.plan != nil:
		d.display = d.buildDisplay()
	}
	return err
}

// buildDisplay returns the display of the draft's plan, which has been marked.
func (d *draft) buildDisplay() planDisplay {
	return planDisplay{diff.BuildDiff(d.plan, d.secrets, d.args.Has("refresh-only")), d.secrets.Mask(sensitivity.ExtractWarnings(d.text))}
}

// buildPreviewDisplay returns the display of the trial's plan, with p's placeholders explained and the checkout's paths.
func (t *trial) buildPreviewDisplay(p *preview.Preview) planDisplay {
	display, explain := t.buildDisplay(), p.NewExplainer()
	replace := func(text string) string {
		return explain(strings.ReplaceAll(preview.Scrub(text), t.copy.Root, t.real.Checkout.Root))
	}
	display.diff.ReplaceText(replace)
	display.warnings = replace(display.warnings)
	// The real plan is applied if the upstream's change is reverted, so what it does beyond the preview must be seen too.
	previewed := map[string]plan.Action{}
	for _, c := range p.Summary.Changes {
		previewed[c.Address] = c.Action
	}
	if t.real.plan != nil && slices.ContainsFunc(t.real.plan.Changes, func(c plan.Change) bool {
		return previewed[c.Address] != c.Action && previewed[c.Address] != plan.Replace
	}) {
		display.diff.Fallback = t.real.buildDisplay().diff
	}
	return display
}

func (p planDisplay) renderText() string {
	if p.diff == nil {
		return ""
	}
	return p.diff.RenderText() + p.warnings
}

// printDisplay writes the held output of the tools, and then the draft's display. A host has printed its plan itself.
func (d *draft) printDisplay() {
	if d.relay.Flush(); d.recording == nil && d.display.diff != nil {
		d.relay.WriteUnmasked("\n" + d.display.renderText())
	}
}

// encodeDisplay returns the entries that hold the draft's display.
func (d *draft) encodeDisplay() ([]bundle.Entry, error) {
	model, err := bundle.EncodeDiff(cmp.Or(d.display.diff, &diff.Plan{}))
	return []bundle.Entry{{Name: bundle.Text, Data: []byte(d.display.renderText())}, model}, err
}
