package gate

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"plangate/internal/config"
	"plangate/internal/input"
	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/sensitivity"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/value"
)

type markedOutputsKey struct {
	state   *state.State
	writers string
}

// markOutputs returns an object of upstream's outputs, with the marks of those that are sensitive and of those that
// a sensitive value has reached. The result is shared, and must not be altered. consumers are the keys of the states being marked.
func (j *job) markOutputs(ctx context.Context, upstream input.UpstreamState, consumers ...string) *marked.Value {
	cacheKey := markedOutputsKey{upstream.State, strings.Join(upstream.Writers, "\x00")}
	if cached, isCached := j.known.markedOutputs.Load(cacheKey); isCached {
		return cached.(*marked.Value)
	}
	outputs := sensitivity.MarkDeclaredOutputs(upstream.State.Outputs)
	stateID := upstream.Location.Key(j.Checkout)
	if len(outputs.Members) == 0 || slices.Contains(consumers, stateID) { // stacks can read each other
		return outputs
	}
	upstream.State = upstream.State.RestoreResources()
	version := upstream.State.Version()
	// The version of an encrypted state is recorded without its digest.
	versionDigests := []string{j.digestStateVersion(version), j.digestStateVersion(state.Version{Lineage: version.Lineage, Serial: version.Serial})}
	isCurrent := func(last *footprint) bool { return slices.Contains(versionDigests, last.record.StateAfter) }
	isParameter := upstream.Location.Backend == state.Parameters
	var owner *footprint
	for _, writer := range upstream.Writers {
		// Without a readable record, the marks are inferred from the state, which hides no less.
		if last, _ := j.footprint(ctx, writer); last != nil {
			for name, output := range outputs.Members {
				last.Sensitivity.MarkOutput(plan.ValueKey(name, isParameter), output)
			}
			if owner == nil || isCurrent(last) {
				owner = last
			}
		}
	}
	switch {
	case isParameter:
		return outputs
	case owner != nil && owner.Sensitivity != nil && isCurrent(owner):
		for _, name := range owner.Sensitivity.UnknownOutputs { // a provider may have copied an input into it
			sensitivity.MarkCopies(outputs.Members[name], listRecordedInputs(owner)...)
		}
	default:
		j.inferOutputMarks(ctx, outputs, upstream, owner, append(slices.Clone(consumers), stateID))
	}
	j.known.markedOutputs.Store(cacheKey, outputs)
	return outputs
}

// listRecordedInputs returns the values that a stack consumed at its last apply, with their marks. last may be nil.
func listRecordedInputs(last *footprint) (inputs []*marked.Value) {
	if last == nil {
		return nil
	}
	for _, u := range last.Upstreams {
		for _, in := range u.Inputs {
			v := marked.Parse(in.Value)
			if in.Sensitive {
				v.Mark(marked.Traced)
			}
			inputs = append(inputs, v)
		}
	}
	return inputs
}

// inferOutputMarks adds to outputs the marks for a state that no record covers. It traces the stack's code in the checkout on the
// state's values. That code need not be the applied one, so it also searches the outputs for the stack's sensitive inputs.
func (j *job) inferOutputMarks(ctx context.Context, outputs *marked.Value, upstream input.UpstreamState, last *footprint, consumers []string) {
	inputs := listRecordedInputs(last)
	defer func() { sensitivity.MarkCopies(outputs, inputs...) }()
	p, err := plan.BuildFromState(upstream.State)
	if err != nil { // the engine reports a damaged state
		return
	}
	request := sensitivity.Request{Plan: p, Sources: sensitivity.NewSources()}
	var owner *stack.Stack
	if len(upstream.Writers) == 1 {
		owner, _ = j.Catalog.Lookup(ctx, upstream.Writers[0]) // without it there is no code to trace
	}
	reader := input.Reads{
		Reader: j.States, Access: j.access(ctx, ""), Own: upstream.Location, Secrets: &secret.Set{},
		Writers: func(l state.Location) (string, []string, error) { return j.findWriters(ctx, l) },
	}
	switch {
	case last != nil:
		reader.Own = j.relocated(last.Backend, last.Setup)
	case owner != nil:
		reader.Own.Dir = j.Checkout.Name(owner.Dir)
	case upstream.Location.Backend == "local":
		reader.Own.Dir = j.Checkout.Name(filepath.Dir(j.Checkout.Abs(upstream.Location.File())))
	}
	markInput := func(source input.UpstreamState, seen value.Map) *marked.Value {
		v := sensitivity.GuessOutputMarks(seen)
		if source.State != nil {
			present := j.markOutputs(ctx, source, consumers...)
			if v = present; seen != nil {
				v = sensitivity.MarkSeenOutputs(seen, present)
			}
		}
		inputs = append(inputs, v.ListChildren()...)
		return v
	}
	reads, _ := p.Reads() // one that cannot be decoded has no outputs
	for _, read := range reads {
		request.Sources.RemoteStates[read.Address] = markInput(reader.ReadUpstreamState(ctx, read.RemoteRead, read.Address), read.Outputs)
	}
	if owner == nil {
		return
	}
	if request.Unit, _ = owner.Unit(); request.Unit != nil {
		for _, dependency := range request.Unit.Dependencies() {
			request.Sources.Dependencies[dependency] = markInput(j.readStackState(ctx, j.stacksIn(j.getDependencyName(dependency))...), nil)
		}
	}
	for _, declared := range owner.DeclaredInputs() {
		var source input.UpstreamState
		if declared.State != nil {
			source.Location = *declared.State
			source.State, _ = j.States.Upstream(ctx, source.Location, reader.Access)
		} else if s, _ := j.Catalog.Lookup(ctx, declared.Upstream); s != nil {
			source = j.readStackState(ctx, s.Name)
		}
		request.Sources.Variables[declared.Variable] = markInput(source, nil).GetMember(declared.Output)
	}
	if !slices.ContainsFunc(inputs, (*marked.Value).ContainsSensitive) {
		return
	}
	if request.Root, _ = owner.Module(request.Unit, nil, config.Options{}); request.Root != nil {
		record := sensitivity.AnalyzePlan(request, &secret.Set{})
		for name, output := range outputs.Members {
			record.MarkOutput(name, output)
		}
	}
}

// readStackState returns the state of the first of stacks whose location is known. Its State is nil if there is none, or it cannot be read.
func (j *job) readStackState(ctx context.Context, stacks ...string) (found input.UpstreamState) {
	for _, name := range stacks {
		if stackGraph, err := j.graph(ctx); err == nil && stackGraph.Node(name) != nil && stackGraph.Node(name).Readable() {
			found.Location = stackGraph.Node(name).Backend
		} else if last, _ := j.footprint(ctx, name); last != nil {
			found.Location = j.relocated(last.Backend, last.Setup)
		} else {
			continue
		}
		found.Writers = []string{name}
		found.State, _ = j.States.Upstream(ctx, found.Location, j.access(ctx, ""))
		break
	}
	return found
}

// getDependencyName returns the name of the unit that dependency points at.
func (g *Gate) getDependencyName(dependency *config.Dependency) string {
	if resolved, err := filepath.EvalSymlinks(dependency.Dir); err == nil {
		return g.Checkout.Name(resolved)
	}
	return g.Checkout.Name(dependency.Dir)
}
