package stack

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/terragrunt"
)

// A generatedUnit is one that a Terragrunt stack file makes.
type generatedUnit struct {
	dir     string
	origins []config.Name // what it is made from: stack files, what they read, and its template
}

// generate has Terragrunt write the units of the stack file in dir, once, and
// returns them. Terragrunt leaves a removed unit on disk, so the list comes from the file.
func (c *Catalog) generate(ctx context.Context, dir string) ([]generatedUnit, error) {
	once, _ := c.generated.LoadOrStore(dir, sync.OnceValues(func() ([]generatedUnit, error) {
		if err := terragrunt.Generate(ctx, dir); err != nil {
			return nil, err
		}
		return c.components(dir, nil)
	}))
	return once.(func() ([]generatedUnit, error))()
}

// generateAll runs generate for many directories at once. Terragrunt also
// generates the stack files below a directory, so those are left for later.
func (c *Catalog) generateAll(ctx context.Context, dirs []string) {
	each(dirs, func(dir string) {
		if !c.belowStackFile(dir) {
			_, _ = c.generate(ctx, dir) // remembered
		}
	})
}

func (c *Catalog) belowStackFile(dir string) bool {
	above, ok := checkout.Nearest(filepath.Dir(dir), config.StackFile)
	return ok && checkout.Within(c.checkout.Root, above)
}

// wasGenerated reports whether a stack file above dir wrote it, now or in the past.
func (c *Catalog) wasGenerated(dir string) bool {
	return exists(filepath.Join(dir, config.ManifestFile)) && c.belowStackFile(dir)
}

func (c *Catalog) components(dir string, origins []config.Name) ([]generatedUnit, error) {
	components, names, err := config.LoadStackFile(dir, c.checkout.Root)
	if err != nil {
		return nil, err
	}
	origins = slices.Concat(origins, names)
	var units []generatedUnit
	for _, component := range components {
		origins := origins
		if component.Template != "" {
			origins = append(slices.Clone(origins), config.Name{Path: component.Template, Glob: "**", Read: true})
		}
		switch {
		case component.Dir == "": // only Terragrunt can work out its path, so go by what is on disk
			files, err := c.checkout.Walk(c.checkout.Name(dir))
			if err != nil {
				return nil, err
			}
			for _, file := range files {
				if unit := c.checkout.Abs(path.Dir(file)); config.IsUnitFile(path.Base(file)) && c.wasGenerated(unit) {
					units = append(units, generatedUnit{unit, origins})
				}
			}
		case component.IsStack:
			nested, err := c.components(component.Dir, origins)
			if err != nil {
				return nil, err
			}
			units = append(units, nested...)
		default:
			units = append(units, generatedUnit{component.Dir, origins})
		}
	}
	return units, nil
}

// refresh regenerates dir if a stack file makes it. removed means that one once did.
func (c *Catalog) refresh(ctx context.Context, dir string) (removed bool, err error) {
	above := filepath.Dir(dir)
	outside, _, hidden := strings.Cut(dir, string(filepath.Separator)+config.GeneratedDir+string(filepath.Separator))
	if hidden {
		above = outside
	}
	at, ok := checkout.Nearest(above, config.StackFile)
	if !ok || !checkout.Within(c.checkout.Root, at) {
		return hidden, nil
	}
	if !hidden && !c.wasGenerated(dir) {
		components, _, _ := config.LoadStackFile(at, c.checkout.Root) // a broken one does not stop its neighbours
		if !slices.ContainsFunc(components, func(made config.Component) bool { return made.Dir != "" && checkout.Within(made.Dir, dir) }) {
			return false, nil
		}
	}
	units, err := c.generate(ctx, at)
	return !slices.ContainsFunc(units, func(u generatedUnit) bool { return u.dir == dir }), err
}

// generateUpstreams generates the explicit stacks whose units s depends on, since a fresh checkout lacks them.
// It returns no error: running the unit reports one that concerns it.
func (c *Catalog) generateUpstreams(ctx context.Context, s *Stack) {
	unit, err := s.Unit()
	if unit == nil || err != nil {
		return
	}
	for _, d := range unit.Dependencies() {
		if d.Fetched() && d.Dir != "" {
			_, _ = c.refresh(ctx, d.Dir)
		}
	}
}
