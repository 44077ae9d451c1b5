package report

import (
	"fmt"
	"strings"
	"testing"

	"plangate/internal/policy"
)

func TestLongAllowanceListIsNotWidened(t *testing.T) {
	var findings []policy.Finding
	for i := range 2 * maxFlags {
		findings = append(findings, policy.Finding{Allow: fmt.Sprint("--allow-destroy app:t.r", i)})
	}
	if command := allowing("plangate apply", findings); strings.Contains(command, "*") || strings.Count(command, "--allow-destroy") != len(findings) {
		t.Errorf("got %s", command)
	}
}
