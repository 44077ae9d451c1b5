package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/bundle"
	"plangate/internal/manifest"
	"plangate/internal/policy"
	"plangate/internal/report"
	"plangate/internal/rule"
	"plangate/internal/seal"
)

// denialsEntry is the bundle's entry with the messages for the manifest's DeniedBy. A message can hold a value.
const denialsEntry = "denials.json"

func encodeDenials(denials []policy.Denial) (bundle.Entry, error) {
	data, err := json.Marshal(denials, jsontext.AllowInvalidUTF8(true))
	return bundle.Entry{Name: denialsEntry, Data: data}, err
}

func (f *filed) readDenials() (denials []policy.Denial, err error) {
	if len(f.stored.DeniedBy) == 0 {
		return nil, nil
	}
	data, err := f.bundle.File(denialsEntry)
	if err == nil && json.Unmarshal(data, &denials, jsontext.AllowInvalidUTF8(true)) != nil { // the decoder's message can quote a value
		err = fmt.Errorf("the bundle's %s cannot be decoded; plan again", denialsEntry)
	}
	return denials, err
}

// findDenials returns the denials to store with the draft, of which m and sealed are the manifest and the bundle.
// A plan that apply makes inherits them from the plan that it replaces.
func (d *draft) findDenials(ctx context.Context, m *manifest.Manifest, sealed []byte) ([]policy.Denial, error) {
	switch {
	case d.earlier != nil:
		denials, err := d.earlier.readDenials()
		return policy.SelectDenials(denials, d.earlier.previewed()), err
	case d.unseen:
		return d.readPreviousDenials(ctx)
	case !d.Given.hasPolicyFlags():
		return nil, nil
	}
	b, err := bundle.Open(d.Key, sealed)
	if err != nil {
		return nil, err
	}
	stored := &manifest.Stored{Manifest: *m, Sealed: sealed}
	stored.Bundle = seal.SHA256(sealed)
	return d.evaluateFlagPolicies(ctx, &filed{stored: stored, bundle: b})
}

// readPreviousDenials returns the denials of the stack's newest finished plan before the draft, if there is one.
func (d *draft) readPreviousDenials(ctx context.Context) ([]policy.Denial, error) {
	for m, err := range d.plans().ListBefore(ctx, d.stack.Name, d.number) {
		if err != nil || len(m.DeniedBy) == 0 {
			return nil, err
		}
		stored, err := d.plans().Load(ctx, m.Stack, m.Number)
		if err != nil {
			return nil, err
		}
		b, err := bundle.Open(d.Key, stored.Sealed)
		if err != nil {
			return nil, err
		}
		b.AddSecrets(d.secrets)
		denials, err := (&filed{stored: stored, bundle: b}).readDenials()
		return policy.SelectDenials(denials, true), err
	}
	return nil, nil
}

// evaluateFlagPolicies returns the denials of candidate, a plan that is not stored yet, that only the run's flags cause.
// Policies can read every fact, so this runs a full check.
func (j *job) evaluateFlagPolicies(ctx context.Context, candidate *filed) (denials []policy.Denial, err error) {
	h := &hearing{job: j, filed: candidate}
	if h.unit, err = j.stack.Unit(); err != nil {
		return nil, err
	}
	if h.book, err = h.rulebookAt(h.base()); err != nil {
		return nil, err
	}
	target, err := h.expected(ctx)
	if err != nil {
		return nil, err
	}
	if h.judge(ctx, target); h.result.Verdict == report.Error {
		return nil, errors.New(h.result.Error + " (no plan was stored, since its policies could not be evaluated)")
	}
	variants := []bool{false}
	if h.previewed() {
		variants = append(variants, true)
	}
	for _, asPlanned := range variants {
		h.setPlanFacts(asPlanned)
		withFlags, err := h.evaluatePolicies(ctx, h.book.own)
		if err != nil {
			return nil, err
		}
		// The settings' policies may need the flags' data. Then more denials are stored, never fewer.
		withoutFlags, _ := h.evaluatePolicies(ctx, h.book.compileWithoutFlags())
		for _, denial := range policy.FindDenials(withFlags, withoutFlags, h.book.For(j.stack.Name).Severity) {
			denial.Fallback = asPlanned
			denials = append(denials, denial)
		}
	}
	return denials, nil
}

// listStoredDenials returns the plan's stored denials as findings, less those among current.
func (h *hearing) listStoredDenials(current []policy.Finding) (findings []policy.Finding, err error) {
	denials, err := h.readDenials()
	for _, d := range policy.SelectDenials(denials, h.facts.Previewed) {
		if slices.ContainsFunc(current, func(f policy.Finding) bool { return f.Rule == d.Rule && f.Message == d.Message }) {
			continue
		}
		origin := " (from a policy that was given to plan; it applies until a new plan"
		if h.book.For(h.stack.Name).AllowOverride {
			origin += " or --override " + d.Rule
		}
		findings = append(findings, policy.Finding{Rule: d.Rule, Severity: d.Severity, Message: h.secrets.Mask(d.Message) + origin + ")"})
	}
	return findings, err
}

// validateOverrides returns an error if --override names a rule that is not loaded and that denies no stored plan of the change.
func (h *hearing) validateOverrides(ctx context.Context) error {
	known := slices.Concat(rule.Names(), h.book.own.Names(), h.stored.DeniedBy)
	isUnknown := func(name string) bool { return !slices.Contains(known, name) }
	if !slices.ContainsFunc(h.Given.Overrides, isUnknown) {
		return nil
	}
	members, err := h.members(ctx)
	if err != nil {
		return err
	}
	stacks, err := members.Names(ctx)
	if err != nil {
		return err
	}
	for _, stack := range stacks {
		f, err := h.member(ctx, stack)
		if err != nil {
			return err
		}
		if f != nil {
			known = append(known, f.stored.DeniedBy...)
		}
	}
	if i := slices.IndexFunc(h.Given.Overrides, isUnknown); i >= 0 {
		return fmt.Errorf("--override names %q, which is no rule; give one of %s", h.Given.Overrides[i], list(slices.DeleteFunc(added(known, nil), rule.Binding)))
	}
	return nil
}
