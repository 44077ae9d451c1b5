package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/manifest"
	"plangate/internal/plan"
	"plangate/internal/report"
	"plangate/internal/seal"
	"plangate/internal/source"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/terragrunt"
)

// A recording is a draft's part for a plan that a host has made.
type recording struct {
	path string               // of the plan file
	note *terragrunt.PlanNote // nil unless the stand-in engine saw it made
	made time.Time            // by when the engine had read its files, if that is known
}

// Record seals and stores the plan that a host has saved in file, with args, and
// reports what check would say. stored is false if it could not be.
func (g *Gate) Record(ctx context.Context, s *stack.Stack, file string, args engine.Args) (_ *report.Report, stored bool, err error) {
	if err := g.hosted(s, "check", file); err != nil {
		return nil, false, err
	}
	if err := g.roster().Add(ctx, s.Name); err != nil {
		return nil, false, err
	}
	r := g.newRun([]*stack.Stack{s})
	j := r.jobs[0]
	again, err := g.isRecorded(ctx)
	if err == nil && !again {
		err = j.draft(ctx, &draft{userArgs: args, recording: &recording{}}, func(d *draft) error { return d.seal(ctx) })
	}
	if err != nil {
		r.hearings = []*hearing{{job: j, result: j.failed(ctx, report.Stack{}, err)}}
		return r.finish(false), false, nil
	}
	if r.judge(ctx); again {
		r.hearings[0].result.Note = "this file is recorded already, and that record stands; give new allowances to check or claim"
	}
	return r.finishForHost(), true, nil
}

// isRecorded reports whether the host's file is the stack's newest plan. Sealing
// it anew would vouch for an old plan with today's source, and forget its apply.
func (g *Gate) isRecorded(ctx context.Context) (bool, error) {
	f, err := g.open(ctx, g.host.stack.Name)
	_, missing := errors.AsType[manifest.Missing](err)
	if _, untrusted := errors.AsType[seal.Untrusted](err); missing || untrusted {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	_, data, err := g.readPlanFile(g.workdirOf(f)) // the file may be in a new working directory, and adopt reports one that cannot be read
	return err == nil && seal.SHA256(data) == f.stored.Plan, nil
}

// adopt takes the host's plan in place of making one, and traces its inputs.
func (d *draft) adopt(ctx context.Context) error {
	defer d.Log.Doing(d.stack.Name, "recording")()
	d.invalid = true // no upstream's apply will cure a failure here
	w, err := d.hostWorkdir(ctx)
	if err != nil {
		return err
	}
	rec := d.recording
	var data []byte
	if rec.path, data, err = d.readPlanFile(w.Dir); err != nil {
		return err
	}
	if rec.note != nil && rec.note.Plan != seal.SHA256(data) {
		return fmt.Errorf("%s is not the file of the unit's last plan; plan again, and record the file that -out names", d.host.file)
	}
	// From here on all is read from a copy, so that what is traced is what is sealed.
	if err := os.WriteFile(d.planFile(), data, 0o600); err != nil {
		return err
	}
	file, err := plan.ReadFile(data)
	if err != nil {
		return err
	}
	d.adoptArgs(w, file)
	if err := d.resolveVariables(w, d.args[len(w.Env.Args("plan")):]); err != nil {
		return err
	}
	if err := d.decode(ctx, w); err != nil {
		return fmt.Errorf("%w; run record where the plan was made, and name the engine that made it with --engine", err)
	}
	if d.plan.Errored {
		return errors.New("this plan failed, so its list of changes is incomplete; correct the error and plan again")
	}
	own, err := d.enter(ctx, w)
	if err == nil {
		err = d.confirmFile(file, own)
	}
	if err != nil {
		return err
	}
	if err := d.trace(ctx, own, nil); err != nil || d.unit == nil {
		return err
	}
	// The unit's upstreams are fetched once more. That counts only if the host's plan got the same.
	d.resetFetches()
	if _, err := d.terragrunt().Render(ctx); err != nil {
		return err
	}
	if err := d.traceDependencies(); err != nil {
		return err
	}
	return d.fetches.Confirm(d.upstreams, rec.note)
}

// hostWorkdir returns where, and with what, the host ran the engine.
func (d *draft) hostWorkdir(ctx context.Context) (w engine.Workdir, err error) {
	w = engine.Workdir{Engine: d.engine, Dir: d.host.dir, Env: engine.Ambient()}
	if d.unit == nil {
		return w, nil
	}
	if w.Env, err = d.States.ResolveUnitEnvironment(ctx, d.Checkout.Name(d.stack.Dir), w.Env); err != nil {
		return w, err
	}
	note := terragrunt.LastPlan(d.stack.Dir)
	switch d.recording.note = note; {
	case note != nil:
		w.Dir, w.Env = note.Workdir, slices.Concat(w.Env, note.Settings)
		d.recording.made = note.Started
	case slices.ContainsFunc(d.unit.Dependencies(), (*config.Dependency).Fetched):
		err = terragrunt.ErrUnseen
	default:
		w.Dir, err = d.terragrunt().Workdir(ctx)
	}
	return w, err
}

// adoptArgs works out the plan's arguments. Its mode and targets are in its file, unless that is encrypted.
func (d *draft) adoptArgs(w engine.Workdir, file *plan.File) {
	var seen engine.Args
	if note := d.recording.note; note != nil {
		seen = note.Args
	}
	modes := []string{"destroy", "refresh-only", "target", "exclude", "replace"}
	if file != nil {
		d.userArgs = slices.Concat(d.userArgs.Without(modes...), file.Args)
	} else if seen != nil {
		d.userArgs = slices.Concat(d.userArgs.Without(modes...), seen.Only(modes...))
	}
	d.args = slices.Concat(w.Env.Args("plan"), d.stack.PlanArgs(), seen, d.userArgs)
}

// confirmFile holds the draft to what the plan file, if it can be opened, says of its own making.
func (d *draft) confirmFile(file *plan.File, own *state.State) error {
	workspace := d.backend.Workspace
	if wanted := d.stack.Settings.Workspace; wanted != "" && wanted != workspace {
		return fmt.Errorf("the stack is for workspace %s, and the host has selected %s; name the stack of that workspace", wanted, workspace)
	}
	if file == nil {
		return nil
	}
	if file.Workspace != workspace {
		return fmt.Errorf("the plan was made in workspace %s, and %s is selected; set TF_WORKSPACE for record as for the plan", file.Workspace, workspace)
	}
	if name := d.otherCode(file); name != "" {
		return fmt.Errorf("the plan was not made from %s as that is now; plan again", name)
	}
	if file.Created.Before(d.started) {
		d.started = file.Created
	}
	d.recording.made = cmp.Or(d.recording.made, file.Created.Add(time.Second)) // the file's time is cut to the second
	// If the state has moved since the host planned, the plan is stale from the start.
	if then := file.State; (then.Lineage != own.Lineage || then.Serial != own.Serial) && (d.state != state.Version{} || then.Serial > 1) {
		d.state = state.Version{Lineage: then.Lineage, Serial: then.Serial}
	}
	return nil
}

// otherCode returns a file of configuration in which the working directory differs from the plan, or "".
func (d *draft) otherCode(file *plan.File) string {
	planned := map[string][]byte{}
	for name, content := range file.Code {
		planned[checkout.Join(d.workdir.Dir, name)] = content
	}
	for _, dir := range d.root.Dirs() {
		names := config.ModuleFiles(dir)
		for _, name := range names {
			// Which of two twins is loaded depends on the engine.
			if path := filepath.Join(dir, name); planned[path] == nil && strings.HasSuffix(name, ".tf") && !slices.Contains(names, strings.TrimSuffix(name, "tf")+"tofu") {
				planned[path] = nil
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(planned)) {
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, planned[path]) {
			return d.Checkout.Name(path)
		}
	}
	return ""
}

var settingsFile = regexp.MustCompile(`\.(hcl|tfvars|tfvars\.json|rb)$`)

// editedSince returns a file of configuration that is newer than the plan, or "". The
// plan file holds no variable files, and of a unit or a template only the built copies.
func (d *draft) editedSince() string {
	built := d.unit != nil || d.stack.Terraspace != nil
	for _, name := range slices.Sorted(maps.Keys(d.source.Files)) {
		base := filepath.Base(name)
		info, err := os.Stat(d.Checkout.Abs(name))
		if err != nil || base == engine.LockFile || !settingsFile.MatchString(base) && (!built || !config.IsModuleFile(base)) {
			continue
		}
		if made := d.recording.made; !made.IsZero() && info.ModTime().After(made) && info.ModTime().Before(time.Now()) { // else a clock is wrong
			return name
		}
	}
	return ""
}

// recordHostSource records the source of a host's plan. The host applies with its
// own files, not the bundle's, so those that the stack names must stay as they are.
func (d *draft) recordHostSource() (err error) {
	if path := d.recording.path; path != "" {
		d.scope.Skip = append(d.scope.Skip, d.Checkout.Name(path))
	}
	if d.source, d.travel, err = d.before.Record(d.Checkout, d.scope); err != nil {
		return err
	}
	if name := d.editedSince(); name != "" {
		return fmt.Errorf("%s was written after the plan was made; plan again, and record in the same checkout", name)
	}
	for _, name := range d.travel {
		named := slices.ContainsFunc(d.scope.Refs, func(ref source.Ref) bool {
			pattern := strings.TrimPrefix(ref.Path+"/"+ref.Glob, "./")
			return !ref.Unignored && (ref.Glob == "" && checkout.Within(ref.Path, name) || doublestar.MatchUnvalidated(pattern, name))
		})
		if named && len(d.source.Files[name].Digests) == 0 {
			digest, err := source.ContentDigest(d.Checkout.Abs(name))
			if err != nil {
				return err
			}
			d.source.Files[name] = source.File{Digests: []string{digest}, Optional: true}
		}
	}
	return nil
}
