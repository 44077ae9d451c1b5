package review

import (
	"regexp"
	"slices"

	"plangate/internal/config"
	"plangate/internal/plan"
)

func isTimestamped(n *node) bool { return n != nil && n.Timestamped }

// dateOrTime matches the usual results of formatdate.
var dateOrTime = regexp.MustCompile(`20\d\d([-/._]?[01]\d[-/._]?[0-3]\d([-T_ ]?[0-2]\d([-:]?[0-5]\d){1,2})?)|[0-2]\d:[0-5]\d(:[0-5]\d)?` +
	`|((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*, )?[0-3]?\d[- ](Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*[- ]20\d\d`)

// hasOtherTimes reports whether a date or time may come from the part of the code at key, or from one of references.
func (r *inputRecorder) hasOtherTimes(key string, references []config.Reference) bool {
	for _, p := range selectReachable(r.code, []string{key}) {
		if len(p.Files)+len(p.ExternalFiles) > 0 || dateOrTime.MatchString(p.Form.String()) {
			return true
		}
	}
	return slices.ContainsFunc(references, func(reference config.Reference) bool {
		return dateOrTime.MatchString(selectPaths(r.loadSource(reference.Source), [][]string{reference.Path}).String())
	})
}

// changesOnlyTime reports whether the value is computed from plantimestamp(), and nothing in it changes but dates and times.
// Such a change needs no review to compare it with.
func (s span) changesOnlyTime() bool {
	if s.after == nil || !s.after.HasOnlyPlanTimes {
		return false
	}
	mask := rewriter{text: func(text string) string { return dateOrTime.ReplaceAllString(text, "<time>") }}
	return same(mask.node(s.before), mask.node(s.after))
}

// updatesOnlyTime reports whether c is an update that changes nothing but timestamps, and attributes that the provider computes.
func (j judge) updatesOnlyTime(c change) bool {
	if c.Action != plan.Update || c.Previous != "" || c.Imported != nil || !c.After.holds(isTimestamped) {
		return false
	}
	for _, name := range names(c.Before, c.After) {
		field := span{c.Before, c.After}.field(name)
		if _, isConfigured := j.code[config.ArgumentOf(plan.Block(c.Address), name)]; !isConfigured && isUnknown(field.after) {
			continue
		}
		if new(comparison).strays(name, field, span{}) != nil {
			return false
		}
	}
	return true
}
