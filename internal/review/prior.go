package review

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"plangate/internal/config"
	"plangate/internal/plan"
)

// getPrior returns the whole object that a replacement or deletion destroys.
// It is nil for a deletion in a review that an earlier release stored.
func (c change) getPrior() *node { return cmp.Or(c.Prior, c.Before) }

// DestroysOtherValuesThan reports whether r replaces or deletes an object that one of reviewed destroys with other values.
func (r *Review) DestroysOtherValuesThan(reviewed ...*Review) bool {
	destroyed := indexChanges(slices.DeleteFunc(slices.Clone(r.Changes), func(c change) bool { return !c.Action.Destructive() }))
	return slices.ContainsFunc(reviewed, func(seen *Review) bool {
		return slices.ContainsFunc(seen.Changes, func(then change) bool {
			now := destroyed[then.getIdentity()]
			return len(now) > 0 && then.Action.Destructive() && !same(now[0].getPrior(), then.getPrior())
		})
	})
}

// findDifferences returns the innermost members in which a and b differ. path is that of a and b, or "" for whole objects.
func findDifferences(path string, a, b *node) (found []stray) {
	switch {
	case same(a, b):
	case a.kind() == object && b.kind() == object && (path == "" || !a.Secret && !b.Secret):
		for _, name := range names(a, b) {
			inner := name
			if path != "" {
				inner = path + "[" + strconv.Quote(name) + "]"
			}
			found = append(found, findDifferences(inner, a.Fields[name], b.Fields[name])...)
		}
	case a.kind() == array && b.kind() == array && len(a.Items) == len(b.Items):
		for i := range a.Items {
			found = append(found, findDifferences(path+"["+strconv.Itoa(i)+"]", a.Items[i], b.Items[i])...)
		}
	default:
		return []stray{{path, span{before: a}, span{before: b}}}
	}
	return found
}

// recordDrift sets c.Drift. sensitive are the marks of c's prior value.
func (c *change) recordDrift(drift plan.Drift, sensitive jsontext.Value) {
	for _, difference := range findDifferences("", parse(drift.Refreshed), parse(drift.Stored)) {
		c.Drift = append(c.Drift, difference.path)
	}
	if c.Action == plan.Delete { // Terraform plans the deletion of a resource without code from its unrefreshed value
		c.Prior = mark(marked(drift.Refreshed, nil, drift.Sensitive), parse(sensitive), markSecret)
	}
}

// hasDrifted reports whether the refresh changed the value at path, a part of it, or a value that contains it.
func (c change) hasDrifted(path string) bool {
	return slices.ContainsFunc(c.Drift, func(drifted string) bool {
		return drifted == "" || drifted == path || strings.HasPrefix(drifted, path+"[") || strings.HasPrefix(path, drifted+"[")
	})
}

// isLeftByGate reports whether the prior value at path in next is one that an apply through the gate left.
func (j judge) isLeftByGate(next change, path string) bool {
	return j.History.IsStateFromGate && !next.hasDrifted(path)
}

// describeOverwrites returns a sentence for each of overwritten that may be a change made outside the gate.
func (j judge) describeOverwrites(next change, overwritten []stray) (sentences []string) {
	for _, s := range overwritten {
		isHidden := isUnknown(s.seen.after)
		// Only uncommitted edits or other variables make an apply of this very source leave another value. That is a hotfix too.
		mayBeHotfix := j.ignoresPriorValues && !j.resumed || j.hasReviewedSource && j.History.HasApplyOfSameCommit
		switch {
		case next.isOutput():
		case isHidden && mayBeHotfix:
			sentences = append(sentences, "will overwrite "+plan.MaskAddress(s.path, j.Secrets)+", which has changed since the review, with a value that the review could not show")
		case j.ignoresPriorValues, j.isLeftByGate(next, s.path):
		case isHidden && j.History.HasUnrecordedFailure && !next.hasDrifted(s.path): // that apply may have set it
		default:
			sentences = append(sentences, "will overwrite "+s.describePrior(j.Secrets, j.unmarkedSecrets))
		}
	}
	return sentences
}

// describeOtherObject returns how the object that next destroys differs from the reviewed one through a change made outside the gate.
func (j judge) describeOtherObject(next, seen change) (sentences []string) {
	findUnreviewed := func(now, then *node) []stray {
		return slices.DeleteFunc(findDifferences("", now, then), func(s stray) bool { return j.isLeftByGate(next, s.path) })
	}
	now, then := next.getPrior(), seen.getPrior()
	if then == nil || findUnreviewed(now, then) == nil {
		return nil
	}
	block := plan.Block(next.Address)
	steps := strings.Split(block, ".")
	if j.GetSchema != nil && len(steps) > 1 {
		// Of a replacement the code tells which optional attributes are left to the provider. A deleted object may have no code.
		isUnconfigured := func(name string) bool {
			_, isConfigured := j.code[config.ArgumentOf(block, name)]
			return next.Action == plan.Replace && !isConfigured
		}
		schema := j.GetSchema(steps[len(steps)-2])
		now, then = removeComputed(now, schema, isUnconfigured), removeComputed(then, schema, isUnconfigured)
	}
	for _, s := range findUnreviewed(now, then) {
		if s.path == "id" {
			return []string{next.phrase() + ", but is another object than in the review: " + s.describePrior(j.Secrets, j.unmarkedSecrets)}
		}
		sentences = append(sentences, next.phrase()+" with "+s.describePrior(j.Secrets, j.unmarkedSecrets))
	}
	return sentences
}

// removeComputed returns the object n without the attributes that only its provider sets, other than the id.
// isUnconfigured says which optional attributes are among them. It is nil in a nested block.
func removeComputed(n *node, schema *tfjson.SchemaBlock, isUnconfigured func(name string) bool) *node {
	if schema == nil || n.kind() != object {
		return n
	}
	kept := *n
	kept.Fields = map[string]*node{}
	for name, field := range n.Fields {
		attribute, nested := schema.Attributes[name], schema.NestedBlocks[name]
		isTopLevel := isUnconfigured != nil
		switch {
		case isTopLevel && name == "id":
		case attribute != nil && attribute.Computed && (!attribute.Optional || isTopLevel && isUnconfigured(name)):
			continue
		case attribute != nil && attribute.AttributeNestedType != nil:
			nestedType := attribute.AttributeNestedType
			field = removeComputedInMembers(field, nestedType.NestingMode, &tfjson.SchemaBlock{Attributes: nestedType.Attributes})
		case nested != nil:
			field = removeComputedInMembers(field, nested.NestingMode, nested.Block)
		}
		kept.Fields[name] = field
	}
	return &kept
}

func removeComputedInMembers(n *node, mode tfjson.SchemaNestingMode, schema *tfjson.SchemaBlock) *node {
	if n.unset() || mode == tfjson.SchemaNestingModeSingle || mode == tfjson.SchemaNestingModeGroup {
		return removeComputed(n, schema, nil)
	}
	kept := *n
	kept.Fields, kept.Items = map[string]*node{}, nil
	for key, member := range n.Fields {
		kept.Fields[key] = removeComputed(member, schema, nil)
	}
	for _, item := range n.Items {
		kept.Items = append(kept.Items, removeComputed(item, schema, nil))
	}
	if mode == tfjson.SchemaNestingModeSet { // the removed attributes took part in the order
		slices.SortFunc(kept.Items, func(a, b *node) int { return cmp.Compare(a.String(), b.String()) })
	}
	return &kept
}

// findOrigin returns the reviewed creation or replacement whose failure left the tainted or deposed object of next.
func findOrigin(next change, shown map[identity][]change, history History) (origin change, found bool) {
	isDeposed := next.Action == plan.Delete && next.Deposed != "" && len(shown[next.getIdentity()]) == 0
	isTainted := next.Action == plan.Replace && next.Tainted && !next.Forgets
	if !history.IsStateFromOwnFailure || !isDeposed && !isTainted {
		return change{}, false
	}
	for _, seen := range shown[identity{address: next.Address}] {
		isReviewedObject := same(next.Before, seen.Before) || !seen.Before.fields()["id"].unset() && same(next.Before.fields()["id"], seen.Before.fields()["id"])
		if seen.Action == plan.Create || seen.Action == plan.Replace && !seen.Forgets && (isDeposed || !isReviewedObject) {
			return seen, true
		}
	}
	return change{}, false
}

// MarkLeftovers returns changes, which are those of next, with Leftover set in each that
// only removes what this change's own failed apply of one of reviewed left.
func MarkLeftovers(changes []plan.Change, next *Review, history History, reviewed ...*Review) []plan.Change {
	leftovers := map[identity]bool{}
	for _, seen := range reviewed {
		shown := indexChanges(seen.Changes)
		for _, c := range next.Changes {
			if _, found := findOrigin(c, shown, history); found {
				leftovers[c.getIdentity()] = true
			}
		}
	}
	changes = slices.Clone(changes)
	for i, c := range changes {
		changes[i].Leftover = leftovers[identity{c.Address, c.Deposed}]
	}
	return changes
}
