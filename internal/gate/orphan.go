package gate

import (
	"cmp"
	"context"
	"strings"

	"plangate/internal/change"
	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/graph"
	"plangate/internal/policy"
	"plangate/internal/report"
)

// orphans returns those of the deleted stacks whose states are not known to be empty.
func (g *Gate) orphans(ctx context.Context, deleted []graph.Deleted, base string) []change.Orphan {
	orphans, _ := gather(deleted, func(d graph.Deleted) ([]change.Orphan, error) {
		empty, certain := g.isEmpty(ctx, d.Name, d.Backend)
		if empty {
			return nil, nil
		}
		return []change.Orphan{{Stack: d.Name, Dir: d.Dir, Base: base, Certain: certain, Successor: d.Successor}}, nil
	})
	return orphans
}

func (g *Gate) orphanResults(ctx context.Context, orphans []change.Orphan) []report.Stack {
	return each(orphans, maxChecks, func(o change.Orphan) report.Stack {
		code := o.Dir
		if above, _, generated := strings.Cut(o.Dir, config.GeneratedDir+"/"); generated {
			code = above + config.StackFile
		}
		restore := "git restore --source=" + o.Base[:min(len(o.Base), 12)] + " -- " + quote(":/"+code)
		if o.Dir != o.Stack {
			restore += " " + quote(":/"+checkout.SettingsFile)
		}
		findings, err := policy.Evaluate(ctx, policy.Facts{
			Orphan: &policy.Orphan{Certain: o.Certain, Successor: o.Successor, Next: restore + " && " + g.command("plan", o.Stack, "--destroy")},
		})
		book, unread := g.rulebook()
		if err = cmp.Or(err, unread); err != nil {
			return report.Stack{Stack: o.Stack, Verdict: report.Error, Error: err.Error()}
		}
		findings = g.weigh(book, o.Stack, findings, nil)
		return report.Stack{Stack: o.Stack, Verdict: verdict(findings), Findings: findings, Deleted: true}
	})
}
