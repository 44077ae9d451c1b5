package sensitivity

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/state"
	"plangate/internal/value"
)

// MarkDeclaredOutputs returns an object of outputs, in which those that their stack declares sensitive are Traced.
func MarkDeclaredOutputs(outputs map[string]state.Output) *marked.Value {
	object := &marked.Value{Kind: marked.Object, Members: map[string]*marked.Value{}}
	for name, output := range outputs {
		if object.Members[name] = marked.Parse(output.Value); output.Sensitive {
			object.Members[name].Mark(marked.Traced)
		}
	}
	return object
}

// GuessOutputMarks is MarkDeclaredOutputs for the outputs of a state that cannot be read. It goes by their names.
func GuessOutputMarks(values value.Map) *marked.Value {
	outputs := map[string]state.Output{}
	for name, v := range values {
		outputs[name] = state.Output{Value: v, Sensitive: credentialKey.MatchString(name)}
	}
	return MarkDeclaredOutputs(outputs)
}

// MarkSeenOutputs returns an object of seen, the outputs that a stack has read, with the marks of present.
// present is an object of that upstream's outputs as they are now. If it is nil, all of seen is sensitive.
func MarkSeenOutputs(seen value.Map, present *marked.Value) *marked.Value {
	object := &marked.Value{Kind: marked.Object, Members: map[string]*marked.Value{}}
	for name, v := range seen {
		if object.Members[name] = marked.Parse(v); present == nil {
			object.Members[name].Mark(marked.Traced)
		}
	}
	marked.CopyMarks(object, present)
	return object
}

// ProjectOutputs returns present, an object of an upstream's outputs, as it will be once futures are applied. It does not alter present.
func ProjectOutputs(present *marked.Value, futures []plan.Future) *marked.Value {
	projected := &marked.Value{Kind: marked.Object, Members: map[string]*marked.Value{}}
	for name, output := range present.Members {
		projected.Members[name] = output
	}
	for _, future := range futures {
		output := marked.ParseWithMarks(future.Value, future.Unknown, nil)
		if future.Marked != nil {
			marked.CopyMarks(output, future.Marked)
		} else if future.Sensitive {
			output.Mark(marked.Traced)
		}
		if !future.Parameter && !future.Removed() {
			projected.Members[future.Name] = output
		}
	}
	return projected
}

// AddStateValues adds to secrets the sensitive attributes and outputs in data, which is what "show -json" prints of a state.
// record is that of the plan whose apply left the state, and may be nil.
func AddStateValues(secrets *secret.Set, data []byte, record *Record) error {
	type module struct {
		Resources []struct {
			Address   string         `json:"address"`
			Values    jsontext.Value `json:"values"`
			Sensitive jsontext.Value `json:"sensitive_values"`
		} `json:"resources"`
		Children []module `json:"child_modules"`
	}
	var document struct {
		Values struct {
			Outputs map[string]state.Output `json:"outputs"`
			Root    module                  `json:"root_module"`
		} `json:"values"`
	}
	if json.Unmarshal(data, &document, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil { // its message can quote a value
		return errors.New("the engine's JSON of the state cannot be decoded")
	}
	AddOutputValues(secrets, document.Values.Outputs, record)
	for queue := []module{document.Values.Root}; len(queue) > 0; queue = queue[1:] {
		for _, r := range queue[0].Resources {
			object := marked.ParseWithMarks(r.Values, nil, r.Sensitive)
			if record != nil {
				marked.CopyMarks(object, record.Objects[r.Address])
			}
			AddValues(secrets, object)
		}
		queue = append(queue, queue[0].Children...)
	}
	return nil
}

// AddOutputValues adds to secrets the sensitive parts of a stack's own outputs. record is as for AddStateValues.
func AddOutputValues(secrets *secret.Set, outputs map[string]state.Output, record *Record) {
	object := MarkDeclaredOutputs(outputs)
	for name, output := range object.Members {
		record.MarkOutput(name, output)
	}
	AddValues(secrets, object)
}

// FindDeclaredSecrets returns what a plan's JSON alone shows to be sensitive, with the former values of those attributes.
func FindDeclaredSecrets(data []byte) (*secret.Set, error) {
	p, err := plan.Decode(data)
	if err != nil {
		return nil, err
	}
	variables, err := p.ListSensitiveVariables(data)
	if err != nil {
		return nil, err
	}
	secrets := &secret.Set{}
	for _, variable := range variables {
		AddValues(secrets, marked.ParseWithMarks(variable, nil, jsontext.Value("true")))
	}
	for _, e := range p.ListEntries() {
		if e.HasMarks() {
			marked.CopyMarks(e.GetBefore(), e.GetAfter())
		}
	}
	AddEntryValues(secrets, p)
	return secrets, nil
}
