package input

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/state"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

// TestReconcileReads gives runs that the unit's files do not predict, as a Terragrunt with other rules would produce.
func TestReconcileReads(t *testing.T) {
	const (
		outputs  = `{"id": "real", "tags": {"a": "1"}}`
		generate = "generate \"g\" {\n path = \"g.txt\"\n contents = \"id = ${try(OUTPUTS.added, \"fallback\")}\"\n}"
	)
	for name, c := range map[string]struct{ unit, outputs, variable, generated, expected string }{
		"real":                 {`inputs = { x = OUTPUTS.id }`, outputs, "real", "", "id=real"},
		"fallback":             {`inputs = { x = try(OUTPUTS.added, "fallback") }`, outputs, "fallback", "", "added=absent"},
		"mock for a fallback":  {`inputs = { x = try(OUTPUTS.added, "fallback") }`, outputs, "MOCK", "", "added=mocked"},
		"mock beside a map":    {`inputs = { x = "${OUTPUTS.tags.a}-${OUTPUTS.added}" }`, outputs, "1-MOCK", "", "added=mocked tags=real"},
		"mock in a command":    {`inputs = { x = run_cmd("echo", OUTPUTS.added) }`, outputs, "MOCK", "", "added=mocked"},
		"mock in a map":        {`inputs = { x = OUTPUTS.tags }`, outputs, `{"a": "1", "b": "MOCK"}`, "", "tags=mocked"},
		"mock as an input":     {`inputs = OUTPUTS`, outputs, "MOCK", "", "x=mocked"},
		"generated fallback":   {generate, outputs, "", "# signature\nid   = fallback", "added=absent"},
		"generated mock":       {generate, outputs, "", "id = MOCK", "added=mocked"},
		"empty upstream":       {`inputs = { x = try(OUTPUTS.id, "MOCK") }`, `{}`, "MOCK", "", "id=mocked"},
		"whole empty upstream": {`inputs = { x = OUTPUTS }`, `{}`, `{"id": "MOCK"}`, "", "has no outputs"},
		"other value":          {`inputs = { x = OUTPUTS.id }`, outputs, "other", "", `variable "x" another value`},
		"unpredicted use":      {`inputs = { x = "literal" }`, outputs, "real", "", "id=real tags=real"},
		"unknown function":     {`inputs = { x = sha1(OUTPUTS.id) }`, outputs, "digest", "", "id=real"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			directory := filepath.Join(root, "app")
			testbed.Write(t, directory, map[string]string{
				"terragrunt.hcl": "dependency \"vpc\" { config_path = \"../vpc\" }\n" + strings.ReplaceAll(c.unit, "OUTPUTS", "dependency.vpc.outputs"),
				"main.tf":        "variable \"x\" {}\noutput \"x\" { value = var.x }",
				"g.txt":          c.generated,
			})
			unit, unitErr := config.LoadUnit(directory, root)
			module, moduleErr := config.LoadModule(directory, config.Options{})
			if unitErr != nil || moduleErr != nil {
				t.Fatal(unitErr, moduleErr)
			}
			actual := &state.State{Outputs: map[string]state.Output{}}
			for name, v := range value.Members([]byte(c.outputs)) {
				actual.Outputs[name] = state.Output{Value: v, Type: state.ImpliedType(v)}
			}
			run := config.ObservedRun{Dir: directory, Env: engine.Env{"HOME=/"}}
			if c.variable != "" {
				run.Env = run.Env.With("TF_VAR_x", c.variable)
			}
			reads := []dependencyRead{{dependency: unit.Dependencies()[0], upstream: Upstream{Location: &state.Location{}}, actual: actual}}
			predictMocks(reads)
			if err := reconcileReads(reads, unit, config.Trace(module, unit, config.Run{}), run); err != nil {
				if !strings.Contains(err.Error(), c.expected) {
					t.Errorf("error is %q, expected %q", err, c.expected)
				}
				return
			}
			var statuses []string
			for _, in := range reads[0].upstream.Inputs {
				statuses = append(statuses, fmt.Sprintf("%s=%s", in.Output, in.Status))
			}
			if text := strings.Join(statuses, " "); text != c.expected {
				t.Errorf("inputs are %q, expected %q", text, c.expected)
			}
		})
	}
}
