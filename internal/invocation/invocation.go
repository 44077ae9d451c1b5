// Package invocation resolves the root variables of one run of the engine, by the engine's precedence.
// It is the only package that knows that precedence.
package invocation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/limit"
	"plangate/internal/value"
)

// EnvPrefix starts the name of an environment variable that sets a root variable.
const EnvPrefix = "TF_VAR_"

// An Invocation is everything from which one command of the engine takes its variables.
// A config.Gap in a value of Env or Args marks it as unknown.
type Invocation struct {
	Root string // of the checkout
	// Dirs are overlaid, in this order, to form the working directory. Terragrunt copies a unit's files over its module's.
	Dirs   []string
	Env    engine.Env  // the engine's
	JobEnv engine.Env  // the job's, without what Terragrunt adds
	Args   engine.Args // all that the engine parses, including those of TF_CLI_ARGS
}

// DescribeInvocation returns the invocation of command with args in w. root is the checkout's.
func DescribeInvocation(root string, w engine.Workdir, command string, args engine.Args) Invocation {
	return Invocation{Root: root, Dirs: []string{w.Dir}, Env: w.Env, JobEnv: engine.Ambient(), Args: slices.Concat(w.Env.Args(command), args)}
}

// ResolveVariables returns every assignment that the engine finds. It skips a var file that does not exist,
// which the engine reports. If a file cannot be read or parsed, it returns the other assignments with an error.
func (i Invocation) ResolveVariables() (Variables, error) {
	variables := Variables{}
	for _, entry := range i.Env {
		key, text, _ := strings.Cut(entry, "=")
		if name, isVariable := strings.CutPrefix(key, EnvPrefix); isVariable {
			source := Source{Kind: UnitEnvironment}
			if own, isSet := i.JobEnv.Lookup(key); isSet && own == text {
				source.Kind = Environment
			}
			variables[name] = []Assignment{newTextAssignment(source, text)}
		}
	}
	autoFiles, err := i.listAutoFiles()
	for _, name := range autoFiles {
		err = errors.Join(err, i.addFile(variables, name))
	}
	for _, option := range i.Args.Options() {
		switch name, text, _ := strings.Cut(option.Value, "="); option.Name {
		case "var":
			variables[name] = append(variables[name], newTextAssignment(Source{Kind: Argument}, text))
		case "var-file":
			err = errors.Join(err, i.addFile(variables, option.Value))
		}
	}
	return variables, err
}

// listAutoFiles returns the names of the var files that the engine loads without an argument, in its order.
func (i Invocation) listAutoFiles() ([]string, error) {
	names := map[string]bool{}
	for _, dir := range i.Dirs {
		entries, err := os.ReadDir(dir)
		if checkout.IsUnreadable(err) {
			return nil, err
		}
		for _, entry := range entries {
			if config.IsAutoVarFile(entry.Name()) {
				names[entry.Name()] = true
			}
		}
	}
	isAuto := func(name string) int { return min(strings.Count(name, ".auto."), 1) } // terraform.tfvars comes first
	return slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Or(isAuto(a)-isAuto(b), strings.Compare(a, b)) }), nil
}

// addFile adds the assignments of the var file at path, which is absolute or relative to the working directory.
func (i Invocation) addFile(variables Variables, path string) error {
	source := Source{Kind: VarFile, File: filepath.ToSlash(filepath.Clean(path))}
	if filepath.IsAbs(path) && checkout.Within(i.Root, path) {
		relative, _ := filepath.Rel(i.Root, path)
		source.File, source.InCheckout = filepath.ToSlash(relative), true
	}
	for _, dir := range slices.Backward(i.Dirs) {
		values, err := readVarFile(checkout.Join(dir, path))
		if checkout.IsAbsent(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("cannot read the var file %s: %w", source.File, err)
		}
		for name, v := range values {
			variables[name] = append(variables[name], Assignment{Source: source, Value: v})
		}
		break
	}
	return nil
}

// readVarFile reads JSON itself, since a string in a JSON var file is literal and in JSON configuration is a template.
func readVarFile(path string) (values value.Map, err error) {
	if !strings.HasSuffix(path, ".json") {
		return config.ReadValues(path)
	}
	if info, err := os.Stat(path); err == nil && info.Size() > limit.ConfigSize {
		return nil, fmt.Errorf("it is over the limit of %d MiB; split it", limit.ConfigSize>>20)
	}
	data, err := os.ReadFile(path)
	if err == nil && json.Unmarshal([]byte(checkout.Text(data)), &values, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		err = errors.New("it is not a JSON object; correct the file") // the decoder's error may quote a secret
	}
	return values, err
}
