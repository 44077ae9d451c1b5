package stack

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/invocation"
	"plangate/internal/state"
	"plangate/internal/value"
)

// Declared returns what the checkout and the environment say of the stack's
// state, without init. Settings that only a run can tell are left out of known,
// and are in sketch with a config.Gap for each unknown part.
func (s *Stack) Declared(unit *config.Unit) (known, sketch state.Location, err error) {
	return s.readBackend(unit, slices.Concat(s.Env().Args("init"), s.InitArgs()))
}

func (s *Stack) readBackend(unit *config.Unit, initArgs engine.Args) (known, sketch state.Location, err error) {
	if s.Terraspace != nil { // its backend is a template
		return known, sketch, nil
	}
	backend, declared, dir := config.Backend{}, false, s.Dir
	if unit != nil {
		backend, declared = unit.Backend()
		_, dir = unit.Source()
	}
	if !declared && dir != "" {
		root, err := config.LoadModule(dir, config.Options{RootOnly: true})
		if err != nil {
			return known, sketch, err
		}
		backend, _ = root.Backend()
	}
	l := state.Location{Backend: backend.Type, Config: value.Map{}, Workspace: s.Workspace(), Dir: s.checkout.Name(s.Dir)}
	for _, setting := range initArgs.Values("backend-config") {
		if name, v, ok := strings.Cut(setting, "="); ok {
			l.Config[name] = state.ParseBackendArgument(l.Backend, name, v)
		} else if values, err := config.ReadValues(checkout.Join(s.Dir, setting)); err == nil { // else init will say
			maps.Copy(l.Config, values)
		}
	}
	over := func(settings value.Map) state.Location {
		merged := l
		merged.Config = value.Map{}
		maps.Copy(merged.Config, settings)
		maps.Copy(merged.Config, l.Config)
		return merged
	}
	return over(backend.Config), over(backend.Sketch), nil
}

// A Declaration is what a stack's code says about its state.
type Declaration struct {
	// Location has a config.Gap for each unknown part of a setting. Its Backend is "" if that is unknown.
	Location      state.Location
	PinsWorkspace bool // the settings select the workspace, not the environment
	Terragrunt    bool
}

// ReadDeclaration returns the stack's declaration in this process's environment.
func (s *Stack) ReadDeclaration() (Declaration, error) {
	unit, err := s.Unit()
	if err != nil {
		return Declaration{}, err
	}
	_, sketch, err := s.Declared(unit)
	return Declaration{sketch, s.isVariant(), s.Terragrunt}, err
}

// ReadDeclarationForAnyEnvironment returns the part of the declaration that no environment variable affects.
func (s *Stack) ReadDeclarationForAnyEnvironment() (_ Declaration, err error) {
	var unit *config.Unit
	if s.Terragrunt {
		if unit, err = config.LoadUnitForAnyEnvironment(s.Dir, s.checkout.Root); err != nil {
			return Declaration{}, err
		}
	}
	_, sketch, err := s.readBackend(unit, s.InitArgs())
	return Declaration{sketch, s.isVariant(), s.Terragrunt}, err
}

// LocateIn is Locate for a directory whose module has not been read.
func LocateIn(c *checkout.Checkout, w engine.Workdir) (state.Location, error) {
	variables, err := invocation.DescribeInvocation(c.Root, w, "output", nil).ResolveVariables()
	if err != nil {
		return state.Location{}, err
	}
	root, err := config.LoadModule(w.Dir, variables.Configure(config.Options{Terraform: w.Engine != nil && w.Engine.Name == engine.Terraform, RootOnly: true}))
	if err != nil {
		return state.Location{}, err
	}
	l, err := Locate(c, w, root)
	l.Variables = variables.FormatEnv(l.ListEncryptionVariables())
	return l, err
}

// Locate returns the state that an engine run in w would use. root is the module in w.
func Locate(c *checkout.Checkout, w engine.Workdir, root *config.Module) (state.Location, error) {
	l := state.Location{Workspace: w.Workspace(), Dir: c.Name(w.Dir), Env: state.AddedSettings(w.Env), Encryption: root.Encryption()}
	var saved struct {
		Backend struct {
			Type   string    `json:"type"`
			Config value.Map `json:"config"`
		} `json:"backend"`
	}
	file := filepath.Join(w.DataDir(), "terraform.tfstate")
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) || len(data) > 0 && json.Unmarshal(data, &saved) != nil {
		return l, fmt.Errorf("cannot read the backend that init recorded; delete %s and try again", file)
	}
	l.Backend, l.Config = saved.Backend.Type, saved.Backend.Config
	if l.Backend == "" {
		backend, _ := root.Backend()
		if !backend.Known {
			return l, fmt.Errorf("cannot tell which state %s uses; run init there", w.Dir)
		}
		l.Backend, l.Config = backend.Type, backend.Config
	}
	return l, nil
}
