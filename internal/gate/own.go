package gate

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"plangate/internal/bundle"
	"plangate/internal/plan"
	"plangate/internal/policy"
	"plangate/internal/rule"
)

// ownFindings returns those of users' policies and the plan's stored denials, on the preview if the facts are the preview's.
func (h *hearing) ownFindings(ctx context.Context) ([]policy.Finding, error) {
	findings, unevaluated := h.evaluatePolicies(ctx, h.book.own)
	stored, err := h.listStoredDenials(findings)
	for i := range findings {
		f := &findings[i]
		if f.Severity == policy.Deny && h.facts.Previewed && len(h.bundle.Preview.Placeholders) > 0 && len(h.waiting) > 0 {
			f.Message += " (on the preview; if only a placeholder is at fault, first run: " + h.describePlaceholderRemedy(f.Rule) + ")"
		}
	}
	findings = append(findings, stored...)
	for i := range findings {
		if findings[i].Severity == policy.Deny {
			findings[i].Next = h.facts.Commands.Plan
		}
	}
	return findings, errors.Join(unevaluated, err)
}

// describePlaceholderRemedy returns the steps after which the rule named ruleName is evaluated on the real values.
func (h *hearing) describePlaceholderRemedy(ruleName string) string {
	remedy := h.command("apply", h.waiting[0].name())
	if slices.Contains(h.stored.DeniedBy, ruleName) {
		remedy += ", and then plan again"
	}
	return remedy
}

// lacksPolicyInput reports whether policies read the plan's JSON and the bundle, being of the first release, has none.
func (h *hearing) lacksPolicyInput(policies *policy.Set) bool {
	return h.bundle.Unshown && !h.facts.Previewed && policies.ReadsPlan()
}

// listMissingInputFindings returns a denial that a re-plan clears if the policies cannot be evaluated for lack of the plan's JSON.
// No severity or override of its rule waives it. Observe mode does, as it would the policies' own.
func (h *hearing) listMissingInputFindings() []policy.Finding {
	if !h.lacksPolicyInput(h.book.own) {
		return nil
	}
	f := policy.Finding{
		Rule: policy.Expired, Severity: policy.Deny, Next: h.facts.Commands.Plan,
		Message: "an earlier release stored this plan without the JSON that the policies read",
	}
	if h.book.For(h.stack.Name).Observe {
		f.Severity, f.Waived = policy.Warn, rule.ByObserve
	}
	return []policy.Finding{f}
}

// evaluatePolicies returns the findings of policies, with masked messages, on the preview if the facts are the preview's.
func (h *hearing) evaluatePolicies(ctx context.Context, policies *policy.Set) ([]policy.Finding, error) {
	entry := bundle.JSON
	switch {
	case h.facts.Previewed:
		entry = bundle.PreviewJSON
	case !h.planned(): // it cannot be applied, and its plan will be judged when there is one
		return nil, nil
	case h.lacksPolicyInput(policies): // listMissingInputFindings denies it
		return nil, nil
	}
	findings, err := policies.Evaluate(ctx, h.facts, policy.Plan{
		Path: filepath.Join(h.stack.Dir, bundle.JSON),
		JSON: func() ([]byte, error) { return h.bundle.File(entry) },
	})
	p := h.bundle.Preview
	if fault, ok := errors.AsType[policy.BuiltinError](err); ok && h.facts.Previewed && len(p.Placeholders) > 0 {
		// A placeholder need not be what the built-in takes.
		findings, err = append(findings, policy.Finding{
			Rule: fault.Rule, Severity: policy.Warn, Waived: rule.ByPreview, Message: "only the real plan can be judged: " + fault.Cause,
		}), nil
	}
	for i := range findings {
		f := &findings[i]
		if h.facts.Previewed {
			explained := p.Explain(f.Message)
			// What rests on a value that is not known yet may not come true, and the real plan is judged in full.
			if explained != f.Message || slices.ContainsFunc(p.Summary.Changes, func(c plan.Change) bool { return c.Possible && strings.Contains(f.Message, c.Address) }) {
				f.Severity, f.Waived = policy.Warn, rule.ByPreview
			}
			f.Message = explained
		}
		f.Message = h.secrets.MaskMessage(f.Message)
	}
	return findings, err
}

// relocatedJSON returns the trial's plan with the paths of the checkout.
func (t *trial) relocatedJSON() []byte {
	return bytes.ReplaceAll(t.json, []byte(filepath.ToSlash(t.copy.Root)), []byte(filepath.ToSlash(t.real.Checkout.Root)))
}
