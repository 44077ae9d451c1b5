package bundle

import (
	"slices"

	"plangate/internal/allowance"
	"plangate/internal/engine"
	"plangate/internal/input"
	"plangate/internal/invocation"
	"plangate/internal/plan"
	"plangate/internal/preview"
	"plangate/internal/review"
	"plangate/internal/secret"
	"plangate/internal/sensitivity"
	"plangate/internal/source"
	"plangate/internal/state"
	"plangate/internal/value"
)

// Format is the version of the bundle's layout and of Details.
const Format = 1

// Details is all that check and apply need to know of a plan and that may not be stored in the clear.
type Details struct {
	Format int `json:"format"`

	Summary    plan.Summary          `json:"summary"`          // unmasked
	Idle       bool                  `json:"idle"`             // applying it would change nothing
	Unshown    bool                  `json:"unshown,omitzero"` // only in plans of the first release: there is no plan.json
	Args       engine.Args           `json:"args"`             // the user's, less ephemeral variables
	Variables  value.Map             `json:"variables"`
	Allowances []allowance.Allowance `json:"allowances"`
	Secrets    []string              `json:"secrets"`
	Base       string                `json:"base,omitempty"` // the commit whose rules judged it, in a request

	Backend   state.Location   `json:"backend"`
	State     state.Version    `json:"state"`
	Upstreams []input.Upstream `json:"upstreams"`
	Source    source.Record    `json:"source"`
	Setup     Setup            `json:"setup"`

	// EnvironmentVariables are, by name, the root variables that TF_VAR_ set, less the job variables.
	EnvironmentVariables map[string]string `json:"environment_variables,omitempty"`
	// EnvironmentArgs are the -var and -var-file options of TF_CLI_ARGS and TF_CLI_ARGS_plan.
	EnvironmentArgs engine.Args `json:"environment_args,omitempty"`
	// JobVariables are those that each job supplies itself. No other field has a -var for them.
	JobVariables invocation.JobVariables `json:"job_variables,omitempty"`

	// STS is where to ask for the account that the manifest names.
	STS state.STS `json:"sts,omitzero"`

	Futures    []plan.Future    `json:"futures,omitempty"`
	Preview    *preview.Preview `json:"preview,omitempty"`
	Stage      *Stage           `json:"stage,omitempty"`
	Unreviewed []review.Excess  `json:"unreviewed,omitempty"`

	// Anchors are the paths into the plan's checkout that its resources were given.
	Anchors []string `json:"anchors,omitempty"`
	OwnPath bool     `json:"own_path,omitzero"` // the engine will work them out again

	// SharesFiles means that files from outside the stack's directory travel with it.
	SharesFiles bool `json:"shares_files,omitzero"`

	// Sensitivity is nil in a plan of an earlier release.
	Sensitivity      *sensitivity.Record `json:"sensitivity,omitzero"`
	SensitiveMapKeys []string            `json:"sensitive_map_keys,omitempty"`
	SensitiveKeys    []secret.Key        `json:"sensitive_keys,omitempty"`

	Answers  input.Answers `json:"answers,omitempty"`
	Download *Download     `json:"download,omitempty"`
}

// A Stage is the part of a stack that can be planned before a count or for_each is known.
type Stage struct {
	Later   []string `json:"later"` // the blocks that wait for it
	Targets []string `json:"targets"`
	Cause   string   `json:"cause"` // the engine's error
}

// Repeats reports whether a stage is no further on than an earlier one.
func (s *Stage) Repeats(earlier *Stage) bool {
	return slices.Equal(s.Later, earlier.Later) && !slices.ContainsFunc(s.Targets, func(target string) bool {
		_, found := slices.BinarySearch(earlier.Targets, target)
		return !found
	})
}

// Setup is what the plan's checkout and environment said before anything ran.
type Setup struct {
	Root      string   `json:"root"`
	Dir       string   `json:"dir"`
	Workspace string   `json:"workspace"`
	VarFiles  []string `json:"var_files"`
	Server    string   `json:"server"` // the backend's unmasked address
	// Declared means that the source alone gave the real backend, so check may go by it.
	Declared bool `json:"declared"`
}

// A Download describes the directory into which Terragrunt put the unit's source.
type Download struct {
	Workdir string   `json:"workdir"`         // relative to it
	Files   []string `json:"files,omitempty"` // all of them, if the source is remote
}
