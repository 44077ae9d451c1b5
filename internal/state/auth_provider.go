package state

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/mattn/go-shellwords"

	"plangate/internal/engine"
)

// An authResponse is the output of Terragrunt's auth provider command.
type authResponse struct {
	Credentials struct {
		ID     string `json:"ACCESS_KEY_ID"`
		Secret string `json:"SECRET_ACCESS_KEY"`
		Token  string `json:"SESSION_TOKEN"`
	} `json:"awsCredentials"`
	Role Role              `json:"awsRole"`
	Env  map[string]string `json:"envs"`
}

// runAuthProvider runs the auth provider command that env names, if any, in unitDir.
// Its errors omit the command's output, which may hold credentials.
func runAuthProvider(ctx context.Context, unitDir string, env engine.Env) (response authResponse, err error) {
	command := env.Get("TG_AUTH_PROVIDER_CMD", "TERRAGRUNT_AUTH_PROVIDER_CMD")
	if command == "" {
		return response, nil
	}
	args, err := shellwords.Parse(filepath.ToSlash(command))
	if err != nil || len(args) == 0 {
		return response, fmt.Errorf("TG_AUTH_PROVIDER_CMD is not a valid command line for the unit in %s; correct its quoting", unitDir)
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = unitDir, env.With("PWD", unitDir), engine.Grace
	output, err := cmd.Output()
	if err != nil {
		return response, fmt.Errorf("the auth provider command %s failed in %s: %w; run it there to see the cause", args[0], unitDir, err)
	}
	if json.Unmarshal(output, &response, json.MatchCaseInsensitiveNames(true)) != nil {
		return authResponse{}, fmt.Errorf("the auth provider command %s printed no valid JSON response in %s; correct the command", args[0], unitDir)
	}
	return response, nil
}
