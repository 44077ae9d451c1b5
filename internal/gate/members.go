package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"plangate/internal/change"
	"plangate/internal/policy"
	"plangate/internal/report"
	"plangate/internal/seal"
	"plangate/internal/stack"
)

// stored returns the run of check or apply: the named stacks, or with All those of them that belong to the change.
func (g *Gate) stored(ctx context.Context, named []*stack.Stack) (*run, error) {
	if !g.All {
		return g.newRun(named), nil
	}
	refuse := func(rule, message string) (*run, error) {
		next, err := g.suggestSelectCommand(ctx, "")
		r := g.newRun(nil)
		r.others = []report.Stack{refusal("", rule, message, next)}
		return r, err
	}
	members, err := g.members(ctx)
	var names []string
	if err == nil && named == nil {
		names, err = members.Names(ctx)
	}
	if untrusted, ok := errors.AsType[seal.Untrusted](err); ok {
		return refuse(policy.UntrustedPlan, "the list of the change's stacks cannot be trusted: "+string(untrusted))
	}
	if err != nil {
		return nil, err
	}
	if !members.Planned() {
		return refuse(policy.NoPlan, fmt.Sprintf("nothing was planned in change %q", g.Change))
	}
	var others []report.Stack
	stacks := slices.DeleteFunc(slices.Clone(named), func(s *stack.Stack) bool { return !members.Has(s.Name) })
	for _, name := range names {
		s, err := g.Catalog.Lookup(ctx, name)
		switch {
		case err != nil:
			return nil, err
		case s != nil:
			stacks = append(stacks, s)
		default:
			result, err := g.judgeMissingStack(ctx, name, members)
			if err != nil {
				return nil, err
			}
			others = append(others, result)
		}
	}
	if named == nil {
		others = append(others, g.orphanResults(ctx, members.Orphans)...)
	}
	excluded, err := g.excluded(ctx, "apply")
	if err != nil {
		return nil, err
	}
	r := g.newRun(slices.DeleteFunc(stacks, func(s *stack.Stack) bool {
		if excluded[s.Name] {
			others = append(others, report.Stack{Stack: s.Name, Heading: "excluded", Note: "the settings or Terragrunt leave it out of apply --all"})
		}
		return excluded[s.Name]
	}))
	r.others, g.some = others, named != nil
	return r, nil
}

// judgeMissingStack returns the result of a member that this checkout does not have.
func (g *Gate) judgeMissingStack(ctx context.Context, name string, members *change.Members) (report.Stack, error) {
	f, err := g.member(ctx, name)
	if err != nil {
		return report.Stack{}, err
	}
	last, err := g.footprint(ctx, name)
	if err != nil {
		return report.Stack{}, err
	}
	if f != nil && last != nil && last.record.Plan == f.stored.Bundle {
		return report.Stack{Stack: name, Verdict: report.Allowed, Applied: true, Note: appliedEarlier}, nil
	}
	next, err := g.suggestSelectCommand(ctx, members.Since)
	return refusal(name, policy.StaleSource, "the stack was planned in this change, and this checkout does not have it", next), err
}

// suggestSelectCommand returns the command that plans the whole change since a ref, on a commit that rolls no stack back.
func (g *Gate) suggestSelectCommand(ctx context.Context, since string) (string, error) {
	stackGraph, err := g.graph(ctx)
	if err != nil {
		return "", err
	}
	return g.avoidRollback(ctx, g.selectCommand(since), stackGraph.Names()...)
}

func (g *Gate) excluded(ctx context.Context, command string) (map[string]bool, error) {
	return g.exclusions.get(command, func() (map[string]bool, error) {
		whole, err := g.graph(ctx)
		if err != nil {
			return nil, err
		}
		return g.Catalog.Excluded(ctx, whole.Found(), command)
	})
}

func (g *Gate) members(ctx context.Context) (*change.Members, error) {
	return g.known.members.get("", func() (*change.Members, error) { return g.roster().Members(ctx) })
}

// applied returns the stacks that the change has begun to apply, with the keys of the values that it altered.
func (g *Gate) applied(ctx context.Context) (map[string][]string, error) {
	return g.known.applied.get("", func() (map[string][]string, error) {
		applied, err := g.roster().Applied(ctx)
		if _, untrusted := errors.AsType[seal.Untrusted](err); !untrusted {
			return applied, err
		}
		// Without the record, every member may have altered any value, which can only widen a selection.
		members, err := g.members(ctx)
		if err != nil {
			return nil, err
		}
		names, err := members.Names(ctx)
		applied = map[string][]string{}
		for _, name := range names {
			applied[name] = []string{anyValue}
		}
		return applied, err
	})
}

// anyValue is the key that stands for the values which a targeted plan does not list.
const anyValue = "*"

func among(keys []string, key string) bool {
	return slices.Contains(keys, key) || slices.Contains(keys, anyValue)
}
