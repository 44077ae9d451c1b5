package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"plangate/internal/journal"
	"plangate/internal/plan"
	"plangate/internal/report"
	"plangate/internal/stack"
)

// Drift tells how each stack, or with none named every stack, stands against its
// last apply. With deep it also plans, to see the real infrastructure. It stores nothing.
func (g *Gate) Drift(ctx context.Context, stacks []*stack.Stack, deep bool) (*report.Report, error) {
	if stacks == nil {
		var err error
		if stacks, err = new(planning).choose(ctx, g); err != nil {
			return nil, err
		}
	}
	r := g.newRun(stacks)
	results := each(r.jobs, maxChecks, func(j *job) report.Stack { return j.drift(ctx) })
	if deep {
		// Terragrunt may run an upstream's init to fetch its outputs, so even plans keep the order.
		whole, err := g.graph(ctx)
		if err != nil {
			return nil, err
		}
		o := whole.Order()
		for _, s := range stacks {
			o.Add(s.Name)
		}
		r.walk(ctx, o, func(i int) bool {
			results[i] = r.jobs[i].compare(ctx, results[i])
			r.progress(results[i].Stack, results[i].Word())
			return true
		}, func(i int, _ string) { results[i] = r.jobs[i].failed(ctx, results[i], ctx.Err()) })
	}
	result := &report.Report{Stacks: results}
	if len(results) == 0 {
		result.Note = "no stack was found"
	}
	return result, nil
}

func (j *job) drift(ctx context.Context) report.Stack {
	result := report.Stack{Stack: j.stack.Name, Drift: []report.Drift{}}
	add := func(kind, format string, args ...any) {
		result.Drift, result.Next = append(result.Drift, report.Drift{Kind: kind, Message: fmt.Sprintf(format, args...)}), j.command("plan", j.stack.Name)
	}
	obstacles, _, err := j.journal.Obstacles(ctx)
	if len(obstacles) > 0 && obstacles[0].Outcome == journal.Failed {
		add(report.NotApplied, "its apply at %s failed part-way", obstacles[0].Time.Format(time.RFC3339))
	}
	last, unread := j.footprint(ctx, j.stack.Name)
	switch {
	case err != nil || unread != nil:
		return j.failed(ctx, result, cmp.Or(err, unread))
	case last == nil:
		add(report.NotApplied, "no full apply through plangate is on record")
		return result
	case last.destroyed():
		result.Note = "it was destroyed at " + last.record.Time.Format(time.RFC3339)
		return result
	}
	moves, err := j.moves(ctx, &last.Details, &present{access: j.access(ctx, "")})
	for _, m := range moves {
		fact := moveFact(m)
		if fact.Sensitive {
			add(report.InputsMoved, "%s has changed since the last apply (sensitive)", fact.Name)
		} else {
			add(report.InputsMoved, "%s%s has changed since the last apply: %s -> %s", fact.Name, fact.Path, fact.Old, fact.New)
		}
	}
	differences, unread := j.sourceDifferences(&last.Details)
	if len(differences) > 0 {
		var files []string
		for _, d := range differences[:min(len(differences), 5)] {
			files = append(files, d.Path+" ("+d.How+")")
		}
		if rest := len(differences) - len(files); rest > 0 {
			files = append(files, fmt.Sprint(rest, " more"))
		}
		add(report.NotApplied, "its code has changed since the last apply: %s", list(files))
	}
	if err != nil || unread != nil {
		return j.failed(ctx, result, cmp.Or(err, unread))
	}
	return result
}

// compare plans the stack, and adds the changes that neither its code nor its inputs account for.
func (j *job) compare(ctx context.Context, result report.Stack) report.Stack {
	last, _ := j.footprint(ctx, j.stack.Name)
	if result.Verdict == report.Error || last.destroyed() {
		return result
	}
	d := &draft{trial: true}
	if last != nil {
		d.userArgs, d.repeated = last.Args.Only("var", "var-file"), &last.Details
	}
	err := j.draft(ctx, d, func(d *draft) error {
		drifted, inStep := d.plan.Drifted(), len(result.Drift) == 0
		result.Changes = slices.DeleteFunc(d.plan.Masked(j.secrets).Changes, func(c plan.Change) bool { return !inStep && !drifted[c.Address] })
		for _, c := range result.Changes {
			result.Drift = append(result.Drift, report.Drift{Kind: report.InfrastructureDiffers, Message: fmt.Sprintf("%s would take: %s", c.Address, c.Action)})
			result.Next = j.command("plan", j.stack.Name)
		}
		return nil
	})
	if err != nil {
		return j.failed(ctx, result, err)
	}
	return result
}
