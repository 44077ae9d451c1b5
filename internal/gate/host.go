package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/host"
	"plangate/internal/policy"
	"plangate/internal/preview"
	"plangate/internal/report"
	"plangate/internal/seal"
	"plangate/internal/stack"
	"plangate/internal/terraspace"
)

// A hosting is a run in which a host, and not plangate, runs the engine.
type hosting struct {
	stack *stack.Stack
	dir   string // where the host runs it; "" for a Terragrunt unit, whose plan has to tell
	file  string // the plan file, as it was given
	verb  string // the command that judges that file
}

// hosted readies the gate for one stack whose engine a host runs.
func (g *Gate) hosted(s *stack.Stack, verb, file string) (err error) {
	g.host = &hosting{stack: s, file: file, verb: verb}
	switch {
	case s.Terraspace != nil:
		g.host.dir, err = s.Terraspace.Build(g.Checkout.Cwd)
	case !s.Terragrunt:
		g.host.dir = s.Dir
	}
	return err
}

func (h *hosting) noPreview() error {
	if h == nil {
		return nil
	}
	return preview.Unavailablef("the host runs the engine, so plangate makes none")
}

// readPlanFile returns the path and the content of the host's plan file. A relative
// name is also sought in workdir, since Terragrunt and Terraspace run the engine there.
func (g *Gate) readPlanFile(workdir string) (path string, data []byte, err error) {
	for _, dir := range []string{g.Checkout.Cwd, workdir} {
		candidate := checkout.Join(dir, g.host.file)
		content, err := os.ReadFile(candidate)
		switch {
		case dir == "" || errors.Is(err, os.ErrNotExist):
		case err != nil:
			return "", nil, err
		case path != "" && !slices.Equal(data, content):
			return "", nil, fmt.Errorf("%s and %s differ, and either may be the plan file; give its absolute path", path, candidate)
		default:
			path, data = candidate, content
		}
	}
	if path == "" {
		return "", nil, fmt.Errorf("there is no plan file %s; have the host save its plan under that name, and apply that file", g.host.file)
	}
	return path, data, nil
}

// workdirOf returns where the host runs the engine for a stored plan.
func (g *Gate) workdirOf(f *filed) string {
	return cmp.Or(g.host.dir, g.Checkout.Abs(f.bundle.Backend.Dir))
}

// locateForHost makes the present backend the one that the host has initialised, if it has.
func (h *hearing) locateForHost(p *present) (err error) {
	if h.host == nil || h.host.dir == "" {
		return nil
	}
	w := engine.Workdir{Dir: h.host.dir, Env: engine.Ambient()}
	w.Engine, _ = p.access.Engine() // a job that only checks needs none
	if _, statErr := os.Stat(filepath.Join(w.DataDir(), "terraform.tfstate")); !checkout.IsAbsent(statErr) || h.stack.Terraspace != nil {
		p.backend, err = stack.LocateIn(h.Checkout, w)
		p.backend.FindSecrets(h.secrets)
	}
	p.backend.Workspace = w.Workspace()
	return err
}

// hearFile judges the stored plan, and refuses a plan file that is not that one.
func (g *Gate) hearFile(ctx context.Context) (*run, *hearing, error) {
	r, _, err := g.begin(ctx, []*stack.Stack{g.host.stack})
	if err != nil {
		return nil, nil, err
	}
	h := r.hearings[0]
	if h.filed == nil {
		return r, h, nil
	}
	if _, data, err := g.readPlanFile(g.workdirOf(h.filed)); err != nil {
		h.result.Findings = nil
		h.fail(ctx, err)
	} else if seal.SHA256(data) != h.stored.Plan {
		message := filepath.Base(g.host.file) + " is not the plan that was last recorded for this stack, so nobody has reviewed it"
		if target := h.facts.Target; !h.stack.Named() && target != nil && target.Planned.Workspace != target.Present.Workspace {
			message += "; give each workspace of this directory a stack block in " + checkout.SettingsFile
		}
		h.result = refusal(h.stack.Name, policy.UntrustedPlan, message, h.command("plan", h.stack.Name))
	}
	return r, h, nil
}

// CheckFile gives the verdict on the plan file that a host is about to apply. It changes nothing.
func (g *Gate) CheckFile(ctx context.Context, s *stack.Stack, file string) (*report.Report, error) {
	if err := g.hosted(s, "check", file); err != nil {
		return nil, err
	}
	r, _, err := g.hearFile(ctx)
	if err != nil {
		return nil, err
	}
	return r.finishForHost(), nil
}

// finishForHost is finish with the ways on that the host's users have.
func (r *run) finishForHost() *report.Report {
	result := r.finish(false)
	s := &result.Stacks[0]
	var flags []string
	for i, f := range s.Findings {
		if f.Rule == policy.PendingUpstream && slices.Contains(s.WaitsOn, f.Upstream) {
			s.Findings[i].Next = strings.TrimSuffix(r.command("apply", f.Upstream), " --") + " && " + r.hearings[0].planCommand()
		}
		flags = append(flags, f.Allow)
	}
	if settings := host.AsVariables(flags); settings != "" && (host.SpaceliftStack() != "" || r.host.stack.Terraspace != nil) {
		result.Note = "the hooks take that from their environment: " + settings
	}
	return result
}

// hostCommand returns the host's own form of a plan or an apply of one stack, or "" where plangate's stands.
func (g *Gate) hostCommand(verb string, stacks, words []string) string {
	verb, _, _ = strings.Cut(verb, " ")
	if g.host == nil && verb == "plan" && len(stacks) == 1 && strings.HasSuffix(stacks[0], terraspace.Suffix()) {
		if s, _ := g.Catalog.Lookup(context.Background(), stacks[0]); s != nil && s.Terraspace != nil {
			return s.Terraspace.Command(verb)
		}
	}
	if g.host == nil || verb != "plan" && verb != "apply" || len(stacks) > 1 || verb == "plan" && len(stacks) == 0 {
		return ""
	}
	s := g.host.stack
	own := len(stacks) == 0 || stacks[0] == s.Name
	if !own {
		if s, _ = g.Catalog.Lookup(context.Background(), stacks[0]); s == nil {
			return ""
		}
	}
	var args []string // the engine's
	if i := slices.Index(words, "--"); i >= 0 {
		args = words[i+1:]
	}
	if slices.Contains(words, "--destroy") {
		args = append([]string{"-destroy"}, args...)
	}
	line := func(start string, words ...string) string {
		return strings.Join(append([]string{start}, words...), " ")
	}
	file := quote(g.host.file)
	switch comment := host.AtlantisComment(verb, g.Checkout.Name(s.Dir), s.Settings.Workspace, own); {
	case host.IsAtlantis() && verb == "apply" && own: // allowances are added to it
		return line(comment+" --", words...)
	case host.IsAtlantis() && args != nil:
		return line(comment+" --", args...)
	case host.IsAtlantis():
		return comment
	case verb == "apply" && own:
		return g.commandFor(g.host.verb, []string{s.Name}, append([]string{"--plan-file", file}, words...)...)
	case s.Terraspace != nil:
		return line(s.Terraspace.Command(verb), args...)
	case !own:
		return ""
	case host.SpaceliftStack() != "":
		return "spacectl stack deploy --id " + quote(host.SpaceliftStack())
	}
	program, enter := quote(s.Engines(nil, g.Engine, g.Settings.Engine, "")[0]), " -chdir="
	if s.Terragrunt {
		program, enter = "terragrunt", " --working-dir "
	}
	if dir, _ := filepath.Rel(g.Checkout.Cwd, s.Dir); dir != "." {
		program, file = program+enter+quote(dir), quote(checkout.Join(g.Checkout.Cwd, g.host.file))
	}
	return line(program+" plan -out="+file, args...) + " && " + g.command("record", s.Name, "--plan-file", file)
}
