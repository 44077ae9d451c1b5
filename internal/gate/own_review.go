package gate

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/bundle"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/plan"
	"plangate/internal/review"
	"plangate/internal/source"
	"plangate/internal/state"
	"plangate/internal/value"
)

// buildOwnReview returns what would stand for review if the draft were a first plan, and sets d.review.
func (d *draft) buildOwnReview(sourceDigest string) (*bundle.Reviewed, error) {
	reviewed := &bundle.Reviewed{State: d.digestStateVersion(d.state)}
	if d.previewReview != nil {
		reviewed.Plans, reviewed.Placeholders = append(reviewed.Plans, d.previewReview), d.preview.Placeholders
	}
	if d.plan != nil {
		setting, err := d.buildSetting(d.Checkout.Root, sourceDigest)
		if err != nil {
			return nil, err
		}
		setting.Dependencies = d.collectDependencyOutputs(d.unit, d.answers)
		if setting.DeferredValues, err = collectDeferredValues(d.plan, d.upstreams, nil); err != nil {
			return nil, err
		}
		if d.review, err = review.Of(d.plan, setting); err != nil {
			return nil, err
		}
		reviewed.Plans = append(reviewed.Plans, d.review)
	}
	parts := []string{d.stack.Name}
	for _, r := range reviewed.Plans {
		parts = append(parts, r.Digest())
	}
	reviewed.ID = d.reviewID(parts...)
	if d.preview != nil && d.preview.Missing != "" { // nobody has seen what its real plan will do
		if reviewed.Plans = nil; d.review != nil {
			hooks := *d.review
			hooks.Changes, reviewed.Hooks = nil, &hooks
		}
	}
	return reviewed, nil
}

// buildSetting describes a draft that was made below root.
func (d *draft) buildSetting(root, sourceDigest string) (review.Setting, error) {
	moduleDigest, err := d.digestModules()
	return review.Setting{
		Root: root, Module: d.root, Unit: d.unit, Backend: d.backend.Address(engine.Ambient()), Source: sourceDigest + moduleDigest, Secrets: d.secrets, HasFlowMarks: true,
		Unseen: slices.DeleteFunc(d.stack.Names(nil, nil), func(n config.Name) bool { return n.Glob == "" }),
	}, err
}

// digestModules covers the modules as the engine saw them. A remote one can change while the checkout does not.
func (d *draft) digestModules() (string, error) {
	var digests, generated []string
	if d.unit != nil {
		generated = d.unit.Generated()
	}
	for _, dir := range d.root.Dirs() {
		for _, name := range config.ModuleFiles(dir) { // d.root was loaded from this list
			if file := filepath.Join(dir, name); name != config.PreviewOverride && !slices.Contains(generated, name) && !isSigned(file) {
				digest, err := source.ContentDigest(file)
				if err != nil {
					return "", err
				}
				digests = append(digests, digest)
			}
		}
	}
	slices.Sort(digests)
	return d.Key.Digest(digests...), nil
}

// collectDependencyOutputs returns, by dependency name, the outputs in answers, and the mocks of those that it lacks. unit may be nil.
func (g *Gate) collectDependencyOutputs(unit *config.Unit, answers input.Answers) map[string]value.Map {
	if unit == nil {
		return nil
	}
	byName := map[string]value.Map{}
	for _, dependency := range unit.Dependencies() {
		if byName[dependency.Name] == nil {
			byName[dependency.Name] = value.Map{}
		}
		outputs, dir := byName[dependency.Name], dependency.Dir
		if resolved, err := filepath.EvalSymlinks(dir); err == nil { // else Terragrunt fetched nothing from it
			dir = resolved
		}
		maps.Copy(outputs, dependency.Mocks)
		for name, output := range answers[g.Checkout.Name(dir)] {
			outputs[name] = output.Value
		}
	}
	return byName
}

// collectDeferredValues returns, by address, what p's deferred reads of remote states and SSM parameters will give.
// upstreams are those of the stack's real plan. waits is empty unless p is a preview, and then alters their values.
func collectDeferredValues(p *plan.Plan, upstreams []input.Upstream, waits []wait) (map[string]review.DeferredValue, error) {
	reads, err := p.Reads()
	if err != nil {
		return nil, err
	}
	deferred := map[string]review.DeferredValue{}
	add := func(address string, attributes, unknown any) {
		var v review.DeferredValue
		if err == nil {
			v.Attributes, err = json.Marshal(attributes, jsontext.AllowInvalidUTF8(true))
		}
		if err == nil {
			v.Unknown, err = json.Marshal(unknown, jsontext.AllowInvalidUTF8(true))
		}
		deferred[address] = v
	}
	for _, read := range reads {
		if u := findDeferredUpstream(read, upstreams, waits != nil); u != nil {
			outputs, unknown := projectOutputs(*u, read.Defaults, waits)
			add(read.Address, map[string]value.Map{"outputs": outputs}, map[string]value.Map{"outputs": unknown})
		}
	}
	for _, read := range p.ParameterReads() {
		key := plan.ValueKey(state.ParameterName(value.Text(read.Settings["name"])), true)
		for _, u := range upstreams {
			if in, _ := u.Takes(key); read.Deferred && in.Value != nil && strings.HasSuffix(plan.Block(read.Address), "."+u.Label) {
				add(read.Address, value.Map{"value": in.Value, "insecure_value": in.Value}, false)
			}
		}
	}
	return deferred, err
}

// findDeferredUpstream returns the upstream behind read, or nil if that is not a deferred read of a known state.
// A preview redirects its reads, so there only the block's label tells, and only if it has one upstream.
func findDeferredUpstream(read plan.Read, upstreams []input.Upstream, isPreview bool) *input.Upstream {
	if !read.Deferred || read.Unknown {
		return nil
	}
	matches := slices.DeleteFunc(slices.Clone(upstreams), func(u input.Upstream) bool {
		return !u.Consumed() || u.Presumed || u.Unit != "" || u.IsParameters() || !strings.HasSuffix(plan.Block(read.Address), "."+u.Label) ||
			!isPreview && (u.Location.Workspace != read.Workspace || !maps.EqualFunc(u.Location.Config, read.Config, value.Equal))
	})
	if len(matches) == 0 || isPreview && len(matches) > 1 {
		return nil
	}
	return &matches[0]
}

// projectOutputs returns the consumed outputs of u as they will be after waits are applied, and the marks of the unknown ones.
func projectOutputs(u input.Upstream, defaults value.Map, waits []wait) (outputs, unknown value.Map) {
	outputs, unknown = value.Map{}, value.Map{}
	for _, in := range u.Inputs {
		outputs[in.Output] = in.Value
	}
	for _, w := range waits {
		for _, future := range w.values {
			if slices.Contains(u.Writers, w.name()) {
				outputs[future.Name], unknown[future.Name] = future.Value, future.Unknown
			}
		}
	}
	isAbsent := func(_ string, v jsontext.Value) bool { return len(v) == 0 }
	maps.DeleteFunc(outputs, isAbsent)
	maps.DeleteFunc(unknown, isAbsent)
	for name, fallback := range defaults {
		if outputs[name] == nil {
			outputs[name] = fallback
		}
	}
	return outputs, unknown
}
