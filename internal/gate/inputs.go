package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/terraspace"
	"plangate/internal/value"
)

// readVariables reads the upstreams of inputs that arrive as variables.
func (d *draft) readVariables(ctx context.Context, reads input.Reads, inputs []stack.Input) ([]input.Variable, error) {
	return gather(inputs, func(in stack.Input) ([]input.Variable, error) {
		owner, l, err := d.locateInput(ctx, in)
		if err != nil {
			return nil, err
		}
		v, err := reads.Variable(ctx, in, owner, l)
		return []input.Variable{v}, err
	})
}

// locateInput returns the name of an input's upstream, "" for an outside state, and where its state is.
func (d *draft) locateInput(ctx context.Context, in stack.Input) (owner string, l state.Location, err error) {
	if in.Upstream == "" && in.State == nil {
		return "", l, fmt.Errorf("a layer calls output() with a name that only Ruby can work out; write the name out, or assign the call to a variable that is an input in %s", checkout.SettingsFile)
	}
	if in.State != nil {
		l = *in.State
		l.Encryption, l.Variables = d.backend.Encryption, d.backend.Variables
	}
	if in.Upstream == "" {
		return "", l, nil
	}
	upstream, err := d.Catalog.Lookup(ctx, in.Upstream)
	switch {
	case err != nil:
		return "", l, err
	case upstream == nil:
		return "", l, fmt.Errorf("input %q names %q, which is not a stack; give its path from the root, or its name", in.Variable, in.Upstream)
	case in.State != nil:
	case upstream.Terraspace != nil && d.stack.Terraspace != nil:
		l, err = stack.LocateIn(d.Checkout, engine.Workdir{Dir: upstream.Terraspace.Beside(d.workdir.Dir), Env: d.workdir.Env})
	default:
		l, err = d.stateOf(ctx, upstream)
	}
	return upstream.Name, l, err
}

// stateOf returns where another stack's state is: as its plan in this change found it, as its files say, or as its last apply did.
func (d *draft) stateOf(ctx context.Context, s *stack.Stack) (state.Location, error) {
	f, err := d.member(ctx, s.Name)
	if err != nil {
		return state.Location{}, err
	}
	if f != nil && f.planned() {
		return d.renewBackend(ctx, s.Name, &f.bundle.Details)
	}
	whole, err := d.graph(ctx)
	if err != nil {
		return state.Location{}, err
	}
	// What this job's environment adds to init is meant for its own stack, and may have filled the gaps in the other's.
	if n := whole.Node(s.Name); n != nil && n.Readable() && n.Backend.Key(d.Checkout) != d.backend.Key(d.Checkout) {
		l := n.Backend
		l.Encryption, l.Variables = d.backend.Encryption, d.backend.Variables
		return l, nil
	}
	last, err := d.footprint(ctx, s.Name)
	if last != nil {
		return d.renewBackend(ctx, s.Name, &last.Details)
	}
	if err == nil {
		err = fmt.Errorf("the files of %s do not say where its state is; add backend and config to the input in %s", s.Name, checkout.SettingsFile)
	}
	return state.Location{}, err
}

// traceVariables returns what the plan took from other stacks through its variables.
func (d *draft) traceVariables(ctx context.Context, reads input.Reads) (upstreams []input.Upstream, err error) {
	var wires []terraspace.Wire
	if d.stack.Terraspace != nil {
		if wires, err = d.stack.Terraspace.WiresIn(d.workdir.Dir); err != nil {
			return nil, err
		}
	}
	for _, in := range d.stack.DeclaredInputs() {
		if !d.root.HasVariable(in.Variable) {
			return nil, fmt.Errorf("%s declares the input %q, and the stack has no such variable; correct the name", checkout.SettingsFile, in.Variable)
		}
	}
	given := d.plan.Variables()
	maps.DeleteFunc(given, func(name string, _ jsontext.Value) bool { return !d.uses.Variable(name) })
	inputs := slices.DeleteFunc(d.stack.WithWires(wires), func(in stack.Input) bool { return in.Variable != "" && !d.uses.Variable(in.Variable) })
	variables, err := d.readVariables(ctx, reads, inputs)
	if err != nil {
		return nil, err
	}
	for _, v := range variables {
		// The engine keeps an ephemeral value out of the plan, and takes it anew for the apply.
		if slices.Contains(d.root.Marked("ephemeral"), v.Variable) {
			continue
		}
		if v.Now.Outputs[v.Output].Sensitive && !v.Part {
			d.secrets.AddJSON(given[v.Variable]) // it may be the value from before a rotation
		}
		upstreams = append(upstreams, v.Trace(given[v.Variable]))
	}
	if s := d.stack.Terraspace; s != nil {
		upstreams = append(upstreams, input.Placeholders(given, upstreams, func(name string) string {
			return d.Checkout.Name(s.Project.StackDir(name)) + terraspace.Suffix()
		})...)
	}
	return upstreams, nil
}

// supplyInputs returns a plan's arguments with the upstreams' outputs for the declared inputs that nothing else sets.
func (d *draft) supplyInputs(ctx context.Context, args engine.Args) (engine.Args, error) {
	variables, err := d.readVariables(ctx, d.reader(ctx), d.stack.DeclaredInputs())
	if err != nil {
		return nil, err
	}
	values := value.Map{}
	for _, v := range variables {
		if output := v.Now.Outputs[v.Output].Value; output != nil && !d.variables.IsSet(v.Variable) {
			values[v.Variable], d.suppliedInputs = output, append(d.suppliedInputs, v.Variable)
		}
	}
	supplied, err := d.writeVarFile("inputs", values)
	if err != nil || supplied == nil {
		return args, err
	}
	args = slices.Concat(args, supplied)
	return args, d.resolveVariables(d.workdir, args)
}

// readDeclaredInput returns the upstream's present output for the declared input of a variable, or nil.
func (d *draft) readDeclaredInput(ctx context.Context, name string) (jsontext.Value, error) {
	inputs := slices.DeleteFunc(d.stack.DeclaredInputs(), func(in stack.Input) bool { return in.Variable != name })
	variables, err := d.readVariables(ctx, d.reader(ctx), inputs)
	if err != nil || len(variables) == 0 {
		return nil, err
	}
	return variables[0].Now.Outputs[variables[0].Output].Value, nil
}

// attemptOnFutures is attempt with each declared input as its upstream will have it.
func (t *trial) attemptOnFutures(ctx context.Context, w engine.Workdir, args engine.Args) error {
	variables, err := t.real.readVariables(ctx, input.Reads{
		Reader: t.States, Access: state.Through(w), Secrets: t.secrets,
		Writers: func(l state.Location) (string, []string, error) { return t.real.findWriters(ctx, l) },
	}, t.stack.DeclaredInputs())
	if err != nil {
		return err
	}
	values := value.Map{}
	for _, v := range variables {
		outputs := v.Now.Outputs
		i := slices.IndexFunc(t.waits, func(w wait) bool { return slices.Contains(v.From.Writers, w.name()) })
		if i >= 0 {
			if outputs, err = t.projection.Outputs(t.upstream(t.waits[i].filed), outputs, nil); err != nil {
				return err
			}
		}
		if i >= 0 || !t.variables.IsSet(v.Variable) {
			values[v.Variable] = outputs[v.Output].Value
		}
	}
	supplied, err := t.writeVarFile("inputs", values) // the last var file takes precedence
	if err != nil {
		return err
	}
	if err := t.attempt(ctx, w, slices.Concat(args, supplied)); err != nil {
		return err
	}
	return t.copyPlanFileForUnit(t.copy.Root, false)
}
