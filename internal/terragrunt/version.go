package terragrunt

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"plangate/internal/engine"
	"plangate/internal/toolversion"
)

var errNoRunCommand = fmt.Errorf("this Terragrunt has no run command, so it is older than the supported range, %[1]s to %[2]s; install a release in that range",
	toolversion.Ranges["terragrunt"].Oldest, toolversion.Ranges["terragrunt"].Newest)

var (
	versionLine    = regexp.MustCompile(`version v?(\d+\.\d+\S*)`)
	helpRunCommand = regexp.MustCompile(`(?m)^\s+run\s`)
)

// DetectVersion starts Terragrunt once in dir and returns its version, or "" for a build without a version number.
func DetectVersion(ctx context.Context, dir string) (string, error) {
	output, err := runWithFlag(ctx, dir, "--version")
	if match := versionLine.FindSubmatch(output); match != nil {
		return string(match[1]), nil
	}
	return "", err
}

// VerifyRunCommand returns an error if the Terragrunt that starts in dir has no run command.
func VerifyRunCommand(ctx context.Context, dir string) error {
	help, err := runWithFlag(ctx, dir, "--help")
	if err == nil && !helpRunCommand.Match(help) {
		return errNoRunCommand
	}
	return err
}

func runWithFlag(ctx context.Context, dir, flag string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "terragrunt", flag)
	cmd.Dir, cmd.Env = dir, removeUnsetVariables(engine.Ambient()).With("PWD", dir).Brief()
	output, err := cmd.CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errMissing
	case err != nil:
		return nil, fmt.Errorf("terragrunt %s failed: %w: %s; correct the installation", flag, err, engine.Summary(string(output)))
	}
	return output, nil
}

// explainMissingFlag returns err, or an error that names feature if this Terragrunt rejected a flag that feature needs.
func explainMissingFlag(err error, feature, alternative string) error {
	if err != nil && strings.Contains(err.Error(), "flag provided but not defined") {
		return fmt.Errorf("%s needs Terragrunt 1.0 or later; upgrade Terragrunt, or %s", feature, alternative)
	}
	return err
}
