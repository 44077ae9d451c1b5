package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"plangate/internal/engine"
	"plangate/internal/gate"
	"plangate/internal/report"
	"plangate/internal/stack"
)

// A stackRun is a command's work on the stacks that its arguments name.
type stackRun func(*gate.Gate, context.Context, []*stack.Stack) (*report.Report, error)

func (a *app) onStacks(verb, short string, run stackRun) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " [STACK...]",
		Short: short,
		Args: func(cmd *cobra.Command, _ []string) error {
			if cmd.ArgsLenAtDash() >= 0 {
				return fmt.Errorf("%s takes no engine arguments; give them to plan, or set TF_CLI_ARGS_apply", verb)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, words []string) error { return a.run(cmd.Context(), words, run) },
	}
}

func (a *app) run(ctx context.Context, words []string, run stackRun) error {
	g, stacks, err := a.open(ctx, words)
	if err != nil {
		return err
	}
	r, err := run(g, ctx, stacks)
	if g.Close != nil {
		g.Close()
	}
	if err != nil {
		return err
	}
	if r.Replaced {
		a.ci.comment = false
	}
	// A CI job's checkout is disposable, and a pipeline has no other way to follow this next step.
	if commit := r.FindLaterCommit(); commit != "" && a.ci.follow && a.flags.replan {
		restore, err := g.Checkout.SwitchCommit(commit)
		if err != nil {
			return err
		}
		if restore != nil {
			fmt.Fprintf(a.stderr, "plangate: a stack of this change is deployed from the later commit %.12s; continuing from that commit\n", commit)
			err = a.run(ctx, words, run)
			return errors.Join(err, restore())
		}
	}
	return a.print(r)
}

func (a *app) plan() *cobra.Command {
	var destroy bool
	var since string
	cmd := &cobra.Command{
		Use:   "plan [STACK...] [-- ENGINE ARGS]",
		Short: "Plan, seal and store, and print what apply would say",
		Long:  "Initialises, plans, seals and stores each stack, and prints what apply would say.\nExits 0 once the plans are stored, findings or not.",
		RunE: func(cmd *cobra.Command, words []string) error {
			var args engine.Args
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				words, args = words[:dash], words[dash:]
			}
			for _, option := range args.Options() {
				switch option.Name {
				case "out", "state", "json":
					return usagef("the engine argument -%s cannot be used: plangate keeps the plan and reads the backend's state; use \"plangate export\" for the plan file", option.Name)
				case "":
					return usagef("an engine argument does not start with a dash; put stacks before --, and quote values that have spaces")
				}
			}
			if destroy && !args.Has("destroy") {
				args = append(engine.Args{"-destroy"}, args...)
			}
			if cmd.Flags().Changed("changed-since") && since == "" {
				return usagef("--changed-since is empty; name the branch that this change is for, as in origin/main")
			}
			if a.flags.all = a.flags.all || since != ""; a.flags.all && len(words) > 0 {
				return usagef("plan takes stacks, or --all or --changed-since, not both; leave one out")
			}
			stored := false
			err := a.run(cmd.Context(), words, func(g *gate.Gate, ctx context.Context, stacks []*stack.Stack) (r *report.Report, err error) {
				r, stored, err = g.Plan(ctx, stacks, since, args)
				return r, err
			})
			if stored {
				a.code = exitOK
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&a.flags.all, "all", false, "plan every stack of the repository")
	cmd.Flags().StringVar(&since, "changed-since", "", "plan the stacks that changed since the merge base with `REF`, and those that this reaches")
	cmd.Flags().BoolVar(&destroy, "destroy", false, "plan to delete everything in the stack")
	return cmd
}

// onChange is onStacks for check and apply.
func (a *app) onChange(verb, short string, run stackRun) *cobra.Command {
	cmd := a.onStacks(verb, short, run)
	cmd.Flags().BoolVar(&a.flags.all, "all", false, "take every stack of the change that is not applied yet, or those of them that are named")
	cmd.Flags().IntVar(&a.flags.wave, "wave", 0, "take only wave `N` of the change, as \"plangate graph\" numbers them")
	cmd.Flags().StringSliceVar(&a.flags.approve, "approve", nil, "approve the review of this `ID`, a stack's or a run's (repeatable)")
	a.flags.declareOverride(cmd.Flags())
	return cmd
}

func (a *app) check() *cobra.Command {
	return a.orPlanFile(a.onChange("check", "Give the verdict now, and change nothing", (*gate.Gate).Check))
}

func (a *app) apply() *cobra.Command {
	cmd := a.onChange("apply", "Check, then have the engine apply the stored plan", (*gate.Gate).Apply)
	cmd.Flags().BoolVar(&a.flags.replan, "replan", false, "plan stale and waiting stacks again, and go on if that is within the review")
	return cmd
}

func (a *app) show() *cobra.Command {
	return a.onStacks("show", "Print the stored plan and what it consumed",
		func(g *gate.Gate, ctx context.Context, stacks []*stack.Stack) (*report.Report, error) {
			return g.Show(ctx, stacks), nil
		})
}

func (a *app) drift() *cobra.Command {
	var deep bool
	cmd := a.onStacks("drift", "Tell which stacks are not in step with their inputs, their code or the real infrastructure",
		func(g *gate.Gate, ctx context.Context, stacks []*stack.Stack) (*report.Report, error) {
			return g.Drift(ctx, stacks, deep)
		})
	cmd.PreRun = func(*cobra.Command, []string) { a.flags.all = true }
	cmd.Flags().BoolVar(&deep, "plan", false, "also plan each stack, to compare the real infrastructure; nothing is stored")
	cmd.Flags().Bool("all", true, "take every stack unless some are named")
	return cmd
}

func (a *app) unlock() *cobra.Command {
	var reason string
	cmd := a.onStacks("unlock", "Clear a dead claim, or a failure that was repaired outside the gate",
		func(g *gate.Gate, ctx context.Context, stacks []*stack.Stack) (*report.Report, error) {
			return g.Unlock(ctx, stacks, reason), nil
		})
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the journal")
	return cmd
}

// exactly accepts n arguments, and otherwise shows the command's form.
func exactly(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("wrong number of arguments; run it as: plangate %s", cmd.Use)
		}
		return nil
	}
}

func (a *app) export() *cobra.Command {
	return &cobra.Command{
		Use:   "export STACK DIR",
		Short: "Write plan.tfplan, manifest.json and key.pub, for cosign and other tools",
		Args:  exactly(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			g, stacks, err := a.open(cmd.Context(), args[:1])
			if err != nil {
				return err
			}
			return a.print(g.Export(cmd.Context(), stacks[0], args[1]))
		},
	}
}

func (a *app) eval() *cobra.Command {
	return &cobra.Command{
		Use:   "eval PLAN.json",
		Short: "Run the rules on a plan's JSON alone (- for standard input)",
		Args:  exactly(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			g, err := a.locateAlone()
			if err != nil {
				return err
			}
			in := a.stdin
			if args[0] != "-" {
				f, err := os.Open(args[0])
				if failure, ok := errors.AsType[*fs.PathError](err); ok {
					return fmt.Errorf(`%s: %w; make it with "terraform show -json PLANFILE"`, args[0], failure.Err)
				}
				defer f.Close()
				in = f
			}
			// Nothing needs saving here, and a read from a terminal would not notice the interrupt.
			defer context.AfterFunc(cmd.Context(), func() { os.Exit(exitUndecided) })()
			r, err := g.Eval(cmd.Context(), args[0], in)
			if err != nil {
				return err
			}
			return a.print(r)
		},
	}
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  exactly(0),
		RunE: func(*cobra.Command, []string) (err error) {
			if a.flags.json {
				_, err = fmt.Fprintf(a.stdout, "{\"version\": %q}\n", version())
			} else {
				_, err = fmt.Fprintln(a.stdout, "plangate", version())
			}
			return err
		},
	}
}

// version is what the Go toolchain stamped from the git tag or commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
