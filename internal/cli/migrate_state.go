package cli

import (
	"context"

	"github.com/spf13/cobra"

	"plangate/internal/gate"
	"plangate/internal/report"
	"plangate/internal/stack"
)

func (a *app) newMigrateStateCommand() *cobra.Command {
	return a.onStacks("migrate-state", "Copy the state that abandoned-state reports into the stack's new, empty state",
		func(g *gate.Gate, ctx context.Context, stacks []*stack.Stack) (*report.Report, error) {
			return g.MigrateStates(ctx, stacks), nil
		})
}
