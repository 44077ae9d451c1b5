package gate

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"plangate/internal/engine"
	"plangate/internal/report"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/terragrunt"
)

// MigrateStates copies each stack's abandoned state into the empty state that its stored plan is for.
// It never writes to the former state, nor to a state that is not empty.
func (g *Gate) MigrateStates(ctx context.Context, stacks []*stack.Stack) *report.Report {
	return g.report(each(g.jobs(stacks), 1, func(j *job) report.Stack {
		h := j.load(ctx)
		if h.filed == nil {
			return h.result
		}
		result, err := h.migrateState(ctx)
		if err != nil {
			return j.failed(ctx, result, err)
		}
		result.Stack, result.Next = j.stack.Name, h.planCommand()
		return result
	}))
}

func (h *hearing) migrateState(ctx context.Context) (result report.Stack, err error) {
	if h.unit, err = h.stack.Unit(); err != nil {
		return result, err
	}
	release, _, err := h.occupy(ctx)
	if err != nil {
		return result, err
	}
	defer release()
	p, err := h.expected(ctx)
	if err != nil {
		return result, err
	}
	current, abandoned, _, err := h.locateAbandonedState(ctx, p)
	if abandoned == nil {
		return report.Stack{Heading: "not migrated", Note: "its plan creates nothing that an abandoned state holds"}, err
	}
	if abandoned.Err != nil {
		return result, fmt.Errorf("former state %s: %w", h.formatStateAddress(abandoned.Location), abandoned.Err)
	}
	content, data, err := h.States.ReadPlaintext(ctx, abandoned.Location, p.access)
	if err != nil {
		return result, err
	}
	content.FindSecrets(h.secrets)
	if err := h.pushState(ctx, data, current); err != nil {
		return result, err
	}
	note := fmt.Sprintf("copied %s to %s; the former state lists the same live resources, so delete it when you no longer need a backup, and never destroy it",
		h.formatStateAddress(abandoned.Location), h.formatStateAddress(current))
	return report.Stack{Heading: "migrated", Note: h.secrets.Mask(note)}, nil
}

// pushState has the engine, which locks and encrypts, write data to the stack's state. That must be destination, and empty.
func (h *hearing) pushState(ctx context.Context, data []byte, destination state.Location) error {
	binary, err := h.findEngine(ctx, h.unit, h.stored.Target.Engine)
	if err != nil {
		return err
	}
	v, err := h.newVisit(h.unit, binary)
	if err != nil {
		return err
	}
	defer os.RemoveAll(v.scratch)
	defer h.relay.Flush()
	v.fetches.Replay = h.bundle.Answers
	stateFile := v.planFile() // the argument by which a Terragrunt run recognizes its own command
	if err := os.WriteFile(stateFile, data, 0o600); err != nil {
		return err
	}
	if download := h.bundle.Download; download != nil {
		if err := terragrunt.RequireInit(h.stack.Dir, download.Workdir); err != nil {
			return err
		}
	}
	init := func(w engine.Workdir, args engine.Args, stderr io.Writer) error {
		pins, err := h.buildInitArgs(v, w, args)
		if err != nil {
			return err
		}
		if h.bundle.Setup.Declared { // the directory may be initialized for the former state
			args = append(args.Without("reconfigure"), "-reconfigure")
		}
		return v.init(ctx, w, slices.Concat(args, pins), stderr)
	}
	return v.run(ctx, "state", engine.Args{"push", stateFile}, init, func(w engine.Workdir, _ engine.Args, _ io.Writer) error {
		actual, err := stack.LocateIn(h.Checkout, w)
		if err != nil {
			return err
		}
		if expected := h.formatStateAddress(destination); h.formatStateAddress(actual) != expected {
			return fmt.Errorf("the plan is for state %s, and this directory uses %s; run: %s", expected, h.formatStateAddress(actual), h.planCommand())
		}
		pins, err := h.buildInitArgs(v, w, nil)
		if err != nil {
			return err
		}
		// Without -force, the engine refuses to overwrite a state that has gained resources since it was read.
		if _, err := w.Output(ctx, "state", slices.Concat(engine.Args{"push", "-no-color"}, pins, engine.Args{stateFile})...); err != nil {
			return fmt.Errorf("%w; the state was not migrated: correct that and retry", err)
		}
		return nil
	})
}
