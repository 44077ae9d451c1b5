package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"plangate/internal/testbed"
)

// TestToolVersions repeats scripts with another release of a tool first on PATH: the oldest supported ones from conda-forge,
// and the Terragrunt 1.1 or later in each directory of NEWER_TERRAGRUNT_DIRS.
func TestToolVersions(t *testing.T) {
	runTests := func(name, directory, pattern string) {
		t.Run(name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", pattern)
			cmd.Env = append(os.Environ(), "FULL_TESTS=", "PATH="+directory+string(os.PathListSeparator)+os.Getenv("PATH"))
			if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "    --- PASS") {
				t.Errorf("%s failed or ran no script: %v\n%s", pattern, err, output)
			}
		})
	}
	for _, directory := range filepath.SplitList(os.Getenv("NEWER_TERRAGRUNT_DIRS")) {
		runTests("terragrunt=newer", directory, "TestDifferential/^(terragrunt_|unit_|source_)|TestScripts/./^(terragrunt_|graph_explicit_stacks)")
	}
	if !testbed.Full() {
		return
	}
	// None of these has an S3 remote_state block, whose bucket these releases check without AWS_ENDPOINT_URL.
	const unitCases = "TestDifferential/^(terragrunt_(inputs|source_override|unpredicted_mock)|unit_inputs|source_indirect)$|TestScripts/./^terragrunt_cache$"
	for release, pattern := range map[string]string{
		"terragrunt=0.79.3": unitCases,
		"terragrunt=0.85.1": unitCases,
		"terraform=1.5.7":   "TestDifferential/^(remote_state|terragrunt_unpredicted_mock)$|TestScripts/terraform/^(preview|replan)$",
		"tofu=1.9.1":        "TestDifferential/^(terragrunt_inputs|source_indirect)$|TestScripts/tofu/^(preview|replan)$",
	} {
		tool, version, _ := strings.Cut(release, "=")
		runTests(release, filepath.Dir(testbed.InstallVersion(t, tool, version)), pattern)
	}
}
