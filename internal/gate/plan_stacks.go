package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"plangate/internal/change"
	"plangate/internal/engine"
	"plangate/internal/gate/selection"
	"plangate/internal/graph"
	"plangate/internal/manifest"
	"plangate/internal/report"
	"plangate/internal/stack"
)

// A planning is one run of plan. Its jobs are the stacks that it may plan.
type planning struct {
	*run
	args      engine.Args
	wanted    map[string]bool // whatever their upstreams do
	kept      map[string]bool // members that stay so with the plan that they have
	roster    change.Run
	runNumber int       // of roster in the store; 0 if stacks are named
	selector  *selector // nil unless --changed-since is given
	planned   []bool
	errs      []error
}

// maxPasses bounds planning again where only plans could tell the order.
const maxPasses = 3

// Plan plans and stores the named stacks, or with All every stack, or with
// since those that a diff reaches. It reports what apply would say. stored is false if any plan failed.
func (g *Gate) Plan(ctx context.Context, named []*stack.Stack, since string, args engine.Args) (_ *report.Report, stored bool, err error) {
	if _, err := g.rulebook(); err != nil {
		return nil, false, err
	}
	g.planArgs = args
	p := &planning{args: args, wanted: map[string]bool{}, kept: map[string]bool{}, roster: change.Run{Since: since, All: since == "" && !args.Has("destroy")}}
	if g.All {
		named, err = p.choose(ctx, g)
	}
	if err != nil {
		return nil, false, err
	}
	p.run = g.newRun(named)
	p.planned, p.errs = make([]bool, len(named)), make([]error, len(named))
	// Until the dependents are decided all are members, so that a run which dies leaves none out.
	if p.roster.Stacks = g.selected; g.All {
		p.runNumber, err = g.roster().Fix(ctx, p.roster)
	} else {
		err = g.roster().Add(ctx, g.selected...)
	}
	if err != nil {
		return nil, false, err
	}
	for i, j := range p.jobs {
		if p.wanted[j.stack.Name] = p.wanted[j.stack.Name] || since == ""; !p.kept[j.stack.Name] {
			p.dismiss(i)
		}
	}
	for pass, more := 0, true; pass < maxPasses && more; pass++ {
		if more, err = p.pass(ctx); err != nil {
			return nil, false, err
		}
	}
	result, stored, err := p.conclude(ctx)
	if errors.Is(err, change.ErrRunReplaced) {
		return &report.Report{Change: g.Change, Skipped: true, Replaced: true, Note: "not planned: " + err.Error()}, false, nil
	}
	return result, stored, err
}

// dismiss hides a stack's older plan from this run.
func (p *planning) dismiss(i int) {
	p.known.filed.Store(p.jobs[i].stack.Name, func() (*filed, error) { return nil, manifest.Missing("it was not planned") })
}

// choose returns the stacks of plan --all, or those that --changed-since may reach.
func (p *planning) choose(ctx context.Context, g *Gate) ([]*stack.Stack, error) {
	whole, err := g.graph(ctx)
	if err != nil {
		return nil, err
	}
	excluded, err := g.excluded(ctx, "plan")
	if err != nil {
		return nil, err
	}
	var reached map[string]bool
	if p.roster.Since != "" {
		if reached, err = p.reach(ctx, g, whole, excluded); err != nil {
			return nil, err
		}
	}
	var stacks []*stack.Stack
	for _, n := range whole.Nodes {
		if (reached == nil || reached[n.Name]) && (!excluded[n.Name] || p.kept[n.Name]) {
			stacks = append(stacks, n.Stack)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.kept)) { // one that discovery does not find was named to plan
		s, err := g.Catalog.Lookup(ctx, name)
		if err != nil {
			return nil, err
		}
		if s != nil && whole.Node(name) == nil {
			stacks = append(stacks, s)
		}
	}
	return stacks, nil
}

func (p *planning) reach(ctx context.Context, g *Gate, whole *graph.Graph, excluded map[string]bool) (map[string]bool, error) {
	diff, err := g.Checkout.Since(p.roster.Since)
	if err != nil {
		return nil, err
	}
	impact, err := whole.Impact(ctx, diff)
	if err != nil {
		return nil, err
	}
	p.roster.Orphans = g.orphans(ctx, impact.Deleted, diff.Base)
	for name := range impact.Changed {
		if !excluded[name] {
			p.wanted[name] = true
		}
	}
	p.selector = &selector{graph: whole, edits: &editSet{}, planning: true, requested: maps.Clone(p.wanted)}
	if !p.args.Has("destroy") {
		p.roster.Base = diff.Base
		p.roster.Commit, _ = g.Checkout.Head()
	}
	if diff.OnBase { // after the merge the diff is empty, and the change is not
		if err := p.keepMembers(ctx, g); err != nil {
			return nil, err
		}
	}
	if p.args.Has("destroy") {
		return p.wanted, nil
	}
	if _, err := g.roster().Applied(ctx); err != nil { // only this record names an applied stack whose edit was taken back
		return nil, err
	}
	return p.selector.listCandidates(ctx, g, slices.Collect(maps.Keys(p.kept)))
}

// keepMembers continues the change's last run: it keeps its members, and selects from its base.
func (p *planning) keepMembers(ctx context.Context, g *Gate) error {
	members, err := g.roster().Members(ctx)
	if err != nil {
		return err
	}
	names, err := members.Names(ctx)
	if err != nil || !members.Planned() {
		return err
	}
	for _, name := range names {
		p.kept[name] = true
	}
	p.roster.Orphans, p.roster.All, p.roster.Base, p.roster.Commit = members.Orphans, members.All, members.Base, members.Commit
	p.selector.edits, err = g.findEdits(ctx, p.selector.graph, members.Run)
	return err
}

// pass plans, in order, what needs it, and reports whether anything did.
func (p *planning) pass(ctx context.Context) (more bool, err error) {
	o, err := p.order(ctx)
	if err != nil {
		return false, err
	}
	before := p.ended.Load()
	p.walk(ctx, o, func(i int) bool {
		j := p.jobs[i]
		if p.errs[i] != nil {
			return false
		}
		needed, err := p.needed(ctx, i)
		if needed && err == nil && p.All { // or its plans would replace the newer run's
			err = p.Gate.roster().VerifyLastRun(ctx, p.runNumber)
		}
		if needed && err == nil {
			err = j.draft(ctx, &draft{userArgs: p.args, isEdited: p.selector != nil && p.wanted[j.stack.Name]}, func(d *draft) error { return d.seal(ctx) })
			p.planned[i] = true
			p.progress(j.stack.Name, map[bool]string{true: "planned", false: "failed"}[err == nil])
		}
		p.errs[i] = err
		return err == nil
	}, func(i int, by string) {
		switch {
		case p.planned[i] || p.errs[i] != nil:
		case by == "":
			p.errs[i] = ctx.Err()
		default:
			p.errs[i] = stopped(by)
		}
	})
	return len(p.jobs) > 1 && p.ended.Load() > before, nil
}

type stopped string

func (s stopped) Error() string {
	return fmt.Sprintf("not planned, since the plan of %s failed; correct that and plan again", string(s))
}

// needed reports whether a stack is to be planned now.
func (p *planning) needed(ctx context.Context, i int) (bool, error) {
	name := p.jobs[i].stack.Name
	if p.planned[i] { // again only if it was planned before an upstream that it turns out to wait on
		f, err := p.member(ctx, name)
		if f == nil {
			return false, err
		}
		waits, err := p.waits(ctx, f)
		return len(waits) > 0 && !current(f.bundle.Preview, waits), err
	}
	if !p.All {
		return true, nil
	}
	whole, err := p.graph(ctx)
	if err != nil || whole.Node(name) == nil {
		return false, err
	}
	if p.wanted[name] && p.args.Has("destroy") { // Terragrunt cannot plan even a destroy once the upstream is gone
		return !p.vacant(ctx, whole.Node(name)), nil
	}
	if p.selector == nil {
		return true, nil
	}
	var member *hearing
	if p.kept[name] {
		member = p.jobs[i].check(ctx)
	}
	decision, _, err := p.selector.decideStack(ctx, p.jobs[i], member)
	return decision.Action == selection.Plan, err
}

// conclude fixes the members, and judges them.
func (p *planning) conclude(ctx context.Context) (*report.Report, bool, error) {
	if p.All && ctx.Err() == nil {
		if err := p.Gate.roster().VerifyLastRun(ctx, p.runNumber); err != nil {
			return nil, false, err
		}
	}
	var stacks []*stack.Stack
	var undecided []string
	errs := map[string]error{}
	for i, j := range p.jobs {
		name := j.stack.Name
		if _, unreached := errors.AsType[stopped](p.errs[i]); unreached && !p.wanted[name] && !p.kept[name] {
			undecided = append(undecided, name)
		} else if errs[name] = p.errs[i]; p.planned[i] || p.kept[name] || p.errs[i] != nil {
			stacks = append(stacks, j.stack)
		}
		if !p.planned[i] || p.errs[i] != nil { // else what is known of it is as new as its plan
			p.forget(name)
		}
	}
	r := p.newRun(stacks)
	if len(stacks)+len(undecided) < len(p.jobs) && ctx.Err() == nil {
		if err := p.narrow(ctx, append(undecided, r.selected...)); err != nil {
			return nil, false, err
		}
	}
	if _, err := r.order(ctx); err != nil {
		return nil, false, err
	}
	r.hearings = each(r.jobs, maxChecks, func(j *job) *hearing {
		if err := errs[j.stack.Name]; err != nil {
			j = p.jobs[p.index[j.stack.Name]] // it has the secrets
			return &hearing{job: j, result: j.failed(ctx, report.Stack{}, err)}
		}
		return j.check(ctx)
	})
	r.others = p.orphanResults(ctx, p.roster.Orphans)
	return r.finish(true), !slices.ContainsFunc(p.errs, func(err error) bool { return err != nil }), nil
}

// narrow drops the dependents that were not needed. It keeps what "plan STACK" has added meanwhile.
func (p *planning) narrow(ctx context.Context, stacks []string) error {
	members, err := p.Gate.roster().Members(ctx)
	if err != nil {
		return err
	}
	added, err := members.Added(ctx)
	if err != nil {
		return err
	}
	p.roster.Stacks = slices.Concat(added, stacks)
	err = p.Gate.roster().ReplaceRun(ctx, p.runNumber, p.roster)
	p.known.members.Clear()
	return err
}
