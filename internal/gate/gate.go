// Package gate is the flow: plan, check and apply, each made of the other packages.
package gate

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"plangate/internal/allowance"
	"plangate/internal/change"
	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/graph"
	"plangate/internal/journal"
	"plangate/internal/manifest"
	"plangate/internal/policy"
	"plangate/internal/preview"
	"plangate/internal/report"
	"plangate/internal/seal"
	"plangate/internal/secret"
	"plangate/internal/settings"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/store"
)

// Options are the user's choices for one run.
type Options struct {
	Change      string
	Engine      string // from a flag or the environment, not from the settings
	Base        string // the commit whose rules judge a request; "" outside one
	Given       Given
	Parallelism int
	All         bool // the run is of the whole change
	Wave        int  // if not 0, of one wave
	Replan      bool
	Approve     []string              // review ids
	Allowances  []allowance.Allowance // given to this run
	// Flags are repeated, as shell words, in each command that the gate suggests.
	Flags []string

	Request Request
}

// A Gate serves one run of a command.
type Gate struct {
	Options
	Checkout *checkout.Checkout
	Settings *settings.Settings
	Catalog  *stack.Catalog
	Store    store.Store
	Key      *seal.Key
	Log      *report.Log
	States   *state.Reader

	// Close removes what the run has left in temporary directories. It may be nil.
	Close func()

	selected    []string // the run's stacks
	some        bool     // with All, they were named
	planArgs    engine.Args
	host        *hosting // nil unless a host runs the engine
	approvals   sync.Map // review id -> true
	misapproved []string // ids that name no review

	renderedCredentials memo[stackCredentials]

	known          known
	graphs         memo[*graph.Graph]
	edits          memo[*editSet]
	commitOrders   memo[checkout.CommitOrder]
	rulebooks      memo[*rulebook]
	exclusions     memo[map[string]bool]
	copies         memo[*preview.Copy]
	toolVersions   memo[struct{}] // the tools whose version has been checked
	units          memo[upstreamUnit]
	unitIdentities memo[state.UnitIdentity]
	cached         sync.Map // the sets of providers that the shared cache holds
	engines        engine.Finder
}

func (g *Gate) roster() change.Roster {
	return change.Roster{Store: g.Store, Key: g.Key, Repository: change.Repository(), Change: g.Change}
}

func (g *Gate) journalOf(stack string) journal.Journal { return journal.Of(g.Store, g.Key, stack) }

func (g *Gate) plans() manifest.Plans {
	return manifest.Plans{Store: g.Store, Key: g.Key, Repository: change.Repository(), Change: g.Change}
}

// A job is the gate's work on one stack.
type job struct {
	*Gate
	stack    *stack.Stack
	journal  journal.Journal
	secrets  *secret.Set
	runIndex map[string]int // the stacks of the run that the job is in; nil if it is in none
	relay    *report.Relay
}

func (g *Gate) jobs(stacks []*stack.Stack) []*job {
	policy.Warm()
	jobs := make([]*job, len(stacks))
	for i, s := range stacks {
		prefix := ""
		if len(stacks) > 1 {
			prefix = "[" + s.Name + "] "
		}
		secrets := &secret.Set{}
		jobs[i] = &job{Gate: g, stack: s, journal: g.journalOf(s.Name), secrets: secrets, relay: g.Log.Relay(prefix, secrets)}
	}
	return jobs
}

// findEngine returns the stack's engine. planned is that of its stored plan, if any.
func (j *job) findEngine(ctx context.Context, unit *config.Unit, planned string) (*engine.Engine, error) {
	return j.engines.Find(ctx, j.stack.Dir, j.stack.Engines(unit, j.Engine, j.Settings.Engine, planned)...)
}

// failed returns a result with an error added.
func (j *job) failed(ctx context.Context, result report.Stack, err error) report.Stack {
	j.secrets.MaskCandidates()
	text := err.Error()
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		text = "interrupted"
	}
	text = strings.ReplaceAll(j.secrets.Mask(text), j.Checkout.Root+string(filepath.Separator), "")
	result.Stack, result.Verdict, result.Error = j.stack.Name, report.Error, strings.Join(strings.Fields(text), " ")
	return result
}

// report gathers the stacks' results.
func (g *Gate) report(stacks []report.Stack) *report.Report {
	var ids []string
	for _, s := range stacks {
		ids = append(ids, s.ReviewID)
	}
	return &report.Report{Change: g.Change, ReviewID: g.runID(ids), Stacks: stacks, Notices: g.notices()}
}
