package gate

import (
	"context"
	"fmt"
	"os"
	"slices"

	"plangate/internal/allowance"
	"plangate/internal/bundle"
	"plangate/internal/change"
	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/manifest"
	"plangate/internal/plan"
	"plangate/internal/policy"
	"plangate/internal/seal"
	"plangate/internal/sensitivity"
	"plangate/internal/value"
)

// seal packs, signs and stores a finished draft.
func (d *draft) seal(ctx context.Context) (err error) {
	ephemeral, err := d.listEphemeralVariables()
	if err != nil {
		return err
	}
	details, m := d.details(ephemeral), d.manifest()
	if details.Base, err = d.resolveBase(); err != nil {
		return err
	}
	var entries []bundle.Entry
	if d.plan != nil {
		planFile, err := os.ReadFile(d.planFile())
		if err != nil {
			return err
		}
		d.describePlan(details, m, planFile, ephemeral)
		if entries, err = d.files(details, d.travel); err != nil {
			return err
		}
		entries = append([]bundle.Entry{{Name: bundle.Plan, Data: planFile}}, entries...)
	}
	if err := d.pinAccount(ctx, details, m); err != nil {
		return err
	}
	reviews, err := d.reviews(ctx, details, m)
	if err != nil {
		return err
	}
	details.Secrets, m.Allowances = d.listStorableSecrets(), d.masked(details.Allowances)
	display, err := d.encodeDisplay()
	if err != nil {
		return err
	}
	details.Sensitivity, details.SensitiveKeys, details.SensitiveMapKeys = &sensitivity.Record{}, d.secrets.ListKeys(), d.secrets.ListMapKeys()
	if d.plan != nil {
		details.Sensitivity = d.sensitivity
	}
	if d.unit != nil {
		details.Answers = d.answers.OmitUnevaluated(d.unit, d.getDependencyName)
	}
	entries = slices.Concat(entries, display, reviews)
	if d.plan != nil {
		entries = append(entries, bundle.Entry{Name: bundle.JSON, Data: d.json})
	}
	if d.previewReview != nil {
		entries = append(entries, bundle.Entry{Name: bundle.PreviewJSON, Data: d.previewJSON})
	}
	sealed, err := bundle.Pack(d.Key, details, entries)
	if err != nil {
		return err
	}
	denials, err := d.findDenials(ctx, m, sealed)
	if err != nil {
		return err
	}
	if m.DeniedBy = policy.ListDeniedRules(denials); len(denials) > 0 {
		entry, err := encodeDenials(denials)
		if err != nil {
			return err
		}
		// Entries are read in order, so this one precedes the large ones.
		if sealed, err = bundle.Pack(d.Key, details, slices.Insert(entries, 0, entry)); err != nil {
			return err
		}
	}
	defer d.Log.Still(d.stack.Name, "storing the plan")()
	if d.earlier != nil {
		m.Number = d.earlier.stored.Number + 1
		if err := d.plans().Take(ctx, m.Stack, m.Number); err != nil {
			return err
		}
	}
	m.Request = d.snapshotRequest(ctx)
	return d.plans().Finish(ctx, m, sealed)
}

// details returns what is known even of a stack that could not be planned.
func (d *draft) details(ephemeral []string) *bundle.Details {
	details := &bundle.Details{
		Allowances: allowance.For(d.stack.Name, d.Allowances),
		Upstreams:  d.upstreams, Source: d.source, Preview: d.preview, Stage: d.stage, Answers: d.answers, Backend: d.backend,
		Setup: bundle.Setup{Root: d.Checkout.Root, Dir: d.Checkout.Name(d.stack.Dir), Workspace: d.stack.Workspace(), VarFiles: d.stack.Settings.VarFiles},
	}
	if d.earlier != nil {
		details.Allowances = d.earlier.bundle.Allowances
	}
	details.JobVariables, details.Args = d.jobVariables, d.jobVariables.RemoveAssignments(d.userArgs, ephemeral)
	if d.workdir.Dir != "" { // else it is unknown which of them are ephemeral
		details.EnvironmentArgs = d.jobVariables.RemoveAssignments(d.addReviewedVariables(engine.Ambient()).Args("plan").Only("var", "var-file"), ephemeral)
	}
	return details
}

// listEphemeralVariables returns the names of the root module's ephemeral variables, whose values must not be stored.
func (d *draft) listEphemeralVariables() ([]string, error) {
	if d.root != nil {
		return d.root.Marked("ephemeral"), nil
	}
	if !d.userArgs.Has("var") { // there is no plan either, so no variable is stored
		return nil, nil
	}
	root, err := d.stack.Module(d.unit, nil, config.Options{RootOnly: true})
	if err != nil {
		return nil, fmt.Errorf("cannot determine which -var arguments are ephemeral: %w; correct that and plan again", err)
	}
	if root == nil { // a remote source: the re-plan needs the arguments, and the bundle is encrypted
		return nil, nil
	}
	return root.Marked("ephemeral"), nil
}

func (d *draft) describePlan(details *bundle.Details, m *manifest.Manifest, planFile []byte, ephemeral []string) {
	details.Summary, details.Idle = d.plan.Summary, d.plan.Empty() && !d.args.Has("refresh-only")
	details.Futures, details.Variables, details.State = d.plan.Futures(d.root.Awaited), d.plan.Variables(), d.state
	for _, name := range ephemeral {
		delete(details.Variables, name)
	}
	details.Setup.Server = d.backend.Address(engine.Ambient())
	if declared, ok := d.declared(d.unit, d.backend); ok {
		details.Setup.Declared = declared.Address(engine.Ambient()) == details.Setup.Server
	}
	if details.Anchors = d.plan.Paths(d.Checkout.Root); details.Anchors != nil {
		details.OwnPath = d.root.UsesOwnPath()
		details.Anchors = slices.DeleteFunc(details.Anchors, func(path string) bool {
			info, err := os.Stat(path)
			return !details.OwnPath && (checkout.IsAbsent(err) || err == nil && info.IsDir()) // an unreadable path may be a file
		})
	}
	m.Plan, m.Summary, m.Lineage, m.Serial = seal.SHA256(planFile), d.plan.Masked(d.secrets), d.state.Lineage, d.state.Serial
	m.Target.Backend, m.Target.Workspace = d.secrets.Mask(details.Setup.Server), d.backend.Workspace
	m.Destroy, m.Targeted = d.args.Has("destroy"), d.args.Targeted()
	listed := map[manifest.Input]bool{} // two blocks may read one upstream
	for _, u := range d.upstreams {
		for _, in := range u.Inputs {
			entry := manifest.Input{Upstream: u.Name, Output: in.Output, Status: in.Status}
			if in.Value != nil {
				entry.Digest = d.Key.Digest("input", u.Name, in.Output, value.Compact(in.Value))
			}
			if !listed[entry] {
				m.Inputs, listed[entry] = append(m.Inputs, entry), true
			}
		}
	}
}

func (d *draft) manifest() *manifest.Manifest {
	return &manifest.Manifest{
		Stack: d.stack.Name, Number: d.number, Created: d.started, Actor: change.Actor(), Source: d.source.Digest(d.Key), Journal: d.position, JournalOrigin: d.journalOrigin,
		Target: manifest.Target{Engine: d.engine.Name, Version: d.engine.Version}, Upstreams: input.Names(d.upstreams),
	}
}

// masked returns allowances as they may be shown: a key may be a secret.
func (j *job) masked(allowances []allowance.Allowance) []allowance.Allowance {
	allowances = slices.Clone(allowances)
	for i := range allowances {
		allowances[i].Pattern = plan.ReplaceSensitiveKeys(allowances[i].Pattern, j.secrets, j.hideKey)
	}
	return allowances
}
