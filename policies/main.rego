# METADATA
# description: Gathers every rule's findings, and gives each its rule's name and its severity.
package plangate.main

findings contains object.union(finding, {"rule": name, "severity": _severity(name, given)}) if {
	some given in ["deny", "warn"]
	some rule, results in data.plangate.rules
	some finding in results[given]
	name := replace(rule, "_", "-")
}

# A stale plan with no changes is harmless if the stack is already deployed from this source on these inputs.
_severity(name, given) := "warn" if {
	input.plangate.idle
	name in {"stale-input", "stale-state", "stale-source", "expired", "pending-upstream"}
} else := given
