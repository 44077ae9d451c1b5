package stack

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/settings"
	"plangate/internal/terraspace"
)

// A Catalog finds the stacks of a checkout.
type Catalog struct {
	// Hosted means that a host runs the engine, so that the workspace which it selected tells a directory's stacks apart.
	Hosted bool

	checkout  *checkout.Checkout
	settings  *settings.Settings
	revisions sync.Map // commit -> func() (*Revision, error)
	generated sync.Map // a stack file's directory -> func() ([]generatedUnit, error)
}

// NewCatalog returns the catalog of a checkout.
func NewCatalog(c *checkout.Checkout, s *settings.Settings) *Catalog {
	return &Catalog{checkout: c, settings: s}
}

// Resolve returns the stack that a user means: a name from the settings, a path
// from the current directory, or a path from the root, in that order.
func (c *Catalog) Resolve(ctx context.Context, word string) (*Stack, error) {
	for _, dir := range slices.Compact([]string{checkout.Join(c.checkout.Cwd, word), c.checkout.Abs(word)}) {
		removed, err := c.refresh(ctx, dir)
		if err != nil {
			return nil, err
		}
		if removed && isStack(dir) {
			return nil, fmt.Errorf("%q is left over from a unit that is no longer in its stack file; put the unit back, or delete the directory", word)
		}
	}
	s, err := c.resolve(word)
	if err == nil {
		c.generateUpstreams(ctx, s)
	}
	return s, err
}

// Lookup returns the stack of a name, or nil if the checkout has none.
func (c *Catalog) Lookup(ctx context.Context, name string) (*Stack, error) {
	s, err := c.findStack(ctx, name)
	if s != nil {
		c.generateUpstreams(ctx, s)
	}
	return s, err
}

func (c *Catalog) findStack(ctx context.Context, name string) (*Stack, error) {
	if i := slices.IndexFunc(c.settings.Stacks, func(s settings.Stack) bool { return s.Name == name }); i >= 0 {
		return c.named(c.settings.Stacks[i]), nil
	}
	if dir := c.checkout.Abs(strings.TrimSuffix(name, terraspace.Suffix())); terraspace.At(dir) != nil {
		return c.In(dir)[0], nil
	}
	dir := c.checkout.Abs(name)
	if removed, err := c.refresh(ctx, dir); err != nil || removed || !isStack(dir) || c.In(dir)[0].Name != name {
		return nil, err
	}
	return c.In(dir)[0], nil
}

func (c *Catalog) resolve(word string) (*Stack, error) {
	for _, named := range c.settings.Stacks {
		if named.Name == word {
			s := c.named(named)
			if !isStack(s.Dir) {
				return nil, fmt.Errorf("stack %q: %s has no Terraform or Terragrunt files; correct its dir in %s", word, named.Dir, checkout.SettingsFile)
			}
			return s, nil
		}
	}
	if bare, variant, ok := strings.Cut(word, "@"); ok && terraspace.At(c.checkout.Abs(bare)) != nil {
		if "@"+variant != terraspace.Suffix() {
			return nil, fmt.Errorf("%q is of another Terraspace environment than %s; set TS_ENV, and TS_APP, TS_ROLE and TS_EXTRA if you use them", word, terraspace.Suffix()[1:])
		}
		return c.In(c.checkout.Abs(bare))[0], nil
	}
	dir := checkout.Join(c.checkout.Cwd, word)
	if built := terraspace.BuiltIn(dir); built != nil {
		dir = built.Dir
	}
	if !isStack(dir) && !strings.HasPrefix(word, ".") && isStack(c.checkout.Abs(word)) {
		dir = c.checkout.Abs(word)
	}
	if !isStack(dir) {
		cause := "it has no .tf file and no terragrunt.hcl"
		if info, err := os.Stat(dir); err != nil {
			cause = "there is no such directory"
		} else if !info.IsDir() {
			cause = "it is a file"
		}
		return nil, fmt.Errorf("%q is not a stack: %s; name a stack's directory, or a stack from %s", word, cause, checkout.SettingsFile)
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	if !checkout.Within(c.checkout.Root, dir) {
		return nil, fmt.Errorf("%q is outside the repository at %s; run plangate from a directory that contains it", word, c.checkout.Root)
	}
	stacks := c.In(dir)
	if len(stacks) > 1 && c.Hosted {
		stacks = selectedIn(dir, stacks)
	}
	if len(stacks) > 1 {
		var names []string
		for _, s := range stacks {
			names = append(names, s.Name)
		}
		return nil, fmt.Errorf("%q holds several stacks; name one of: %s", word, strings.Join(names, ", "))
	}
	return stacks[0], nil
}

// selectedIn returns the one of a directory's stacks whose workspace is selected there, or else all.
func selectedIn(dir string, stacks []*Stack) []*Stack {
	selected := engine.Workdir{Dir: dir, Env: engine.Ambient()}.Workspace()
	if same := slices.DeleteFunc(slices.Clone(stacks), func(s *Stack) bool { return s.Workspace() != selected }); len(same) == 1 {
		return same
	}
	return stacks
}

// In returns the stacks of a directory: those that the settings name, or else the directory itself.
func (c *Catalog) In(dir string) []*Stack {
	name := c.checkout.Name(dir)
	var stacks []*Stack
	for _, named := range c.settings.Stacks {
		if named.Dir == name {
			stacks = append(stacks, c.named(named))
		}
	}
	if stacks == nil {
		stacks = append(stacks, c.stack(name, dir, settings.Stack{}))
	}
	return stacks
}

func (c *Catalog) named(named settings.Stack) *Stack {
	return c.stack(named.Name, c.checkout.Abs(named.Dir), named)
}

// stack returns a stack, with the source that the settings declare for all stacks added to its own.
func (c *Catalog) stack(name, dir string, own settings.Stack) *Stack {
	root, _ := filepath.Rel(dir, c.checkout.Root)
	own.Source = slices.Clone(own.Source)
	for _, pattern := range c.settings.Source {
		own.Source = append(own.Source, filepath.ToSlash(root)+"/"+pattern)
	}
	s := &Stack{Name: name, Dir: dir, Terragrunt: config.UnitFile(dir) != "", Terraspace: terraspace.At(dir), Settings: own, checkout: c.checkout}
	if s.Terraspace != nil {
		s.Name = c.checkout.Name(dir) + terraspace.Suffix()
	}
	return s
}

// Word returns what the user can type, from where they stand, to mean the stack of a name.
func (c *Catalog) Word(name string) string {
	if s, err := c.resolve(name); (err != nil || s.Name == name) && name != "." && !strings.HasPrefix(name, "-") {
		return name
	}
	rel, _ := filepath.Rel(c.checkout.Cwd, c.checkout.Abs(name))
	if strings.HasPrefix(rel, ".") {
		return filepath.ToSlash(rel)
	}
	return "./" + filepath.ToSlash(rel)
}

func isStack(dir string) bool {
	return config.UnitFile(dir) != "" || len(config.ModuleFiles(dir)) > 0 || terraspace.At(dir) != nil
}
