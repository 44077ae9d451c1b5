package invocation

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/value"
)

// A SourceKind is a mechanism that assigns variables. Its values are stored.
type SourceKind string

// The kinds of source.
const (
	Environment     SourceKind = "environment"      // a TF_VAR_ variable of the job
	UnitEnvironment SourceKind = "unit-environment" // a unit's inputs or env_vars
	VarFile         SourceKind = "file"
	Argument        SourceKind = "argument" // -var
	DeclaredInput   SourceKind = "input"    // an upstream's output that plangate supplies
)

// A Source identifies where an assignment is made, equally in every job. It holds no value.
type Source struct {
	Kind       SourceKind `json:"kind"`
	File       string     `json:"file,omitempty"`
	InCheckout bool       `json:"in_checkout,omitzero"` // File is relative to the checkout's root, not to the working directory
}

// ResolvePath returns the absolute path of the source's file.
func (s Source) ResolvePath(root, workingDirectory string) string {
	if s.InCheckout {
		return checkout.Join(root, s.File)
	}
	return checkout.Join(workingDirectory, s.File)
}

func (s Source) String() string {
	switch s.Kind {
	case Environment:
		return "the environment"
	case UnitEnvironment:
		return "the unit's inputs or env_vars"
	case Argument:
		return "a -var argument"
	case DeclaredInput:
		return "its declared input"
	}
	return s.File
}

// An Assignment is one value for a variable.
type Assignment struct {
	Source Source
	Value  jsontext.Value // nil if it is unknown
	// IsText means that Value is a string, which the engine parses as HCL unless the variable's type is primitive.
	IsText bool
}

func newTextAssignment(source Source, text string) Assignment {
	if strings.Contains(text, config.Gap) {
		return Assignment{Source: source}
	}
	return Assignment{Source: source, Value: value.String(text), IsText: true}
}

// ParseValue returns the value as a var file would have it, or nil if it is unknown or malformed.
// takesExpression is true if the variable's type is not primitive.
func (a Assignment) ParseValue(takesExpression bool) jsontext.Value {
	if a.IsText && takesExpression {
		return config.ParseConstant(value.Text(a.Value))
	}
	return a.Value
}

// Variables maps each variable's name to its assignments, in ascending precedence.
type Variables map[string][]Assignment

// FromValues returns variables with these values, of which later ones take precedence.
func FromValues(layers ...value.Map) Variables {
	variables := Variables{}
	for _, values := range layers {
		for name, v := range values {
			variables[name] = append(variables[name], Assignment{Value: v})
		}
	}
	return variables
}

// GetAssignment returns the assignment that takes effect, if there is one.
func (v Variables) GetAssignment(name string) (Assignment, bool) {
	if all := v[name]; len(all) > 0 {
		return all[len(all)-1], true
	}
	return Assignment{}, false
}

// IsSet reports whether a variable has an assignment other than an empty environment variable,
// which is how CI systems pass a value that is not configured.
func (v Variables) IsSet(name string) bool {
	assignment, isAssigned := v.GetAssignment(name)
	isFromEnv := assignment.Source.Kind == Environment || assignment.Source.Kind == UnitEnvironment
	return isAssigned && (!isFromEnv || value.Text(assignment.Value) != "")
}

// GetValue implements config.Options.Assumed.
func (v Variables) GetValue(name string) cty.Value {
	assignment, isAssigned := v.GetAssignment(name)
	var decoded ctyjson.SimpleJSONValue
	switch {
	case !isAssigned:
		return cty.NilVal
	case assignment.Value == nil || decoded.UnmarshalJSON(assignment.Value) != nil:
		return cty.DynamicVal
	}
	return decoded.Value
}

// Configure returns options with these variables.
func (v Variables) Configure(options config.Options) config.Options {
	options.Variables = value.Map{}
	for name := range v {
		if assignment, _ := v.GetAssignment(name); assignment.Value != nil && !assignment.IsText {
			options.Variables[name] = assignment.Value
		}
	}
	options.Assumed = v.GetValue
	return options
}

// FormatEnv returns TF_VAR_ entries that give the engine the known values among names in any directory.
func (v Variables) FormatEnv(names []string) (env engine.Env) {
	for _, name := range names {
		switch assignment, _ := v.GetAssignment(name); assignment.Value.Kind() {
		case '{', '[':
			env = env.With(EnvPrefix+name, strings.NewReplacer("${", "$${", "%{", "%%{").Replace(value.Compact(assignment.Value)))
		case '"', '0', 't', 'f':
			env = env.With(EnvPrefix+name, value.Text(assignment.Value))
		}
	}
	return env
}
