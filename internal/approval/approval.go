// Package approval decides which stored plan the approvals of a pull or merge request cover.
package approval

import (
	"slices"
	"time"
)

// An Approval is one approving review by a user with write access.
type Approval struct {
	ID        int64     // assigned by the forge
	Commit    string    // the head commit that the reviewer saw
	Time      time.Time // by the forge's clock; used only for a Plan without a Snapshot
	Withdrawn bool      // dismissed, reset, revoked, or followed by the same user's change request
}

// A History is what the forge reports of one request. The zero value has no approvals.
type History struct {
	Approvals []Approval
	// Heads are the request's head commits in push order. The last is the current one; earlier ones may be missing.
	Heads []string
}

// A Snapshot is the state of the request when a plan was stored. It is signed into the manifest.
type Snapshot struct {
	Commit      string  `json:"commit,omitempty"`       // the head commit that was planned
	ApprovalIDs []int64 `json:"approval_ids,omitempty"` // approvals that precede the plan
	// Complete means that ApprovalIDs was read just before the plan was stored, so any other approval follows the plan.
	Complete bool `json:"complete,omitzero"`
}

// A Plan is one stored plan of a stack.
type Plan struct {
	Snapshot *Snapshot // nil in a plan of the first release
	Finished time.Time // by the runner's clock; used only if Snapshot is nil
}

// NoPlan is the baseline of approvals that cover none of a stack's plans.
const NoPlan = -1

// FindBaselines returns the indexes in plans, which is ordered oldest first, of the plans that the last one must be within.
// They are the newest plan that any approval covers and the newest that an approval still in force covers.
// So a withdrawn approval still restricts the last plan, and never lifts the restriction of one in force.
func (h History) FindBaselines(plans []Plan) []int {
	var all, inForce []int
	for _, a := range h.Approvals {
		index := len(plans) - 1
		for index != NoPlan && !h.coversLast(a, plans[:index+1]) {
			index--
		}
		if all = append(all, index); !a.Withdrawn {
			inForce = append(inForce, index)
		}
	}
	var baselines []int
	for _, indexes := range [][]int{all, inForce} {
		if len(indexes) > 0 && slices.Max(indexes) != len(plans)-1 {
			baselines = append(baselines, slices.Max(indexes))
		}
	}
	return slices.Compact(baselines)
}

// coversLast reports whether the last of plans was stored before a, for a commit that was not pushed after a.Commit.
func (h History) coversLast(a Approval, plans []Plan) bool {
	plan, earlier := plans[len(plans)-1], plans[:len(plans)-1]
	snapshot := plan.Snapshot
	switch {
	case snapshot == nil:
		return !plan.Finished.After(a.Time)
	case slices.Contains(snapshot.ApprovalIDs, a.ID):
		return false
	case snapshot.Complete:
		return h.isCurrentHead(a.Commit) || h.isPushedNoLater(snapshot.Commit, a.Commit)
	}
	// The order of plan and approval is unknown, so the commit decides. A second plan of one commit may follow the approval.
	return h.isPushedNoLater(snapshot.Commit, a.Commit) && !slices.ContainsFunc(earlier, func(p Plan) bool {
		return p.Snapshot != nil && (p.Snapshot.Commit == snapshot.Commit || slices.Contains(p.Snapshot.ApprovalIDs, a.ID))
	})
}

func (h History) isCurrentHead(commit string) bool {
	return commit != "" && len(h.Heads) > 0 && commit == h.Heads[len(h.Heads)-1]
}

// isPushedNoLater reports whether commit is known to be reference, or to have been the head before it.
func (h History) isPushedNoLater(commit, reference string) bool {
	index := slices.Index(h.Heads, commit)
	return commit != "" && (commit == reference || index >= 0 && slices.Contains(h.Heads[index:], reference))
}
