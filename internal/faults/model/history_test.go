package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

type eventKind string

const (
	openEvent    eventKind = "open"    // opens a pull request with edits
	revertEvent  eventKind = "revert"  // opens a pull request that reverts revertedNumber
	pushEvent    eventKind = "push"    // pushes edits; with none, merges main into the branch
	planEvent    eventKind = "plan"    // runs the plan job of the current head, late or again
	approveEvent eventKind = "approve" // forge only
	dismissEvent eventKind = "dismiss" // forge only
	mergeEvent   eventKind = "merge"
	applyEvent   eventKind = "apply"  // runs the apply job, possibly again
	cancelEvent  eventKind = "cancel" // the apply job is not run after the last event
	hotfixEvent  eventKind = "hotfix" // applies edits with the bare engine
)

// An event whose precondition does not hold is skipped, so every subsequence of a history is valid.
type event struct {
	kind           eventKind
	number         int // of the pull request
	revertedNumber int
	edits          code

	skipsPlan         bool // open, revert, push: no plan job runs
	discardsEdits     bool // push: the earlier edits are removed
	isSquash          bool // merge
	isShallow         bool // apply: the clone has depth 1
	failsProvisioners bool // apply: every provisioner fails during this job
}

func (e event) String() string {
	words := []string{string(e.kind)}
	for _, part := range []struct {
		isPresent bool
		text      string
	}{
		{e.number > 0, fmt.Sprint("pr-", e.number)},
		{e.revertedNumber > 0, fmt.Sprintf("(reverts pr-%d)", e.revertedNumber)},
		{len(e.edits) > 0, e.edits.String()},
		{e.discardsEdits, "(discards the earlier edits)"},
		{e.skipsPlan, "(no plan job)"},
		{e.isSquash, "(squash)"},
		{e.isShallow, "(shallow clone)"},
		{e.failsProvisioners, "(provisioners fail)"},
	} {
		if part.isPresent {
			words = append(words, part.text)
		}
	}
	return strings.Join(words, " ")
}

// A history is the input of one simulation. After its events, each apply job that has neither
// exited 0 nor been cancelled runs, in merge order.
type history struct {
	estate      estate
	initialCode code
	events      []event

	usesForge    bool          // --request against testbed.Forge, instead of the plain commands
	clockSkew    time.Duration // the forge's clock minus the runner's
	plansHead    bool          // plan jobs check out the branch head instead of the test merge
	isBareDeploy bool          // initialCode is deployed by the bare engine, so the journal starts empty
}

func (h history) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "usesForge=%t clockSkew=%s plansHead=%t isBareDeploy=%t\n", h.usesForge, h.clockSkew, h.plansHead, h.isBareDeploy)
	for _, s := range h.estate {
		var values []string
		for _, k := range h.initialCode.listKeys() {
			if k.stack == s.name {
				values = append(values, h.initialCode[k])
			}
		}
		if values != nil || slices.ContainsFunc(h.events, func(e event) bool { return e.edits.hasStack(s.name) }) {
			fmt.Fprintf(&text, "stack %s: upstream=%q isTerragrunt=%t initial=%v\n", s.name, s.upstream, s.isTerragrunt, values)
		}
	}
	for i, e := range h.events {
		fmt.Fprintf(&text, "%2d. %s\n", i+1, e)
	}
	return text.String()
}

// listReductions returns the histories that are one step simpler than h, the largest steps first.
func (h history) listReductions() []history {
	var reductions []history
	add := func(isApplicable bool, reduce func(*history)) {
		if isApplicable {
			reduced := h
			reduced.events, reduced.estate = slices.Clone(h.events), slices.Clone(h.estate)
			reduce(&reduced)
			reductions = append(reductions, reduced)
		}
	}
	add(slices.ContainsFunc(h.estate, func(s stack) bool { return s.isTerragrunt }), func(r *history) {
		for i := range r.estate {
			r.estate[i].isTerragrunt = false
		}
	})
	for _, opening := range slices.Backward(h.events) {
		add(opening.kind == openEvent || opening.kind == revertEvent, func(r *history) {
			r.events = slices.DeleteFunc(r.events, func(e event) bool { return e.number == opening.number })
		})
	}
	for i, e := range slices.Backward(h.events) {
		add(e.kind != openEvent && e.kind != revertEvent, func(r *history) { r.events = slices.Delete(r.events, i, i+1) })
		add(e.skipsPlan || e.isSquash || e.isShallow || e.failsProvisioners || e.discardsEdits, func(r *history) {
			r.events[i] = event{kind: e.kind, number: e.number, revertedNumber: e.revertedNumber, edits: e.edits}
		})
		for _, k := range e.edits.listKeys() {
			add(len(e.edits) > 1, func(r *history) {
				r.events[i].edits = code{}
				for other, value := range e.edits {
					if other != k {
						r.events[i].edits[other] = value
					}
				}
			})
		}
	}
	add(h.clockSkew != 0 || h.plansHead || h.isBareDeploy, func(r *history) { r.clockSkew, r.plansHead, r.isBareDeploy = 0, false, false })
	return reductions
}

// shrinkHistory returns a reduction of h for which isFailing holds. It calls isFailing at most maxRuns times.
func shrinkHistory(h history, maxRuns int, isFailing func(history) bool) history {
	// After a successful reduction the search continues at the same index, and wraps around.
	reductions := h.listReductions()
	for index, rejectedCount := 0, 0; rejectedCount < len(reductions) && maxRuns > 0; maxRuns-- {
		if index %= len(reductions); isFailing(reductions[index]) {
			h = reductions[index]
			reductions, rejectedCount = h.listReductions(), 0
		} else {
			index, rejectedCount = index+1, rejectedCount+1
		}
	}
	return h
}
