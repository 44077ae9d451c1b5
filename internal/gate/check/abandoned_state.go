package check

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/config"
	"plangate/internal/plan"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/value"
)

// ListInitialCreations returns the addresses that changes create. It returns nil
// if any change acts on an object in the state, since that state is then not empty.
func ListInitialCreations(changes []plan.Change) (addresses []string) {
	for _, c := range changes {
		switch c.Action {
		case plan.Create:
			addresses = append(addresses, c.Address)
		case plan.Update, plan.Replace, plan.Delete, plan.Forget, plan.Move:
			return nil
		default:
		}
	}
	return addresses
}

// A FormerState is a state that a stack's earlier code used, other than its current state.
type FormerState struct {
	Location  state.Location
	Addresses []string // of its managed resources
	Err       error    // why it could not be located or read
	IsLikely  bool     // the earlier code is this stack's, not that of a deleted stack with little in common
}

// FindAbandonedState returns the first of formerStates that holds any of the created addresses, with those addresses.
// If none does, it returns the first that is likely the stack's and could not be read, or else nil.
func FindAbandonedState(created []string, formerStates []FormerState) (abandoned *FormerState, duplicates []string) {
	for i, former := range formerStates {
		held := map[string]bool{}
		for _, address := range former.Addresses {
			held[normalizeAddress(address)] = true
		}
		duplicates = slices.DeleteFunc(slices.Clone(created), func(address string) bool { return !held[normalizeAddress(address)] })
		if len(duplicates) > 0 {
			return &formerStates[i], duplicates
		}
		if abandoned == nil && former.Err != nil && former.IsLikely {
			abandoned = &formerStates[i]
		}
	}
	return abandoned, nil
}

// normalizeAddress makes an address independent of count being added or removed, which the engine treats as a move.
func normalizeAddress(address string) string { return strings.TrimSuffix(address, "[0]") }

// ResolveFormerLocation returns where a job in this environment would have kept the state under the earlier code.
// before and after are both evaluated in this environment, and current is where after has led. Settings that the two
// declare alike keep their current values. isLocated is false if a changed setting has a part that only a run can tell.
func ResolveFormerLocation(before, after stack.Declaration, current state.Location) (former state.Location, isLocated bool) {
	if before.Location.Backend == "" || after.Location.Backend == "" {
		return current, true
	}
	former = current
	former.Backend, former.Config = before.Location.Backend, value.Map{}
	var afterSettings value.Map
	if former.Backend == current.Backend {
		maps.Copy(former.Config, current.Config)
		afterSettings = after.Location.Config
	}
	maps.DeleteFunc(former.Config, func(name string, _ jsontext.Value) bool {
		return afterSettings[name] != nil && before.Location.Config[name] == nil
	})
	for name, setting := range before.Location.Config {
		if value.Equal(setting, afterSettings[name]) {
			continue
		}
		former.Config[name] = setting
		if parts := strings.Split(value.Text(setting), config.Gap); len(parts) > 1 {
			unknowns, _ := matchPattern(value.Text(afterSettings[name]), current.GetSetting(name))
			if len(unknowns) != len(parts)-1 {
				return former, false
			}
			for i, unknown := range unknowns {
				parts[i] += unknown
			}
			former.Config[name] = value.String(strings.Join(parts, ""))
		}
	}
	if before.PinsWorkspace || after.PinsWorkspace {
		former.Workspace = before.Location.Workspace
	}
	// A unit that has not moved resolves a relative path in the same cache directory.
	if former.Backend == "local" && (!before.Terragrunt || before.Location.Dir != after.Location.Dir) {
		former.Dir = before.Location.Dir
	}
	if !former.Complete(former) { // init was given the rest, so the code did not select the state
		return current, true
	}
	return former, true
}

// addressSettings are the backend settings that select a state.
var addressSettings = slices.Concat(state.Identifying, []string{"workspace_key_prefix", "workspace_dir", "endpoint", "endpoints.s3", "conn_str"})

// ResolveLastAppliedLocation is ResolveFormerLocation where only the location of the last apply is known, not its code.
// That apply may have run in another environment, so a difference counts only if code, which is the
// stack's declaration for any environment, rules out the applied value.
func ResolveLastAppliedLocation(applied state.Location, code stack.Declaration, current state.Location) state.Location {
	if code.Location.Backend == "" {
		return current
	}
	former := applied
	if !code.PinsWorkspace {
		former.Workspace = current.Workspace
	}
	if former.Backend != "local" || code.Terragrunt && current.Backend == "local" {
		former.Dir = current.Dir
	}
	if applied.Backend != current.Backend {
		return former
	}
	former.Config, former.Env = value.Map{}, current.Env
	maps.Copy(former.Config, current.Config)
	for _, name := range addressSettings {
		if isChangedByCode(code.Location.GetSetting(name), applied.GetSetting(name), current.GetSetting(name)) {
			block, _, _ := strings.Cut(name, ".")
			if former.Config[block] = applied.Config[block]; applied.Config[block] == nil {
				delete(former.Config, block)
			}
		}
	}
	return former
}

// isChangedByCode reports whether a setting went from applied to current because the code now declares pattern.
func isChangedByCode(pattern, applied, current string) bool {
	unknowns, fitsCurrent := matchPattern(pattern, current) // if it does not, init overrides the code
	_, fitsApplied := matchPattern(pattern, applied)
	isOtherEnvironment := slices.ContainsFunc(unknowns, func(unknown string) bool { return !strings.Contains(applied, unknown) })
	return fitsCurrent && !fitsApplied && !isOtherEnvironment
}

// matchPattern returns the text that stands for each config.Gap in pattern, and whether text matches.
func matchPattern(pattern, text string) (unknowns []string, matches bool) {
	expression := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")), regexp.QuoteMeta(config.Gap), "(.*)")
	groups := regexp.MustCompile("(?s)^" + expression + "$").FindStringSubmatch(text)
	if groups == nil {
		return nil, false
	}
	return groups[1:], true
}
