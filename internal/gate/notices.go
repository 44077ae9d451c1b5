package gate

import (
	"fmt"
	"slices"

	"plangate/internal/allowance"
	"plangate/internal/checkout"
	"plangate/internal/config"
)

func unusedScope(pattern string) string {
	return fmt.Sprintf("rules %q in %s fits no stack; for those below a directory, end it in /*", pattern, checkout.SettingsFile)
}

// missedScopes tells of each rules block that names a directory above the run's stacks, and so does not hold for them.
func (g *Gate) missedScopes(b *rulebook) (notices []string) {
	for _, pattern := range b.Unused(g.selected) {
		dir := g.Checkout.Abs(pattern)
		below := slices.ContainsFunc(g.selected, func(name string) bool { return allowance.Match(pattern+"/*", name) })
		if below && config.UnitFile(dir) == "" && config.ModuleFiles(dir) == nil {
			notices = append(notices, unusedScope(pattern))
		}
	}
	return notices
}

// notices returns those of the rulebooks that the run has opened.
func (g *Gate) notices() (all []string) {
	g.rulebooks.Range(func(base, _ any) bool {
		if b, err := g.rulebookAt(base.(string)); err == nil { // the stack's check reports the error
			all = added(all, slices.Concat(b.notices, g.missedScopes(b)))
		}
		return true
	})
	return all
}
