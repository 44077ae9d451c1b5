package invocation

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/state"
	"plangate/internal/value"
)

// referencePrefix starts the text that is stored in place of a string of an ephemeral variable. The variable's name and the path follow.
const referencePrefix = "plangate-ephemeral:"

// listReferences maps each string in a variable's value v to its reference, which starts with path.
func listReferences(path string, v jsontext.Value) map[string]string {
	references := map[string]string{}
	if text := value.Text(v); v.Kind() == '"' && text != "" {
		references[text] = path
	}
	members := value.Members(v)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		maps.Copy(references, listReferences(path+"/"+key, members[key]))
	}
	return references
}

// RedactLocation returns l with a reference in place of each setting that equals a string of the ephemeral values.
func RedactLocation(l state.Location, ephemeral value.Map) state.Location {
	for _, name := range slices.Sorted(maps.Keys(ephemeral)) {
		references := listReferences(referencePrefix+name, ephemeral[name])
		l = l.MapIdentitySettings(func(text string) string { return cmp.Or(references[text], text) })
	}
	return l
}

// HasReferences reports whether RedactLocation has replaced a setting of l.
func HasReferences(l state.Location) (found bool) {
	l.MapIdentitySettings(func(text string) string {
		found = found || strings.HasPrefix(text, referencePrefix)
		return text
	})
	return found
}

// resolveReferences undoes RedactLocation with the current values. A setting whose variable has none becomes empty.
func resolveReferences(l state.Location, current Variables) state.Location {
	var missing []string
	l = l.MapIdentitySettings(func(text string) string {
		reference, isReference := strings.CutPrefix(text, referencePrefix)
		if !isReference {
			return text
		}
		path := strings.Split(reference, "/")
		assignment, _ := current.GetAssignment(path[0])
		v := assignment.ParseValue(len(path) > 1)
		for _, key := range path[1:] {
			v = value.Members(v)[key]
		}
		if v == nil && !slices.Contains(missing, path[0]) {
			missing = append(missing, path[0])
		}
		return value.Text(v)
	})
	l.MissingVariables = slices.Concat(l.MissingVariables, slices.Sorted(slices.Values(missing)))
	return l
}
