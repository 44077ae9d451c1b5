package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"plangate/internal/policy"
)

// A budget is how much of each part a page may show.
type budget struct {
	diff                                                         int // bytes, for each stack
	diffs, arrows, warnings, rows, denials, commands, destroyers int
}

// minDiff is the least of a diff that is worth showing.
const minDiff = 400

// Markdown returns the report in at most limit bytes, for a comment or a job's
// summary. link, if any, is the address of the run, whose log has all that was cut.
func (r *Report) Markdown(limit int, link string) string {
	const all = math.MaxInt32
	b := budget{all, all, all, all, all, all, all, all}
	p := &page{Report: r, diffOf: map[string]stackDiff{}}
	p.destroyed, p.denied, p.warned, p.allows = p.destructive(), p.findings(policy.Deny), p.findings(policy.Warn), p.allowLines()
	p.next = p.nextCommands()
	for _, s := range r.Stacks {
		p.diffOf[s.Stack] = buildStackDiff(s)
	}
	render := func() string {
		p.Reset()
		p.budget, p.cut = b, false
		p.write(link)
		return p.String()
	}
	text := render()
	// Least important first. Each part gets the most that fits, or else its least.
	for _, part := range []struct {
		size  *int
		least int
	}{{&b.diff, minDiff}, {&b.diffs, 0}, {&b.arrows, 0}, {&b.warnings, 0}, {&b.rows, 0}, {&b.denials, 10}, {&b.commands, 10}, {&b.destroyers, 0}, {&b.denials, 0}, {&b.commands, 0}} {
		if len(text) <= limit {
			return text
		}
		tooMuch := min(*part.size, limit) + 1
		*part.size = part.least
		text = render()
		for fits := part.least; len(text) <= limit && tooMuch-fits > 1+fits/50; {
			*part.size = (fits + tooMuch) / 2
			if more := render(); len(more) <= limit {
				fits, text = *part.size, more
			} else {
				tooMuch = *part.size
			}
		}
	}
	if len(text) > limit {
		return ""
	}
	return text
}

// A page renders a report, within one budget after another. Whatever users wrote goes through code or fenced.
type page struct {
	strings.Builder
	*Report
	budget
	cut bool

	// These do not depend on the budget.
	destroyed, denied, warned, allows, next []string
	diffOf                                  map[string]stackDiff
}

func (p *page) block(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

// first returns as many items as the budget allows, and how many are left out.
func first[T any](p *page, items []T, most int) ([]T, int) {
	most = min(most, len(items))
	p.cut = p.cut || most < len(items)
	return items[:most], len(items) - most
}

func (p *page) list(title string, items []string, most int) {
	if len(items) == 0 {
		return
	}
	p.block("### %s (%d)", title, len(items))
	shown, rest := first(p, items, most)
	for _, item := range shown {
		p.WriteString("- " + item + "\n")
	}
	if rest > 0 {
		fmt.Fprintf(p, "- %d not shown\n", rest)
	}
	p.WriteString("\n")
}

var signs = map[string]string{"allowed": "✅", "applied": "✅", "superseded": "✅", "in-step": "✅", "blocked": "⛔", "error": "❌", "waiting": "⏳"}

func signed(word string) string {
	return strings.TrimSpace(signs[word] + " " + strings.ReplaceAll(word, "not-planned", "not planned"))
}

func (p *page) write(link string) {
	p.block("## plangate: %s", signed(p.Word()))
	var about []string
	if _, tally := p.tally(); tally != "" {
		about = append(about, "Stacks: "+tally)
	}
	if p.Change != "" {
		about = append(about, "change "+code(p.Change))
	}
	if p.ReviewID != "" {
		about = append(about, "review "+code(p.ReviewID))
	}
	if link != "" {
		about = append(about, "[log](<"+link+">)")
	}
	if about != nil {
		p.block("%s", strings.Join(about, " · "))
	}
	if p.Error != "" {
		p.block("%s", code(p.Error))
	}
	if p.Note != "" {
		p.block("%s", sentence(p.Note))
	}
	p.list("Destructive changes", p.destroyed, p.destroyers)
	p.list("In the way", p.denied, p.denials)
	p.wayOn()
	p.list("Left to other changes", p.each(func(s Stack) []string {
		if s.DeferredTo == "" {
			return nil
		}
		return []string{code(s.DeferredTo)}
	}), p.warnings)
	p.list("Approved beyond the review", p.each(func(s Stack) []string { return mapped(s.Unreviewed, code) }), p.denials)
	p.list("Warnings", p.warned, p.warnings)
	p.table()
	p.graph()
	p.folds()
	if p.cut {
		p.block("_Cut to fit. The job's log has the rest, and `plangate show STACK` prints a whole plan._")
	}
}

func mapped(items []string, f func(string) string) []string {
	var all []string
	for _, item := range items {
		all = append(all, f(item))
	}
	return all
}

// each returns the items of all stacks, each led by its stack's name.
func (p *page) each(items func(Stack) []string) (all []string) {
	for _, s := range p.Stacks {
		for _, item := range items(s) {
			if s.Stack != "" {
				item = code(s.Stack) + ": " + item
			}
			all = append(all, item)
		}
	}
	return all
}

func (p *page) destructive() []string {
	return p.each(func(s Stack) (items []string) {
		for _, c := range s.Expected() {
			if !c.Action.Destructive() {
				continue
			}
			item := fmt.Sprintf("**%s** %s", c.Action, code(c.Address))
			if c.Possible {
				item = "possibly " + item
			}
			if len(c.ForcedBy) > 0 {
				item += ", forced by " + code(strings.Join(c.ForcedBy, ", "))
			}
			if s.Preview != nil {
				item += " _(preview)_"
			}
			items = append(items, item)
		}
		return items
	})
}

// severity is a finding's, except that waiting for an upstream of the same run stands in nobody's way.
func (p *page) severity(s Stack, f policy.Finding) string {
	if f.Rule == policy.PendingUpstream && p.ordered(s) {
		return ""
	}
	return f.Severity
}

func (p *page) ordered(s Stack) bool {
	return len(s.WaitsOn) > 0 && !slices.ContainsFunc(s.WaitsOn, func(name string) bool {
		return !slices.ContainsFunc(p.Stacks, func(other Stack) bool { return other.Stack == name })
	})
}

func (p *page) findings(severity string) []string {
	return p.each(func(s Stack) (items []string) {
		if severity == policy.Deny {
			if s.Error != "" {
				items = append(items, "**error** "+code(s.Error))
			}
			for _, d := range s.Drift {
				items = append(items, "**"+d.Kind+"** "+code(d.Message))
			}
		}
		for _, f := range s.Findings {
			if p.severity(s, f) != severity {
				continue
			}
			item := "**" + sentence(f.Rule) + "** " + code(f.Message)
			for n, step := range f.Steps {
				item += fmt.Sprintf("\n  %d. %s: %s", n+1, sentence(step.Label), code(step.Command))
			}
			items = append(items, item)
		}
		return items
	})
}

func (p *page) table() {
	rows, rest := first(p, slices.DeleteFunc(slices.Clone(p.Stacks), func(s Stack) bool { return s.Stack == "" }), p.rows)
	if len(rows) == 0 {
		return
	}
	p.WriteString("### Stacks\n\n| Wave | Stack | Verdict | Changes |\n|--:|---|---|---|\n")
	for _, s := range rows {
		wave, changes := "", ""
		if s.Planned {
			wave, changes = fmt.Sprint(max(s.Wave, 1)), count(s)
		}
		fmt.Fprintf(p, "| %s | %s | %s | %s |\n", wave, code(strings.ReplaceAll(s.Stack, "|", `\u007c`)), signed(s.Word()), changes)
	}
	if rest > 0 {
		fmt.Fprintf(p, "| | %d not shown | | |\n", rest)
	}
	p.WriteString("\n")
}

// maxArrows keeps a graph within what the hosts draw and people can follow.
const maxArrows = 40

func (p *page) graph() {
	index := map[string]int{}
	for i, s := range p.Stacks {
		index[s.Stack] = i
	}
	var arrows []string
	linked := map[int]bool{}
	for to, s := range p.Stacks {
		for _, name := range s.Upstreams {
			if from, ok := index[name]; ok && from != to {
				arrows, linked[from], linked[to] = append(arrows, fmt.Sprintf("  n%d --> n%d", from, to)), true, true
			}
		}
	}
	if len(arrows) == 0 || len(arrows) > min(p.arrows, maxArrows) {
		return
	}
	lines := []string{"flowchart LR", "  classDef stopped stroke:#d1242f,stroke-width:2px"}
	for i, s := range p.Stacks {
		if linked[i] {
			class := map[Verdict]string{Blocked: ":::stopped", Error: ":::stopped"}[s.Verdict]
			lines = append(lines, fmt.Sprintf(`  n%d["%s<br>%s"]%s`, i, MermaidLabel(s.Stack), s.Word(), class))
		}
	}
	p.block("%s", fenced("mermaid", append(lines, arrows...)))
}

// folds writes what there is to know of each stack, folded.
func (p *page) folds() {
	stacks, _ := first(p, slices.DeleteFunc(slices.Clone(p.Stacks), func(s Stack) bool {
		return !s.Planned || len(s.Expected())+len(s.Outputs)+len(s.WaitsOn) == 0
	}), p.diffs)
	for _, s := range stacks {
		p.block("<details><summary>%s (%s)</summary>", htmlCode(cmp.Or(s.Stack, "plan")), count(s))
		if s.OfPreview {
			p.block("**Preview**, made on the outputs that its upstreams will have. It is never applied: the real plan is made after them, and held to this.")
		}
		if s.NoPreview != "" {
			p.block("No preview: %s", code(s.NoPreview))
		}
		if s.Later != nil {
			p.block("A stage. Left for later: %s", code(strings.Join(s.Later, ", ")))
		}
		if s.Note != "" {
			p.block("%s", sentence(s.Note))
		}
		waits, _ := first(p, slices.DeleteFunc(slices.Clone(s.Findings), func(f policy.Finding) bool { return p.severity(s, f) != "" }), p.diff/minDiff)
		for _, f := range waits {
			p.block("Waits: %s", code(f.Message))
		}
		lines, whole := p.diffOf[s.Stack].lines(p.diff)
		if p.cut = p.cut || !whole; len(lines) > 0 {
			p.block("%s", fenced("diff", lines))
		}
		p.block("</details>")
	}
}
