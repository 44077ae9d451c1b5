package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"plangate/internal/testbed"
)

const commandTimeout = 10 * time.Minute

// A fixture is a temporary directory with an origin repository, its clones, the states and the store.
type fixture struct {
	t           *testing.T
	estate      estate
	directory   string
	environment []string
	cpuTime     time.Duration // of all child processes
	commitCount int
}

// createFixture puts binaryDirectory, which contains the plangate under test, first on PATH.
func createFixture(t *testing.T, binaryDirectory string, e estate) *fixture {
	f := &fixture{t: t, estate: e, directory: t.TempDir()}
	testbed.Write(t, f.directory, map[string]string{"provisioner.log": "", "tmp/.keep": "", "states/.keep": ""})
	f.environment = slices.Concat(testbed.Quiet, []string{
		"PATH=" + binaryDirectory + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + f.directory, "TMPDIR=" + f.getPath("tmp"),
		"GOGC=off", "GOMEMLIMIT=1GiB", "GOMAXPROCS=1", "GIT_CONFIG_NOSYSTEM=1", "TF_INPUT=0", "TG_TF_PATH=" + *engineName,
		"PLANGATE_ENGINE=" + *engineName, "PLANGATE_STORE=" + f.getPath("store"), "PLANGATE_JSON=true", "PLANGATE_PARALLELISM=1",
		"PROVISIONER_LOG=" + f.getPath("provisioner.log"), "PROVISIONER_STATUS=0",
	})
	secret := f.requireSuccess(f.directory, "git init -q --template= --bare -b main origin && PLANGATE_JSON=false plangate keygen")
	f.environment = append(f.environment, "PLANGATE_KEY="+secret)
	return f
}

func (f *fixture) getPath(name string) string { return filepath.Join(f.directory, name) }

func (f *fixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

type commandResult struct {
	exitCode       int
	stdout, stderr string
}

// runShell runs command with sh in directory. environment is added to the fixture's.
func (f *fixture) runShell(directory, command string, environment ...string) commandResult {
	ctx, cancel := context.WithTimeout(f.t.Context(), commandTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = directory, slices.Concat(f.environment, environment), &stdout, &stderr
	cmd.WaitDelay = time.Minute
	err := cmd.Run()
	if _, hasExited := errors.AsType[*exec.ExitError](err); err != nil && !hasExited || ctx.Err() != nil {
		f.t.Fatalf("%s: %v\n%s", command, errors.Join(err, ctx.Err()), &stderr)
	}
	f.cpuTime += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return commandResult{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// requireSuccess is runShell for a command that must exit 0. It returns the trimmed standard output.
func (f *fixture) requireSuccess(directory, command string) string {
	f.t.Helper()
	result := f.runShell(directory, command)
	if result.exitCode != 0 {
		f.t.Fatalf("%s: exit code %d\n%s%s", command, result.exitCode, result.stdout, result.stderr)
	}
	return strings.TrimSpace(result.stdout)
}

type commit struct {
	id   string
	code code
}

// createCommit commits c to ref in the origin repository. Commit times are one minute apart.
func (f *fixture) createCommit(ref string, c code, parents ...commit) commit {
	f.commitCount++
	var stream bytes.Buffer
	writeData := func(text string) { fmt.Fprintf(&stream, "data %d\n%s\n", len(text), text) }
	fmt.Fprintf(&stream, "commit %s\nmark :1\ncommitter test <test@example.com> %d +0000\n", ref, 1_700_000_000+60*f.commitCount)
	writeData(fmt.Sprint("commit ", f.commitCount))
	for i, parent := range parents {
		fmt.Fprintln(&stream, []string{"from", "merge"}[i], parent.id)
	}
	stream.WriteString("deleteall\n")
	for name, content := range f.estate.renderFiles(c, f.getPath("states")) {
		fmt.Fprintln(&stream, "M 644 inline", name)
		writeData(content)
	}
	stream.WriteString("\nget-mark :1\n")
	f.requireNoError(os.WriteFile(f.getPath("commit.stream"), stream.Bytes(), 0o644))
	return commit{f.requireSuccess(f.directory, "git -C origin fast-import --quiet --force < commit.stream"), c}
}

// createClone returns the directory of a new clone with a detached HEAD at c. A shallow clone has that commit only.
func (f *fixture) createClone(c commit, isShallow bool) string {
	directory, err := os.MkdirTemp(f.directory, "clone")
	f.requireNoError(err)
	fetchArguments := "origin +refs/heads/main:refs/remotes/origin/main"
	if isShallow {
		fetchArguments = "--depth=1 origin"
	}
	f.requireSuccess(directory, fmt.Sprintf("git init -q --template= -b main && git remote add origin 'file://%s' && "+
		"git fetch -q --no-auto-gc %s %s && git checkout -q --detach %[3]s", f.getPath("origin"), fetchArguments, c.id))
	return directory
}

// runEngine runs the bare engine, or Terragrunt, for s in a clone.
func (f *fixture) runEngine(cloneDirectory string, s stack, arguments string) commandResult {
	command := fmt.Sprintf("%s init >&2 && %[1]s %s", *engineName, arguments)
	if s.isTerragrunt {
		command = "terragrunt run --tf-forward-stdout --non-interactive -- " + arguments
	}
	return f.runShell(filepath.Join(cloneDirectory, s.name), command)
}

// A resource is an instance of terraform_data in a state.
type resource struct {
	id        string
	value     string // its input or its triggers_replace
	isTainted bool
}

// A snapshot is the content of all states. An output's key has the output's name as its element.
type snapshot struct {
	resources map[key]resource
	outputs   map[key]string
}

type stateFile struct {
	Outputs   map[element]typedValue `json:"outputs"`
	Resources []struct {
		Type      string  `json:"type"`
		Name      element `json:"name"`
		Instances []struct {
			Status     string `json:"status"`
			Attributes struct {
				ID              string     `json:"id"`
				Input           typedValue `json:"input"`
				TriggersReplace typedValue `json:"triggers_replace"`
			} `json:"attributes"`
		} `json:"instances"`
	} `json:"resources"`
}

type typedValue struct {
	Value string `json:"value"`
}

func (f *fixture) readSnapshot() snapshot {
	result := snapshot{map[key]resource{}, map[key]string{}}
	for _, s := range f.estate {
		data, err := os.ReadFile(f.getPath("states/" + s.name + ".tfstate"))
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
			continue
		}
		var state stateFile
		f.requireNoError(errors.Join(err, json.Unmarshal(data, &state)))
		for name, output := range state.Outputs {
			result.outputs[key{s.name, name}] = output.Value
		}
		for _, r := range state.Resources {
			for _, instance := range r.Instances {
				if a := instance.Attributes; r.Type == "terraform_data" {
					result.resources[key{s.name, r.Name}] = resource{a.ID, a.Input.Value + a.TriggersReplace.Value, instance.Status == "tainted"}
				}
			}
		}
	}
	return result
}

// A provisionerRun is one execution of a hook's provisioner.
type provisionerRun struct {
	stack     string
	hasFailed bool
	arguments string
}

// drainProvisionerLog returns the runs since the last call.
func (f *fixture) drainProvisionerLog() []provisionerRun {
	data, err := os.ReadFile(f.getPath("provisioner.log"))
	f.requireNoError(errors.Join(err, os.Truncate(f.getPath("provisioner.log"), 0)))
	var runs []provisionerRun
	for line := range strings.Lines(string(data)) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		runs = append(runs, provisionerRun{fields[0], fields[1] != "0", fields[2]})
	}
	return runs
}
