package policy

import (
	"slices"
	"testing"
)

func TestFindDenials(t *testing.T) {
	deny := Finding{Rule: "main.deny", Severity: Deny, Message: "a"}
	getSeverity := func(rule string) string {
		return map[string]string{"main.warn_raised": Deny, "main.deny_lowered": Warn}[rule]
	}
	for _, test := range []struct {
		name         string
		finding      Finding
		withoutFlags []Finding
		isStored     bool
	}{
		{"by a flag's policy", deny, nil, true},
		{"by the settings' policy", deny, []Finding{deny}, false},
		{"same rule name in both", deny, []Finding{{Rule: "main.deny", Severity: Deny, Message: "b"}}, true},
		{"warning", Finding{Rule: "main.warn", Severity: Warn}, nil, false},
		{"warning raised by the settings", Finding{Rule: "main.warn_raised", Severity: Warn}, nil, true},
		{"denial lowered by the settings, which may change", Finding{Rule: "main.deny_lowered", Severity: Deny}, nil, true},
		{"on a placeholder", Finding{Rule: "main.warn_raised", Severity: Warn, Waived: "preview"}, nil, false},
	} {
		var expected []Denial
		if test.isStored {
			expected = []Denial{{Rule: test.finding.Rule, Severity: test.finding.Severity, Message: test.finding.Message}}
		}
		if actual := FindDenials([]Finding{test.finding}, test.withoutFlags, getSeverity); !slices.Equal(actual, expected) {
			t.Errorf("%s: denials %v, expected %v", test.name, actual, expected)
		}
	}
}

func TestSelectDenials(t *testing.T) {
	denials := []Denial{{Rule: "main.a"}, {Rule: "main.b", Fallback: true}, {Rule: "main.a", Fallback: true}}
	for followsPreview, expected := range map[bool][]Denial{true: {{Rule: "main.a"}}, false: {{Rule: "main.a"}, {Rule: "main.b"}}} {
		if actual := SelectDenials(denials, followsPreview); !slices.Equal(actual, expected) {
			t.Errorf("followsPreview=%t: denials %v, expected %v", followsPreview, actual, expected)
		}
	}
}
