package preview_test

import (
	"errors"
	"fmt"
	"testing"

	"plangate/internal/engine"
	"plangate/internal/preview"
)

func TestIsUnavailable(t *testing.T) {
	type run = preview.FailedRun
	newFailure := func(command, cause string, code int) error {
		return &engine.Failure{Command: command, Cause: cause, Code: code}
	}
	const location = "\n\n  with data.aws_vpc.a,\n  on main.tf line 3, in data:\n"
	planFailure := newFailure("terraform plan", "cause", 1)
	for _, test := range []struct {
		name     string
		run      run
		expected bool
	}{
		{"documented reason", run{Err: fmt.Errorf("wrapped: %w", preview.Unavailablef("reason"))}, true},
		{"failed lookup", run{Err: planFailure, Diagnostics: "Error: no matching VPC" + location}, true},
		{"failed import", run{Err: planFailure, Diagnostics: "Error: Cannot import non-existent remote object", WrotePlan: true}, true},
		{"Terragrunt expression", run{Err: newFailure("terragrunt run", "Error in function call", 1)}, true},
		{"external module", run{Err: newFailure("tofu init", "Unreadable module directory", 1), UsesExternalFiles: true}, true},
		{"store or state read", run{Err: errors.New("cannot read state"), UsesExternalFiles: true}, false},
		{"backend read by the engine", run{Err: planFailure, Diagnostics: "Error: error loading state: HTTP 500"}, false},
		{"killed engine", run{Err: newFailure("terraform plan", "signal: killed", -1), Diagnostics: location}, false},
		{"crashed engine", run{Err: newFailure("terraform plan", "panic", 11), Diagnostics: location}, false},
		{"killed provider", run{Err: planFailure, Diagnostics: "Error: Plugin did not respond" + location, WrotePlan: true}, false},
		{"full disk", run{Err: planFailure, Diagnostics: "Error: Archive creation error" + location + "write: no space left\non device"}, false},
		{"init", run{Err: newFailure("tofu init", "Failed to get existing workspaces", 1)}, false},
		{"provider download", run{Err: newFailure("tofu init", "Failed to install provider", 1), UsesExternalFiles: true}, false},
		{"source download", run{Err: newFailure("terragrunt run", "downloading source url git::x", 1)}, false},
		{"show", run{Err: newFailure("terraform show", "cause", 1), Diagnostics: location}, false},
	} {
		if actual := test.run.IsUnavailable(); actual != test.expected {
			t.Errorf("%s: got %t, expected %t", test.name, actual, test.expected)
		}
	}
}
