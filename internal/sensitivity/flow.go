package sensitivity

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"plangate/internal/config"
	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/state"
)

// An effect is what one flow carries.
type effect struct {
	values []*marked.Value // each has a sensitive part
	// isTraced means that the flow makes its target sensitive, and the engine does not know.
	isTraced bool
	// declassified has the texts of values if the flow passes through nonsensitive. The target is then sensitive only if it contains one.
	declassified *secret.Set
}

// effects are those of all flows into one target, without the ones that the engine tracks itself.
type effects []*effect

func (all effects) isEmpty() bool { return len(all) == 0 }

func (all effects) isTraced() bool {
	return slices.ContainsFunc(all, func(e *effect) bool { return e.isTraced })
}

// reaches reports whether a target whose value is text is sensitive.
func (all effects) reaches(text string) bool {
	return slices.ContainsFunc(all, func(e *effect) bool { return e.isTraced || e.declassified.IsIn(text) })
}

func (all effects) listValues() (values []*marked.Value) {
	for _, e := range all {
		values = append(values, e.values...)
	}
	return values
}

func (a *analysis) resolveFlows(flows []config.Flow) (found effects) {
	for _, flow := range flows {
		if e := a.resolveFlow(flow); e.isTraced || e.declassified != nil {
			found = append(found, e)
		}
	}
	return found
}

func (a *analysis) resolveFlow(flow config.Flow) *effect {
	source := a.findSource(flow)
	if source == nil {
		return &effect{}
	}
	cacheKey := fmt.Sprintf("%p %q %v", source, flow.Path, flow.Route)
	if cached := a.effects[cacheKey]; cached != nil {
		return cached
	}
	e := &effect{}
	selectParts(source, flow.Path, flow.IsMerged, func(v *marked.Value) {
		hasSensitiveKey := v.Contains((*marked.Value).HasSensitiveKeys)
		if hasSensitiveKey || v.ContainsSensitive() {
			e.values = append(e.values, v)
			e.isTraced = e.isTraced || hasSensitiveKey || v.Contains(isTraced)
		}
	})
	// The provider declares every parameter's value sensitive, whatever its type.
	isPlainParameter := !e.isTraced && strings.Contains("."+flow.Source, ".data."+state.ParameterType)
	if flow.IsDeclassified && e.values != nil && !isPlainParameter {
		e.isTraced, e.declassified = false, &secret.Set{}
		for _, v := range e.values {
			addLeaves(e.declassified, v)
		}
	}
	a.effects[cacheKey] = e
	return e
}

func isTraced(v *marked.Value) bool { return v.Level == marked.Traced }

func isTracedUnknown(v *marked.Value) bool { return v.Kind == marked.Unknown && isTraced(v) }

// sensitiveKey stands for a key that is sensitive.
var sensitiveKey = &marked.Value{Kind: marked.String, Level: marked.Traced}

// findSource returns the whole value at which flow starts. It may return nil if that has no sensitive part.
func (a *analysis) findSource(flow config.Flow) *marked.Value {
	if flow.Dependency != nil {
		return a.Sources.Dependencies[flow.Dependency]
	}
	if name, isVariable := strings.CutPrefix(flow.Source, config.VariablePrefix); isVariable {
		return a.variables[name]
	}
	if flow.Source == config.KeySource {
		return sensitiveKey
	}
	if b := a.markBlock(flow.Source); b != nil && b.isMarked { // an unmarked block is in a cycle, which the engine rejects
		return a.indexInstances(b)
	}
	return nil
}

// indexInstances returns the new values of b's instances, in nested objects by instance key.
func (a *analysis) indexInstances(b *block) *marked.Value {
	if b.instances != nil {
		return b.instances
	}
	root := &marked.Value{Kind: marked.Object, Members: map[string]*marked.Value{}}
	for _, e := range b.entries {
		if e.Deposed != "" || e.GetAfter().IsNull() || e.Reason == "read_because_check_nested" {
			continue
		}
		object := a.completeObject(e)
		parent := root
		var keys []string
		for key := range plan.ListInstanceKeys(e.Address) {
			keys = append(keys, key.Text)
			if parent.Members[key.Text] == nil {
				parent.Members[key.Text] = &marked.Value{Kind: marked.Object, Members: map[string]*marked.Value{}, HasSensitiveKey: a.IsKeySensitive(key.Scope, keys)}
			}
			parent = parent.Members[key.Text]
		}
		parent.Kind, parent.Members, parent.Level = object.Kind, object.Members, object.Level
	}
	b.instances = root
	return root
}

// completeObject returns e's new value, with the attributes filled in that the plan leaves unknown and that can be predicted.
func (a *analysis) completeObject(e *plan.Entry) *marked.Value {
	object := *e.GetAfter()
	replaceUnknown := func(name string, predicted *marked.Value) {
		if attribute := object.GetMember(name); attribute != nil && attribute.Kind == marked.Unknown && predicted.ContainsSensitive() && !attribute.IsSensitive() {
			object.Members = maps.Clone(object.Members)
			object.Members[name] = predicted
		}
	}
	replaceUnknown("outputs", a.Sources.RemoteStates[e.Address])
	if input := object.GetMember("input"); e.Type == "terraform_data" && input.ContainsSensitive() {
		replaceUnknown("output", copyAsTraced(input))
	}
	return &object
}

// copyAsTraced returns a copy of v in which every sensitive part is Traced.
func copyAsTraced(v *marked.Value) *marked.Value {
	clone := v.Clone()
	for node := range clone.Walk() {
		if node.IsSensitive() {
			node.Level = marked.Traced
		}
	}
	return clone
}

// selectParts calls visit with each part of v that path, a config.Flow's, selects.
func selectParts(v *marked.Value, path []string, isMerged bool, visit func(*marked.Value)) {
	if v == nil {
		return
	}
	content := v.GetContent()
	if len(path) == 0 || content.Kind != marked.Object && content.Kind != marked.List {
		visit(v) // even the shape of a scalar counts, since in a set the scalar is its own key
		return
	}
	step, rest := path[0], path[1:]
	selectsKey := slices.Equal(rest, []string{config.ShapeStep})
	selectMember := func(member *marked.Value, exposesKey bool) {
		if member.HasSensitiveKey && exposesKey {
			visit(sensitiveKey)
		}
		selectParts(member, rest, isMerged, visit)
	}
	switch member := content.GetMember(step); {
	case step == config.ShapeStep:
	case step == config.SplatStep && content.Kind != marked.List:
		selectParts(v, rest, isMerged, visit)
	case step == config.KeySetStep && v.IsSensitive():
		visit(&marked.Value{Kind: marked.String, Level: v.Level})
		fallthrough
	case step == config.KeySetStep:
		if content.HasSensitiveKeys() {
			visit(sensitiveKey)
		}
		for _, item := range content.Items {
			selectParts(item, []string{config.ShapeStep}, isMerged, visit)
		}
	case member == nil && isMerged && content.Kind == marked.Object && !strings.HasPrefix(step, "\x00"):
	case v.IsSensitive() && (member == nil || selectsKey):
		visit(v)
	case step == config.AnyKeyStep, step == config.SplatStep, content.Kind == marked.List && (member == nil || selectsKey):
		for _, child := range content.ListChildren() {
			selectMember(child, selectsKey || len(rest) == 0)
		}
	case member != nil:
		selectMember(member, selectsKey)
	}
}

// A marker marks the parts of one attribute that a sensitive value reaches.
type marker struct {
	resolve func(path []string) effects
	// public has the scalars and keys that evaluation without any sensitive value produces.
	public map[publicPart]bool
}

// A publicPart is a scalar or a key at a path. The path has no list indexes, since a set changes those.
type publicPart struct {
	path, text string
	isKey      bool
}

// markReached marks v, given the flows into the part at each path of it, and what is public of it.
func (a *analysis) markReached(v *marked.Value, trace func(path []string) []config.Flow, evaluate func() cty.Value) {
	cache := map[string]effects{}
	m := marker{public: map[publicPart]bool{}, resolve: func(path []string) effects {
		cacheKey := strings.Join(path, "\x01")
		found, isCached := cache[cacheKey]
		if !isCached {
			found = a.resolveFlows(trace(path))
			cache[cacheKey] = found
		}
		return found
	}}
	if !v.IsNull() && !m.resolve(nil).isEmpty() {
		m.addPublicParts("", convertFromCty(evaluate()))
		m.markValue(v, nil, "")
	}
}

func (m marker) addPublicParts(path string, v *marked.Value) {
	if v.Kind == marked.String || v.Kind == marked.Literal {
		m.public[publicPart{path, v.Text, false}] = true
	}
	for key, member := range v.GetContent().Members {
		m.public[publicPart{path, key, true}] = true
		m.addPublicParts(path+strconv.Quote(key), member)
	}
	for _, item := range v.GetContent().Items {
		m.addPublicParts(path, item)
	}
}

func (m marker) markValue(v *marked.Value, path []string, publicPath string) {
	isScalar := v.Kind == marked.String || v.Kind == marked.Literal
	if v.IsNull() || v.Level == marked.Traced || isScalar && m.public[publicPart{publicPath, v.Text, false}] {
		return
	}
	found, content := m.resolve(path), v.GetContent()
	extendPath := func(steps ...string) []string { return slices.Concat(path, steps) }
	switch {
	case found.isEmpty():
	case content.Kind == marked.Object:
		keyEffects := m.resolve(extendPath(config.KeySetStep))
		areAllKeysSensitive := keyEffects.isTraced()
		for key, member := range content.Members {
			if !m.public[publicPart{publicPath, key, true}] && keyEffects.reaches(key) && m.resolve(extendPath(key, config.ShapeStep)).reaches(key) {
				member.MarkWithKey()
			} else {
				areAllKeysSensitive = false
				m.markValue(member, extendPath(key), publicPath+strconv.Quote(key))
			}
		}
		if areAllKeysSensitive {
			v.Mark(marked.Traced)
		}
	case content.Kind == marked.List:
		for _, item := range content.Items {
			m.markValue(item, extendPath(config.AnyKeyStep), publicPath)
		}
		if !slices.ContainsFunc(content.Items, func(item *marked.Value) bool { return !isTraced(item) }) && m.resolve(extendPath(config.KeySetStep)).isTraced() {
			v.Mark(marked.Traced)
		}
	case found.reaches(v.Text):
		v.Mark(marked.Traced)
	}
}
