package gate

import (
	"context"
	"errors"
	"slices"

	"plangate/internal/config"
	"plangate/internal/journal"
	"plangate/internal/manifest"
	"plangate/internal/policy"
	"plangate/internal/report"
	"plangate/internal/review"
	"plangate/internal/seal"
)

// A hearing is one stored plan before the rules.
type hearing struct {
	*job
	*filed // nil if there is none to believe
	unit   *config.Unit

	book            *rulebook
	facts           policy.Facts
	waiting         []wait
	leaving         []policy.Pending // the consumers that the change destroys first
	records         []journal.Record // from the plan's journal origin on
	last            int              // the journal's last number when it was read
	claim           *journal.Entry   // set while this run holds the stack
	isAppliedByRun  bool
	approvedEarlier bool
	sawConsumers    bool
	unapproved      []review.Excess // since the request's last approval
	result          report.Stack
}

// load returns the hearing of the stack's newest plan. If there is none to believe, its result says why.
func (j *job) load(ctx context.Context) *hearing {
	name := j.stack.Name
	h := &hearing{job: j, result: report.Stack{Stack: name}}
	f, err := j.open(ctx, name)
	if missing, ok := errors.AsType[manifest.Missing](err); ok {
		h.result = refusal(name, policy.NoPlan, string(missing), j.command("plan", name))
	} else if untrusted, ok := errors.AsType[seal.Untrusted](err); ok {
		h.result = refusal(name, policy.UntrustedPlan, "the stored plan cannot be trusted: "+string(untrusted), j.command("plan", name))
	} else if err != nil {
		h.fail(ctx, err)
	} else {
		h.filed = f
		f.bundle.AddSecrets(j.secrets)
		h.result.Planned, h.result.ReviewID, h.result.Upstreams = true, f.stored.ReviewID, j.upstreamNames(ctx, f)
		h.result.Changes, h.result.Outputs = f.stored.Summary.Changes, f.stored.Summary.Outputs
		if f.bundle.Stage != nil {
			h.result.Later = f.bundle.Stage.Later
		}
	}
	return h
}

func (h *hearing) fail(ctx context.Context, err error) { h.result = h.failed(ctx, h.result, err) }

// check loads the stack's plan, observes the present and has the rules decide.
func (j *job) check(ctx context.Context) *hearing {
	defer j.Log.Still(j.stack.Name, "checking")()
	h := j.load(ctx)
	if h.filed == nil {
		for i, f := range h.result.Findings {
			var err error
			if h.result.Findings[i].Next, err = j.avoidRollback(ctx, f.Next, j.stack.Name); err != nil {
				h.fail(ctx, err)
			}
		}
		return h
	}
	h.unit, _ = j.stack.Unit() // one that no longer parses is stale-source
	present, err := h.expected(ctx)
	if err == nil {
		h.book, err = h.rulebookAt(h.base())
	}
	if err == nil {
		h.facts.Source, err = h.sourceDifferences(&h.bundle.Details)
	}
	if err != nil {
		h.fail(ctx, err)
		return h
	}
	h.judge(ctx, present)
	return h
}

const appliedEarlier = "an earlier run applied this plan"

// judge observes what can move while a job runs, and decides. It reports whether the plan is to be applied.
func (h *hearing) judge(ctx context.Context, present *present) bool {
	// The journal comes first: an apply that ends after this read makes our claim fail.
	unobserved := h.observeJournal(ctx)
	if earlier := h.facts.Journal.Earlier; h.All && earlier != nil && earlier.Outcome == string(journal.Applied) && h.bundle.Stage == nil {
		h.result.Verdict, h.result.Applied, h.result.Findings, h.result.Note = report.Allowed, true, nil, appliedEarlier
		return false
	}
	if later := h.findSupersedingApply(h.records, h.getJournalOrigin()); later != nil && unobserved == nil {
		var err error
		if h.result, err = h.evaluateSuperseded(ctx, h.result, later, h.bundle.Args); err != nil {
			h.fail(ctx, err)
		}
		return false
	}
	if unobserved == nil {
		unobserved = errors.Join(h.observe(ctx, present), h.observeApproval(ctx))
	}
	h.facts.Stack, h.facts.Change, h.facts.Destroy = h.stack.Name, h.Change, h.stored.Destroy
	h.facts.Commands = h.commands()
	h.facts.Review = h.reviewFact()
	findings, err := h.hearBy(ctx, h.book)
	// Only the plan tells of a base, which may be days old: what has been added to the rules since holds too.
	if err == nil && !policy.Denied(findings) && h.Base == "" && h.book.differing {
		findings, err = h.hearByCheckout(ctx, findings)
	}
	h.result.Findings, h.result.Waivers = findings, waivers(findings, h.secrets.Mask(h.Given.Reason))
	h.result.Apply = h.facts.Commands.Apply
	h.decide()
	h.describePreview()
	h.describeApproval()
	if err := errors.Join(unobserved, err); err != nil {
		h.fail(ctx, err)
	}
	return h.ready()
}

func (h *hearing) ready() bool { return h.result.Verdict == report.Allowed && !h.result.IsDone() }

// decide sets the verdict. A stack is waiting if applying others first is all that it takes.
func (h *hearing) decide() {
	var waitsOn []string
	onlyWaits := true
	for _, p := range h.facts.Pending {
		if onlyWaits = onlyWaits && p.Waits; p.Waits && !slices.Contains(waitsOn, p.Upstream) {
			waitsOn = append(waitsOn, p.Upstream)
		}
	}
	h.result.Verdict, h.result.WaitsOn = verdict(h.result.Findings), waitsOn
	if h.result.Verdict == report.Allowed {
		h.result.WaitsOn = nil
		return
	}
	obstacle := func(f policy.Finding) bool {
		return f.Severity == policy.Deny && f.Rule != policy.PendingUpstream && (!h.Replan || !h.curable(f))
	}
	if waitsOn != nil && onlyWaits && !slices.ContainsFunc(h.result.Findings, obstacle) {
		h.result.Verdict = report.Waiting
	}
}

func verdict(findings []policy.Finding) report.Verdict {
	if policy.Denied(findings) {
		return report.Blocked
	}
	return report.Allowed
}

// curable reports whether a finding is one that a new plan, with the same arguments, clears.
func (h *hearing) curable(f policy.Finding) bool {
	switch f.Rule {
	case policy.StaleInput, policy.StaleState, policy.StaleSource, policy.Expired:
		return true
	case policy.WrongTarget:
		target := h.facts.Target.Planned
		target.Version = h.facts.Target.Present.Version
		return target == h.facts.Target.Present
	case policy.AlreadyApplied:
		earlier := h.facts.Journal.Earlier
		return h.facts.Journal.Holder == nil && earlier.Damage == "" && (earlier.Outcome != string(journal.Applied) || h.bundle.Stage != nil)
	}
	return false
}

// stale reports whether --replan would plan the stack again now.
func (h *hearing) stale() bool {
	if h.result.Verdict != report.Blocked && !h.ready() || h.filed == nil || len(h.facts.Pending) > 0 || len(h.misapproved) > 0 {
		return false
	}
	found := false
	for _, f := range h.result.Findings {
		switch {
		case f.Severity != policy.Deny && (f.Waived == "" && !h.facts.Idle || !h.curable(f)):
		case h.curable(f):
			found = true
		case f.Rule == policy.WrongTarget, f.Rule == policy.AlreadyApplied:
			return false
		}
	}
	return found
}
