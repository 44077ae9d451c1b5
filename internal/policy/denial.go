package policy

import (
	"cmp"
	"slices"
)

// A Denial is a blocking finding of a policy that was given to plan by flag. It is stored with the plan,
// so that it applies in a job that does not load the policy.
type Denial struct {
	Rule     string `json:"rule"`
	Severity string `json:"severity"` // as the policy gave it: Warn if only the settings make it block
	Message  string `json:"message"`
	// Fallback means that it is a finding on the plan of a stack that is expected to follow its preview instead.
	Fallback bool `json:"fallback,omitzero"`
}

// FindDenials returns the blocking findings among withFlags that withoutFlags lacks.
// getSeverity returns a rule's configured severity, or "".
func FindDenials(withFlags, withoutFlags []Finding, getSeverity func(rule string) string) (denials []Denial) {
	blocks := func(f Finding) bool { return f.Waived == "" && (f.Severity == Deny || getSeverity(f.Rule) == Deny) }
	for _, f := range withFlags {
		isConfigured := slices.ContainsFunc(withoutFlags, func(other Finding) bool { return other.Rule == f.Rule && other.Message == f.Message })
		if blocks(f) && !isConfigured {
			denials = append(denials, Denial{Rule: f.Rule, Severity: f.Severity, Message: f.Message})
		}
	}
	return denials
}

// SelectDenials returns the denials that apply if the stack follows its preview, or else its plan.
// None of them is a Fallback, so they also apply to a re-plan. Each is returned once.
func SelectDenials(denials []Denial, followsPreview bool) (selected []Denial) {
	for _, d := range denials {
		if !d.Fallback || !followsPreview {
			selected = append(selected, Denial{Rule: d.Rule, Severity: d.Severity, Message: d.Message})
		}
	}
	slices.SortFunc(selected, func(a, b Denial) int { return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message)) })
	return slices.Compact(selected)
}

// ListDeniedRules returns the rule names of denials, sorted and each once.
func ListDeniedRules(denials []Denial) (rules []string) {
	for _, d := range denials {
		rules = append(rules, d.Rule)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}
