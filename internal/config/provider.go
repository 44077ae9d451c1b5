package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"plangate/internal/value"
)

// identityArguments are the AWS provider's arguments that select the account, the server or the region of an SSM read.
// The region is last, because a caller may have it from the plan.
var identityArguments = []string{
	"assume_role", "assume_role_with_web_identity", "profile", "access_key", "secret_key", "token",
	"shared_credentials_files", "shared_config_files", "ec2_metadata_service_endpoint", "endpoints", "region",
}

// ResolveProvider returns the known arguments of the provider instance that serves the resource instance at address.
// Each nested block type is an array, with its dynamic blocks expanded.
// unknown is the first of identityArguments that cannot be evaluated, "instance" if the provider cannot be found, or "".
func (m *Module) ResolveProvider(address string) (arguments value.Map, unknown string) {
	return m.ResolvePlannedProvider(address, nil)
}

// ResolvePlannedProvider is ResolveProvider with the values of the data sources that a plan has read, by address.
func (m *Module) ResolvePlannedProvider(address string, dataSources value.Map) (arguments value.Map, unknown string) {
	owner, provider, ok := m.findProvider(address, dataSources)
	if !ok {
		return value.Map{}, "instance"
	}
	values := map[string]cty.Value{}
	for _, b := range provider { // an override replaces each argument and each block type that it has
		maps.Copy(values, owner.expandBlock(b.without("alias", "for_each")))
	}
	values = dropUnusedMembers(values)
	arguments = value.Map{}
	for name, v := range values {
		if data, known := toJSON(v); known {
			arguments[name] = data
		}
	}
	for _, name := range identityArguments {
		if _, isSet := values[name]; isSet && arguments[name] == nil {
			return arguments, name
		}
	}
	return arguments, ""
}

// dropUnusedMembers reduces endpoints to the services of an SSM read, and removes a role's unknown session name and duration.
func dropUnusedMembers(values map[string]cty.Value) map[string]cty.Value {
	if v, ok := values["endpoints"]; ok && v.IsKnown() {
		endpoints := map[string]cty.Value{}
		for _, b := range listBlockValues(v) {
			for _, service := range []string{"ssm", "sts"} {
				if endpoint := member(b, service); !endpoint.IsNull() {
					endpoints[service] = endpoint
				}
			}
		}
		values["endpoints"] = cty.ObjectVal(endpoints)
	}
	for _, name := range []string{"assume_role", "assume_role_with_web_identity"} {
		if v, ok := values[name]; ok && v.IsKnown() {
			var roles []cty.Value
			for _, b := range listBlockValues(v) {
				role := members(b)
				maps.DeleteFunc(role, func(name string, v cty.Value) bool {
					return !v.IsKnown() && (name == "session_name" || name == "duration")
				})
				roles = append(roles, cty.ObjectVal(role))
			}
			values[name] = cty.TupleVal(roles)
		}
	}
	return values
}

// listBlockValues returns the blocks of one type. JSON syntax may give a single block as an object.
func listBlockValues(v cty.Value) []cty.Value {
	if !v.IsNull() && v.Type().IsTupleType() {
		return v.AsValueSlice()
	}
	return []cty.Value{v}
}

// expandBlock evaluates a block's attributes and nested blocks.
func (s *scope) expandBlock(b *block) map[string]cty.Value {
	values := map[string]cty.Value{}
	for name, e := range b.attrs {
		values[name] = s.eval(e, nil)
	}
	nested, isUnknown := map[string][]cty.Value{}, map[string]bool{}
	for _, child := range b.blocks {
		if child.kind != "dynamic" {
			nested[child.kind] = append(nested[child.kind], cty.ObjectVal(s.expandBlock(child)))
			continue
		}
		kind, collection := child.name(), s.evalForEach(child)
		nested[kind] = append([]cty.Value{}, nested[kind]...) // present even if it is empty or unknown
		if !collection.IsKnown() {
			isUnknown[kind] = true
			continue
		}
		for key, element := range collection.Elements() {
			iteration := s.bindIterator(cmp.Or(providerName(child.attrs["iterator"]), kind), key, element)
			for _, content := range child.all("content") {
				nested[kind] = append(nested[kind], cty.ObjectVal(iteration.expandBlock(content)))
			}
		}
	}
	for kind, blocks := range nested {
		if values[kind] = cty.TupleVal(blocks); isUnknown[kind] {
			values[kind] = cty.DynamicVal
		}
	}
	return values
}

// evalForEach returns a block's for_each as a collection of known length, or else an unknown value.
func (s *scope) evalForEach(b *block) cty.Value {
	if e := b.attrs["for_each"]; e != nil {
		if v := s.eval(e, nil); v.IsKnown() && !v.IsNull() && v.CanIterateElements() && v.Length().IsKnown() {
			return v
		}
	}
	return cty.DynamicVal
}

// An iteratorLanguage adds one object, such as "each", to a language.
type iteratorLanguage struct {
	language
	name   string
	object cty.Value
}

func (l iteratorLanguage) lookup(root, name string) cty.Value {
	if root == l.name {
		return member(l.object, name)
	}
	return l.language.lookup(root, name)
}

// bindIterator returns s with name.key, name.index and name.value.
func (s *scope) bindIterator(name string, key, element cty.Value) *scope {
	bound := *s
	bound.language = iteratorLanguage{s.language, name, cty.ObjectVal(map[string]cty.Value{"key": key, "index": key, "value": element})}
	return &bound
}

// bindInstance returns the scope of the instance of b that has key, which may be unknown.
func (s *scope) bindInstance(b *block, key cty.Value) *scope {
	if b.attrs["for_each"] == nil {
		return s.bindIterator("count", key, cty.DynamicVal)
	}
	collection, element := s.evalForEach(b), cty.DynamicVal
	if text, known := asString(key); known && collection.Type().IsSetType() {
		element = key
	} else if known {
		element = member(collection, text)
	}
	return s.bindIterator("each", key, element)
}

// A dataSourceLanguage is a module in which the data sources without count or for_each have their planned values.
type dataSourceLanguage struct {
	*Module
	locals *scope // evaluates the module's locals with those values
	values value.Map
}

func (l dataSourceLanguage) lookup(root, name string) cty.Value {
	if root == "local" {
		return l.locals.local(name)
	}
	if root != "data" {
		return l.Module.lookup(root, name)
	}
	dataSources := map[string]cty.Value{}
	for _, b := range l.body.all("data") {
		if len(b.labels) == 2 && b.name() == name {
			dataSources[b.labels[1]] = fromJSONValue(l.values[l.prefix+b.address()]) // unknown if it is absent
		}
	}
	return cty.ObjectVal(dataSources)
}

func (m *Module) bindDataSources(values value.Map) *scope {
	bound := *m.scope
	bound.language, bound.memo = dataSourceLanguage{m, &bound, values}, map[string]cty.Value{}
	return &bound
}

// findProvider returns the blocks of the provider that serves address, overrides last, and the scope of that instance.
func (m *Module) findProvider(address string, dataSources value.Map) (owner *scope, provider []*block, ok bool) {
	traversal, _ := hclsyntax.ParseTraversalAbs([]byte(address), "", hcl.InitialPos) // a bad one has no names
	var names []string
	var keys []cty.Value // the instance key after each name
	for _, step := range traversal {
		if index, isIndex := step.(hcl.TraverseIndex); isIndex {
			keys[len(keys)-1] = index.Key
		} else {
			names, keys = append(names, steps(hcl.Traversal{step})...), append(keys, cty.DynamicVal)
		}
	}
	callKeys := map[*Module]cty.Value{}
	for ; m != nil && len(names) > 2 && names[0] == "module"; names, keys = names[2:], keys[2:] {
		m = m.children[names[1]]
		callKeys[m] = keys[1]
	}
	if m == nil || m.merged(strings.Join(names, ".")) == nil {
		return nil, nil, false
	}
	resource := m.merged(strings.Join(names, "."))
	name, key := "aws", cty.DynamicVal
	if e := resource.attrs["provider"]; e != nil {
		name, key = m.bindInstance(resource, keys[len(keys)-1]).evalProviderReference(e)
	}
	for ; name != ""; m = m.parent {
		if provider = m.listProviderBlocks(name); len(provider) > 0 {
			return m.bindDataSources(dataSources).bindInstance(provider[0], key), provider, true
		}
		if m.parent == nil {
			return m.scope, nil, !strings.Contains(name, ".") // only a default provider needs no block
		}
		if e := m.call.attrs["providers"]; e != nil {
			pairs, _ := hcl.ExprMap(e)
			if i := slices.IndexFunc(pairs, func(pair hcl.KeyValuePair) bool { return providerName(pair.Key) == name }); i >= 0 {
				name, key = m.parent.bindInstance(m.call, callKeys[m]).evalProviderReference(pairs[i].Value)
			}
		}
	}
	return nil, nil, false
}

// evalProviderReference returns "TYPE" or "TYPE.ALIAS", and the instance key if the reference has one.
func (s *scope) evalProviderReference(e hcl.Expression) (name string, key cty.Value) {
	if text, _ := e.Value(nil); text.IsKnown() && !text.IsNull() && text.Type() == cty.String { // JSON syntax
		if parsed, diags := hclsyntax.ParseExpression([]byte(text.AsString()), "", hcl.InitialPos); !diags.HasErrors() {
			e = parsed
		}
	}
	if index, ok := e.(*hclsyntax.IndexExpr); ok {
		return providerName(index.Collection), s.eval(index.Key, nil)
	}
	if parts := strings.SplitN(providerName(e), ".", 3); len(parts) == 3 {
		return parts[0] + "." + parts[1], cty.StringVal(parts[2])
	}
	return providerName(e), cty.DynamicVal
}

// listProviderBlocks returns the blocks that configure a provider in m. An empty block in a child module is a proxy for its caller's.
func (m *Module) listProviderBlocks(name string) []*block {
	kind, alias, _ := strings.Cut(name, ".")
	return slices.DeleteFunc(slices.Clone(m.declared["provider."+kind]), func(b *block) bool {
		blockAlias, _ := m.text(b.attrs["alias"])
		return blockAlias != alias || m.parent != nil && len(b.blocks)+len(b.without("alias").attrs) == 0
	})
}
