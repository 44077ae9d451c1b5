// Package apply holds the decisions that are made while a plan is applied.
package apply

import (
	"maps"
	"slices"

	"plangate/internal/bundle"
	"plangate/internal/input"
	"plangate/internal/source"
	"plangate/internal/value"
)

// HasSameInputs reports whether two plans of one stack have equal source, arguments, variables and upstream values.
func HasSameInputs(a, b *bundle.Details) bool {
	return maps.Equal(listSourceDigests(a.Source), listSourceDigests(b.Source)) &&
		slices.Equal(a.Args, b.Args) &&
		maps.EqualFunc(a.Variables, b.Variables, value.Equal) &&
		slices.EqualFunc(a.Upstreams, b.Upstreams, hasSameValues)
}

// listSourceDigests omits the files that are each job's own, which have no digest.
func listSourceDigests(record source.Record) map[string]string {
	digests := map[string]string{}
	for name, file := range record.Files {
		if len(file.Digests) > 0 {
			digests[name] = file.Digests[0]
		}
	}
	return digests
}

func hasSameValues(a, b input.Upstream) bool {
	return a.Name == b.Name && slices.EqualFunc(a.Inputs, b.Inputs, func(a, b input.Input) bool {
		return a.Output == b.Output && a.Status == b.Status && value.Equal(a.Value, b.Value)
	})
}
