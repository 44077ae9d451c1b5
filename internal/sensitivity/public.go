package sensitivity

import (
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"plangate/internal/config"
	"plangate/internal/marked"
)

// GetVariable implements config.PublicValues.
func (a *analysis) GetVariable(name string) cty.Value {
	return a.convertVariable(name, convertPublicToCty)
}

func (a *analysis) convertVariable(name string, convert func(*marked.Value) cty.Value) cty.Value {
	if a.variables[name] == nil {
		return cty.NilVal
	}
	return convert(a.variables[name])
}

// GetBlock implements config.PublicValues. A block that is not marked yet is unknown.
func (a *analysis) GetBlock(address string, moduleKeys []string, repetition config.Repetition) cty.Value {
	b := a.blocks[address]
	if b == nil || !b.isMarked {
		return cty.DynamicVal
	}
	cacheKey := strings.Join(moduleKeys, "\x01")
	if v, isCached := b.publicValues[cacheKey]; isCached {
		return v
	}
	if b.publicValues == nil {
		b.publicValues = map[string]cty.Value{}
	}
	b.publicValues[cacheKey] = convertPublicToCty(a.selectInstances(b, moduleKeys, repetition))
	return b.publicValues[cacheKey]
}

// selectInstances returns the value of a reference to b in the module instance with moduleKeys, or nil.
func (a *analysis) selectInstances(b *block, moduleKeys []string, repetition config.Repetition) *marked.Value {
	instances := a.indexInstances(b)
	for _, key := range moduleKeys {
		instances = instances.GetMember(key)
	}
	if instances == nil || repetition != config.Count {
		return instances
	}
	list := &marked.Value{Kind: marked.List}
	for index := range len(instances.Members) {
		list.Items = append(list.Items, instances.Members[strconv.Itoa(index)])
	}
	return list
}

// revealedValues is config.PublicValues with the Traced values known, as they are to the engine.
type revealedValues struct {
	*analysis
	cache map[string]cty.Value
}

func (r revealedValues) GetVariable(name string) cty.Value {
	return r.convertVariable(name, revealTraced)
}

func (r revealedValues) GetBlock(address string, moduleKeys []string, repetition config.Repetition) cty.Value {
	cacheKey := address + "\x01" + strings.Join(moduleKeys, "\x01")
	if _, isCached := r.cache[cacheKey]; !isCached {
		if r.cache[cacheKey] = cty.DynamicVal; r.blocks[address] != nil {
			r.cache[cacheKey] = revealTraced(r.selectInstances(r.blocks[address], moduleKeys, repetition))
		}
	}
	return r.cache[cacheKey]
}

func revealTraced(v *marked.Value) cty.Value {
	v = v.Clone()
	for node := range v.Walk() {
		if node.HasSensitiveKey = false; isTraced(node) {
			node.Level = marked.Public
		}
	}
	return convertPublicToCty(v)
}

// listDerivedTexts returns the strings that the configuration computes from Traced values, as far as it can be evaluated.
func (a *analysis) listDerivedTexts() []string {
	revealing := config.NewFlowTracer(a.Root, a.Unit, revealedValues{a, map[string]cty.Value{}})
	return revealing.ListDerivedTexts(config.NewFlowTracer(a.Root, a.Unit, a))
}

// convertPublicToCty returns v with an unknown value for each sensitive part.
func convertPublicToCty(v *marked.Value) cty.Value {
	switch {
	case v != nil && v.Kind == marked.String && v.ContainsSensitive():
		return cty.UnknownVal(cty.String)
	case v == nil || v.Kind == marked.Unknown || v.IsSensitive() || v.HasSensitiveKeys():
		return cty.DynamicVal
	case v.Kind == marked.Null:
		return cty.NullVal(cty.DynamicPseudoType)
	case v.Kind == marked.String:
		return cty.StringVal(v.Text)
	case v.Kind == marked.Object:
		attributes := make(map[string]cty.Value, len(v.Members))
		for key, member := range v.Members {
			attributes[key] = convertPublicToCty(member)
		}
		return cty.ObjectVal(attributes)
	case v.Kind == marked.List:
		elements := make([]cty.Value, len(v.Items))
		for i, item := range v.Items {
			elements[i] = convertPublicToCty(item)
		}
		return cty.TupleVal(elements)
	}
	if number, err := cty.ParseNumberVal(v.Text); err == nil {
		return number
	}
	return cty.BoolVal(v.Text == "true")
}

func convertFromCty(v cty.Value) *marked.Value {
	switch {
	case v == cty.NilVal || !v.IsKnown():
		return &marked.Value{Kind: marked.Unknown}
	case v.IsNull():
		return &marked.Value{}
	case v.Type() == cty.String:
		return marked.ParseString(v.AsString())
	case v.Type() == cty.Number:
		return &marked.Value{Kind: marked.Literal, Text: v.AsBigFloat().Text('f', -1)}
	case v.Type() == cty.Bool:
		return &marked.Value{Kind: marked.Literal, Text: strconv.FormatBool(v.True())}
	case v.Type().IsObjectType() || v.Type().IsMapType():
		object := &marked.Value{Kind: marked.Object, Members: map[string]*marked.Value{}}
		for key, member := range v.AsValueMap() {
			object.Members[key] = convertFromCty(member)
		}
		return object
	}
	list := &marked.Value{Kind: marked.List}
	for _, element := range v.AsValueSlice() {
		list.Items = append(list.Items, convertFromCty(element))
	}
	return list
}
