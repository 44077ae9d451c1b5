package main

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"plangate/internal/engine"
	"plangate/internal/settings"
	"plangate/internal/testbed"
)

// A differentialRun is the state of one run of a differential script.
type differentialRun struct {
	t          *testing.T
	isBare     bool
	engineName string

	planEnv, applyEnv []string // NAME=VALUE
	applyFlags        []string
	stacks, planArgs  []string // of the last plan command
	jobCount          int
}

// listCommands returns the commands of TestScripts and those of testdata/differential/README.md.
func (r *differentialRun) listCommands() map[string]func(*testscript.TestScript, bool, []string) {
	all := maps.Clone(commands)
	for name, run := range map[string]func(*testscript.TestScript, []string){
		"engines":        func(*testscript.TestScript, []string) {}, // read by listCaseEngines
		"slow":           func(*testscript.TestScript, []string) {},
		"plan_env":       func(_ *testscript.TestScript, args []string) { r.planEnv = args },
		"apply_env":      func(_ *testscript.TestScript, args []string) { r.applyEnv = args },
		"apply_flags":    func(_ *testscript.TestScript, args []string) { r.applyFlags = args },
		"use_version":    r.useVersion,
		"plan":           r.planStacks,
		"apply":          r.applyStacks,
		"deploy":         func(ts *testscript.TestScript, args []string) { r.planStacks(ts, args); r.applyStacks(ts, nil) },
		"expect_refusal": r.expectRefusal,
	} {
		all[name] = command(run)
	}
	return all
}

// useVersion puts the release args[1] of the tool args[0] first on PATH.
func (r *differentialRun) useVersion(ts *testscript.TestScript, args []string) {
	directory := filepath.Join(ts.Getenv("WORK"), "versions")
	ts.Check(os.MkdirAll(directory, 0o777))
	ts.Check(os.Symlink(testbed.InstallVersion(r.t, args[0], args[1]), filepath.Join(directory, args[0])))
	ts.Setenv("PATH", directory+string(os.PathListSeparator)+ts.Getenv("PATH"))
}

// setSelection commits the working tree and splits args into stack names and engine arguments.
func (r *differentialRun) setSelection(ts *testscript.TestScript, args []string) {
	commands["commit"](ts, false, nil)
	r.stacks, r.planArgs = args, nil
	if index := slices.Index(args, "--"); index >= 0 {
		r.stacks, r.planArgs = args[:index], args[index+1:]
	}
}

// cloneRepository returns the directory of a new clone of ./repo.
func (r *differentialRun) cloneRepository(ts *testscript.TestScript) string {
	r.jobCount++
	directory := filepath.Join(ts.Getenv("WORK"), "jobs", "job"+strconv.Itoa(r.jobCount))
	ts.Check(ts.Exec("git", "clone", "-q", filepath.Join(ts.Getenv("WORK"), "repo"), directory))
	return directory
}

// runProgram runs args in directory, with env added to the script's environment.
func runProgram(ts *testscript.TestScript, directory string, env []string, args ...string) error {
	ts.Logf("%s: %s", directory, strings.Join(args, " "))
	return ts.Exec("sh", slices.Concat([]string{"-c", `cd "$0" && exec env "$@"`, directory}, env, args)...)
}

func (r *differentialRun) planStacks(ts *testscript.TestScript, args []string) {
	if r.setSelection(ts, args); !r.isBare {
		ts.Check(runProgram(ts, r.cloneRepository(ts), r.planEnv, slices.Concat([]string{"plangate", "plan"}, args)...))
	}
}

func (r *differentialRun) applyStacks(ts *testscript.TestScript, _ []string) {
	if r.isBare {
		r.runBareTools(ts, slices.Concat(r.planEnv, r.applyEnv), true)
		return
	}
	ts.Check(r.runPlangateApply(ts))
}

func (r *differentialRun) runPlangateApply(ts *testscript.TestScript) error {
	command := []string{"plangate", "apply", "--replan", "--allow-replace=*", "--allow-destroy=*"}
	return runProgram(ts, r.cloneRepository(ts), r.applyEnv, slices.Concat(command, r.applyFlags, r.stacks)...)
}

// expectRefusal requires that the bare tools plan the stacks, and that plangate's plan names the cause
// and either fails or stores a plan that apply blocks.
func (r *differentialRun) expectRefusal(ts *testscript.TestScript, args []string) {
	cause, args := regexp.MustCompile(args[0]), args[1:]
	if r.setSelection(ts, args); r.isBare {
		r.runBareTools(ts, r.planEnv, false)
		return
	}
	err := runProgram(ts, r.cloneRepository(ts), r.planEnv, slices.Concat([]string{"plangate", "plan"}, args)...)
	if !cause.MatchString(ts.ReadFile("stdout") + ts.ReadFile("stderr")) {
		ts.Fatalf("the output of plan does not match %q", cause)
	}
	if err == nil {
		if code := engine.ExitCode(r.runPlangateApply(ts)); code != 3 {
			ts.Fatalf("plan succeeded and apply exited with %d; expected 3", code)
		}
	}
}

// runBareTools plans each selected stack in one new clone and, if shouldApply, applies it before the next.
func (r *differentialRun) runBareTools(ts *testscript.TestScript, jobEnv []string, shouldApply bool) {
	root := r.cloneRepository(ts)
	configuration, err := settings.Load(root)
	ts.Check(err)
	for _, name := range r.stacks {
		var stack settings.Stack
		if index := slices.IndexFunc(configuration.Stacks, func(s settings.Stack) bool { return s.Name == name }); index >= 0 {
			stack = configuration.Stacks[index]
		}
		directory := filepath.Join(root, cmp.Or(stack.Dir, name))
		env := slices.Concat([]string{"TF_INPUT=0", "TG_NON_INTERACTIVE=true", "TG_TF_PATH=" + r.engineName}, jobEnv)
		if stack.Workspace != "" {
			env = append(env, "TF_WORKSPACE="+stack.Workspace)
		}
		if parent, _, isGenerated := strings.Cut(directory, "/.terragrunt-stack/"); isGenerated {
			ts.Check(runProgram(ts, parent, env, "terragrunt", "stack", "generate"))
		}
		var planArgs, initArgs engine.Args
		for _, file := range stack.VarFiles {
			planArgs = append(planArgs, "-var-file="+filepath.Join(directory, file))
		}
		planArgs = append(planArgs, r.planArgs...)
		for _, file := range stack.BackendFiles {
			initArgs = append(initArgs, "-backend-config="+filepath.Join(directory, file))
		}
		for key, value := range stack.BackendConfig {
			initArgs = append(initArgs, "-backend-config="+key+"="+value)
		}
		program := []string{r.engineName}
		_, err := os.Stat(filepath.Join(directory, "terragrunt.hcl"))
		if err == nil {
			program = []string{"terragrunt", "run", "--"}
		}
		run := func(args ...[]string) {
			ts.Check(runProgram(ts, directory, env, slices.Concat(program, slices.Concat(args...))...))
		}
		if err != nil || len(initArgs) > 0 { // Terragrunt runs init itself
			run([]string{"init", "-no-color", "-reconfigure"}, initArgs, planArgs.Only("var", "var-file"))
		}
		if !shouldApply || err == nil { // a unit's hooks may depend on plan
			run([]string{"plan", "-no-color"}, planArgs)
		}
		if shouldApply {
			run([]string{"apply", "-no-color", "-auto-approve"}, planArgs)
		}
	}
}
