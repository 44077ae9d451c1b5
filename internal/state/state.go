// Package state reads stacks' states as they are now.
package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"plangate/internal/secret"
	"plangate/internal/value"
)

// MaxSize is the size of the largest state, in bytes.
const MaxSize = 1 << 30

var errTooLarge = fmt.Errorf("it is over the limit of %d GiB; split the stack", MaxSize>>30)

// The types of the blocks through which values pass between stacks.
const (
	RemoteStateType = "terraform_remote_state"
	ParameterType   = "aws_ssm_parameter" // a resource too
	ParametersType  = "aws_ssm_parameters_by_path"
)

// A State is one stack's state. The zero value is a state that does not exist.
type State struct {
	Format    int               `json:"version"`
	Lineage   string            `json:"lineage"`
	Serial    uint64            `json:"serial"`
	Outputs   map[string]Output `json:"outputs"`
	Resources jsontext.Value    `json:"resources"`
	Encrypted jsontext.Value    `json:"encrypted_data"` // set by OpenTofu, in place of Outputs and Resources

	compressedResources []byte
}

// An Output is a root output, in the form that "output -json" prints too.
type Output struct {
	Value     jsontext.Value `json:"value"`
	Type      jsontext.Value `json:"type"`
	Sensitive bool           `json:"sensitive"`
}

// ImpliedType returns the type of an output that has nothing but its JSON to go by.
func ImpliedType(v jsontext.Value) jsontext.Value {
	typ, err := ctyjson.ImpliedType(v)
	if err != nil {
		typ = cty.DynamicPseudoType
	}
	data, _ := ctyjson.MarshalType(typ)
	return data
}

// Parse reads a state file. To the engines an empty file is no state.
func Parse(data []byte) (*State, error) {
	s := &State{}
	if len(bytes.TrimSpace(data)) == 0 {
		return s, nil
	}
	// The decoder's own message could quote a secret.
	if json.Unmarshal(data, s, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil || s.Format == 0 && s.Encrypted == nil {
		return nil, errors.New("it is damaged or is not a state file; restore it, or correct its address")
	}
	if s.Encrypted == nil && s.Format != 4 {
		return nil, fmt.Errorf("it has state format %d, not 4; apply that stack once with a current engine", s.Format)
	}
	return s, nil
}

// Values returns the outputs' values.
func (s *State) Values() value.Map {
	values := value.Map{}
	for name, output := range s.Outputs {
		values[name] = output.Value
	}
	return values
}

// Empty reports whether the state is known to hold no resource and no output. Read it with Own.
func (s *State) Empty() bool { return s.Encrypted == nil && s.Version().Digest == "" }

// FindSecrets adds as candidates the sensitive outputs, and the values that others has for them.
func (s *State) FindSecrets(secrets *secret.Set, others ...value.Map) {
	for name, output := range s.Outputs {
		if output.Sensitive {
			secrets.AddCandidate(output.Value)
			for _, other := range others {
				secrets.AddCandidate(other[name])
			}
		}
	}
}

// A Version identifies the content of a state. The zero value is no state.
type Version struct {
	Lineage string `json:"lineage"`
	Serial  uint64 `json:"serial"`
	Digest  string `json:"digest"` // of resources and outputs; "" if there are none or they are encrypted
}

// Version returns the state's version. The digest catches an edit that kept the serial.
func (s *State) Version() Version {
	v := Version{Lineage: s.Lineage, Serial: s.Serial}
	resources := s.Resources.Clone()
	_ = resources.Compact() // an absent list stays empty
	if len(resources) > len("null") || len(s.Outputs) > 0 {
		h := sha256.New()
		h.Write(resources)
		outputs, _ := json.Marshal(s.Values(), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		h.Write(outputs)
		v.Digest = hex.EncodeToString(h.Sum(nil))
	}
	if v.Digest == "" && s.Encrypted == nil && s.Serial <= 1 {
		return Version{} // backends write such a state when a workspace is first named
	}
	return v
}

// A RemoteRead is the attributes of a terraform_remote_state data source.
type RemoteRead struct {
	Backend   string    `json:"backend"`
	Config    value.Map `json:"config"`
	Workspace string    `json:"workspace"`
	Defaults  value.Map `json:"defaults"`
	Outputs   value.Map `json:"outputs"`
}

// RemoteReads returns what the stack read from other stacks at its last apply.
func (s *State) RemoteReads() []RemoteRead {
	if !bytes.Contains(s.Resources, []byte(RemoteStateType)) {
		return nil
	}
	var resources []struct {
		Type      string `json:"type"`
		Instances []struct {
			Attributes jsontext.Value `json:"attributes"`
		} `json:"instances"`
	}
	_ = json.Unmarshal(s.Resources, &resources, jsontext.AllowInvalidUTF8(true)) // the engine reports a broken state
	var reads []RemoteRead
	for _, resource := range resources {
		if resource.Type != RemoteStateType {
			continue
		}
		for _, instance := range resource.Instances {
			attrs := value.Members(instance.Attributes)
			// State wraps an attribute of no fixed type as {"value": ..., "type": ...}.
			unwrap := func(name string) value.Map { return value.Members(value.Members(attrs[name])["value"]) }
			reads = append(reads, RemoteRead{
				Backend: value.Text(attrs["backend"]), Workspace: value.Text(attrs["workspace"]),
				Config: unwrap("config"), Outputs: unwrap("outputs"),
			})
		}
	}
	return reads
}
