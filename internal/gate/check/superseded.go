package check

import (
	"plangate/internal/engine"
	"plangate/internal/journal"
	"plangate/internal/policy"
)

// FindSupersedingApply returns the apply of a later commit among records after the number origin, or nil.
// A full success takes precedence over any other, and otherwise the newest does. records are ordered oldest first.
func FindSupersedingApply(records []journal.Record, origin int, isLaterCommit func(journal.Record) bool) *journal.Record {
	var found *journal.Record
	for _, r := range records {
		hasEffect := r.Number > origin && r.Commit != "" && r.Outcome != journal.Unchanged
		if hasEffect && (found == nil || !found.IsFullSuccess() || r.IsFullSuccess()) && isLaterCommit(r) {
			found = &r
		}
	}
	return found
}

// SupersededFacts describe a stack to which a later commit has been applied.
type SupersededFacts struct {
	Apply          journal.Record
	IsOrderUnknown bool        // Apply's commit may not be a later one
	Args           engine.Args // of the superseded plan
	NeedsInput     bool        // the change alters a value that Apply has not consumed
	HasLocalEdits  bool
	IsHosted       bool
}

// FindRemainingWork returns why the superseded stack is not done.
func FindRemainingWork(f SupersededFacts) policy.RemainingWork {
	switch {
	case f.IsOrderUnknown:
		return policy.RemainingOrder
	case f.IsHosted:
		return policy.RemainingHost
	case f.Apply.Outcome != journal.Applied:
		return policy.RemainingFailed
	case f.HasLocalEdits:
		return policy.RemainingUncommitted
	case f.Apply.Partial:
		return policy.RemainingPartial
	case f.Args.Has("destroy", "replace", "refresh-only"):
		return policy.RemainingArguments
	case f.NeedsInput:
		return policy.RemainingInput
	}
	return policy.NothingRemains
}
