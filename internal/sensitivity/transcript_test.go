package sensitivity_test

import (
	"strings"
	"testing"

	"plangate/internal/marked"
	"plangate/internal/sensitivity"
)

func TestApplyFilter(t *testing.T) {
	const (
		location  = "Error: local-exec provisioner error\n\n  with t.withheld[\"a\"],\n  on main.tf line 1:\n\n"
		stateLost = "Error: Failed to save state\n\nDetail.\n"
	)
	record := &sensitivity.Record{WithheldProvisioners: []string{"t.withheld"}, Outputs: map[string]*marked.Value{"url": {}}, CreatesSecrets: true}
	for name, c := range map[string]struct {
		stdout, stderr     string
		lacksState         bool
		streamed, finished string
	}{
		"progress streams": {stdout: "t.a: Creating...\nt.a (local-exec): Error: text\n", streamed: "t.a: Creating...\nt.a (local-exec): Error: text\n"},
		"early warning":    {stdout: "Warning: w\n\nt.a: Creating...\n", streamed: "Warning: w\n\nt.a: Creating...\n"},
		"final warning":    {stdout: "t.a: Creating...\nWarning: w\n", streamed: "t.a: Creating...\n", finished: "Warning: w\n"},
		"withheld provisioner": {
			stdout:   "t.withheld[0] (local-exec): one\nt.withheld[0] (local-exec): two\n",
			streamed: "t.withheld[0] (local-exec): (output withheld: it can contain a sensitive value)\n",
		},
		"withheld command": {
			stderr:   location + "Error running command 'x': exit\nstatus 3. Output: one\nError: two\n\n" + stateLost,
			finished: location + "Error running command (sensitive): exit status 3. Its output is withheld: it can contain a sensitive value.\n\n" + stateLost,
		},
		"unreadable state": {
			stderr: "Error: e\n\n  with t.a,\n\nDetail.\n" + stateLost, lacksState: true,
			finished: "Error: e\n\n  with t.a,\n\nThe detail is withheld: the state could not be read, so the sensitive values that the apply created are not known.\n\n" + stateLost,
		},
		"outputs": {
			stdout:   "Outputs:\n\nurl = <<EOT\nhost = one\nt.a: Creating two\nEOT\nzone = {\n  \"a\" = 1\n}\n",
			finished: "Outputs:\n\nurl = <sensitive>\nzone = {\n  \"a\" = 1\n}\n",
		},
	} {
		var out strings.Builder
		filter := sensitivity.NewApplyFilter(&out, record)
		for _, b := range []byte(c.stdout) {
			_, _ = filter.Write([]byte{b})
		}
		streamed := out.String()
		out.Reset()
		if err := filter.Finish(c.stderr, !c.lacksState); err != nil || streamed != c.streamed || out.String() != c.finished {
			t.Errorf("%s: streamed %q and finished with %q, %v; expected %q and %q", name, streamed, &out, err, c.streamed, c.finished)
		}
	}
}

func TestExtractWarnings(t *testing.T) {
	const text = "Warning: first\n\nDetail.\n\nt.a[\"key\"]: Refreshing state... [id=1]\n\nTerraform will perform the following actions:\n\n" +
		"      + script = <<-EOT\n            Warning: value\n        EOT\n\nWarning: second\n\n────────────────\n\nSaved the plan to: p\n"
	if actual, expected := sensitivity.ExtractWarnings(text), "Warning: first\n\nDetail.\n\nWarning: second\n\n"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
