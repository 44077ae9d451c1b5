package input

import (
	"context"
	"maps"
	"slices"
	"sync"

	"plangate/internal/config"
	"plangate/internal/state"
	"plangate/internal/value"
)

// An UpstreamState is a state, or a selection of SSM parameters, as it is now.
type UpstreamState struct {
	Location state.Location
	Writers  []string     // as in Upstream
	State    *state.State // nil if it cannot be read
}

// ReadUpstreamState returns the state that a terraform_remote_state instance reads. address may be empty.
// A failure leaves State nil, and is reported by Trace if the plan uses that state.
func (r Reads) ReadUpstreamState(ctx context.Context, read state.RemoteRead, address string) UpstreamState {
	found := UpstreamState{Location: r.location(read, label(address))}
	if u, err := r.upstream(found.Location, ""); err == nil {
		found.Writers = u.Writers
	}
	if now, err := r.Reader.Upstream(ctx, found.Location, r.Access); err == nil {
		found.State = now
	}
	return found
}

// GetUpstreamState returns the state that Terragrunt fetched for the unit of that name, or false if it fetched none.
func (f *Fetches) GetUpstreamState(unit string) (UpstreamState, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	got := f.seen[unit]
	if got == nil {
		return UpstreamState{}, false
	}
	return UpstreamState{got.location, f.Stacks(unit), got.state}, true
}

// GetUpstreamState returns the state that v was read from.
func (v Variable) GetUpstreamState() UpstreamState {
	return UpstreamState{*v.From.Location, v.From.Writers, v.Now}
}

// OmitUnevaluated returns the answers with an empty Output for each real one that the evaluation of unit does not refer to.
// getUnitName returns the key of a dependency's answer. Fetches.Answer fills the omitted outputs in again.
func (a Answers) OmitUnevaluated(unit *config.Unit, getUnitName func(*config.Dependency) string) Answers {
	uses := unit.TraceEvaluated()
	isKept := map[[2]string]bool{} // by unit and output; an empty output stands for all
	for _, d := range unit.Dependencies() {
		for _, use := range uses.Dependency(d) {
			isKept[[2]string{getUnitName(d), append(slices.Clip(use), "")[0]}] = true
		}
		for name := range d.Mocks {
			isKept[[2]string{getUnitName(d), name}] = true
		}
	}
	reduced := Answers{}
	for upstream, outputs := range a {
		reduced[upstream] = map[string]state.Output{}
		for name, output := range outputs {
			if !isKept[[2]string{upstream, name}] && !isKept[[2]string{upstream, ""}] {
				output = state.Output{}
			}
			reduced[upstream][name] = output
		}
	}
	return reduced
}

func isOmitted(output state.Output) bool { return len(output.Type) == 0 || output.Type.Kind() == 'n' }

// restoreOmitted returns outputs with a value for each that OmitUnevaluated has emptied. That is the present one, since
// Terragrunt can need it to evaluate another upstream. The unit does not refer to it, so an empty string stands in if there is none.
func restoreOmitted(outputs map[string]state.Output, readState func() (*state.State, error)) map[string]state.Output {
	restored, readOnce := maps.Clone(outputs), sync.OnceValues(readState)
	for name, output := range outputs {
		if !isOmitted(output) {
			continue
		}
		restored[name] = state.Output{Value: value.String(""), Type: value.String("string")}
		if present, err := readOnce(); err == nil && present.Outputs[name].Value != nil {
			restored[name] = present.Outputs[name]
		}
	}
	return restored
}
