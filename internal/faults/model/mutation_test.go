package model

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"plangate/internal/testbed"
)

// faultyBinaryTemplate takes the real binary's path and the shell code that replaces "apply --all --replan --change NAME".
const faultyBinaryTemplate = `#!/bin/sh
[ "$1" = apply ] || exec '%s' "$@"
change=$5
print_report() { echo "{\"change\": \"$change\", \"review_id\": \"0\", \"stacks\": [$1]}"; }
print_denial() { print_report "{\"stack\": \"net\", \"verdict\": \"blocked\", \"findings\": [{\"severity\": \"deny\", $1}]}"; exit 3; }
apply_unchecked() { cd net && "$PLANGATE_ENGINE" init >&2 && "$PLANGATE_ENGINE" apply -auto-approve >&2 && print_report; }
%s
`

func TestOraclesDetectFaults(t *testing.T) {
	testbed.Need(t, "git", *engineName)
	realBinary, size := filepath.Join(installBinary(t), "plangate"), key{"net", sizeElement}
	mergedRequest := []event{{kind: openEvent, number: 1, edits: code{size: "size-2"}}, {kind: mergeEvent, number: 1}}
	for expected, test := range map[oracle]struct {
		applyScript string
		laterEvents []event
	}{
		completeOracle:  {applyScript: "print_report"},
		nextStepsOracle: {applyScript: `print_denial "\"next\": \"plangate $*\""`},
		unrelatedOracle: {applyScript: `[ "$6" = --approve ] || print_denial '"allow": "--approve 0"'; apply_unchecked`},
		reviewedOracle:  {"apply_unchecked", []event{{kind: hotfixEvent, edits: code{size: "hotfix-3"}}}},
		orderedOracle: {"apply_unchecked", []event{
			{kind: openEvent, number: 2, edits: code{size: "size-3"}}, {kind: mergeEvent, number: 2}, {kind: applyEvent, number: 2},
		}},
	} {
		t.Run(string(expected), func(t *testing.T) {
			directory := t.TempDir()
			script := fmt.Appendf(nil, faultyBinaryTemplate, realBinary, test.applyScript)
			if err := os.WriteFile(filepath.Join(directory, "plangate"), script, 0o755); err != nil {
				t.Fatal(err)
			}
			t.Parallel() // only now, since a concurrent fork during the write would make exec fail with ETXTBSY
			h := history{estate: estate{{name: "net"}}, initialCode: code{size: "size-1"}, isBareDeploy: true}
			h.events = append(append(h.events, mergedRequest...), test.laterEvents...)
			if s := runSimulation(t, directory, h); s.failures[expected] == "" {
				t.Errorf("oracle %q did not fail; transcript:\n%s", expected, &s.transcript)
			}
		})
	}
}
