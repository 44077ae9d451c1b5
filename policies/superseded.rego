# METADATA
# description: A later commit that contains this checkout has been applied to the stack since the plan.
package plangate.rules.superseded

warn contains {"message": sprintf("%s, so this job has nothing left to apply", [_later_apply(later)])} if {
	later := input.plangate.superseded
	later.remaining == ""
}

deny contains {"message": _message(later), "next": later.next} if {
	later := input.plangate.superseded
	later.remaining != ""
}

_later_apply(later) := sprintf("change %s has applied the later commit %s to this stack", [later.change, later.commit])

_message(later) := sprintf(
	"change %s has applied commit %s, which cannot be fetched and may be later; push it, or plan again to replace it",
	[later.change, later.commit],
) if {
	later.remaining == "order"
} else := sprintf("%s, %s", [_later_apply(later), _reasons[later.remaining]])

_reasons := {
	"failed": "and that apply failed or has not ended; complete it first",
	"partial": "but only in part; continue from that commit",
	"input": "which has not consumed a value that this change alters; continue from that commit",
	"arguments": "but without this plan's arguments; continue from that commit",
	"uncommitted": "which lacks this checkout's uncommitted edits; update the checkout",
	"host": "so this older plan must not be applied; plan the latest commit",
}
