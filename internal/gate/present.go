package gate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"plangate/internal/bundle"
	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/journal"
	"plangate/internal/manifest"
	"plangate/internal/policy"
	"plangate/internal/source"
	"plangate/internal/state"
)

// present is where an apply would act now, and with what.
type present struct {
	backend         state.Location
	engine, version string
	access          state.Access
	fetches         *input.Fetches // what Terragrunt has fetched for the apply; nil before
	startsEngine    bool           // the apply follows this evaluation directly
}

// declared returns planned with the settings that the checkout now gives, if it can be read.
func (j *job) declared(unit *config.Unit, planned state.Location) (state.Location, bool) {
	l, _, err := j.stack.Declared(unit)
	if err != nil || l.Backend == "" || j.stack.Terragrunt && unit == nil {
		return planned, false
	}
	return planned.Overlaid(l), true
}

// warm asks the engine for its version, which every check waits for, while the other plans load.
func (j *job) warm(ctx context.Context) {
	if f, err := j.open(ctx, j.stack.Name); err == nil {
		unit, _ := j.stack.Unit()
		_, _ = j.findEngine(ctx, unit, f.stored.Target.Engine) // the stack's check gets the error
	}
}

// expected works out the present from the source and the environment, with no init.
func (h *hearing) expected(ctx context.Context) (*present, error) {
	planned := h.stored.Target
	backend, err := h.renewLocation(ctx, h.stack, &h.bundle.Details, h.bundle.Backend)
	if err != nil {
		return nil, err
	}
	backend.FindSecrets(h.secrets)
	p := &present{backend: backend, engine: planned.Engine, version: planned.Version}
	if h.bundle.Setup.Declared {
		p.backend, _ = h.declared(h.unit, p.backend)
	}
	if workspace := h.stack.Workspace(); workspace != h.bundle.Setup.Workspace {
		p.backend.Workspace = workspace
	}
	binary, err := h.findEngine(ctx, h.unit, planned.Engine)
	p.access = state.Access{Env: h.stack.Env(), Engine: func() (*engine.Engine, error) { return binary, err }}
	switch sought, missing := errors.AsType[engine.NotFound](err); {
	case err == nil:
		p.engine, p.version = binary.Name, binary.Version
	case !missing:
		return nil, err
	case sought[0] == engine.Terraform || sought[0] == engine.Tofu: // a job that only checks needs no engine
		p.engine = sought[0]
	}
	return p, h.locateForHost(p)
}

func (j *job) sourceDifferences(planned *bundle.Details) ([]source.Difference, error) {
	differences, err := planned.Source.Differences(j.Checkout)
	if setup := planned.Setup; setup.Dir != j.Checkout.Name(j.stack.Dir) || !slices.Equal(setup.VarFiles, j.stack.Settings.VarFiles) {
		differences = append(differences, source.Difference{Path: checkout.SettingsFile, How: "changed"})
	}
	return differences, err
}

// observe gathers the facts of the target, the state, the inputs and the other stacks.
func (h *hearing) observe(ctx context.Context, p *present) error {
	h.facts.State, h.facts.Moves, h.facts.Pending, h.facts.Unplanned, h.facts.Idle = nil, nil, nil, nil, false
	var moves []move
	var group errgroup.Group
	group.Go(func() error { return h.observePending(ctx) })
	same, unobserved := h.observeTarget(ctx, p)
	if same { // else nothing that could be read here says anything of the plan
		group.Go(func() error {
			own, err := h.States.Own(ctx, p.backend, p.access)
			if err == nil {
				h.facts.State = &policy.Pair[state.Version]{Planned: h.bundle.State, Present: own.Version()}
			}
			return err
		})
		group.Go(func() (err error) {
			moves, err = h.moves(ctx, &h.bundle.Details, p)
			return err
		})
	}
	err := cmp.Or(unobserved, group.Wait())
	for _, m := range moves {
		h.facts.Moves = append(h.facts.Moves, moveFact(m))
	}
	if !h.planned() && len(h.waiting) == 0 {
		h.facts.Unplanned = slices.Sorted(maps.Keys(h.bundle.Preview.Basis))
	}
	sameAccount := h.facts.Target.Present.Account == h.stored.Target.Account
	if err == nil && sameAccount && h.facts.Journal.Earlier == nil && !h.sawConsumers { // once: it reads every consumer's state
		h.sawConsumers = true
		err = h.observeConsumers(ctx)
	}
	if h.facts.AbandonedState = nil; err == nil && sameAccount && h.facts.Journal.Earlier == nil {
		h.facts.AbandonedState, err = h.findAbandonedState(ctx, p)
	}
	h.facts.Pending = append(h.facts.Pending, h.leaving...)
	if err == nil && same && h.All && h.bundle.Idle {
		h.facts.Idle, err = h.isStaleButDeployed(ctx, p)
	}
	return err
}

// observeTarget reports whether there is a plan, and this job's state is that plan's.
func (h *hearing) observeTarget(ctx context.Context, p *present) (same bool, err error) {
	target := &policy.Pair[manifest.Target]{Planned: h.stored.Target, Present: h.stored.Target}
	h.facts.Target = target
	if target.Present.Account, err = h.presentAccount(ctx, p); !h.planned() {
		return false, err
	}
	target.Present.Workspace, target.Present.Engine, target.Present.Version = p.backend.Workspace, p.engine, p.version
	h.facts.Anchor = h.anchor()
	// The addresses are compared unmasked, and shown masked.
	server := p.backend.Address(engine.Ambient())
	if server == h.bundle.Setup.Server {
		// Another account's credentials seldom open this state, and that error would hide the finding.
		return target.Present.Account == target.Planned.Account, err
	}
	if target.Present.Backend = h.secrets.Mask(server); target.Present.Backend == target.Planned.Backend {
		target.Present.Backend = "another"
	}
	return false, err
}

// anchor returns a path into the plan's checkout that the apply would follow, and not find as it was planned.
func (h *hearing) anchor() string {
	root := h.bundle.Setup.Root
	if root == h.Checkout.Root {
		return ""
	}
	for _, path := range h.bundle.Anchors {
		there, err := source.ContentDigest(path)
		here, _ := source.ContentDigest(h.Checkout.Root + strings.TrimPrefix(path, root))
		if h.bundle.OwnPath || err != nil || there != here {
			return path
		}
	}
	return ""
}

// isStaleButDeployed reports whether the plan is stale or held by another change's apply, while the
// stack's last full apply deployed this checkout's source on the current inputs and nothing has written its state since.
func (h *hearing) isStaleButDeployed(ctx context.Context, p *present) (bool, error) {
	facts := &h.facts
	isStale := len(facts.Source)+len(facts.Moves)+len(facts.Pending) > 0 || facts.State.Planned != facts.State.Present || time.Since(h.stored.Created) > h.book.MaxAge
	awaitsChange := slices.ContainsFunc(facts.Pending, func(p policy.Pending) bool { return p.Waits || p.Change == h.Change })
	if !isStale || awaitsChange || h.stored.Destroy {
		return false, nil
	}
	last, err := h.footprint(ctx, h.stack.Name)
	if last == nil || last.record.Number != h.last || last.record.StateAfter != h.digestStateVersion(facts.State.Present) {
		return false, err
	}
	differences, err := h.sourceDifferences(&last.Details)
	if len(differences) > 0 || err != nil {
		return false, err
	}
	moves, err := h.moves(ctx, &last.Details, p)
	return len(moves) == 0 && err == nil, err
}

func (h *hearing) observeJournal(ctx context.Context) error {
	records, err := h.journal.Since(ctx, h.getJournalOrigin())
	if err != nil {
		return err
	}
	if h.claim != nil { // this run's own claim is no obstacle
		records = slices.DeleteFunc(records, func(r journal.Record) bool { return r.Number == h.claim.Number })
	}
	h.facts.Journal, h.last, h.records = policy.Journal{}, 0, records
	for i, r := range records {
		fact := &policy.Record{Number: r.Number, Outcome: string(r.Outcome), Actor: r.Actor, Time: r.Time.Format(time.RFC3339), Damage: r.Damage}
		ours := r.Plan == h.stored.Bundle && (r.Outcome == journal.Applied || r.Outcome == journal.Failed || r.Open() && i < len(records)-1)
		if ours || r.Damage != "" && r.Number > h.stored.Journal {
			h.facts.Journal.Earlier = fact
		}
		if i == len(records)-1 && (r.Open() || r.Damage != "") {
			h.facts.Journal.Holder = fact
		}
		h.last, h.approvedEarlier = r.Number, h.approvedEarlier || r.Approved && r.Plan == h.stored.Bundle
	}
	return nil
}
