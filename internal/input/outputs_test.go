package input

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"plangate/internal/config"
	"plangate/internal/state"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

func TestAnswersOmitUnevaluatedOutputs(t *testing.T) {
	dir := t.TempDir()
	testbed.Write(t, dir, map[string]string{"terragrunt.hcl": `
dependency "db" {
  config_path  = "../db"
  mock_outputs = { mocked = "mock" }
}
inputs = { host = true ? dependency.db.outputs.host : dependency.db.outputs.standby }
`})
	unit, err := config.LoadUnit(dir, dir)
	if err != nil {
		t.Fatal(err)
	}
	outputs := map[string]state.Output{}
	for _, name := range []string{"host", "standby", "mocked", "unread"} {
		outputs[name] = state.Output{Value: value.String(name + "-value"), Type: value.String("string")}
	}
	data, err := json.Marshal(Answers{"db": outputs}.OmitUnevaluated(unit, func(*config.Dependency) string { return "db" }))
	var stored Answers
	if err := errors.Join(err, json.Unmarshal(data, &stored)); err != nil || strings.Contains(string(data), "unread-value") || strings.Count(string(data), "-value") != 3 {
		t.Fatalf("the stored answers are %s: %v", data, err)
	}
	for expected, readError := range map[string]error{"unread-value": nil, "": errors.New("access denied")} {
		restored := restoreOmitted(stored["db"], func() (*state.State, error) { return &state.State{Outputs: outputs}, readError })
		if actual := restored["unread"].Value; actual == nil || value.Text(actual) != expected {
			t.Errorf("with the read error %v, the restored output is %s; expected %q", readError, actual, expected)
		}
	}
}
