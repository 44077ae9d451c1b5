package stack

import (
	"context"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/terragrunt"
)

// matches reports whether a pattern matches name or a directory above it.
func matches(pattern, name string) bool {
	pattern = path.Clean(pattern)
	return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(path.Join(pattern, "**"), name)
}

// LeavesOut reports whether the include and exclude settings leave a stack out.
func (c *Catalog) LeavesOut(s *Stack) bool {
	fits := func(pattern string) bool { return matches(pattern, s.Name) || matches(pattern, s.checkout.Name(s.Dir)) }
	return slices.ContainsFunc(c.settings.Exclude, fits) || len(c.settings.Include) > 0 && !s.Named() && !slices.ContainsFunc(c.settings.Include, fits)
}

// Excluded returns the names of the stacks that the settings, or Terragrunt for this command, leave out.
func (c *Catalog) Excluded(ctx context.Context, stacks []Found, command string) (map[string]bool, error) {
	type question struct {
		dir                  string
		evaluate, isFiltered bool
	}
	answers := map[question]map[string]config.Exclusion{}
	out := map[string]bool{} // by directory
	for _, s := range stacks {
		if s.Unit == nil {
			continue
		}
		exclusion, known := s.Unit.Exclusion()
		dir, filtered := c.filterDir(s.Dir)
		if q := (question{dir, !known, filtered}); filtered || !known {
			if answers[q] == nil {
				var err error
				if answers[q], err = terragrunt.Units(ctx, q.dir, q.evaluate, q.isFiltered); err != nil {
					return nil, err
				}
			}
			evaluated, listed := answers[q][s.Dir]
			if out[s.Dir] = out[s.Dir] || !listed; !known {
				exclusion = evaluated
			}
		}
		if !exclusion.Covers(command) {
			continue
		}
		if out[s.Dir] = true; exclusion.Dependencies {
			for _, dir := range s.Unit.Order() {
				out[dir] = true
			}
			for _, d := range s.Unit.Dependencies() {
				out[d.Dir] = out[d.Dir] || !d.Disabled
			}
		}
	}
	excluded := map[string]bool{}
	for _, s := range stacks {
		if out[s.Dir] || c.LeavesOut(s.Stack) {
			excluded[s.Name] = true
		}
	}
	return excluded, nil
}

// filterDir returns where to ask Terragrunt about a unit, and whether a file or a variable filters the units there.
func (c *Catalog) filterDir(unit string) (dir string, filtered bool) {
	if dir, ok := checkout.Nearest(unit, ".terragrunt-excludes", ".terragrunt-filters"); ok && checkout.Within(c.checkout.Root, dir) {
		return dir, true
	}
	return c.checkout.Root, terragrunt.HasFilterVariable()
}
