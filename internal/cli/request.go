package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"plangate/internal/allowance"
	"plangate/internal/checkout"
	"plangate/internal/gate"
	"plangate/internal/report"
	"plangate/internal/request"
)

const tokenVariable = "PLANGATE_TOKEN"

// A pipeline is what a run knows of the CI job that it is in.
type pipeline struct {
	token     string
	follow    bool // --request
	noComment bool

	verb     string
	checkout *checkout.Checkout
	request  *request.Request // nil if there is none
	comment  bool             // this run's report is the one for the request
	gate     *gate.Gate       // once it has a store
}

// plans reports whether the command only makes or shows plans, and so gives no verdict that an apply rests on.
func (p *pipeline) plans() bool { return !slices.Contains([]string{"check", "apply", "claim"}, p.verb) }

// addPipeline gives the commands that work on a change their part in a CI job.
func (a *app) addPipeline(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		is := func(verbs ...string) bool { return slices.Contains(verbs, cmd.Name()) }
		if !is("plan", "check", "apply", "graph", "show", "record", "claim") {
			continue
		}
		if is("plan", "check", "apply", "graph") {
			cmd.Flags().BoolVar(&a.ci.follow, "request", false, "take the stacks of this CI job's pull request, merge request or push")
		}
		if is("plan", "check", "apply") {
			cmd.Flags().BoolVar(&a.ci.noComment, "no-comment", false, "leave the comment on the request alone")
		}
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, words []string) error {
			a.ci.verb = cmd.Name()
			if done, err := a.enter(cmd, words); done || err != nil {
				return err
			}
			return run(cmd, words)
		}
	}
}

func (a *app) warn(format string, args ...any) {
	fmt.Fprintln(a.stderr, "plangate: warning:", report.Plain(fmt.Sprintf(format, args...)))
}

// enter finds the job's request and sets the flags that follow from it. done means that it has given the command's answer.
func (a *app) enter(cmd *cobra.Command, words []string) (done bool, err error) {
	ctx, ci := cmd.Context(), &a.ci
	if !ci.follow && (ci.verb == "graph" || !request.OnGitHub() && !request.OnGitLab()) {
		return false, nil
	}
	here, err := a.locate()
	if err != nil {
		return false, err
	}
	ci.checkout = here.Checkout
	r, err := request.Find(ctx, here.Checkout, a.flags.change, ci.token)
	if err != nil {
		// Plans can be made without the host, if their change is known.
		if !ci.plans() || r == nil || r.Number == 0 && (ci.follow || a.flags.change == "") {
			return false, err
		}
		a.warn("%v", err)
	}
	switch {
	case r == nil && ci.follow:
		return false, usagef("this is not a CI job for a pull request, merge request or push; name the request, as in --change pr-12, or leave out --request")
	case r == nil, r.Number == 0 && !ci.follow:
		return false, nil
	case ci.follow && r.Number == 0 && !r.Online():
		return false, usagef("the request behind a push cannot be found without a token; set %s", tokenVariable)
	case ci.follow && r.Base == "":
		return false, usagef("the commit that %s started from is not known; set %s and fetch the whole history, or use --all in place of --request", r.Name, tokenVariable)
	case r.Elsewhere && ci.verb != "show" && ci.verb != "check":
		return false, usagef("this job has checked out a branch that lacks %s; check out refs/pull/%d/merge", r.Name, r.Number)
	}
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		words = words[:dash]
	}
	ci.request, a.flags.change = r, cmp.Or(a.flags.change, r.Name)
	if !slices.Contains(a.flags.repeated, "--change") { // people will run the suggested commands outside this job
		a.flags.repeated = append(a.flags.repeated, "--change", shellescape.Quote(a.flags.change))
	}
	if ci.follow || a.flags.all && !ci.plans() && r.Base != "" {
		here.Checkout.Deepen(r.Base)
	}
	switch {
	case !ci.follow:
	case ci.verb == "check", ci.verb == "apply":
		a.flags.all = true
	case len(words) == 0 && !a.flags.all && !cmd.Flags().Changed("changed-since"):
		_ = cmd.Flags().Set("changed-since", r.Base) // any string is valid
	}
	whole := len(words) == 0 && a.flags.wave == 0 && (a.flags.all || cmd.Flags().Changed("changed-since"))
	ci.comment = !ci.noComment && r.Number > 0 && r.Online() && ci.verb != "graph" && (whole || ci.follow && ci.verb == "plan")

	switch {
	case r.Outsider && !r.Settled && strings.TrimSpace(a.secret) == "" && (ci.verb == "plan" || ci.verb == "check" && ci.follow):
		return true, a.print(&report.Report{Change: a.flags.change, Skipped: true,
			Note: "not planned: a request from a fork or Dependabot gets no secrets, so its stacks are planned after the merge and offered for approval"})
	case r.Settled && ci.follow && ci.verb == "plan":
		fmt.Fprintln(a.stderr, "plangate: the request is queued or merged, so its reviewed plans are checked and not replaced")
		ci.verb, a.flags.all = "check", true
		err := a.run(ctx, words, (*gate.Gate).Check)
		if a.code == exitBlocked {
			a.code = exitOK
		}
		return true, err
	}
	return false, nil
}

// inform gives the gate what the request says. Its allowances are not signed
// into plans, so a line that is taken out of the description counts no more.
func (a *app) inform(ctx context.Context, g *gate.Gate) (err error) {
	a.ci.gate = g
	r := a.ci.request
	if r == nil {
		return nil
	}
	// The host knows where a request landed, also in a job that its merge did not start.
	if a.flags.base == "" && r.Number > 0 && r.Base != "" && (g.Base == "" || r.Settled) {
		g.Base = r.Base
	}
	allowances, mistakes := allowance.InDescription(r.Description)
	for _, mistake := range mistakes {
		a.warn("a line of the request's description is ignored: %v", mistake)
	}
	g.Request.Allowances = allowances
	if a.ci.verb == "show" {
		return nil
	}
	// Under another name a request has several changes, and which stacks belong to this one is unknown.
	if g.All && g.Change == r.Name && a.ci.verb != "plan" {
		g.Request.Since, g.Request.Landed = r.Base, r.Landed
	}
	if g.Request.Head = r.Head; r.Number == 0 || !r.Online() {
		return nil
	}
	g.Request.ListApprovalIDs = r.ListApprovalIDs
	if g.Request.History, err = r.ReadApprovals(ctx); err != nil && a.ci.plans() { // check, apply and claim read them again, and stop
		a.warn("%v", err)
		return nil
	}
	return err
}
