package plan

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/secret"
	"plangate/internal/state"
	"plangate/internal/value"
)

// sensitiveMarks is a tree of marks. It is empty if it marks nothing, so that Summarize can afford to hold it.
type sensitiveMarks jsontext.Value

func (m *sensitiveMarks) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	marks, err := decoder.ReadValue()
	if anyTrue(marks) {
		*m = bytes.Clone(marks)
	}
	return err
}

// trimPath returns path up to the first value that m marks, since the keys within that value are sensitive too.
func (m sensitiveMarks) trimPath(path []jsontext.Value) []jsontext.Value {
	marks := jsontext.Value(m)
	for i, step := range path {
		if marks = value.Members(marks)[value.Text(step)]; marks.Kind() == 't' {
			return path[:i+1]
		}
	}
	return path
}

// ListSensitiveVariables returns the values and defaults of the sensitive root variables. data is the JSON that p was decoded from.
func (p *Plan) ListSensitiveVariables(data []byte) ([]jsontext.Value, error) {
	var doc struct {
		Configuration struct {
			Root struct {
				Variables map[string]struct {
					Sensitive bool           `json:"sensitive"`
					Default   jsontext.Value `json:"default"`
				} `json:"variables"`
			} `json:"root_module"`
		} `json:"configuration"`
	}
	if json.Unmarshal(data, &doc, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil { // its message can quote a value
		return nil, errors.New("the plan's variables cannot be read, so its secrets are not known; plan again")
	}
	var values []jsontext.Value
	for name, v := range doc.Configuration.Root.Variables {
		if v.Sensitive {
			values = append(values, p.doc.Variables[name].Value, v.Default)
		}
	}
	return values, nil
}

// RedactRemoteOutputs returns data, the JSON that p was decoded from, with secret.Hidden for each output of a
// remote state for which isRedacted returns true. Reads that got equal outputs keep those that any of them keeps.
func (p *Plan) RedactRemoteOutputs(data []byte, isRedacted func(address, output string) bool) []byte {
	addressesByOutputs := map[string][]string{}
	for r := range p.dataSources() {
		if r.Type == state.RemoteStateType {
			outputs := string(value.Members(r.Values)["outputs"])
			addressesByOutputs[outputs] = append(addressesByOutputs[outputs], r.Address)
		}
	}
	var replacements []string
	for original, addresses := range addressesByOutputs {
		outputs, isAltered := value.Members(jsontext.Value(original)), false
		for name := range outputs {
			isKept := false
			for _, address := range addresses {
				isKept = isKept || !isRedacted(address, name)
			}
			if !isKept {
				outputs[name], isAltered = value.String(secret.Hidden), true
			}
		}
		if isAltered {
			redacted, _ := json.Marshal(outputs, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // the members came from a decoder
			replacements = append(replacements, `"outputs":`+original, `"outputs":`+string(redacted))
		}
	}
	if replacements == nil {
		return data
	}
	return []byte(strings.NewReplacer(replacements...).Replace(string(data)))
}
