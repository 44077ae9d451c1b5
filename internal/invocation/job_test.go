package invocation

import (
	"slices"
	"testing"

	"plangate/internal/engine"
	"plangate/internal/value"
)

func TestSelectAssignment(t *testing.T) {
	assign := func(kind SourceKind, file, text string) Assignment {
		return Assignment{Source: Source{Kind: kind, File: file}, Value: value.String(text)}
	}
	dev, prod := assign(VarFile, "terraform.tfvars", "dev"), assign(VarFile, "prod.tfvars", "prod")
	own, input := assign(Environment, "", "own"), assign(UnitEnvironment, "", "input")
	typed, extra := assign(Argument, "", "typed"), assign(Argument, "", "extra")
	for _, test := range []struct {
		name                    string
		planned, apply, ofPlans []Assignment
		expected                string // "" if the job has no value
	}{
		{"same sources", []Assignment{dev, prod}, []Assignment{own, dev, prod}, nil, "prod"},
		{"the effective file is absent", []Assignment{dev, prod}, []Assignment{dev}, nil, ""},
		{"only a plan names the effective file", []Assignment{dev, prod}, []Assignment{dev}, []Assignment{dev, prod}, "prod"},
		{"the job's variable replaces a -var", []Assignment{own, dev, typed}, []Assignment{own, dev}, nil, "own"},
		{"the job's variable precedes a plan's arguments", []Assignment{prod}, []Assignment{own}, []Assignment{own, prod}, "own"},
		{"overridden unit input", []Assignment{input, typed}, []Assignment{input}, []Assignment{input}, ""},
		{"overridden extra argument", []Assignment{extra, typed}, []Assignment{extra}, nil, ""},
		{"both arguments are repeated", []Assignment{extra, typed}, []Assignment{extra, typed}, nil, "typed"},
		{"an equal value is not overridden", []Assignment{dev, assign(Argument, "", "dev")}, []Assignment{dev}, nil, "dev"},
	} {
		record := Variables{"v": test.planned}.DescribeJobVariables([]string{"v"})["v"]
		if actual, _ := record.SelectAssignment("v", Variables{"v": test.apply}, Variables{"v": test.ofPlans}); value.Text(actual.Value) != test.expected {
			t.Errorf("%s: got %s, expected %q", test.name, actual.Value, test.expected)
		}
	}
}

func TestRemoveAssignments(t *testing.T) {
	actual := JobVariables{"token": {}}.RemoveAssignments(engine.Args{"-var", "token=a", "-var=key=b", "-var=size=1", "-target=token"}, []string{"key"})
	if expected := (engine.Args{"-var=size=1", "-target=token"}); !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestRemoveVariableArgs(t *testing.T) {
	env, args := RemoveVariableArgs(engine.Env{"TF_CLI_ARGS=-var-file=a -no-color", "TF_CLI_ARGS_apply=-parallelism 2"}, "apply", engine.Args{"-var", "x=y", "-lock=false", "plan"})
	if expected := (engine.Args{"-parallelism=2", "-no-color", "-lock=false"}); len(env) > 0 || !slices.Equal(args, expected) {
		t.Errorf("got %q and %q, expected no environment and %q", env, args, expected)
	}
}

func TestSelectEarlyArgs(t *testing.T) {
	for _, test := range []struct {
		name, version string
		expectedCount int
	}{{engine.Terraform, "1.14.9", 0}, {engine.Terraform, "1.15.0-rc1", 2}, {engine.Tofu, "1.7.3", 0}, {engine.Tofu, "1.8.0", 2}} {
		if actual := SelectEarlyArgs(&engine.Engine{Name: test.name, Version: test.version}, engine.Args{"-var", "a=b", "-destroy", "-var-file=c"}); len(actual) != test.expectedCount {
			t.Errorf("%s %s: got %q, expected %d arguments", test.name, test.version, actual, test.expectedCount)
		}
	}
}
