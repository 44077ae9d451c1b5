package invocation

import (
	"slices"

	"plangate/internal/engine"
	"plangate/internal/value"
)

// SelectEarlyArgs returns the variable options among args if e's init, validate and show take them:
// for module sources since Terraform 1.15, and also for backends, encryption and providers since OpenTofu 1.8.
func SelectEarlyArgs(e *engine.Engine, args engine.Args) engine.Args {
	if !EvaluatesEarly(e) {
		return nil
	}
	return args.Only("var", "var-file")
}

// EvaluatesEarly reports whether e needs variables to load a configuration.
func EvaluatesEarly(e *engine.Engine) bool {
	return e.IsAtLeast(engine.Tofu, "1.8") || e.IsAtLeast(engine.Terraform, "1.15")
}

// RemoveVariableArgs returns the environment and the options of command without any -var, -var-file or positional
// argument. If TF_CLI_ARGS holds a variable, its other options move to the front of the result.
func RemoveVariableArgs(env engine.Env, command string, args engine.Args) (engine.Env, engine.Args) {
	if added := env.Args(command); added.Has("var", "var-file") {
		env, args = env.Without("TF_CLI_ARGS", "TF_CLI_ARGS_"+command), slices.Concat(added, args)
	}
	return env, args.Without("var", "var-file", "")
}

// SelectPinnedValues returns the planned values that the apply of a saved plan must be given again. OpenTofu 1.11
// needs them to open an encrypted plan, and refuses any other value that it finds among found, such as another checkout's path.
func SelectPinnedValues(e *engine.Engine, planned value.Map, found Variables) value.Map {
	pinned := value.Map{}
	for name, v := range planned {
		// JSON loses a collection's exact type, so one is pinned only where it must be.
		if e.IsAtLeast(engine.Tofu, "1.11") && (value.Text(v) != "" || len(found[name]) > 0) {
			pinned[name] = v
		}
	}
	return pinned
}
