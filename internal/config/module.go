package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"plangate/internal/checkout"
	"plangate/internal/value"
)

// Options are what is known of a run beyond its files. The zero value knows nothing.
type Options struct {
	Terraform bool      // the engine is Terraform, which ignores .tofu files
	Variables value.Map // the root variables
	// Assumed gives a root variable that Variables lacks: a value, or cty.NilVal for its default.
	// A string is taken as the engine takes one from the environment.
	Assumed func(name string) cty.Value
	// WithEphemeral makes ephemeral variables known too. No value of such a module may be stored.
	WithEphemeral bool
	Workspace     string
	DataDir       string // where init put remote modules
	RootOnly      bool   // leave the child modules unread
	// IsCopied means that the engine will run in a copy of the directories, in which no symbolic link remains.
	IsCopied bool

	addedBlocks []*block // added to the root module
}

// A Module is a root module or one call of a child.
type Module struct {
	*scope
	Dir string

	// resolvedDir is Dir without symbolic links. The engine derives path.module and the sources of children from it.
	resolvedDir  string
	installedDir string // as modules.json has it; "" if it has no record

	body     *block
	declared map[string][]*block // by address, such as "data.t.n" or "variable.v"; overrides last
	prefix   string              // "module.a.module.b."
	parent   *Module
	call     *block
	children map[string]*Module
	options  *Options
	instance map[string]cty.Value // "each" and "count", while one instance of a block is looked at
}

// IsModuleFile reports whether an engine loads a file of this name.
func IsModuleFile(base string) bool {
	ext := filepath.Ext(strings.TrimSuffix(base, ".json"))
	return (ext == ".tf" || ext == ".tofu") && !strings.HasPrefix(base, ".")
}

// ModuleFiles returns the names of a directory's module files.
func ModuleFiles(dir string) []string {
	names, _ := listModuleFiles(dir) // LoadModule and the listing of the checkout return the error
	return names
}

func listModuleFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if checkout.IsUnreadable(err) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && IsModuleFile(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// LoadModule reads the root module in dir and all the modules below it that are on disk.
func LoadModule(dir string, options Options) (*Module, error) {
	installed, err := readInstalledModules(dir, options.DataDir)
	if err != nil {
		return nil, err
	}
	l := moduleLoader{options: &options, bodies: map[string]*block{}, resolvedDirs: map[string]string{}, names: &names{}, installed: installed}
	return l.load(&Module{Dir: dir, resolvedDir: dir}, dir, "")
}

// readInstalledModules returns the directory of each module that init installed, by its key.
func readInstalledModules(root, dataDir string) (map[string]string, error) {
	if dataDir == "" {
		return nil, nil
	}
	var index struct{ Modules []struct{ Key, Dir string } }
	file := filepath.Join(dataDir, "modules", "modules.json")
	data, err := os.ReadFile(file)
	if len(data) > 0 && err == nil {
		err = json.Unmarshal(data, &index)
	}
	if checkout.IsUnreadable(err) { // absent without modules
		return nil, fmt.Errorf("cannot read the module index %s: %w; delete it and plan again", file, err)
	}
	dirs := map[string]string{}
	for _, m := range index.Modules {
		dirs[m.Key] = checkout.Join(root, m.Dir)
	}
	return dirs, nil
}

type moduleLoader struct {
	options      *Options
	bodies       map[string]*block
	installed    map[string]string
	resolvedDirs map[string]string
	names        *names
	calls        int
}

// Modules that each call the next twice double the calls at every level.
const maxModuleDepth, maxModuleCalls = 100, 50_000

func (l *moduleLoader) load(m *Module, root, key string) (*Module, error) {
	var err error
	if m.body, err = l.body(m.Dir); err != nil {
		return nil, err
	}
	if m.parent == nil && l.options.addedBlocks != nil {
		m.body = &block{blocks: slices.Concat(m.body.blocks, l.options.addedBlocks)}
	}
	m.options, m.scope = l.options, newScope(m, root, m.body, l.names)
	m.declared, m.children = map[string][]*block{}, map[string]*Module{}
	for _, b := range slices.Concat(m.body.blocks, m.body.all("check", "data")) {
		m.declared[b.address()] = append(m.declared[b.address()], b)
	}
	for _, b := range m.body.all("module") {
		name := b.name()
		if len(b.labels) != 1 || m.children[name] != nil || l.options.RootOnly { // the engine reports wrong labels
			continue
		}
		child := &Module{parent: m, call: m.merged("module." + name), prefix: m.prefix + "module." + name + "."}
		childKey := strings.TrimPrefix(key+"."+name, ".")
		child.installedDir = l.installed[childKey]
		child.Dir = cmp.Or(m.localSource(child.call), child.installedDir)
		child.resolvedDir = l.resolveDirectory(child.Dir)
		for ancestor := m; ancestor != nil; ancestor = ancestor.parent {
			if ancestor.Dir == child.Dir {
				return nil, fmt.Errorf("module %q in %s calls itself; correct its source", name, m.Dir)
			}
		}
		if l.calls++; l.calls > maxModuleCalls || strings.Count(childKey, ".") >= maxModuleDepth {
			return nil, fmt.Errorf("the modules of %s are over the limit of %d levels or %d calls; split the stack", root, maxModuleDepth, maxModuleCalls)
		}
		if child.Dir != "" {
			if m.children[name], err = l.load(child, root, childKey); err != nil {
				return nil, err
			}
		}
	}
	return m, nil
}

func (l *moduleLoader) resolveDirectory(dir string) string {
	if l.options.IsCopied || dir == "" {
		return dir
	}
	if l.resolvedDirs[dir] == "" {
		l.resolvedDirs[dir] = resolveLinks(dir)
	}
	return l.resolvedDirs[dir]
}

// resolveLinks returns path without symbolic links, or unchanged if it does not exist.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// VerifyInstalledModules returns an error if init installed a module from another directory than the one that was loaded.
// A module in Options.DataDir is a download or a copy, and is not compared.
func (m *Module) VerifyInstalledModules() error {
	for _, module := range m.tree() {
		installed := module.installedDir
		if installed != "" && !checkout.Within(m.options.DataDir, installed) && resolveLinks(installed) != resolveLinks(module.Dir) {
			return fmt.Errorf("init installed %s from %s, but its source resolves to %s; delete %s and plan again",
				strings.TrimSuffix(module.prefix, "."), installed, module.resolvedDir, filepath.Join(m.options.DataDir, "modules"))
		}
	}
	return nil
}

// localSource returns the directory of the module that a block calls, or "" if it is remote.
func (m *Module) localSource(call *block) string {
	source, _ := m.text(call.attrs["source"])
	source = trimFileScheme(strings.ReplaceAll(source, `\`, "/"))
	if strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") || source == ".." || filepath.IsAbs(source) {
		return checkout.Join(m.resolvedDir, source)
	}
	return ""
}

// body returns all of a directory's files as one, overrides last.
func (l *moduleLoader) body(dir string) (*block, error) {
	if body, ok := l.bodies[dir]; ok {
		return body, nil
	}
	var primary, overrides []*block
	files, err := listModuleFiles(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range files {
		stem, _ := strings.CutSuffix(name, ".json")
		suffix := name[len(stem):]
		stem, isTofu := strings.CutSuffix(stem, ".tofu")
		stem = strings.TrimSuffix(stem, ".tf")
		if name == PreviewOverride || l.options.Terraform && isTofu || !l.options.Terraform && !isTofu && slices.Contains(files, stem+".tofu"+suffix) {
			continue
		}
		file, err := parseFile(filepath.Join(dir, name), moduleGrammar)
		if err != nil {
			return nil, err
		}
		if stem == "override" || strings.HasSuffix(stem, "_override") {
			overrides = append(overrides, file.blocks...)
		} else {
			primary = append(primary, file.blocks...)
		}
	}
	l.bodies[dir] = &block{blocks: append(primary, overrides...)}
	return l.bodies[dir], nil
}

func (b *block) address() string {
	if b.kind == "resource" {
		return strings.Join(b.labels, ".")
	}
	return strings.Join(append([]string{b.kind}, b.labels...), ".")
}

// merged returns a block with its overrides applied, or nil. It keeps the
// nested blocks that an override replaces, which errs towards more use.
func (m *Module) merged(address string) *block {
	versions := m.declared[address]
	switch len(versions) {
	case 0:
		return nil
	case 1:
		return versions[0]
	}
	b := &block{kind: versions[0].kind, labels: versions[0].labels, attrs: map[string]expr{}}
	for _, version := range versions {
		maps.Copy(b.attrs, version.attrs)
		b.blocks = append(b.blocks, version.blocks...)
	}
	return b
}

// blocks returns the module's blocks, with each override applied to the block that it names.
func (m *Module) blocks() []*block {
	var all []*block
	for _, b := range m.body.blocks {
		switch {
		case !slices.Contains([]string{"resource", "data", "ephemeral", "module", "output", "variable"}, b.kind):
			all = append(all, b)
		case m.declared[b.address()][0] == b:
			all = append(all, m.merged(b.address()))
		}
	}
	return all
}

// tree returns m and the modules below it.
func (m *Module) tree() []*Module {
	if m == nil {
		return nil
	}
	all := []*Module{m}
	for _, name := range slices.Sorted(maps.Keys(m.children)) {
		all = append(all, m.children[name].tree()...)
	}
	return all
}

// Dirs returns the directories of m and the modules below it.
func (m *Module) Dirs() []string {
	var dirs []string
	for _, module := range m.tree() {
		dirs = append(dirs, module.Dir)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func (m *Module) function(string) (function.Function, bool) { return function.Function{}, false }

func (m *Module) lookup(root, name string) cty.Value {
	switch {
	case root == "local":
		return m.local(name)
	case root == "var":
		return m.remember("var."+name, func() cty.Value { return m.variable(name) })
	case (root == "each" || root == "count") && m.instance != nil && m.instance[root] != cty.NilVal:
		return member(m.instance[root], name)
	case root == "path" && name == "module":
		rel, _ := filepath.Rel(m.dir, m.resolvedDir)
		return pathValue(rel)
	case root == "path" && name == "root":
		return pathValue(".")
	case root == "path" && name == "cwd":
		return pathValue(m.dir)
	case (root == "terraform" || root == "tofu") && name == "workspace" && m.options.Workspace != "":
		return cty.StringVal(m.options.Workspace)
	}
	return cty.DynamicVal
}

func (m *Module) flag(b *block, name string) bool {
	text, _ := m.text(b.attrs[name])
	return text == "true"
}
