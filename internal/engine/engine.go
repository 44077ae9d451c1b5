// Package engine finds and runs terraform or tofu.
package engine

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"

	"plangate/internal/checkout"
)

// The engines' names.
const (
	Terraform = "terraform"
	Tofu      = "tofu"
)

// An Engine is one binary.
type Engine struct {
	Path    string
	Name    string // Terraform or Tofu, whatever the file is called
	Version string
	Banner  string // what "version" printed
}

// IsAtLeast reports whether the engine has this name and at least the version minimum.
func (e *Engine) IsAtLeast(name, minimum string) bool {
	v, err := version.NewVersion(e.Version)
	return e.Name == name && err == nil && v.Core().GreaterThanOrEqual(version.Must(version.NewVersion(minimum)))
}

// NotFound is the error of a search that found none of these engines.
type NotFound []string

func (n NotFound) Error() string {
	return fmt.Sprintf("no engine: %s was not found; install it on PATH, or name a binary with --engine", strings.Join(n, " or "))
}

// A Finder looks for engines, and starts each at most once. The zero value is ready.
type Finder struct{ found sync.Map }

// versionFiles make one binary on PATH a different version in each directory.
var versionFiles = []string{".terraform-version", ".opentofu-version", ".tool-versions", "mise.toml", ".mise.toml"}

// Find returns the first of candidates that is installed, as it runs in dir.
func (f *Finder) Find(ctx context.Context, dir string, candidates ...string) (*Engine, error) {
	for _, candidate := range candidates {
		path, err := exec.LookPath(candidate)
		if err != nil {
			continue
		}
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		path = unwrapped(path)
		pinnedAt, _ := checkout.Nearest(dir, versionFiles...)
		probe, _ := f.found.LoadOrStore([2]string{path, pinnedAt}, sync.OnceValues(func() (*Engine, error) {
			return identify(ctx, path, dir)
		}))
		return probe.(func() (*Engine, error))()
	}
	return nil, NotFound(candidates)
}

// unwrapped returns the binary behind the wrapper of the setup-terraform or
// setup-opentofu action. A wrapper copies all output, states included, into the
// step's outputs, changes exit codes, and passes no signal on.
func unwrapped(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), ".exe")
	if dir := os.Getenv(strings.ToUpper(name) + "_CLI_PATH"); dir != "" && filepath.Clean(dir) == filepath.Dir(path) {
		if binary, err := exec.LookPath(filepath.Join(dir, name+"-bin")); err == nil {
			return binary
		}
	}
	return path
}

var banner = regexp.MustCompile(`(?m)^(Terraform|OpenTofu) v(\S+)`)

func identify(ctx context.Context, path, dir string) (*Engine, error) {
	e := &Engine{Path: path, Name: Terraform}
	var stdout, stderr bytes.Buffer
	// Without CHECKPOINT_DISABLE, "version" waits on the network for news of a later one.
	err := Workdir{Engine: e, Dir: dir, Env: Ambient().Brief().With("CHECKPOINT_DISABLE", "1").Without("TF_CLI_ARGS")}.Run(ctx, &stdout, &stderr, "version")
	match := banner.FindStringSubmatch(stdout.String())
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil || match == nil {
		return nil, fmt.Errorf("%s is not a working terraform or tofu (%q printed %q); name one with --engine",
			path, "version", Summary(stderr.String()+stdout.String()))
	}
	if match[1] == "OpenTofu" {
		e.Name = Tofu
	}
	e.Version, e.Banner = match[2], match[0]+"\n"
	return e, nil
}

// Summary returns the line of an engine's output that best names its failure.
func Summary(output string) string {
	if _, rest, ok := strings.Cut(output, "Error: "); ok {
		output = rest
	}
	line, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
	return strings.TrimSpace(line)
}
