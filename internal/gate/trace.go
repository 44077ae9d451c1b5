package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/invocation"
	"plangate/internal/stack"
	"plangate/internal/state"
)

// enter makes w the draft's working directory, and returns the stack's own state.
func (d *draft) enter(ctx context.Context, w engine.Workdir) (own *state.State, err error) {
	d.workdir, d.stage = w, nil
	if d.backend, err = stack.LocateIn(d.Checkout, w); err != nil {
		return nil, err
	}
	d.backend.Variables = d.variables.FormatEnv(d.backend.ListEncryptionVariables())
	d.backend.FindSecrets(d.secrets)
	if own, err = d.States.Own(ctx, d.backend, state.Through(w)); err != nil {
		return nil, err
	}
	d.state = own.Version()
	own.FindSecrets(d.secrets)
	return own, nil
}

// trace finds the decoded plan's secrets and, unless it ended in failure, what it took from other stacks.
func (d *draft) trace(ctx context.Context, own *state.State, failure error) error {
	remoteReads, err := d.plan.Reads()
	if err != nil {
		return err
	}
	if d.recording != nil { // the host may have given the plan variables that record lacks
		d.backend.Variables = slices.Concat(d.backend.Variables, invocation.FromValues(d.plan.Variables()).FormatEnv(d.backend.ListEncryptionVariables()))
	}
	reads := d.reader(ctx)
	d.formerReads = own.RemoteReads()
	reads.FindSecrets(ctx, remoteReads, d.formerReads)
	d.findOwnSecrets()
	if failure != nil {
		return failure
	}
	targeted := d.args.Targeted()
	d.uses = config.Trace(d.root, d.unit, config.Run{Blocks: d.plan.Blocks(targeted), Targeted: targeted, Destroy: d.args.Has("destroy")})
	states, err := reads.Trace(ctx, remoteReads, d.root, d.uses)
	parameters, unread := d.traceParameters(ctx, reads)
	variables, untraced := d.traceVariables(ctx, reads)
	d.upstreams = slices.Concat(states, parameters, variables)
	return cmp.Or(err, unread, untraced)
}

func (d *draft) reader(ctx context.Context) input.Reads {
	return input.Reads{
		Reader: d.States, Access: state.Through(d.workdir), Own: d.backend, Secrets: d.secrets,
		Writers: func(l state.Location) (string, []string, error) { return d.findWriters(ctx, l) },
	}
}

// traceDependencies adds what a unit took from the outputs that Terragrunt fetched.
func (d *draft) traceDependencies() error {
	dependencies, answers, err := d.fetches.Trace(d.unit, d.uses)
	d.upstreams, d.answers = append(d.upstreams, dependencies...), answers
	return err
}

// findFormerSecrets adds as candidates the sensitive inputs of the last apply. The upstream may
// have rotated them since, and the stack's own state holds them unmarked.
func (d *draft) findFormerSecrets(ctx context.Context) error {
	last, err := d.footprint(ctx, d.stack.Name)
	if last != nil {
		for _, u := range last.Upstreams {
			for _, in := range u.Inputs {
				if in.Sensitive {
					d.secrets.AddCandidate(in.Value)
				}
			}
		}
	}
	return err
}

func (d *draft) findOwnSecrets() {
	variables := d.plan.Variables()
	for _, name := range d.root.Marked("sensitive") {
		d.secrets.AddJSON(variables[name])
	}
	// The plan has the parsed value, and the suggested commands would have it as typed.
	for _, assignment := range d.userArgs.Values("var") {
		if name, text, _ := strings.Cut(assignment, "="); variables[name] != nil && slices.Contains(d.root.Marked("sensitive"), name) {
			d.secrets.Add(text)
		}
	}
}
