package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

type oracle string

const (
	completeOracle  oracle = "complete"   // after the last job, a bare plan of each stack is empty
	reviewedOracle  oracle = "reviewed"   // each applied value was shown, or was computed from reviewed inputs
	nextStepsOracle oracle = "next-steps" // the printed next steps end at exit code 0
	unrelatedOracle oracle = "unrelated"  // a pull request needs no approval because of an unrelated one
	orderedOracle   oracle = "ordered"    // a late job never takes a stack back to older code
)

var allOracles = []oracle{completeOracle, reviewedOracle, nextStepsOracle, unrelatedOracle, orderedOracle}

// A reviewScope is everything that a pull request's jobs may apply.
type reviewScope struct {
	estate     estate
	reviews    []review
	createdIDs []string // of the resources that its own jobs created
}

// checkChange returns an error unless one of the reviews covers c.
func (s reviewScope) checkChange(c appliedChange) error {
	priorTokens := findTokens(c.prior.value)
	isOwnTaint := c.prior.isTainted && slices.Contains(s.createdIDs, c.prior.id)
	cause := "the review does not show that action"
	for _, r := range s.reviews {
		for _, shown := range r.changes[c.key] {
			isActionShown := shown.action == c.action || shown.action != deleteAction && (c.action == updateAction || c.action == createAction) ||
				c.action == replaceAction && isOwnTaint
			if !isActionShown {
				continue
			}
			permittedTokens := slices.Concat(shown.newTokens, priorTokens)
			if shown.isUnknown {
				permittedTokens = slices.Concat(permittedTokens, r.listInputs(s.estate, c.key), s.createdIDs)
			}
			if token := findMissingToken(c.result.value, permittedTokens); token != "" {
				cause = token + " is neither shown nor a reviewed input"
			} else if strings.HasPrefix(c.prior.value, "hotfix-") && !slices.Contains(shown.priorTokens, c.prior.value) {
				cause = "the review does not show the hotfix"
			} else {
				return nil
			}
		}
	}
	return fmt.Errorf("%s %s, from %q to %q: %s", c.action, c.key, c.prior.value, c.result.value, cause)
}

// checkProvisionerRun returns an error unless one of the reviews shows the hook and has its arguments as inputs.
func (s reviewScope) checkProvisionerRun(run provisionerRun) error {
	k := key{run.stack, hookElement}
	for _, r := range s.reviews {
		if r.changes[k] != nil && findMissingToken(run.arguments, r.listInputs(s.estate, k)) == "" {
			return nil
		}
	}
	return fmt.Errorf("the provisioner of %s ran with %q, which are not reviewed inputs", k, run.arguments)
}

// findMissingToken returns the first token of text that is not in tokens, or "".
func findMissingToken(text string, tokens []string) string {
	for _, token := range findTokens(text) {
		if !slices.Contains(tokens, token) {
			return token
		}
	}
	return ""
}

// getDeployedValue returns the value of element e that the states hold, without brokenSuffix, or "".
func (s snapshot) getDeployedValue(stackName string, e element) string {
	text := s.resources[key{stackName, e}].value
	switch e {
	case cidrElement, relayElement:
		text = s.outputs[key{stackName, cidrElement}]
	case tagElement:
		text = s.resources[key{stackName, moduleElement}].value
	}
	for _, token := range findTokens(text) {
		if strings.HasPrefix(token, string(e)+"-") {
			return token
		}
	}
	return ""
}

// checkOrder returns an error if a job changed an element of s from its value in newerCommits[0], which is the
// newest commit of main that was applied to s, to a value that neither that commit nor a later one has.
func checkOrder(s stack, newerCommits []commit, before, after snapshot) error {
	for _, k := range append(listEditableKeys(s), tagKey) {
		priorValue, newValue := before.getDeployedValue(s.name, k.element), after.getDeployedValue(s.name, k.element)
		if priorValue == newValue || k == tagKey && (priorValue == "" || newValue == "") {
			continue
		}
		hasValue := func(c commit, value string) bool { return strings.TrimSuffix(c.code[k], brokenSuffix) == value }
		if hasValue(newerCommits[0], priorValue) && !slices.ContainsFunc(newerCommits, func(c commit) bool { return hasValue(c, newValue) }) {
			return fmt.Errorf("%s of %s went back from %q to %q", k.element, s.name, priorValue, newValue)
		}
	}
	return nil
}

// A footprint is a set of resources and outputs.
type footprint map[key]bool

// computeFootprint returns keys and everything in c that is computed from them, transitively.
func (e estate) computeFootprint(c code, keys footprint) footprint {
	result := footprint{}
	for queue := slices.Collect(maps.Keys(keys)); len(queue) > 0; queue = queue[1:] {
		if k := queue[0]; !result[k] {
			result[k] = true
			queue = append(queue, e.listDependents(c, k)...)
		}
	}
	return result
}

// areRelated defines "unrelated" for unrelatedOracle. A pull request's footprint contains what it edits, what its
// review shows, what its jobs changed, and everything computed from those, in any commit and through hidden inputs too.
// Two pull requests are unrelated if
//   - their footprints have no stack in common, in whatever order their jobs run; or
//   - their footprints have no resource or output in common, and isInMergeOrder: the earlier one's job exited 0 before the later one's started.
func areRelated(a, b footprint, isInMergeOrder bool) bool {
	for keyA := range a {
		for keyB := range b {
			if keyA == keyB || keyA.stack == keyB.stack && !isInMergeOrder {
				return true
			}
		}
	}
	return false
}

// An approvalCause is why an apply job may need an approval. The first that applies is reported.
type approvalCause string

const (
	unplannedCause  approvalCause = "unplanned push"
	unapprovedCause approvalCause = "edit after the approval"
	hotfixCause     approvalCause = "hotfix"
	relatedCause    approvalCause = "related pull request"
	noCause         approvalCause = "no cause" // violates unrelatedOracle
)

// findApprovalCause returns what justifies an approval in the apply job of r. Another pull request counts only if it
// differs from what r's reviewed plan saw: it is in r's merge commit and was not in the planned commit, or its job
// has changed a state or first exited 0 since that plan.
func (s *simulation) findApprovalCause(r *pullRequest) approvalCause {
	plan := r.getReviewedPlan()
	switch {
	case r.lastPlan == nil || !maps.Equal(r.lastPlan.edits, r.edits):
		return unplannedCause
	case plan == nil || !maps.Equal(plan.edits, r.edits):
		return unapprovedCause
	}
	own := s.estate.computeFootprint(s.everyElement, r.touchedKeys)
	for k, h := range s.hotfixes {
		if h.time > plan.time && areRelated(own, footprint{k: true}, false) {
			return hotfixCause
		}
	}
	for _, other := range s.mergedRequests {
		isEarlier := other.mainIndex < r.mainIndex
		isConcurrent := isEarlier && other.mainIndex > plan.mainIndex || other.lastApplyTime > plan.time
		if other != r && isConcurrent && areRelated(own, s.estate.computeFootprint(s.everyElement, other.touchedKeys), isEarlier && other.hasSucceeded) {
			return relatedCause
		}
	}
	return noCause
}

// isExemptFromCompleteness reports whether a job that never exited 0 explains a non-empty plan of st:
//   - the last apply of st, or of a stack upstream of it, failed;
//   - that job's pull request edits st, and no commit that contains it was applied to st; or
//   - that job never ran, it has a plan for st, and another job reported that it leaves st to another change.
func (s *simulation) isExemptFromCompleteness(st stack) bool {
	for name := st.name; name != ""; name = s.estate.getStack(name).upstream {
		if s.states.resources[key{name, hookElement}].isTainted {
			return true
		}
	}
	return slices.ContainsFunc(s.mergedRequests, func(r *pullRequest) bool {
		editsStack := slices.ContainsFunc(r.edits.listKeys(), func(k key) bool {
			return k.stack == st.name || k == tagKey && s.getMain().code[key{st.name, moduleElement}] != ""
		})
		isDelegated := r.jobCount == 0 && s.delegatedStacks[st.name] && r.lastPlan != nil && slices.Contains(r.lastPlan.stacks, st.name)
		return !r.hasSucceeded && (editsStack && s.appliedIndexes[st.name] < r.mainIndex || isDelegated)
	})
}

// checkCompleteness plans every stack of main with the bare engine. A hotfix may remain if the code still has
// the value that the hotfix overwrote, since then no merged edit is missing.
func (s *simulation) checkCompleteness() {
	main := s.getMain()
	directory := s.createClone(main, true)
	for _, st := range s.estate {
		if !main.code.hasStack(st.name) {
			continue
		}
		if s.isExemptFromCompleteness(st) {
			s.counts["stacks exempt from the bare plan"]++
			continue
		}
		s.counts["stacks with a bare plan"]++
		result := s.runEngine(directory, st, "plan -no-color -lock=false -detailed-exitcode")
		if result.exitCode == 0 {
			continue
		}
		remaining := review{changes: map[key][]shownChange{}}
		if remaining.addPlanText(st.name, result.stdout); result.exitCode != 2 || len(remaining.changes) == 0 {
			s.t.Fatalf("bare plan of %s: exit code %d\n%s%s\n%s", st.name, result.exitCode, result.stdout, result.stderr, &s.transcript)
		}
		for _, k := range slices.SortedFunc(maps.Keys(remaining.changes), compareKeys) {
			changes := remaining.changes[k]
			if h, isHotfixed := s.hotfixes[k]; !isHotfixed || s.states.resources[k].value != h.value || main.code[k] != h.overwrittenValue {
				s.addFailure(completeOracle, "a bare plan would %s %s, from %v to %v", changes[0].action, k, changes[0].priorTokens, changes[0].newTokens)
			}
		}
	}
}
