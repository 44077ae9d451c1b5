package review

import "plangate/internal/journal"

// A History is what the journal proves of the state on which a new plan was made.
type History struct {
	// IsStateFromGate means that only applies through the gate wrote the state since the review, or since a full apply.
	IsStateFromGate bool
	// IsStateFromOwnFailure means that any object that has become tainted or deposed was left by this change's own failed apply.
	IsStateFromOwnFailure bool
	// HasUnrecordedFailure means that an apply of this change failed, and the journal lacks the resulting state.
	HasUnrecordedFailure bool
	// HasApplyOfSameCommit means that another change was applied from the commit that is checked out now.
	HasApplyOfSameCommit bool
}

// ComputeHistory follows the state through records, which are those since the reviewed plan was made, oldest first.
// commit is the one checked out. reviewedState and currentState are digests of state versions, as in the records.
func ComputeHistory(records []journal.Record, changeID, commit, reviewedState, currentState string) History {
	fromGate, fromOwnFailure := map[string]bool{reviewedState: true}, map[string]bool{}
	var history History
	for _, record := range records {
		isOwn, hasFailed := record.Change == changeID, record.Outcome == journal.Failed
		if record.StateAfter == "" {
			history.HasUnrecordedFailure = history.HasUnrecordedFailure || isOwn && (hasFailed || record.Open())
			continue
		}
		hasSucceeded := record.Outcome == journal.Applied
		history.HasApplyOfSameCommit = history.HasApplyOfSameCommit || !isOwn && record.Commit == commit && (hasSucceeded || hasFailed)
		if hasSucceeded && !record.Partial || (hasSucceeded || hasFailed) && fromGate[record.StateBefore] {
			fromGate[record.StateAfter] = true
		}
		if isOwn && hasFailed || hasSucceeded && fromOwnFailure[record.StateBefore] {
			fromOwnFailure[record.StateAfter] = true
		}
	}
	history.IsStateFromGate, history.IsStateFromOwnFailure = fromGate[currentState], fromOwnFailure[currentState]
	return history
}
