package gate

import (
	"cmp"
	"context"

	"plangate/internal/change"
	"plangate/internal/checkout"
	"plangate/internal/gate/selection"
	"plangate/internal/graph"
)

// An editSet says which stacks were edited between a change's base commit and the checkout.
type editSet struct {
	base    string // "" if it is not known
	stacks  map[string]selection.Edit
	deleted []graph.Deleted
}

// findEdits compares the checkout with the base of the pull request, or else with the base that run recorded.
func (g *Gate) findEdits(ctx context.Context, stackGraph *graph.Graph, run change.Run) (*editSet, error) {
	edits := &editSet{stacks: map[string]selection.Edit{}}
	markAll := func() (*editSet, error) {
		for _, name := range stackGraph.Names() {
			edits.stacks[name] = selection.EditedByUnknown
		}
		return edits, ctx.Err()
	}
	base := cmp.Or(g.Request.Since, run.Base)
	switch {
	case base == "" && run.All:
		return markAll()
	case base == "":
		return edits, nil
	}
	g.Checkout.Deepen(base)
	if !g.Checkout.Reaches(base) {
		g.Log.Say(g.Change, "this clone lacks the change's base commit %.12s, so every stack is compared with its last apply", base)
		return markAll()
	}
	diff, err := g.Checkout.Since(base)
	if err != nil {
		return nil, err
	}
	impact, err := stackGraph.Impact(ctx, diff)
	if err != nil {
		return nil, err
	}
	ownDiff, ownEdit, err := g.findOwnDiff(diff, run)
	if err != nil {
		return nil, err
	}
	ownImpact := impact
	if ownDiff != diff {
		if ownImpact, err = stackGraph.Impact(ctx, ownDiff); err != nil {
			return nil, err
		}
	}
	for name := range impact.Changed {
		edits.stacks[name] = selection.EditedByOther
	}
	for name := range ownImpact.Changed {
		edits.stacks[name] = ownEdit
	}
	edits.base, edits.deleted = ownDiff.Base, ownImpact.Deleted
	return edits, nil
}

// findOwnDiff returns the smallest diff that is known to contain all of the change's edits, and who made the edits in it.
// diff runs from the change's base to the checkout.
func (g *Gate) findOwnDiff(diff *checkout.Diff, run change.Run) (*checkout.Diff, selection.Edit, error) {
	head, _ := g.Checkout.Head()
	if landed := g.Request.Landed; g.Request.Since != "" {
		if landed == "" || landed == head || !g.Checkout.IsAncestor(landed, head) {
			return diff, selection.EditedByChange, nil
		}
		// A later change may have a plan that includes these edits.
		ownDiff, err := g.Checkout.DiffCommits(diff.Base, landed)
		return ownDiff, selection.EditedByUnknown, err
	}
	parents := g.Checkout.Parents(head)
	if len(parents) == 2 && g.Checkout.IsAncestor(run.Commit, parents[1]) && !g.Checkout.IsAncestor(run.Commit, parents[0]) { // HEAD merges the change
		ownDiff, err := g.Checkout.Since(parents[0])
		return ownDiff, selection.EditedByChange, err
	}
	return diff, selection.EditedByUnknown, nil
}
