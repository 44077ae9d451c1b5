package gate

import (
	"context"
	"slices"

	"plangate/internal/policy"
)

func (g *Gate) reviewID(parts ...string) string {
	return g.Key.Digest(append([]string{"review"}, parts...)...)[:12]
}

// runID returns the id that covers the stacks' ids, or "" if there are none.
func (g *Gate) runID(ids []string) string {
	if ids = slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id string) bool { return id == "" }); len(ids) == 0 {
		return ""
	}
	return g.reviewID(ids...)
}

func (g *Gate) reviewIDs(ctx context.Context, stacks []string) []string {
	return each(stacks, maxChecks, func(name string) string {
		if f, err := g.open(ctx, name); err == nil { // its check reports an error
			return f.stored.ReviewID
		}
		return ""
	})
}

// approve works out which reviews --approve names, as they stand before anything is planned again.
func (r *run) approve(ctx context.Context) error {
	for _, id := range r.Approve {
		var names []string
		for _, j := range r.jobs {
			names = append(names, j.stack.Name)
		}
		if r.accept(id, r.reviewIDs(ctx, names), true) {
			continue
		}
		// A job that takes some of the change's stacks may be given the id of the whole.
		members, err := r.members(ctx)
		if err == nil {
			names, err = members.Names(ctx)
		}
		if err != nil {
			return err
		}
		if !r.accept(id, r.reviewIDs(ctx, names), r.All) {
			r.misapproved = append(r.misapproved, id)
		}
	}
	return nil
}

// accept reports whether id covers ids or, with singly, is one of them.
func (r *run) accept(id string, ids []string, singly bool) bool {
	if id != r.runID(ids) {
		if !singly || !slices.Contains(ids, id) {
			return false
		}
		ids = []string{id}
	}
	for _, id := range ids {
		r.approvals.Store(id, true)
	}
	return true
}

// approved reports whether --approve names the plan's review, in this run or in one that began to apply it.
func (h *hearing) approved() bool {
	_, given := h.approvals.Load(h.stored.ReviewID)
	return given || h.approvedEarlier
}

// approveFlag returns the flag that a later command must repeat, if any.
func (h *hearing) approveFlag() []string {
	if h.filed == nil || h.result.Applied || h.excess() == nil || !h.approved() {
		return nil
	}
	return []string{"--approve " + h.stored.ReviewID}
}

func (h *hearing) reviewFact() *policy.Review {
	fact := &policy.Review{ID: h.stored.ReviewID, Approved: h.approved(), Others: h.misapproved, Show: h.command("show", h.stack.Name)}
	for _, excess := range h.excess() {
		fact.Excess = append(fact.Excess, policy.Excess{Address: excess.Address, Text: excess.Text})
	}
	return fact
}

// describeApproval puts in the result what --approve lets through.
func (h *hearing) describeApproval() {
	if h.result.Unreviewed = nil; h.facts.Review.Approved {
		for _, excess := range h.facts.Review.Excess {
			h.result.Unreviewed = append(h.result.Unreviewed, excess.Address+": "+excess.Text)
		}
	}
}
