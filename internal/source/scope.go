// Package source digests the files that make up a stack, and tells which of
// them a fresh checkout will lack.
package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"plangate/internal/checkout"
	"plangate/internal/config"
)

// A Scope says where a stack's source is, in the checkout's names.
type Scope struct {
	Dirs []string `json:"dirs"` // the stack's own, and its local modules'
	Refs []Ref    `json:"refs"`
	Skip []string `json:"skip"` // states and the store, whatever they are called

	// KeepMissing makes AddNames keep what may have been a file until a change deleted it.
	KeepMissing bool `json:"-"`

	scripts []string // those that have been read for names
}

// A Ref is a file, directory or pattern that the stack names.
type Ref struct {
	Path       string `json:"path"`
	Glob       string `json:"glob,omitempty"`
	Read       bool   `json:"read,omitzero"`
	Credential bool   `json:"credential,omitzero"`
	Artifact   bool   `json:"artifact,omitzero"`
	// Unignored leaves out what git ignores, for a name too loose to make files travel.
	Unignored bool `json:"unignored,omitzero"`
	// FileOnly leaves out a directory of that name.
	FileOnly bool `json:"file_only,omitzero"`
}

// AddDirs adds module directories, other than those that a tool downloaded.
func (s *Scope) AddDirs(c *checkout.Checkout, dirs ...string) {
	for _, dir := range dirs {
		if name := c.Name(dir); !inScratch(name) && !slices.Contains(s.Dirs, name) {
			s.Dirs = append(s.Dirs, name)
		}
	}
}

// AddNames adds those of the configuration's names that mean something in the checkout.
func (s *Scope) AddNames(c *checkout.Checkout, names ...config.Name) {
	for _, n := range names {
		s.add(c, n, Ref{})
	}
}

func (s *Scope) add(c *checkout.Checkout, n config.Name, ref Ref) {
	file := c.Abs(n.Path)
	ref.Path, ref.Glob, ref.Read, ref.Credential = c.Name(file), n.Glob, n.Read, n.Credential
	ref.FileOnly = n.Extent == config.FileOnly && n.Glob == ""
	ref.Unignored = ref.Unignored || ref.FileOnly && n.Run
	if !filepath.IsLocal(ref.Path) || inScratch(ref.Path) {
		return
	}
	keepMissing := n.Read || s.KeepMissing && (!ref.Unignored || scriptName.MatchString(path.Base(ref.Path)))
	switch info, err := os.Stat(file); {
	case checkout.IsAbsent(err) && !keepMissing, ref.FileOnly && n.Run && markdown.MatchString(ref.Path):
		return
	case err != nil, !info.IsDir(), n.Glob != "":
	case n.Extent == config.Tree && checkout.Within(file, c.Abs(s.Dirs[0])):
		ref.Unignored = true
	case n.Extent == config.Tree:
		ref.Glob, ref.Read = "**", true
	case ref.FileOnly, holdsConfig(file), checkout.Within(file, c.Abs(s.Dirs[0])):
		return // a stack, a module or an ancestor, such as the root, is named as a place and not for its content
	}
	if !slices.Contains(s.Refs, ref) {
		s.Refs = append(s.Refs, ref)
	}
	if n.Run {
		s.addScripts(c, ref)
	}
}

// matches returns the names that the ref may stand for.
func (r Ref) matches(c *checkout.Checkout) ([]string, error) {
	if r.Glob == "" {
		return []string{r.Path}, nil
	}
	directory := os.DirFS(c.Abs(r.Path))
	names, err := doublestar.Glob(directory, r.Glob, doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
	if _, isIOError := errors.AsType[*fs.PathError](err); isIOError && !errors.Is(err, fs.ErrInvalid) && checkout.IsUnreadable(err) && (r.Read || r.Artifact) {
		return nil, fmt.Errorf("cannot list the files that match %s: %w", path.Join(r.Path, r.Glob), err)
	}
	if err != nil { // the pattern is malformed, passes through a file, or is only a guess from a string
		names, _ = doublestar.Glob(directory, r.Glob, doublestar.WithNoFollow())
	}
	for i, name := range names {
		names[i] = path.Join(r.Path, name)
	}
	return names, nil
}

// AddArtifacts adds the files that match patterns below dir.
func (s *Scope) AddArtifacts(c *checkout.Checkout, dir string, patterns []string) {
	for _, pattern := range patterns {
		base, glob := doublestar.SplitPattern(pattern)
		s.Refs = append(s.Refs, Ref{Path: c.Name(checkout.Join(dir, base)), Glob: glob, Artifact: true})
	}
}

func inScratch(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), checkout.Scratch)
}

func holdsConfig(dir string) bool {
	return config.UnitFile(dir) != "" || len(config.ModuleFiles(dir)) > 0
}

// A role is what a file is to the stack.
type role struct {
	status     checkout.Status
	named      bool // by the configuration
	read       bool // by the engine or Terragrunt, for certain
	credential bool // named only as one
	artifact   bool
}

// A survey lists a scope's files in one checkout.
type survey struct {
	Scope
	checkout *checkout.Checkout
	listing  *checkout.Listing
	configs  map[string]bool // directory -> holdsConfig
}

func newSurvey(c *checkout.Checkout, scope Scope) (*survey, error) {
	listing, err := c.Files()
	return &survey{scope, c, listing, map[string]bool{}}, err
}

// nested reports whether name belongs to another stack or module below dir.
func (s *survey) nested(dir, name string) bool {
	for parent := path.Dir(name); parent != dir && len(parent) > len(strings.TrimPrefix(dir, ".")) && parent != "."; parent = path.Dir(parent) {
		holds, ok := s.configs[parent]
		if !ok {
			holds = holdsConfig(s.checkout.Abs(parent))
			s.configs[parent] = holds
		}
		if holds {
			return true
		}
	}
	return false
}

func (s *survey) skipped(name string) bool {
	return inScratch(name) || slices.ContainsFunc(s.Skip, func(skip string) bool {
		return name == skip || name == skip+".backup" || strings.HasPrefix(name, skip+"/")
	})
}

// belongs reports whether a file in one of the scope's directories counts without being named.
func (s *survey) belongs(dir, name string) bool {
	base := path.Base(name)
	forOthers := varFile.MatchString(base) && (!config.IsAutoVarFile(base) || path.Dir(name) != dir)
	return !forOthers && !markdown.MatchString(base) && !IsStateOrPlan(base) && name != checkout.SettingsFile && !tooling.MatchString(name) &&
		!s.skipped(name) && !s.nested(dir, name) && !s.forOtherUnits(dir, name)
}

// forOtherUnits reports whether a file is Terragrunt's, and is not beside a unit that may load it unasked.
func (s *survey) forOtherUnits(dir, name string) bool {
	return (path.Dir(name) != dir || config.UnitFile(s.checkout.Abs(dir)) == "") && config.IsTerragruntFile(s.checkout.Abs(name))
}

// files returns the existing files of the scope. Of those that git ignores it
// returns the named ones, or with ignored all.
func (s *survey) files(ignored bool) (map[string]role, error) {
	files := map[string]role{}
	for _, dir := range s.Dirs {
		names, err := s.listing.Under(dir)
		generated := len(names) == 0 // git ignores the whole directory
		if err == nil && (ignored || generated) {
			names, err = s.checkout.Walk(dir)
		}
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if !s.belongs(dir, name) {
				continue
			}
			files[name] = role{status: s.listing.Status(name)}
			if generated {
				files[name] = role{status: checkout.Untracked}
			}
		}
	}
	for _, ref := range s.Refs {
		names, err := s.expand(ref)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			r, seen := files[name]
			if !seen {
				r.status = s.listing.Status(name)
			}
			if ref.Unignored && r.status == checkout.Ignored {
				continue
			}
			r.credential = ref.Credential && (r.credential || !r.named)
			r.named, r.read, r.artifact = true, r.read || ref.Read, r.artifact || ref.Artifact
			files[name] = r
		}
	}
	return files, nil
}

func (s *survey) expand(ref Ref) ([]string, error) {
	matches, err := ref.matches(s.checkout)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, match := range matches {
		info, err := os.Stat(s.checkout.Abs(match))
		if checkout.IsUnreadable(err) {
			return nil, err
		}
		if err != nil || inScratch(match) || info.IsDir() && (ref.FileOnly || ref.Read && ref.Glob != "") {
			continue
		}
		names, err := s.checkout.Walk(match)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			certain := ref.Read && name == match
			if !s.skipped(name) && (certain && ref.Glob == "" || !IsStateOrPlan(path.Base(name))) && (certain || ref.Artifact || !s.nested(ref.Path, name)) {
				found = append(found, name)
			}
		}
	}
	return found, nil
}

// Merge adds the directories and references of other.
func (s *Scope) Merge(other Scope) {
	for _, dir := range other.Dirs {
		if !slices.Contains(s.Dirs, dir) {
			s.Dirs = append(s.Dirs, dir)
		}
	}
	s.Refs = append(s.Refs, other.Refs...)
}

// ContainsRecord reports whether the scope has every file of the checkout whose content record compares.
func (s Scope) ContainsRecord(c *checkout.Checkout, record Record) (bool, error) {
	lister, err := newSurvey(c, s)
	if err != nil {
		return false, err
	}
	files, err := lister.files(false)
	for name, file := range record.Files {
		if _, isListed := files[name]; !isListed && len(file.Digests) > 0 && !file.Optional && filepath.IsLocal(name) {
			return false, err
		}
	}
	return true, err
}
