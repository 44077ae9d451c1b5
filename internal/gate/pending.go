package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"plangate/internal/input"
	"plangate/internal/plan"
	"plangate/internal/policy"
)

// A wait is an upstream's plan, in the same change, that must be applied first.
type wait struct {
	*filed
	reader input.Upstream
	values []plan.Future // those that it alters for the reader
	blind  bool          // it may alter any
}

func (w wait) name() string { return w.stored.Stack }

func (w wait) alters() bool { return w.blind || len(w.values) > 0 }

// makes reports whether the upstream may make a resource or a value that does not exist yet.
func (w wait) makes() bool {
	changes := w.bundle.Summary.Changes
	if p := w.bundle.Preview; p != nil {
		changes = slices.Concat(changes, p.Summary.Changes)
	}
	return w.blind || !w.planned() || slices.ContainsFunc(w.values, func(f plan.Future) bool { return f.New }) ||
		slices.ContainsFunc(changes, func(c plan.Change) bool { return c.Action == plan.Create || c.Action == plan.Replace })
}

// A link is one read and one stack that may be behind it.
type link struct {
	reader input.Upstream
	writer string
}

func links(consumer string, upstreams []input.Upstream) (all []link) {
	for _, u := range upstreams {
		for _, writer := range u.Writers {
			if (u.Consumed() || u.Presumed) && writer != consumer {
				all = append(all, link{u, writer})
			}
		}
	}
	return all
}

// reads reports whether u is a read of the stack whose state has an id. Only
// in S3 is one state sure to be spelt one way, so elsewhere a lone writer is believed.
func (g *Gate) reads(u input.Upstream, id string) bool {
	if u.Location == nil {
		return false
	}
	return u.IsParameters() || id == g.stateID(*u.Location) || len(u.Writers) == 1 && (id == "" || u.Unit != "" || u.Location.Backend != "s3")
}

// findWaits returns the plans of the change that will alter what a stack takes from upstreams.
func (g *Gate) findWaits(ctx context.Context, consumer string, upstreams []input.Upstream) ([]wait, error) {
	return gather(links(consumer, upstreams), func(l link) ([]wait, error) {
		f, err := g.member(ctx, l.writer)
		if f == nil || !g.reads(l.reader, g.stateID(f.bundle.Backend)) {
			return nil, err
		}
		futures, blind := f.futures(consumer)
		w := wait{f, l.reader, l.reader.Altered(futures), blind && (!l.reader.IsParameters() || len(l.reader.Writers) == 1)}
		w.blind = w.blind && l.reader.Consumed()
		// What could not be planned may be looking for anything that its upstream is yet to make.
		if sought := l.reader.Presumed && w.makes(); !w.alters() && !sought {
			return nil, nil
		}
		if stands, err := g.stands(ctx, f); !stands || err != nil {
			return nil, err
		}
		return []wait{w}, nil
	})
}

// waits is findWaits for a stored plan. A destroy plan never waits on its upstream.
func (g *Gate) waits(ctx context.Context, f *filed) ([]wait, error) {
	if f.stored.Destroy {
		return nil, nil
	}
	return g.known.waits.get(f.stored.Stack, func() ([]wait, error) { return g.findWaits(ctx, f.stored.Stack, f.bundle.Upstreams) })
}

// cycle returns a way from a plan back to itself along what each waits on, or nil.
func (g *Gate) cycle(ctx context.Context, start *filed) []string {
	seen := map[string]bool{}
	var from func(f *filed) []string
	from = func(f *filed) []string {
		waits, _ := g.waits(ctx, f) // that stack's own check reports an error
		for _, w := range waits {
			if w.name() == start.stored.Stack {
				return []string{f.stored.Stack, w.name()}
			}
			if !seen[w.name()] {
				seen[w.name()] = true
				if rest := from(w.filed); rest != nil {
					return append([]string{f.stored.Stack}, rest...)
				}
			}
		}
		return nil
	}
	return from(start)
}

// observePending gathers the upstreams' plans that come first, and their applies that have not ended well.
func (h *hearing) observePending(ctx context.Context) (err error) {
	if h.stored.Destroy {
		return nil
	}
	if h.waiting, err = h.waits(ctx, h.filed); err != nil {
		return err
	}
	for _, w := range h.waiting {
		fact := policy.Pending{Upstream: w.name(), Why: "unknown", Waits: true, Next: h.replanCommand()}
		if !w.alters() {
			fact.Why = "makes"
		}
		if w.blind || !w.alters() {
			h.facts.Pending = append(h.facts.Pending, fact)
		}
		for _, f := range w.values {
			in, _ := w.reader.Takes(f.Key())
			fact.Why, fact.Move = "alters", futureFact(w.name(), f, in)
			if p := w.bundle.Preview; p != nil {
				fact.Move.New = p.Explain(fact.Move.New)
			}
			h.facts.Pending = append(h.facts.Pending, fact)
		}
	}
	if p := h.bundle.Preview; len(h.waiting) > 0 && current(p, h.waiting) && p.Doomed {
		upstream := h.waiting[0].name()
		h.facts.Pending = append(h.facts.Pending, policy.Pending{Upstream: upstream, Why: "breaks", Next: h.commandFor("plan", []string{upstream, h.stack.Name})})
	}
	if err := h.observePredecessors(ctx); err != nil {
		return err
	}
	unsettled, err := gather(links(h.stack.Name, h.bundle.Upstreams), func(l link) ([]policy.Pending, error) { return h.unsettled(ctx, l) })
	h.facts.Pending = append(h.facts.Pending, unsettled...)
	if cycle := h.cycle(ctx, h.filed); cycle != nil {
		alone := "--change " + quote(h.Change+"-first")
		err = errors.Join(err, fmt.Errorf("these stacks wait on each other: %s; apply one by itself first, as in: %s && %s",
			strings.Join(cycle, " -> "), h.command("plan", h.stack.Name, alone), h.command("apply", h.stack.Name, alone)))
	}
	return err
}

// unsettled returns the writer's apply, if any, after which its values prove nothing.
func (h *hearing) unsettled(ctx context.Context, l link) ([]policy.Pending, error) {
	records, err := h.findObstacles(ctx, l.writer)
	sure := l.reader.Consumed() && (!l.reader.IsParameters() || !l.reader.External())
	for _, r := range records {
		alters := slices.ContainsFunc(r.Alters, func(key string) bool {
			_, taken := l.reader.Takes(key)
			return taken || key == anyValue && sure
		})
		if shaken := sure && (r.Destructive || r.Damage != ""); !h.reads(l.reader, r.State) || !alters && !shaken {
			continue
		}
		fact := policy.Pending{Upstream: l.writer, Change: r.Change, Actor: r.Actor, Time: r.Time.Format(time.RFC3339)}
		switch {
		case r.Damage != "":
			fact.Why, fact.Next = "damaged", h.command("unlock", l.writer)
		case r.Open():
			fact.Why, fact.Next = "running", h.command("check", l.writer)
		default:
			fact.Why, fact.Next = "failed", h.command("plan", l.writer)+" && "+h.command("apply", l.writer)
			repair, err := h.member(ctx, l.writer)
			if repair != nil {
				fact.Waits, err = h.stands(ctx, repair)
			}
			if err != nil {
				return nil, err
			}
			if fact.Waits || repair != nil && repair.stored.Bundle == r.Plan { // a re-plan keeps its allowances
				fact.Next = h.replanCommand()
			}
		}
		return []policy.Pending{fact}, nil
	}
	return nil, err
}

// awaits reports whether an upstream that comes first will give an output its real value.
func (h *hearing) awaits(u input.Upstream, output string) bool {
	return slices.ContainsFunc(h.waiting, func(w wait) bool {
		return w.reader.Name == u.Name && (w.blind || slices.ContainsFunc(w.values, func(f plan.Future) bool { return f.Name == output && !f.Removed() }))
	})
}

// upstreamNames returns the names of what a plan reads, with those that only the change's other plans can tell.
func (g *Gate) upstreamNames(ctx context.Context, f *filed) []string {
	upstreams := slices.Clone(f.bundle.Upstreams)
	for i, u := range upstreams {
		for _, writer := range u.Writers {
			if u.External() && !u.IsParameters() {
				if other, _ := g.member(ctx, writer); other != nil && g.reads(u, g.stateID(other.bundle.Backend)) {
					upstreams[i].Name = writer
				}
			}
		}
	}
	return input.Names(upstreams)
}
