package gate

import (
	"context"
	"slices"
	"strings"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/gate/check"
	"plangate/internal/gate/selection"
	"plangate/internal/journal"
	"plangate/internal/policy"
	"plangate/internal/report"
	"plangate/internal/source"
)

func (g *Gate) compareWithHead(r journal.Record) checkout.CommitOrder {
	order, _ := g.commitOrders.get(r.Commit, func() (checkout.CommitOrder, error) { // it returns no error
		return g.Checkout.CompareWithHead(r.Commit, r.Committed), nil
	})
	return order
}

// findSupersedingApply returns the apply among records, after the number origin, of a commit that is or may be later than the checkout's.
func (g *Gate) findSupersedingApply(records []journal.Record, origin int) *journal.Record {
	return check.FindSupersedingApply(records, origin, func(r journal.Record) bool { return g.compareWithHead(r) != checkout.NotLater })
}

// evaluateSuperseded returns result with the verdict of a stack that later has superseded. args are those of the stack's plan, if it has one.
func (j *job) evaluateSuperseded(ctx context.Context, result report.Stack, later *journal.Record, args engine.Args) (report.Stack, error) {
	facts := check.SupersededFacts{Apply: *later, IsOrderUnknown: j.compareWithHead(*later) == checkout.OrderUnknown, Args: args, IsHosted: j.host != nil}
	last, err := j.footprint(ctx, j.stack.Name)
	if err != nil {
		return result, err
	}
	if last != nil && later.IsFullSuccess() {
		if facts.HasLocalEdits, err = j.hasLocalEdits(last); err != nil {
			return result, err
		}
		var inputs selection.Facts
		if err := j.collectInputFacts(ctx, &inputs, last); err != nil {
			return result, err
		}
		facts.NeedsInput = inputs.NeedsInput()
	}
	commit := later.Commit[:min(len(later.Commit), 12)]
	fact := &policy.Superseded{Commit: commit, Change: later.Change, Remaining: check.FindRemainingWork(facts)}
	switchCommand := formatCheckoutCommand(commit)
	switch fact.Remaining {
	case policy.NothingRemains:
	case policy.RemainingOrder:
		fact.Next = "git fetch origin " + quote(later.Commit) + " && " + j.applyCommand(true, j.allowFlags(j.Allowances)...)
	case policy.RemainingHost:
		fact.Next = j.command("plan", j.stack.Name)
	case policy.RemainingUncommitted:
		fact.Next = "git merge --autostash " + quote(commit) + " && " + j.command("plan", j.stack.Name)
	case policy.RemainingFailed:
		fact.Next = switchCommand + strings.Join(append([]string{"plangate apply --all --replan"}, j.replaceChangeFlag(later.Change)...), " ")
	default:
		fact.Next, result.LaterCommit = switchCommand+j.applyCommand(true, j.allowFlags(j.Allowances)...), later.Commit
	}
	if result.Findings, err = policy.Evaluate(ctx, policy.Facts{Superseded: fact}); err != nil {
		return result, err
	}
	result.Stack, result.Verdict, result.WaitsOn = j.stack.Name, verdict(result.Findings), nil
	result.Superseded = result.Verdict == report.Allowed
	return result, nil
}

// avoidRollback returns planCommand, preceded by a checkout of the latest commit that is deployed to one of stacks if that
// is later than this checkout. A new plan on an old commit is a rollback, which a suggested command must never be.
func (g *Gate) avoidRollback(ctx context.Context, planCommand string, stacks ...string) (string, error) {
	commits, err := gather(stacks, func(name string) ([]string, error) {
		last, err := g.journalOf(name).FindLast(ctx, func(r journal.Record) bool { return r.Commit != "" && r.Outcome != journal.Unchanged })
		if last == nil || g.compareWithHead(*last) != checkout.Later {
			return nil, err
		}
		return []string{last.Commit}, err
	})
	if len(commits) == 0 || err != nil {
		return planCommand, err
	}
	latest := commits[0]
	for _, commit := range added(nil, commits) {
		if g.Checkout.IsAncestor(latest, commit) {
			latest = commit
		}
	}
	return formatCheckoutCommand(latest) + planCommand, nil
}

// formatCheckoutCommand returns the start of a shell command that runs on commit.
func formatCheckoutCommand(commit string) string {
	return "git checkout --detach " + quote(commit[:min(len(commit), 12)]) + " && "
}

// hasLocalEdits reports whether a file of the stack differs both from HEAD and from what the last apply deployed.
func (j *job) hasLocalEdits(last *footprint) (bool, error) {
	diff, err := j.Checkout.Since("HEAD")
	if err != nil {
		return false, err
	}
	differences, err := last.Source.Differences(j.Checkout)
	return slices.ContainsFunc(differences, func(d source.Difference) bool { return slices.Contains(diff.Changed, d.Path) }), err
}

// replaceChangeFlag returns the flags that suggested commands repeat, for the change of another name.
func (g *Gate) replaceChangeFlag(name string) []string {
	flags := slices.Clone(g.Flags)
	if i := slices.Index(flags, "--change"); i >= 0 {
		flags = slices.Delete(flags, i, i+2)
	}
	return append(flags, "--change", quote(name))
}
