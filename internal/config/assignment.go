package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"plangate/internal/engine"
	"plangate/internal/limit"
)

// ParseConstant returns the value of an HCL expression that has no references, or nil.
func ParseConstant(text string) jsontext.Value {
	if limit.Config([]byte(text), "") != nil {
		return nil
	}
	e, diagnostics := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil
	}
	v, diagnostics := e.Value(nil)
	if diagnostics.HasErrors() {
		return nil
	}
	data, _ := toJSON(v)
	return data
}

// TakesExpression reports whether the engine parses -var and TF_VAR_ text for a root variable as HCL.
func (m *Module) TakesExpression(name string) bool {
	declaration := m.merged("variable." + name)
	if declaration == nil || declaration.attrs["type"] == nil {
		return false
	}
	typ, _, _ := typeexpr.TypeConstraintWithDefaults(declaration.attrs["type"])
	return !typ.IsPrimitiveType()
}

// EvaluateVariable returns a root variable's value after defaults and type conversion, or nil if it is unknown.
func (m *Module) EvaluateVariable(name string) jsontext.Value {
	data, _ := toJSON(m.lookup("var", name))
	return data
}

// ListEngineInputs returns the arguments and the environment variables that the unit adds to an engine command.
// An unknown part of a value is a Gap.
// isComplete is false if an argument or a name that could assign a variable is unknown.
func (u *Unit) ListEngineInputs(command string) (args engine.Args, envVars map[string]string, isComplete bool) {
	envVars, isComplete = map[string]string{}, !u.lacksInclude() || u.rendered != cty.NilVal
	for _, arguments := range u.listExtraArguments() {
		commands := member(arguments, "commands")
		if commands.IsWhollyKnown() && !slices.Contains(strs(commands), command) {
			continue
		}
		var added engine.Args
		for _, attribute := range []string{"arguments", "required_var_files", "optional_var_files"} {
			for _, text := range listTexts(member(arguments, attribute)) {
				if attribute != "arguments" {
					text = "-var-file=" + text
				}
				added = append(added, text)
			}
		}
		isComplete = isComplete && !slices.ContainsFunc(added.Options(), func(o engine.Option) bool {
			name, _, _ := strings.Cut(o.Value, "=")
			return strings.Contains(o.Name, Gap) || slices.Contains([]string{"", "var", "var-file"}, o.Name) && strings.Contains(name, Gap)
		})
		variables, areNamesKnown := formatEnvValues(member(arguments, "env_vars"))
		assigns := added.Has("var", "var-file") || slices.ContainsFunc(slices.Collect(maps.Keys(variables)), func(name string) bool { return strings.HasPrefix(name, "TF_VAR_") })
		isComplete = isComplete && areNamesKnown && (commands.IsWhollyKnown() || !assigns)
		args = append(args, added...)
		maps.Copy(envVars, variables)
	}
	return args, envVars, isComplete
}

// FormatInput returns the TF_VAR_ text that the unit's inputs give a variable: a Gap if it is unknown, and false if there is none.
func (u *Unit) FormatInput(name string) (string, bool) {
	v := u.Input(name)
	if u.mergesDeeply() && v != cty.NilVal && !v.Type().IsPrimitiveType() && u.countInputs(name) > 1 {
		v = cty.DynamicVal
	}
	if u.rendered != cty.NilVal && (v == cty.NilVal || !v.IsWhollyKnown()) {
		v = u.render("inputs", name)
	}
	if v == cty.NilVal || v.IsNull() {
		return "", false
	}
	return formatText(v), true
}

// countInputs returns how many of the unit's files may give a variable an input.
func (u *Unit) countInputs(name string) (fileCount int) {
	for _, f := range u.merged() {
		if e := f.body.attrs["inputs"]; e != nil && !member(f.remember("inputs", func() cty.Value { return f.eval(e, nil) }), name).IsNull() {
			fileCount++
		}
	}
	return fileCount
}

// formatText returns v as Terragrunt passes it: a string as it is and any other value as JSON. An unknown part is a Gap.
func formatText(v cty.Value) string {
	if v.Type() == cty.String && !v.IsKnown() {
		return v.Range().StringPrefix() + Gap
	}
	if text, isPrimitive := asString(v); isPrimitive {
		return text
	}
	if data, isKnown := toJSON(v); isKnown {
		return strings.ReplaceAll(string(data), "${", "$${")
	}
	return Gap
}

// listTexts returns the elements of a list of strings, or one Gap if the list is unknown.
func listTexts(list cty.Value) (texts []string) {
	if !list.IsKnown() {
		return []string{Gap}
	}
	if !list.IsNull() && list.CanIterateElements() {
		for _, element := range list.Elements() {
			texts = append(texts, formatText(element))
		}
	}
	return texts
}

func formatEnvValues(object cty.Value) (texts map[string]string, areNamesKnown bool) {
	texts = map[string]string{}
	if object.IsKnown() && !object.IsNull() && object.CanIterateElements() {
		for key, element := range object.Elements() {
			texts[formatText(key)] = formatText(element)
		}
	}
	return texts, object.IsKnown()
}

// ListVariables returns the names of the module's variables, sorted.
func (m *Module) ListVariables() (names []string) {
	for _, b := range m.body.all("variable") {
		names = append(names, b.name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// IsRequired reports whether the module declares a variable without a default.
func (m *Module) IsRequired(name string) bool {
	declaration := m.merged("variable." + name)
	return declaration != nil && declaration.attrs["default"] == nil
}
