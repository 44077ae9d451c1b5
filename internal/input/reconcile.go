package input

import (
	"fmt"
	"maps"
	"slices"

	"plangate/internal/config"
	"plangate/internal/state"
	"plangate/internal/value"
)

// A dependencyRead is one Terragrunt dependency in one plan.
type dependencyRead struct {
	dependency *config.Dependency
	upstream   Upstream
	actual     *state.State // empty if it was not fetched
	given      value.Map    // the outputs that the model says the plan was given, mocks included
}

// predictMocks sets the given outputs of each read.
func predictMocks(reads []dependencyRead) {
	for i, read := range reads {
		d := read.dependency
		reads[i].given = withMocks(d, read.actual.Values())
		// Without a merge strategy, the mocks of an explicit stack are used only while none of its units has outputs.
		if d.Member != "" && (d.Strategy == "" || d.Strategy == "no_merge") && slices.ContainsFunc(reads, func(other dependencyRead) bool {
			return other.dependency.StackDir == d.StackDir && other.dependency.Name == d.Name && len(other.actual.Outputs) > 0
		}) {
			reads[i].given = read.actual.Values()
		}
	}
}

// reconcileReads fills in the inputs of each read, and corrects them by what run shows:
//
//   - An output is Mocked if the run is possible only with another value for it than the upstream's.
//   - If a variable differs whatever the outputs are, the model may lack a use, so uses becomes Unsure.
//   - Any other difference in a variable that the plan uses is an error.
func reconcileReads(reads []dependencyRead, unit *config.Unit, uses *config.Uses, run config.ObservedRun) error {
	if len(reads) == 0 {
		return nil
	}
	outputs := listRealOutputs(reads)
	mismatches := unit.FindMismatches(outputs, run)
	var independent map[config.Mismatch]bool
	if len(mismatches) > 0 {
		independent = unit.FindMismatches(nil, run)
	}
	for mismatch := range independent {
		uses.Unsure = uses.Unsure || mismatch.Variable != "" && uses.Variable(mismatch.Variable)
	}
	for i := range reads {
		read := &reads[i]
		read.upstream.consume(uses.Dependency(read.dependency), read.actual.Values(), read.given, read.actual.Outputs)
		if err := read.markMocksOfEmptyUpstream(); err != nil {
			return err
		}
	}

	// A mock fills an absent output or adds to a map. The absent ones come first, so that a map beside one is not taken for a mock.
	for _, status := range []Status{Absent, Real} {
		for _, read := range reads {
			given, isGiven := outputs[read.dependency]
			for i, in := range read.upstream.Inputs {
				if len(mismatches) == 0 || !isGiven || in.Status != status || status == Real && in.Value.Kind() != '{' {
					continue
				}
				outputs[read.dependency] = maps.Clone(given)
				outputs[read.dependency][in.Output] = state.Output{}
				if remaining := unit.FindMismatches(outputs, run); isSubset(mismatches, remaining) {
					outputs[read.dependency] = given
				} else {
					read.upstream.Inputs[i].Status, mismatches, given = Mocked, remaining, outputs[read.dependency]
				}
			}
		}
	}

	var variables []string
	for mismatch := range mismatches {
		if mismatch.Variable != "" && uses.Variable(mismatch.Variable) && !independent[mismatch] {
			variables = append(variables, mismatch.Variable)
		}
	}
	if variables != nil {
		return fmt.Errorf("terragrunt gave variable %q another value than the unit's inputs have with the real outputs of its dependencies, so its origin cannot be recorded; "+
			"compare the unit's files with the output of terragrunt render, and set the variable in one file only", slices.Min(variables))
	}
	return nil
}

// listRealOutputs returns the outputs of each fetched dependency. Those that a predicted mock affects are unknown.
func listRealOutputs(reads []dependencyRead) config.DependencyOutputs {
	outputs := config.DependencyOutputs{}
	for _, read := range reads {
		if read.upstream.Location == nil && read.dependency.Member == "" {
			continue
		}
		outputs[read.dependency] = map[string]state.Output{}
		for name, given := range read.given {
			output := read.actual.Outputs[name]
			if !value.Equal(output.Value, given) {
				output = state.Output{}
			}
			outputs[read.dependency][name] = output
		}
	}
	return outputs
}

// markMocksOfEmptyUpstream handles a unit without outputs for which the model has no mocks.
// Terragrunt fails on such a dependency, so a plan that ran was given mocks.
func (r *dependencyRead) markMocksOfEmptyUpstream() error {
	u := &r.upstream
	if u.Location == nil || len(r.actual.Outputs) > 0 || r.dependency.Mocks != nil || r.dependency.Member != "" {
		return nil
	}
	if u.Whole {
		return fmt.Errorf("upstream %s has no outputs, so terragrunt gave dependency %q mocks that plangate did not find in the unit's files; apply %[1]s first", u.Name, u.Label)
	}
	for i := range u.Inputs {
		u.Inputs[i].Status = Mocked
	}
	return nil
}

func isSubset(subset, superset map[config.Mismatch]bool) bool {
	for mismatch := range subset {
		if !superset[mismatch] {
			return false
		}
	}
	return true
}
