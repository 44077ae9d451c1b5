package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"plangate/internal/state"
)

// Code collects the parts of a configuration that a plan's JSON does not show,
// and all that they refer to.
// References end at resources, whose changes the plan does show.
type Code struct {
	Parts map[string]*Part

	root    *Module
	unit    *Unit
	modules map[string]*Module // by prefix
}

// A Part is an expression or a block.
type Part struct {
	Form  any      // marshals to JSON; equal for code that differs only in layout
	Uses  []string // the keys of the parts that it refers to, sorted
	Files []Name
	Runs  bool // it has a command
}

// A reach says which of the files that a part names belong to it.
type reach string

const (
	noFiles    reach = "setting " // a provider's files are each job's own
	readFiles  reach = "value "
	namedFiles reach = "command "
)

// The keys of the parts that every configuration has.
const (
	ProviderCode = "providers"
	BackendCode  = "backend"
	HookCode     = "hooks" // with what Terragrunt adds to the engine's command
	// ApplyHookCode is the part of HookCode that acts during an apply.
	ApplyHookCode = "apply hooks"
)

// EffectsOf returns the key of the part that AddEffects adds.
func EffectsOf(address string) string { return "effects " + address }

// ArgumentOf returns the key of the part that AddArgument adds.
func ArgumentOf(address, name string) string { return string(readFiles) + address + " " + name }

// NewCode returns the parts that every configuration has. Either argument may be nil.
func NewCode(root *Module, unit *Unit) *Code {
	c := &Code{Parts: map[string]*Part{}, root: root, unit: unit, modules: map[string]*Module{}}
	for _, m := range root.tree() {
		c.modules[m.prefix] = m
	}
	c.addProviders()
	c.addBackend()
	c.addHooks()
	c.addApplyHooks()
	return c
}

func (c *Code) addProviders() {
	c.group(ProviderCode, func() (keys []string) {
		for _, m := range c.root.tree() {
			for _, b := range m.body.all("provider") {
				alias, _ := m.text(b.attrs["alias"]) // "" for the default provider
				name := m.prefix + b.address() + "." + alias
				for slices.Contains(keys, string(noFiles)+name) {
					name += " overridden"
				}
				keys = append(keys, c.add(noFiles, name, m.scope, b, c.withoutCredentials(b)))
			}
		}
		return append(keys, c.unitParts(noFiles, "iam_role", func(f *unitFile) *block { return f.body.only("iam_role") })...)
	})
}

func (c *Code) addBackend() {
	c.group(BackendCode, func() []string {
		if c.root == nil {
			return nil
		}
		b := &block{blocks: slices.Concat(c.root.body.all("terraform", "backend"), c.root.body.all("terraform", "cloud"))}
		return []string{c.add(noFiles, "terraform", c.root.scope, nil, c.withoutCredentials(b))}
	})
}

func (c *Code) addHooks() {
	c.group(HookCode, func() []string {
		return c.unitParts(namedFiles, "hooks", func(f *unitFile) *block {
			hooks := &block{}
			for _, b := range f.body.all("terraform") {
				if b = b.only("before_hook", "after_hook", "error_hook", "extra_arguments"); !b.empty() {
					hooks.blocks = append(hooks.blocks, b)
				}
			}
			return hooks
		})
	})
}

func (c *Code) addApplyHooks() {
	c.group(ApplyHookCode, func() []string {
		keys := c.unitParts(namedFiles, ApplyHookCode, (*unitFile).selectApplyHooks)
		for _, key := range keys { // the apply of a saved plan reads no variable file
			c.Parts[key].Files = slices.DeleteFunc(c.Parts[key].Files, func(n Name) bool { return strings.Contains(filepath.Base(n.Path), ".tfvars") })
		}
		return keys
	})
}

// selectApplyHooks returns the file's hooks and extra arguments whose commands may include apply.
func (f *unitFile) selectApplyHooks() *block {
	selected := &block{}
	for _, terraform := range f.body.all("terraform") {
		for _, b := range terraform.only("before_hook", "after_hook", "error_hook", "extra_arguments").blocks {
			commands := member(f.settings(b.only("commands")), "commands")
			b = b.without("required_var_files", "optional_var_files")
			if !b.without("commands").empty() && (commands.IsNull() || !commands.IsWhollyKnown() || slices.Contains(strs(commands), "apply")) {
				selected.blocks = append(selected.blocks, b)
			}
		}
	}
	return selected
}

// AddEffects adds what acts unseen when a block's instance changes: its provisioners,
// connection, write-only arguments and choice of provider. For an action that is all of it.
func (c *Code) AddEffects(address string) {
	c.group(EffectsOf(address), func() (keys []string) {
		if m, b := c.declaration(address); b != nil && b.kind == "action" {
			keys = append(keys, c.add(namedFiles, address, m.scope, b, b))
		} else if b != nil {
			hidden := []string{"provisioner", "connection", "provider"}
			for name := range b.attrs {
				if strings.HasSuffix(name, "_wo") {
					hidden = append(hidden, name)
				}
			}
			if picked := b.only(hidden...); !picked.empty() {
				keys = append(keys, c.add(namedFiles, address, m.scope, b, picked))
			}
		}
		for prefix := ""; c.modules[prefix] != nil; {
			m := c.modules[prefix]
			if m.parent != nil && m.call.attrs["providers"] != nil {
				keys = append(keys, c.add(noFiles, prefix+"providers", m.parent.scope, m.call, m.call.only("providers")))
			}
			for _, b := range m.body.all("removed") {
				if from := prefix + removedFrom(m, b); from == address && !b.only("provisioner").empty() {
					keys = append(keys, c.add(namedFiles, "removed "+from, m.scope, b, b.only("provisioner", "connection")))
				}
			}
			step := moduleStep.FindString(address[len(prefix):])
			if prefix += step; step == "" {
				break
			}
		}
		return keys
	})
}

// AddArgument adds the expressions, if any, that give a block's attribute its value.
func (c *Code) AddArgument(address, name string) {
	if c.Parts[ArgumentOf(address, name)] != nil {
		return
	}
	if m, b := c.declaration(address); b != nil {
		// Providers make tags_all of tags.
		if picked := b.only(name, strings.TrimSuffix(name, "_all")); !picked.empty() {
			c.add(readFiles, address+" "+name, m.scope, b, picked)
		}
	}
}

var moduleStep = regexp.MustCompile(`^module\.[^.]+\.`)

// declaration returns the block at an address without instance keys, or nil.
func (c *Code) declaration(address string) (*Module, *block) {
	local := address
	for moduleStep.MatchString(local) {
		local = moduleStep.ReplaceAllString(local, "")
	}
	m := c.modules[strings.TrimSuffix(address, local)]
	if m == nil {
		return nil, nil
	}
	return m, m.merged(local)
}

func removedFrom(m *Module, b *block) string {
	if e, ok := b.attrs["from"].(*hclsyntax.ScopeTraversalExpr); ok {
		return strings.Join(steps(e.Traversal), ".")
	}
	text, _ := m.text(b.attrs["from"]) // JSON syntax
	return text
}

func (c *Code) group(key string, members func() []string) {
	if c.Parts[key] == nil {
		c.Parts[key] = &Part{Uses: slices.Sorted(slices.Values(members()))}
	}
}

func (c *Code) unitParts(r reach, name string, pick func(*unitFile) *block) (keys []string) {
	if c.unit == nil {
		return nil
	}
	for _, f := range c.unit.merged() {
		if b := pick(f); !b.empty() {
			keys = append(keys, c.add(r, fmt.Sprintf("%s %s", f.path, name), f.scope, nil, b))
		}
	}
	return keys
}

// add records b, which is part of the declaration owner, and then what it refers to.
func (c *Code) add(r reach, name string, s *scope, owner, b *block) string {
	key := string(r) + name
	if c.Parts[key] != nil {
		return key
	}
	part := &Part{Form: blockForm(b)}
	c.Parts[key] = part
	b.each(func(_ *block, _ string, e expr) {
		for _, traversal := range e.Variables() {
			switch ref := steps(traversal); l := s.language.(type) {
			case *Module:
				part.Uses = append(part.Uses, c.inModule(r, l, owner, ref)...)
			case *unitFile:
				part.Uses = append(part.Uses, c.inUnit(r, l, ref)...)
			}
		}
	})
	b.unfolded().each(func(_ *block, attr string, _ expr) {
		part.Runs = part.Runs || r == namedFiles && commandAttr.MatchString(attr)
	})
	slices.Sort(part.Uses)
	part.Uses = slices.Compact(part.Uses)
	if r != noFiles {
		part.Files = slices.DeleteFunc(c.files(s, b), func(n Name) bool { return r == readFiles && !n.Read })
	}
	return key
}

func (c *Code) files(s *scope, b *block) []Name {
	own := *s
	own.names = &names{}
	dirs := []string{s.dir}
	if _, ok := s.language.(*unitFile); ok {
		if dirs = append(dirs, c.unit.Dir); c.root != nil {
			dirs = append([]string{c.root.Dir}, dirs...) // where hooks run
		}
	}
	own.scan(b.unfolded(), dirs...)
	return own.names.sorted()
}

// member adds as little of e as holds the member at rest, so that its neighbours are free to change.
func (c *Code) member(r reach, name string, s *scope, owner *block, e expr, rest path) string {
	for _, step := range rest {
		object, ok := objectBlock(e)
		if !ok || object.attrs[step] == nil {
			break
		}
		name, e = fmt.Sprintf("%s[%q]", name, step), object.attrs[step]
	}
	return c.add(r, name, s, owner, &block{attrs: map[string]expr{"is": e}})
}

// constant adds the member of v at rest.
func (c *Code) constant(name string, v cty.Value, rest path) []string {
	if v == cty.NilVal {
		return nil
	}
	for _, step := range rest {
		inner, diags := hcl.Index(v, cty.StringVal(step), nil)
		if diags.HasErrors() {
			break
		}
		name, v = fmt.Sprintf("%s[%q]", name, step), inner
	}
	if c.Parts[name] == nil {
		c.Parts[name] = &Part{Form: valueForm(v)}
	}
	return []string{name}
}

func (c *Code) locals(r reach, prefix string, s *scope, ref path) (keys []string) {
	step, rest := ref.take()
	for _, name := range matching(s.locals, step) {
		keys = append(keys, c.member(r, prefix+"local."+name, s, nil, s.locals[name], rest))
	}
	return keys
}

func (c *Code) inModule(r reach, m *Module, owner *block, ref path) []string {
	name, rest := ref[1:].take()
	switch root := ref[0]; root {
	case "local":
		return c.locals(r, m.prefix, m.scope, ref[1:])
	case "var":
		return c.variable(r, m, name, rest)
	case "module":
		return c.outputs(r, m, name, rest)
	case "each":
		if name != "key" && owner != nil {
			return []string{c.add(r, m.prefix+owner.address()+" for_each", m.scope, nil, owner.only("for_each"))}
		}
	case "data", "ephemeral":
		label, _ := rest.take()
		if b := m.merged(root + "." + name + "." + label); b != nil {
			if name == state.RemoteStateType {
				// A preview overrides it, and the state that it names is an input, not code.
				b, r = m.declared[b.address()][0], noFiles
			} else if r == readFiles {
				r = namedFiles // it may pack or run them during the apply
			}
			return []string{c.add(r, m.prefix+b.address(), m.scope, b, b.without("depends_on"))}
		}
	}
	return nil
}

func (c *Code) variable(r reach, m *Module, name string, rest path) []string {
	decl := m.merged("variable." + name)
	switch key := m.prefix + VariablePrefix + name; {
	case decl == nil:
		return nil
	case m.parent == nil && (m.flag(decl, "sensitive") || m.flag(decl, "ephemeral")):
		return nil // InputTracer tells a credential from an input
	case m.parent == nil:
		return c.constant(key, m.lookup("var", name), rest)
	case m.call.attrs[name] != nil:
		// The declaration can fill in what the argument leaves out.
		return []string{
			c.member(r, key, m.parent.scope, m.call, m.call.attrs[name], rest),
			c.add(noFiles, key+" declared", m.scope, nil, decl.only("type", "default", "nullable")),
		}
	default:
		return []string{c.add(r, key, m.scope, nil, decl.only("type", "default"))}
	}
}

func (c *Code) outputs(r reach, m *Module, name string, ref path) (keys []string) {
	child := m.children[name]
	if child == nil {
		if call := m.merged("module." + name); call != nil {
			keys = append(keys, c.add(r, m.prefix+call.address(), m.scope, call, call))
		}
		return keys
	}
	_, ref = pickInstance(child.call, ref)
	step, rest := ref.take()
	for _, b := range child.body.all("output") {
		if b.name() == step || !isKey(step) {
			keys = append(keys, c.member(r, child.prefix+b.address(), child.scope, nil, child.merged(b.address()).value(), rest))
		}
	}
	return keys
}

func (c *Code) inUnit(r reach, f *unitFile, ref path) (keys []string) {
	name, rest := ref[1:].take()
	switch ref[0] {
	case "local":
		return c.locals(r, f.path+" ", f.scope, ref[1:])
	case "values":
		return c.constant("values."+name, f.lookup("values", name), rest)
	case "include":
		for _, file := range f.unit.includes {
			rest := rest
			if file.label == "" {
				rest = ref[1:]
			} else if file.label != name {
				continue
			}
			if section, rest := rest.take(); section == "locals" {
				keys = append(keys, c.locals(r, file.path+" ", file.scope, rest)...)
			} else {
				keys = append(keys, c.add(r, file.path, file.scope, nil, file.body))
			}
		}
	}
	return keys
}

var credentialName = regexp.MustCompile(`(^|_)(token|password|secret|secret_key|access_key|session_name)$`)

// withoutCredentials drops the credentials that Terragrunt may have written into b for one job.
func (c *Code) withoutCredentials(b *block) *block {
	if c.unit == nil {
		return b
	}
	out := &block{kind: b.kind, labels: b.labels, attrs: maps.Clone(b.attrs)}
	maps.DeleteFunc(out.attrs, func(name string, e expr) bool { return credentialName.MatchString(name) && len(e.Variables()) == 0 })
	for _, child := range b.blocks {
		out.blocks = append(out.blocks, c.withoutCredentials(child))
	}
	return out
}
