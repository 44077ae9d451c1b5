# METADATA
# description: The stack now uses an empty state, and its former state holds what the plan would create again.
package plangate.rules.abandoned_state

deny contains {"message": message, "next": state.next} if {
	state := input.plangate.abandoned_state
	message := sprintf(
		"the stack now uses the empty state %s, and its former state %s %s",
		[state.current, state.former, _problem(state)],
	)
}

_problem(state) := sprintf(
	"could not be read (%s); if it no longer exists, pass --override abandoned-state with a --reason",
	[state.error],
) if {
	state.error != ""
} else := sprintf("holds %s, which the plan would create again", [state.duplicates[0]]) if {
	count(state.duplicates) == 1
} else := sprintf(
	"holds %s and %d more that the plan would create again",
	[state.duplicates[0], count(state.duplicates) - 1],
)
