package state

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/value"
)

// ListManagedAddresses returns the address of each instance of a managed resource.
func (s *State) ListManagedAddresses() (addresses []string, err error) {
	var resources []struct {
		Module    string `json:"module"`
		Mode      string `json:"mode"`
		Type      string `json:"type"`
		Name      string `json:"name"`
		Instances []struct {
			Key jsontext.Value `json:"index_key"`
		} `json:"instances"`
	}
	// The decoder's own message could quote a secret.
	if len(s.Resources) > 0 && json.Unmarshal(s.Resources, &resources, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, errors.New("the state's list of resources is malformed")
	}
	for _, resource := range resources {
		if resource.Mode != "managed" {
			continue
		}
		for _, instance := range resource.Instances {
			address := strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, ".")
			if instance.Key != nil {
				address += "[" + value.Compact(instance.Key) + "]"
			}
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}
