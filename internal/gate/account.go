package gate

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"plangate/internal/bundle"
	"plangate/internal/config"
	"plangate/internal/manifest"
	"plangate/internal/plan"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/terragrunt"
)

// FindUnit implements state.Units.
func (g *Gate) FindUnit(dir string) string {
	if s := g.Catalog.In(terragrunt.UnitAt(g.Checkout.Abs(dir)))[0]; s.Terragrunt {
		return s.Dir
	}
	return ""
}

// DescribeUnit implements state.Units.
func (g *Gate) DescribeUnit(ctx context.Context, unitDir, command string, needsRender bool) (state.UnitIdentity, error) {
	return g.unitIdentities.get(command+" "+unitDir, func() (state.UnitIdentity, error) {
		s := g.Catalog.In(unitDir)[0]
		unit, err := s.Unit()
		if err != nil {
			return state.UnitIdentity{}, fmt.Errorf("cannot read the iam_role and env_vars of %s: %w", s.Name, err)
		}
		identity, unknown := unit.ResolveIdentity(s.Env(), command)
		if unknown == "" && !needsRender {
			return identity, nil
		}
		if err := g.jobs([]*stack.Stack{s})[0].render(ctx, unit); err != nil {
			return identity, fmt.Errorf("only Terragrunt can evaluate the %s of %s, and %w", cmp.Or(unknown, "iam_role and env_vars"), s.Name, err)
		}
		if identity, unknown = unit.ResolveIdentity(s.Env(), command); unknown != "" {
			return identity, fmt.Errorf("terragrunt render does not give the %s of %s; set it from locals or environment variables", unknown, s.Name)
		}
		return identity, nil
	})
}

// render completes unit with what Terragrunt makes of it.
func (j *job) render(ctx context.Context, unit *config.Unit) error {
	binary, err := j.findEngine(ctx, unit, "")
	if err != nil {
		return err
	}
	v, err := j.newVisit(unit, binary)
	if err != nil {
		return err
	}
	defer os.RemoveAll(v.scratch)
	j.relay.Hold()
	defer j.relay.Discard()
	rendered, err := v.terragrunt().Render(ctx)
	if err != nil {
		return err
	}
	return unit.Adopt(rendered)
}

func unknownAccount(planned string, cause error) error {
	return fmt.Errorf("the plan was made for AWS account %s, and this job's cannot be told: %w; give it credentials for that account", planned, cause)
}

// pinAccount records the account that the draft was planned in, if the job's credentials decide it.
func (d *draft) pinAccount(ctx context.Context, details *bundle.Details, m *manifest.Manifest) error {
	root := d.root
	if root == nil {
		root, _ = d.stack.Module(d.unit, d.userArgs, config.Options{}) // its real plan will be pinned
	}
	var deleted []string
	for _, c := range details.Summary.Changes {
		if c.Action == plan.Delete {
			deleted = append(deleted, plan.Block(c.Address))
		}
	}
	provider := root.AmbientAWS(deleted)
	access := state.Through(d.workdir)
	if access.Env == nil { // the engine has not run
		access = state.Access{Env: d.stack.Env()}
	}
	sts, ok, sure := state.STSOf(provider, access.Env)
	if provider == nil || !ok {
		return nil
	}
	account, err := d.States.GetAccount(ctx, sts, d.Checkout.Name(d.stack.Dir), access)
	if d.earlier != nil && d.earlier.stored.Target.Account != "" && err != nil {
		return unknownAccount(d.earlier.stored.Target.Account, err)
	}
	// Without sure there may be no STS at all. A stack that has only a preview is planned again before its apply.
	if err != nil && sure && d.plan != nil {
		return fmt.Errorf("cannot determine the AWS account of the plan: %w; give this job access to STS, as the provider has, and plan again", cmp.Or(ctx.Err(), err))
	}
	if m.Target.Account = account; account != "" {
		details.STS = sts
	}
	return ctx.Err()
}

// presentAccount returns this job's account, or the plan's if there is nothing to compare.
// A job that only checks needs no credentials, so only an engine's start insists on an answer.
func (h *hearing) presentAccount(ctx context.Context, p *present) (string, error) {
	planned := h.stored.Target.Account
	if planned == "" {
		return "", nil
	}
	account, err := h.States.GetAccount(ctx, h.bundle.STS, h.Checkout.Name(h.stack.Dir), p.access)
	if err != nil && p.startsEngine {
		return planned, unknownAccount(planned, err)
	}
	return cmp.Or(account, planned), nil
}
