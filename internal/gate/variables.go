package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/bundle"
	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/invocation"
	"plangate/internal/source"
	"plangate/internal/state"
	"plangate/internal/value"
)

// writeVarFile writes values to the var file name in the scratch directory, and returns the argument that loads it.
// It omits absent values, and returns no argument if none is left.
func (v *visit) writeVarFile(name string, values value.Map) (engine.Args, error) {
	values = maps.Clone(values)
	if maps.DeleteFunc(values, func(_ string, v jsontext.Value) bool { return v == nil }); len(values) == 0 {
		return nil, nil
	}
	data, err := json.Marshal(values, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	path := filepath.Join(v.scratch, name+".tfvars.json")
	return engine.Args{"-var-file=" + path}, os.WriteFile(path, data, 0o600)
}

func loadRootModule(w engine.Workdir) (*config.Module, error) {
	return config.LoadModule(w.Dir, config.Options{Terraform: w.Engine.Name == engine.Terraform, RootOnly: true})
}

// jobValues are the running job's values of an earlier plan's job variables and of the ephemeral variables.
type jobValues struct {
	root   *config.Module
	found  invocation.Variables // all that the engine's command finds
	values value.Map
	// missing has the variables that the earlier plan was given and this job lacks, sorted.
	missing []string
}

// resolveJobValues resolves the job's values for command with args in w, and masks them.
// earlier is the plan that the command applies or repeats.
func (v *visit) resolveJobValues(w engine.Workdir, command string, args engine.Args, earlier *bundle.Details) (job jobValues, err error) {
	if job.root, err = loadRootModule(w); err != nil {
		return job, err
	}
	current := invocation.DescribeInvocation(v.Checkout.Root, w, command, args)
	if job.found, err = current.ResolveVariables(); err != nil {
		return job, err
	}
	sourceFiles, err := earlier.JobVariables.ReadSourceFiles(current)
	if err != nil {
		return job, err
	}
	// An argument that only a plan gets is the last resort.
	ofPlan := v.stack.PredictVariables(v.unit, "plan", earlier.Args, slices.Collect(maps.Keys(earlier.JobVariables)))
	job.values = value.Map{}
	for _, name := range job.root.ListVariables() {
		record, isRecorded := earlier.JobVariables[name]
		assignment, _ := job.found.GetAssignment(name)
		if isRecorded {
			assignment, _ = record.SelectAssignment(name, job.found, sourceFiles, ofPlan)
		} else if !slices.Contains(job.root.Marked("ephemeral"), name) {
			continue
		}
		switch parsed := assignment.ParseValue(job.root.TakesExpression(name)); {
		case parsed != nil:
			job.values[name] = parsed
			v.maskJobValue(parsed)
		case assignment.Value != nil:
			return job, fmt.Errorf("the value of variable %q from %s is not a constant expression; correct it", name, assignment.Source)
		case isRecorded && record.Source.Kind != invocation.DeclaredInput:
			job.missing = append(job.missing, name)
		}
	}
	return job, nil
}

// maskJobValue masks a value that must not be stored.
func (v *visit) maskJobValue(jobValue jsontext.Value) {
	v.jobSecrets.AddJSON(jobValue)
	v.secrets.AddJSON(jobValue)
}

// listStorableSecrets returns the secrets without the job's values, unless the plan holds those anyway.
func (d *draft) listStorableSecrets() []string {
	jobSecrets := d.jobSecrets.Values()
	return slices.DeleteFunc(d.secrets.Values(), func(text string) bool {
		_, isJobSecret := slices.BinarySearch(jobSecrets, text)
		return isJobSecret && !strings.Contains(string(d.json), string(value.String(text)))
	})
}

// buildInitArgs returns the variable arguments for init before the stored plan is applied: the plan's values, and the job's own.
func (h *hearing) buildInitArgs(v *visit, w engine.Workdir, initArgs engine.Args) (engine.Args, error) {
	if !invocation.EvaluatesEarly(w.Engine) {
		return nil, nil
	}
	job, err := v.resolveJobValues(w, "apply", slices.Concat(initArgs, h.stack.PlanArgs(), h.bundle.Args), &h.bundle.Details)
	if err != nil {
		return nil, err
	}
	values := value.Map{}
	for name, planned := range h.bundle.Variables {
		if !slices.Contains(job.missing, name) {
			values[name] = planned
		}
	}
	maps.Copy(values, job.values)
	return v.writeVarFile("init", values)
}

// buildApplyInvocation returns the working directory and the arguments that apply the stored plan, given those of
// Terragrunt. All variables but the ephemeral are in the plan, and the engines refuse most ways of repeating them.
func (h *hearing) buildApplyInvocation(ctx context.Context, v *visit, w engine.Workdir, args engine.Args, backend *state.Location) (engine.Workdir, engine.Args, error) {
	job, err := v.resolveJobValues(w, "apply", slices.Concat(args, h.stack.PlanArgs(), h.bundle.Args), &h.bundle.Details)
	if err != nil {
		return w, nil, err
	}
	all := invocation.FromValues(h.bundle.Variables, job.values)
	backend.Variables = all.FormatEnv(backend.ListEncryptionVariables())
	values := invocation.SelectPinnedValues(w.Engine, h.bundle.Variables, job.found)
	for _, name := range job.root.Marked("ephemeral") {
		record := h.bundle.JobVariables[name]
		switch {
		case slices.Contains(job.missing, name):
			return w, nil, record.NewMissingError(name)
		case job.values[name] == nil && record.Source.Kind == invocation.DeclaredInput:
			reader := &draft{visit: v, workdir: w, backend: *backend}
			if values[name], err = reader.readDeclaredInput(ctx, name); err != nil {
				return w, nil, err
			}
			v.maskJobValue(values[name])
		case job.values[name].Kind() != 'n': // Terraform takes null as unset in a plan, and refuses it here
			values[name] = job.values[name]
		}
	}
	variableArgs, err := v.writeVarFile("apply", values)
	w.Env, args = invocation.RemoveVariableArgs(w.Env, "apply", args)
	return w, slices.Concat(args, variableArgs, engine.Args{v.planFile()}), err
}

// addJobValues returns the arguments of a plan in w that repeats an earlier one, with this job's values of that one's job variables.
func (d *draft) addJobValues(w engine.Workdir, args engine.Args) (engine.Args, []string, error) {
	if d.repeated == nil || len(d.repeated.JobVariables) == 0 {
		return args, nil, nil
	}
	job, err := d.resolveJobValues(w, "plan", args, d.repeated)
	if err != nil {
		return nil, nil, err
	}
	d.jobValueArgs, err = d.writeVarFile("job", job.values)
	return slices.Concat(args, d.jobValueArgs), job.missing, err
}

// buildEarlyArgs returns init's arguments with the variables of a plan with planArgs, if the engine takes them.
func buildEarlyArgs(w engine.Workdir, initArgs, planArgs engine.Args) engine.Args {
	return slices.Concat(invocation.SelectEarlyArgs(w.Engine, w.Env.Args("plan")), initArgs, invocation.SelectEarlyArgs(w.Engine, planArgs))
}

// resolveVariables resolves the variables of a plan with args in w, and masks the ephemeral ones.
func (d *draft) resolveVariables(w engine.Workdir, args engine.Args) error {
	root, err := loadRootModule(w)
	if err != nil {
		return err
	}
	if d.variables, err = invocation.DescribeInvocation(d.Checkout.Root, w, "plan", args).ResolveVariables(); err != nil {
		return err
	}
	d.ephemeralValues = value.Map{}
	for _, name := range root.Marked("ephemeral") {
		assignment, _ := d.variables.GetAssignment(name)
		if parsed := assignment.ParseValue(root.TakesExpression(name)); parsed != nil {
			d.ephemeralValues[name] = parsed
			d.maskJobValue(parsed)
		}
	}
	return nil
}

// traceParameters returns what the plan took from SSM. Its providers' credentials may be ephemeral,
// so the reads use those values, and the result has references in their place.
func (d *draft) traceParameters(ctx context.Context, reads input.Reads) (upstreams []input.Upstream, err error) {
	root, parameterReads := d.root, d.plan.ParameterReads()
	if len(parameterReads) > 0 && len(d.root.Marked("ephemeral")) > 0 {
		options := invocation.FromValues(d.plan.Variables(), d.ephemeralValues).Configure(d.moduleOptions(d.workdir))
		options.WithEphemeral = true
		if root, err = config.LoadModule(d.workdir.Dir, options); err != nil {
			return nil, err
		}
	}
	upstreams, err = reads.TraceParameters(ctx, parameterReads, root, d.uses)
	for index, u := range upstreams {
		if u.Location != nil && root != d.root {
			upstreams[index].Location = new(invocation.RedactLocation(*u.Location, d.ephemeralValues))
		}
	}
	return upstreams, err
}

// describeJobVariables returns the records of the ephemeral variables, and of those that supply a state's credential or key.
func (d *draft) describeJobVariables() (invocation.JobVariables, error) {
	names, err := d.listEphemeralVariables()
	if err != nil {
		return nil, err
	}
	variables := d.variables
	if d.workdir.Dir == "" { // Terragrunt did not start the engine
		variables = d.stack.PredictVariables(d.unit, "plan", d.userArgs, names)
	} else {
		root, err := loadRootModule(d.workdir)
		if err != nil {
			return nil, err
		}
		names = root.Marked("ephemeral")
		used := []state.Location{d.backend}
		for _, u := range d.upstreams {
			if u.Location != nil && u.Unit == "" {
				used = append(used, *u.Location)
			}
		}
		credentials, err := variables.FindCredentialVariables(d.workdir.Dir, d.moduleOptions(d.workdir), used)
		if err != nil {
			return nil, err
		}
		names = slices.Concat(names, credentials)
	}
	records := variables.DescribeJobVariables(names)
	for name, record := range records {
		if slices.Contains(d.suppliedInputs, name) {
			records[name] = invocation.JobVariable{Source: invocation.Source{Kind: invocation.DeclaredInput}}
		} else if record.Source.Kind == "" || d.jobValueArgs != nil && record.Source.File == filepath.ToSlash(d.jobValueArgs.Values("var-file")[0]) {
			delete(records, name) // unknown, or from the scratch directory
		}
		if d.repeated != nil {
			if earlier, isRecorded := d.repeated.JobVariables[name]; isRecorded {
				records[name] = earlier
			}
		}
	}
	return records, nil
}

// verifyVariables returns an error if the engine received a value other than the resolved one,
// or if the prediction by which stacks are selected and ordered led to other files or states.
func (d *draft) verifyVariables() error {
	options := d.moduleOptions(d.workdir)
	options.RootOnly = true
	resolved, err := config.LoadModule(d.workdir.Dir, d.variables.Configure(options))
	if err != nil {
		return err
	}
	for _, name := range d.variables.FindMismatches(resolved, d.root) {
		if !d.uses.Variable(name) {
			continue
		}
		origin := "no source"
		if assignment, isAssigned := d.variables.GetAssignment(name); isAssigned {
			origin = "another value in " + assignment.Source.String()
		}
		return fmt.Errorf("the engine received a value for variable %q for which plangate finds %s, so a change to that value would go unnoticed; "+
			"if a wrapper of the engine sets it, use var_files or %s%[1]s instead", name, origin, invocation.EnvPrefix)
	}
	// A plain stack's prediction is that same resolution. A repeated plan also has the first job's variables.
	if d.unit == nil || d.repeated != nil {
		return nil
	}

	variables := d.stack.PredictVariables(d.unit, "plan", d.userArgs, d.root.ListVariables())
	options = config.Options{Terraform: options.Terraform}
	predicted, err := d.stack.LoadModule(d.unit, variables, options)
	if predicted == nil {
		return err
	}
	names := slices.DeleteFunc(variables.FindMismatches(predicted, d.root), func(name string) bool { return predicted.EvaluateVariable(name) == nil })
	if len(names) == 0 {
		return nil
	}
	for _, name := range names {
		variables[name] = []invocation.Assignment{{Value: d.root.EvaluateVariable(name)}}
	}
	corrected, err := d.stack.LoadModule(d.unit, variables, options)
	if err != nil || invocation.HasSameReferences(predicted, corrected) {
		return err
	}
	return errors.New("the engine received other values for " + list(names) + " than the unit's files give, and they decide which modules, files or states it reads, " +
		"so the unit would not be selected when those change; set them in inputs or in a committed var file, not in a hook")
}

// listJobVarFiles returns the absolute paths of the var files that assign a job variable, each with whether it assigns no other.
func (d *draft) listJobVarFiles() map[string]bool {
	assignsJobVariable, assignsOther := map[string]bool{}, map[string]bool{}
	for name, assignments := range d.variables {
		_, isJobVariable := d.jobVariables[name]
		for _, a := range assignments {
			if a.Source.Kind != invocation.VarFile || d.workdir.Dir == "" {
				continue
			}
			loaded := a.Source.ResolvePath(d.Checkout.Root, d.workdir.Dir)
			for _, path := range append(d.origins(loaded), loaded) {
				if isJobVariable {
					assignsJobVariable[path] = true
				} else {
					assignsOther[path] = true
				}
			}
		}
	}
	for path := range assignsJobVariable {
		assignsJobVariable[path] = !assignsOther[path]
	}
	return assignsJobVariable
}

// excludeJobVarFiles keeps the uncommitted var files that assign a job variable out of the bundle.
// One that assigns no other variable may also differ between jobs.
func (d *draft) excludeJobVarFiles() error {
	for path, isExclusive := range d.listJobVarFiles() {
		listing, err := d.Checkout.Files()
		if err != nil {
			return err
		}
		name := d.Checkout.Name(path)
		d.travel = slices.DeleteFunc(d.travel, func(other string) bool { return other == name })
		if _, isSource := d.source.Files[name]; isSource && isExclusive && d.Checkout.Git && listing.Status(name) != checkout.Tracked {
			d.source.Files[name] = source.File{Optional: true}
		}
	}
	return nil
}
