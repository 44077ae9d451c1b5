package check_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"plangate/internal/config"
	"plangate/internal/gate/check"
	"plangate/internal/plan"
	"plangate/internal/stack"
	"plangate/internal/state"
	"plangate/internal/value"
)

func TestListInitialCreations(t *testing.T) {
	for other, expected := range map[plan.Action][]string{plan.Create: {"a", "b"}, plan.Import: {"a"}, plan.Update: nil, plan.Delete: nil} {
		changes := []plan.Change{{Address: "a", Action: plan.Create}, {Address: "b", Action: other}}
		if actual := check.ListInitialCreations(changes); !slices.Equal(actual, expected) {
			t.Errorf("create and %s: got %v, expected %v", other, actual, expected)
		}
	}
}

func TestFindAbandonedState(t *testing.T) {
	type states = []check.FormerState
	newState := func(addresses ...string) check.FormerState { return check.FormerState{Addresses: addresses} }
	unreadable := check.FormerState{Err: errors.New("access denied"), IsLikely: true}
	for _, test := range []struct {
		name               string
		formerStates       states
		expectedIndex      int // -1 for none
		expectedDuplicates []string
	}{
		{"no former state", nil, -1, nil},
		{"empty", states{newState()}, -1, nil},
		{"other resources", states{newState("t.other", `t.keyed["y"]`)}, -1, nil},
		{"some of the resources", states{newState("t.other", `t.keyed["x"]`)}, 0, []string{`t.keyed["x"]`}},
		{"count removed", states{newState("t.a[0]")}, 0, []string{"t.a"}},
		{"first match", states{newState(), newState("t.a"), newState("t.a")}, 1, []string{"t.a"}},
		{"unreadable", states{newState(), unreadable}, 1, nil},
		{"unreadable before a match", states{unreadable, newState("t.a")}, 1, []string{"t.a"}},
		{"unreadable state of an unrelated stack", states{{Err: unreadable.Err}}, -1, nil},
	} {
		var expected *check.FormerState
		if test.expectedIndex >= 0 {
			expected = &test.formerStates[test.expectedIndex]
		}
		actual, duplicates := check.FindAbandonedState([]string{"t.a", `t.keyed["x"]`}, test.formerStates)
		if actual != expected || !slices.Equal(duplicates, test.expectedDuplicates) {
			t.Errorf("%s: got %v and %v, expected %v and %v", test.name, actual, duplicates, expected, test.expectedDuplicates)
		}
	}
}

// parseDeclaration reads "BACKEND NAME=VALUE...", in which * is unknown. The names dir and workspace
// are not settings; pinned is a workspace from plangate.hcl.
func parseDeclaration(text string) stack.Declaration {
	backend, settings, _ := strings.Cut(strings.ReplaceAll(text, "*", config.Gap), " ")
	d := stack.Declaration{Location: state.Location{Backend: backend, Config: value.Map{}, Dir: "app"}}
	for setting := range strings.FieldsSeq(settings) {
		switch name, text, _ := strings.Cut(setting, "="); name {
		case "dir":
			d.Location.Dir = text
		case "workspace", "pinned":
			d.Location.Workspace, d.PinsWorkspace = text, name == "pinned"
		default:
			d.Location.Config[name] = value.String(text)
		}
	}
	return d
}

func TestResolveFormerLocation(t *testing.T) {
	for _, test := range []struct{ name, before, after, current, expected string }{
		{"key", "s3 bucket=b key=old", "s3 bucket=b key=new", "s3 bucket=b key=new", "s3://b/old"},
		{"bucket, with the key from init", "s3 bucket=old", "s3 bucket=new", "s3 bucket=new key=k", "s3://old/k"},
		{"key, in a selected workspace", "s3 bucket=b key=old", "s3 bucket=b key=new", "s3 bucket=b key=new workspace=w", "s3://b/env:/w/old"},
		{"pinned workspace", "s3 bucket=b key=k", "s3 bucket=b key=k pinned=w", "s3 bucket=b key=k workspace=w", "s3://b/k"},
		{"backend type", "local", "s3 bucket=b key=k", "s3 bucket=b key=k", "app/terraform.tfstate"},
		{"directory", "local dir=old", "local", "local", "old/terraform.tfstate"},
		{"added setting", "local", "local path=new", "local path=new", "app/terraform.tfstate"},
		{"unknown parts", "s3 bucket=b-* key=*/old", "s3 bucket=b-* key=*/new", "s3 bucket=b-1 key=1/new", "s3://b-1/1/old"},
		{"unknown part that is gone", "s3 bucket=b key=*/old", "s3 bucket=b key=new", "s3 bucket=b key=new", ""},
		{"key overridden by init", "s3 bucket=b key=k", "s3 bucket=b key=k", "s3 bucket=b key=other", "s3://b/other"},
		{"key moved from init into the code", "s3 bucket=b", "s3 bucket=b key=k", "s3 bucket=b key=k", "s3://b/k"},
		{"unknown backend", "", "s3 bucket=b key=k", "s3 bucket=b key=k", "s3://b/k"},
	} {
		former, isLocated := check.ResolveFormerLocation(parseDeclaration(test.before), parseDeclaration(test.after), parseDeclaration(test.current).Location)
		if actual := former.Address(nil); isLocated != (test.expected != "") || isLocated && actual != test.expected {
			t.Errorf("%s: got %s (located: %t), expected %q", test.name, actual, isLocated, test.expected)
		}
	}
}

func TestResolveLastAppliedLocation(t *testing.T) {
	for _, test := range []struct{ name, applied, code, current, expected string }{
		{"key", "s3 bucket=b key=old", "s3 bucket=b key=new", "s3 bucket=b key=new", "s3://b/old"},
		{"key, applied in another environment", "s3 bucket=prod key=old workspace=w", "s3 key=new", "s3 bucket=dev key=new", "s3://dev/old"},
		{"key with a variable part", "s3 bucket=b key=dev/old", "s3 bucket=b key=*/new", "s3 bucket=b key=dev/new", "s3://b/dev/old"},
		{"pinned workspace", "s3 bucket=b key=k", "s3 bucket=b key=k pinned=w", "s3 bucket=b key=k workspace=w", "s3://b/k"},
		{"backend type", "local", "s3 bucket=b key=k", "s3 bucket=b key=k", "app/terraform.tfstate"},
		{"directory", "local dir=old", "local", "local", "old/terraform.tfstate"},
		{"workspace from the environment", "local workspace=w", "local", "local", "app/terraform.tfstate"},
		{"key from init", "s3 bucket=b key=prod", "s3 bucket=b", "s3 bucket=b key=dev", "s3://b/dev"},
		{"key overridden by init", "s3 bucket=b key=k", "s3 bucket=b key=k", "s3 bucket=b key=dev", "s3://b/dev"},
		{"key from a variable", "s3 bucket=b key=prod/k", "s3 bucket=b key=*/k", "s3 bucket=b key=dev/k", "s3://b/dev/k"},
		{"key of another environment", "s3 bucket=b key=prod/old", "s3 bucket=b key=*/new", "s3 bucket=b key=dev/new", "s3://b/dev/new"},
	} {
		former := check.ResolveLastAppliedLocation(parseDeclaration(test.applied).Location, parseDeclaration(test.code), parseDeclaration(test.current).Location)
		if actual := former.Address(nil); actual != test.expected {
			t.Errorf("%s: got %s, expected %s", test.name, actual, test.expected)
		}
	}
}
