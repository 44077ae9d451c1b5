package input

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"plangate/internal/config"
	"plangate/internal/secret"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/terragrunt"
	"plangate/internal/value"
)

// Answers are the outputs that each upstream unit gave to a plan, mocks included.
type Answers map[string]map[string]state.Output

// Fetches answers and records the fetches of one Terragrunt unit.
type Fetches struct {
	Reader  *state.Reader
	Secrets *secret.Set
	// Replay, at apply, is given in place of the present outputs. Terragrunt
	// would otherwise refuse to evaluate a mock that is allowed only for plans.
	Replay Answers
	// Declared corrects a unit's location by what the checkout says. A warm cache keeps an old backend.
	Declared func(unit string, l state.Location) state.Location
	// Stacks returns the names of the stacks in a unit's directory.
	Stacks func(unit string) []string
	// Run is what Terragrunt gave to the engine's plan.
	Run config.ObservedRun

	mu   sync.Mutex
	seen map[string]*fetched // by unit
}

type fetched struct {
	location state.Location
	state    *state.State
	scripted []config.Use
}

// Answer implements terragrunt.Runner.Fetch.
func (f *Fetches) Answer(ctx context.Context, fetch terragrunt.Fetch) ([]byte, error) {
	c := f.Reader.Checkout
	if fetch.Unit == "" {
		return nil, fmt.Errorf("terragrunt fetched outputs in %s, which is no known unit's; remove download_dir from the upstream", fetch.Workdir.Dir)
	}
	name := c.Name(fetch.Unit)
	l, err := stack.LocateIn(c, fetch.Workdir)
	if err != nil {
		return nil, err
	}
	got := &fetched{location: f.Declared(name, l)}
	got.location.FindSecrets(f.Secrets)
	outputs, replayed := f.Replay[name]
	if !replayed {
		if got.state, err = f.Reader.Upstream(ctx, got.location, state.Through(fetch.Workdir)); err != nil {
			return nil, fmt.Errorf("upstream %s: %w", name, err)
		}
		got.state.FindSecrets(f.Secrets)
		outputs = got.state.Outputs
	} else {
		outputs = restoreOmitted(outputs, func() (*state.State, error) {
			return f.Reader.Upstream(ctx, got.location, state.Through(fetch.Workdir))
		})
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.seen == nil {
		f.seen = map[string]*fetched{}
	}
	if earlier := f.seen[name]; earlier != nil {
		got.scripted = earlier.scripted
	}
	if fetch.Scripted {
		got.scripted = append(got.scripted, slices.DeleteFunc(config.Use{fetch.Output}, func(s string) bool { return s == "" }))
	}
	f.seen[name] = got
	return json.Marshal(outputs)
}

// Location returns where Terragrunt found a unit's state, if it fetched it.
func (f *Fetches) Location(unit string) (state.Location, bool) {
	if f == nil {
		return state.Location{}, false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if got := f.seen[unit]; got != nil {
		return got.location, true
	}
	return state.Location{}, false
}

// Confirm checks that a host's plan, of which note tells, was given the same outputs
// as these fetches. note is nil if that plan did not run through the stand-in engine.
func (f *Fetches) Confirm(upstreams []Upstream, note *terragrunt.PlanNote) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, u := range upstreams {
		if u.Unit == "" || !u.Consumed() {
			continue
		}
		if err := note.Confirm(f.Reader.Checkout.Abs(u.Unit), f.seen[u.Unit].state.Outputs); err != nil {
			return fmt.Errorf("upstream %s: %w", u.Name, err)
		}
	}
	return nil
}

// Trace returns the inputs that the unit's plan took from its dependencies. It returns an error
// if f.Run differs from the static model of unit in a way that no mock explains.
func (f *Fetches) Trace(unit *config.Unit, uses *config.Uses) ([]Upstream, Answers, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.Reader.Checkout
	var reads []dependencyRead
	explained := map[string]bool{}
	for _, d := range unit.Dependencies() {
		if !d.Known {
			return nil, nil, fmt.Errorf("cannot tell what dependency %q points at or mocks; declare it in the unit or an include, not in a file read by read_terragrunt_config, and do not mix get_terraform_command() with run_cmd in it", d.Name)
		}
		name := c.Name(resolved(d.Dir))
		read := dependencyRead{dependency: d, upstream: Upstream{Name: name, Label: d.Name, Writers: f.Stacks(name)}, actual: &state.State{}}
		if got := f.seen[name]; got != nil && d.Fetched() {
			read.upstream.Unit, read.upstream.Location, read.actual = name, &got.location, got.state
			explained[name] = true
		} else if d.Fetched() && len(uses.Dependency(d)) > 0 {
			return nil, nil, fmt.Errorf("terragrunt did not fetch dependency %q from %s through the engine, so its values cannot be recorded; point it at a unit or an explicit stack, and turn off engine plugins", d.Name, name)
		}
		reads = append(reads, read)
	}
	predictMocks(reads)
	if err := reconcileReads(reads, unit, uses, f.Run); err != nil {
		return nil, nil, err
	}
	var upstreams []Upstream
	answers := Answers{}
	for _, read := range reads {
		if read.dependency.Member != "" && read.upstream.Location == nil && read.upstream.Inputs == nil {
			continue // an unused mock for a unit that the stack does not have
		}
		upstreams = append(upstreams, read.upstream)
		if read.upstream.Location != nil {
			answers.add(read.upstream.Name, read.given, read.actual.Outputs)
		}
	}
	indirect := f.indirect(unit)
	for _, name := range slices.Sorted(maps.Keys(f.seen)) {
		got := f.seen[name]
		used := got.scripted
		if len(used) == 0 && !explained[name] && (uses.Unsure || !indirect[name]) {
			if uses.Unsure && len(got.state.Outputs) == 0 {
				return nil, nil, fmt.Errorf("upstream %s has no outputs and its dependency block is in a file that plangate cannot follow, so a mock may stand in for it; apply %[1]s first", name)
			}
			used = []config.Use{nil}
		}
		if len(used) > 0 {
			u := Upstream{Name: name, Unit: name, Location: &got.location, Writers: f.Stacks(name)}
			u.consume(used, got.state.Values(), got.state.Values(), got.state.Outputs)
			upstreams = append(upstreams, u)
		}
	}
	return upstreams, answers, nil
}

// indirect returns the units that Terragrunt may have fetched only to evaluate another upstream.
func (f *Fetches) indirect(unit *config.Unit) map[string]bool {
	c := f.Reader.Checkout
	found := map[string]bool{}
	if len(f.seen) < 2 {
		return found
	}
	for name := range f.seen {
		if upstream, err := config.LoadUnit(c.Abs(name), c.Root); err == nil && upstream.Dir != unit.Dir {
			for _, d := range upstream.Dependencies() {
				found[c.Name(resolved(d.Dir))] = true
			}
		}
	}
	return found
}

func resolved(dir string) string {
	if actual, err := filepath.EvalSymlinks(dir); err == nil {
		return actual
	}
	return dir
}

// withMocks is Terragrunt's rule for what a dependency gives to a plan.
func withMocks(d *config.Dependency, actual value.Map) value.Map {
	switch {
	case len(actual) == 0:
		return d.Mocks
	case d.Strategy == "shallow" && d.Member == "": // for a stack, it adds only whole units
		return fill(actual, d.Mocks, false)
	case d.Strategy == "deep_map_only":
		return fill(actual, d.Mocks, true)
	}
	return actual
}

func fill(actual, mocks value.Map, deep bool) value.Map {
	given := maps.Clone(actual)
	for name, mock := range mocks {
		switch {
		case actual[name] == nil:
			given[name] = mock
		case deep && actual[name].Kind() == '{' && mock.Kind() == '{':
			given[name], _ = json.Marshal(fill(value.Members(actual[name]), value.Members(mock), true), json.Deterministic(true))
		}
	}
	return given
}

func (a Answers) add(unit string, given value.Map, actual map[string]state.Output) {
	if a[unit] == nil {
		a[unit] = map[string]state.Output{}
	}
	for name, v := range given {
		output := actual[name]
		if !value.Equal(output.Value, v) {
			output.Value, output.Type = v, state.ImpliedType(v)
		}
		a[unit][name] = output
	}
}
