// Package cli turns arguments into a run of the gate, and its report into an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"plangate/internal/report"
	"plangate/internal/scratch"
	"plangate/internal/seal"
)

// The exit codes.
const (
	exitOK        = 0
	exitUndecided = 1
	exitUsage     = 2
	exitBlocked   = 3
)

// A usageError is a mistake in the arguments or the settings.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An app is one run of the program.
type app struct {
	ctx            context.Context // of the run
	stdin          io.Reader
	stdout, stderr io.Writer
	flags          flags
	secret         string
	signingKey     string
	ci             pipeline
	unguarded      io.Writer // stderr, for our own workflow commands
	started        bool      // cobra has accepted the command line
	command        string    // the subcommand's name
	code           int
}

// Run runs plangate and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{ctx: ctx, stdin: stdin, stdout: stdout, stderr: stderr, secret: takeSecret(keyVariable), signingKey: takeSecret(seal.SigningKeyVariable)}
	defer a.guard()()
	scratch.Sweep()
	defer scratch.Close()
	root := a.root()
	a.addPipeline(root)
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return a.code
	}
	text := report.Plain(strings.Join(strings.Fields(err.Error()), " "))
	fmt.Fprintln(a.stderr, "plangate:", text)
	if a.ci.verb != "" {
		a.publish(&report.Report{Change: a.flags.change, Error: text})
	}
	if a.flags.json {
		_ = (&report.Report{Error: text}).WriteJSON(a.stdout) // the exit code says it too
	}
	if _, usage := errors.AsType[usageError](err); usage || !a.started {
		return exitUsage
	}
	return exitUndecided
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "plangate",
		Short: "A gate between terraform plan and apply",
		Long: `plangate stores each plan with a signed record of the upstream outputs that it
consumed, and applies it only if it is still true.

Each flag can also be set as PLANGATE_<NAME>. The secret is PLANGATE_KEY.
Exit codes: 0 allowed or applied, 1 could not decide or the engine failed,
2 wrong usage, 3 blocked.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			a.started, a.command = true, cmd.Name()
			return a.flags.readEnvironment(cmd.Flags())
		},
	}
	root.SetVersionTemplate("plangate {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	a.flags.declare(root.PersistentFlags())
	root.AddCommand(
		a.plan(), a.check(), a.apply(), a.show(), a.eval(), a.graph(), a.drift(), a.log(), a.unlock(), a.export(),
		a.record(), a.claim(), a.receipt(), a.policy(), a.keygen(), a.pubkey(), a.doctor(), a.version(),
		a.newMigrateStateCommand(),
	)
	return root
}

func explainFlagError(cmd *cobra.Command, err error) error {
	hint := fmt.Sprintf("see %q", cmd.CommandPath()+" --help")
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		best := 3
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			typed := unknown.GetSpecifiedName()
			if short := unknown.GetSpecifiedShortnames(); short != "" {
				typed, _, _ = strings.Cut(short, "=")
			}
			if distance := levenshtein.Distance(typed, f.Name, nil); distance < best && len(typed) > 2 {
				best, hint = distance, "did you mean --"+f.Name+"?"
			}
		})
		if short := unknown.GetSpecifiedShortnames(); short != "" {
			name, _, _ := strings.Cut(short, "=") // what follows may be a secret
			if best == 3 && cmd.Name() == "plan" {
				hint = fmt.Sprintf("the engine's arguments go after --, as in: plangate plan STACK -- -%s ...", name)
			}
			return fmt.Errorf("unknown flag: -%s; %s", name, hint)
		}
	}
	return fmt.Errorf("%w; %s", err, hint)
}
