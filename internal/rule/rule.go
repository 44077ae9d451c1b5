// Package rule names the rules, and the ways in which one may be waived.
package rule

import (
	"io/fs"
	"slices"
	"strings"

	"plangate/policies"
)

// The severities of a finding.
const (
	Deny = "deny"
	Warn = "warn"
)

// The rules that are binding.
const (
	NoPlan         = "no-plan"
	UntrustedPlan  = "untrusted-plan"
	AlreadyApplied = "already-applied"
	Superseded     = "superseded"
)

// What can turn a denial into a warning.
const (
	ByOverride = "override"
	BySeverity = "severity"
	ByObserve  = "observe"
	ByPreview  = "preview" // it rests on a value that is not known yet
)

// A Waiver says that a rule was not enforced, and why.
type Waiver struct {
	Rule   string `json:"rule"`
	By     string `json:"by"`
	Reason string `json:"reason,omitempty"` // of an override
}

func (w Waiver) String() string {
	switch w.By {
	case ByOverride:
		return w.Rule + ", by --override: " + w.Reason
	case BySeverity:
		return w.Rule + ", by its severity in plangate.hcl"
	}
	return w.Rule + ", by observe mode"
}

// Binding reports whether nothing can ever waive a rule: without it, there
// would be no plan to believe, one plan could be applied twice, or a late job could deploy older code.
func Binding(rule string) bool {
	return rule == NoPlan || rule == UntrustedPlan || rule == AlreadyApplied || rule == Superseded
}

// Advisory reports whether a setting may make a denial of the rule's warnings. Those of
// the other rules are of what may not happen, or does no harm.
func Advisory(rule string) bool {
	return rule == "downstream-impact" || rule == "orphaned-stack" || strings.Contains(rule, ".")
}

// Names returns the names of the built-in rules. Those of users' rules have a dot.
func Names() []string {
	names := []string{NoPlan, UntrustedPlan}
	files, _ := fs.Glob(policies.Files, "*.rego") // the pattern is valid
	for _, file := range files {
		if name := strings.TrimSuffix(file, ".rego"); name != "main" && !strings.HasSuffix(name, "_test") {
			names = append(names, strings.ReplaceAll(name, "_", "-"))
		}
	}
	slices.Sort(names)
	return names
}
