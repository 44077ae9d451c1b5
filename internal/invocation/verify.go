package invocation

import (
	"reflect"
	"slices"

	"plangate/internal/config"
	"plangate/internal/state"
	"plangate/internal/value"
)

// FindMismatches returns the root variables whose known value in predicted, a module loaded with v, differs from that in
// actual, after defaults and type conversion. A required variable that v does not assign is a mismatch too.
// A sensitive variable that v does not assign is not: a wrapper of the engine may inject a secret.
func (v Variables) FindMismatches(predicted, actual *config.Module) (names []string) {
	for _, name := range actual.ListVariables() {
		expected, received := predicted.EvaluateVariable(name), actual.EvaluateVariable(name)
		switch isAssigned := len(v[name]) > 0; {
		case received == nil, !predicted.HasVariable(name), !isAssigned && slices.Contains(actual.Marked("sensitive"), name):
		case expected == nil && !isAssigned && predicted.IsRequired(name), expected != nil && !value.Equal(expected, received):
			names = append(names, name)
		}
	}
	return names
}

// HasSameReferences reports whether two evaluations of one module name the same modules, files, states and parameters.
func HasSameReferences(a, b *config.Module) bool {
	listFiles := func(m *config.Module) []config.Name {
		return slices.DeleteFunc(m.Names(), func(name config.Name) bool { return !name.Read })
	}
	listLinks := func(m *config.Module) []config.Link {
		links := m.Links()
		for index, link := range links {
			links[index].Backend = config.Backend{Type: link.Backend.Type, Sketch: selectAddress(link.Backend.Sketch)}
		}
		return links
	}
	return slices.Equal(a.Dirs(), b.Dirs()) && slices.Equal(listFiles(a), listFiles(b)) && reflect.DeepEqual(listLinks(a), listLinks(b))
}

func selectAddress(settings value.Map) value.Map {
	address := value.Map{}
	for _, name := range state.Identifying {
		address[name] = settings[name]
	}
	return address
}
