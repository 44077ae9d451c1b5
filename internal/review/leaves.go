package review

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// A span is what a plan does at one place in a value.
type span struct{ before, after *node }

func (s span) changes() bool { return !same(s.before, s.after) }

func (s span) field(name string) span {
	return span{s.before.fields()[name], s.after.fields()[name]}
}

func (s span) item(i int) span { return span{s.before.Items[i], s.after.Items[i]} }

// A stray is a change of a value that the review did not show.
type stray struct {
	path       string
	next, seen span
}

// A comparison holds one attribute of a new plan against the review.
type comparison struct {
	// assumed means that values alone could not settle it: one was unknown or timestamped in
	// the review, or an array in another order was taken for a set.
	assumed bool
	// overwritten are the leaves that change as reviewed, but from another prior value, which may be a hotfix.
	overwritten []stray
}

// comparePriorValues notes the leaf at path if its prior value is not the reviewed one.
func (c *comparison) comparePriorValues(path string, next, seen span) {
	if !same(next.before, seen.before) {
		c.overwritten = append(c.overwritten, stray{path, next, seen})
	}
}

// strays returns the leaves that next changes and seen did not show as changing that way.
func (c *comparison) strays(path string, next, seen span) (found []stray) {
	switch shape := shared(next, seen); {
	case !next.changes(), next.changesOnlyTime():
		return nil
	case isUnknown(seen.after), isTimestamped(seen.after) && isTimestamped(next.after):
		c.assumed = true
		c.comparePriorValues(path, next, seen)
		return nil
	case shape == object:
		for _, name := range names(next.before, next.after) {
			found = append(found, c.strays(path+"["+strconv.Quote(name)+"]", next.field(name), seen.field(name))...)
		}
	case shape == array && !c.itemsShown(next, seen):
		if !editedInPlace(next, seen) {
			return []stray{{path, next, seen}}
		}
		for i := range next.after.Items {
			found = append(found, c.strays(path+"["+strconv.Itoa(i)+"]", next.item(i), seen.item(i))...)
		}
	case shape != array && (!seen.changes() || !c.fits(next.after, seen.after)):
		return []stray{{path, next, seen}}
	case shape != array:
		c.comparePriorValues(path, next, seen)
	}
	if found != nil && slices.ContainsFunc([]*node{next.before, next.after, seen.before, seen.after}, isSecret) {
		return []stray{{path, next, seen}} // its keys are secret too
	}
	return found
}

// differences is strays for a new object, in which a value that is left out differs too.
func (c *comparison) differences(path string, next, seen *node) (found []stray) {
	if c.fits(next, seen) {
		return nil
	}
	if next.kind() == object && seen.kind() == object && !next.Secret && !seen.Secret {
		for _, name := range names(next, seen) {
			found = append(found, c.differences(path+"["+strconv.Quote(name)+"]", next.Fields[name], seen.Fields[name])...)
		}
	}
	if found == nil {
		return []stray{{path, span{after: next}, span{after: seen}}}
	}
	return found
}

// shared returns the kind of collection that can be compared member by member, if there is one.
func shared(next, seen span) kind {
	model := next.after
	if model.unset() {
		model = next.before
	}
	for _, n := range []*node{next.before, next.after, seen.after} {
		if !n.unset() && (n.Kind != model.kind() || n.Text != model.Text) {
			return absent
		}
	}
	// A collection that appears or goes is a change even if it has no members, and a new document is one value.
	hollow := len(model.fields())+len(model.items()) == 0 && (next.before.unset() || next.after.unset())
	if model.kind() != object && model.kind() != array || hollow || model.Quoted && (next.before.unset() || next.after.unset()) {
		return absent
	}
	return model.Kind
}

// fits reports whether all of a value is what the review showed.
func (c *comparison) fits(next, seen *node) bool {
	switch {
	case isUnknown(seen), isTimestamped(seen) && isTimestamped(next):
		c.assumed = true
		return true
	case !alike(next, seen, c.fits):
		return false
	case slices.EqualFunc(next.items(), seen.items(), c.fits):
		return true
	case len(next.items()) != len(seen.items()) || next.kind() != array || !mayReorder(next, seen):
		return false
	}
	c.assumed = true
	return !slices.Contains(c.match(next.Items, seen.Items), none)
}

// editedInPlace reports whether two changes of an array can be compared index by index.
// They cannot if next brings back an element that the review left alone: that undoes a hotfix.
func editedInPlace(next, seen span) bool {
	for _, n := range []*node{next.before, seen.before, seen.after} {
		if n.kind() != array || len(n.Items) != len(next.after.items()) {
			return false
		}
	}
	now, then := editOf(next), editOf(seen)
	restored := pair(pick(next.after, now.added), pick(seen.after, then.kept), same)
	return !slices.ContainsFunc(restored, func(i int) bool { return i != none })
}

// An edit is the change of an array as elements that stay, come and go. Each is an index.
type edit struct {
	kept, added []int // in after
	removed     []int // in before
	reorders    bool
}

func editOf(s span) (e edit) {
	stays, last := make([]bool, len(s.before.items())), none
	for i, was := range pair(s.after.items(), s.before.items(), same) {
		if was == none {
			e.added = append(e.added, i)
			continue
		}
		e.kept, e.reorders, stays[was], last = append(e.kept, i), e.reorders || was < last, true, was
	}
	for i, stays := range stays {
		if !stays {
			e.removed = append(e.removed, i)
		}
	}
	return e
}

// itemsShown reports whether the review showed each element that next adds or
// removes, in the same place. Others may have come and gone since.
func (c *comparison) itemsShown(next, seen span) bool {
	now, then := editOf(next), editOf(seen)
	added := c.match(pick(next.after, now.added), pick(seen.after, then.added))
	removed := pair(pick(next.before, now.removed), pick(seen.before, then.removed), same)
	switch {
	case slices.Contains(added, none), slices.Contains(removed, none):
		return false
	case now.reorders:
		return then.reorders && c.fits(next.after, seen.after)
	case len(removed) > 0 && len(added) < len(then.added):
		// An element may not go without the one that was to take its place.
		if present(c.match(next.after.items(), pick(seen.after, then.added))) < len(then.added) {
			return false
		}
	}

	// at gives each element's index in the review.
	at := slices.Repeat([]int{none}, len(next.after.items()))
	for i, j := range pair(pick(next.after, now.kept), pick(seen.after, then.kept), same) {
		if j != none {
			at[now.kept[i]] = then.kept[j]
		}
	}
	for i, j := range added {
		at[now.added[i]] = then.added[j]
	}
	if inPlace(at, now.added) {
		return true
	}
	c.assumed = true
	return mayReorder(next.after, seen.after)
}

// inPlace reports whether each added element has the same others before and after it as in the review.
func inPlace(at, added []int) bool {
	highest, lowest := make([]int, len(at)+1), make([]int, len(at)+1) // before i; from i on
	highest[0], lowest[len(at)] = none, math.MaxInt
	for i := range at {
		highest[i+1] = max(highest[i], at[i])
		j := len(at) - 1 - i
		if lowest[j] = lowest[j+1]; at[j] != none {
			lowest[j] = min(lowest[j], at[j])
		}
	}
	return !slices.ContainsFunc(added, func(i int) bool { return highest[i] > at[i] || lowest[i] < at[i] })
}

// none is the index of an element that has no partner.
const none = -1

func present(indexes []int) int {
	return len(slices.DeleteFunc(indexes, func(i int) bool { return i == none }))
}

func pick(n *node, indexes []int) []*node {
	items := make([]*node, len(indexes))
	for i, index := range indexes {
		items[i] = n.Items[index]
	}
	return items
}

// pair gives each of these the index of a partner of its own among those that read the same.
func pair(these, those []*node, equal func(a, b *node) bool) []int {
	key := func(n *node) string {
		if n.empty() {
			return ""
		}
		return n.String()
	}
	free := map[string][]int{}
	for i, n := range those {
		k := key(n)
		free[k] = append(free[k], i)
	}
	partners := slices.Repeat([]int{none}, len(these))
	for i, n := range these {
		if k := key(n); len(free[k]) > 0 && equal(n, those[free[k][0]]) {
			partners[i], free[k] = free[k][0], free[k][1:]
		}
	}
	return partners
}

// match is pair for elements that need only fit the reviewed ones.
func (c *comparison) match(next, seen []*node) []int {
	partners := make([]int, len(next))
	if slices.EqualFunc(next, seen, c.fits) {
		for i := range partners {
			partners[i] = i
		}
		return partners
	}
	partners = pair(next, seen, c.fits)
	taken := make([]bool, len(seen)+1)
	for _, j := range partners {
		taken[j+1] = true
	}
	var free []int
	for j, n := range seen {
		// Only an unknown or a reordered set fits without reading the same.
		if !taken[j+1] && n.holds(func(n *node) bool { return isUnknown(n) || n.Kind == scalar || n.Rewritten }) {
			free = append(free, j)
		}
	}
	// What is wholly unknown fits anything, so it goes last.
	slices.SortStableFunc(free, func(i, j int) int { return cmp.Compare(wildness(seen[i]), wildness(seen[j])) })
	for i, n := range next {
		if partners[i] != none {
			continue
		}
		if k := slices.IndexFunc(free, func(j int) bool { return c.fits(n, seen[j]) }); k >= 0 {
			partners[i] = free[k]
			copy(free[1:], free[:k])
			free = free[1:]
		}
	}
	return partners
}

func wildness(n *node) int {
	if isUnknown(n) {
		return 1
	}
	return 0
}
