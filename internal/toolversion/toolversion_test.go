package toolversion

import "testing"

func TestFormatNotice(t *testing.T) {
	for _, c := range []struct{ program, number, expected string }{
		{"terraform", "1.5.0", ""},
		{"terraform", "1.15.99", ""},
		{"terraform", "1.4.7", "Terraform 1.4.7 is older than the supported range, 1.5 to 1.15"},
		{"terraform", "1.16.0-beta1", "Terraform 1.16.0-beta1 is newer than the supported range, 1.5 to 1.15"},
		{"tofu", "1.9.0-rc1", ""},
		{"tofu", "2.0.0", "OpenTofu 2.0.0 is newer than the supported range, 1.9 to 1.11"},
		{"terragrunt", "0.99.4", ""},
		{"terragrunt", "0.67.16", "Terragrunt 0.67.16 is older than the supported range, 0.79 to 1.1"},
		{"terragrunt", "", ""},
		{"git", "2.40", ""},
	} {
		if actual := FormatNotice(c.program, c.number); actual != c.expected {
			t.Errorf("FormatNotice(%q, %q) = %q, expected %q", c.program, c.number, actual, c.expected)
		}
	}
}
