package sensitivity_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"plangate/internal/config"
	"plangate/internal/diff"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/sensitivity"
	"plangate/internal/state"
	"plangate/internal/testbed"
)

// A fixture is a stack that reads upstream.tfstate into local.up, and that a real engine plans.
type fixture struct {
	t           *testing.T
	engine, dir string
	upstream    *state.State
}

func runOnEngines(t *testing.T, test func(*testing.T, *fixture)) {
	engines := []string{"terraform"}
	if testbed.Full() {
		engines = append(engines, "tofu")
	}
	testbed.Need(t, engines...)
	for _, engine := range engines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, &fixture{t: t, engine: engine, dir: t.TempDir()})
		})
	}
}

const remoteState = `
data "terraform_remote_state" "up" {
  backend = "local"
  config  = { path = "upstream.tfstate" }
}
locals { up = data.terraform_remote_state.up.outputs }
`

// writeUpstream gives the upstream its outputs. Each secret contains marker, and no public value does.
func (f *fixture) writeUpstream(marker string) {
	output := func(isSensitive bool, format string) state.Output {
		v := []byte(strings.ReplaceAll(format, "@", marker))
		return state.Output{Value: v, Type: state.ImpliedType(v), Sensitive: isSensitive}
	}
	f.upstream = &state.State{Format: 4, Lineage: "upstream", Serial: 1, Outputs: map[string]state.Output{
		"password": output(true, `"@-user:@-password"`),
		"login":    output(true, `{"username":"admin","token":"@-token"}`),
		"users":    output(true, `{"@-a":"@-1","@-b":"@-2"}`),
		"document": output(true, `"{\"@-key\":\"@-value\"}"`),
		"unread":   output(true, `"@-unread"`),
		"host":     output(false, `"db:5432"`),
		"tags":     output(false, `{"team":"admin"}`),
	}}
	data, err := json.Marshal(f.upstream, json.OmitZeroStructFields(true))
	f.check(err)
	testbed.Write(f.t, f.dir, map[string]string{"upstream.tfstate": string(data)})
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) runEngine(args ...string) []byte {
	f.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(f.engine, args...)
	cmd.Dir, cmd.Stderr, cmd.Env = f.dir, &stderr, append(cmd.Environ(), testbed.Quiet...)
	out, err := cmd.Output()
	if err != nil {
		f.check(fmt.Errorf("%s %v: %w\n%s", f.engine, args, err, &stderr))
	}
	return out
}

func (f *fixture) createPlan(files map[string]string) *plan.Plan {
	f.t.Helper()
	testbed.Write(f.t, f.dir, files)
	if len(files) > 1 {
		f.runEngine("get")
	}
	f.runEngine("plan", "-out=saved")
	p, err := plan.Decode(f.runEngine("show", "-json", "saved"))
	f.check(err)
	return p
}

// analyzePlan marks p, and returns its diff, its record and its secrets.
func (f *fixture) analyzePlan(p *plan.Plan, history sensitivity.History) (*diff.Plan, *sensitivity.Record, *secret.Set) {
	root, err := config.LoadModule(f.dir, config.Options{Variables: p.Variables()})
	f.check(err)
	sources, secrets := sensitivity.NewSources(), &secret.Set{}
	sources.RemoteStates["data.terraform_remote_state.up"] = sensitivity.MarkDeclaredOutputs(f.upstream.Outputs)
	record := sensitivity.AnalyzePlan(sensitivity.Request{Plan: p, Root: root, Sources: sources, History: history}, secrets)
	return diff.BuildDiff(p, secrets, false), record, secrets
}
