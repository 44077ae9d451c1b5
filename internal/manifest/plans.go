package manifest

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"plangate/internal/change"
	"plangate/internal/seal"
	"plangate/internal/store"
)

// The objects of one plan, in the order of writing.
const (
	startKind    = "start.json"
	bundleKind   = "bundle.age"
	manifestKind = "manifest.json"
)

// Plans are the stored plans of one change.
type Plans struct {
	Store      store.Store
	Key        *seal.Key
	Repository string
	Change     string
}

func (p Plans) series(stack string) store.Series {
	return store.Series{Store: p.Store, Dir: change.Dir(p.Change) + "/" + store.Segment(stack)}
}

// Begin takes the next number for a plan of the stack. From now on older plans
// are superseded, whether or not this one is finished.
func (p Plans) Begin(ctx context.Context, stack string) (int, error) {
	return p.series(stack).Next(ctx, func(number int) error { return p.Take(ctx, stack, number) })
}

// Take is Begin for one number. If that is taken the error is store.ErrExists.
func (p Plans) Take(ctx context.Context, stack string, number int) error {
	return p.Store.Create(ctx, p.series(stack).Key(number, startKind), fmt.Appendf(nil, `{"format":1,"run":%q}`, rand.Text()))
}

// Finish signs and stores the plan that Begin numbered.
func (p Plans) Finish(ctx context.Context, m *Manifest, bundle []byte) error {
	m.Repository, m.Change, m.Bundle = p.Repository, p.Change, seal.SHA256(bundle)
	m.Finished = time.Now().UTC()
	subject := seal.About("plan.tfplan", m.Plan)
	if m.Plan == "" {
		subject = seal.About(bundleKind, m.Bundle)
	}
	envelope, err := p.Key.Sign(ctx, Type, subject, m)
	if err != nil {
		return err
	}
	series := p.series(m.Stack)
	if err := p.Store.Create(ctx, series.Key(m.Number, bundleKind), bundle); err != nil {
		return err
	}
	return p.Store.Create(ctx, series.Key(m.Number, manifestKind), envelope)
}

// A Stored plan has been verified, from its signature down to its bundle's digest.
type Stored struct {
	Manifest
	Envelope []byte
	Sealed   []byte // the bundle
}

// Missing is the error for a stack with no plan to apply.
type Missing string

func (m Missing) Error() string { return string(m) }

// Latest returns the stack's newest plan. If there is none the error is
// Missing, and if it cannot be believed, seal.Untrusted.
func (p Plans) Latest(ctx context.Context, stack string) (*Stored, error) {
	series := p.series(stack)
	keys, number, err := series.Since(ctx, 0)
	switch {
	case err != nil:
		return nil, err
	case number == 0:
		return nil, Missing(fmt.Sprintf("no plan is stored for this stack in change %q", p.Change))
	case !keys[series.Key(number, manifestKind)]:
		return nil, Missing("the newest run of plan failed or is still running, and it supersedes older plans")
	case !keys[series.Key(number, bundleKind)]:
		return nil, seal.Untrusted("its bundle is missing")
	}
	return p.Load(ctx, stack, number)
}

// Load returns the stack's plan of that number. If it fails verification the error is seal.Untrusted.
func (p Plans) Load(ctx context.Context, stack string, number int) (*Stored, error) {
	s, series := &Stored{}, p.series(stack)
	var group errgroup.Group
	group.Go(func() (err error) {
		s.Envelope, err = p.Store.Get(ctx, series.Key(number, manifestKind))
		return err
	})
	group.Go(func() (err error) {
		s.Sealed, err = p.Store.Get(ctx, series.Key(number, bundleKind))
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := p.verifyManifest(s.Envelope, stack, number, &s.Manifest); err != nil {
		return nil, err
	}
	if seal.SHA256(s.Sealed) != s.Bundle {
		return nil, seal.Untrusted("its bundle does not match the signed digest")
	}
	return s, nil
}

// verifyManifest decodes envelope into m, and checks that it was signed as that plan of that stack.
func (p Plans) verifyManifest(envelope []byte, stack string, number int, m *Manifest) error {
	switch err := p.Key.Verify(envelope, Type, m); {
	case err != nil:
		return err
	case m.Stack != stack || m.Change != p.Change || m.Number != number:
		return seal.Untrusted(fmt.Sprintf("it was signed as plan %d of stack %q in change %q", m.Number, m.Stack, m.Change))
	case !change.SameRepository(m.Repository, p.Repository):
		return seal.Untrusted(fmt.Sprintf("it was made in repository %q, and each repository needs a store of its own", m.Repository))
	}
	return nil
}
