// Package terragrunt runs one Terragrunt unit with plangate standing in as its engine.
//
// Terragrunt evaluates the unit, prepares its directory and runs its hooks.
// Each time it starts the engine, the call comes back to this process, which so
// sees every upstream fetch and is the real engine's parent.
package terragrunt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"plangate/internal/engine"
	"plangate/internal/terragrunt/reference"
)

// A Step stands in for one command of the engine. Terragrunt is given what
// it writes to stderr, to match against the unit's retry rules.
type Step func(w engine.Workdir, args engine.Args, stderr io.Writer) error

// A Fetch is Terragrunt asking for another unit's outputs.
type Fetch struct {
	Unit    string // its directory
	Workdir engine.Workdir
	// Scripted means that the unit's own commands ask, by run_cmd or a hook, and
	// the real engine answers. Output is then the one that they name, if any.
	Scripted bool
	Output   string
}

// A Runner runs one unit.
type Runner struct {
	Dir       string
	Upstreams []string // the directories of the unit's dependencies, as far as known
	Engine    *engine.Engine
	Env       engine.Env
	Log       io.Writer
	// Fetch returns what "output -json" would print.
	Fetch func(context.Context, Fetch) ([]byte, error)
}

// Run has Terragrunt run command with args, one of which names planFile.
// It succeeds only if main ran, whatever Terragrunt's exit code says.
func (r Runner) Run(ctx context.Context, command string, args engine.Args, planFile string, init, main Step) error {
	ran := false
	own := func(c call) Step {
		switch {
		case c.Args[0] == "init" && Download(r.Dir, c.Dir) != "":
			return init
		case c.Args[0] == command && slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasSuffix(arg, planFile) }):
			return func(w engine.Workdir, args engine.Args, stderr io.Writer) error {
				ran = true
				return main(w, args, stderr)
			}
		}
		return nil
	}
	err := r.start(ctx, r.Log, own, slices.Concat([]string{"run", "--tf-forward-stdout", "--", command}, args)...)
	if err == nil && !ran {
		return fmt.Errorf("terragrunt did not start the engine's %s; remove the unit's exclude or engine block, or leave the unit out", command)
	}
	return err
}

// Render returns the unit's configuration as Terragrunt evaluates it.
func (r Runner) Render(ctx context.Context) ([]byte, error) {
	var stdout bytes.Buffer
	err := r.start(ctx, &stdout, nil, "render", "--json")
	// A run_cmd may print before the document, which is one line.
	out := bytes.TrimSpace(stdout.Bytes())
	return out[bytes.LastIndexByte(out, '\n')+1:], err
}

// Workdir returns the directory in which Terragrunt runs the unit's engine.
func (r Runner) Workdir(ctx context.Context) (string, error) {
	var stdout bytes.Buffer
	if err := r.start(ctx, &stdout, nil, "info", "print"); err != nil {
		return "", err
	}
	var info struct {
		Dir string `json:"working_dir"`
	}
	out := stdout.Bytes()
	if json.Unmarshal(out[bytes.LastIndex(out, []byte("\n{"))+1:], &info) != nil || info.Dir == "" { // a run_cmd may print first
		return "", errors.New("cannot parse the output of terragrunt info print; use a supported Terragrunt release")
	}
	return info.Dir, nil
}

// removeUnsetVariables returns env without the variables that would make Terragrunt run other units,
// bypass the engine shim, or change the output that plangate parses.
func removeUnsetVariables(env engine.Env) engine.Env {
	return env.Without(slices.Concat(reference.ListVariables(env, reference.Unset), []string{"TERRAGRUNT_TFPATH"})...)
}

func (r Runner) start(ctx context.Context, stdout io.Writer, own func(call) Step, args ...string) error {
	if err := reference.ValidateEnvironment(r.Env); err != nil {
		return err
	}
	s := &session{Runner: r, own: own}
	env, stop, err := serve(ctx, removeUnsetVariables(r.Env), func(c call) reply { return s.handle(ctx, c) })
	if err != nil {
		return fmt.Errorf("cannot start the stand-in engine: %w", err)
	}
	log := &log{out: r.Log}
	cmd := exec.CommandContext(ctx, "terragrunt", append([]string{"--non-interactive", "--no-color", "--log-format=json"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.Dir, stdout, log
	// These are variables and not flags, since a release ignores a variable that it does not define.
	cmd.Env = env.With("PWD", r.Dir).With("TG_NO_TIPS", "true").With("TG_NO_DEPENDENCY_FETCH_OUTPUT_FROM_STATE", "true")
	cmd.Cancel = func() error { return engine.Interrupt(cmd.Process) }
	cmd.WaitDelay = engine.Grace
	err = cmd.Run()
	stop()
	failure := log.close()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errMissing
	case s.fetchErr != nil || s.stepErr != nil: // Terragrunt may have been told to ignore it
		return cmp.Or(s.stepErr, s.fetchErr)
	case err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()):
		if !s.wasCalled.Load() && errors.Is(VerifyRunCommand(ctx, r.Dir), errNoRunCommand) { // such a release ignores TG_TF_PATH
			return errNoRunCommand
		}
		fmt.Fprintln(r.Log, failure)
		return &engine.Failure{Command: "terragrunt " + args[0], Cause: cmp.Or(cause(failure), err.Error()), Code: engine.ExitCode(err)}
	}
	return nil
}

// A session routes the calls of one Terragrunt process.
type session struct {
	Runner
	own func(call) Step

	wasCalled atomic.Bool

	mu       sync.Mutex
	stepErr  error // of the last step, since Terragrunt may retry
	fetchErr error
}

func (s *session) handle(ctx context.Context, c call) reply {
	s.wasCalled.Store(true)
	if len(c.Args) == 0 || strings.TrimLeft(c.Args[0], "-") == "version" && len(c.Args) == 1 {
		return reply{Stdout: []byte(s.Engine.Banner)}
	}
	var stdout, stderr bytes.Buffer
	w := engine.Workdir{Engine: s.Engine, Dir: c.Dir, Env: c.Env.Unhurried()}
	if s.own != nil {
		if step := s.own(c); step != nil {
			err := step(w, c.Args[1:], &stderr)
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.stepErr = err; err != nil {
				return reply{Stderr: stderr.Bytes(), Code: 1}
			}
			return reply{Stderr: stderr.Bytes()}
		}
	}
	unit := unitOf(c.Dir, append([]string{s.Dir}, s.Upstreams...))
	if unit != s.Dir && slices.Equal(c.Args, []string{"init", "-get=false"}) {
		return reply{} // only so that "output" can run, and we answer that
	}
	if unit != s.Dir && c.Args[0] == "output" {
		fetch := Fetch{Unit: unit, Workdir: w}
		for _, option := range engine.Args(c.Args[1:]).Options() {
			if option.Name == "" {
				fetch.Output = option.Value
			}
		}
		fetch.Scripted = fetch.Output != "" || !engine.Args(c.Args).Has("json")
		outputs, err := s.Fetch(ctx, fetch)
		if err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.fetchErr = err
			return reply{Code: 1} // no text: Terragrunt takes some errors to mean "no outputs"
		}
		if !fetch.Scripted {
			return reply{Stdout: outputs}
		}
	}
	err := w.Run(ctx, &stdout, &stderr, c.Args...)
	return reply{stdout.Bytes(), stderr.Bytes(), engine.ExitCode(err)}
}
