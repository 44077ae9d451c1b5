package plangate.rules.superseded_test

import data.plangate.rules.superseded

_facts(remaining) := {"superseded": {"commit": "abc", "change": "pr-2", "remaining": remaining, "next": "continue"}}

test_no_later_apply_passes if {
	superseded.deny == set() with input.plangate as {}
	superseded.warn == set() with input.plangate as {}
}

test_a_full_success_only_warns if {
	superseded.deny == set() with input.plangate as _facts("")
	findings := superseded.warn with input.plangate as _facts("")
	message := "change pr-2 has applied the later commit abc to this stack, so this job has nothing left to apply"
	findings == {{"message": message}}
}

test_remaining_work_denies if {
	every remaining in ["failed", "partial", "input", "arguments", "uncommitted", "host", "order"] {
		superseded.warn == set() with input.plangate as _facts(remaining)
		findings := superseded.deny with input.plangate as _facts(remaining)
		[finding.next | some finding in findings] == ["continue"]
	}
}

test_the_message_names_the_remaining_work if {
	findings := superseded.deny with input.plangate as _facts("partial")
	findings == {{
		"message": "change pr-2 has applied the later commit abc to this stack, but only in part; continue from that commit",
		"next": "continue",
	}}
}
