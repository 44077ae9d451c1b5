// Package selection decides which stacks belong to a change. plan and apply --all use the same decision.
package selection

// An Edit says who changed a stack's source between the change's base commit and the checkout.
type Edit int

// The kinds of Edit.
const (
	NotEdited Edit = iota
	EditedByOther
	EditedByUnknown // the history does not separate this change's commits from others'
	EditedByChange
)

// A PlanStatus describes a stack's newest plan in the change.
type PlanStatus int

// The kinds of PlanStatus.
const (
	NoPlan PlanStatus = iota
	PendingPlan
	OutdatedNoOpPlan // pending, has no changes, and was made from other source than the checkout's
	AppliedPlan
)

// Facts describe one stack.
type Facts struct {
	// Planning means that the command is plan, whose results are reviewed before they are applied.
	Planning bool
	// Requested means that plan's arguments or its diff name the stack.
	Requested bool
	Plan      PlanStatus
	Edit      Edit

	// AppliedByChange means that the stack's last apply, successful or failed, was this change's.
	AppliedByChange bool
	// Deployed means that the last full apply was of the checkout's source, and that none has failed since.
	Deployed bool
	// DeployedBeforeBase means that the last full apply precedes the base commit: the source was edited and then restored.
	DeployedBeforeBase bool
	// Empty means that the stack's state is known to hold nothing.
	Empty bool

	// AwaitsValue means that a pending plan of the change alters a value that the stack consumes.
	AwaitsValue bool
	// HasStaleInput means that a consumed value has changed since the stack's last apply.
	HasStaleInput bool

	// SourceOwner is another change that has a plan of the checkout's source, or "".
	SourceOwner string
	// InputOwner is the change that altered the stale inputs, if its plan for the stack is still pending, or "".
	InputOwner string
	// LaterChange is the change that has applied a later commit to the stack, or "".
	LaterChange string
}

// An Action is what a command does with a stack.
type Action int

// The actions.
const (
	Keep      Action = iota // a stored plan stands, and a stack without one stays outside the change
	Plan                    // the stack needs a new plan
	Defer                   // another change is responsible for the stack
	Supersede               // the stack needs work, and this checkout is too old to do it
)

// A Decision is an action, and for Defer the responsible change.
type Decision struct {
	Action Action
	Owner  string
}

// DecideAction returns what to do with the stack that f describes.
func DecideAction(f Facts) Decision {
	needsSource, needsInput := f.needsSource(), f.NeedsInput()
	mayDefer := f.Edit != EditedByChange && !needsInput
	switch {
	case f.Requested:
		return Decision{Action: Plan}
	case f.Plan == PendingPlan, f.Plan == OutdatedNoOpPlan:
		if f.Planning && f.HasStaleInput {
			return Decision{Action: Plan}
		}
		if f.Plan == OutdatedNoOpPlan && mayDefer && f.SourceOwner != "" {
			return Decision{Defer, f.SourceOwner}
		}
		return Decision{Action: Keep}
	case f.LaterChange != "" && !needsInput && (f.Plan == AppliedPlan || !needsSource):
		return Decision{Action: Keep}
	case f.LaterChange != "" && mayDefer:
		return Decision{Defer, f.LaterChange}
	case f.LaterChange != "":
		return Decision{Action: Supersede}
	case mayDefer && f.SourceOwner != "" && (needsSource || f.Edit == EditedByOther && !f.Deployed):
		return Decision{Defer, f.SourceOwner}
	case needsSource, needsInput:
		return Decision{Action: Plan}
	case f.HasStaleInput && f.InputOwner != "":
		return Decision{Defer, f.InputOwner}
	}
	return Decision{Action: Keep}
}

// MayNeedWork reports whether the owners and LaterChange, which are costly to find, can affect the decision.
func (f Facts) MayNeedWork() bool {
	return f.needsSource() || f.AwaitsValue || f.HasStaleInput || f.Plan == OutdatedNoOpPlan || f.Edit == EditedByOther && !f.Deployed
}

// needsSource reports whether the change is responsible for source that is not known to be deployed.
func (f Facts) needsSource() bool {
	isEdited := f.Edit >= EditedByUnknown
	if f.Deployed {
		// A revert needs a journal entry even with nothing to apply, or the reverted change's late job would not be superseded.
		return isEdited && f.DeployedBeforeBase && f.Plan == NoPlan
	}
	return isEdited || f.Plan == AppliedPlan || f.AppliedByChange
}

// NeedsInput reports whether the change is responsible for a value that the stack has not consumed yet.
func (f Facts) NeedsInput() bool {
	if f.Empty && !f.Planning { // its first apply will consume the current values
		return false
	}
	return f.AwaitsValue || f.HasStaleInput && (f.Planning || f.InputOwner == "")
}
