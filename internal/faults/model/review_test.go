package model

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

type action string

const (
	createAction  action = "create"
	updateAction  action = "update"
	replaceAction action = "replace"
	deleteAction  action = "delete"
)

// A shownChange is what the plan text shows of one resource or output.
type shownChange struct {
	action                 action
	priorTokens, newTokens []string
	isUnknown              bool // the text does not show the whole new value
}

// A review is what a reviewer could know when a pull request was planned.
type review struct {
	changes map[key][]shownChange // a plan and a preview can both show a key
	code    code
	states  snapshot
}

var (
	resourceHeader  = regexp.MustCompile(`^  # \S*terraform_data\.(\w+) .*(created|updated|replaced|destroyed)`)
	attributeHeader = regexp.MustCompile(`^      [-+~ ] (\w+) += `)
	outputHeader    = regexp.MustCompile(`^  [-+~] (\w+) += `)
	actionsByVerb   = map[string]action{"created": createAction, "updated": updateAction, "replaced": replaceAction, "destroyed": deleteAction}
)

// addPlanText adds the changes in the engine's plan text for stackName.
func (r review) addPlanText(stackName, text string) {
	var current *shownChange
	isValueLine := false // the line is part of input, triggers_replace or an output
	addChange := func(name string, a action) {
		k := key{stackName, element(name)}
		r.changes[k] = append(r.changes[k], shownChange{action: a})
		current = &r.changes[k][len(r.changes[k])-1]
	}
	for line := range strings.Lines(text) {
		if match := resourceHeader.FindStringSubmatch(line); match != nil {
			addChange(match[1], actionsByVerb[match[2]])
			isValueLine = false
		} else if match := outputHeader.FindStringSubmatch(line); match != nil {
			addChange(match[1], updateAction)
			isValueLine = true
		} else if match := attributeHeader.FindStringSubmatch(line); match != nil {
			isValueLine = match[1] == "input" || match[1] == "triggers_replace"
		} else if !strings.HasPrefix(line, "        ") || strings.HasPrefix(line, "        #") {
			isValueLine = false
		}
		if isValueLine && current != nil {
			current.addLine(strings.TrimSpace(line))
		}
	}
}

func (c *shownChange) addLine(line string) {
	priorText, newText, hasArrow := strings.Cut(line, " -> ")
	if !hasArrow && !strings.HasPrefix(line, "-") {
		newText = line
	}
	if !strings.HasPrefix(line, "+") {
		c.priorTokens = append(c.priorTokens, findTokens(priorText)...)
	}
	c.newTokens = append(c.newTokens, findTokens(newText)...)
	c.isUnknown = c.isUnknown || strings.Contains(line, "(known after") || strings.Contains(line, "unchanged")
}

// listInputs returns the tokens from which k was computed at review time: the reviewed code, the stack's
// own server id, and the upstream output that k reads, both as deployed and as the review shows it will be.
func (r review) listInputs(e estate, k key) []string {
	texts := []string{r.code[k], r.states.resources[key{k.stack, serverElement}].id}
	upstreamKey := key{e.getStack(k.stack).upstream, upstreamElements[k.element]}
	texts = append(texts, r.states.outputs[upstreamKey])
	for _, c := range r.changes[upstreamKey] {
		texts = append(texts, c.newTokens...)
	}
	return findTokens(strings.Join(texts, " "))
}

// An appliedChange is the difference in one resource between two snapshots.
type appliedChange struct {
	key           key
	action        action
	prior, result resource
}

func listAppliedChanges(before, after snapshot) []appliedChange {
	all := maps.Clone(before.resources)
	maps.Copy(all, after.resources)
	var changes []appliedChange
	for k := range all {
		c := appliedChange{k, updateAction, before.resources[k], after.resources[k]}
		switch {
		case c.prior == c.result:
			continue
		case c.prior.id == "":
			c.action = createAction
		case c.result.id == "":
			c.action = deleteAction
		case c.prior.id != c.result.id:
			c.action = replaceAction
		}
		changes = append(changes, c)
	}
	slices.SortFunc(changes, func(a, b appliedChange) int { return compareKeys(a.key, b.key) })
	return changes
}
