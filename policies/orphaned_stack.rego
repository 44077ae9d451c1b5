# METADATA
# description: The change deletes a stack's directory while its state still holds resources.
package plangate.rules.orphaned_stack

warn contains {"message": _message(orphan), "next": orphan.next} if {
	orphan := input.plangate.orphan
	not orphan.successor
}

# After a migration both states list the same live resources, so destroying is no next step.
warn contains {"message": message} if {
	orphan := input.plangate.orphan
	message := sprintf(
		"%s; if it moved to %s, delete that former state after the migration and do not destroy it",
		[_message(orphan), orphan.successor],
	)
}

_message(orphan) := "the change deletes this stack's code, and its state still holds resources" if {
	orphan.certain
} else := "the change deletes this stack's code, and its state, which could not be read, may still hold resources"
