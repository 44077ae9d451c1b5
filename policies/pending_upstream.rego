# METADATA
# description: Another stack's plan or apply has to end before this plan can be true.
package plangate.rules.pending_upstream

deny contains finding if {
	some pending in input.plangate.pending
	pending.why == "alters"
	finding := {
		"message": sprintf("%s will be %s first%s", [pending.move.name, _verbs[pending.move.how], _values(pending.move)]),
		"upstream": pending.upstream,
		"output": pending.move.output,
		"next": pending.next,
	}
}

deny contains finding if {
	some pending in input.plangate.pending
	finding := {"message": _message(pending), "upstream": pending.upstream, "next": pending.next}
}

_verbs := {"changed": "changed", "appeared": "made", "gone": "removed"}

_values(move) := " (sensitive)" if {
	move.sensitive
} else := sprintf(": %s -> %s", [move.old, move.new])

_message(pending) := sprintf("%s comes first, and what its outputs will be is not known yet", [pending.upstream]) if {
	pending.why == "unknown"
}

_message(pending) := sprintf("this stack cannot be planned until %s is applied", [pending.upstream]) if {
	pending.why == "makes"
}

_message(pending) := sprintf("this stack's plan will fail once %s is applied; correct either", [pending.upstream]) if {
	pending.why == "breaks"
}

_message(pending) := sprintf("%s stands on this stack, and is to be destroyed first", [pending.upstream]) if {
	pending.why == "leaves"
}

_message(pending) := sprintf("this stack depends on %s, which this change has not applied", [pending.upstream]) if {
	pending.why == "precedes"
}

_message(pending) := sprintf(
	"%s began to apply %s at %s, and that has not ended; wait for it",
	[pending.actor, pending.upstream, pending.time],
) if {
	pending.why == "running"
}

_message(pending) := sprintf(
	"the apply of %s at %s failed part-way, so its outputs may name things that are gone",
	[pending.upstream, pending.time],
) if {
	pending.why == "failed"
}

_message(pending) := sprintf("the last entry in the journal of %s cannot be trusted", [pending.upstream]) if {
	pending.why == "damaged"
}
