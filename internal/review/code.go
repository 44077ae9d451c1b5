package review

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/plan"
	"plangate/internal/source"
	"plangate/internal/terragrunt"
)

// A part is a config.Part with the content of its files.
type part struct {
	Form  *node             `json:"form,omitzero"`
	Uses  []string          `json:"uses,omitempty"`
	Files map[string]string `json:"files,omitempty"` // digests by path
	// ExternalFiles are the sorted digests of the files outside the checkout that it reads with a function.
	ExternalFiles []string `json:"external_files,omitempty"`

	environmentVariables []string // the TF_VAR_ variables that its commands and their scripts mention
}

// acts reports whether the change makes a provider do something.
func (c change) acts() bool {
	return !slices.Contains([]plan.Action{plan.Move, plan.Import, plan.Forget}, c.Action)
}

// record returns the code behind changes. It takes the expressions of known
// values too, because a value that is known now may have been unknown in the review.
func record(changes []change, s Setting) (map[string]part, error) {
	code := config.NewCode(s.Module, s.Unit)
	for _, c := range changes {
		if block := plan.Block(c.Address); c.acts() {
			code.AddEffects(block)
			for _, name := range names(c.Before, c.After) {
				code.AddArgument(block, name)
			}
		}
	}
	parts, files := map[string]part{}, newFiles(s)
	for key, found := range code.Parts {
		form, err := json.Marshal(found.Form)
		if err != nil {
			return nil, fmt.Errorf("cannot record the code of %s: %w", key, err)
		}
		p := part{Form: fromString(string(form)), Uses: found.Uses, Files: map[string]string{}}
		if found.Runs {
			found.Files = append(found.Files, s.Unseen...)
		}
		for _, name := range found.Files {
			if err := errors.Join(files.add(p.Files, name), files.addExternal(&p, name)); err != nil {
				return nil, fmt.Errorf("cannot read a file that the configuration names: %w", err)
			}
		}
		slices.Sort(p.ExternalFiles)
		if found.Runs {
			if p.environmentVariables, err = scanCommands(form, p.Files); err != nil {
				return nil, fmt.Errorf("cannot read a file that a command names: %w", err)
			}
		}
		parts[key] = p
	}
	return s.paths().code(parts), nil
}

// maxScriptSize is the size, in bytes, above which a file that a command names is data and not a script.
const maxScriptSize = 1 << 20

// scanCommands returns the TF_VAR_ variables that form, or one of files, mentions.
func scanCommands(form []byte, files map[string]string) ([]string, error) {
	variables := findEnvironmentVariables(form)
	for path := range files {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if info.Size() <= maxScriptSize {
			script, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			variables = append(variables, findEnvironmentVariables(script)...)
		}
	}
	return variables, nil
}

// selectReachable returns the parts of code at keys, and all that they use.
func selectReachable(code map[string]part, keys []string) map[string]part {
	parts := map[string]part{}
	for ; len(keys) > 0; keys = keys[1:] {
		_, done := parts[keys[0]]
		if p, ok := code[keys[0]]; ok && !done {
			parts[keys[0]], keys = p, append(keys, p.Uses...)
		}
	}
	return parts
}

// removeVariables returns code without the values of root variables. hiddenInputs
// has exactly their used parts, so these serve only for a review that lacks it.
func removeVariables(code map[string]part) map[string]part {
	isVariable := func(key string) bool { return strings.HasPrefix(key, config.VariablePrefix) }
	kept := make(map[string]part, len(code))
	for key, p := range code {
		if !isVariable(key) {
			p.Uses = slices.DeleteFunc(slices.Clone(p.Uses), isVariable)
			kept[key] = p
		}
	}
	return kept
}

// removeCredentials returns code without the literal credentials in its provider and backend settings.
func removeCredentials(code map[string]part) map[string]part {
	var removeFrom func(form *node) *node
	removeFrom = func(form *node) *node {
		if form == nil {
			return nil
		}
		kept := *form
		kept.Fields, kept.Items = map[string]*node{}, nil
		for name, field := range form.Fields {
			if !config.IsCredentialSetting(name) || field.fields()["value"] == nil {
				kept.Fields[name] = removeFrom(field)
			}
		}
		for _, item := range form.Items {
			kept.Items = append(kept.Items, removeFrom(item))
		}
		return &kept
	}
	kept := maps.Clone(code)
	for _, key := range slices.Concat(code[config.ProviderCode].Uses, code[config.BackendCode].Uses) {
		p := code[key]
		p.Form = removeFrom(p.Form)
		kept[key] = p
	}
	return kept
}

// hasCurrentCode is false for a review that an earlier release stored.
func (r *Review) hasCurrentCode() bool {
	_, found := r.Code[config.ApplyHookCode]
	return found
}

// findEdits returns, for each part of next that differs from seen or uses one
// that does, a phrase for the file that changed, or "" if code did.
func findEdits(next, seen *Review) map[string]string {
	nextCode, seenCode := next.Code, seen.Code
	if seen.Inputs != nil && next.Inputs != nil {
		nextCode, seenCode = removeVariables(nextCode), removeVariables(seenCode)
	}
	if next.Source == seen.Source { // so Terragrunt generated them for one job
		nextCode, seenCode = removeCredentials(nextCode), removeCredentials(seenCode)
	}
	comparesExternalFiles := seen.hasCurrentCode() && next.hasCurrentCode()
	edited, users := map[string]string{}, map[string][]string{}
	var queue []string
	for _, key := range slices.Sorted(maps.Keys(nextCode)) {
		now, then := nextCode[key], seenCode[key]
		for _, used := range now.Uses {
			users[used] = append(users[used], key)
		}
		if !same(now.Form, then.Form) || !slices.Equal(now.Uses, then.Uses) {
			edited[key], queue = "", append(queue, key)
		} else if file := editedFile(now.Files, then.Files); file != "" {
			edited[key], queue = "the file "+filepath.Base(file), append(queue, key)
		} else if comparesExternalFiles && !slices.Equal(now.ExternalFiles, then.ExternalFiles) {
			edited[key], queue = "a file outside the checkout", append(queue, key)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, user := range users[queue[0]] {
			if _, done := edited[user]; !done {
				edited[user], queue = edited[queue[0]], append(queue, user)
			}
		}
	}
	return edited
}

func editedFile(now, then map[string]string) string {
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(now)), slices.Sorted(maps.Keys(then))) {
		if now[path] != then[path] {
			return path
		}
	}
	return ""
}

// files digests the files that code names.
type files struct {
	within  []string // what lies elsewhere belongs to the machine, not to the source
	workdir string
	places  []string // where the code lives
	digests map[string]string
}

func newFiles(s Setting) *files {
	f := &files{within: []string{s.Root, s.download()}, places: s.Module.Dirs(), digests: map[string]string{}}
	if s.Module != nil {
		f.workdir = s.Module.Dir
	}
	if s.Unit != nil {
		f.places = append(f.places, s.Unit.Dir)
	}
	return f
}

func below(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return dir != "" && err == nil && filepath.IsLocal(rel)
}

func (f *files) isInCheckout(path string) bool {
	return slices.ContainsFunc(f.within, func(dir string) bool { return below(path, dir) })
}

// addExternal adds to p the digest of name, if that is a file outside the checkout which a function reads.
func (f *files) addExternal(p *part, name config.Name) error {
	path := checkout.Join(f.within[0], name.Path)
	if !name.Read || name.Glob != "" || f.isInCheckout(path) {
		return nil
	}
	digests := map[string]string{}
	err := f.digest(digests, path)
	p.ExternalFiles = slices.AppendSeq(p.ExternalFiles, maps.Values(digests))
	return err
}

// add adds the digests of the files behind a name.
func (f *files) add(digests map[string]string, name config.Name) error {
	name.Path = checkout.Join(f.within[0], name.Path)
	info, err := os.Stat(name.Path)
	switch {
	case err != nil, !info.IsDir() && !info.Mode().IsRegular(), source.IsStateOrPlan(info.Name()), !f.isInCheckout(name.Path):
		// Most names are only strings that might have been paths. The engine cannot open
		// one that os.Stat fails on, and it differs from a review in which it had a digest.
		return nil
	case !info.IsDir() && name.Run && digests[filepath.ToSlash(name.Path)] == "":
		err := f.digest(digests, name.Path)
		for _, next := range source.NamedBy(name.Path, f.workdir) {
			if info, unread := os.Stat(checkout.Join(f.within[0], next.Path)); unread == nil && (!info.IsDir() || next.Glob != "") {
				err = errors.Join(err, f.add(digests, next))
			}
		}
		return err
	case !info.IsDir():
		return f.digest(digests, name.Path)
	case name.Glob == "" && slices.ContainsFunc(f.places, func(dir string) bool { return below(dir, name.Path) }):
		return nil // such as path.module: a place to work in, not something to run
	}
	return fs.WalkDir(os.DirFS(name.Path), ".", func(path string, entry fs.DirEntry, err error) error {
		switch base := filepath.Base(path); {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".terraform", ".terragrunt-cache", ".plangate"}, base):
			return fs.SkipDir
		case terragrunt.IsBookkeeping(base), strings.Contains(base, ".tfstate"), name.Glob != "" && !doublestar.MatchUnvalidated(name.Glob, path):
			return nil
		}
		return f.digest(digests, filepath.Join(name.Path, path))
	})
}

func (f *files) digest(digests map[string]string, path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil // a dangling link has no content
	}
	if f.digests[path] == "" {
		var err error
		if f.digests[path], err = source.ContentDigest(path); err != nil {
			return err
		}
	}
	digests[filepath.ToSlash(path)] = f.digests[path]
	return nil
}
