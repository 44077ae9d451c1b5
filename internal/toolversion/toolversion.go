// Package toolversion holds the supported version range of Terraform, OpenTofu and Terragrunt.
package toolversion

import (
	"fmt"

	"github.com/hashicorp/go-version"
)

// A Range is the minor releases of a tool that are supported, inclusive.
type Range struct {
	Tool           string
	Oldest, Newest string // "MAJOR.MINOR"
}

// Ranges maps a program's name to its range. docs/terragrunt.md shows it.
var Ranges = map[string]Range{
	"terraform":  {"Terraform", "1.5", "1.15"},
	"tofu":       {"OpenTofu", "1.9", "1.11"},
	"terragrunt": {"Terragrunt", "0.79", "1.1"},
}

// FormatNotice returns one line if number is outside the range of program.
// It returns "" if number is within the range or is not a version.
func FormatNotice(program, number string) string {
	supported, isListed := Ranges[program]
	parsed, err := version.NewVersion(number)
	if !isListed || err != nil {
		return ""
	}
	segments := parsed.Segments()
	minor := version.Must(version.NewVersion(fmt.Sprintf("%d.%d", segments[0], segments[1])))
	var relation string
	switch {
	case minor.LessThan(version.Must(version.NewVersion(supported.Oldest))):
		relation = "older"
	case minor.GreaterThan(version.Must(version.NewVersion(supported.Newest))):
		relation = "newer"
	default:
		return ""
	}
	return fmt.Sprintf("%s %s is %s than the supported range, %s to %s", supported.Tool, number, relation, supported.Oldest, supported.Newest)
}
