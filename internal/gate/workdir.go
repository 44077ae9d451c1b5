package gate

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/scratch"
	"plangate/internal/secret"
	"plangate/internal/state"
	"plangate/internal/terragrunt"
)

// A visit is one plan or apply in a stack's working directory, with Terragrunt or without.
type visit struct {
	*job
	unit    *config.Unit // nil for a plain stack
	engine  *engine.Engine
	fetches *input.Fetches
	fetch   func(context.Context, terragrunt.Fetch) ([]byte, error)
	scratch string // a private directory for what may not stay on disk

	jobSecrets secret.Set // the values of job variables
}

// newVisit returns a visit. The caller removes its scratch directory.
func (j *job) newVisit(unit *config.Unit, e *engine.Engine) (*visit, error) {
	dir, err := scratch.Dir()
	v := &visit{job: j, unit: unit, engine: e, scratch: dir}
	v.resetFetches()
	return v, err
}

func (v *visit) resetFetches() {
	v.fetches = &input.Fetches{Reader: v.States, Secrets: v.secrets, Stacks: v.stacksIn}
	v.fetches.Declared = func(unit string, l state.Location) state.Location {
		return v.completeEncryption(unit, v.declaredByUnit(unit, l))
	}
	v.fetch = v.fetches.Answer
}

func (v *visit) planFile() string { return filepath.Join(v.scratch, "plan.tfplan") }

func (v *visit) terragrunt() terragrunt.Runner {
	r := terragrunt.Runner{Dir: v.stack.Dir, Engine: v.engine, Env: v.stack.Env(), Log: v.relay, Fetch: v.fetch}
	for _, d := range v.unit.Dependencies() {
		if d.Dir != "" {
			r.Upstreams = append(r.Upstreams, d.Dir)
		}
	}
	return r
}

// run calls init if it is needed and then main, which stands for the engine's
// command. One of args must name the plan file.
func (v *visit) run(ctx context.Context, command string, args engine.Args, init, main terragrunt.Step) error {
	if s := v.stack.Terraspace; s != nil {
		return fmt.Errorf("only Terraspace can build this stack; add the hooks of docs/hosts.md, and run: %s", s.Command(command))
	}
	if v.unit != nil {
		return v.runUnit(ctx, command, args, init, main)
	}
	w := engine.Workdir{Engine: v.engine, Dir: v.stack.Dir, Env: v.stack.Env()}
	if err := init(w, nil, v.relay); err != nil {
		return err
	}
	return main(w, args, v.relay)
}

// runUnit keeps two units from fetching at once where Terragrunt does that in the upstream's own directory.
func (v *visit) runUnit(ctx context.Context, command string, args engine.Args, init, main terragrunt.Step) (err error) {
	release := func() {}
	if slices.ContainsFunc(v.unit.Dependencies(), func(d *config.Dependency) bool {
		return d.Fetched() && d.Dir != "" && !v.upstreamUnit(v.Checkout.Name(d.Dir)).direct
	}) {
		if release, _, err = v.lock(ctx, v.Checkout.Root, "fetch"); err != nil {
			return err
		}
		defer release()
	}
	fetched := func(step terragrunt.Step) terragrunt.Step {
		return func(w engine.Workdir, args engine.Args, stderr io.Writer) error {
			release()
			return step(w, args, stderr)
		}
	}
	return v.terragrunt().Run(ctx, command, args, v.planFile(), fetched(init), fetched(main))
}

// init runs the engine's init, whose chatter is shown only if it fails.
func (v *visit) init(ctx context.Context, w engine.Workdir, args engine.Args, stderr io.Writer) error {
	if v.stack.Settings.Workspace != "" {
		w.Env = w.Env.Without("TF_WORKSPACE") // init refuses a workspace that the first plan has yet to make
	}
	defer v.Log.Doing(v.stack.Name, "initialising")()
	init := func(w engine.Workdir, stderr io.Writer) error {
		w.Env = w.Env.Brief()
		err := w.Do(ctx, io.Discard, stderr, "init", slices.Concat(args, v.stack.InitArgs())...)
		if err != nil && strings.Contains(err.Error(), "Backend configuration changed") {
			return fmt.Errorf("%w; run %q in the stack to move its state, or add -reconfigure to leave that behind", err, w.Engine.Name+" init -migrate-state")
		}
		return err
	}
	if len(v.selected) > 1 {
		return v.initShared(ctx, w, stderr, init)
	}
	return init(w, stderr)
}

// workRoot returns the directory that a bundle's work files lie below.
func (v *visit) workRoot(w engine.Workdir) string {
	if v.stack.Terraspace != nil { // nothing of its cache is kept, since each run builds that anew
		return v.stack.Dir
	}
	if download := terragrunt.Download(v.stack.Dir, w.Dir); download != "" {
		return download
	}
	return w.Dir
}
