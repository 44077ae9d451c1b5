package review

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/config"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/value"
)

// hiddenInputs are the values that decide what an apply does, and that a plan does not show.
// Those of a single change are referred to by that change.
type hiddenInputs struct {
	// Values has, by config.Reference.Source, the used parts of each source. It covers known
	// arguments too, because an argument that is known now may have been unknown in the review.
	Values   map[string]*node   `json:"values,omitempty"`
	Settings []config.Reference `json:"settings,omitempty"` // of providers and the backend
	Hooks    []config.Reference `json:"hooks,omitempty"`
}

// A DeferredValue holds attributes of a data source that the engine reads only during the apply.
type DeferredValue struct {
	Attributes jsontext.Value // an object
	Unknown    jsontext.Value // marks in Attributes
}

// An inputRecorder collects the hidden inputs of one plan.
type inputRecorder struct {
	variables value.Map
	setting   Setting
	code      map[string]part
	objects   map[string][]plan.Object // by block

	// exact stops at the data sources that were read. broad continues into their arguments, since the review may have deferred them.
	exact, broad *config.InputTracer
	usedPaths    map[string]map[string][]string // by source, then by the path's text
	tracedBlocks map[[2]string]bool             // a block and an argument
}

// recordInputs sets the inputs of each of changes, marks their timestamped values, and returns the rest.
func recordInputs(p *plan.Plan, changes []change, code map[string]part, s Setting) *hiddenInputs {
	r := &inputRecorder{
		variables: p.Variables(), setting: s, code: code, objects: map[string][]plan.Object{},
		usedPaths: map[string]map[string][]string{}, tracedBlocks: map[[2]string]bool{},
	}
	deferredBlocks := map[string]bool{}
	for object := range p.ListObjects() {
		block := plan.Block(object.Address)
		r.objects[block], deferredBlocks[block] = append(r.objects[block], object), deferredBlocks[block] || object.IsDeferred
	}
	r.exact = config.NewInputTracer(s.Module, s.Unit, func(block string) bool { return deferredBlocks[block] })
	r.broad = config.NewInputTracer(s.Module, s.Unit, func(string) bool { return true })

	inputs := &hiddenInputs{Values: map[string]*node{}}
	inputs.Hooks = r.markUsed(slices.Concat(r.exact.TraceApplyHooks(), r.traceEnvironment(config.ApplyHookCode)))
	if len(changes) > 0 {
		inputs.Settings = r.markUsed(r.exact.TraceSettings())
		r.markUsed(r.broad.TraceSettings())
	}
	for i := range changes {
		if c := &changes[i]; c.acts() && c.Action != plan.Delete {
			r.recordChange(c)
		}
	}
	paths, checkout := s.paths(), anywhere(s.Checkout)
	for source, used := range r.usedPaths {
		selected := selectPaths(r.loadSource(source), slices.Collect(maps.Values(used)))
		inputs.Values[source] = checkout.node(paths.node(markSecrets(selected, s.Secrets)))
	}
	return inputs
}

// markUsed makes the values behind references part of the record, and returns references.
func (r *inputRecorder) markUsed(references []config.Reference) []config.Reference {
	for _, reference := range references {
		if r.usedPaths[reference.Source] == nil {
			r.usedPaths[reference.Source] = map[string][]string{}
		}
		r.usedPaths[reference.Source][strconv.Itoa(len(reference.Path))+strings.Join(reference.Path, "\x01")] = reference.Path
	}
	return references
}

func (r *inputRecorder) recordChange(c *change) {
	block, keys := plan.Block(c.Address), plan.ParseInstanceKeys(c.Address)
	isFirstTrace := func(name string) bool {
		defer func() { r.tracedBlocks[[2]string{block, name}] = true }()
		return !r.tracedBlocks[[2]string{block, name}]
	}
	c.Inputs = map[string][]config.Reference{}
	attributes := maps.Clone(c.After.fields())
	for name, after := range attributes {
		if isFirstTrace(name) {
			r.markUsed(r.broad.TraceArgument(block, nil, name, nil).References)
		}
		var references []config.Reference
		attributes[name] = r.traceHiddenMembers(after, nil, &references, func(memberPath []string) config.Inputs {
			return r.exact.TraceArgument(block, keys, name, memberPath)
		})
		if after = attributes[name]; after.holds(isTimestamped) && !r.hasOtherTimes(config.ArgumentOf(block, name), references) {
			after.walk(func(n *node) { n.HasOnlyPlanTimes = n.Timestamped })
		}
		if references != nil {
			c.Inputs[name] = r.markUsed(references)
		}
	}
	if r.exact.UsesPlanTimestamp {
		c.After = &node{Kind: object, Fields: attributes}
	}

	if isFirstTrace("") {
		r.markUsed(r.broad.TraceProvisioners(block, nil))
	}
	if c.Action != plan.Update {
		c.ProvisionerInputs = r.markUsed(slices.Concat(r.exact.TraceProvisioners(block, keys), r.traceEnvironment(config.EffectsOf(block))))
	}
	for _, name := range r.exact.ListWriteOnlyArguments(block) {
		if isFirstTrace(name + " write-only") {
			r.markUsed(r.broad.TraceArgument(block, nil, name, nil).References)
		}
		if c.sendsWriteOnly(name) {
			c.Inputs[name] = r.markUsed(r.exact.TraceArgument(block, keys, name, nil).References)
		}
	}
}

// sendsWriteOnly reports whether the provider acts on a write-only argument. In an update its version must change.
func (c change) sendsWriteOnly(name string) bool {
	return strings.HasSuffix(name, "_wo") && (c.Action != plan.Update || span{c.Before, c.After}.field(name+"_version").changes())
}

// traceHiddenMembers appends to references the inputs of the unknown and of the timestamped
// members of n, which is at memberPath in an attribute. It returns n with the latter marked.
func (r *inputRecorder) traceHiddenMembers(n *node, memberPath []string, references *[]config.Reference, trace func([]string) config.Inputs) *node {
	hasUnknown := n.holds(isUnknown)
	if !hasUnknown && !r.exact.UsesPlanTimestamp {
		return n
	}
	marked := *n
	if n.Kind == object && !n.Quoted {
		marked.Fields = make(map[string]*node, len(n.Fields))
		for _, name := range names(n) {
			marked.Fields[name] = r.traceHiddenMembers(n.Fields[name], append(slices.Clone(memberPath), name), references, trace)
		}
		return &marked
	}
	inputs := trace(memberPath)
	if hasUnknown || inputs.UsesPlanTimestamp {
		*references = append(*references, inputs.References...)
	}
	marked.Timestamped = inputs.UsesPlanTimestamp && n.Kind != unknown
	return &marked
}

var environmentVariable = regexp.MustCompile(`TF_VAR_(\w+)`)

func findEnvironmentVariables(text []byte) (variables []string) {
	for _, match := range environmentVariable.FindAllSubmatch(text, -1) {
		variables = append(variables, string(match[1]))
	}
	return variables
}

// traceEnvironment returns the inputs of the TF_VAR_ variables that the commands of the part at key, or their scripts, mention.
func (r *inputRecorder) traceEnvironment(key string) []config.Reference {
	var variables []string
	for _, p := range selectReachable(r.code, []string{key}) {
		variables = append(variables, p.environmentVariables...)
	}
	if variables == nil {
		return nil
	}
	return r.exact.TraceEnvironment(variables)
}

// loadSource returns the whole value of a config.Reference.Source.
func (r *inputRecorder) loadSource(source string) *node {
	if name, ok := strings.CutPrefix(source, config.VariablePrefix); ok {
		var sensitive jsontext.Value
		if slices.Contains(r.setting.Module.Marked("sensitive"), name) {
			sensitive = jsontext.Value("true")
		}
		return marked(r.variables[name], nil, sensitive)
	}
	if name, ok := strings.CutPrefix(source, config.DependencyPrefix); ok {
		outputs, isRecorded := r.setting.Dependencies[name]
		if !isRecorded { // only in a preview that an earlier release stored
			return &node{Kind: unknown}
		}
		fields := map[string]*node{}
		for output, v := range outputs {
			fields[output] = parse(v)
		}
		return attributes(fields)
	}
	instances := &node{Kind: object, Fields: map[string]*node{}}
	for _, o := range r.objects[source] {
		v := marked(o.Value, o.Unknown, o.Sensitive)
		if deferred, ok := r.setting.DeferredValues[o.Address]; ok && v.kind() == object {
			maps.Copy(v.Fields, marked(deferred.Attributes, deferred.Unknown, nil).fields())
		}
		keys, parent := plan.ParseInstanceKeys(o.Address), instances
		if len(keys) == 0 {
			return v
		}
		for _, key := range keys[:len(keys)-1] {
			if parent.Fields[key] == nil {
				parent.Fields[key] = &node{Kind: object, Fields: map[string]*node{}}
			}
			parent = parent.Fields[key]
		}
		parent.Fields[keys[len(keys)-1]] = v
	}
	return instances
}

// markSecrets marks the strings in n that contain one of secrets, since remote state drops an output's mark. It returns n.
func markSecrets(n *node, secrets *secret.Set) *node {
	if secrets != nil {
		n.walk(func(n *node) { n.Secret = n.Secret || n.Kind == text && secrets.Mask(n.Text) != n.Text })
	}
	return n
}

// selectPaths returns the parts of n at paths, which are those of config.Reference. A
// selection from the result, by any of the same paths, equals that selection from n.
func selectPaths(n *node, paths [][]string) *node {
	if n == nil || len(paths) == 0 {
		return nil
	}
	if isUnknown(n) || slices.ContainsFunc(paths, func(path []string) bool { return len(path) == 0 }) {
		return n
	}
	byKey := map[string][][]string{}
	onlyShape := true
	for _, path := range paths {
		for n.Kind != array && len(path) > 0 && path[0] == config.SplatStep {
			path = path[1:]
		}
		switch {
		case len(path) == 0, path[0] == config.KeySetStep && n.Kind != object:
			return n
		case path[0] == config.ShapeStep:
			continue
		case path[0] == config.KeySetStep:
			byKey[config.AnyKeyStep] = append(byKey[config.AnyKeyStep], []string{config.ShapeStep})
		case path[0] == config.SplatStep:
			byKey[config.AnyKeyStep] = append(byKey[config.AnyKeyStep], path[1:])
		default:
			byKey[path[0]] = append(byKey[path[0]], path[1:])
		}
		onlyShape = false
	}
	switch {
	case onlyShape:
		return &node{Kind: boolean, Text: "true"}
	case n.Kind != object && n.Kind != array:
		return n
	}
	selectMember := func(key string, member *node) *node {
		return selectPaths(member, slices.Concat(byKey[key], byKey[config.AnyKeyStep]))
	}
	hasAnyKey := byKey[config.AnyKeyStep] != nil
	if hasAnyKey && n.Kind == array {
		selected := *n
		selected.Items = make([]*node, len(n.Items))
		for i, item := range n.Items {
			selected.Items[i] = selectMember(strconv.Itoa(i), item)
		}
		return &selected
	}
	// Single elements of an array are kept as fields, by index.
	selected, keys := &node{Kind: object, Fields: map[string]*node{}, Secret: n.Secret}, maps.Keys(byKey)
	if hasAnyKey {
		keys = maps.Keys(n.Fields)
	}
	for key := range keys {
		member := n.Fields[key]
		if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(n.Items) {
			member = n.Items[index]
		}
		if member = selectMember(key, member); member != nil {
			selected.Fields[key] = member
		}
	}
	return selected
}

// selectValue returns the value behind reference, with each credential in it as an unknown value.
func (inputs *hiddenInputs) selectValue(reference config.Reference) *node {
	selected := selectPaths(inputs.Values[reference.Source], [][]string{reference.Path})
	if reference.MayAuthenticate {
		return replaceWithUnknown(selected, isSecret)
	}
	return selected
}

// replaceWithUnknown returns n with an unknown value in place of each part for which test returns true.
func replaceWithUnknown(n *node, test func(*node) bool) *node {
	switch {
	case !n.holds(test):
		return n
	case test(n):
		return &node{Kind: unknown}
	}
	replaced := *n
	replaced.Fields, replaced.Items = make(map[string]*node, len(n.Fields)), nil
	for name, field := range n.Fields {
		replaced.Fields[name] = replaceWithUnknown(field, test)
	}
	for _, item := range n.Items {
		replaced.Items = append(replaced.Items, replaceWithUnknown(item, test))
	}
	return &replaced
}

// An inputComparer compares the hidden inputs of a new plan with those of a review.
type inputComparer struct {
	next, seen *hiddenInputs // nil in a review that an earlier release stored
	secrets    *secret.Set
	results    map[string]string // of describeChange, since many instances share a reference
}

// describeChanges returns a sentence that starts with prefix for each of the review's references whose value differs now.
func (c inputComparer) describeChanges(prefix string, references []config.Reference) (sentences []string) {
	if c.next == nil || c.seen == nil {
		return nil
	}
	for _, reference := range references {
		id := strings.Join(append([]string{strconv.FormatBool(reference.MayAuthenticate), reference.Source}, reference.Path...), "\x01")
		if _, done := c.results[id]; !done {
			c.results[id] = c.describeChange(reference)
		}
		if sentence := prefix + " " + c.results[id]; c.results[id] != "" && !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}

// describeChange returns how the value behind reference differs from the reviewed one, or "".
func (c inputComparer) describeChange(reference config.Reference) string {
	if _, isUsed := c.next.Values[reference.Source]; !isUsed { // other code or another condition, which is compared itself
		return ""
	}
	now, then := c.next.selectValue(reference), c.seen.selectValue(reference)
	if new(comparison).fits(now, then) {
		return ""
	}
	name := reference.Source
	if strings.HasPrefix(name, config.DependencyPrefix) {
		name += ".outputs"
	}
	if containsSecret(c.secrets, now, then) {
		return name + ", whose sensitive value has changed since the review"
	}
	for _, step := range reference.Path {
		inner := func(n *node) *node { return n.fields()[step] }
		if now.kind() != object || then.kind() != object || inner(now) == nil && inner(then) == nil {
			break
		}
		name, now, then = name+"["+strconv.Quote(step)+"]", inner(now), inner(then)
	}
	nowText, thenText := contrast(now, then)
	return plan.MaskAddress(name, c.secrets) + ", which is now " + nowText + " and was " + thenText + " in the review"
}

// writeDigest passes to write each of references with its value.
func (inputs *hiddenInputs) writeDigest(write func(any), references []config.Reference) {
	for _, reference := range references {
		write(reference)
		write(inputs.selectValue(reference))
	}
}

// AddMissingInputs completes a review that an earlier release stored. p is the plan
// that it recorded, and s the present setting with that plan's Root and Dependencies.
func (r *Review) AddMissingInputs(p *plan.Plan, s Setting) error {
	complete, err := Of(p, s)
	if err != nil {
		return err
	}
	index := indexChanges(complete.Changes)
	for i, c := range r.Changes {
		if matches := index[c.getIdentity()]; len(matches) == 1 && matches[0].Action == c.Action {
			c.Inputs, c.ProvisionerInputs, c.Prior = matches[0].Inputs, matches[0].ProvisionerInputs, matches[0].Prior
			r.Changes[i] = c
		}
	}
	r.Inputs = complete.Inputs
	return nil
}
