package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"plangate/internal/plan"
)

// Word is the one word for what became of a stack.
func (s Stack) Word() string {
	switch {
	case s.Applied && s.Verdict == Allowed:
		return "applied"
	case s.Superseded:
		return "superseded"
	case s.DeferredTo != "":
		return "deferred"
	case s.Deleted && s.Verdict == Allowed:
		return "deleted"
	case s.Verdict == "" && len(s.Drift) > 0:
		return slices.MinFunc(s.Drift, func(a, b Drift) int { return slices.Index(words, a.Kind) - slices.Index(words, b.Kind) }).Kind
	case s.Verdict == "" && s.Drift != nil:
		return "in-step"
	}
	return cmp.Or(string(s.Verdict), s.Heading, "plan")
}

// count sums up what will happen to a stack.
func count(s Stack) string {
	switch {
	case s.Preview != nil && len(s.Preview) == 0:
		return "preview: no resource changes"
	case s.Preview != nil:
		return "preview: " + countChanges(s.Preview)
	case s.NoPreview != "" && len(s.Changes) > 0:
		return "no preview; so far " + countChanges(s.Changes)
	case s.NoPreview != "":
		return "no preview"
	case len(s.Changes) == 0 && len(s.Outputs) > 0:
		return "only outputs change"
	case s.Later != nil:
		return "stage: " + countChanges(s.Changes)
	}
	return cmp.Or(countChanges(s.Changes), "no changes")
}

func countChanges(changes []plan.Change) string {
	counts := map[plan.Action]int{}
	possible := 0
	for _, c := range changes {
		if c.Possible {
			possible++
		} else {
			counts[c.Action]++
		}
	}
	var parts []string
	unknown := len(changes) - possible
	for _, action := range plan.Actions {
		if unknown -= counts[action]; counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", counts[action], action))
		}
	}
	if unknown > 0 {
		parts = append(parts, fmt.Sprintf("%d unknown", unknown))
	}
	if possible > 0 {
		parts = append(parts, fmt.Sprintf("%d possibly to replace or delete", possible))
	}
	return strings.Join(parts, ", ")
}

// tally returns the worst of the stacks' words, and how many stacks have each.
func (r *Report) tally() (first, all string) {
	counts := map[string]int{}
	for _, s := range r.Stacks {
		counts[s.Word()]++
	}
	var parts []string
	for _, word := range words {
		if counts[word] > 0 {
			first, parts = cmp.Or(first, word), append(parts, fmt.Sprintf("%d %s", counts[word], word))
		}
	}
	return first, strings.Join(parts, ", ")
}
