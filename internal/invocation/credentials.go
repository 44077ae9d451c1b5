package invocation

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/config"
	"plangate/internal/state"
	"plangate/internal/value"
)

// A DeclaredState is a backend block or a terraform_remote_state instance, with the settings that are statically known.
type DeclaredState struct {
	Label    string // of the data source; "" for the backend
	Location state.Location
}

// ListDeclaredStates returns the states that root, which may be nil, writes and reads.
func ListDeclaredStates(root *config.Module) []DeclaredState {
	if root == nil {
		return nil
	}
	backend, _ := root.Backend()
	states := []DeclaredState{{Location: state.Location{Backend: backend.Type, Config: backend.Config}}}
	for _, link := range root.Links() {
		label := link.Block[strings.LastIndexByte(link.Block, '.')+1:]
		states = append(states, DeclaredState{label, state.Location{Backend: link.Backend.Type, Config: link.Backend.Config}})
	}
	return states
}

func listCredentials(states []DeclaredState) (credentials []string) {
	for _, s := range states {
		credentials = append(credentials, s.Location.ListCredentials()...)
	}
	return credentials
}

// uniqueLength is the length from which a value does not equal a credential by coincidence.
const uniqueLength = 16

// FindCredentialVariables returns the assigned variables that supply a state's credential or encryption key to the module in dir.
// options has no variables. used are the locations that the run really had, which static evaluation may not know.
func (v Variables) FindCredentialVariables(dir string, options config.Options, used []state.Location) ([]string, error) {
	if len(v) == 0 {
		return nil, nil
	}
	root, err := config.LoadModule(dir, v.Configure(options))
	if err != nil {
		return nil, err
	}
	declared := listCredentials(ListDeclaredStates(root))
	all := slices.Clone(declared)
	for _, l := range used {
		all = append(all, l.ListCredentials()...)
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if !root.HasVariable(name) {
			continue
		}
		assignment, _ := v.GetAssignment(name)
		texts := listStrings(assignment.ParseValue(root.TakesExpression(name)))
		isSensitive := slices.Contains(root.Marked("sensitive"), name)
		isKey := slices.Contains(state.Location{Encryption: root.Encryption()}.ListEncryptionVariables(), name)
		isCredential := func(text string) bool {
			return (isSensitive || len(text) >= uniqueLength) && slices.Contains(all, text)
		}
		if isSensitive && isKey || slices.ContainsFunc(texts, isCredential) {
			names = append(names, name)
			continue
		}
		isPart := slices.ContainsFunc(texts, func(text string) bool {
			return slices.ContainsFunc(declared, func(credential string) bool { return strings.Contains(credential, text) })
		})
		if len(declared) == 0 || !isSensitive && !isPart {
			continue
		}
		// Equal text may be a coincidence, so test whether a credential becomes unknown when the variable does.
		without := maps.Clone(v)
		without[name] = []Assignment{{}}
		probe, err := config.LoadModule(dir, without.Configure(options))
		if err != nil {
			return nil, err
		}
		if !slices.Equal(listCredentials(ListDeclaredStates(probe)), declared) {
			names = append(names, name)
		}
	}
	return names, nil
}

// listStrings returns the strings in v that are not empty.
func listStrings(v jsontext.Value) (texts []string) {
	if text := value.Text(v); v.Kind() == '"' && text != "" {
		return []string{text}
	}
	for _, member := range value.Members(v) {
		texts = append(texts, listStrings(member)...)
	}
	return texts
}

// RenewLocation returns l, which a plan recorded, with the running job's credentials and encryption variables.
// planned are that plan's variables, and current the job's. The credential from one of jobVariables that has no current
// value is removed, so that the environment's applies. Each of declared that is the block of l takes precedence, in order.
func RenewLocation(l state.Location, planned value.Map, jobVariables JobVariables, current Variables, declared []DeclaredState) state.Location {
	l.Variables, l.MissingVariables = current.FormatEnv(l.ListEncryptionVariables()), nil
	if HasReferences(l) {
		l = resolveReferences(l, current)
	}
	for _, name := range slices.Sorted(maps.Keys(jobVariables)) {
		assignment, _ := current.GetAssignment(name)
		replacements := map[string]string{}
		pairStrings(planned[name], assignment.ParseValue(planned[name].Kind() != '"'), replacements)
		renewed := l.ReplaceCredentials(replacements)
		isUsed := !slices.Equal(renewed.ListCredentials(), l.ListCredentials()) || slices.Contains(l.ListEncryptionVariables(), name)
		if l = renewed; isUsed && assignment.Value == nil {
			l.MissingVariables = append(l.MissingVariables, name)
		}
	}
	for _, other := range declared {
		if other.Label == l.DataSource {
			l = l.WithCredentialsOf(other.Location)
		}
	}
	return l
}

// pairStrings maps each string in before to the one at the same path in after, or to "" if there is none.
func pairStrings(before, after jsontext.Value, pairs map[string]string) {
	if text := value.Text(before); before.Kind() == '"' && text != "" {
		pairs[text] = value.Text(after)
	}
	afterMembers := value.Members(after)
	for key, member := range value.Members(before) {
		pairStrings(member, afterMembers[key], pairs)
	}
}
