package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"plangate/internal/bundle"
	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/invocation"
	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/preview"
	"plangate/internal/review"
	"plangate/internal/sensitivity"
	"plangate/internal/source"
	"plangate/internal/state"
	"plangate/internal/terragrunt"
	"plangate/internal/value"
)

// A draft is a plan in the making.
type draft struct {
	*visit
	userArgs engine.Args
	earlier  *hearing // the plan that this one is to replace, within its review
	trial    bool     // it will not be stored
	unseen   bool     // nobody will review it unless it is offered for approval
	// repeated is the plan whose arguments this one repeats in another job, if any.
	repeated *bundle.Details
	isEdited bool // the change's diff touches the stack
	// recording is set if a host has made the plan.
	recording *recording

	started  time.Time
	number   int // in the store
	position int // in the journal
	// journalOrigin is the manifest's JournalOrigin.
	journalOrigin *int
	reading       []string // files that only Terragrunt could name
	scope         source.Scope
	before        *source.Snapshot

	// From the engine's run:
	workdir     engine.Workdir
	args        engine.Args // all that the engine got, from wherever
	backend     state.Location
	state       state.Version
	text        string
	diagnostics string
	json        []byte
	plan        *plan.Plan
	root        *config.Module
	uses        *config.Uses
	upstreams   []input.Upstream
	// unmaskable means that the engine read other states and left no plan to say which.
	unmaskable bool
	invalid    bool // it failed, and would with any inputs
	stage      *bundle.Stage
	answers    input.Answers
	source     source.Record
	travel     []string // the files that go in the bundle

	variables       invocation.Variables // as resolved for the engine's run
	ephemeralValues value.Map
	jobVariables    invocation.JobVariables
	jobValueArgs    engine.Args // give a repeated plan this job's values of them
	suppliedInputs  []string    // the declared inputs that nothing else sets
	unitPlanFile    string      // where the unit's own -out asks for a copy of the plan file

	sensitivity    *sensitivity.Record
	formerReads    []state.RemoteRead // those in the stack's state
	parameters     *marked.Value      // see sensitivity.Sources
	untracedInputs []*marked.Value
	display        planDisplay // the preview's, if there is one

	review        *review.Review
	preview       *preview.Preview
	previewReview *review.Review
	previewJSON   []byte
}

// draft plans the stack into d, and calls finish while its files are still there.
func (j *job) draft(ctx context.Context, d *draft, finish func(*draft) error) (err error) {
	planned := ""
	if d.earlier != nil {
		planned, d.repeated = d.earlier.stored.Target.Engine, &d.earlier.bundle.Details
	}
	unit, broken := j.stack.Unit()
	binary, err := j.findEngine(ctx, unit, planned)
	if err != nil {
		return err
	}
	if d.recording == nil { // else the directory is the host's, and stays as it planned in it
		release, _, err := j.occupy(ctx)
		if err != nil {
			return err
		}
		defer release()
	}

	d.started = time.Now().UTC()
	if d.earlier != nil {
		d.journalOrigin = new(d.earlier.getJournalOrigin())
	} else if !d.trial && !d.unseen { // an unseen plan takes its number only if it is stored
		d.number, err = j.plans().Begin(ctx, j.stack.Name)
	}
	defer j.forget(j.stack.Name)
	if err != nil || broken != nil {
		return errors.Join(err, broken)
	}
	if d.position, err = j.journal.Last(ctx); err != nil {
		return err
	}
	if d.visit, err = j.newVisit(unit, binary); err != nil {
		return err
	}
	defer os.RemoveAll(d.scratch)

	j.relay.Hold() // which values are secret is known only once the plan is
	defer j.relay.Flush()
	if err := d.prepare(ctx); err != nil {
		return err
	}
	lockFile, err := d.loadReviewedLockFile()
	if err != nil {
		return err
	}
	restoreLockFile, err := d.installLockFile(lockFile)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, restoreLockFile()) }()
	failure := d.make(ctx, lockFile)
	if err := d.describeOutcome(ctx, failure); err != nil {
		j.relay.Discard() // it is not known which of its values are sensitive
		return cmp.Or(failure, err)
	}
	if err := d.recordSource(failure); err != nil {
		return cmp.Or(failure, err)
	}
	if err = d.foresee(ctx, failure); err == nil {
		if d.trial {
			j.relay.Discard()
		} else {
			d.printDisplay()
		}
		if err := d.indexPlan(ctx); err != nil {
			return err
		}
		return finish(d)
	}
	if d.unmaskable && errors.Is(err, failure) {
		j.relay.Discard()
		j.Log.Say(j.stack.Name, "the engine's output is withheld, since it may hold another stack's secrets")
	}
	return explainPlanFailure(err)
}

// make runs init and plan, or takes the host's plan, and traces the inputs.
func (d *draft) make(ctx context.Context, lockFile []byte) error {
	if d.recording != nil {
		return d.adopt(ctx)
	}
	args := slices.Concat(d.stack.PlanArgs(), d.userArgs, engine.Args{"-out=" + d.planFile()})
	if d.trial {
		args = append(args, "-lock=false") // it must not hold up an apply
	}
	err := d.run(ctx, "plan", args,
		func(w engine.Workdir, initArgs engine.Args, stderr io.Writer) error {
			w.Env = d.addReviewedVariables(w.Env) // a module's source may need them
			planArgs, _, err := d.addJobValues(w, args)
			if err == nil {
				err = d.initWithLockFile(ctx, w, lockFile, buildEarlyArgs(w, initArgs, planArgs), stderr)
			}
			d.invalid = err != nil
			return err
		},
		func(w engine.Workdir, args engine.Args, stderr io.Writer) error {
			d.observeRun(w)
			w.Env = d.addReviewedVariables(w.Env)
			return d.runEngine(ctx, w, args, stderr)
		})
	if err != nil || d.unit == nil {
		return err
	}
	return d.traceDependencies()
}

func (d *draft) recordSource(failure error) (err error) {
	if failure == nil && d.stack.Terraspace == nil {
		if err := d.verifyModuleDirectories(); err != nil {
			return err
		}
		d.scope = d.scopeAfter()
	}
	if d.unitPlanFile != "" {
		d.scope.Skip = append(d.scope.Skip, d.Checkout.Name(d.unitPlanFile))
	}
	if d.recording != nil {
		err = d.recordHostSource()
	} else {
		d.source, d.travel, err = d.before.Record(d.Checkout, d.scope)
	}
	if err != nil {
		return err
	}
	if d.jobVariables, err = d.describeJobVariables(); err != nil {
		return err
	}
	return d.excludeJobVarFiles()
}

func explainPlanFailure(err error) error {
	if _, ok := errors.AsType[*engine.Failure](err); ok && !strings.Contains(err.Error(), "; ") {
		return fmt.Errorf("%w; no plan was stored: correct that and plan again", err)
	}
	return err
}

// prepare asks Terragrunt what only it can tell, and takes the source's snapshot.
func (d *draft) prepare(ctx context.Context) (err error) {
	if err := d.checkToolVersions(ctx); err != nil {
		return err
	}
	if d.unit != nil && d.unit.NeedsRender() {
		rendered, err := d.terragrunt().Render(ctx)
		if err != nil {
			return explainPlanFailure(err)
		}
		d.resetFetches() // those of render are not the plan's
		if err := d.unit.Adopt(rendered); err != nil {
			return err
		}
		if d.engine, err = d.findEngine(ctx, d.unit, ""); err != nil {
			return err
		}
	}
	if d.unit != nil && d.unit.Unresolved() {
		if d.reading, err = terragrunt.Reading(ctx, d.stack.Dir); err != nil {
			return err
		}
	}
	if d.unit != nil && len(d.unit.Dependencies()) > 0 || len(d.stack.Settings.Inputs) > 0 || d.stack.Terraspace != nil {
		if err := d.findFormerSecrets(ctx); err != nil {
			return err
		}
	}
	if d.stack.Terraspace != nil { // its files are templates, and the stack names all that goes into them
		d.scope = d.baseScope()
	} else if d.scope, err = d.scopeBefore(); err != nil {
		return err
	}
	if d.before, err = source.Take(d.Checkout, d.scope); err != nil {
		return err
	}
	return d.refreshSourceCopy(d.before.ListFiles())
}

func (d *draft) moduleOptions(w engine.Workdir) config.Options {
	return config.Options{Terraform: w.Engine.Name == engine.Terraform, Workspace: w.Workspace(), DataDir: w.DataDir()}
}

// smallState is the size, in bytes, below which a plan's memory is mostly its providers' schemas.
const smallState = 1 << 20

// runEngine plans in w, and traces the inputs while the working directory's credentials are at hand.
func (d *draft) runEngine(ctx context.Context, w engine.Workdir, args engine.Args, stderr io.Writer) error {
	defer d.Log.Doing(d.stack.Name, "planning")()
	args, missing, err := d.addJobValues(w, args)
	if err != nil {
		return err
	}
	if len(missing) > 0 {
		return d.repeated.JobVariables[missing[0]].NewMissingError(missing[0])
	}
	if err := d.resolveVariables(w, args); err != nil {
		return err
	}
	// Read before the engine does: if the state moves in between, the plan is called stale, never fresh.
	own, err := d.enter(ctx, w)
	if err != nil {
		return err
	}
	if args, err = d.supplyInputs(ctx, args); err != nil {
		return err
	}
	if own.Encrypted == nil && len(own.Resources) < smallState {
		w.Env = w.Env.Brief()
	}
	failure := d.attempt(ctx, w, args)
	if failure != nil {
		failure = d.planStage(ctx, args, failure)
	}
	_, _ = io.WriteString(stderr, d.diagnostics)
	if failure != nil && !d.trial && ctx.Err() == nil {
		d.invalid = d.isInvalid(ctx)
	}
	if d.plan == nil {
		d.unmaskable = strings.Contains(d.text, state.RemoteStateType)
		return failure
	}
	if err := d.trace(ctx, own, failure); err != nil {
		return err
	}
	if err := d.verifyVariables(); err != nil {
		return err
	}
	return d.copyPlanFileForUnit(d.Checkout.Root, true)
}

// copyPlanFileForUnit writes the plan file where the unit's own -out argument names, since its hooks may read it.
// A path outside the directory root is written only if mayLeaveRoot.
func (d *draft) copyPlanFileForUnit(root string, mayLeaveRoot bool) error {
	paths := slices.DeleteFunc(d.args.Values("out"), func(path string) bool { return path == d.planFile() })
	if d.unit == nil || len(paths) == 0 {
		return nil
	}
	d.unitPlanFile = checkout.Join(d.workdir.Dir, paths[len(paths)-1])
	if !mayLeaveRoot && !checkout.Within(root, d.unitPlanFile) {
		return nil
	}
	data, err := os.ReadFile(d.planFile())
	if err == nil {
		err = os.WriteFile(d.unitPlanFile, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot write the plan file that the unit's -out names: %w; correct that path", err)
	}
	return nil
}

// attempt runs the engine's plan and decodes the plan file, which it writes for most failed plans too.
func (d *draft) attempt(ctx context.Context, w engine.Workdir, args engine.Args) error {
	d.args, d.plan = slices.Concat(w.Env.Args("plan"), args), nil
	if d.args.Has("detailed-exitcode") { // its exit code 2 is no failure
		args = append(slices.Clone(args), "-detailed-exitcode=false")
	}
	var text, diagnostics bytes.Buffer
	failure := w.Do(ctx, &text, &diagnostics, "plan", args...)
	d.text, d.diagnostics = text.String(), diagnostics.String()
	return cmp.Or(failure, d.decode(ctx, w))
}

// decode reads the plan file, and the configuration with the plan's variables.
func (d *draft) decode(ctx context.Context, w engine.Workdir) (err error) {
	var p *plan.Plan
	if d.json, err = w.Output(ctx, "show", slices.Concat(engine.Args{"-json", "-no-color"}, invocation.SelectEarlyArgs(w.Engine, d.args), engine.Args{d.planFile()})...); err == nil {
		p, err = plan.Decode(d.json)
	}
	if err == nil {
		options := d.moduleOptions(w)
		options.Variables = p.Variables()
		d.root, err = config.LoadModule(w.Dir, options)
	}
	if err == nil {
		d.plan = p
	}
	return err
}

// planStage plans what can be planned of a stack whose count or for_each is not known yet.
// It returns failure if that is another error, or if there is nothing to begin with.
func (d *draft) planStage(ctx context.Context, args engine.Args, failure error) error {
	later := plan.Undecided(d.diagnostics)
	if later == nil || d.plan == nil || d.args.Has("destroy") || len(d.plan.Targets()) == 0 {
		return failure
	}
	d.stage = &bundle.Stage{Later: later, Targets: d.plan.Targets(), Cause: failure.Error()}
	d.Log.Say(d.stack.Name, "not all can be planned yet; planning a first stage")
	args = args.Without("target", "exclude", "target-file", "exclude-file")
	for _, target := range d.stage.Targets {
		args = append(args, "-target="+target)
	}
	os.Remove(d.planFile())
	return d.attempt(ctx, d.workdir, args)
}
