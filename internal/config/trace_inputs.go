package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"plangate/internal/state"
)

// A Reference is a part of a value that the code uses and does not define.
type Reference struct {
	// Source is "var.NAME", "dependency.NAME", or the address of a resource or data block without instance keys.
	Source string `json:"source"`
	// Path selects the part. For a block it starts with the instance keys, those of the module calls first.
	Path []string `json:"path,omitempty"`
	// MayAuthenticate means that it feeds a provider or backend setting in which a sensitive value is a credential.
	MayAuthenticate bool `json:"may_authenticate,omitzero"`
}

// The steps of a Reference's Path that are not keys.
const (
	AnyKeyStep = anyKey // every member
	SplatStep  = splat  // every element of a list, or any other value itself
	ShapeStep  = shape  // only that the value exists
	KeySetStep = keySet // only the keys of an object, or the elements of a list
)

// The prefixes of the sources that are not blocks.
const (
	VariablePrefix   = "var."
	DependencyPrefix = "dependency."
)

// Inputs are what some expressions are computed from.
type Inputs struct {
	References        []Reference // sorted
	UsesPlanTimestamp bool
}

// An InputTracer finds the inputs of expressions, through locals, module calls and each.value.
type InputTracer struct {
	// UsesPlanTimestamp means that some expression of the configuration calls plantimestamp.
	UsesPlanTimestamp bool

	root       *instance // nil without a module
	unit       *Unit
	isDeferred func(block string) bool
	flow       *flowState // nil unless a FlowTracer owns the tracer

	references []Reference       // of the trace in progress
	arguments  map[string]Inputs // see traceTimestampedArgument
}

// NewInputTracer returns a tracer of root and unit, either of which may be nil. A trace continues
// into the arguments of each data block for which isDeferred returns true, since its result is unknown.
func NewInputTracer(root *Module, unit *Unit, isDeferred func(block string) bool) *InputTracer {
	t := &InputTracer{unit: unit, isDeferred: isDeferred, arguments: map[string]Inputs{}}
	if root != nil {
		t.root = newModuleInstance(t, root, nil)
	}
	for _, m := range root.tree() {
		m.body.each(func(_ *block, _ string, e expr) {
			visit(e, func(node expr) {
				call, ok := node.(*hclsyntax.FunctionCallExpr)
				t.UsesPlanTimestamp = t.UsesPlanTimestamp || ok && call.Name == "plantimestamp"
			})
		})
	}
	return t
}

// trace returns the inputs that walk reaches. Calls may nest.
func (t *InputTracer) trace(walk func(*walker)) Inputs {
	outer, w := t.references, newWalker()
	t.references = nil
	walk(w)
	references := t.references
	t.references = outer
	for dependency, uses := range w.uses.dependencies {
		for _, use := range uses {
			references = append(references, Reference{Source: DependencyPrefix + dependency.Name, Path: use})
		}
	}
	return Inputs{sortReferences(references), w.usesPlanTimestamp}
}

func sortReferences(references []Reference) []Reference {
	compare := func(a, b Reference) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), slices.Compare(a.Path, b.Path))
	}
	slices.SortFunc(references, compare)
	return slices.CompactFunc(references, func(a, b Reference) bool { return compare(a, b) == 0 })
}

// findInstance returns an instance of the block at address, or nil if there is no such block.
// keys are the instance keys of the module calls and of the block. A missing key stands for every instance.
func (t *InputTracer) findInstance(address string, keys []string) *instance {
	takeKey := func(b *block) string {
		if !isRepeated(b) || len(keys) == 0 {
			return anyKey
		}
		key := keys[0]
		keys = keys[1:]
		return key
	}
	for current := t.root; current != nil; {
		step := moduleStep.FindString(address)
		if step == "" {
			if b := current.module.merged(address); b != nil {
				return current.enterBlock(b, takeKey(b))
			}
			break
		}
		child := current.module.children[strings.Split(step, ".")[1]]
		if child == nil {
			break
		}
		current, address = current.enterModule(child, takeKey(child.call)), address[len(step):]
	}
	return nil
}

// TraceArgument returns the inputs of the member at memberPath of an attribute. See findInstance for address and keys.
func (t *InputTracer) TraceArgument(address string, keys []string, name string, memberPath []string) Inputs {
	return t.trace(func(w *walker) {
		if block := t.findInstance(address, keys); block != nil {
			block.needArgument(w, name, memberPath)
		}
	})
}

// TraceProvisioners returns the inputs of a resource's provisioners and connection, or of all of an action.
func (t *InputTracer) TraceProvisioners(address string, keys []string) []Reference {
	return t.trace(func(w *walker) {
		switch block := t.findInstance(address, keys); {
		case block == nil:
		case block.owner.kind == "action":
			block.needArguments(w)
		case !block.owner.only("provisioner").empty():
			block.needBody(w, block.owner.only("provisioner", "connection"))
		}
	}).References
}

// ListWriteOnlyArguments returns the names of the write-only arguments of the block at address, sorted.
func (t *InputTracer) ListWriteOnlyArguments(address string) (names []string) {
	if block := t.findInstance(address, nil); block != nil {
		for name := range block.owner.attrs {
			if strings.HasSuffix(name, "_wo") {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

var (
	credentialSetting = regexp.MustCompile(`(^|_)(token|password|passphrase|secret|secret_id|credentials|jwt|session_name|(secret|access|api|app|client|private)_key|apikey|client_certificate)(_files?|_path)?$`)
	targetSetting     = regexp.MustCompile(`(^|_)(region|zone|location|endpoints?|host|hostname|server|port|url|address|account|project|subscription|tenant|organization|owner|namespace|database|role_arn|bucket)(_id)?$`)
)

// IsCredentialSetting reports whether a provider or backend setting of this name only authenticates.
func IsCredentialSetting(name string) bool { return credentialSetting.MatchString(name) }

// TraceSettings returns the inputs of the provider and backend settings, other than those that only authenticate.
func (t *InputTracer) TraceSettings() []Reference {
	traceMatching := func(keep func(blockKind, name string) bool) []Reference {
		return t.trace(func(w *walker) {
			t.root.visitModules(func(module *instance) {
				body := module.module.body
				for _, b := range slices.Concat(body.all("provider"), body.all("terraform", "backend"), body.all("terraform", "cloud")) {
					module.enterBlock(b, anyKey).needBody(w, filterSettings(b.without("for_each").unfolded(), keep))
				}
			})
		}).References
	}
	selectsTarget := func(blockKind, name string) bool { return blockKind == "endpoints" || targetSetting.MatchString(name) }
	others := traceMatching(func(blockKind, name string) bool {
		return !selectsTarget(blockKind, name) && !IsCredentialSetting(name)
	})
	for i := range others {
		others[i].MayAuthenticate = true
	}
	return append(traceMatching(selectsTarget), others...)
}

// filterSettings returns b with only the attributes, at any depth, for which keep returns true.
func filterSettings(b *block, keep func(blockKind, name string) bool) *block {
	filtered := &block{kind: b.kind, labels: b.labels, attrs: map[string]expr{}}
	for _, child := range b.blocks {
		if child = filterSettings(child, keep); !child.empty() {
			filtered.blocks = append(filtered.blocks, child)
		}
	}
	for name, e := range b.attrs {
		if b.kind == "dynamic" && len(filtered.blocks) > 0 || b.kind != "dynamic" && keep(b.kind, name) {
			filtered.attrs[name] = e
		}
	}
	return filtered
}

// TraceApplyHooks returns the inputs of the hooks and extra arguments that Terragrunt adds to an apply.
func (t *InputTracer) TraceApplyHooks() []Reference {
	if t.unit == nil {
		return nil
	}
	return t.trace(func(w *walker) {
		for _, f := range t.unit.merged() {
			f.selectApplyHooks().each(func(_ *block, _ string, e expr) { w.need(f.scope, nil, e, nil) })
		}
	}).References
}

// TraceEnvironment returns the inputs of the TF_VAR_ environment variables of these names.
func (t *InputTracer) TraceEnvironment(names []string) []Reference {
	return t.trace(func(w *walker) {
		for _, name := range names {
			if t.root != nil && t.root.module.HasVariable(name) {
				t.root.follow(w, path{"var", name})
			} else if t.unit != nil {
				t.unit.needInputs(w, path{name})
			}
		}
	}).References
}

// followBlock records the use of the part rest of one instance of a resource, data or ephemeral block.
func (t *InputTracer) followBlock(w *walker, block *instance, rest path) {
	b := block.owner
	address := block.module.prefix + b.address()
	if t.flow != nil {
		t.flow.addFlow(w, address, slices.Concat(block.keys, rest))
		return
	}
	if b.kind == "resource" && t.UsesPlanTimestamp {
		// Its value differs in every plan, so what the value is computed from is compared in its place.
		if inputs := t.traceTimestampedArgument(block, rest); inputs.UsesPlanTimestamp {
			t.references, w.usesPlanTimestamp = append(t.references, inputs.References...), true
			return
		}
	}
	if b.kind != "ephemeral" { // no plan has the value of one
		t.references = append(t.references, Reference{Source: address, Path: slices.Concat(block.keys, rest)})
	}
	// The arguments of a remote state may hold a job's credentials, and its outputs are recorded even if the read is deferred.
	isUnread := b.kind == "ephemeral" || b.kind == "data" && b.name() != state.RemoteStateType && t.isDeferred(address)
	if isUnread && w.first(block.scope, "arguments", nil) {
		block.needArguments(w)
	}
}

// traceTimestampedArgument returns the inputs of the argument that sets the part rest of a resource instance.
func (t *InputTracer) traceTimestampedArgument(block *instance, rest path) Inputs {
	key := strings.Join(slices.Concat([]string{block.module.prefix + block.owner.address()}, block.keys, rest), "\x01")
	inputs, done := t.arguments[key]
	if !done {
		t.arguments[key] = Inputs{} // ends a cycle, which the engine rejects
		name, memberPath := rest.take()
		inputs = t.trace(func(w *walker) { block.needArgument(w, name, memberPath) })
		t.arguments[key] = inputs
	}
	return inputs
}
