package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"plangate/internal/allowance"
	"plangate/internal/approval"
	"plangate/internal/bundle"
	"plangate/internal/manifest"
	"plangate/internal/report"
	"plangate/internal/review"
	"plangate/internal/seal"
)

// A Request is what the gate knows of the change's pull or merge request. The zero value is none.
type Request struct {
	Since  string // the commit against which its stacks are found, or ""
	Landed string // the commit that its merge left on the base branch, or ""
	Head   string // its head commit that this job runs on, or ""
	// History is as of the job's start.
	History approval.History
	// ListApprovalIDs queries the forge. It is nil if the job has no token.
	ListApprovalIDs func(context.Context) ([]int64, error)
	// Allowances are those of its description. They are never signed into a plan.
	Allowances []allowance.Allowance
}

// snapshotRequest returns the request's state for the manifest. Call it just before the plan is stored.
func (d *draft) snapshotRequest(ctx context.Context) *approval.Snapshot {
	checkedOut, _ := d.Checkout.Head() // "" outside git, and then fewer approvals cover the plan
	snapshot := &approval.Snapshot{Commit: cmp.Or(d.Request.Head, checkedOut)}
	if d.Request.ListApprovalIDs != nil {
		ids, err := d.Request.ListApprovalIDs(ctx)
		if err == nil {
			snapshot.ApprovalIDs, snapshot.Complete = ids, true
			return snapshot
		}
		d.Log.Say(d.stack.Name, "an approval will cover this plan only if it is the first plan of its commit: %v", err)
	}
	for _, a := range d.Request.History.Approvals {
		snapshot.ApprovalIDs = append(snapshot.ApprovalIDs, a.ID)
	}
	if d.earlier != nil || d.unseen { // an approval of the commit says nothing of a plan that apply made
		snapshot.Commit = ""
	}
	return snapshot
}

// observeApproval finds what the stack's review holds beyond the plans that the request's approvals cover.
func (h *hearing) observeApproval(ctx context.Context) error {
	h.unapproved = nil
	numbers, err := h.findApprovedPlans(ctx)
	if err != nil {
		return err
	}
	for _, number := range numbers {
		excess, err := h.compareWithApprovedPlan(ctx, number)
		if err != nil {
			return err
		}
		remedy := "approving again clears this"
		if snapshot := h.stored.Request; snapshot != nil && !snapshot.Complete {
			remedy = "planning in a job that can read the approvals, and then approving again, clears this"
		}
		for _, e := range excess {
			h.unapproved = append(h.unapproved, review.Excess{
				Address: e.Address, Text: e.Text + "; that is new since the request's last approval (before the merge, " + remedy + ")",
			})
		}
		if len(excess) > 0 {
			break
		}
	}
	return nil
}

// findApprovedPlans returns the numbers of the earlier plans that the stored plan must be within. 0 stands for an empty plan.
func (h *hearing) findApprovedPlans(ctx context.Context) ([]int, error) {
	history := h.Request.History
	plans, numbers := []approval.Plan{{Snapshot: h.stored.Request, Finished: h.stored.Finished}}, []int{h.stored.Number}
	dependsOnEarlierPlans := h.stored.Request != nil && !h.stored.Request.Complete
	if len(history.Approvals) == 0 || !dependsOnEarlierPlans && len(history.FindBaselines(plans)) == 0 {
		return nil, nil
	}
	for m, err := range h.plans().ListBefore(ctx, h.stack.Name, h.stored.Number) {
		if _, untrusted := errors.AsType[seal.Untrusted](err); untrusted {
			break // as after a key rotation; no approval covers that plan or an older one
		} else if err != nil {
			return nil, err
		}
		plans, numbers = append(plans, approval.Plan{Snapshot: m.Request, Finished: m.Finished}), append(numbers, m.Number)
	}
	slices.Reverse(plans)
	slices.Reverse(numbers)
	var approved []int
	for _, index := range history.FindBaselines(plans) {
		if index == approval.NoPlan {
			approved = append(approved, 0)
		} else {
			approved = append(approved, numbers[index])
		}
	}
	return approved, nil
}

// compareWithApprovedPlan returns what the stack's review holds beyond that of the plan of that number, or for 0 beyond an empty one.
func (h *hearing) compareWithApprovedPlan(ctx context.Context, number int) ([]review.Excess, error) {
	approved := &bundle.Reviewed{}
	if number > 0 {
		stored, err := h.plans().Load(ctx, h.stack.Name, number)
		if err != nil {
			return nil, err
		}
		if approved, err = h.openReview(stored); err != nil {
			return nil, err
		}
	}
	current, err := h.bundle.Reviewed(false) // what a re-plan does beyond this is a finding already
	if err != nil || current.ID == approved.ID {
		return nil, err
	}
	seen := slices.Concat(approved.Plans, h.resolved(ctx, h.bundle.Upstreams, approved)) // its upstream may have been applied since, or not
	excess := firstExcess(h.job, current.Plans, seen...)
	if current.Plans == nil && h.bundle.Unreviewed == nil { // it waits and has no preview, so there is nothing to compare
		for _, c := range h.stored.Summary.Changes {
			excess = append(excess, review.Excess{Address: c.Address, Text: "is planned to " + string(c.Action)})
		}
	}
	return excess, nil
}

// openReview returns what an approval of stored approves.
func (j *job) openReview(stored *manifest.Stored) (*bundle.Reviewed, error) {
	b, err := bundle.Open(j.Key, stored.Sealed)
	if err != nil {
		return nil, err
	}
	b.AddSecrets(j.secrets)
	return b.Reviewed(true)
}

// firstExcess returns what is new in the first of plans that is not within seen.
func firstExcess(j *job, plans []*review.Review, seen ...*review.Review) []review.Excess {
	for _, p := range plans {
		if p == nil {
			continue
		}
		if excess := review.Beyond(p, j.secrets, seen...); excess != nil {
			return excess
		}
	}
	return nil
}

// excess returns all that needs --approve.
func (h *hearing) excess() []review.Excess { return slices.Concat(h.bundle.Unreviewed, h.unapproved) }

// Illustrate adds to a report the diffs of its stored plans. One that cannot be read is left out: the verdict is already given.
func (g *Gate) Illustrate(ctx context.Context, r *report.Report) {
	r.Stacks = each(r.Stacks, maxChecks, func(s report.Stack) report.Stack {
		if !s.Planned {
			return s
		}
		if f, err := g.open(ctx, s.Stack); err == nil && f.stored.ReviewID == s.ReviewID {
			if s.Diff, err = f.bundle.LoadDiff(); s.Diff == nil || err != nil {
				text, _ := f.bundle.File(bundle.Text)
				s.Diff, s.PlanText = nil, string(text)
			}
			s.OfPreview = f.bundle.Preview != nil && f.bundle.Preview.Missing == ""
		}
		return s
	})
}
