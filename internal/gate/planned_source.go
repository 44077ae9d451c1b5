package gate

import (
	"fmt"
	"iter"
	"slices"

	"plangate/internal/bundle"
	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/terragrunt"
)

// verifyPlannedSource returns an error if the plan used a local module and this job's environment gives unit another source.
// The apply would then run that source's scripts. unit is nil for a plain stack.
func verifyPlannedSource(c *checkout.Checkout, unit *config.Unit, planned *bundle.Details) error {
	if unit == nil || unit.NeedsRender() || planned.Download == nil || planned.Download.Files != nil {
		return nil
	}
	if _, moduleDir := unit.Source(); moduleDir == "" || !slices.Contains(planned.Source.Scope.Dirs, c.Name(moduleDir)) {
		return fmt.Errorf("the unit's source in this job is not the module that %s was planned with; give TG_SOURCE and TG_SOURCE_MAP the values of the plan job, or plan again", c.Name(unit.Dir))
	}
	return nil
}

// refreshSourceCopy makes Terragrunt copy the unit's local source again if its cache may lack the current content of the files names.
func (v *visit) refreshSourceCopy(names iter.Seq[string]) error {
	if v.unit == nil || v.host != nil { // a host's working directory stays as it planned in it
		return nil
	}
	var paths []string
	for name := range names {
		paths = append(paths, v.Checkout.Abs(name))
	}
	sourceRoot, _ := v.unit.Source()
	return terragrunt.InvalidateStaleCopy(v.stack.Dir, sourceRoot, paths)
}
