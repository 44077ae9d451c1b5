package plan

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"plangate/internal/state"
	"plangate/internal/value"
)

// BuildFromState returns the plan that leaves s as it is. It has no variables, and no marks but those of the outputs.
func BuildFromState(s *state.State) (*Plan, error) {
	var blocks []struct {
		Module    string              `json:"module"`
		Mode      tfjson.ResourceMode `json:"mode"`
		Type      string              `json:"type"`
		Name      string              `json:"name"`
		Instances []struct {
			Key        jsontext.Value `json:"index_key"`
			Deposed    string         `json:"deposed"`
			Attributes value.Map      `json:"attributes"`
		} `json:"instances"`
	}
	if len(s.Resources) > 0 && json.Unmarshal(s.Resources, &blocks, jsontext.AllowInvalidUTF8(true)) != nil { // its message can quote a value
		return nil, errors.New("the state's resources cannot be decoded")
	}
	p, noOp := &Plan{}, tfjson.Actions{tfjson.ActionNoop}
	for _, b := range blocks {
		name := b.Type + "." + b.Name
		if b.Mode == tfjson.DataResourceMode {
			name = "data." + name
		}
		for _, instance := range b.Instances {
			address := strings.TrimPrefix(b.Module+"."+name, ".")
			if len(instance.Key) > 0 {
				address += "[" + string(instance.Key) + "]"
			}
			for attribute, v := range instance.Attributes {
				if wrapper := value.Members(v); len(wrapper) == 2 && wrapper["type"] != nil && wrapper["value"] != nil { // an attribute of no fixed type
					instance.Attributes[attribute] = wrapper["value"]
				}
			}
			values, err := json.Marshal(instance.Attributes, jsontext.AllowInvalidUTF8(true))
			if err != nil {
				return nil, errors.New("the state's attributes cannot be encoded")
			}
			if root := &p.doc.PriorState.Values.Root; b.Mode == tfjson.DataResourceMode {
				root.Resources = append(root.Resources, &resource{Address: address, Mode: b.Mode, Type: b.Type, Values: values})
			} else {
				p.doc.ResourceChanges = append(p.doc.ResourceChanges, resourceChange[jsontext.Value]{
					Address: address, Mode: b.Mode, Type: b.Type, Name: b.Name, Deposed: instance.Deposed,
					Change: valueChange[jsontext.Value]{Actions: noOp, After: values},
				})
			}
		}
	}
	p.doc.OutputChanges = map[string]valueChange[jsontext.Value]{}
	for name, output := range s.Outputs {
		change := valueChange[jsontext.Value]{Actions: noOp, After: output.Value}
		if output.Sensitive {
			change.AfterSensitive = sensitiveMarks("true")
		}
		p.doc.OutputChanges[name] = change
	}
	return p, nil
}
