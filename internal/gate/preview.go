package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/plan"
	"plangate/internal/preview"
	"plangate/internal/review"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/terragrunt"
	"plangate/internal/value"
)

// A trial is one plan of a stack in the private copy, on its upstreams' future outputs.
type trial struct {
	*draft     // of the stack in the copy
	real       *draft
	copy       *preview.Copy
	waits      []wait
	projection *preview.Projection

	mu             sync.Mutex    // the engine reads states concurrently
	fetchedOutputs input.Answers // what Terragrunt was given
	presentOutputs input.Answers // by upstream, as its state has them
	answeredStates sync.Map      // identifyRead -> input.UpstreamState
}

// privateCopy returns the run's copy of the checkout, which Close removes.
func (g *Gate) privateCopy(ctx context.Context) (*preview.Copy, error) {
	return g.copies.get("", func() (*preview.Copy, error) {
		k, err := preview.NewCopy(g.Checkout)
		if err != nil {
			return nil, err
		}
		g.Close = k.Close
		whole, err := g.graph(ctx)
		if err != nil {
			return nil, err
		}
		for _, n := range whole.Nodes {
			if n.Origins != nil { // git ignores a generated unit
				err = errors.Join(err, k.Add(g.Checkout.Name(n.Dir)))
			}
		}
		return k, err
	})
}

// makePreview fills in the draft's preview. It returns the last trial, if one was begun.
func (d *draft) makePreview(ctx context.Context, waits []wait) (*trial, error) {
	defer d.Log.Doing(d.stack.Name, "previewing on the outputs that "+list(slices.Sorted(maps.Keys(d.preview.Basis)))+" will have")()
	t, err := d.try(ctx, waits, false)
	if err != nil {
		return t, err
	}
	if err := t.projection.Counted(t.plan.Changes); err != nil {
		return t, err
	}
	p := d.preview
	p.Placeholders, d.previewJSON = t.projection.Placeholders(), t.relocatedJSON()
	p.MockedRemovals = t.projection.ListMockedRemovals()
	p.Summary = review.Relocated(t.plan, t.copy.Root, d.Checkout.Root)
	p.Futures = t.plan.Futures(t.root.Awaited)
	p.Futures = slices.DeleteFunc(p.Futures, func(f plan.Future) bool { return bytes.Contains(f.Value, []byte(t.copy.Root)) })
	if d.previewReview, err = t.buildReview(); err != nil {
		return t, err
	}

	destructive := func(c plan.Change) bool { return c.Action.Destructive() }
	if soft, hard := t.projection.Gave(); soft && slices.ContainsFunc(p.Summary.Changes, destructive) {
		// What happens even if the unknown values stay as they are is certain, and the rest only possible.
		certain := d.plan
		if hard || certain == nil {
			again, err := d.try(ctx, waits, true)
			if err != nil && d.isPreviewUnavailable(again, err) {
				return t, nil // then all count as certain
			}
			if err != nil {
				return again, err
			}
			certain = again.plan
		}
		anyway := map[string]bool{}
		for _, c := range certain.Changes {
			anyway[c.Address] = anyway[c.Address] || destructive(c)
		}
		for i, c := range p.Summary.Changes {
			p.Summary.Changes[i].Possible = destructive(c) && !anyway[c.Address]
		}
	}
	return t, nil
}

// buildReview returns the review of the trial's plan.
func (t *trial) buildReview() (*review.Review, error) {
	setting, err := t.buildSetting(t.copy.Root, t.real.source.Digest(t.Key))
	if err != nil {
		return nil, err
	}
	setting.Checkout, setting.Dependencies = t.Checkout.Root, t.collectDependencyOutputs(t.real.unit, t.fetchedOutputs)
	if setting.DeferredValues, err = collectDeferredValues(t.plan, t.real.upstreams, t.waits); err != nil {
		return nil, err
	}
	r, err := review.Of(t.plan, setting)
	if err != nil {
		return nil, err
	}
	for _, p := range t.projection.Placeholders() {
		if present := p.In(t.presentOutputs[p.Upstream][p.Output].Value); present != nil {
			r.UpstreamDigests = append(r.UpstreamDigests, review.DigestOutputMember(t.Key.Digest, p.Output, p.Path, present))
		}
	}
	lockFile, err := os.ReadFile(filepath.Join(t.workdir.Dir, engine.LockFile))
	if checkout.IsUnreadable(err) { // absent if there is no provider
		return nil, err
	}
	r.LockFile = string(lockFile)
	return r, nil
}

// recordOutputs sets answers[name] to outputs.
func (t *trial) recordOutputs(answers input.Answers, name string, outputs map[string]state.Output) {
	t.mu.Lock()
	defer t.mu.Unlock()
	answers[name] = outputs
}

func (d *draft) try(ctx context.Context, waits []wait, hard bool) (t *trial, err error) {
	t = &trial{real: d, waits: waits, projection: &preview.Projection{Seed: d.Key.Digest, Hard: hard}}
	t.fetchedOutputs, t.presentOutputs = input.Answers{}, input.Answers{}
	if t.copy, err = d.privateCopy(ctx); err != nil {
		return nil, err
	}
	j, s := *d.job, *d.stack
	s.Dir = t.copy.Path(s.Dir)
	j.stack, j.relay = &s, d.Log.Relay("", d.secrets)
	j.relay.Hold() // and never flushed
	if err := errors.Join(
		t.copy.Add(slices.Concat(d.source.Scope.Dirs, slices.Collect(maps.Keys(d.source.Files)))...),
		t.copy.Put(filepath.Join(d.stack.Dir, engine.LockFile), filepath.Join(s.Dir, engine.LockFile)),
	); err != nil {
		return nil, err
	}
	var unit *config.Unit
	if d.unit != nil {
		if unit, err = config.LoadUnit(s.Dir, t.copy.Root); err != nil {
			return nil, err
		}
	}
	t.draft = &draft{}
	if t.visit, err = j.newVisit(unit, d.engine); err != nil {
		return nil, err
	}
	defer os.RemoveAll(t.scratch)
	t.fetch = t.answer
	args := slices.Concat(d.stack.PlanArgs(), d.userArgs, d.jobValueArgs, engine.Args{"-lock=false", "-out=" + t.planFile()})
	return t, t.run(ctx, "plan", args,
		func(w engine.Workdir, initArgs engine.Args, stderr io.Writer) error {
			switch {
			case !checkout.Within(t.copy.Root, w.DataDir()):
				return preview.Unavailablef("TF_DATA_DIR or download_dir leads out of the repository")
			case unit == nil:
				return t.copy.Initialised(t.copy.Original(w.DataDir()), w.DataDir())
			}
			w.Env = d.addReviewedVariables(w.Env)
			return t.init(ctx, w, buildEarlyArgs(w, initArgs, args), stderr)
		},
		func(w engine.Workdir, args engine.Args, stderr io.Writer) error {
			w.Env = d.addReviewedVariables(w.Env)
			return t.runEngine(ctx, w, args, stderr)
		})
}

func (t *trial) runEngine(ctx context.Context, w engine.Workdir, args engine.Args, stderr io.Writer) (err error) {
	t.workdir = w
	if err := t.resolveVariables(w, args); err != nil {
		return err
	}
	t.real.jobSecrets.Add(t.jobSecrets.Values()...)
	root, err := config.LoadModule(w.Dir, t.moduleOptions(w))
	if err != nil {
		return err
	}
	if t.backend, err = stack.Locate(t.copy.Checkout, w, root); err != nil {
		return err
	}
	if file := t.copy.Abs(t.backend.File()); t.backend.Backend == "local" && checkout.Within(t.copy.Root, file) {
		if t.backend = t.backend.WithFile(t.copy.Original(file)); t.real.backend.Backend != "" {
			t.backend = t.real.backend
		}
		if err := t.copy.Put(t.Checkout.Abs(t.backend.File()), file); err != nil {
			return err
		}
	}
	server, err := preview.Serve(ctx, func(read state.RemoteRead) (map[string]state.Output, error) {
		l := t.backend
		l.Backend, l.Config, l.Workspace, l.Encryption = read.Backend, read.Config, read.Workspace, root.Encryption()
		l.Variables = t.variables.FormatEnv(l.ListEncryptionVariables())
		if l.Dir = t.copy.Name(w.Dir); t.real.workdir.Dir != "" {
			l.Dir = t.Checkout.Name(t.real.workdir.Dir)
		}
		return t.outputs(ctx, "", l, read.Defaults, w)
	})
	if err != nil {
		return err
	}
	if err = t.copy.Redirect(root, server); err == nil {
		err = t.attemptOnFutures(ctx, w, args)
	}
	t.text, t.diagnostics = preview.Scrub(t.text), preview.Scrub(t.diagnostics)
	if t.plan != nil {
		t.findOwnSecrets()
		if unmarked := t.markPreview(ctx); unmarked != nil {
			t.diagnostics, err = "", cmp.Or(err, unmarked)
		}
	}
	if err != nil {
		t.secrets.MaskCandidates()
	}
	if refused := server.Close(); refused != nil {
		return refused
	}
	if err != nil {
		t.invalid = t.isInvalid(ctx)
		_, _ = io.WriteString(stderr, t.diagnostics)
	}
	return err
}

// answer implements terragrunt.Runner.Fetch.
func (t *trial) answer(ctx context.Context, fetch terragrunt.Fetch) ([]byte, error) {
	unit := t.copy.Name(fetch.Unit)
	l, ok := t.real.fetches.Location(unit)
	if !ok {
		located, err := stack.LocateIn(t.copy.Checkout, fetch.Workdir)
		if err != nil {
			return nil, err
		}
		l = t.completeEncryption(unit, located)
	}
	mocks := value.Map{}
	for _, d := range t.real.unit.Dependencies() {
		if t.Checkout.Name(d.Dir) == unit {
			maps.Copy(mocks, d.Mocks)
		}
	}
	if fetch.Scripted && slices.ContainsFunc(t.waits, func(w wait) bool { return w.reader.Unit == unit }) {
		return nil, preview.Unavailablef("a command reads the outputs of %s, and would get the present ones", unit)
	}
	outputs, err := t.outputs(ctx, unit, l, mocks, fetch.Workdir)
	if err != nil {
		return nil, err
	}
	t.recordOutputs(t.fetchedOutputs, unit, outputs)
	return json.Marshal(outputs)
}

// outputs returns what the state at l will hold, or nil if there will be none. unit is "" without Terragrunt.
func (t *trial) outputs(ctx context.Context, unit string, l state.Location, mocks value.Map, w engine.Workdir) (map[string]state.Output, error) {
	readKey := identifyRead(unit, l)
	if l.Backend == "local" && filepath.IsAbs(l.File()) {
		l = l.WithFile(t.copy.Original(l.File()))
	}
	l.FindSecrets(t.secrets)
	now, err := t.States.Upstream(ctx, l, state.Through(w))
	if err != nil {
		return nil, err
	}
	now.FindSecrets(t.secrets)

	read := input.Upstream{Location: &l, Unit: unit}
	if unit != "" {
		read.Writers = t.stacksIn(unit)
	} else if owner, possible, err := t.real.findWriters(ctx, l); err != nil {
		return nil, err
	} else if owner != "" {
		read.Writers = []string{owner}
	} else {
		read.Writers = possible
	}
	t.answeredStates.Store(readKey, input.UpstreamState{Location: l, Writers: read.Writers, State: now})
	for _, name := range read.Writers {
		f, err := t.member(ctx, name)
		if err != nil {
			return nil, err
		}
		if f == nil || name == t.stack.Name || !t.reads(read, t.stateID(f.bundle.Backend)) {
			continue
		}
		if stands, err := t.stands(ctx, f); err != nil {
			return nil, err
		} else if stands {
			t.recordOutputs(t.presentOutputs, name, now.Outputs)
			return t.projection.Outputs(t.upstream(f), now.Outputs, mocks)
		}
	}
	if now.Outputs == nil && now.Format != 0 {
		return map[string]state.Output{}, nil
	}
	return now.Outputs, nil
}

func (t *trial) upstream(f *filed) preview.Upstream {
	u := preview.Upstream{Name: f.stored.Stack}
	u.Futures, _ = f.futures(t.stack.Name) // unforeseeable has ruled out an upstream whose outputs are not known
	summary := f.bundle.Summary
	if p := f.bundle.Preview; p != nil && !slices.Contains(p.Rests, t.stack.Name) {
		summary, u.Inherited = p.Summary, p.Placeholders
	}
	u.Steady = !slices.ContainsFunc(summary.Changes, func(c plan.Change) bool {
		return (c.Action == plan.Create || c.Action == plan.Replace) && !c.Possible
	})
	for _, future := range u.Futures {
		if future.Sensitive {
			t.secrets.AddCandidate(future.Value)
		}
	}
	for _, w := range t.waits {
		for _, future := range w.values {
			if w.name() == u.Name {
				u.Needed = append(u.Needed, future.Name)
			}
		}
	}
	return u
}

// shown returns a plan's changes as they may be shown.
func (h *hearing) shown(summary plan.Summary) []plan.Change {
	changes := summary.Masked(h.secrets).Changes
	for i, c := range changes {
		changes[i].Address = h.bundle.Preview.Explain(c.Address)
	}
	return changes
}
