package invocation

import (
	"fmt"
	"slices"
	"strings"

	"plangate/internal/engine"
	"plangate/internal/value"
)

// A JobVariable is a variable whose value each job supplies itself: an ephemeral one, or one that holds a
// state's credential. It records where the plan's value came from, and never that value.
type JobVariable struct {
	Source Source `json:"source"`
	// Overridden are the sources whose other values lost to Source. A later job must not fall back to them.
	Overridden []Source `json:"overridden,omitempty"`
}

// JobVariables are by name.
type JobVariables map[string]JobVariable

// DescribeJobVariables returns the records of those of names that have an assignment.
func (v Variables) DescribeJobVariables(names []string) JobVariables {
	records := JobVariables{}
	for _, name := range names {
		effective, isAssigned := v.GetAssignment(name)
		if !isAssigned {
			continue
		}
		record := JobVariable{Source: effective.Source}
		for _, other := range v[name] {
			// A job's own TF_VAR_ variable is how it supplies a value that was not stored.
			if other.Source.Kind != Environment && !value.Equal(other.Value, effective.Value) {
				record.Overridden = append(record.Overridden, other.Source)
			}
		}
		records[name] = record
	}
	return records
}

// SelectAssignment returns the running job's assignment of a variable: the effective one of the first
// of candidates that has any, not counting those that were overridden in the plan.
func (j JobVariable) SelectAssignment(name string, candidates ...Variables) (Assignment, bool) {
	for _, variables := range candidates {
		assignments := slices.Clone(variables[name])
		for _, overridden := range j.Overridden {
			// -var arguments are indistinguishable, so each record removes only the weakest.
			if index := slices.IndexFunc(assignments, func(a Assignment) bool { return a.Source == overridden }); index >= 0 {
				assignments = slices.Delete(assignments, index, index+1)
			}
		}
		if len(assignments) > 0 {
			return assignments[len(assignments)-1], true
		}
	}
	return Assignment{}, false
}

// ReadSourceFiles returns what the var files that supplied the plan now assign, in the working directory of i.
func (j JobVariables) ReadSourceFiles(i Invocation) (Variables, error) {
	variables := Variables{}
	for name, record := range j {
		if record.Source.Kind != VarFile {
			continue
		}
		assigned, path := Variables{}, record.Source.File
		if record.Source.InCheckout {
			path = record.Source.ResolvePath(i.Root, "")
		}
		if err := i.addFile(assigned, path); err != nil {
			return nil, err
		}
		variables[name] = assigned[name]
	}
	return variables, nil
}

// RemoveAssignments returns args, one word each, without the -var options of the job variables and of otherNames.
func (j JobVariables) RemoveAssignments(args engine.Args, otherNames []string) (kept engine.Args) {
	for _, option := range args.Options() {
		name, _, _ := strings.Cut(option.Value, "=")
		if _, isJobVariable := j[name]; option.Name != "var" || !isJobVariable && !slices.Contains(otherNames, name) {
			kept = append(kept, option.String())
		}
	}
	return kept
}

// NewMissingError returns the error for a job that has no value for the variable.
func (j JobVariable) NewMissingError(name string) error {
	return fmt.Errorf("variable %q is ephemeral or holds a credential, so each job supplies it; the plan took it from %s, and this job has no such value; set %s%[1]s",
		name, j.Source, EnvPrefix)
}
