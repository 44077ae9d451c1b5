package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"plangate/internal/config"
	"plangate/internal/plan"
	"plangate/internal/secret"
)

// An Excess is one thing that a new plan does and the review did not show.
type Excess struct {
	Address string `json:"address"` // of a resource, "output.NAME", or "provider", "backend" or "terragrunt"
	Text    string `json:"text"`    // a sentence that goes on from the address
}

// A Context is what a comparison needs besides the plans. The zero value excuses nothing.
type Context struct {
	Secrets *secret.Set
	History History
	// IsOutputUnused reports whether no stack consumes an output. It is called only for one that differs from the review.
	IsOutputUnused func(name string) bool
	// GetSchema returns a resource type's schema, or nil. It is called only for a destroyed object that differs from the review.
	GetSchema func(resourceType string) *tfjson.SchemaBlock

	ignoresPriorValues bool
}

// Beyond is FindUnreviewedChanges for two plans that were made independently, so that their prior values may differ.
func Beyond(next *Review, secrets *secret.Set, reviewed ...*Review) []Excess {
	return FindUnreviewedChanges(next, Context{Secrets: secrets, ignoresPriorValues: true}, reviewed...)
}

// FindUnreviewedChanges returns nil if next is within any one of reviewed, and else what is new against the first.
// With nothing reviewed, next may make only harmless changes.
func FindUnreviewedChanges(next *Review, context Context, reviewed ...*Review) []Excess {
	context.Secrets = cmp.Or(context.Secrets, &secret.Set{})
	reviewed = slices.DeleteFunc(slices.Clone(reviewed), func(r *Review) bool { return r == nil })
	if len(reviewed) == 0 {
		reviewed = []*Review{{Source: next.Source}}
	}
	var first []Excess
	for i, seen := range reviewed {
		found := beyond(next, seen, context)
		if len(found) == 0 {
			return nil
		}
		if i == 0 {
			first = found
		}
	}
	return first
}

// A judge holds one plan against one review.
type judge struct {
	Context
	code    map[string]part   // the new plan's
	edited  map[string]string // see findEdits
	inputs  inputComparer
	resumed bool

	hasReviewedSource bool
	unmarkedSecrets   *secret.Set // nil if both reviews have flow marks
}

func beyond(next, seen *Review, context Context) (found []Excess) {
	changes := next.Changes
	if seen.Root != "" && seen.Root != next.Root {
		// The state may hold either path.
		here, there := anywhere(next.Root), anywhere(seen.Root)
		changes = nil
		for _, c := range next.Changes {
			// No forcing attribute is given: a replacement destroys, whatever its cause.
			if c = c.relocated(nil, here, there); c.Action != "" {
				changes = append(changes, c)
			}
		}
		next, seen = next.rewritten(there, there), seen.rewritten(here, here)
	}
	j := judge{Context: context, code: next.Code, resumed: seen.Begun, hasReviewedSource: next.Source == seen.Source}
	if !next.HasFlowMarks || !seen.HasFlowMarks {
		j.unmarkedSecrets = context.Secrets
	}
	j.inputs = inputComparer{next.Inputs, seen.Inputs, context.Secrets, map[string]string{}}
	if len(seen.Code) > 0 {
		j.edited = findEdits(next, seen)
	}

	add := func(address string, texts []string) {
		for _, text := range texts {
			found = append(found, Excess{plan.MaskAddress(address, context.Secrets), text})
		}
	}
	shown, unmatched := indexChanges(seen.Changes), indexChanges(seen.Changes)
	for _, c := range changes {
		texts := j.matchChange(c, unmatched)
		if origin, isLeftover := findOrigin(c, shown, j.History); isLeftover {
			texts = j.compareLeftover(c, origin)
		}
		name, isOutput := strings.CutPrefix(c.Address, outputPrefix)
		if len(texts) > 0 && !j.updatesOnlyTime(c) && (!isOutput || j.IsOutputUnused == nil || !j.IsOutputUnused(name)) {
			add(c.Address, texts)
		}
	}

	changesResources := slices.ContainsFunc(changes, func(c change) bool { return !c.isOutput() })
	// An earlier release did not tell a credential from other variables in these settings.
	comparesSettings := len(seen.Changes) > 0 && (seen.hasCurrentCode() || next.Source != seen.Source)
	if comparesSettings && changesResources {
		add("provider", j.edit(config.ProviderCode, "has other settings than in the review"))
	}
	if comparesSettings && len(changes) > 0 {
		if next.Backend != seen.Backend {
			j.edited[config.BackendCode] = ""
		}
		add("backend", j.edit(config.BackendCode, "has other settings than in the review"))
	}
	if changesResources && seen.Inputs != nil {
		add("provider", j.inputs.describeChanges("is configured with", seen.Inputs.Settings))
	}
	add("terragrunt", j.compareHooks(next, seen, changesResources))
	return found
}

// compareHooks returns how Terragrunt's hooks and extra arguments differ from the review. They act even if the plan has no changes.
func (j judge) compareHooks(next, seen *Review, changesResources bool) (texts []string) {
	const sentence = "has other hooks or extra arguments than in the review"
	switch {
	case changesResources && len(seen.Changes) > 0:
		texts = j.edit(config.HookCode, sentence)
	case !next.hasApplyHooks():
	case seen.hasCurrentCode():
		texts = j.edit(config.ApplyHookCode, sentence)
	case len(seen.Code) > 0:
		texts = j.edit(config.HookCode, sentence)
	case next.Source != seen.Source: // an earlier release recorded no code for a plan with no changes
		texts = []string{"has hooks or extra arguments that the review did not record, and the source has changed since"}
	}
	if seen.Inputs != nil && next.hasApplyHooks() {
		texts = append(texts, j.inputs.describeChanges("has a hook or extra argument that uses", seen.Inputs.Hooks)...)
	}
	return texts
}

// matchChange removes from unmatched a reviewed change that covers next. If there is none, it returns what is new.
func (j judge) matchChange(next change, unmatched map[identity][]change) []string {
	id := next.getIdentity()
	texts := []string{next.phrase() + ", which the review did not show"}
	for i, candidate := range unmatched[id] {
		if texts = j.change(next, candidate); len(texts) == 0 {
			unmatched[id] = slices.Delete(unmatched[id], i, i+1)
			break
		}
	}
	return texts
}

// compareLeftover compares next, which removes what a failed apply of origin left, with origin.
func (j judge) compareLeftover(next, origin change) []string {
	if next.Action == plan.Delete {
		return nil
	}
	next.Action, next.Before, origin.Action, origin.Before = plan.Create, nil, plan.Create, nil
	return j.change(next, origin)
}

// milder lists what may stand in for a reviewed action.
var milder = map[plan.Action][]plan.Action{
	plan.Replace: {plan.Update, plan.Move, plan.Import},
	plan.Update:  {plan.Move, plan.Import},
	plan.Delete:  {plan.Move},
}

func (j judge) change(next, seen change) (texts []string) {
	// Creating is what is left of a replacement that failed part-way. Otherwise somebody deleted the object on purpose.
	rest := j.resumed && seen.Action == plan.Replace && next.Action == plan.Create
	if next.isOutput() && next.Action != seen.Action && next.Action != plan.Delete && seen.Action != plan.Delete {
		next.Action, seen.Action = plan.Create, plan.Create // an apply since has added or removed it
	}
	switch {
	case next.Action != seen.Action && !rest && !slices.Contains(milder[seen.Action], next.Action):
		return []string{fmt.Sprintf("%s, but the review said that it %s", next.phrase(), seen.phrase())}
	case next.Action == plan.Replace && next.Forgets != seen.Forgets:
		return []string{"will be replaced in another way: only one of the two plans destroys the old object"}
	case next.Previous != "" && next.Previous != seen.Previous:
		return []string{"will be moved from " + plan.MaskAddress(next.Previous, j.Secrets) + ", which the review did not show"}
	case next.Imported != nil && !same(next.Imported, seen.Imported):
		return []string{"will import an object that the review did not show"}
	case !next.acts():
		return nil
	}
	block := plan.Block(next.Address)
	whole := next.Action == plan.Create || next.Action == plan.Invoke
	attrs := names(next.Before, next.After)
	if whole {
		attrs = names(next.After, seen.After)
	}
	// An apply of this change that failed may have replaced the object, and left the new one tainted.
	comparesObject := next.Action.Destructive() && !next.isOutput() && !j.ignoresPriorValues && (!next.Tainted || !j.resumed)
	for _, name := range attrs {
		var c comparison
		now, then := span{next.Before, next.After}.field(name), span{seen.Before, seen.After}.field(name)
		var strays []stray
		if whole {
			strays = c.differences(name, now.after, then.after)
		} else {
			strays = c.strays(name, now, then)
		}
		for _, s := range strays {
			texts = append(texts, s.sentence(j.Secrets, j.unmarkedSecrets, whole))
		}
		if strays != nil {
			continue
		}
		_, configured := j.code[config.ArgumentOf(block, name)]
		if isComputed := !configured && isUnknown(now.after); !isComputed && !comparesObject {
			texts = append(texts, j.describeOverwrites(next, c.overwritten)...)
		}
		if c.assumed {
			prefix := "will get " + name + ", which the review could not show, from"
			texts = append(texts, j.edit(config.ArgumentOf(block, name), prefix+" another expression")...)
			texts = append(texts, j.inputs.describeChanges(prefix, seen.Inputs[name])...)
		}
	}
	if comparesObject && len(texts) == 0 {
		texts = j.describeOtherObject(next, seen)
	}
	if next.Action != plan.Update {
		texts = append(texts, j.inputs.describeChanges("has a provisioner or action that uses", seen.ProvisionerInputs)...)
	}
	for _, name := range slices.Sorted(maps.Keys(seen.Inputs)) {
		if next.sendsWriteOnly(name) {
			texts = append(texts, j.inputs.describeChanges("will get the write-only "+name+" from", seen.Inputs[name])...)
		}
	}
	return append(texts, j.edit(config.EffectsOf(block), "has other provisioners, write-only arguments or another provider than in the review")...)
}

// edit returns the sentence if the part at key was edited.
func (j judge) edit(key, sentence string) []string {
	switch file, edited := j.edited[key]; {
	case !edited:
		return nil
	case file != "":
		return []string{"uses " + j.Secrets.Mask(file) + ", which has changed since the review"}
	}
	return []string{sentence}
}
