package terragrunt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
)

var errMissing = errors.New("there are Terragrunt units here, but terragrunt is not on PATH; install it")

// query runs a Terragrunt command that needs no engine, and returns what it printed.
func query(ctx context.Context, dir string, env engine.Env, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	log := &log{out: io.Discard}
	cmd := exec.CommandContext(ctx, "terragrunt", append([]string{"--non-interactive", "--no-color", "--log-format=json"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env.With("PWD", dir), &stdout, log
	err := cmd.Run()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errMissing
	}
	if err != nil {
		return nil, fmt.Errorf("terragrunt %s failed in %s: %s; correct that and try again", args[0], dir, cmp.Or(cause(log.close()), err.Error()))
	}
	return stdout.Bytes(), nil
}

// Generate writes the units of the stack file in dir.
func Generate(ctx context.Context, dir string) error {
	_, err := query(ctx, dir, removeUnsetVariables(engine.Ambient()), "stack", "generate")
	return err
}

type found struct {
	Path    string            `json:"path"`
	Include map[string]string `json:"include"`
	Reading []string          `json:"reading"`
	Exclude config.Exclusion  `json:"exclude"`
}

func find(ctx context.Context, dir string, env engine.Env, args ...string) ([]found, error) {
	out, err := query(ctx, dir, env, append([]string{"find", "--json"}, args...)...)
	if err != nil {
		return nil, err
	}
	var units []found
	if json.Unmarshal(out[bytes.LastIndex(out, []byte("\n["))+1:], &units) != nil { // a run_cmd may print first
		return nil, errors.New("cannot parse the output of terragrunt find; use a supported Terragrunt release")
	}
	return units, nil
}

// Filters returns those that the environment gives. "run" makes filters of the queue's variables, and "find" does not.
func Filters() (filters []string) {
	env := engine.Ambient()
	add := func(format string, variables ...string) {
		for item := range strings.SplitSeq(env.Get(variables...), ",") {
			if item != "" {
				filters = append(filters, fmt.Sprintf(format, item))
			}
		}
	}
	add("%s", "TG_FILTER")
	add("{%s}", "TG_QUEUE_INCLUDE_DIR", "TERRAGRUNT_INCLUDE_DIR")
	add("!{%s}", "TG_QUEUE_EXCLUDE_DIR", "TERRAGRUNT_EXCLUDE_DIR")
	add("reading=%s", "TG_QUEUE_INCLUDE_UNITS_READING", "TERRAGRUNT_QUEUE_INCLUDE_UNITS_READING")
	add("reading=%s", "TG_UNITS_THAT_INCLUDE", "TERRAGRUNT_MODULES_THAT_INCLUDE")
	return filters
}

// HasFilterVariable reports whether the environment filters Terragrunt's units.
func HasFilterVariable() bool {
	return Filters() != nil || engine.Ambient().Get("TG_FILTERS_FILE") != "" || getExcludesFile() != ""
}

func getExcludesFile() string {
	return engine.Ambient().Get("TG_QUEUE_EXCLUDES_FILE", "TERRAGRUNT_EXCLUDES_FILE")
}

// readExcludesFile returns a filter for each line of the file that TG_QUEUE_EXCLUDES_FILE names, relative to dir.
func readExcludesFile(dir string) (filters []string, err error) {
	if getExcludesFile() == "" {
		return nil, nil
	}
	data, err := os.ReadFile(checkout.Join(dir, getExcludesFile()))
	if checkout.IsUnreadable(err) { // Terragrunt ignores an absent file
		return nil, err
	}
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			filters = append(filters, "!"+line)
		}
	}
	return filters, nil
}

// Units returns the directories below dir that Terragrunt's filters let through and, if it is
// to evaluate them, their exclude blocks. "find --as" will not do: it ignores a block's condition.
// isFiltered means that a file or a variable filters the units in dir.
func Units(ctx context.Context, dir string, evaluate, isFiltered bool) (map[string]config.Exclusion, error) {
	env := engine.Ambient().Without("TG_WORKING_DIR", "TG_QUEUE_CONSTRUCT_AS", "TG_FILTER", "TG_NO_HIDDEN")
	filters, err := readExcludesFile(dir)
	if err != nil {
		return nil, err
	}
	if filters = append(filters, Filters()...); filters != nil {
		env = env.With("TG_FILTER", strings.Join(filters, ","))
	}
	args := []string{"--exclude=" + strconv.FormatBool(evaluate)}
	if isFiltered { // a release whose find ignores filters rejects this flag
		args = append(args, "--no-filters-file="+cmp.Or(env.Get("TG_NO_FILTERS_FILE"), "false"))
	}
	found, err := find(ctx, dir, env, args...)
	err = explainMissingFlag(err, "filtering units by a Terragrunt file or variable", "use exclude in "+checkout.SettingsFile)
	units := map[string]config.Exclusion{}
	for _, unit := range found {
		units[checkout.Join(dir, unit.Path)] = unit.Exclude
	}
	return units, err
}

// Reading returns the files that Terragrunt says the unit in dir includes or reads.
func Reading(ctx context.Context, dir string) ([]string, error) {
	units, err := find(ctx, dir, removeUnsetVariables(engine.Ambient()), "--include", "--reading")
	err = explainMissingFlag(err, "an include or read_terragrunt_config whose path is computed at run time", "make the path static")
	var files []string
	for _, unit := range units {
		if unit.Path != "." {
			continue
		}
		for _, file := range unit.Include {
			files = append(files, checkout.Join(dir, file))
		}
		for _, file := range unit.Reading {
			files = append(files, checkout.Join(dir, file))
		}
	}
	return files, err
}
