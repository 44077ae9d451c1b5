package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// A generatedFile is a generate block, or an element of the generate attribute. Its strings have a Gap for each unknown part.
type generatedFile struct {
	file           *unitFile
	path, contents string
	// isCertain means that Terragrunt writes it, whatever the working directory already holds.
	isCertain bool
}

// listGeneratedFiles returns the enabled generate blocks in descending precedence. A block replaces a weaker one of its name.
func (u *Unit) listGeneratedFiles() (files []generatedFile) {
	isDefined := map[string]bool{}
	add := func(f *unitFile, name string, sketchAttribute func(string) string) {
		if disable := sketchAttribute("disable"); !isDefined[name] && disable != "true" {
			isCertain := disable != Gap && !slices.Contains([]string{"skip", Gap}, sketchAttribute("if_exists"))
			files = append(files, generatedFile{f, sketchAttribute("path"), sketchAttribute("contents"), isCertain})
		}
		isDefined[name] = name != Gap
	}
	for _, f := range slices.Backward(u.merged()) {
		for _, b := range f.body.all("generate") {
			add(f, b.name(), func(attribute string) string { return f.sketch(b.attrs[attribute]) })
		}
		e := f.body.attrs["generate"]
		if e == nil {
			continue
		}
		v := f.eval(e, nil)
		if !v.IsKnown() {
			add(f, Gap, func(string) string { return Gap })
		}
		for _, name := range slices.Sorted(maps.Keys(members(v))) {
			add(f, name, func(attribute string) string { return f.sketch(e, name, attribute) })
		}
	}
	return files
}

// getGenerateValue returns the file's generate blocks as include.NAME.generate and read_terragrunt_config give them.
func (f *unitFile) getGenerateValue() cty.Value {
	blocks := map[string]cty.Value{}
	for _, b := range f.body.all("generate") {
		attributes := map[string]cty.Value{"disable": cty.False}
		for _, name := range []string{"if_disabled", "comment_prefix", "disable_signature", "hcl_fmt", "mutable"} {
			attributes[name] = cty.DynamicVal
		}
		maps.Copy(attributes, members(f.settings(b)))
		blocks[b.name()] = cty.ObjectVal(attributes)
	}
	if len(blocks) == 0 || f.body.attrs["generate"] != nil {
		return cty.DynamicVal
	}
	return cty.ObjectVal(blocks)
}

// Generated returns the paths, in the working directory, of the files that Terragrunt generates.
func (u *Unit) Generated() []string {
	paths := strs(member(member(u.setting("remote_state"), "generate"), "path"))
	for _, generated := range u.listGeneratedFiles() {
		if generated.path != "" && !strings.Contains(generated.path, Gap) {
			paths = append(paths, generated.path)
		}
	}
	return paths
}

// LoadAddedModule loads the module in moduleDir with the code that Terragrunt adds to it: the generated files and the unit's own.
// moduleDir is "" for a remote module. It returns nil if the added code can name no file and no module.
func (u *Unit) LoadAddedModule(moduleDir string, options Options) (*Module, error) {
	moduleDir = cmp.Or(moduleDir, u.Dir)
	if moduleDir != u.Dir {
		loader := moduleLoader{options: &options, bodies: map[string]*block{}}
		own, err := loader.body(u.Dir)
		if err != nil {
			return nil, err
		}
		options.addedBlocks = own.blocks
	}
	for _, generated := range u.listGeneratedFiles() {
		if !IsModuleFile(filepath.Base(generated.path)) && !strings.HasSuffix(generated.path, Gap) {
			continue
		}
		// If an unknown part makes the text invalid, the source of the stack's last apply completes the selection.
		body, err := parse([]byte(unknownLine.ReplaceAllString(generated.contents, "")), generated.path, moduleGrammar)
		if err == nil && (strings.Contains(generated.contents, "file") || slices.ContainsFunc(body.blocks, isNotSettingsBlock)) {
			options.addedBlocks = slices.Concat(options.addedBlocks, body.blocks)
		}
	}
	if options.addedBlocks == nil {
		return nil, nil
	}
	return LoadModule(moduleDir, options)
}

var unknownLine = regexp.MustCompile(`(?m)^[ \t]*(` + Gap + `)+`)

func isNotSettingsBlock(b *block) bool { return b.kind != "terraform" && b.kind != "provider" }
