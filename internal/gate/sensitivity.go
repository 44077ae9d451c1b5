package gate

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"plangate/internal/config"
	"plangate/internal/input"
	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/preview"
	"plangate/internal/sensitivity"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/terraspace"
	"plangate/internal/value"
)

// upstreamReader returns the upstreams of a plan, as objects of marked outputs. Each function returns nil for one that is not known.
type upstreamReader struct {
	readRemoteState func(plan.Read) *marked.Value
	readDependency  func(*config.Dependency) *marked.Value
	markOutputs     func(input.UpstreamState) *marked.Value
	reads           input.Reads
}

// markPlan marks the sensitive parts of the draft's plan and of its inputs, and adds them to the job's secrets.
func (d *draft) markPlan(ctx context.Context) error {
	reader := upstreamReader{reads: d.reader(ctx)}
	reader.markOutputs = func(upstream input.UpstreamState) *marked.Value { return d.markOutputs(ctx, upstream) }
	reader.readRemoteState = func(read plan.Read) *marked.Value {
		if upstream := reader.reads.ReadUpstreamState(ctx, read.RemoteRead, read.Address); upstream.State != nil {
			return d.markOutputs(ctx, upstream)
		}
		return nil
	}
	readUnit := func(name string) *marked.Value {
		if upstream, isFetched := d.fetches.GetUpstreamState(name); isFetched && upstream.State != nil {
			return d.markOutputs(ctx, upstream)
		}
		return nil
	}
	reader.readDependency = func(dependency *config.Dependency) *marked.Value { return readUnit(d.getDependencyName(dependency)) }

	sources := sensitivity.NewSources()
	for i, u := range d.upstreams {
		if !u.Consumed() {
			continue
		}
		outputs := readUnit(u.Unit)
		if outputs == nil {
			present, err := d.States.Upstream(ctx, *u.Location, reader.reads.Access) // the trace has read it
			if err != nil {
				return err
			}
			outputs = d.markOutputs(ctx, input.UpstreamState{Location: *u.Location, Writers: u.Writers, State: present})
		}
		for k, in := range u.Inputs {
			output := outputs.GetMember(in.Output)
			d.upstreams[i].Inputs[k].Sensitive = in.Sensitive || output.ContainsSensitive()
			if u.IsParameters() {
				sources.Parameters.Members[in.Output] = output
			} else if u.Unit != "" && (u.Label == "" || d.uses.Unsure) { // a command, or a file that cannot be followed, read it
				sources.Untraced = append(sources.Untraced, output)
			}
		}
	}
	d.untracedInputs, d.parameters = sources.Untraced, sources.Parameters
	err := d.analyzePlan(ctx, d, reader, sources)
	for i, u := range d.upstreams { // an outside state is named by its address, and an unpinned read by its block's
		if u.Unpinned {
			d.upstreams[i].Name = plan.MaskAddress(u.Name, d.secrets)
		} else if u.Location != nil && u.Unit == "" && u.External() {
			d.upstreams[i].Name = d.secrets.Mask(u.Name)
		}
	}
	return err
}

// addUnplannedSecrets adds the sensitive parts of what the stack's variables can have taken from other stacks, for a run that left no plan.
func (d *draft) addUnplannedSecrets(ctx context.Context) {
	if d.unit != nil {
		uses := config.Trace(nil, d.unit, config.Run{Assumed: true})
		for _, dependency := range d.unit.Dependencies() {
			if upstream, isFetched := d.fetches.GetUpstreamState(d.getDependencyName(dependency)); isFetched && upstream.State != nil {
				sensitivity.AddUsedValues(d.secrets, d.markOutputs(ctx, upstream), uses.Dependency(dependency))
			}
		}
	}
	if d.workdir.Engine == nil {
		return
	}
	variables, _ := d.readVariables(ctx, d.reader(ctx), d.stack.DeclaredInputs()) // the engine was given no value that cannot be read
	for _, v := range variables {
		if v.Now != nil {
			sensitivity.AddValues(d.secrets, d.markOutputs(ctx, v.GetUpstreamState()).GetMember(v.Output))
		}
	}
}

// markPreview is markPlan for a preview, whose upstreams have the outputs that their plans will give them.
func (t *trial) markPreview(ctx context.Context) error {
	reader := upstreamReader{reads: t.real.reader(ctx)}
	reader.reads.Access = state.Through(t.workdir)
	reader.markOutputs = func(upstream input.UpstreamState) *marked.Value {
		outputs := t.markOutputs(ctx, upstream)
		for _, name := range upstream.Writers {
			if f, _ := t.member(ctx, name); f != nil && name != t.stack.Name { // the projection has returned any error
				futures, _ := f.futures(t.stack.Name)
				outputs = sensitivity.ProjectOutputs(outputs, futures)
			}
		}
		return outputs
	}
	findAnswered := func(key string) *marked.Value {
		if upstream, isAnswered := t.answeredStates.Load(key); isAnswered {
			return reader.markOutputs(upstream.(input.UpstreamState))
		}
		return nil
	}
	reader.readRemoteState = func(read plan.Read) *marked.Value {
		original, err := preview.ParseRedirectedRead(read.RemoteRead)
		if err != nil {
			return nil
		}
		return findAnswered(identifyRead("", state.Location{Backend: original.Backend, Config: original.Config, Workspace: original.Workspace}))
	}
	reader.readDependency = func(dependency *config.Dependency) *marked.Value {
		if dir, err := filepath.EvalSymlinks(dependency.Dir); err == nil {
			return findAnswered(t.copy.Name(dir))
		}
		return nil
	}
	sources := sensitivity.NewSources()
	if sources.Untraced = t.real.untracedInputs; t.real.parameters != nil {
		sources.Parameters = t.real.parameters
	}
	if t.unit != nil && t.unit.Unresolved() {
		t.answeredStates.Range(func(key, _ any) bool {
			sources.Untraced = append(slices.Clone(sources.Untraced), findAnswered(key.(string)))
			return true
		})
	}
	return t.analyzePlan(ctx, t.real, reader, sources)
}

// identifyRead returns the key of trial.answeredStates for a fetch of unit, or if that is empty for a read of l.
func identifyRead(unit string, l state.Location) string {
	if unit != "" {
		return unit
	}
	settings, _ := json.Marshal(l.Config) // they came from a decoder
	return strings.Join([]string{l.Backend, l.Workspace, value.Compact(settings)}, "\x00")
}

// analyzePlan completes sources and runs the analysis. original is d, or the draft that d is a preview of.
func (d *draft) analyzePlan(ctx context.Context, original *draft, reader upstreamReader, sources sensitivity.Sources) error {
	uses := d.uses
	if uses == nil { // the plan is a preview, or has failed
		uses = config.Trace(d.root, d.unit, config.Run{Assumed: true})
	}
	reads, err := d.plan.Reads()
	if err != nil {
		return err
	}
	for _, read := range reads {
		if read.Unknown {
			continue
		}
		present := reader.readRemoteState(read)
		outputs := sensitivity.MarkSeenOutputs(read.Outputs, present)
		if read.Deferred {
			outputs = present
		}
		sources.RemoteStates[read.Address] = outputs
		sensitivity.AddUsedValues(d.secrets, outputs, uses.RemoteState(plan.Block(read.Address), read.Key))
	}
	if d.unit != nil {
		for _, dependency := range d.unit.Dependencies() {
			sources.Dependencies[dependency] = reader.readDependency(dependency)
			sensitivity.AddUsedValues(d.secrets, sources.Dependencies[dependency], uses.Dependency(dependency))
		}
	}
	if err := original.addDeclaredInputs(ctx, reader, uses, sources); err != nil {
		return err
	}
	for _, v := range append(sources.Parameters.ListChildren(), sources.Untraced...) {
		sensitivity.AddValues(d.secrets, v)
	}
	d.sensitivity = sensitivity.AnalyzePlan(sensitivity.Request{
		Plan: d.plan, Root: d.root, Unit: d.unit, Sources: sources, History: original.loadHistory(ctx, reader, sources),
		HasDiagnostics: d.plan.Errored || strings.Contains(sensitivity.ExtractWarnings(d.text), "│"), // that character precedes a quoted value
	}, d.secrets)
	d.json = d.plan.RedactRemoteOutputs(d.json, sensitivity.FindUnreadSecrets(reads, uses, sources))
	return nil
}

// addDeclaredInputs adds to sources the outputs that reach the stack as variables.
func (d *draft) addDeclaredInputs(ctx context.Context, reader upstreamReader, uses *config.Uses, sources sensitivity.Sources) (err error) {
	var wires []terraspace.Wire
	if d.stack.Terraspace != nil {
		if wires, err = d.stack.Terraspace.WiresIn(d.workdir.Dir); err != nil {
			return err
		}
	}
	for _, declared := range d.stack.WithWires(wires) {
		if declared.Variable == "" || !uses.Variable(declared.Variable) {
			continue
		}
		variables, err := d.readVariables(ctx, reader.reads, []stack.Input{declared})
		if err != nil {
			return err
		}
		v := variables[0]
		output := reader.markOutputs(v.GetUpstreamState()).GetMember(v.Output)
		if v.Part && output.ContainsSensitive() { // it is not known which part of the variable the output makes
			output = &marked.Value{Kind: marked.Unknown, Level: marked.Traced}
		}
		if !sources.Variables[v.Variable].IsSensitive() {
			sources.Variables[v.Variable] = output
		}
	}
	return nil
}

// loadHistory returns what is known of the values in the stack's state. sources are those of the plan that is being marked.
func (d *draft) loadHistory(ctx context.Context, reader upstreamReader, sources sensitivity.Sources) sensitivity.History {
	last, _ := d.footprint(ctx, d.stack.Name) // without a readable record the state is searched, and the check reports the journal's error
	var history sensitivity.History
	isLastApplyCurrent := last != nil && last.record.StateAfter == d.digestStateVersion(d.state)
	if last != nil {
		history.Record, history.IsCurrent = last.Sensitivity, isLastApplyCurrent && last.Sensitivity != nil
	}
	history.LoadFormerInputs = func() []*marked.Value {
		var objects []*marked.Value
		for _, read := range d.formerReads {
			if upstream := reader.reads.ReadUpstreamState(ctx, read, ""); upstream.State != nil {
				objects = append(objects, sensitivity.MarkSeenOutputs(read.Outputs, d.markOutputs(ctx, upstream)))
			} else {
				objects = append(objects, sensitivity.GuessOutputMarks(read.Outputs))
			}
		}
		for _, outputs := range sources.Dependencies {
			objects = append(objects, outputs)
		}
		inputs := slices.Concat(listRecordedInputs(last), sources.Parameters.ListChildren())
		for _, v := range sources.Variables {
			inputs = append(inputs, v)
		}
		for _, outputs := range objects {
			for _, name := range outputs.ListKeys() {
				wasRead := func(u input.Upstream) bool {
					_, isTaken := u.Takes(name)
					return isTaken
				}
				if !isLastApplyCurrent || slices.ContainsFunc(last.Upstreams, wasRead) {
					inputs = append(inputs, outputs.GetMember(name))
				}
			}
		}
		return inputs
	}
	return history
}
