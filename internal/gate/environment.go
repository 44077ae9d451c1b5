package gate

import (
	"slices"
	"strings"

	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/invocation"
)

// addReviewedVariables returns env with the TF_VAR_ variables and the variable options of TF_CLI_ARGS that the repeated plan had and this job lacks.
// Without them a re-plan would take the defaults, and could drop a reviewed change.
func (d *draft) addReviewedVariables(env engine.Env) engine.Env {
	if d.repeated == nil {
		return env
	}
	ambient := engine.Ambient()
	for name, text := range d.repeated.EnvironmentVariables {
		if _, isSet := ambient.Lookup(invocation.EnvPrefix + name); !isSet {
			env = env.With(invocation.EnvPrefix+name, text)
		}
	}
	if len(d.repeated.EnvironmentArgs) > 0 && !env.Args("plan").Has("var", "var-file") {
		env = env.WithArgs("plan", d.repeated.EnvironmentArgs)
	}
	return env
}

// collectEnvironmentVariables returns, by name, the root variables that the environment gave the draft, other than job variables.
func (d *draft) collectEnvironmentVariables() (map[string]string, error) {
	variables, root := map[string]string{}, d.root
	for _, entry := range d.addReviewedVariables(engine.Ambient()) {
		if assignment, isVariable := strings.CutPrefix(entry, invocation.EnvPrefix); isVariable {
			name, text, _ := strings.Cut(assignment, "=")
			variables[name] = text
		}
	}
	if len(variables) > 0 && root == nil {
		var err error
		if root, err = d.stack.Module(d.unit, nil, config.Options{RootOnly: true}); err != nil {
			return nil, err
		}
	}
	for name := range variables {
		// root is nil for a remote source that has no plan. Any of its variables may be ephemeral.
		if _, isJobVariable := d.jobVariables[name]; isJobVariable || root == nil || !root.HasVariable(name) || slices.Contains(root.Marked("ephemeral"), name) {
			delete(variables, name)
		}
	}
	return variables, nil
}
