package gate

import (
	"strings"
	"testing"

	"github.com/mattn/go-shellwords"

	"plangate/internal/allowance"
	"plangate/internal/plan"
	"plangate/internal/seal"
	"plangate/internal/secret"
)

// Each suggested allowance, as a flag and as a line of a description, must admit its own change and no other.
func TestSuggestedAllowanceIsExact(t *testing.T) {
	var secrets secret.Set
	secrets.AddKeys(secret.Key{Scope: "t.a", Text: "marker-1"}, secret.Key{Scope: "t.a", Text: "marker-2"})
	hideKey := func(key string) string { return allowance.FormatHiddenKey(seal.SHA256([]byte(key))) }
	var summary plan.Summary
	for _, address := range []string{`t.a["marker-1"]`, `t.a["marker-2"]`, `t.a["*.example.com"]`, `t.a["www.example.com"]`} {
		summary.Changes = append(summary.Changes, plan.Change{Address: address, Action: plan.Delete})
	}
	for i, suggested := range changeFacts(summary, allowance.Set{}, &secrets, hideKey, "app") {
		words, err := shellwords.Parse(suggested.Allow)
		if err != nil || strings.Contains(suggested.Allow+suggested.Address, "marker") {
			t.Fatalf("the suggestion for %s is %s: %v", suggested.Address, suggested.Allow, err)
		}
		fromFlag, _ := allowance.Parse(allowance.Destroy, words[1])
		fromLine, _ := allowance.InDescription(allowance.Allowance{Kind: allowance.Destroy, Pattern: words[1]}.Line())
		for _, allowances := range [][]allowance.Allowance{fromFlag, fromLine} {
			for k, fact := range changeFacts(summary, allowance.NewSet(allowances), &secrets, hideKey, "app") {
				if fact.Allowed != (k == i) {
					t.Errorf("with %v, Allowed is %t for %s", allowances, fact.Allowed, summary.Changes[k].Address)
				}
			}
		}
	}
}
