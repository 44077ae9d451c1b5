package stack

import (
	"cmp"
	"path/filepath"
	"slices"

	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/invocation"
	"plangate/internal/value"
)

// PredictVariables returns, from the checkout and this job's environment, the assignments that the engine's command
// would find among names if the stack were run with args. A variable that an unknown source may set has an unknown value.
func (s *Stack) PredictVariables(unit *config.Unit, command string, args engine.Args, names []string) invocation.Variables {
	i := invocation.Invocation{Root: s.checkout.Root, Dirs: []string{s.Dir}, Env: s.Env(), JobEnv: s.Env()}
	var unitArgs engine.Args
	isComplete := true
	if unit != nil {
		var envVars map[string]string
		unitArgs, envVars, isComplete = unit.ListEngineInputs(command)
		for _, name := range names {
			if _, isSet := i.Env.Lookup(invocation.EnvPrefix + name); !isSet {
				if text, isInput := unit.FormatInput(name); isInput {
					i.Env = append(i.Env, invocation.EnvPrefix+name+"="+text)
				}
			}
		}
		for name, text := range envVars {
			i.Env = i.Env.With(name, text)
		}
		_, module := unit.Source()
		i.Dirs = slices.Compact([]string{cmp.Or(module, s.Dir), s.Dir})
		isComplete = isComplete && !slices.ContainsFunc(unit.Generated(), func(path string) bool {
			return config.IsAutoVarFile(filepath.Base(path)) || slices.Contains(unitArgs.Values("var-file"), path)
		})
	}
	i.Args = slices.Concat(i.Env.Args(command), unitArgs, s.PlanArgs(), args)
	variables, err := i.ResolveVariables()
	for _, name := range names {
		isSupplied := len(variables[name]) == 0 && slices.ContainsFunc(s.DeclaredInputs(), func(in Input) bool { return in.Variable == name })
		if err != nil || !isComplete || isSupplied { // the engine reports a var file that it cannot read
			variables[name] = append(variables[name], invocation.Assignment{})
		}
	}
	return variables
}

// Module reads the stack's root module from the checkout, with the variables
// that a plan with args would get. It is nil if the module is remote, or a template.
func (s *Stack) Module(unit *config.Unit, args engine.Args, options config.Options) (*config.Module, error) {
	root, err := s.LoadModule(unit, nil, config.Options{Terraform: options.Terraform, RootOnly: true})
	if root == nil {
		return nil, err
	}
	return s.LoadModule(unit, s.PredictVariables(unit, "plan", args, root.ListVariables()), options)
}

// LoadModule is Module with the given variables.
func (s *Stack) LoadModule(unit *config.Unit, variables invocation.Variables, options config.Options) (*config.Module, error) {
	dir := s.Dir
	if unit != nil {
		_, dir = unit.Source()
	}
	if dir == "" || s.Terraspace != nil {
		return nil, nil
	}
	options.Workspace = s.Workspace()
	return config.LoadModule(dir, variables.Configure(options))
}

// PredictJobVariables returns the variables of a stored plan as this job has them: the planned values, except that
// each of jobVariables has this job's value or none. Those of names that the plan lacks are as the checkout gives them.
func (s *Stack) PredictJobVariables(unit *config.Unit, args engine.Args, names []string, planned value.Map, jobVariables invocation.JobVariables) (invocation.Variables, error) {
	ofApply, ofPlan := s.PredictVariables(unit, "apply", args, names), s.PredictVariables(unit, "plan", args, names)
	sourceFiles, err := jobVariables.ReadSourceFiles(invocation.Invocation{Root: s.checkout.Root, Dirs: []string{s.Dir}})
	variables := invocation.FromValues(planned)
	for _, name := range names {
		if record, isJobVariable := jobVariables[name]; isJobVariable {
			assignment, _ := record.SelectAssignment(name, ofApply, sourceFiles, ofPlan)
			variables[name] = []invocation.Assignment{assignment}
		} else if planned[name] == nil {
			variables[name] = ofApply[name]
		}
	}
	return variables, err
}
