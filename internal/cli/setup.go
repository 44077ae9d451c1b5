package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"plangate/internal/change"
	"plangate/internal/checkout"
	"plangate/internal/gate"
	"plangate/internal/report"
	"plangate/internal/settings"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/store"
)

// open returns the gate for the current directory, and the stacks that words name.
func (a *app) open(ctx context.Context, words []string) (*gate.Gate, []*stack.Stack, error) {
	g, err := a.locate()
	if err != nil {
		return nil, nil, err
	}
	if len(words) == 0 && !a.flags.all {
		words = []string{"."}
	}
	var stacks []*stack.Stack
	for _, word := range words {
		s, err := g.Catalog.Resolve(ctx, word)
		if err != nil {
			return nil, nil, usageError{err}
		}
		if !slices.ContainsFunc(stacks, func(other *stack.Stack) bool { return other.Name == s.Name }) {
			stacks = append(stacks, s)
		}
	}
	if err := a.inform(ctx, g); err != nil {
		return nil, nil, err
	}
	return g, stacks, a.connect(ctx, g)
}

// locate returns a gate that knows the checkout, but has no store or key yet.
func (a *app) locate() (*gate.Gate, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	c, err := checkout.FindContext(a.ctx, cwd)
	if err != nil {
		return nil, usageError{err}
	}
	s, err := settings.Load(c.Root)
	if err != nil {
		return nil, usageError{err}
	}
	g := &gate.Gate{Checkout: c, Settings: s, Catalog: stack.NewCatalog(c, s), Log: report.NewLog(a.stderr), States: &state.Reader{Checkout: c}}
	g.States.Units = g
	if a.command == "apply" || a.command == "claim" || a.command == "receipt" {
		g.States.Command = "apply"
	}
	g.Options, err = a.options(c, s)
	return g, err
}

func (a *app) options(c *checkout.Checkout, s *settings.Settings) (o gate.Options, err error) {
	f := a.flags
	o = gate.Options{
		Change: f.change, Engine: f.engine, Parallelism: cmp.Or(f.parallelism, s.Parallelism, runtime.NumCPU()), Flags: f.repeated,
		All: f.all, Wave: f.wave, Replan: f.replan,
	}
	for _, id := range f.approve {
		if id = strings.ToLower(strings.TrimSpace(id)); id != "" {
			o.Approve = append(o.Approve, id)
		}
	}
	if o.Parallelism < 1 {
		return o, usagef("%s: parallelism is %d; give 1 or more", checkout.SettingsFile, o.Parallelism)
	}
	if o.Given, err = f.given(c); err != nil {
		return o, err
	}
	if o.Allowances, err = f.allowances(); err != nil {
		return o, err
	}
	if o.Change == "" {
		if o.Change, err = change.Name(c); err != nil {
			return o, err
		}
	}
	if o.Base = f.base; o.Base == "" {
		o.Base, err = change.Base(c, o.Change)
	}
	return o, err
}

// storeLocation returns where the store is.
func (a *app) storeLocation(g *gate.Gate) (string, error) {
	location, base := a.flags.store, g.Checkout.Cwd
	if location == "" {
		location, base = cmp.Or(g.Settings.Store, checkout.StoreDir), g.Checkout.Root
	}
	if !strings.Contains(location, "://") {
		if strings.HasPrefix(strings.ToLower(location), "s3:") {
			return "", usagef("the store %q lacks a slash; write it as s3://bucket/prefix", location)
		}
		location = checkout.Join(base, location)
	}
	return location, nil
}

// ballast puts off the first garbage collections, which take a fifth of a check's time.
// It is never touched, so it holds no memory, and unlike GOGC it does not grow with the heap.
var ballast []byte //nolint:unused // only its size matters

// connect gives the gate its store and key.
func (a *app) connect(ctx context.Context, g *gate.Gate) error {
	ballast = make([]byte, 16<<20)
	location, err := a.storeLocation(g)
	if err != nil {
		return err
	}
	if g.Key, err = a.key(ctx, store.IsS3(location)); err != nil {
		return err
	}
	if g.Store, err = store.Open(ctx, location, a.flags.storeRole); err != nil {
		return usageError{fmt.Errorf("cannot open the store: %w", err)}
	}
	return nil
}

// locateAlone is locate for work that has no change, and so needs neither git nor a checkout.
func (a *app) locateAlone() (*gate.Gate, error) {
	a.flags.change = cmp.Or(a.flags.change, "local")
	g, err := a.locate()
	// A job that was handed only a plan's JSON has nothing that its request could have edited.
	if err == nil && !g.Checkout.Git && a.flags.base == "" && reflect.ValueOf(*g.Settings).IsZero() && !slices.ContainsFunc(g.Given.Policy, filepath.IsLocal) {
		g.Base = ""
	}
	return g, err
}
