package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"plangate/internal/policy"
)

type printer struct {
	*bufio.Writer
	style
}

// line writes one line. Its arguments must have been made Plain.
func (p printer) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// WriteText writes the report for a person: the verdict, then what differs, then what to run.
func (r *Report) WriteText(w io.Writer) error {
	p := printer{bufio.NewWriter(w), styleFor(w)}
	many := len(r.Stacks) > 1 && r.Judges()
	if many {
		p.line("%s", p.tally(r))
	}
	for i, s := range r.Stacks {
		if many && s.quiet() {
			continue
		}
		if many || i > 0 {
			p.line("")
		}
		p.stack(r, s)
		if !many {
			p.allow("    ", s.Apply, s.Findings)
		}
	}
	if many {
		p.table(r)
	}
	if r.Note != "" {
		p.line("%s", Plain(r.Note))
	}
	if many {
		var findings []policy.Finding
		for _, s := range r.Stacks {
			findings = append(findings, s.Findings...)
		}
		if r.Next != "" {
			p.command("  next", r.Next)
		}
		p.allow("  ", r.Apply, findings)
	}
	if lines := r.allowLines(); r.InRequest && len(lines) > 0 && len(lines) <= maxFlags {
		p.line("  or add to the request's description:")
		for _, line := range lines {
			p.line("    %s", p.paint(Plain(line), cyan))
		}
	}
	p.notices(r.Notices)
	return p.Flush()
}

// quiet reports whether the stack's row in the table says all there is to say.
func (s Stack) quiet() bool {
	return len(s.Findings)+len(s.Drift)+len(s.Later) == 0 && s.Error+s.DeferredTo == "" && s.Verdict != Waiting && s.Manifest == nil
}

// words are those for what became of a stack, worst first.
var words = []string{"error", "blocked", InfrastructureDiffers, InputsMoved, NotApplied, "waiting", "allowed", "applied", "superseded", "in-step", "deferred", "deleted", "excluded"}

var colours = map[string]string{
	"allowed": green, "applied": green, "superseded": green, "in-step": green, "blocked": red, "error": red,
	"waiting": yellow, InfrastructureDiffers: red, InputsMoved: yellow, NotApplied: yellow,
}

func (p printer) table(r *Report) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
	for _, s := range r.Stacks {
		wave, changes := "", ""
		if s.Wave > 0 {
			wave = fmt.Sprint("wave ", s.Wave)
		}
		if s.Planned {
			changes = count(s)
		}
		fmt.Fprintf(table, "%s\v%s\v%s\v%s\n", wave, strings.ReplaceAll(Plain(s.Stack), "\t", " "), s.Word(), changes)
	}
	_ = table.Flush() // to memory
	p.line("")
	i := 0
	for row := range strings.Lines(text.String()) {
		word := r.Stacks[i].Word()
		at := strings.LastIndex(row, " "+word) + 1
		p.line("  %s%s%s", row[:at], p.word(word), strings.TrimRight(row[at+len(word):], " \n"))
		i++
	}
	p.line("")
}

func (p printer) word(word string) string { return p.paint(word, bold, cmp.Or(colours[word], cyan)) }

func (p printer) tally(r *Report) string {
	first, all := r.tally()
	text := fmt.Sprintf("%s: of %d stacks, %s", p.word(first), len(r.Stacks), all)
	if r.ReviewID != "" {
		text += fmt.Sprintf(" (change %s; review %s)", Plain(r.Change), r.ReviewID)
	}
	return text
}

func (p printer) stack(r *Report, s Stack) {
	var about []string
	if s.Planned {
		about = append(about, count(s))
	}
	if r.Change != "" {
		about = append(about, "change "+Plain(r.Change))
	}
	head := p.word(s.Word()) + ": "
	switch {
	case about == nil:
		p.line("%s%s", head, p.paint(Plain(s.Stack), bold))
	case s.Stack != "":
		p.line("%s%s (%s)", head, p.paint(Plain(s.Stack), bold), strings.Join(about, "; "))
	default:
		p.line("%s%s", head, strings.Join(about, "; "))
	}
	for _, text := range []string{s.Error, s.Note} {
		if text != "" {
			p.line("  %s", Plain(text))
		}
	}
	if s.NoPreview != "" {
		p.line("  no preview: %s", Plain(s.NoPreview))
	}
	if s.Later != nil {
		p.line("  a stage; left for later, with what depends on it: %s", Plain(strings.Join(s.Later, ", ")))
	}
	for _, d := range s.Drift {
		p.line("  %s: %s", p.paint(d.Kind, colours[d.Kind]), Plain(d.Message))
	}
	p.findings(s.Findings)
	p.waivers(s.Waivers)
	if s.Next != "" {
		p.command("    next", s.Next)
	}
	if s.Manifest != nil {
		p.details(s)
	}
}

func onlyAllow(f policy.Finding) bool { return f.Allow != "" && strings.HasSuffix(f.Next, f.Allow) }

// findings gives each command once, after the findings that it clears.
func (p printer) findings(findings []policy.Finding) {
	for i, f := range findings {
		colour := red
		if f.Severity == policy.Warn {
			colour = yellow
		}
		p.line("  %s: %s", p.paint(f.Rule, colour), Plain(f.Message))
		for n, step := range f.Steps {
			p.command(fmt.Sprintf("    %d. %s", n+1, Plain(step.Label)), step.Command)
		}
		if f.Next != "" && !onlyAllow(f) && (i+1 == len(findings) || findings[i+1].Next != f.Next) {
			p.command("    next", f.Next)
		}
	}
}

// allow gives the one command that lets the findings through.
func (p printer) allow(indent, apply string, findings []policy.Finding) {
	label := "or, if that is meant"
	if slices.ContainsFunc(findings, onlyAllow) {
		label = "if that is meant"
	}
	if command := allowing(apply, findings); command != "" {
		p.command(indent+label, command)
	}
}

func (p printer) command(label, command string) {
	p.line("%s: %s", label, p.paint(Plain(command), cyan))
}

func (p printer) details(s Stack) {
	m := s.Manifest
	row := func(label, text string) { p.line("  %-9s %s", label, Plain(text)) }
	row("planned", m.Created.Format(time.RFC3339)+" by "+m.Actor)
	row("review id", m.ReviewID)
	row("engine", m.Target.Engine+" "+m.Target.Version)
	if m.Plan != "" {
		row("state", fmt.Sprintf("%s, workspace %s, serial %d", m.Target.Backend, m.Target.Workspace, m.Serial))
	}
	for _, text := range s.Unreviewed {
		row("new", text)
	}
	for _, in := range m.Inputs {
		row("input", fmt.Sprintf("%s.%s (%s)", in.Upstream, in.Output, in.Status))
	}
	for _, a := range m.Allowances {
		row("allows", string(a.Kind)+" "+a.String())
	}
	for _, c := range s.Expected() {
		row(string(c.Action), c.Address)
	}
	p.line("")
	for line := range strings.Lines(strings.Trim(s.PlanText, "\n")) {
		p.line("%s", p.engineLine(line))
	}
}
