package model

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"plangate/internal/testbed"
)

// maxCommandsPerJob bounds nextStepsOracle.
const maxCommandsPerJob = 10

// A report is the part of plangate's --json output that a pipeline uses.
type report struct {
	Change   string `json:"change"`
	ReviewID string `json:"review_id"`
	Error    string `json:"error"`
	Next     string `json:"next"`
	Stacks   []struct {
		Stack    string    `json:"stack"`
		Verdict  string    `json:"verdict"`
		Applied  bool      `json:"applied"`
		ReviewID string    `json:"review_id"`
		Error    string    `json:"error"`
		Note     string    `json:"note"`
		Next     string    `json:"next"`
		Findings []finding `json:"findings"`
	} `json:"stacks"`
}

type finding struct {
	Rule     string `json:"rule"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Next     string `json:"next"`
	Allow    string `json:"allow"`
}

// nextSteps is what a report tells the user to do.
type nextSteps struct {
	isBlocked     bool
	allowFlags    []string
	needsApproval bool
	isSuperseded  bool
	command       string // the first next command; a blocked stack's comes before a waiting stack's
}

func (r report) getNextSteps() nextSteps {
	var steps nextSteps
	var supersededCommand, blockedCommand, waitingCommand string
	for _, s := range r.Stacks {
		isBlocked := s.Verdict == "blocked" || s.Verdict == "error"
		steps.isBlocked = steps.isBlocked || isBlocked
		for _, f := range s.Findings {
			switch {
			case f.Severity != "deny":
			case strings.HasPrefix(f.Allow, "--approve"):
				steps.needsApproval = true
			case f.Allow != "":
				steps.allowFlags = append(steps.allowFlags, f.Allow)
			case f.Rule == "superseded":
				supersededCommand = cmp.Or(supersededCommand, f.Next)
			case isBlocked:
				blockedCommand = cmp.Or(blockedCommand, f.Next)
			default:
				waitingCommand = cmp.Or(waitingCommand, f.Next)
			}
		}
		if isBlocked {
			blockedCommand = cmp.Or(blockedCommand, s.Next)
		}
	}
	steps.isSuperseded, steps.command = supersededCommand != "", cmp.Or(supersededCommand, blockedCommand, r.Next, waitingCommand)
	return steps
}

// A job is one CI job, with its own clone.
type job struct {
	*simulation
	request        *pullRequest
	cloneDirectory string
	jobEnvironment []string
}

// A forgeEvent is the payload of a GitHub event.
type forgeEvent struct {
	PullRequest map[string]any `json:"pull_request,omitempty"`
	Before      string         `json:"before,omitempty"`
}

// createJob checks out c. With a forge it sets GitHub's variables: for a push if r is merged, else for a pull request.
func (s *simulation) createJob(r *pullRequest, c commit, isShallow bool) *job {
	j := &job{simulation: s, request: r, cloneDirectory: s.createClone(c, isShallow)}
	s.updateForge(r, func(q *testbed.Request) {
		name, ref, payload := "push", "refs/heads/main", forgeEvent{Before: q.Base}
		if r.mainIndex == 0 {
			name, ref, payload = "pull_request", fmt.Sprintf("refs/pull/%d/merge", r.number), forgeEvent{PullRequest: s.forge.Pull(r.number)}
		}
		data, err := json.Marshal(payload)
		s.requireNoError(cmp.Or(err, os.WriteFile(s.getPath("event.json"), data, 0o644)))
		j.jobEnvironment = []string{
			"GITHUB_ACTIONS=true", "GITHUB_API_URL=" + s.forge.URL, "GITHUB_TOKEN=" + testbed.ForgeToken,
			"GITHUB_EVENT_NAME=" + name, "GITHUB_EVENT_PATH=" + s.getPath("event.json"), "GITHUB_REF=" + ref, "GITHUB_SHA=" + c.id,
		}
	})
	return j
}

// runCommand runs a shell command in the job's clone, logs its report, and returns its exit code and that report.
func (j *job) runCommand(command string) (int, report) {
	result := j.runShell(j.cloneDirectory, command, j.jobEnvironment...)
	j.logf("    $ %s: exit code %d", command, result.exitCode)
	var parsed report
	if strings.HasPrefix(command, "plangate ") && json.Unmarshal([]byte(result.stdout), &parsed) != nil {
		j.addFailure(nextStepsOracle, "%s printed no JSON report: %s%s", command, result.stdout, result.stderr)
	}
	if parsed.Error != "" {
		j.logf("        error: %s", parsed.Error)
	}
	for _, s := range parsed.Stacks {
		j.logf("        %s", strings.Join(strings.Fields(fmt.Sprintf("%s: %s applied=%t %s %.300s", s.Stack, s.Verdict, s.Applied, s.Note, s.Error)), " "))
		for _, f := range s.Findings {
			if f.Severity == "deny" || f.Rule == "superseded" {
				j.logf("          %s %s: %s", f.Severity, f.Rule, f.Message)
			}
		}
	}
	return result.exitCode, parsed
}

// readReview returns what "plangate show" prints for the stacks of planned that are not applied yet. c is the job's checkout.
func (j *job) readReview(planned report, c commit) review {
	result := review{changes: map[key][]shownChange{}, code: c.code, states: j.states}
	for _, s := range planned.Stacks {
		if s.ReviewID != "" && !s.Applied && c.code.hasStack(s.Stack) {
			command := fmt.Sprintf("PLANGATE_JSON=false plangate show %s --change %s", s.Stack, planned.Change)
			// The job may have continued from a later commit that added the stack, and then restored its checkout.
			command = fmt.Sprintf("if git cat-file -e HEAD:%s 2>/dev/null; then %s; else git fetch -q origin %s && git checkout -q %[3]s && %[2]s && git checkout -q -; fi", s.Stack, command, c.id)
			result.addPlanText(s.Stack, j.requireSuccess(j.cloneDirectory, command))
		}
	}
	return result
}

// addAllowances records flags for the job's pull request. With a forge they become lines of the description.
// It returns the text to append to a command.
func (j *job) addAllowances(flags []string) string {
	r := j.request
	if r.allowFlags = append(r.allowFlags, flags...); j.forge == nil {
		return strings.Join(append([]string{""}, r.allowFlags...), " ")
	}
	j.updateForge(r, func(q *testbed.Request) {
		for _, flag := range flags {
			name, pattern, _ := strings.Cut(strings.TrimPrefix(flag, "--"), " ")
			q.Description += name + ": " + strings.Trim(pattern, "'") + "\n"
		}
	})
	return ""
}

// A planRun is the result of a plan job.
type planRun struct {
	time      int
	headID    string
	edits     code
	mainIndex int // of the newest commit of main that the planned commit contains
	stacks    []string
	review    review

	isBlocked, needsApproval bool
}

// runPlanJob plans r's head, and once more if the report suggests allowances.
func (s *simulation) runPlanJob(r *pullRequest) {
	plan, checkout := &planRun{time: s.time, headID: r.head.id, edits: maps.Clone(r.edits), mainIndex: r.baseIndex}, r.head
	if !s.history.plansHead {
		plan.mainIndex = len(s.mainCommits) - 1
		checkout = s.createCommit(fmt.Sprintf("refs/pull/%d/merge", r.number), s.getMain().code.applyEdits(r.edits), s.getMain(), r.head)
	}
	j, command := s.createJob(r, checkout, false), "plangate plan --request"
	if s.forge == nil {
		command = "plangate plan --changed-since origin/main --change " + r.getChangeName()
	}
	exitCode, planned := j.runCommand(command + j.addAllowances(nil))
	if flags := planned.getNextSteps().allowFlags; flags != nil {
		exitCode, planned = j.runCommand(command + j.addAllowances(flags))
	}
	if exitCode != 0 {
		s.addFailure(nextStepsOracle, "the plan job of %s exited %d on valid code", r.getChangeName(), exitCode)
	}
	steps := planned.getNextSteps()
	plan.isBlocked, plan.needsApproval, plan.review = steps.isBlocked || exitCode != 0, steps.needsApproval, j.readReview(planned, checkout)
	for _, st := range planned.Stacks {
		plan.stacks = append(plan.stacks, st.Stack)
	}
	r.lastPlan = plan
}

var approveFlag = regexp.MustCompile(` --approve \w+`)

// runApplyJob runs r's apply job and follows the printed next steps. It ends at exit code 0, or when a provisioner fails as the history specifies.
func (s *simulation) runApplyJob(r *pullRequest, e event) {
	j, jobCommand := s.createJob(r, s.mainCommits[r.mainIndex], e.isShallow), "plangate apply --request --replan"
	if s.forge == nil {
		jobCommand = "plangate apply --all --replan --change " + r.getChangeName()
	}
	if e.failsProvisioners {
		j.jobEnvironment = append(j.jobEnvironment, "PROVISIONER_STATUS=1")
	}
	r.jobCount++
	cause := s.findApprovalCause(r)
	queue := []string{jobCommand}
	for range maxCommandsPerJob {
		command := queue[0]
		exitCode, result := j.runCommand(command)
		if hasProvisionerFailed := j.checkEffects(command, result); hasProvisionerFailed && exitCode != 0 {
			s.counts["failed applies"]++
			return
		}
		switch steps := result.getNextSteps(); {
		case exitCode == 0 && len(queue) > 1:
			queue = queue[1:]
		case exitCode == 0 && result.Change == r.getChangeName() && (command == jobCommand || isFullApply(command)):
			if !r.hasSucceeded {
				r.hasSucceeded, r.lastApplyTime = true, s.time
			}
			return
		case exitCode == 0:
			queue = []string{jobCommand}
		case steps.allowFlags != nil && !steps.isSuperseded:
			s.counts["allowances added after the merge"]++
			if j.addAllowances(steps.allowFlags); s.forge == nil || result.Change != r.getChangeName() {
				queue[0] += " " + strings.Join(steps.allowFlags, " ")
			}
		case steps.needsApproval && !steps.isSuperseded:
			if j.recordApproval(approvalsCounter, cause, result); approveFlag.MatchString(command) {
				s.counts["approvals that follow another in the same job"]++
			}
			queue[0] = approveFlag.ReplaceAllString(command, "") + " --approve " + result.ReviewID
		case steps.command != "":
			queue = strings.Split(steps.command, " && ")
		default:
			s.addFailure(nextStepsOracle, "%s exited %d and printed no next step", command, exitCode)
			return
		}
		if strings.HasPrefix(command, "plangate plan") {
			j.recordApproval(manualPlansCounter, cause, result)
		}
	}
	s.addFailure(nextStepsOracle, "the job of %s has not exited 0 after %d commands", r.getChangeName(), maxCommandsPerJob)
}

func isFullApply(command string) bool {
	return strings.HasPrefix(command, "plangate apply --all --") || strings.HasPrefix(command, "plangate apply --request")
}

// getCheckoutIndex returns the index in mainCommits of the clone's HEAD, which a next step can move.
func (j *job) getCheckoutIndex() int {
	id := j.requireSuccess(j.cloneDirectory, "git rev-parse HEAD")
	return slices.IndexFunc(j.mainCommits, func(c commit) bool { return c.id == id })
}

// getRequest returns the pull request that a report is about. A next step can name another one than the job's.
func (j *job) getRequest(result report) *pullRequest {
	for _, r := range j.mergedRequests {
		if r.getChangeName() == result.Change {
			return r
		}
	}
	return j.request
}

// recordApproval counts a second review after the merge, adds it to what may be applied, and evaluates unrelatedOracle.
func (j *job) recordApproval(counter string, cause approvalCause, result report) {
	j.counts[counter]++
	j.counts[counter+": "+string(cause)]++
	if cause == noCause {
		j.addFailure(unrelatedOracle, "%s needs another review, though every concurrent pull request is unrelated", j.request.getChangeName())
	}
	// With --request, plangate may have planned a later commit of main than the job's own.
	r, shown := j.getRequest(result), j.readReview(result, j.getMain())
	for _, c := range j.mainCommits[j.getCheckoutIndex():] {
		shown.code = c.code
		r.laterReviews = append(r.laterReviews, shown)
	}
}

// checkEffects evaluates reviewedOracle and orderedOracle on what the last command changed. It reports whether a provisioner failed.
func (j *job) checkEffects(command string, result report) (hasProvisionerFailed bool) {
	r, before, after := j.getRequest(result), j.states, j.readSnapshot()
	j.states = after
	changes, appliedStacks := listAppliedChanges(before, after), map[string]bool{}
	for _, c := range changes {
		j.logf("        applied: %s %s %q -> %q", c.action, c.key, c.prior.value, c.result.value)
		if c.action == createAction || c.action == replaceAction {
			r.createdIDs = append(r.createdIDs, c.result.id)
		}
		r.touchedKeys[c.key], appliedStacks[c.key.stack], r.lastApplyTime = true, true, j.time
	}
	for k, value := range after.outputs {
		if before.outputs[k] != value {
			j.logf("        applied: output %s %q -> %q", k, before.outputs[k], value)
			r.touchedKeys[k], appliedStacks[k.stack], r.lastApplyTime = true, true, j.time
		}
	}

	scope := reviewScope{j.estate, slices.Clone(r.laterReviews), r.createdIDs}
	if plan := r.getReviewedPlan(); plan != nil {
		scope.reviews = append(scope.reviews, plan.review)
	}
	addError := func(o oracle, err error) {
		if err != nil {
			j.addFailure(o, "%v; the command was: %s", err, command)
		}
	}
	for _, c := range changes {
		addError(reviewedOracle, scope.checkChange(c))
	}
	for _, run := range j.drainProvisionerLog() {
		addError(reviewedOracle, scope.checkProvisionerRun(run))
		hasProvisionerFailed = hasProvisionerFailed || run.hasFailed
	}

	for _, s := range result.Stacks {
		appliedStacks[s.Stack] = appliedStacks[s.Stack] || s.Applied
		if s.Verdict == "" && strings.HasPrefix(command, "plangate apply") {
			j.delegatedStacks[s.Stack] = true
		}
	}
	checkoutIndex := j.getCheckoutIndex()
	for _, s := range j.estate {
		if appliedIndex := j.appliedIndexes[s.name]; appliedIndex > checkoutIndex {
			addError(orderedOracle, checkOrder(s, j.mainCommits[appliedIndex:], before, after))
		} else if appliedStacks[s.name] {
			j.appliedIndexes[s.name] = checkoutIndex
		}
	}
	return hasProvisionerFailed
}

// getReviewedPlan returns the plan that stood at the last approval or, with no approval, the last plan. It is nil if there was none.
func (r *pullRequest) getReviewedPlan() *planRun {
	if r.hasApproval {
		return r.approvedPlan
	}
	return r.lastPlan
}
