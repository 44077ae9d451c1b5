package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"plangate/internal/bundle"
	"plangate/internal/config"
	"plangate/internal/invocation"
	"plangate/internal/stack"
	"plangate/internal/state"
)

// stackCredentials are what the checkout and the running job give one stack for its reads of states.
type stackCredentials struct {
	// variables has the job's values of the job variables, and the planned values of the rest.
	variables  invocation.Variables
	declared   []invocation.DeclaredState
	encryption string // of the root module
	// isBackendPartial means that only Terragrunt can evaluate a setting of the backend.
	isBackendPartial bool
}

// resolveStackCredentials evaluates s for this job. planned is a plan of s, and may be empty.
// names are needed even if the root module cannot be read.
func resolveStackCredentials(s *stack.Stack, unit *config.Unit, planned *bundle.Details, names []string) (c stackCredentials, err error) {
	root, err := s.LoadModule(unit, nil, config.Options{RootOnly: true})
	if err != nil {
		return c, err
	}
	if names = slices.AppendSeq(slices.Clone(names), maps.Keys(planned.JobVariables)); root != nil {
		names, c.encryption = append(names, root.ListVariables()...), root.Encryption()
	}
	slices.Sort(names)
	if c.variables, err = s.PredictJobVariables(unit, planned.Args, slices.Compact(names), planned.Variables, planned.JobVariables); err != nil {
		return c, err
	}
	backend, _, err := s.Declared(unit)
	if err != nil {
		return c, err
	}
	if root, err = s.LoadModule(unit, c.variables, config.Options{}); err != nil {
		return c, err
	}
	// The settings of init and of a unit override those of the module.
	c.declared = append(invocation.ListDeclaredStates(root), invocation.DeclaredState{Location: backend})
	if unit != nil {
		generated, isGenerated := unit.Backend()
		c.isBackendPartial = isGenerated && !generated.Known
	}
	return c, nil
}

// renewLocation returns l, which the plan in planned recorded for the stack s, with this job's credentials.
func (g *Gate) renewLocation(ctx context.Context, s *stack.Stack, planned *bundle.Details, l state.Location) (state.Location, error) {
	names := l.ListEncryptionVariables()
	if len(l.ListCredentials())+len(names) == 0 && !invocation.HasReferences(l) {
		return l, nil
	}
	unit, err := s.Unit()
	if err != nil {
		return l, err
	}
	c, err := resolveStackCredentials(s, unit, planned, names)
	if err != nil {
		return l, fmt.Errorf("cannot determine this job's credentials for %s: %w", s.Name, err)
	}
	renewed := invocation.RenewLocation(l, planned.Variables, planned.JobVariables, c.variables, c.declared)
	isUnknown := func(name string) bool {
		assignment, isAssigned := c.variables.GetAssignment(name)
		return isAssigned && assignment.Value == nil
	}
	needsRender := len(renewed.MissingVariables) > 0 || slices.ContainsFunc(names, isUnknown) ||
		l.DataSource == "" && c.isBackendPartial && len(c.declared[len(c.declared)-1].Location.ListCredentials()) < len(l.ListCredentials())
	if unit == nil || !needsRender {
		return renewed, nil
	}
	key, err := json.Marshal([]any{s.Name, planned.Args, planned.JobVariables, planned.Variables, names}, json.Deterministic(true))
	if err != nil {
		return l, err
	}
	c, err = g.renderedCredentials.get(string(key), func() (stackCredentials, error) {
		if err := g.jobs([]*stack.Stack{s})[0].render(ctx, unit); err != nil {
			return c, fmt.Errorf("only Terragrunt can evaluate the credentials of %s, and %w", s.Name, err)
		}
		return resolveStackCredentials(s, unit, planned, names)
	})
	return invocation.RenewLocation(l, planned.Variables, planned.JobVariables, c.variables, c.declared), err
}

// renewBackend returns the location of the state of the stack that planned is a plan of, with this job's credentials.
func (g *Gate) renewBackend(ctx context.Context, name string, planned *bundle.Details) (state.Location, error) {
	backend := g.relocated(planned.Backend, planned.Setup)
	if len(backend.ListCredentials())+len(backend.ListEncryptionVariables()) == 0 {
		return backend, nil
	}
	s, err := g.Catalog.Lookup(ctx, name)
	if s == nil { // its code is deleted, or err says why it cannot be found
		return backend, err
	}
	return g.renewLocation(ctx, s, planned, backend)
}

// completeEncryption returns the location of a unit's state with the encryption settings and variables that
// the unit's files give. Terragrunt may fetch outputs in a directory that has neither the module nor the unit's var files.
func (g *Gate) completeEncryption(unitName string, l state.Location) state.Location {
	if l.Encryption == "" {
		l.Encryption = g.upstreamUnit(unitName).encryption
	}
	if names := l.ListEncryptionVariables(); len(names) > 0 {
		s := g.Catalog.In(g.Checkout.Abs(unitName))[0]
		if unit, err := s.Unit(); err == nil { // Terragrunt reports the error
			l.Variables = slices.Concat(l.Variables, s.PredictVariables(unit, "apply", nil, names).FormatEnv(names))
		}
	}
	return l
}
