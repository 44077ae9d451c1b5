package selection

import (
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func TestDecideAction(t *testing.T) {
	keep, plan, supersede := Decision{Action: Keep}, Decision{Action: Plan}, Decision{Action: Supersede}
	deferred := Decision{Defer, "other"}
	for name, c := range map[string]struct {
		facts    Facts
		expected Decision
	}{
		"unrelated":                              {Facts{}, keep},
		"requested although deployed":            {Facts{Planning: true, Requested: true, Deployed: true}, plan},
		"edited and not deployed":                {Facts{Edit: EditedByChange}, plan},
		"edited and deployed":                    {Facts{Edit: EditedByChange, Deployed: true}, keep},
		"edited back to the deployed source":     {Facts{Edit: EditedByChange, Deployed: true, DeployedBeforeBase: true}, plan},
		"own edit that another change planned":   {Facts{Edit: EditedByChange, SourceOwner: "other"}, plan},
		"unattributed edit with an owner":        {Facts{Edit: EditedByUnknown, SourceOwner: "other"}, deferred},
		"unattributed edit without an owner":     {Facts{Edit: EditedByUnknown}, plan},
		"another change's edit with an owner":    {Facts{Edit: EditedByOther, SourceOwner: "other"}, deferred},
		"another change's edit without an owner": {Facts{Edit: EditedByOther}, keep},
		"applied by the change, then reverted":   {Facts{Planning: true, AppliedByChange: true}, plan},

		"consumer of a pending value":          {Facts{Deployed: true, AwaitsValue: true}, plan},
		"consumer that another change edits":   {Facts{Edit: EditedByUnknown, AwaitsValue: true, SourceOwner: "other"}, plan},
		"consumer with a stale input":          {Facts{HasStaleInput: true}, plan},
		"stale input that its cause will fix":  {Facts{HasStaleInput: true, InputOwner: "other"}, deferred},
		"stale input joins a review":           {Facts{Planning: true, HasStaleInput: true, InputOwner: "other"}, plan},
		"empty consumer at apply":              {Facts{Empty: true, AwaitsValue: true}, keep},
		"empty consumer at plan":               {Facts{Planning: true, Empty: true, AwaitsValue: true}, plan},
		"empty stack that the change edits":    {Facts{Empty: true, Edit: EditedByChange}, plan},
		"pending plan":                         {Facts{Plan: PendingPlan, Edit: EditedByChange, HasStaleInput: true}, keep},
		"pending plan is behind during plan":   {Facts{Planning: true, Plan: PendingPlan, HasStaleInput: true}, plan},
		"outdated no-op plan with an owner":    {Facts{Plan: OutdatedNoOpPlan, Edit: EditedByUnknown, SourceOwner: "other"}, deferred},
		"outdated no-op plan of an own edit":   {Facts{Plan: OutdatedNoOpPlan, Edit: EditedByChange, SourceOwner: "other"}, keep},
		"applied and unchanged":                {Facts{Plan: AppliedPlan, Edit: EditedByChange, Deployed: true, DeployedBeforeBase: true}, keep},
		"applied, then edited":                 {Facts{Plan: AppliedPlan}, plan},
		"applied, then an input changed":       {Facts{Plan: AppliedPlan, Deployed: true, HasStaleInput: true}, plan},
		"applied, then a later commit":         {Facts{Plan: AppliedPlan, Edit: EditedByChange, LaterChange: "other"}, keep},
		"unplanned edit after a later commit":  {Facts{Edit: EditedByChange, LaterChange: "other"}, supersede},
		"unattributed edit and a later commit": {Facts{Edit: EditedByUnknown, LaterChange: "other"}, deferred},
		"consumer at a later commit":           {Facts{AwaitsValue: true, LaterChange: "other"}, supersede},
	} {
		if actual := DecideAction(c.facts); actual != c.expected {
			t.Errorf("%s: DecideAction returned %+v, expected %+v", name, actual, c.expected)
		}
	}
}

func TestDecideHoldsTheInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		drawBool := func(label string) bool { return rapid.Bool().Draw(t, label) }
		drawChange := func(label string) string { return rapid.SampledFrom([]string{"", "other"}).Draw(t, label) }
		f := Facts{
			Plan: rapid.SampledFrom([]PlanStatus{NoPlan, AppliedPlan}).Draw(t, "plan"), Edit: Edit(rapid.IntRange(0, 3).Draw(t, "edit")),
			AppliedByChange: drawBool("applied"), Deployed: drawBool("deployed"), DeployedBeforeBase: drawBool("before base"),
			AwaitsValue: drawBool("awaits"), HasStaleInput: drawBool("stale"), InputOwner: drawChange("input owner"),
		}
		withoutOthers := DecideAction(f)
		f.SourceOwner, f.LaterChange = drawChange("source owner"), drawChange("later change")
		decision := DecideAction(f)
		switch {
		case f.LaterChange != "" && decision.Action == Plan:
			t.Fatal("a job plans code that is older than the deployed code")
		case f.AwaitsValue && decision.Action != Plan && decision.Action != Supersede:
			t.Fatalf("a consumer of a pending value gets %+v", decision)
		case f.Edit == EditedByChange && !f.Deployed && f.LaterChange == "" && decision.Action != Plan:
			t.Fatalf("the change's own undeployed edit gets %+v", decision)
		case !f.MayNeedWork() && decision != withoutOthers:
			t.Fatalf("MayNeedWork is false, and other changes turn %+v into %+v", withoutOthers, decision)
		}
	})
}

func TestAlignWaves(t *testing.T) {
	printed := map[string]int{"vpc": 1, "dns": 1, "app": 2, "web": 3}
	predecessors := map[string][]string{"vpc": nil, "app": {"vpc"}, "web": {"app"}, "dns": {"app"}, "unprinted": {"vpc"}, "last": {"unprinted", "web"}}
	expected := map[string]int{"vpc": 1, "app": 2, "web": 3, "dns": 2, "unprinted": 1, "last": 3}
	if actual := AlignWaves(printed, predecessors); !maps.Equal(actual, expected) {
		t.Errorf("AlignWaves returned %v, expected %v", actual, expected)
	}
}
