package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"plangate/internal/checkout"
	"plangate/internal/engine"
)

// A Reader reads states. Local, S3 and HTTP states are read directly; any
// other, and the content of an encrypted one, through the engine.
type Reader struct {
	Checkout *checkout.Checkout
	// Units may be nil.
	Units Units
	// Command is the engine command whose env_vars a unit's reads use: "apply" in a job that applies, by default "plan".
	Command string

	// Each key covers the identity of the read.
	authResponses sync.Map // unit directory -> func() (authResponse, error)
	callers       sync.Map // digest of awsSettings -> func() (string, error)
	clients       sync.Map // digest of awsSettings -> func() (aws.Config, error)
	shared        sync.Map // computeCacheKey -> func() (*State, error)
}

// Access is what a read may use.
type Access struct {
	Env engine.Env
	// Engine is called only for a state that cannot be read directly.
	Engine func() (*engine.Engine, error)

	prepared bool   // Env is an engine's own, so Terragrunt has put its role's credentials there
	command  string // overrides Reader.Command
}

// OfJob returns the access with which Terragrunt fetches a dependency's outputs:
// the job's own, without what Terragrunt gave to the consumer.
func (a Access) OfJob() Access {
	if a.prepared {
		a.Env, a.prepared = engine.Ambient(), false
	}
	a.command = "output"
	return a
}

// Through returns the access that a working directory has.
func Through(w engine.Workdir) Access {
	return Access{Env: w.Env, Engine: func() (*engine.Engine, error) { return w.Engine, nil }, prepared: true}
}

// Own reads a state afresh. An encrypted one stays so: its version is in the clear.
func (r *Reader) Own(ctx context.Context, l Location, access Access) (*State, error) {
	access, err := r.prepare(ctx, l, access)
	if err != nil {
		return nil, err
	}
	return r.read(ctx, l, access, false)
}

// Upstream reads a state's outputs, once for all its consumers until Forget.
func (r *Reader) Upstream(ctx context.Context, l Location, access Access) (*State, error) {
	access, err := r.prepare(ctx, l, access)
	if err != nil {
		return nil, err
	}
	return once(&r.shared, r.computeCacheKey(ctx, l, access), func() (*State, error) {
		s, err := r.read(ctx, l, access, true)
		if err == nil {
			s.compressResources()
		}
		return s, err
	})
}

// Forget drops what Upstream has read, and the auth providers' credentials, which expire.
func (r *Reader) Forget() {
	r.shared.Clear()
	r.authResponses.Clear()
}

// once calls load once for each key, and again only if it failed.
func once[T any](cache *sync.Map, key any, load func() (T, error)) (T, error) {
	entry, _ := cache.LoadOrStore(key, sync.OnceValues(load))
	v, err := entry.(func() (T, error))()
	if err != nil {
		cache.Delete(key)
	}
	return v, err
}

func (r *Reader) read(ctx context.Context, l Location, access Access, decrypt bool) (*State, error) {
	access.Env = l.environment(access.Env)
	if l.Backend == Parameters {
		s, err := r.readParameters(ctx, l, access)
		return s, l.explainMissingVariables(err)
	}
	data, err := r.readBytes(ctx, l, access)
	var s *State
	if err == nil {
		s, err = Parse(data)
	}
	if err == nil && decrypt && s.Encrypted != nil {
		s, err = r.decrypt(ctx, l, data, access)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read state %s: %w", l.Address(access.Env), l.explainMissingVariables(err))
	}
	return s, nil
}

func (r *Reader) readBytes(ctx context.Context, l Location, access Access) ([]byte, error) {
	switch l.Backend {
	case "local":
		return readFile(r.Checkout.Abs(l.File()))
	case "s3":
		return r.readS3(ctx, l, access)
	case "http":
		return readHTTP(ctx, l, access.Env)
	}
	return r.pull(ctx, l, access)
}

// ReadPlaintext reads a state afresh, and returns it decrypted, with the content of its file.
func (r *Reader) ReadPlaintext(ctx context.Context, l Location, access Access) (s *State, data []byte, err error) {
	if access, err = r.prepare(ctx, l, access); err != nil {
		return nil, nil, err
	}
	access.Env = l.environment(access.Env)
	if data, err = r.readBytes(ctx, l, access); err == nil {
		s, err = Parse(data)
	}
	if err == nil && s.Encrypted != nil {
		if data, err = decryptFile(ctx, l, data, access); err == nil {
			s, err = Parse(data)
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read state %s: %w", l.Address(access.Env), err)
	}
	return s, data, nil
}

func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > MaxSize {
		return nil, errTooLarge
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%w; make it a readable file", errors.Unwrap(err))
	}
	return data, nil
}
