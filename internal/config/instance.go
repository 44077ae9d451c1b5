package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// An instance is the language of one instance of a module, or of a block in it. Since it knows
// its keys, a trace through each.value or count.index reaches only that instance's inputs.
type instance struct {
	scope  *scope
	tracer *InputTracer
	module *Module
	keys   []string // of the repeated module calls, and of owner if that is repeated

	call      *instance // the module block that calls module; nil in the root module
	enclosing *instance // the module's instance, which may be this one
	owner     *block    // nil for a module's instance
	key       string    // owner's, or anyKey for all of its instances

	blocks     map[blockInstance]*instance // of a module's instance
	dataBlocks map[string][]*block         // of a module's instance, by type; see listDataBlocks
	callee     *instance                   // of a module block's instance
}

type blockInstance struct {
	address string
	key     string
}

func newModuleInstance(t *InputTracer, m *Module, call *instance) *instance {
	i := &instance{tracer: t, module: m, call: call, blocks: map[blockInstance]*instance{}}
	if i.enclosing = i; call != nil {
		i.keys = call.keys
	}
	i.scope = &scope{language: i, dir: m.dir, locals: m.locals, memo: map[string]cty.Value{}, names: &names{}}
	return i
}

func isRepeated(b *block) bool { return b.attrs["count"] != nil || b.attrs["for_each"] != nil }

// enterBlock returns the instance of b, a block of the same module, with that key.
func (i *instance) enterBlock(b *block, key string) *instance {
	module, id := i.enclosing, blockInstance{b.address(), key}
	if cached := module.blocks[id]; cached != nil && b.kind != "provider" { // aliases share an address
		return cached
	}
	block := &instance{tracer: i.tracer, module: i.module, keys: module.keys, call: i.call, enclosing: module, owner: b, key: key}
	if isRepeated(b) {
		block.keys = append(slices.Clone(module.keys), key)
	}
	own := *module.scope
	own.language, block.scope, module.blocks[id] = block, &own, block
	return block
}

// enterModule returns the instance of child with that key.
func (i *instance) enterModule(child *Module, key string) *instance {
	call := i.enterBlock(child.call, key)
	if call.callee == nil {
		call.callee = newModuleInstance(i.tracer, child, call)
	}
	return call.callee
}

// visitModules calls visit with i, which may be nil, and with every module below it.
func (i *instance) visitModules(visit func(*instance)) {
	if i == nil {
		return
	}
	visit(i)
	for _, name := range slices.Sorted(maps.Keys(i.module.children)) {
		i.enterModule(i.module.children[name], anyKey).visitModules(visit)
	}
}

func (i *instance) function(name string) (function.Function, bool) {
	if flow := i.tracer.flow; flow != nil {
		return flow.findFunction(name)
	}
	return i.module.function(name)
}

func (i *instance) lookup(root, name string) cty.Value {
	if flow := i.tracer.flow; flow != nil {
		if v := flow.lookupPublicValue(i, root, name); v != cty.NilVal {
			return v
		}
	}
	hasKey := i.owner != nil && isKey(i.key)
	switch {
	case root == "local":
		return i.enclosing.scope.local(name)
	case root == "var":
		return i.lookupVariable(name)
	case root == "each" && name == "key" && hasKey:
		return cty.StringVal(i.key)
	case root == "each" && hasKey && i.iteratesSet():
		return cty.StringVal(i.key)
	case root == "count" && hasKey:
		if index, err := strconv.Atoi(i.key); err == nil {
			return cty.NumberIntVal(int64(index))
		}
	}
	return i.module.lookup(root, name)
}

// lookupVariable is Module.lookup, which also knows a string that the call computes from its instance key.
func (i *instance) lookupVariable(name string) cty.Value {
	return i.enclosing.scope.remember("var."+name, func() cty.Value {
		v, declaration := i.module.lookup("var", name), i.module.merged("variable."+name)
		if v.IsKnown() || declaration == nil || i.call == nil || i.call.owner.attrs[name] == nil {
			return v
		}
		if typ := declaration.attrs["type"]; typ == nil || hcl.ExprAsKeyword(typ) == "string" {
			if given := i.call.scope.eval(i.call.owner.attrs[name], nil); given.Type() == cty.String && !given.IsNull() {
				return given
			}
		}
		return v
	})
}

// iteratesSet reports whether owner's for_each is certainly a set, so that each.value equals each.key.
func (i *instance) iteratesSet() bool {
	collection := i.owner.attrs["for_each"]
	if call, ok := collection.(*hclsyntax.FunctionCallExpr); collection == nil || ok && call.Name == "toset" {
		return collection != nil
	}
	module := i.enclosing.scope
	return module.remember("for_each "+i.owner.address(), func() cty.Value { return module.eval(collection, nil) }).Type().IsSetType()
}

func (i *instance) follow(w *walker, ref path) {
	if flow := i.tracer.flow; flow != nil && flow.followSource(w, i, ref) {
		return
	}
	root := ref[0]
	name, rest := ref[1:].take()
	switch root {
	case "local":
		w.local(i.enclosing.scope, ref[1:])
	case "var":
		i.followVariable(w, name, rest)
	case "module":
		for _, name := range matching(i.module.children, name) {
			i.followOutput(w, i.module.children[name], rest)
		}
	case "each", "count":
		if i.owner != nil && !isKey(i.key) {
			i.needKeys(w)
		}
		if i.owner != nil && root == "each" && name != "key" && !i.iteratesSet() {
			w.need(i.enclosing.scope, nil, i.owner.attrs["for_each"], rest.after(i.key))
		}
	case "self":
		if i.owner != nil {
			i.tracer.followBlock(w, i, ref[1:])
		}
	default:
		address := root + "." + name
		if root == "data" || root == "ephemeral" || root == "resource" {
			name, rest = rest.take()
			address = strings.TrimPrefix(address+"."+name, "resource.")
		}
		if b := i.module.merged(address); b != nil {
			key, rest := pickInstance(b, rest)
			i.tracer.followBlock(w, i.enterBlock(b, key), rest)
		}
	}
}

// needKeys needs what decides which instances owner has.
func (i *instance) needKeys(w *walker) {
	w.need(i.enclosing.scope, nil, i.owner.attrs["for_each"], path{keySet})
	if i.tracer.flow == nil { // an index is never sensitive
		w.need(i.enclosing.scope, nil, i.owner.attrs["count"], nil)
	}
}

func (i *instance) followVariable(w *walker, name string, rest path) {
	switch declaration := i.module.merged("variable." + name); {
	case declaration == nil || !w.first(i.enclosing.scope, "var."+name, rest):
	case i.call != nil:
		w.need(i.call.scope, nil, i.call.owner.attrs[name], rest)
	case !i.module.flag(declaration, "ephemeral"): // the apply takes its own, even for a saved plan
		i.tracer.references = append(i.tracer.references, Reference{Source: VariablePrefix + name, Path: rest})
	}
}

func (i *instance) followOutput(w *walker, child *Module, ref path) {
	key, ref := pickInstance(child.call, ref)
	callee := i.enterModule(child, key)
	if !isKey(key) {
		callee.call.needKeys(w)
	}
	if ref.onlyShape() || !w.first(callee.scope, "output", ref) {
		return
	}
	name, rest := ref.take()
	for _, output := range child.body.all("output") {
		if output.name() == name || !isKey(name) {
			w.need(callee.scope, nil, child.merged(output.address()).attrs["value"], rest)
		}
	}
}

// needBody needs every expression of b, a part of owner.
func (i *instance) needBody(w *walker, b *block) {
	module := *i.module
	module.scope = i.scope
	module.needBody(w, nil, b)
}

func (i *instance) needArguments(w *walker) {
	i.needBody(w, i.owner.without("for_each", "count", "depends_on", "provider"))
}

// needArgument needs the member at memberPath of owner's attribute, or all of its nested blocks of that name.
func (i *instance) needArgument(w *walker, name string, memberPath path) {
	// Providers make tags_all of tags and of their own default_tags.
	if base, isMerged := strings.CutSuffix(name, "_all"); isMerged {
		i.needArgument(w, base, memberPath)
		i.tracer.root.visitModules(func(module *instance) {
			for _, provider := range module.module.body.all("provider") {
				for _, defaults := range provider.all("default_" + base) {
					w.need(module.enterBlock(provider, anyKey).scope, nil, defaults.attrs[base], memberPath)
				}
			}
		})
	}
	picked := i.owner.only(name)
	w.need(i.scope, nil, picked.attrs[name], memberPath)
	i.needBody(w, picked.without(name))
}
