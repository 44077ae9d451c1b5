// Package review records what a plan showed, and decides whether a new plan is within it.
package review

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"plangate/internal/config"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/value"
)

// A Review is what a plan changes, and the code that acts when it is applied.
// It holds values, sensitive ones too.
type Review struct {
	Changes []change        `json:"changes"`
	Code    map[string]part `json:"code"`
	Backend string          `json:"backend"`
	Source  string          `json:"source"`
	Root    string          `json:"root"`           // replaced by a marker in all the rest
	Begun   bool            `json:"begun,omitzero"` // an apply of it has failed part-way
	// HasFlowMarks means that every sensitive value in Changes is marked, so that none need be searched for.
	HasFlowMarks bool `json:"has_flow_marks,omitzero"`
	// LockFile is the provider lock file of a preview, whose stack may have no plan to carry one.
	LockFile string `json:"lock_file,omitzero"`
	// Inputs is nil in a review that an earlier release stored.
	Inputs *hiddenInputs `json:"inputs,omitzero"`
	// UpstreamDigests are those that DigestOutputMember gave, at a preview's time, for the values that its placeholders replaced.
	UpstreamDigests []string `json:"upstream_digests,omitempty"`
}

// A Setting is where a plan was made.
type Setting struct {
	Root    string         // absolute path of the checkout, or of the private copy
	Module  *config.Module // the root module as the engine saw it, loaded with the plan's variables
	Unit    *config.Unit   // nil without Terragrunt
	Backend string         // address of the state
	Source  string         // digest of the stack's source
	Unseen  []config.Name  // what the settings say that commands may read

	Secrets        *secret.Set              // may be nil
	HasFlowMarks   bool                     // as in Review
	Dependencies   map[string]value.Map     // the outputs that each Terragrunt dependency gave, by its name
	DeferredValues map[string]DeferredValue // by the data source's address

	// Checkout is the checkout that Root is a private copy of, if it is one.
	// What Relocated hides from the person is then no part of the review.
	Checkout string
}

type change struct {
	Address  string      `json:"address"` // an output's starts with "output."
	Action   plan.Action `json:"action"`
	Deposed  string      `json:"deposed,omitzero"`
	Previous string      `json:"previous,omitzero"`
	Forgets  bool        `json:"forgets,omitzero"`
	Imported *node       `json:"imported,omitzero"` // what identifies the object
	// Objects of attributes; an output has the one attribute "value". An update keeps only those that change.
	Before *node `json:"before,omitzero"`
	After  *node `json:"after,omitzero"`

	Prior   *node    `json:"prior,omitzero"`   // the object that a deletion destroys
	Tainted bool     `json:"tainted,omitzero"` // the object is replaced because it is tainted
	Drift   []string `json:"drift,omitempty"`  // the paths at which the refresh changed the state's value

	// Inputs are, by attribute, those of its unknown, timestamped or write-only values.
	Inputs            map[string][]config.Reference `json:"inputs,omitempty"`
	ProvisionerInputs []config.Reference            `json:"provisioner_inputs,omitempty"`
}

// An identity names an object. An action can be invoked several times, and a resolved key can equal another.
type identity struct{ address, deposed string }

func (c change) getIdentity() identity { return identity{c.Address, c.Deposed} }

func indexChanges(changes []change) map[identity][]change {
	index := map[identity][]change{}
	for _, c := range changes {
		index[c.getIdentity()] = append(index[c.getIdentity()], c)
	}
	return index
}

const outputPrefix = "output."

func (c change) isOutput() bool { return strings.HasPrefix(c.Address, outputPrefix) }

// Of records a plan. The files that its provisioners and hooks name must still be in place.
func Of(p *plan.Plan, s Setting) (*Review, error) {
	paths, checkout := s.paths(), anywhere(s.Checkout)
	r := &Review{Backend: paths.text(s.Backend), Source: s.Source, Root: s.Root, HasFlowMarks: s.HasFlowMarks}
	drifts := p.IndexDrift()
	for d := range p.Diffs() {
		c := changeOf(d)
		if drift, hasDrifted := drifts[d.Address]; hasDrifted && !d.Output && d.Deposed == "" {
			c.recordDrift(drift, d.BeforeSensitive)
		}
		if s.Checkout != "" {
			c = c.relocated(d.ForcedBy, paths, checkout)
		} else {
			c = c.rewritten(paths, paths)
		}
		if c.Action != "" {
			r.Changes = append(r.Changes, c)
		}
	}
	var err error
	if r.Code, err = record(r.Changes, s); err != nil {
		return nil, err
	}
	r.Inputs = recordInputs(p, r.Changes, r.Code, s)
	return r, nil
}

func changeOf(d plan.Diff) change {
	c := change{Address: d.Address, Action: d.Action, Deposed: d.Deposed, Previous: d.Previous, Forgets: d.Forgets}
	c.Tainted = d.Reason == string(tfjson.ActionReasonReplaceBecauseTainted)
	before, after := marked(d.Before, nil, d.BeforeSensitive), marked(d.After, d.Unknown, d.AfterSensitive)
	if d.Output {
		c.Address = outputPrefix + d.Address
		before, after = attributes(map[string]*node{"value": before}), attributes(map[string]*node{"value": after})
	}
	if d.Imports {
		if c.Imported = before.fields()["id"]; c.Imported.unset() {
			c.Imported = attributes(before.fields())
		}
	}
	switch c.Action {
	case plan.Delete:
		c.Prior = before
	case plan.Forget, plan.Move, plan.Import:
	case plan.Create, plan.Invoke:
		c.After = after
	case plan.Update:
		c.Before, c.After = changing(span{before, after})
	default:
		c.Before, c.After = before, after
	}
	return c
}

func attributes(fields map[string]*node) *node {
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(_ string, n *node) bool { return n == nil })
	return &node{Kind: object, Fields: fields}
}

// changing returns two objects without the attributes in which they agree.
func changing(s span) (before, after *node) {
	was, is := map[string]*node{}, map[string]*node{}
	for _, name := range names(s.before, s.after) {
		if field := s.field(name); field.changes() {
			was[name], is[name] = field.before, field.after
		}
	}
	return attributes(was), attributes(is)
}

// Digest identifies what the plan would do: an equal re-plan has an equal digest.
// It is not keyed, so it must not be shown as it is.
func (r *Review) Digest() string {
	return computeDigest(func(write func(any)) {
		var keys []string
		for _, c := range r.Changes {
			block := plan.Block(c.Address)
			keys = append(keys, config.EffectsOf(block))
			c.After = replaceWithUnknown(c.After, isTimestamped)
			for _, name := range names(c.After) {
				if c.After.Fields[name].holds(isUnknown) {
					keys = append(keys, config.ArgumentOf(block, name))
				}
			}
			for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
				r.Inputs.writeDigest(write, c.Inputs[name])
			}
			r.Inputs.writeDigest(write, c.ProvisionerInputs)
			c.Before, c.After = changing(span{c.Before, c.After})
			// The rest of a deleted object may churn.
			c.Prior, c.Tainted, c.Drift, c.Inputs, c.ProvisionerInputs = c.Prior.fields()["id"], false, nil, nil, nil
			write(c)
		}
		if len(r.Changes) > 0 {
			write(r.Backend)
			keys = append(keys, config.ProviderCode, config.BackendCode, config.HookCode)
		}
		if r.hasApplyHooks() {
			keys = append(keys, config.ApplyHookCode)
		}
		if r.Inputs != nil {
			r.Inputs.writeDigest(write, slices.Concat(r.Inputs.Settings, r.Inputs.Hooks))
		}
		write(selectReachable(removeVariables(r.Code), keys))
	})
}

// DigestPriorObjects identifies the whole objects that the plan destroys, which Digest does not. It is not keyed either.
func (r *Review) DigestPriorObjects() string {
	return computeDigest(func(write func(any)) {
		for _, c := range r.Changes {
			if c.Action.Destructive() {
				write(c.getPrior())
			}
		}
	})
}

func computeDigest(writeAll func(write func(any))) string {
	hash := sha256.New()
	writeAll(func(v any) {
		// It cannot fail: v is plain data, and a hash accepts every write.
		_ = json.MarshalWrite(hash, v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	})
	return hex.EncodeToString(hash.Sum(nil))
}

func (r *Review) hasApplyHooks() bool { return len(r.Code[config.ApplyHookCode].Uses) > 0 }
