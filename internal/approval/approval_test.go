package approval

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func newPlan(commit string, approvalIDs ...int64) Plan {
	return Plan{Snapshot: &Snapshot{Commit: commit, ApprovalIDs: approvalIDs, Complete: true}}
}

func newOfflinePlan(commit string, approvalIDs ...int64) Plan {
	return Plan{Snapshot: &Snapshot{Commit: commit, ApprovalIDs: approvalIDs}}
}

func TestFindBaselines(t *testing.T) {
	now := time.Now()
	approve := func(id int64, commit string) Approval { return Approval{ID: id, Commit: commit, Time: now} }
	withdraw := func(id int64, commit string) Approval { return Approval{ID: id, Commit: commit, Withdrawn: true} }
	before, after := Plan{Finished: now.Add(-time.Second)}, Plan{Finished: now.Add(time.Second)}
	for _, test := range []struct {
		name      string
		approvals []Approval
		plans     []Plan
		expected  []int
	}{
		{"no approval", nil, []Plan{newPlan("a"), newPlan("b")}, nil},
		{"approved last", []Approval{approve(1, "b")}, []Plan{newPlan("a"), newPlan("b")}, nil},
		{"push after the approval", []Approval{approve(1, "a")}, []Plan{newPlan("a"), newPlan("b", 1)}, []int{0}},
		{"same commit planned after the approval", []Approval{approve(1, "c")}, []Plan{newPlan("c"), newPlan("c", 1)}, []int{0}},
		{"same commit planned twice before the approval", []Approval{approve(1, "c")}, []Plan{newPlan("c"), newPlan("c")}, nil},
		{"approval before the first plan", []Approval{approve(1, "c")}, []Plan{newPlan("c", 1)}, []int{NoPlan}},
		{"approval of an unplanned commit", []Approval{approve(1, "b")}, []Plan{newPlan("a"), newPlan("c", 1)}, []int{0}},
		{"late approval of an older commit", []Approval{approve(1, "a")}, []Plan{newPlan("a"), newPlan("b"), newPlan("c")}, []int{0}},
		{"late approval of an unplanned commit", []Approval{approve(1, "a")}, []Plan{newPlan("b")}, []int{NoPlan}},
		{"late approval after a newer one", []Approval{approve(1, "c"), approve(2, "a")}, []Plan{newPlan("a"), newPlan("c")}, nil},
		{"unknown commit, approval of the head", []Approval{approve(1, "c")}, []Plan{newPlan("x")}, nil},
		{"unknown commit, approval of an older commit", []Approval{approve(1, "b")}, []Plan{newPlan("x")}, []int{NoPlan}},
		{"withdrawn", []Approval{withdraw(1, "a")}, []Plan{newPlan("a"), newPlan("b", 1)}, []int{0}},
		{"all withdrawn", []Approval{withdraw(1, "a"), withdraw(2, "b")}, []Plan{newPlan("a"), newPlan("b", 1), newPlan("c", 1, 2)}, []int{1}},
		{"withdrawn, then approved", []Approval{withdraw(1, "a"), approve(2, "b")}, []Plan{newPlan("a"), newPlan("b", 1)}, nil},
		{"newer approval withdrawn", []Approval{approve(1, "a"), withdraw(2, "b")}, []Plan{newPlan("a"), newPlan("b", 1)}, []int{0}},
		{"newer approval withdrawn, then a push", []Approval{approve(1, "a"), withdraw(2, "b")}, []Plan{newPlan("a"), newPlan("b", 1), newPlan("c", 1, 2)}, []int{1, 0}},
		{"offline, approved commit", []Approval{approve(1, "b")}, []Plan{newOfflinePlan("a"), newOfflinePlan("b")}, nil},
		{"offline, later commit", []Approval{approve(1, "a")}, []Plan{newOfflinePlan("a"), newOfflinePlan("b")}, []int{0}},
		{"offline, second plan of a commit", []Approval{approve(1, "c")}, []Plan{newPlan("c"), newOfflinePlan("c")}, []int{0}},
		{"offline, approval known at the job's start", []Approval{approve(1, "c")}, []Plan{newOfflinePlan("c", 1)}, []int{NoPlan}},
		{"offline, approval known to an earlier plan", []Approval{approve(1, "c")}, []Plan{newPlan("c", 1), newOfflinePlan("b")}, []int{NoPlan}},
		{"offline, no commit", []Approval{approve(1, "c")}, []Plan{newOfflinePlan("")}, []int{NoPlan}},
		{"first release, approved", []Approval{approve(1, "c")}, []Plan{before}, nil},
		{"first release, planned after the approval", []Approval{approve(1, "a")}, []Plan{before, after}, []int{0}},
		{"first release, then a re-plan", []Approval{approve(1, "c")}, []Plan{before, newPlan("c", 1)}, []int{0}},
	} {
		history := History{Approvals: test.approvals, Heads: []string{"a", "b", "c"}}
		if actual := history.FindBaselines(test.plans); !slices.Equal(actual, test.expected) {
			t.Errorf("%s: baselines %v, expected %v", test.name, actual, test.expected)
		}
	}
}

// In random histories, withdrawing an approval keeps the baseline, and no timestamp changes it.
func TestBaselineInvariants(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		getRandomTime := func() time.Time { return time.Unix(random.Int64N(1000), 0) }
		history, plans := History{Heads: []string{"a"}}, []Plan{newPlan("a")}
		var ids []int64
		lastApproved := NoPlan
		for step := range 12 {
			switch head := history.Heads[len(history.Heads)-1]; random.IntN(3) {
			case 0:
				history.Heads = append(history.Heads, string(rune('b'+step)))
			case 1:
				plans = append(plans, Plan{Snapshot: newPlan(head, ids...).Snapshot, Finished: getRandomTime()})
			default:
				ids, lastApproved = append(ids, int64(step)), len(plans)-1
				history.Approvals = append(history.Approvals, Approval{ID: int64(step), Commit: head, Time: getRandomTime()})
			}
		}
		var expected []int
		if len(ids) > 0 && lastApproved != len(plans)-1 {
			expected = []int{lastApproved}
		}
		if actual := history.FindBaselines(plans); !slices.Equal(actual, expected) {
			t.Fatalf("seed %d: baselines %v, expected %v", seed, actual, expected)
		}
		for _, i := range random.Perm(len(ids)) {
			history.Approvals[i].Withdrawn = true
			if actual := history.FindBaselines(plans); expected != nil && !slices.Contains(actual, lastApproved) {
				t.Fatalf("seed %d: baselines %v after withdrawing approval %d, expected %d among them", seed, actual, i, lastApproved)
			}
		}
	}
}
