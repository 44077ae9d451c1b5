// Package sensitivity finds, by data flow, the parts of a plan that a sensitive value reaches.
//
// The engine tracks that within one stack. Its marks are lost where a value passes to another
// stack or through a provider, and this package restores them.
package sensitivity

import (
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"plangate/internal/config"
	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/state"
)

// Sources are the values that a plan took from other stacks, with their marks.
type Sources struct {
	// RemoteStates has an object of the upstream's outputs for each terraform_remote_state instance, by address.
	RemoteStates map[string]*marked.Value
	// Parameters is an object of the SSM parameters that the plan uses, by name.
	Parameters *marked.Value
	// Dependencies has an object of the outputs of each Terragrunt dependency.
	Dependencies map[*config.Dependency]*marked.Value
	// Variables has the upstream output that each declared input passes, by variable name.
	Variables map[string]*marked.Value
	// Untraced are values whose route is unknown. They are searched for by content.
	Untraced []*marked.Value
}

// NewSources returns empty Sources.
func NewSources() Sources {
	return Sources{
		RemoteStates: map[string]*marked.Value{}, Dependencies: map[*config.Dependency]*marked.Value{}, Variables: map[string]*marked.Value{},
		Parameters: &marked.Value{Kind: marked.Object, Members: map[string]*marked.Value{}},
	}
}

// FindUnreadSecrets returns a test of whether an output of the remote state at an address is sensitive, and not among uses.
func FindUnreadSecrets(reads []plan.Read, uses *config.Uses, sources Sources) func(address, output string) bool {
	isRead := map[[2]string]bool{} // an empty output stands for all
	for _, read := range reads {
		for _, use := range uses.RemoteState(plan.Block(read.Address), read.Key) {
			isRead[[2]string{read.Address, append(slices.Clip(use), "")[0]}] = true
		}
	}
	return func(address, output string) bool {
		return !isRead[[2]string{address, output}] && !isRead[[2]string{address, ""}] && sources.RemoteStates[address].GetMember(output).ContainsSensitive()
	}
}

// A Request is a plan with all that decides its sensitivity.
type Request struct {
	Plan    *plan.Plan
	Root    *config.Module
	Unit    *config.Unit // nil without Terragrunt
	Sources Sources
	History History
	// HasDiagnostics means that the engine's errors or warnings can quote values that the plan does not hold.
	HasDiagnostics bool
}

type analysis struct {
	Request
	tracer    *config.FlowTracer
	blocks    map[string]*block // by address
	variables map[string]*marked.Value
	untraced  *secret.Set // nil if there is no such value
	effects   map[string]*effect
	keySets   map[string]*keySet
}

// A block has the instances of one resource, data, action or output block.
type block struct {
	entries []*plan.Entry
	// tracedArguments are those that a Traced value can reach in some instance.
	tracedArguments []string

	isStarted, isMarked bool
	instances           *marked.Value // see indexInstances
	publicValues        map[string]cty.Value
}

// AnalyzePlan marks the entries of request.Plan, adds their sensitive values and keys to secrets,
// and returns what later plans and the apply need to know.
func AnalyzePlan(request Request, secrets *secret.Set) *Record {
	a := &analysis{Request: request, blocks: map[string]*block{}, effects: map[string]*effect{}, keySets: map[string]*keySet{}}
	a.tracer = config.NewFlowTracer(request.Root, request.Unit, a)
	entries := request.Plan.ListEntries()
	for _, e := range entries {
		if e.Kind == plan.DriftEntry {
			continue
		}
		address := e.GetBlock()
		if a.blocks[address] == nil {
			a.blocks[address] = &block{}
		}
		a.blocks[address].entries = append(a.blocks[address].entries, e)
	}
	record := &Record{}
	if a.markSources() {
		// Data sources come first, so that their public values are available to the evaluation of the rest.
		for _, kind := range []plan.EntryKind{plan.DataEntry, plan.ResourceEntry, plan.OutputEntry} {
			for _, e := range entries {
				if e.Kind == kind {
					a.markBlock(e.GetBlock())
				}
			}
		}
		record.Keys = a.listSensitiveKeys()
	}
	record.WithheldProvisioners = a.listWithheldProvisioners()
	secrets.AddKeys(record.Keys...)
	a.markFormerValues(secrets)
	request.Plan.StoreMarks()
	for _, v := range a.variables {
		AddValues(secrets, v)
	}
	AddEntryValues(secrets, request.Plan)
	if request.HasDiagnostics {
		secrets.Add(a.listDerivedTexts()...)
	}
	a.completeRecord(record)
	return record
}

// markSources marks the variables and the data sources that read other stacks. It reports whether anything is sensitive.
func (a *analysis) markSources() bool {
	untraced := slices.Clone(a.Sources.Untraced)
	if a.Unit != nil {
		untraced = append(untraced, a.resolveFlows(a.tracer.TraceUnitSettings()).listValues()...)
	}
	a.untraced = NewSearchSet(untraced...)
	a.markVariables()
	isAnySensitive := a.untraced != nil
	for _, v := range a.variables {
		isAnySensitive = isAnySensitive || v.ContainsSensitive()
	}
	for _, e := range a.Plan.ListEntries() {
		if outputs := a.Sources.RemoteStates[e.Address]; e.Kind == plan.DataEntry && outputs.ContainsSensitive() {
			marked.CopyMarks(e.GetAfter().GetMember("outputs"), outputs)
		} else if isRead := e.Kind == plan.DataEntry || e.IsDeferredRead; isRead && (e.Type == state.ParameterType || e.Type == state.ParametersType) {
			markParameters(e.GetAfter(), a.Sources.Parameters)
		}
		isAnySensitive = isAnySensitive || e.HasMarks() || a.Sources.RemoteStates[e.Address].ContainsSensitive()
	}
	return isAnySensitive
}

// markParameters marks the values in read, an SSM data source, that are SecureStrings or that parameters marks.
func markParameters(read, parameters *marked.Value) {
	markValue := func(v, name, parameterType *marked.Value) {
		if name != nil && parameters.GetMember(state.ParameterName(name.Text)).ContainsSensitive() || parameterType != nil && parameterType.Text == "SecureString" {
			v.Mark(marked.Traced)
		}
	}
	for _, attribute := range []string{"value", "insecure_value"} {
		markValue(read.GetMember(attribute), read.GetMember("name"), read.GetMember("type"))
	}
	for i, v := range read.GetMember("values").ListChildren() {
		markValue(v, read.GetMember("names").GetMember(strconv.Itoa(i)), read.GetMember("types").GetMember(strconv.Itoa(i)))
	}
}

func (a *analysis) markVariables() {
	a.variables = map[string]*marked.Value{}
	given := a.Plan.Variables()
	for _, name := range a.Root.ListVariables() {
		v := &marked.Value{Kind: marked.Unknown} // a plan lacks an ephemeral variable, and a state all
		if given[name] != nil {
			v = marked.Parse(given[name])
		}
		marked.CopyMarks(v, a.Sources.Variables[name])
		if a.Unit != nil {
			a.markReached(v, func(path []string) []config.Flow { return a.tracer.TraceUnitInput(name, path) }, func() cty.Value { return a.Unit.Input(name) })
		}
		MarkContaining(v, a.untraced)
		a.variables[name] = v
	}
	for _, name := range slices.Concat(a.Root.Marked("sensitive"), a.Root.Marked("ephemeral")) {
		a.variables[name].Mark(marked.Declared)
	}
}

// markBlock marks the new values of the block at address, after those of the blocks that it refers to.
func (a *analysis) markBlock(address string) *block {
	b := a.blocks[address]
	if b == nil || b.isStarted {
		return b
	}
	b.isStarted = true
	arguments, _ := a.tracer.ListArguments(address)
	isOutput := b.entries[0].Kind == plan.OutputEntry
	if isOutput {
		arguments = []string{"value"}
	} else if b.entries[0].Type != "terraform_data" {
		arguments = append(arguments, "tags_all", "labels_all") // a provider's defaults can reach them
	}
	var reached []string
	for _, name := range arguments {
		if found := a.resolveFlows(a.tracer.TraceArgument(address, nil, name, nil)); !found.isEmpty() {
			if reached = append(reached, name); found.isTraced() {
				b.tracedArguments = append(b.tracedArguments, name)
			}
		}
	}
	for _, e := range b.entries {
		keys := plan.ParseInstanceKeys(e.Address)
		for _, name := range reached {
			v := e.GetAfter()
			if !isOutput {
				v = v.GetMember(name)
			}
			a.markReached(v,
				func(path []string) []config.Flow { return a.tracer.TraceArgument(address, keys, name, path) },
				func() cty.Value { return a.tracer.EvaluateArgument(address, keys, name) })
		}
		if a.untraced != nil && e.Type != state.RemoteStateType {
			MarkContaining(e.GetAfter(), a.untraced)
		}
		if recorded := a.History.findObject(e); recorded != nil && !isOutput {
			for name, attribute := range recorded.Members {
				if !slices.Contains(arguments, name) { // the provider may have kept the value
					marked.CopyMarks(e.GetAfter().GetMember(name), attribute)
				}
			}
		}
		if e.HasMarks() && !isOutput {
			markComputedAttributes(e.Type, e.GetAfter(), arguments)
		}
	}
	b.isMarked = true
	return b
}

// markComputedAttributes marks the attributes of object that its provider has computed from a sensitive one of arguments.
// The code does not show that flow, so apart from the known cases it is recognised by content.
func markComputedAttributes(resourceType string, object *marked.Value, arguments []string) {
	if resourceType == "terraform_data" {
		if output, input := object.GetMember("output"), object.GetMember("input"); input.IsSensitive() || output != nil && output.Kind != marked.Unknown {
			marked.CopyMarks(output, input)
		}
		return
	}
	var sensitive []*marked.Value
	var public strings.Builder
	for _, name := range arguments {
		for node := range object.GetMember(name).Walk() {
			if node.IsSensitive() {
				sensitive = append(sensitive, node)
			} else if node.Document == nil {
				public.WriteString(node.Text + "\n")
			}
		}
	}
	if len(sensitive) == 0 || resourceType == state.RemoteStateType {
		return
	}
	object.GetMember("rendered").Mark(marked.Traced) // a template's result, which may be compressed
	var copies secret.Set
	for _, node := range sensitive {
		// A provider also declares attributes sensitive that often hold ordinary words.
		isDistinctive := len(node.Text) >= minDistinctiveLength || node.Level == marked.Traced && len(node.Text) >= minSearchLength
		if node.Kind == marked.String && node.Document == nil && isDistinctive && !strings.Contains(public.String(), node.Text) {
			copies.Add(node.Text)
		}
	}
	for name, attribute := range object.Members {
		if !slices.Contains(arguments, name) {
			MarkContaining(attribute, &copies)
		}
	}
}

// listWithheldProvisioners returns the resource blocks whose provisioners can print a sensitive value that text masking does not know.
func (a *analysis) listWithheldProvisioners() (addresses []string) {
	for address, b := range a.blocks {
		if !slices.ContainsFunc(b.entries, func(e *plan.Entry) bool { return e.Kind == plan.ResourceEntry && e.Action != "" }) {
			continue
		}
		if slices.ContainsFunc(a.tracer.TraceProvisioners(address), func(flow config.Flow) bool {
			found := a.resolveFlow(flow)
			switch {
			case strings.Contains("."+flow.Source, ".ephemeral."), flow.Source == config.DeclaredSource: // no plan or state need have its value
				return true
			case flow.IsTransformed && flow.Source == address: // a destroy provisioner reads the former value
				return len(found.values) > 0 || a.History.hasObjectOf(b) || len(b.tracedArguments) > 0
			}
			return slices.ContainsFunc(found.values, func(v *marked.Value) bool { return flow.IsTransformed || v.Contains(isTracedUnknown) })
		}) {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return addresses
}
