package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"plangate/internal/config"
	"plangate/internal/doctor"
	"plangate/internal/graph"
	"plangate/internal/report"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/value"
)

// Examine tries what plan and apply will need for the stacks, or for all if none is named.
// It runs no init. The journals are left out unless the gate has a store and a key.
func (g *Gate) Examine(ctx context.Context, stacks []*stack.Stack) doctor.Checks {
	whole, err := g.graph(ctx)
	if err == nil && stacks == nil {
		stacks, err = new(planning).choose(ctx, g)
	}
	if err != nil {
		return doctor.Checks{doctor.Result("stack", "discovery", "", err)}
	}
	if len(stacks) == 0 {
		return doctor.Checks{{Area: "stack", Subject: "discovery", Status: doctor.Warn, Message: "no stack was found", Fix: "run doctor in the repository that has them"}}
	}
	checks := g.examineRules(whole)
	if i := slices.IndexFunc(stacks, func(s *stack.Stack) bool { return s.Terragrunt }); i >= 0 {
		checks = append(checks, doctor.CheckTerragrunt(ctx, stacks[i].Dir))
	}
	seen := map[doctor.Check]bool{}
	for _, c := range slices.Concat(each(g.jobs(stacks), maxChecks, func(j *job) doctor.Checks { return j.examine(ctx, whole) })...) {
		if !seen[c] {
			checks, seen[c] = append(checks, c), true
		}
	}
	return checks
}

func (g *Gate) examineRules(whole *graph.Graph) doctor.Checks {
	book, err := g.rulebook()
	checks := doctor.Checks{doctor.Result("settings", "rules", "they and your policies can be read", err)}
	if err != nil {
		return checks
	}
	notices := slices.Clone(book.notices)
	for _, pattern := range book.Unused(whole.Names()) {
		notices = append(notices, unusedScope(pattern))
	}
	for _, notice := range notices {
		checks = append(checks, doctor.Check{Area: "settings", Subject: "rules", Status: doctor.Warn, Message: notice})
	}
	return checks
}

func (j *job) examine(ctx context.Context, whole *graph.Graph) doctor.Checks {
	name := j.stack.Name
	unit, broken := j.stack.Unit()
	binary, err := j.findEngine(ctx, unit, "")
	checks := doctor.Checks{doctor.Result("tool", "engine", "", err)}
	if err == nil {
		checks[0] = doctor.CheckVersion(binary.Name, binary.Version)
	}
	var root *config.Module
	if broken == nil {
		root, broken = j.stack.Module(unit, nil, config.Options{})
	}
	if broken != nil {
		return append(checks, j.result(ctx, "stack", name, "", broken))
	}
	if j.Store != nil && j.Key != nil {
		checks = append(checks, j.examineJournal(ctx))
	}
	checks = append(checks, j.examineState(ctx, "state", name, j.stack))
	if unit != nil {
		for _, d := range unit.Dependencies() {
			if d.Fetched() && d.Dir != "" {
				checks = append(checks, j.examineState(ctx, "upstream", name+" reads "+j.Checkout.Name(d.Dir), j.Catalog.In(d.Dir)[0]))
			}
		}
	}
	for _, link := range root.Links() {
		if !link.Writes {
			checks = append(checks, j.examineLink(ctx, whole, root, link))
		}
	}
	return checks
}

// result is doctor.Result, with secrets hidden.
func (j *job) result(ctx context.Context, area, subject, message string, err error) doctor.Check {
	if err != nil {
		err = errors.New(j.failed(ctx, report.Stack{}, err).Error)
	}
	return doctor.Result(area, j.secrets.Mask(subject), j.secrets.Mask(message), err)
}

func (j *job) untried(area, subject string) doctor.Check {
	return doctor.Check{
		Area: area, Subject: j.secrets.Mask(subject), Status: doctor.Warn, Message: "not tried, since only a plan can tell where it is",
		Fix: "run " + j.command("plan", j.stack.Name) + ", which reads it",
	}
}

func (j *job) examineJournal(ctx context.Context) doctor.Check {
	name := j.stack.Name
	obstacles, last, err := j.journal.Obstacles(ctx)
	c := j.result(ctx, "journal", name, fmt.Sprintf("entry %d is the last, and is trusted", last), err)
	switch {
	case err != nil:
	case last == 0:
		c.Message = "no apply is on record yet"
	case obstacles == nil:
	case obstacles[0].Damage != "":
		c.Status, c.Message = doctor.Fail, fmt.Sprintf("entry %d cannot be trusted: %s", obstacles[0].Number, obstacles[0].Damage)
		c.Fix = "give this job the PLANGATE_KEY and the signers of the job that applies, or else run " + j.command("unlock", name)
	case obstacles[0].Open():
		c.Status, c.Message, c.Fix = doctor.Warn, "an apply is running, or has died", "if it has died, run "+j.command("unlock", name)
	default:
		c.Status, c.Message, c.Fix = doctor.Warn, "the last apply failed part-way", "run "+j.command("plan", name)+", then apply"
	}
	return c
}

// examineState reads a stack's state where its source says that it is.
func (j *job) examineState(ctx context.Context, area, subject string, s *stack.Stack) doctor.Check {
	unit, err := s.Unit()
	var known, sketch state.Location
	if err == nil {
		known, sketch, err = s.Declared(unit)
	}
	if err != nil {
		return j.result(ctx, area, subject, "", err)
	}
	// Terragrunt keeps a local state with a relative path in its cache.
	if !known.Complete(sketch) || s.Terragrunt && known.Backend == "local" && !filepath.IsAbs(known.File()) {
		return j.untried(area, subject)
	}
	return j.examineRead(ctx, area, subject, known)
}

func (j *job) examineLink(ctx context.Context, whole *graph.Graph, root *config.Module, link config.Link) doctor.Check {
	l := state.Location{Backend: link.Backend.Type, Config: link.Backend.Config, Workspace: link.Workspace, Dir: j.Checkout.Name(j.stack.Dir)}
	known := link.Backend.Known
	if link.Parameter != "" || link.Path != "" {
		provider, unknown := root.ResolveProvider(link.Block)
		l.Backend, l.Config, known = state.Parameters, provider, unknown == ""
		l.Config["name"], l.Config["path"] = value.String(link.Parameter), value.String(link.Path)
	}
	if !known || strings.Contains(link.Parameter+link.Path+link.Workspace, config.Gap) {
		return j.untried("upstream", j.stack.Name+" reads "+link.Block)
	}
	l.Encryption, l.DataSource = root.Encryption(), link.Block[strings.LastIndexByte(link.Block, '.')+1:]
	names := l.ListEncryptionVariables()
	unit, _ := j.stack.Unit() // root was loaded with it
	l.Variables = j.stack.PredictVariables(unit, "plan", nil, names).FormatEnv(names)
	return j.examineRead(ctx, "upstream", j.stack.Name+" reads "+cmp.Or(whole.Owner(l), link.Block), l)
}

func (j *job) examineRead(ctx context.Context, area, subject string, l state.Location) doctor.Check {
	l.FindSecrets(j.secrets)
	access := j.access(ctx, "")
	read := j.States.Upstream
	if area == "state" {
		read = j.States.Own
	}
	now, err := read(ctx, l, access)
	c := j.result(ctx, area, subject, l.Address(access.Env)+" can be read", err)
	if err == nil && now.Lineage == "" && len(now.Outputs) == 0 {
		c.Message = j.secrets.Mask(l.Address(access.Env)) + " does not exist yet"
		if area == "upstream" {
			c.Status, c.Fix = doctor.Warn, "apply the upstream first, or correct the address"
		}
	}
	return c
}
