package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"plangate/internal/state"
	"plangate/internal/value"
)

// A Link is one instance of a block that reads from, or writes for, another
// stack, as far as the files tell. Its strings have a Gap for each unknown part.
type Link struct {
	Block     string // its address
	Key       string // of the instance; "" if there is one, or they are unknown
	Backend   Backend
	Workspace string

	Parameter string // an SSM parameter's name, or else
	Path      string
	Recursive bool
	Writes    bool
}

// maxInstances is the most instances of one block that are looked at one by one.
const maxInstances = 1000

// eachBlock is the member of "each" that names its block, so that a sketch can find the for_each.
const eachBlock = "block address"

// HasLinks reports whether any block reads from, or writes for, another stack.
func (m *Module) HasLinks() bool {
	return slices.ContainsFunc(m.tree(), func(m *Module) bool {
		return slices.ContainsFunc(m.body.blocks, isLink) || slices.ContainsFunc(m.body.all("check", "data"), isLink)
	})
}

// Links returns the links of the module and of those below it.
func (m *Module) Links() []Link {
	if !m.HasLinks() {
		return nil
	}
	var links []Link
	for _, address := range slices.Sorted(maps.Keys(m.declared)) {
		b := m.merged(address)
		if child := m.children[b.name()]; b.kind == "module" && child != nil {
			m.instances(b, func(string) {
				for _, below := range child.tree() {
					clear(below.memo) // its variables differ from one instance to the next
				}
				links = append(links, child.Links()...)
			})
			for _, below := range child.tree() {
				clear(below.memo)
			}
		} else if isLink(b) {
			m.instances(b, func(key string) { links = append(links, m.link(b, key)) })
		}
	}
	return links
}

func isLink(b *block) bool {
	return b.kind == "resource" && b.name() == state.ParameterType ||
		b.kind == "data" && slices.Contains([]string{state.RemoteStateType, state.ParameterType, state.ParametersType}, b.name())
}

// instances calls visit for each of a block's instances, or once if they are unknown.
func (m *Module) instances(b *block, visit func(key string)) {
	defer func() { m.instance = nil }()
	if text, known := m.text(b.attrs["count"]); known {
		if n, err := strconv.Atoi(text); err == nil && n <= maxInstances {
			for i := range n {
				m.instance = map[string]cty.Value{"count": cty.ObjectVal(map[string]cty.Value{"index": cty.NumberIntVal(int64(i))})}
				visit(strconv.Itoa(i))
			}
			return
		}
	}
	if e := b.attrs["for_each"]; e != nil {
		if all := m.eval(e, nil); all.IsKnown() && !all.IsNull() && all.CanIterateElements() && all.LengthInt() <= maxInstances {
			for key, v := range all.Elements() {
				m.instance = map[string]cty.Value{"each": cty.ObjectVal(map[string]cty.Value{"key": key, "value": v, eachBlock: cty.StringVal(b.address())})}
				text, _ := asString(key)
				visit(text)
			}
			return
		}
	}
	visit("")
}

func (m *Module) link(b *block, key string) Link {
	link := Link{Block: m.prefix + b.address(), Key: key}
	switch b.name() {
	case state.ParameterType:
		link.Parameter, link.Writes = cmp.Or(m.sketch(b.attrs["name"]), Gap), b.kind == "resource"
	case state.ParametersType:
		link.Path, link.Recursive = cmp.Or(m.sketch(b.attrs["path"]), Gap), !slices.Contains([]string{"", "false"}, m.sketch(b.attrs["recursive"]))
	default:
		settings := cty.EmptyObjectVal
		if e := b.attrs["config"]; e != nil {
			settings = m.eval(e, nil)
		}
		kind, _ := m.text(b.attrs["backend"])
		link.Backend, link.Workspace = newBackend(kind, settings), m.sketch(b.attrs["workspace"])
		link.Backend.sketch(func(name string) string { return m.sketch(b.attrs["config"], name) })
	}
	return link
}

func (m *Module) provider(name string) value.Map {
	settings := value.Map{}
	owner, b := m.providerBlock(name)
	for setting, v := range owner.settings(b).AsValueMap() {
		if v.IsKnown() && v.Type().IsObjectType() { // such as endpoints: keep the members that are known
			v = cty.ObjectVal(maps.Collect(func(yield func(string, cty.Value) bool) {
				for key, member := range v.AsValueMap() {
					if member.IsWhollyKnown() && !yield(key, member) {
						return
					}
				}
			}))
		}
		if data, ok := toJSON(v); ok {
			settings[setting] = data
		}
	}
	return settings
}

// providerBlock returns the block that configures a provider, which may be empty, and the module that has it.
func (m *Module) providerBlock(name string) (*Module, *block) {
	kind, alias, _ := strings.Cut(name, ".")
	for _, b := range slices.Backward(m.declared["provider."+kind]) {
		if own, _ := m.text(b.attrs["alias"]); own == alias && (len(b.blocks) > 0 || len(b.attrs) > min(len(alias), 1)) {
			return m, b
		}
	}
	if m.parent == nil {
		return m, &block{}
	}
	if e := m.call.attrs["providers"]; e != nil {
		pairs, _ := hcl.ExprMap(e)
		for _, pair := range pairs {
			if providerName(pair.Key) == name {
				return m.parent.providerBlock(providerName(pair.Value))
			}
		}
	}
	return m.parent.providerBlock(name)
}

func providerName(e hcl.Expression) string {
	if e == nil {
		return ""
	}
	if traversal, diags := hcl.AbsTraversalForExpr(e); !diags.HasErrors() {
		return strings.Join(steps(traversal), ".")
	}
	v, _ := e.Value(nil) // JSON syntax has a string
	text, _ := asString(v)
	return text
}

// Calls returns the directories of the local modules that a module calls.
func (m *Module) Calls() []string {
	var dirs []string
	for _, b := range m.body.all("module") {
		if dir := m.localSource(b); dir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// IsFragment reports whether the module manages and outputs nothing, as files that others link to or copy do.
func (m *Module) IsFragment() bool {
	return !slices.ContainsFunc(m.body.blocks, func(b *block) bool {
		return !slices.Contains([]string{"terraform", "provider", "variable", "locals", "data"}, b.kind)
	})
}
