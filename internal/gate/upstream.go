package gate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"plangate/internal/bundle"
	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/graph"
	"plangate/internal/input"
	"plangate/internal/marked"
	"plangate/internal/state"
	"plangate/internal/value"
)

// A move is a consumed value that is no longer as it was.
type move struct {
	input.Move
	upstream  string
	writers   []string
	parameter bool
}

// moves compares the inputs of a plan, or of a footprint, with the present.
func (j *job) moves(ctx context.Context, then *bundle.Details, p *present) ([]move, error) {
	return gather(then.Upstreams, func(u input.Upstream) (moves []move, err error) {
		if !u.Consumed() {
			return nil, nil
		}
		l, err := j.locateUpstream(ctx, u, then, p)
		if err != nil {
			return nil, fmt.Errorf("upstream %s: %w", u.Name, err)
		}
		l.FindSecrets(j.secrets)
		access := p.access
		if u.Unit != "" { // it has a role of its own, or none
			access = access.OfJob()
		}
		now, err := j.States.Upstream(ctx, l, access)
		if err != nil {
			return nil, fmt.Errorf("upstream %s: %w", u.Name, err)
		}
		now.FindSecrets(j.secrets)
		markOutputs := sync.OnceValue(func() *marked.Value {
			return j.markOutputs(ctx, input.UpstreamState{Location: l, Writers: u.Writers, State: now})
		})
		for _, m := range u.Moves(now) {
			m.Sensitive = m.Sensitive || markOutputs().GetMember(m.Output).ContainsSensitive()
			moves = append(moves, move{m, u.Name, u.Writers, u.IsParameters()})
		}
		return moves, nil
	})
}

// locateUpstream returns where, and with which credentials, this job reads an upstream of the plan in planned.
func (j *job) locateUpstream(ctx context.Context, u input.Upstream, planned *bundle.Details, p *present) (state.Location, error) {
	recorded := j.relocated(*u.Location, planned.Setup)
	if u.Unit == "" && u.Location.Dir != planned.Backend.Dir && u.Location.DataSource == "" && !u.External() { // a declared input
		owner, err := j.Catalog.Lookup(ctx, u.Name)
		if err != nil {
			return state.Location{}, err
		}
		// Without a plan of the upstream, the consumer's encryption settings were used.
		if owner != nil && (u.Location.Encryption == "" || u.Location.Encryption != planned.Backend.Encryption) {
			return j.renewLocation(ctx, owner, &bundle.Details{}, recorded)
		}
	}
	if u.Unit == "" {
		return j.renewLocation(ctx, j.stack, planned, recorded)
	}
	l, isFetched := p.fetches.Location(u.Unit)
	if !isFetched {
		l = j.declaredByUnit(u.Unit, recorded)
	}
	renewed, err := j.renewLocation(ctx, j.Catalog.In(j.Checkout.Abs(u.Unit))[0], &bundle.Details{}, l)
	if isFetched { // Terragrunt has evaluated it in this job
		l.Variables = slices.Concat(renewed.Variables, l.Variables)
		return l, err
	}
	return renewed, err
}

// relocated returns where a state that another checkout recorded is for this one.
func (g *Gate) relocated(l state.Location, then bundle.Setup) state.Location {
	// An absolute path into that checkout was most likely built from that checkout's own.
	if file := l.File(); l.Backend == "local" && filepath.IsAbs(file) && checkout.Within(then.Root, file) {
		rel, _ := filepath.Rel(then.Root, file)
		if _, err := os.Stat(g.Checkout.Abs(rel)); !checkout.IsAbsent(err) {
			return l.WithFile(g.Checkout.Abs(rel))
		}
	}
	return l.RelocateAWSFiles(then.Root, g.Checkout.Root)
}

// An upstreamUnit is what the checkout says of a Terragrunt unit that another depends on.
type upstreamUnit struct {
	backend state.Location
	// direct means that it has remote_state, so that Terragrunt fetches its outputs without preparing its directory.
	direct bool
	// encryption is its module's, if that is in the checkout.
	encryption string
}

func (g *Gate) upstreamUnit(name string) upstreamUnit {
	u, _ := g.units.get(name, func() (u upstreamUnit, err error) { // Terragrunt reports an error
		s := g.Catalog.In(g.Checkout.Abs(name))[0]
		unit, err := s.Unit()
		if unit != nil && err == nil {
			_, u.direct = unit.RemoteState()
			u.backend, _, err = s.Declared(unit)
			if root, _ := s.LoadModule(unit, nil, config.Options{RootOnly: true}); root != nil {
				u.encryption = root.Encryption()
			}
		}
		return u, err
	})
	return u
}

// declaredByUnit returns l, or where the unit's state is if its remote_state has since moved it.
func (g *Gate) declaredByUnit(unit string, l state.Location) state.Location {
	u := g.upstreamUnit(unit)
	if moved := l.Overlaid(u.backend); u.direct && u.backend.Backend != "" && moved.Key(g.Checkout) != l.Key(g.Checkout) {
		return moved
	}
	return l
}

func (g *Gate) stacksIn(unit string) (names []string) {
	for _, s := range g.Catalog.In(g.Checkout.Abs(unit)) {
		names = append(names, s.Name)
	}
	return names
}

// findOwnerByLastApply returns the stack whose configuration cannot be read and whose last apply wrote the state at l, or "".
func (g *Gate) findOwnerByLastApply(ctx context.Context, stackGraph *graph.Graph, l state.Location) (string, error) {
	for _, n := range stackGraph.Nodes {
		if n.Err == nil {
			continue
		}
		last, err := g.footprint(ctx, n.Name)
		if err != nil {
			return "", err
		}
		if last != nil && g.relocated(last.Backend, last.Setup).Key(g.Checkout) == l.Key(g.Checkout) {
			return n.Name, nil
		}
	}
	return "", nil
}

// findWriters implements input.Reads.Writers.
func (j *job) findWriters(ctx context.Context, l state.Location) (owner string, possible []string, err error) {
	whole, err := j.graph(ctx)
	if err != nil {
		return "", nil, fmt.Errorf("cannot determine which stack writes %s: %w", l.Key(j.Checkout), err)
	}
	via := "remote-state"
	if l.Backend == state.Parameters {
		if via = "ssm"; value.Text(l.Config["name"]) != "" {
			owner = whole.Writer(state.ParameterName(value.Text(l.Config["name"])))
		}
	} else if owner = whole.Owner(l); owner == "" {
		if owner, err = j.findOwnerByLastApply(ctx, whole, l); err != nil {
			return "", nil, err
		}
	}
	if n := whole.Node(j.stack.Name); n != nil && owner == "" {
		for _, e := range n.Upstreams {
			writes := l.Config["name"] == nil && l.Config["path"] == nil || slices.ContainsFunc(e.Parameters, func(sketch string) bool {
				return l.Selects(sketch) || graph.Fits(sketch, value.Text(l.Config["name"]))
			})
			if e.Via == via && (via == "ssm" && writes || via != "ssm" && e.Certainty != graph.Certain) {
				possible = append(possible, e.Upstream)
			}
		}
	}
	slices.Sort(possible)
	if possible = slices.Compact(possible); via == "ssm" && len(possible) == 1 {
		return possible[0], nil, nil
	}
	return owner, possible, nil
}
