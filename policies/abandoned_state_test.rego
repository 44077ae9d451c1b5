package plangate.rules.abandoned_state_test

import data.plangate.rules.abandoned_state

_state := {"former": "s3://b/old", "current": "s3://b/new", "duplicates": [], "error": "", "next": "migrate"}

test_no_abandoned_state_passes if {
	abandoned_state.deny == set() with input.plangate as {}
}

test_one_duplicate_is_denied if {
	state := object.union(_state, {"duplicates": ["a.b"]})
	findings := abandoned_state.deny with input.plangate.abandoned_state as state
	findings == {{
		"message": concat(" ", [
			"the stack now uses the empty state s3://b/new,",
			"and its former state s3://b/old holds a.b, which the plan would create again",
		]),
		"next": "migrate",
	}}
}

test_further_duplicates_are_counted if {
	state := object.union(_state, {"duplicates": ["a.b", "a.c", "a.d"]})
	findings := abandoned_state.deny with input.plangate.abandoned_state as state
	some finding in findings
	contains(finding.message, "holds a.b and 2 more")
}

test_unreadable_state_is_denied if {
	state := object.union(_state, {"error": "access denied"})
	findings := abandoned_state.deny with input.plangate.abandoned_state as state
	some finding in findings
	contains(finding.message, "could not be read (access denied)")
}
