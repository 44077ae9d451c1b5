package stack

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
)

// Names returns the files that the stack's settings, its unit and the engine's arguments name.
func (s *Stack) Names(unit *config.Unit, args engine.Args) []config.Name {
	var names []config.Name
	if unit != nil {
		names = unit.Names()
	}
	if s.Terraspace != nil {
		names = s.Terraspace.Names()
	}
	for _, pattern := range s.Settings.Source {
		base, glob := doublestar.SplitPattern(strings.TrimSuffix(pattern, "/"))
		for _, glob := range []string{glob, glob + "/**"} { // a directory stands for all that is in it
			names = append(names, config.Name{Path: checkout.Join(s.Dir, base), Glob: glob, Read: true})
		}
	}
	for _, file := range s.Settings.BackendFiles {
		names = append(names, config.Name{Path: checkout.Join(s.Dir, file), Read: true, Credential: true})
	}
	for _, file := range s.planArgs(args).Values("var-file") {
		names = append(names, config.Name{Path: checkout.Join(s.Dir, file), Read: true})
	}
	return names
}

func (s *Stack) planArgs(args engine.Args) engine.Args {
	return slices.Concat(s.Env().Args("plan"), s.PlanArgs(), args)
}
