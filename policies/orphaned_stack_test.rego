package plangate.rules.orphaned_stack_test

import data.plangate.rules.orphaned_stack

test_a_kept_stack_passes if {
	orphaned_stack.warn == set() with input.plangate as {}
}

test_a_state_with_resources if {
	findings := orphaned_stack.warn with input.plangate.orphan as {"certain": true, "next": "go"}
	findings == {{"message": "the change deletes this stack's code, and its state still holds resources", "next": "go"}}
}

test_an_unread_state if {
	findings := orphaned_stack.warn with input.plangate.orphan as {"certain": false, "next": "go"}
	some finding in findings
	endswith(finding.message, "which could not be read, may still hold resources")
}

test_a_moved_stack_has_no_destroy_command if {
	findings := orphaned_stack.warn with input.plangate.orphan as {"certain": true, "successor": "new", "next": "go"}
	count(findings) == 1
	some finding in findings
	contains(finding.message, "if it moved to new")
	not finding.next
}
