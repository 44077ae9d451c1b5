package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"plangate/internal/checkout"
	"plangate/internal/limit"
)

// LockFile is the name of the engine's provider lock file.
const LockFile = ".terraform.lock.hcl"

// Grace is how long an interrupted process has to save its state before it is killed.
const Grace = 10 * time.Minute

// MaxOutput is the size of the largest plan JSON or state that an engine may print, in bytes.
const MaxOutput = 1 << 30

// A Workdir is where, and with what, an engine runs for one stack.
type Workdir struct {
	Engine *Engine
	Dir    string
	Env    Env
}

// DataDir returns the directory that init fills.
func (w Workdir) DataDir() string {
	return checkout.Join(w.Dir, cmp.Or(w.Env.Get("TF_DATA_DIR"), ".terraform"))
}

// Workspace returns the selected workspace.
func (w Workdir) Workspace() string {
	selected, _ := os.ReadFile(filepath.Join(w.DataDir(), "environment")) // absent until one is selected
	return cmp.Or(w.Env.Get("TF_WORKSPACE"), strings.TrimSpace(string(selected)), "default")
}

// Run runs one command of the engine. When ctx ends, the engine gets one
// interrupt and time to stop: a second would make it drop its state.
// stdout and stderr are written at the same time, so they must differ.
func (w Workdir) Run(ctx context.Context, stdout, stderr io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, w.Engine.Path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.Dir, w.Env.Without(SecretVariables...).With("PWD", w.Dir), stdout, stderr
	cmd.Cancel = func() error { return Interrupt(cmd.Process) }
	cmd.WaitDelay = Grace
	run := cmd.Run
	// Other commands hold no state, and init may need the terminal for a password.
	if len(args) > 0 && (args[0] == "plan" || args[0] == "apply") {
		run = func() error { return runApart(ctx, cmd) }
	}
	err := run()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil // it finished its work, even if it was interrupted
	}
	return err
}

// runApart runs cmd so that it can end cleanly whatever becomes of plangate.
func runApart(ctx context.Context, cmd *exec.Cmd) error {
	cmd.SysProcAttr = ownGroup()
	for _, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		relayed, done, err := outlive(*stream)
		if err != nil {
			return err
		}
		defer done()
		*stream = relayed
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	release := watch(cmd.Process)
	defer release()
	defer context.AfterFunc(ctx, release)() // it has had its one interrupt
	return cmd.Wait()
}

// Do runs a command that writes for people. A failure names the engine's error.
func (w Workdir) Do(ctx context.Context, stdout, stderr io.Writer, command string, args ...string) error {
	var diagnostics bytes.Buffer
	err := w.Run(ctx, stdout, &diagnostics, slices.Concat([]string{command, "-no-color"}, args)...)
	_, _ = stderr.Write(diagnostics.Bytes()) // in one piece, so that a wrapped secret is seen whole
	if err == nil {
		return nil
	}
	return &Failure{w.Engine.Name + " " + command, cmp.Or(Summary(diagnostics.String()), err.Error()), ExitCode(err)}
}

// Output runs a command that writes for programs, and returns what it wrote.
func (w Workdir) Output(ctx context.Context, command string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	stdout := limit.Buffer{Max: MaxOutput}
	w.Env = w.Env.Without("TF_CLI_ARGS", "TF_CLI_ARGS_"+command)
	err := w.Run(ctx, &stdout, &stderr, append([]string{command}, args...)...)
	if stdout.Over() {
		return nil, fmt.Errorf("what %s %s prints is over the limit of %d GiB; split the stack", w.Engine.Name, command, MaxOutput>>30)
	}
	if err != nil {
		return nil, &Failure{w.Engine.Name + " " + command, cmp.Or(Summary(stderr.String()), err.Error()), ExitCode(err)}
	}
	return stdout.Bytes(), nil
}

// A Failure is a command that did not succeed.
type Failure struct {
	Command string
	Cause   string
	Code    int // -1 if it was killed or never started
}

func (f *Failure) Error() string { return fmt.Sprintf("%s failed: %s", f.Command, f.Cause) }

// ExitCode returns the exit code behind an error from running a process.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}
