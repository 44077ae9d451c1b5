package gate

import (
	"context"
	"slices"

	"plangate/internal/allowance"
	"plangate/internal/policy"
)

// hearBy returns the findings of one rulebook.
func (h *hearing) hearBy(ctx context.Context, book *rulebook) ([]policy.Finding, error) {
	defer func(own *rulebook) { h.book = own }(h.book)
	h.book, h.facts.Age = book, ageFact(h.stored.Created, book.MaxAge)
	if err := h.validateOverrides(ctx); err != nil {
		return nil, err
	}
	findings, err := h.hear(ctx, false)
	// A waiver lets through the plan itself, for which neither its preview nor its upstream's plan speaks.
	if err == nil && !policy.Denied(findings) && (h.previewed() || len(h.waiting) > 0) {
		var more []policy.Finding
		more, err = h.hear(ctx, true)
		findings = joined(findings, more)
	}
	return findings, err
}

// hearByCheckout returns the findings of the checkout's own rules if those deny, and else allowed.
func (h *hearing) hearByCheckout(ctx context.Context, allowed []policy.Finding) ([]policy.Finding, error) {
	book, err := h.rulebookAt("")
	if err != nil {
		return allowed, err
	}
	findings, err := h.hearBy(ctx, book)
	if policy.Denied(findings) {
		return findings, err
	}
	return joined(allowed, findings), err
}

// hear returns the findings of all rules on what is expected to happen, or with asPlanned on the plan as it is.
func (h *hearing) hear(ctx context.Context, asPlanned bool) ([]policy.Finding, error) {
	h.setPlanFacts(asPlanned)
	findings, err := policy.Evaluate(ctx, h.facts)
	if err != nil {
		return nil, err
	}
	own, err := h.ownFindings(ctx)
	findings = h.weigh(h.book, h.stack.Name, append(findings, own...), h.firm)
	findings = append(h.listMissingInputFindings(), findings...)
	h.facts.Commands.Complete(findings)
	return findings, err
}

// setPlanFacts sets the facts that differ between the preview and, with asPlanned, the plan.
func (h *hearing) setPlanFacts(asPlanned bool) {
	summary, allowances := h.judged(), allowance.NewSet(h.allowances())
	if asPlanned {
		summary = h.bundle.Summary
	}
	h.facts.Changes, h.facts.Previewed = changeFacts(summary, allowances, h.secrets, h.hideKey, h.stack.Name), h.previewed() && !asPlanned
	h.facts.Mocks, h.facts.Unpinned = h.inputFacts(allowances, asPlanned)
}

// joined returns the findings of both lists, each once.
func joined(findings, more []policy.Finding) []policy.Finding {
	seen := map[[3]string]bool{}
	findings = slices.DeleteFunc(append(findings, more...), func(f policy.Finding) bool {
		key := [3]string{f.Rule, f.Message, f.Allow}
		defer func() { seen[key] = true }()
		return seen[key]
	})
	policy.Sort(findings)
	return findings
}
