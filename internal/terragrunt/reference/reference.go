// Package reference classifies Terragrunt's blocks, attributes and environment variables by how plangate handles them.
package reference

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Kind is a namespace of item names.
type Kind string

// The kinds.
const (
	Config      Kind = "Unit configuration"
	StackConfig Kind = "Stack file"
	BackendKey  Kind = "Keys of remote_state.config" // as BACKEND.KEY
	Variable    Kind = "Environment variables"
	Experiment  Kind = "Experiments"
)

// A Handling is what plangate does with an item.
type Handling string

// The handlings.
const (
	Supported  Handling = "supported"  // the static model includes it
	Irrelevant Handling = "irrelevant" // Terragrunt acts on it, and the model does not depend on it
	Rendered   Handling = "rendered"   // the output of "terragrunt render" replaces the static model
	Unset      Handling = "unset"      // it is removed from Terragrunt's environment, or from the backend's settings
	Refused    Handling = "refused"    // plan fails
)

// An Item is a group of names with the same handling.
type Item struct {
	Kind     Kind
	Handling Handling
	Names    string // separated by white space; a trailing * matches any suffix
	Reason   string // for Refused
}

type itemKey struct {
	kind Kind
	name string
}

var indexItems = sync.OnceValue(func() map[itemKey]Item {
	index := map[itemKey]Item{}
	for _, item := range Items {
		for name := range strings.FieldsSeq(item.Names) {
			index[itemKey{item.Kind, name}] = item
		}
	}
	return index
})

// FindItem returns the item that lists name, by its exact name or else its longest pattern.
// An unlisted name has the handling Rendered.
func FindItem(kind Kind, name string) Item {
	index := indexItems()
	if item, ok := index[itemKey{kind, name}]; ok {
		return item
	}
	for length := len(name) - 1; length > 0; length-- {
		if item, ok := index[itemKey{kind, name[:length] + "*"}]; ok {
			return item
		}
	}
	if suffix, isDeprecated := strings.CutPrefix(name, "TERRAGRUNT_"); isDeprecated && kind == Variable {
		return FindItem(kind, "TG_"+suffix)
	}
	return Item{Kind: kind, Handling: Rendered}
}

// ListVariables returns the names of the non-empty Terragrunt variables in environ that have the given handling.
func ListVariables(environ []string, handling Handling) (names []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		isTerragrunt := strings.HasPrefix(name, "TG_") || strings.HasPrefix(name, "TERRAGRUNT_")
		if isTerragrunt && value != "" && classifyVariable(name, value) == handling {
			names = append(names, name)
		}
	}
	return names
}

func classifyVariable(name, value string) Handling {
	handling := FindItem(Variable, name).Handling
	isEnabled, err := strconv.ParseBool(value)
	_, suffix, _ := strings.Cut(name, "_")
	switch {
	case handling == Refused && err == nil && !isEnabled, suffix == "CONFIG" && strings.TrimPrefix(value, "./") == "terragrunt.hcl":
		return Unset // value is the default
	case suffix == "EXPERIMENT" && slices.ContainsFunc(strings.Split(value, ","), func(experiment string) bool {
		return FindItem(Experiment, strings.TrimSpace(experiment)).Handling == Rendered
	}):
		return Rendered
	}
	return handling
}

// ValidateEnvironment returns an error for the first variable in environ that is Refused.
func ValidateEnvironment(environ []string) error {
	if names := ListVariables(environ, Refused); names != nil {
		return fmt.Errorf("%s is not supported: %s; unset %[1]s", names[0], FindItem(Variable, names[0]).Reason)
	}
	return nil
}
