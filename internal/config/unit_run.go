package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/state"
)

// An ObservedRun is what Terragrunt gave to the engine's plan. Its zero value means that the plan succeeded unobserved.
type ObservedRun struct {
	Dir     string
	Env     engine.Env // the engine's environment
	BaseEnv engine.Env // Terragrunt's environment
}

// DependencyOutputs are the outputs to evaluate a unit with. An output with no Value is unknown, and so are all those of a missing dependency.
type DependencyOutputs map[*Dependency]map[string]state.Output

// A Mismatch is a difference between the static model of a unit and its run.
type Mismatch struct {
	Variable string // the input variable that differs, or else
	Location string // the generated file or environment variable that differs, or the expression that fails only in the model
}

// A replayState is the context of one evaluation by FindMismatches.
type replayState struct {
	outputs    DependencyOutputs
	run        ObservedRun
	hasHooks   bool
	mismatches map[Mismatch]bool
}

func (r *replayState) addErrors(diags hcl.Diagnostics) {
	for _, diag := range diags {
		if diag.Subject != nil {
			r.mismatches[Mismatch{Location: diag.Subject.String()}] = true
		}
	}
}

// FindMismatches evaluates the unit with outputs and returns the set of differences from run. An unknown value matches any other.
func (u *Unit) FindMismatches(outputs DependencyOutputs, run ObservedRun) map[Mismatch]bool {
	replay := &replayState{outputs: outputs, run: run, mismatches: map[Mismatch]bool{}}
	if u.lacksInclude() {
		return replay.mismatches
	}
	replay.hasHooks = slices.ContainsFunc(u.merged(), func(f *unitFile) bool {
		return len(f.body.all("terraform", "before_hook"))+len(f.body.all("terraform", "after_hook")) > 0
	})
	setReplay := func(state *replayState) {
		u.family.replay = state
		for _, f := range u.family.files {
			clear(f.memo)
		}
	}
	setReplay(replay)
	defer setReplay(nil)
	for _, f := range u.merged() {
		f.body.each(func(_ *block, _ string, e expr) { f.eval(e, nil) }) // records the errors
	}
	if run.Env != nil {
		u.compareVariables(replay)
		u.compareGeneratedFiles(replay)
	}
	return replay.mismatches
}

// evaluateInputs returns the inputs of the unit's files in descending precedence, and the set of their known names.
func (u *Unit) evaluateInputs() (inputs []cty.Value, names map[string]bool) {
	names = map[string]bool{}
	for _, f := range slices.Backward(u.merged()) {
		if e := f.body.attrs["inputs"]; e != nil {
			v, _ := f.evalPartially(e, nil)
			inputs = append(inputs, v)
			for name := range members(v) {
				names[name] = true
			}
		}
	}
	return inputs, names
}

// compareVariables compares the unit's inputs with the TF_VAR_ variables that the engine received.
func (u *Unit) compareVariables(replay *replayState) {
	inputs, names := u.evaluateInputs()
	for _, entry := range replay.run.Env {
		if assignment, isVariable := strings.CutPrefix(entry, "TF_VAR_"); isVariable {
			name, _, _ := strings.Cut(assignment, "=")
			names[name] = true
		}
	}
	for name := range names {
		expected := u.findExtraVariable("TF_VAR_" + name)
		if _, isInherited := replay.run.BaseEnv.Lookup("TF_VAR_" + name); isInherited {
			continue
		}
		if expected.IsNull() {
			expected = mergeInput(inputs, name, u.mergesDeeply())
		}
		text, isSet := replay.run.Env.Lookup("TF_VAR_" + name)
		isFromAuthProvider := expected.IsNull() && getTerragruntVariable("AUTH_PROVIDER_CMD") != ""
		if !isFromAuthProvider && !matchesVariable(expected, text, isSet) {
			replay.mismatches[Mismatch{Variable: name}] = true
		}
	}
}

// findExtraVariable returns the value that an extra_arguments block gives to the environment variable name in a plan.
// It is null if no block sets name, and unknown unless exactly one does, for a literal list of commands.
func (u *Unit) findExtraVariable(name string) cty.Value {
	found, blockCount := cty.NullVal(cty.DynamicPseudoType), map[string]int{}
	var label string
	for _, f := range u.merged() {
		for _, b := range f.body.all("terraform", "extra_arguments") {
			blockCount[b.name()]++
			settings := f.settings(b)
			if v := member(member(settings, "env_vars"), name); !v.IsNull() {
				if !found.IsNull() || !slices.Contains(strs(member(settings, "commands")), "plan") || v.Type() != cty.String {
					return cty.DynamicVal
				}
				found, label = v, b.name()
			}
		}
	}
	if !found.IsNull() && blockCount[label] > 1 {
		return cty.DynamicVal
	}
	return found
}

// mergeInput returns the input name from inputs, which are in descending precedence. It is null if none has it.
func mergeInput(inputs []cty.Value, name string, mergesDeeply bool) cty.Value {
	var found []cty.Value
	for _, object := range inputs {
		if v, diags := hcl.Index(object, cty.StringVal(name), nil); !object.IsKnown() {
			found = append(found, cty.DynamicVal)
		} else if !diags.HasErrors() {
			found = append(found, v)
		}
	}
	switch {
	case len(found) == 0:
		return cty.NullVal(cty.DynamicPseudoType)
	case len(found) > 1 && mergesDeeply:
		return cty.DynamicVal
	}
	return found[0]
}

// matchesVariable reports whether text is Terragrunt's encoding of expected: a string as it is, any other value as JSON.
func matchesVariable(expected cty.Value, text string, isSet bool) bool {
	var actual any
	switch {
	case !expected.IsKnown():
		return true
	case expected.IsNull():
		return !isSet || text == "null"
	case expected.Type() == cty.String:
		return isSet && matchesJSON(expected, text)
	}
	return json.Unmarshal([]byte(text), &actual) == nil && matchesJSON(expected, actual)
}

// interpolationEscapes removes the characters that some releases double in the strings of an input.
var interpolationEscapes = strings.NewReplacer("$", "", "%", "")

// matchesJSON reports whether the known parts of expected equal the decoded JSON value actual.
func matchesJSON(expected cty.Value, actual any) bool {
	switch {
	case !expected.IsKnown():
		return true
	case expected.IsNull():
		return actual == nil
	case expected.Type() == cty.String:
		text, isText := actual.(string)
		return isText && interpolationEscapes.Replace(cty.NormalizeString(text)) == interpolationEscapes.Replace(expected.AsString())
	case expected.Type() == cty.Number:
		number, _ := expected.AsBigFloat().Float64()
		return actual == number
	case expected.Type() == cty.Bool:
		return actual == expected.True()
	case expected.Type().IsSetType() && !expected.IsWhollyKnown():
		return true // its length and order are unknown
	}
	switch actual := actual.(type) {
	case map[string]any:
		isObject := expected.Type().IsObjectType() || expected.Type().IsMapType()
		return isObject && maps.EqualFunc(expected.AsValueMap(), actual, matchesJSON)
	case []any:
		isObject := expected.Type().IsObjectType() || expected.Type().IsMapType()
		return !isObject && slices.EqualFunc(expected.AsValueSlice(), actual, matchesJSON)
	}
	return false
}

// compareGeneratedFiles checks that each generated file contains the known parts of its contents, whatever the formatting.
func (u *Unit) compareGeneratedFiles(replay *replayState) {
	if replay.hasHooks { // a hook may have edited the file
		return
	}
	removeSpace := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for _, generated := range u.listGeneratedFiles() {
		text, isRead := readSmallFile(checkout.Join(replay.run.Dir, generated.path))
		if !isRead || !generated.isCertain {
			continue
		}
		text = removeSpace(text)
		for part := range strings.SplitSeq(removeSpace(generated.contents), Gap) {
			if !strings.Contains(text, part) {
				replay.mismatches[Mismatch{Location: generated.path}] = true
			}
		}
	}
}

// getDependencyValue returns the value of dependency.NAME. It is unknown outside FindMismatches.
func (u *Unit) getDependencyValue(name string) cty.Value {
	replay := u.family.replay
	if replay == nil {
		return cty.DynamicVal
	}
	outputs, stackOutputs := cty.DynamicVal, map[string]cty.Value{}
	for _, d := range u.dependencies {
		given, isGiven := replay.outputs[d]
		switch {
		case d.Name != name:
		case !isGiven:
			return cty.DynamicVal
		case d.Member == "":
			outputs = decodeOutputs(given)
		default:
			if len(given) > 0 {
				stackOutputs[d.Member] = decodeOutputs(given)
			}
			outputs = cty.ObjectVal(stackOutputs)
		}
	}
	attributes := map[string]cty.Value{"outputs": outputs}
	for attribute := range strings.FieldsSeq(`name config_path enabled skip inputs mock_outputs mock_outputs_allowed_terraform_commands
		mock_outputs_merge_with_state mock_outputs_merge_strategy_with_state`) {
		attributes[attribute] = cty.DynamicVal
	}
	return cty.ObjectVal(attributes)
}

// getDependencyValues returns the dependency member of read_terragrunt_config's result.
func (u *Unit) getDependencyValues() cty.Value {
	if u.family.replay == nil {
		return cty.DynamicVal
	}
	values := map[string]cty.Value{}
	for _, d := range u.dependencies {
		values[d.Name] = u.getDependencyValue(d.Name)
	}
	return cty.ObjectVal(values)
}

func decodeOutputs(outputs map[string]state.Output) cty.Value {
	values := map[string]cty.Value{}
	for name, output := range outputs {
		values[name] = cty.DynamicVal
		if outputType, err := ctyjson.UnmarshalType(output.Type); err == nil && output.Value != nil {
			if v, err := ctyjson.Unmarshal(output.Value, outputType); err == nil {
				values[name] = v
			}
		}
	}
	return cty.ObjectVal(values)
}
