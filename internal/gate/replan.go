package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"

	"plangate/internal/allowance"
	"plangate/internal/bundle"
	"plangate/internal/engine"
	"plangate/internal/graph"
	"plangate/internal/invocation"
	"plangate/internal/journal"
	"plangate/internal/manifest"
	"plangate/internal/plan"
	"plangate/internal/review"
	"plangate/internal/store"
)

// replan plans the stack again as it was planned, holds the new plan to the review, and checks it.
// Until it is stored the old plan stands, so that a failure loses no review.
func (h *hearing) replan(ctx context.Context) *hearing {
	h.Log.Say(h.stack.Name, "planning again")
	h.forget(h.stack.Name)
	if err := h.bundle.Supply(h.Checkout.Root); err != nil {
		h.fail(ctx, err)
		return h
	}
	err := h.draft(ctx, &draft{userArgs: h.bundle.Args, earlier: h}, func(d *draft) error {
		if stage, before := d.stage, h.bundle.Stage; stage != nil && before != nil && stage.Repeats(before) {
			if err := h.observeJournal(ctx); err != nil {
				return err
			}
			if earlier := h.facts.Journal.Earlier; earlier != nil && earlier.Outcome == string(journal.Applied) {
				return fmt.Errorf("%s; applying a stage made no progress, so give count and for_each keys that are known at plan time", stage.Cause)
			}
		}
		return d.seal(ctx)
	})
	if errors.Is(err, store.ErrExists) {
		err = errors.New("another run has planned this stack meanwhile; apply again")
	}
	if err != nil {
		h.fail(ctx, err)
		return h
	}
	return h.check(ctx)
}

// compareWithReview returns the review that a re-plan is held to, and what the draft does beyond it.
// It marks in details the changes that only clean up after this change's failed apply.
func (d *draft) compareWithReview(ctx context.Context, details *bundle.Details) (*bundle.Reviewed, []review.Excess, error) {
	reviewed, err := d.loadReview()
	if err != nil {
		return nil, nil, err
	}
	earlier := d.earlier.facts.Journal.Earlier
	for _, r := range reviewed.Plans {
		r.Begun = r.Begun || earlier != nil && earlier.Outcome != string(journal.Applied)
	}
	records, err := d.readJournalAfter(ctx, d.stack.Name, d.earlier.getJournalOrigin())
	if err != nil {
		return nil, nil, err
	}
	commit, _ := d.Checkout.Head() // the second result is its time
	history := review.ComputeHistory(records, d.Change, commit, reviewed.State, d.digestStateVersion(d.state))
	plans, err := d.resolvePlaceholders(ctx, d.upstreams, reviewed)
	if err != nil {
		return nil, nil, err
	}
	if d.review != nil {
		details.Summary.Changes = review.MarkLeftovers(details.Summary.Changes, d.review, history, plans...)
	}
	excess, err := d.compareDraft(ctx, history, append(plans, reviewed.Hooks)...)
	return reviewed, excess, err
}

// loadReview returns what stands for review in the earlier plan. It completes a review
// that an earlier release stored, as far as the rest of that bundle allows.
func (d *draft) loadReview() (*bundle.Reviewed, error) {
	stored, isApproved := d.earlier.bundle, d.earlier.approved()
	reviewed, err := stored.Reviewed(isApproved)
	if err != nil || reviewed.State != "" || stored.Unreviewed != nil && !isApproved {
		return reviewed, err
	}
	reviewed.State = d.digestStateVersion(stored.State)
	for i, r := range reviewed.Plans {
		setting := review.Setting{Root: stored.Setup.Root, Module: d.root, Unit: d.unit, Secrets: d.secrets}
		var entry string
		switch {
		case len(r.Changes) == 0:
			continue
		case r.Root == stored.Setup.Root && d.earlier.planned() && !stored.Unshown:
			entry, setting.Dependencies = bundle.JSON, d.collectDependencyOutputs(d.unit, stored.Answers)
		case i == 0 && stored.Preview != nil && stored.Preview.Missing == "":
			entry = bundle.PreviewJSON
		default: // a re-plan has replaced its JSON, so only the variables in its code are compared
			continue
		}
		data, err := stored.File(entry)
		if err != nil {
			return nil, err
		}
		p, err := plan.Decode(data)
		if err == nil && entry == bundle.JSON {
			setting.DeferredValues, err = collectDeferredValues(p, stored.Upstreams, nil)
		}
		if err == nil {
			err = r.AddMissingInputs(p, setting)
		}
		if err != nil {
			return nil, err
		}
	}
	return reviewed, nil
}

// readJournalAfter returns the stack's records with a number above position, oldest first.
func (g *Gate) readJournalAfter(ctx context.Context, stack string, position int) ([]journal.Record, error) {
	records, err := g.journalOf(stack).Since(ctx, position)
	return slices.DeleteFunc(records, func(r journal.Record) bool { return r.Number <= position }), err
}

// findUnreviewedChanges is review.FindUnreviewedChanges with the graph and the providers' schemas, which it loads only on demand.
func (d *draft) findUnreviewedChanges(ctx context.Context, next *review.Review, history review.History, reviewed ...*review.Review) ([]review.Excess, error) {
	var failure error
	loadSchemas := sync.OnceValues(func() (map[string]*tfjson.Schema, error) { return d.loadResourceSchemas(ctx) })
	excess := review.FindUnreviewedChanges(next, review.Context{
		Secrets: d.secrets, History: history,
		IsOutputUnused: func(name string) bool {
			stackGraph, err := d.graph(ctx)
			failure = cmp.Or(failure, err)
			return err == nil && !d.mayConsumeOutput(stackGraph, name)
		},
		GetSchema: func(resourceType string) *tfjson.SchemaBlock {
			schemas, err := loadSchemas()
			if failure = cmp.Or(failure, err); schemas[resourceType] == nil {
				return nil // then every attribute is compared
			}
			return schemas[resourceType].Block
		},
	}, reviewed...)
	return excess, failure
}

// mayConsumeOutput reports whether another stack consumes the output, or that cannot be determined.
func (j *job) mayConsumeOutput(stackGraph *graph.Graph, output string) bool {
	node := stackGraph.Node(j.stack.Name)
	return node == nil ||
		slices.ContainsFunc(node.Consumers, func(e graph.Edge) bool { return e.Whole || slices.Contains(e.Outputs, output) }) ||
		slices.ContainsFunc(stackGraph.Nodes, func(n *graph.Node) bool { return n.Err != nil && n != node && !j.Catalog.LeavesOut(n.Stack) })
}

// loadResourceSchemas returns the schemas of the draft's providers, by resource type.
func (d *draft) loadResourceSchemas(ctx context.Context) (map[string]*tfjson.Schema, error) {
	data, err := d.workdir.Output(ctx, "providers", slices.Concat(engine.Args{"schema", "-json"}, invocation.SelectEarlyArgs(d.engine, d.args))...)
	var providers tfjson.ProviderSchemas
	if err == nil {
		err = providers.UnmarshalJSON(data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the providers' schemas, which tell computed attributes from changes made outside plangate: %w; apply again", err)
	}
	schemas := map[string]*tfjson.Schema{}
	for _, provider := range providers.Schemas {
		maps.Copy(schemas, provider.ResourceSchemas)
	}
	return schemas, nil
}

// reviews settles what stands for review, and returns its entries.
func (d *draft) reviews(ctx context.Context, details *bundle.Details, m *manifest.Manifest) ([]bundle.Entry, error) {
	own, err := d.buildOwnReview(m.Source)
	if err != nil {
		return nil, err
	}
	if details.EnvironmentVariables, err = d.collectEnvironmentVariables(); err != nil {
		return nil, err
	}
	reviewed := own
	if d.earlier != nil {
		reviewed, details.Unreviewed, err = d.compareWithReview(ctx, details)
	} else if d.unseen {
		reviewed = &bundle.Reviewed{ID: own.ID, State: own.State}
		details.Unreviewed, err = d.compareDraft(ctx, review.History{})
	}
	if err != nil {
		return nil, err
	}
	if m.ReviewID, m.Unreviewed = reviewed.ID, details.Unreviewed != nil; !m.Unreviewed {
		return bundle.ReviewEntries(reviewed, nil)
	}
	// The id leaves out most attributes of a destroyed object, so that computed ones may churn. If a
	// change of those is what is unreviewed, an approval must not cover the object after it has changed again.
	if d.earlier != nil && d.review != nil && d.review.DestroysOtherValuesThan(reviewed.Plans...) {
		own.ID = d.reviewID(own.ID, d.review.DigestPriorObjects())
	}
	m.ReviewID = own.ID
	return bundle.ReviewEntries(reviewed, own)
}

// allowances returns those that hold for this plan, whenever they were given.
func (h *hearing) allowances() []allowance.Allowance {
	return allowance.For(h.stack.Name, slices.Concat(h.bundle.Allowances, h.Allowances, h.Request.Allowances, h.book.AllowMock))
}

// compareDraft returns what the draft's preview, or else its plan, does beyond reviewed. Either may be applied in the end.
func (d *draft) compareDraft(ctx context.Context, history review.History, reviewed ...*review.Review) ([]review.Excess, error) {
	for _, next := range []*review.Review{d.previewReview, d.review} {
		if next == nil {
			continue
		}
		if excess, err := d.findUnreviewedChanges(ctx, next, history, reviewed...); excess != nil || err != nil {
			return excess, err
		}
	}
	return nil, nil
}
