package model

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"plangate/internal/testbed"
)

// A simulation runs one history. Its times are event numbers.
type simulation struct {
	*fixture
	history history
	forge   *testbed.Forge // nil with the plain commands
	time    int

	mainCommits    []commit // first-parent history, oldest first
	everyElement   code     // the union of all commits
	requests       map[int]*pullRequest
	mergedRequests []*pullRequest

	states          snapshot
	hotfixes        map[key]hotfix
	appliedIndexes  map[string]int  // for each stack, the highest index in mainCommits that a job applied to it
	delegatedStacks map[string]bool // stacks that a job left to another change

	failures   map[oracle]string // the first of each oracle
	counts     map[string]int
	transcript strings.Builder
}

type pullRequest struct {
	number      int
	head        commit
	baseIndex   int  // in mainCommits, of the merge base
	edits       code // relative to the merge base
	touchedKeys footprint
	allowFlags  []string

	lastPlan     *planRun
	hasApproval  bool // a dismissed approval counts
	approvedPlan *planRun

	mainIndex     int // in mainCommits, of its merge commit; 0 while it is open
	jobCount      int
	lastApplyTime int
	hasSucceeded  bool
	isCancelled   bool
	laterReviews  []review // what was shown when a next step was approved or planned
	createdIDs    []string
}

func (r *pullRequest) getChangeName() string { return fmt.Sprint("pr-", r.number) }

type hotfix struct {
	time                    int
	value, overwrittenValue string
}

// runSimulation runs h and evaluates the oracles. It continues after an oracle fails.
func runSimulation(t *testing.T, binaryDirectory string, h history) *simulation {
	s := &simulation{
		fixture: createFixture(t, binaryDirectory, h.estate), history: h, everyElement: maps.Clone(h.initialCode), requests: map[int]*pullRequest{},
		hotfixes: map[key]hotfix{}, appliedIndexes: map[string]int{}, delegatedStacks: map[string]bool{},
		failures: map[oracle]string{}, counts: map[string]int{},
	}
	defer os.RemoveAll(s.directory)
	if h.usesForge {
		s.forge = testbed.NewForge(t)
		s.environment = append(s.environment, "GITHUB_REPOSITORY=team/infra")
	}
	s.deployInitialCode()
	for _, e := range h.events {
		s.runEvent(e)
	}
	for _, r := range s.mergedRequests {
		if !r.hasSucceeded && !r.isCancelled {
			s.runEvent(event{kind: applyEvent, number: r.number})
		}
	}
	s.checkCompleteness()
	return s
}

func (s *simulation) logf(format string, args ...any) {
	fmt.Fprintf(&s.transcript, format+"\n", args...)
}

func (s *simulation) addFailure(o oracle, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if s.logf("    FAILURE %s: %s", o, message); s.failures[o] == "" {
		s.failures[o] = message
	}
}

func (s *simulation) getMain() commit { return s.mainCommits[len(s.mainCommits)-1] }

func (s *simulation) deployInitialCode() {
	s.mainCommits = []commit{s.createCommit("refs/heads/main", s.history.initialCode)}
	directory := s.createClone(s.getMain(), false)
	if !s.history.isBareDeploy {
		s.requireSuccess(directory, "plangate plan --all --change initial && plangate apply --all --replan --change initial")
	}
	for _, st := range s.estate {
		if s.history.isBareDeploy && s.getMain().code.hasStack(st.name) {
			s.applyWithEngine(directory, st, "")
		}
	}
	s.drainProvisionerLog()
	s.states = s.readSnapshot()
}

func (s *simulation) applyWithEngine(cloneDirectory string, st stack, arguments string) {
	if result := s.runEngine(cloneDirectory, st, "apply -auto-approve "+arguments); result.exitCode != 0 {
		s.t.Fatalf("bare apply of %s: exit code %d\n%s", st.name, result.exitCode, result.stderr)
	}
}

func (s *simulation) runEvent(e event) {
	s.time++
	s.logf("%2d. %s", s.time, e)
	r, reverted := s.requests[e.number], s.requests[e.revertedNumber]
	isOpen, isMerged := r != nil && r.mainIndex == 0, r != nil && r.mainIndex > 0
	switch {
	case e.kind == openEvent:
		s.openRequest(e)
	case e.kind == revertEvent && reverted != nil && reverted.mainIndex > 0:
		e.edits = computeReverseEdits(s.mainCommits[reverted.mainIndex-1].code, reverted.edits)
		s.openRequest(e)
	case e.kind == pushEvent && isOpen:
		s.pushCommit(r, e)
	case e.kind == planEvent && isOpen && !s.hasConflict(r):
		s.runPlanJob(r)
	case e.kind == approveEvent && isOpen:
		s.approveRequest(r)
	case e.kind == dismissEvent && isOpen:
		s.updateForge(r, (*testbed.Request).DismissReviews)
	case e.kind == mergeEvent && isOpen:
		s.mergeRequest(r, e.isSquash)
	case e.kind == applyEvent && isMerged:
		s.runApplyJob(r, e)
	case e.kind == cancelEvent && isMerged:
		r.isCancelled = true
	case e.kind == hotfixEvent:
		s.applyHotfix(e.edits)
	default:
		s.logf("    skipped: its precondition does not hold")
	}
}

// updateForge calls update with the forge's record of r. With the plain commands it does nothing.
func (s *simulation) updateForge(r *pullRequest, update func(*testbed.Request)) {
	if s.forge == nil {
		return
	}
	s.forge.Lock()
	defer s.forge.Unlock()
	if s.forge.Requests[r.number] == nil {
		s.forge.Requests[r.number] = &testbed.Request{}
	}
	update(s.forge.Requests[r.number])
}

func (s *simulation) openRequest(e event) {
	r := &pullRequest{number: e.number, head: s.getMain(), baseIndex: len(s.mainCommits) - 1, edits: code{}, touchedKeys: footprint{}}
	s.requests[r.number] = r
	s.pushCommit(r, e)
}

// hasConflict reports whether main has changed an element that r edits since r's merge base.
func (s *simulation) hasConflict(r *pullRequest) bool {
	return slices.ContainsFunc(r.edits.listKeys(), func(k key) bool { return s.mainCommits[r.baseIndex].code[k] != s.getMain().code[k] })
}

// pushCommit pushes e.edits to r. If there are none or they conflict, the commit also merges main; r's values win.
func (s *simulation) pushCommit(r *pullRequest, e event) {
	if e.discardsEdits {
		clear(r.edits)
	}
	maps.Copy(r.edits, e.edits)
	parents := []commit{r.head}
	if mainIndex := len(s.mainCommits) - 1; r.baseIndex < mainIndex && (len(e.edits) == 0 || s.hasConflict(r)) {
		r.baseIndex, parents = mainIndex, append(parents, s.getMain())
	}
	base := s.mainCommits[r.baseIndex].code
	maps.DeleteFunc(r.edits, func(k key, value string) bool { return base[k] == value })
	r.head = s.createCommit(fmt.Sprintf("refs/pull/%d/head", r.number), base.applyEdits(r.edits), parents...)
	maps.Copy(s.everyElement, r.head.code)
	s.updateForge(r, func(q *testbed.Request) {
		q.Base = s.getMain().id
		q.SetHead(r.head.id)
	})
	if !e.skipsPlan {
		s.runPlanJob(r)
	}
}

func (s *simulation) approveRequest(r *pullRequest) {
	r.hasApproval, r.approvedPlan = true, r.lastPlan
	s.updateForge(r, func(q *testbed.Request) { q.AddReview("reviewer", "APPROVED", time.Now().Add(s.history.clockSkew)) })
}

// mergeRequest merges r unless the plan job of its head is blocked. As a team would, it first resolves
// conflicts, renews an approval that the plan job asks for, and runs a blocked plan job again.
func (s *simulation) mergeRequest(r *pullRequest, isSquash bool) {
	if s.hasConflict(r) {
		s.logf("    push that resolves a conflict")
		s.pushCommit(r, event{})
	}
	if plan := r.lastPlan; plan != nil && plan.headID == r.head.id && plan.isBlocked {
		if plan.needsApproval {
			s.logf("    approve again")
			s.counts["approvals renewed before the merge"]++
			s.approveRequest(r)
		}
		if s.runPlanJob(r); r.lastPlan.isBlocked {
			s.logf("    not merged: the plan job is blocked")
			s.counts["pull requests not merged"]++
			return
		}
	}
	base := s.getMain()
	parents := []commit{base, r.head}
	if isSquash {
		parents = parents[:1]
	}
	r.mainIndex = len(s.mainCommits)
	s.mainCommits = append(s.mainCommits, s.createCommit("refs/heads/main", base.code.applyEdits(r.edits), parents...))
	s.mergedRequests = append(s.mergedRequests, r)
	for k := range r.edits {
		r.touchedKeys[k] = true
	}
	if plan := r.getReviewedPlan(); plan != nil {
		for k := range plan.review.changes {
			r.touchedKeys[k] = true
		}
	}
	s.counts[mergedCounter]++
	s.logf("    merged as %.7s", s.getMain().id)
	s.updateForge(r, func(q *testbed.Request) { q.Base, q.Landed = base.id, []string{s.getMain().id} })
}

// applyHotfix applies edits of sizeElement with the bare engine, from a commit that is never merged.
func (s *simulation) applyHotfix(edits code) {
	for k, value := range edits {
		deployed := s.mainCommits[s.appliedIndexes[k.stack]]
		directory := s.createClone(s.createCommit("refs/hotfix", deployed.code.applyEdits(edits), deployed), true)
		s.applyWithEngine(directory, s.estate.getStack(k.stack), "-target=terraform_data."+string(k.element))
		s.hotfixes[k] = hotfix{s.time, value, s.states.resources[k].value}
		s.states = s.readSnapshot()
	}
}
