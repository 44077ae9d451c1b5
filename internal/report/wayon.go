package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"plangate/internal/allowance"
	"plangate/internal/policy"
)

// maxFlags is the most allowances that the terminal repeats as lines for the description.
const maxFlags = 200

// allowing returns apply with the flags of all the findings, or "" if they have none.
func allowing(apply string, findings []policy.Finding) string {
	var flags []string
	for _, f := range findings {
		if f.Allow != "" {
			flags = append(flags, f.Allow)
		}
	}
	if flags == nil {
		return ""
	}
	return apply + " " + strings.Join(slices.Compact(flags), " ")
}

// allowLine returns the description's form of a finding's flag, or "" if it has none.
func allowLine(f policy.Finding) string {
	if words, _ := shellwords.Parse(f.Allow); len(words) == 2 {
		if kind, ok := strings.CutPrefix(words[0], "--allow-"); ok && kind != "" {
			return allowance.Allowance{Kind: allowance.Kind(kind), Pattern: words[1]}.Line()
		}
	}
	return ""
}

func (r *Report) allowLines() (lines []string) {
	for _, s := range r.Stacks {
		for _, f := range s.Findings {
			if line := allowLine(f); line != "" {
				lines = append(lines, line)
			}
		}
	}
	return slices.Compact(lines)
}

func (p *page) nextCommands() (commands []string) {
	seen := map[string]bool{"": true}
	add := func(command string) {
		if !seen[command] {
			commands, seen[command] = append(commands, command), true
		}
	}
	var unflagged []policy.Finding
	apply, approval := p.Apply, p.NeedsApproval()
	for _, s := range p.Stacks {
		for _, f := range s.Findings {
			covered := onlyAllow(f) && (approval || p.InRequest && allowLine(f) != "")
			switch {
			case p.severity(s, f) != policy.Deny || covered:
			case onlyAllow(f): // the apply needs all their flags at once
				unflagged, apply = append(unflagged, f), cmp.Or(apply, s.Apply)
			default:
				add(f.Next)
			}
		}
		if s.Verdict == Error {
			add(s.Next)
		}
	}
	add(allowing(apply, unflagged))
	return commands
}

func (p *page) wayOn() {
	offer := func(lead, language string, lines []string) {
		if shown, _ := first(p, lines, p.commands); len(shown) > 0 {
			p.block("%s\n\n%s", lead, fenced(language, shown))
		}
	}
	if p.InRequest {
		offer("If that is meant, add to the request's description:", "text", p.allows)
	}
	if p.NeedsApproval() {
		offer("If that is meant, approve review "+code(p.ReviewID)+" in the pipeline, or run:", "sh", []string{p.Apply + " --approve " + p.ReviewID})
	}
	offer("To go on:", "sh", p.next)
}
