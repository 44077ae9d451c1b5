package report

import (
	"fmt"
	"regexp"
	"strings"

	"plangate/internal/diff"
)

var (
	// The engine's text between these is its diff; the rest is progress and a legend.
	diffStart = regexp.MustCompile(`(?m)^(?:\S+ (?:will perform|planned) the following actions.*\n|(Changes to Outputs:))`)
	diffEnd   = regexp.MustCompile(`(?m)^(?:─{10}|Saved the plan to|Warning: |You can apply this plan)`)

	destructiveHeader = regexp.MustCompile(`(?:be destroyed|be replaced)`)
)

// A stackDiff is the text of a stack's changes, one object at a time.
type stackDiff struct {
	objects []string
	size    int
	urgent  []string // the same, with the destructive ones first
}

func buildStackDiff(s Stack) (d stackDiff) {
	sections := splitEngineText(s.PlanText)
	if s.Diff != nil {
		sections = s.Diff.RenderSections()
	}
	if sections == nil {
		for _, c := range s.Expected() {
			sections = append(sections, diff.Section{Text: fmt.Sprintf("  # %s: %s\n", Plain(c.Address), c.Action)})
		}
	}
	var others []string
	for i, section := range sections {
		if i == len(sections)-1 {
			section.Text = strings.TrimRight(section.Text, "\n") + "\n"
		}
		if d.objects, d.size = append(d.objects, section.Text), d.size+len(section.Text); section.IsDestructive {
			d.urgent = append(d.urgent, section.Text)
		} else {
			others = append(others, section.Text)
		}
	}
	d.urgent = append(d.urgent, others...)
	return d
}

// splitEngineText returns the objects in the engine's own diff, which is all that an earlier release stored.
func splitEngineText(text string) (sections []diff.Section) {
	start := diffStart.FindStringSubmatchIndex(text)
	if start == nil {
		return nil
	}
	if start[2] >= 0 {
		text = text[start[2]:]
	} else {
		text = text[start[1]:]
	}
	if end := diffEnd.FindStringIndex(text); end != nil {
		text = text[:end[0]]
	}
	for _, object := range strings.SplitAfter(strings.Trim(text, "\n"), "\n    }\n\n") {
		header, _, _ := strings.Cut(object, "\n")
		sections = append(sections, diff.Section{Text: object, IsDestructive: destructiveHeader.MatchString(header)})
	}
	return sections
}

// lines returns those of a diff block of about size bytes, and whether they are all.
func (d stackDiff) lines(size int) (lines []string, whole bool) {
	objects := d.objects
	if d.size > size {
		objects = d.urgent
	}
	for _, object := range objects {
		for line := range strings.Lines(object) {
			if size -= len(line); size < 0 {
				return append(lines, "  ... cut to fit"), false
			}
			lines = append(lines, signFirst(strings.TrimRight(line, "\r\n")))
		}
	}
	return lines, true
}

// signFirst moves a line's sign to the first column, where the hosts colour by it.
func signFirst(line string) string {
	text := strings.TrimLeft(line, " ")
	if len(text) < 2 || text[1] != ' ' || !strings.ContainsAny(text[:1], "+-~") {
		return line
	}
	return strings.Replace(text[:1], "~", "!", 1) + line[:len(line)-len(text)] + text[1:]
}
