package review

import (
	"fmt"
	"slices"
	"strings"

	"plangate/internal/plan"
	"plangate/internal/secret"
)

var participles = map[plan.Action]string{
	plan.Create: "created", plan.Update: "updated", plan.Replace: "replaced", plan.Delete: "destroyed",
	plan.Forget: "forgotten", plan.Move: "moved", plan.Import: "imported", plan.Invoke: "invoked",
}

func (c change) phrase() string {
	participle, ok := participles[c.Action]
	switch {
	case !ok:
		return "will undergo " + string(c.Action)
	case c.Deposed != "":
		return fmt.Sprintf("will have its deposed object %s %s", c.Deposed, participle)
	}
	return "will be " + participle
}

// sentence says what a stray is. If one of its values is secret it shows none:
// the others are most likely that secret's former values. secrets has the sensitive keys, and unmarked
// the sensitive values that the nodes may hold without a mark.
func (s stray) sentence(secrets, unmarked *secret.Set, isNew bool) string {
	path := plan.MaskAddress(s.path, secrets)
	if containsSecret(unmarked, s.next.before, s.next.after, s.seen.after, s.seen.before) {
		return fmt.Sprintf("will change %s %s in a way that the review did not show", path, secret.Hidden)
	}
	switch {
	case isNew:
		now, then := contrast(s.next.after, s.seen.after)
		return fmt.Sprintf("will have %s = %s, but the review showed %s", path, now, then)
	case !s.seen.changes():
		was, now := contrast(s.next.before, s.next.after)
		return fmt.Sprintf("will change %s from %s to %s, which the review left alone", path, was, now)
	case same(s.next.after, s.seen.after):
		now, then := contrast(s.next.before, s.seen.before)
		return fmt.Sprintf("will change %s from %s, but the review showed it changing from %s", path, now, then)
	}
	now, then := contrast(s.next.after, s.seen.after)
	return fmt.Sprintf("will change %s to %s, but the review showed %s", path, now, then)
}

// describePrior names the value of a stray whose prior value is not the reviewed one.
func (s stray) describePrior(secrets, unmarked *secret.Set) string {
	if containsSecret(unmarked, s.next.before, s.next.after, s.seen.after, s.seen.before) {
		attribute, _, _ := strings.Cut(s.path, "[") // its keys may be secret too
		return fmt.Sprintf("%s %s, which has been changed outside plangate since the review", attribute, secret.Hidden)
	}
	now, then := contrast(s.next.before, s.seen.before)
	return fmt.Sprintf("%s = %s, which was %s in the review and has been changed outside plangate", plan.MaskAddress(s.path, secrets), now, then)
}

// containsSecret reports whether any of nodes is marked sensitive, or has one of secrets, which may be nil, in it.
func containsSecret(secrets *secret.Set, nodes ...*node) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool {
		return n.holds(func(n *node) bool { return n.Secret || secrets.IsIn(n.Text) }) || secrets.IsIn(n.String())
	})
}

// contrast returns two values shortened to where they begin to differ.
func contrast(a, b *node) (string, string) {
	const width, lead = 60, 20
	x, y := []rune(a.String()), []rune(b.String())
	start := 0
	for max(len(x), len(y)) > width && start+lead < min(len(x), len(y)) && slices.Equal(x[start:start+lead+1], y[start:start+lead+1]) {
		start++
	}
	cut := func(text []rune) string {
		end := min(len(text), start+width)
		return strings.Repeat("…", min(start, 1)) + string(text[start:end]) + strings.Repeat("…", min(len(text)-end, 1))
	}
	return cut(x), cut(y)
}
