package engine

import (
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"
)

// Env is a process's environment. Its methods return copies.
type Env []string

// SecretVariables are plangate's own secrets, which no engine, provider or hook may inherit.
var SecretVariables = []string{"PLANGATE_KEY", "PLANGATE_SIGNING_KEY", "PLANGATE_TOKEN"}

// Ambient returns plangate's own environment, as an engine should get it.
func Ambient() Env {
	return Env(os.Environ()).Without(SecretVariables...).With("TF_IN_AUTOMATION", "1").With("TF_INPUT", "0")
}

// Get returns the first of the variables that is set and not empty.
func (e Env) Get(names ...string) string {
	for _, name := range names {
		if value, _ := e.Lookup(name); value != "" {
			return value
		}
	}
	return ""
}

// Lookup tells a variable that is empty from one that is not set.
func (e Env) Lookup(name string) (value string, set bool) {
	for _, entry := range slices.Backward(e) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// With sets a variable.
func (e Env) With(name, value string) Env { return append(e.Without(name), name+"="+value) }

// Without removes variables.
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// brief is a GOGC that no user would write.
const brief = "0400"

// Brief is for a Go program that holds little and ends soon. A third of its time would go to collecting garbage.
func (e Env) Brief() Env {
	if e.Get("GOGC") != "" {
		return e
	}
	return e.With("GOGC", brief)
}

// Unhurried undoes Brief. A large plan can hold gigabytes, and an apply must not run out of memory.
func (e Env) Unhurried() Env {
	if e.Get("GOGC") != brief {
		return e
	}
	return e.Without("GOGC")
}

// Args returns the arguments that the environment adds to an engine's command.
func (e Env) Args(command string) Args {
	// The engine puts each directly after the command, the general ones first, so those end up last and win.
	general, _ := shellwords.Parse(e.Get("TF_CLI_ARGS")) // it reports bad quoting
	specific, _ := shellwords.Parse(e.Get("TF_CLI_ARGS_" + command))
	return append(specific, general...)
}

// WithArgs adds args to those that the environment gives an engine's command.
func (e Env) WithArgs(command string, args Args) Env {
	line := e.Get("TF_CLI_ARGS_" + command)
	for _, arg := range args {
		line += " '" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	return e.With("TF_CLI_ARGS_"+command, line)
}
