package input

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"golang.org/x/sync/errgroup"

	"plangate/internal/config"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/state"
	"plangate/internal/value"
)

// maxReads is how many states one stack reads at once.
const maxReads = 8

// Reads traces what one plan read through data sources.
type Reads struct {
	Reader  *state.Reader
	Access  state.Access
	Own     state.Location // the consumer's, for its directory, settings and encryption
	Secrets *secret.Set
	// Writers returns the stack that writes what is at a location, or else "" and those that may.
	Writers func(state.Location) (owner string, possible []string, err error)
}

func (r Reads) location(read state.RemoteRead, label string) state.Location {
	l := r.Own
	l.Backend, l.Config, l.Workspace, l.DataSource = read.Backend, read.Config, read.Workspace, label
	return l
}

func label(address string) string {
	block := plan.Block(address)
	return block[strings.LastIndexByte(block, '.')+1:]
}

func (r Reads) upstream(l state.Location, label string) (Upstream, error) {
	owner, possible, err := r.Writers(l)
	if err != nil {
		return Upstream{}, err
	}
	if owner != "" {
		return Upstream{Name: owner, Label: label, Location: &l, Writers: []string{owner}}, nil
	}
	return Upstream{Name: r.Secrets.Mask(l.Key(r.Reader.Checkout)), Label: label, Location: &l, Writers: possible}, nil
}

func (r Reads) unpinned(address string, root *config.Module) Upstream {
	return Upstream{Name: plan.MaskAddress(address, r.Secrets), Label: label(address), Unpinned: true, Awaits: root.Awaited(plan.Block(address))}
}

// FindSecrets adds what the upstreams mark sensitive, as it is now and as the
// stack saw it in this plan and at its last apply. Remote state drops that mark.
func (r Reads) FindSecrets(ctx context.Context, reads []plan.Read, earlier []state.RemoteRead) {
	var group errgroup.Group
	group.SetLimit(maxReads)
	find := func(read state.RemoteRead, label string) {
		group.Go(func() error {
			l := r.location(read, label)
			l.FindSecrets(r.Secrets)
			if now, err := r.Reader.Upstream(ctx, l, r.Access); err == nil {
				now.FindSecrets(r.Secrets, read.Outputs)
				return nil
			}
			for _, v := range read.Outputs { // any of them may be sensitive
				r.Secrets.AddCandidate(v)
			}
			return nil
		})
	}
	for _, read := range reads {
		if !read.Unknown {
			find(read.RemoteRead, label(read.Address))
		}
	}
	for _, read := range earlier {
		find(read, "")
	}
	_ = group.Wait()
}

// Trace returns the inputs that the plan took through its reads.
func (r Reads) Trace(ctx context.Context, reads []plan.Read, root *config.Module, uses *config.Uses) ([]Upstream, error) {
	var upstreams []Upstream
	for _, read := range reads {
		used := uses.RemoteState(plan.Block(read.Address), read.Key)
		if read.Unknown {
			if len(used) > 0 {
				upstreams = append(upstreams, r.unpinned(read.Address, root))
			}
			continue
		}
		u, err := r.upstream(r.location(read.RemoteRead, label(read.Address)), label(read.Address))
		if err != nil {
			return nil, err
		}
		if len(used) > 0 {
			now, err := r.Reader.Upstream(ctx, *u.Location, r.Access)
			if err != nil {
				return nil, fmt.Errorf("upstream %s: %w", u.Name, err)
			}
			actual, given := split(read, now)
			u.consume(used, actual, given, now.Outputs)
		}
		upstreams = append(upstreams, u)
	}
	return upstreams, nil
}

// split tells the upstream's own values from all that the plan was given.
// A default that equals a value proves nothing: the upstream must lack the key.
func split(read plan.Read, now *state.State) (actual, given value.Map) {
	if read.Deferred { // the plan holds no values, so pin the present ones
		actual, given = now.Values(), value.Map{}
		maps.Copy(given, read.Defaults)
		maps.Copy(given, actual)
		return actual, given
	}
	actual = maps.Clone(read.Outputs)
	for name, fallback := range read.Defaults {
		if _, present := now.Outputs[name]; !present && value.Equal(actual[name], fallback) {
			delete(actual, name)
		}
	}
	return actual, read.Outputs
}
