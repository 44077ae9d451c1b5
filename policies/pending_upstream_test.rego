package plangate.rules.pending_upstream_test

import data.plangate.rules.pending_upstream

test_a_declared_predecessor_is_named if {
	facts := {"pending": [{"upstream": "staging", "why": "precedes", "next": "apply"}]}
	findings := pending_upstream.deny with input.plangate as facts
	findings == {{
		"message": "this stack depends on staging, which this change has not applied",
		"upstream": "staging",
		"next": "apply",
	}}
}

test_nothing_pending_passes if {
	pending_upstream.deny == set() with input.plangate.pending as []
}

test_a_plan_alters_a_value if {
	move := {"name": "vpc.id", "output": "id", "how": "changed", "old": "1", "new": "2", "sensitive": false}
	pending := [{"upstream": "vpc", "why": "alters", "move": move, "next": "go"}]
	findings := pending_upstream.deny with input.plangate.pending as pending
	findings == {{"message": "vpc.id will be changed first: 1 -> 2", "upstream": "vpc", "output": "id", "next": "go"}}
}

test_a_sensitive_value_is_not_shown if {
	move := {"name": "vpc.key", "output": "key", "how": "appeared", "old": "", "new": "", "sensitive": true}
	pending := [{"upstream": "vpc", "why": "alters", "move": move, "next": "go"}]
	findings := pending_upstream.deny with input.plangate.pending as pending
	{f.message | some f in findings} == {"vpc.key will be made first (sensitive)"}
}

test_every_other_reason_blocks if {
	reasons := ["unknown", "makes", "breaks", "leaves", "running", "failed", "damaged"]
	pending := [{"upstream": "vpc", "why": why, "actor": "ci", "time": "noon", "next": why} | some why in reasons]
	findings := pending_upstream.deny with input.plangate.pending as pending
	{f.next: f.message | some f in findings} == {
		"unknown": "vpc comes first, and what its outputs will be is not known yet",
		"makes": "this stack cannot be planned until vpc is applied",
		"breaks": "this stack's plan will fail once vpc is applied; correct either",
		"leaves": "vpc stands on this stack, and is to be destroyed first",
		"running": "ci began to apply vpc at noon, and that has not ended; wait for it",
		"failed": "the apply of vpc at noon failed part-way, so its outputs may name things that are gone",
		"damaged": "the last entry in the journal of vpc cannot be trusted",
	}
}
