package terragrunt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"plangate/internal/checkout"
	"plangate/internal/engine"
)

// standAlone is the stand-in under a Terragrunt that a host started. It runs the
// real engine, and leaves the notes by which record knows what a plan was given.
func standAlone(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := passOn(ctx, args, stdout, stderr)
	if _, byEngine := errors.AsType[*exec.ExitError](err); err != nil && !byEngine {
		fmt.Fprintln(stderr, "plangate:", err)
	}
	if code := engine.ExitCode(err); code >= 0 {
		return code
	}
	return 1
}

func passOn(ctx context.Context, args engine.Args, stdout, stderr io.Writer) error {
	path, err := exec.LookPath(os.Getenv("PLANGATE_ENGINE"))
	if err != nil || IsStandIn(path) {
		return errors.New("the stand-in has no engine to run; set PLANGATE_ENGINE to terraform, tofu or the path of either")
	}
	dir, err := syscall.Getwd() // os.Getwd trusts $PWD
	if err != nil {
		return err
	}
	w := engine.Workdir{Engine: &engine.Engine{Path: path}, Dir: dir, Env: os.Environ()}
	command, unit := "", cmp.Or(unitOf(dir, nil), dir) // before 1.0, a unit with no source runs in place
	if len(args) > 0 {
		command = args[0]
	}
	words := args[min(1, len(args)):].Values("")
	switch {
	case command == "apply" && words == nil:
		return errors.New("this apply names no plan file, so it would plan again and apply what nobody has reviewed; apply the saved plan (on Spacelift, set skip_replan)")
	case command == "apply" && !mayApply(unit, checkout.Join(dir, words[len(words)-1])):
		return fmt.Errorf("%s is not the plan that was claimed, so nobody has reviewed it; apply the file that plangate claim was given", words[len(words)-1])
	case command == "output" && args.Has("json") && words == nil:
		var outputs bytes.Buffer
		if err := w.Run(ctx, io.MultiWriter(stdout, &outputs), stderr, args...); err != nil {
			return err
		}
		return noteFetch(unit, outputs.Bytes())
	case command == "plan" && args.Has("out"):
		started, given := time.Now(), slices.Concat(w.Env.Args("plan"), args[1:])
		err := w.Run(ctx, stdout, stderr, args...)
		if err != nil && (engine.ExitCode(err) != 2 || !given.Has("detailed-exitcode")) {
			return err
		}
		files := given.Values("out")
		if unwritten := notePlan(unit, w, given, checkout.Join(dir, files[len(files)-1]), started); unwritten != nil {
			return unwritten
		}
		return err
	}
	return w.Run(ctx, stdout, stderr, args...)
}
