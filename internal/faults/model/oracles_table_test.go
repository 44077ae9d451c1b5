package model

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

var testEstate = estate{{name: "net"}, {name: "app", upstream: "net"}}

const (
	reviewedServerID = "00000000-0000-0000-0000-000000000001"
	createdServerID  = "00000000-0000-0000-0000-000000000002"
	foreignServerID  = "00000000-0000-0000-0000-000000000003"
)

const testPlanText = `
  # terraform_data.size will be updated in-place
  ~ resource "terraform_data" "size" {
      ~ input  = "size-1" -> "size-2"
      ~ output = "size-1" -> (known after apply)
    }

  # terraform_data.policy will be updated in-place
  ~ resource "terraform_data" "policy" {
      ~ input  = jsonencode(
            {
              - allow = "cidr-3"
              - name  = "policy-4"
            }
        ) -> (known after apply)
    }

  # terraform_data.hook will be created
  + resource "terraform_data" "hook" {
      + id               = (known after apply)
      + triggers_replace = "hook-5"
    }
`

func createTestScope() reviewScope {
	r := review{
		changes: map[key][]shownChange{},
		code:    code{{"app", policyElement}: "policy-4", {"app", hookElement}: "hook-5"},
		states:  snapshot{map[key]resource{{"app", serverElement}: {id: reviewedServerID}}, map[key]string{{"net", cidrElement}: "cidr-3"}},
	}
	r.addPlanText("app", testPlanText)
	r.addPlanText("net", "Changes to Outputs:\n  ~ cidr = \"cidr-3\" -> \"cidr-6\"\n")
	return reviewScope{testEstate, []review{r}, []string{createdServerID}}
}

func TestCheckChange(t *testing.T) {
	for _, test := range []struct {
		name          string
		element       element
		action        action
		prior         resource
		newValue      string
		expectedError string
	}{
		{"shown value", sizeElement, updateAction, resource{value: "size-1"}, "size-2", ""},
		{"prior value from another apply", sizeElement, updateAction, resource{value: "size-9"}, "size-2", ""},
		{"value shown only as the prior one", sizeElement, updateAction, resource{value: "size-9"}, "size-1", "size-1 is neither"},
		{"hotfix overwritten", sizeElement, updateAction, resource{value: "hotfix-9"}, "size-2", "hotfix"},
		{"resource not shown", databaseElement, deleteAction, resource{value: "database-9"}, "", "that action"},
		{"deletion for an update", sizeElement, deleteAction, resource{value: "size-1"}, "", "that action"},
		{"unknown from reviewed inputs", policyElement, updateAction, resource{}, "policy-4 cidr-6 " + createdServerID, ""},
		{"unknown from another cidr", policyElement, updateAction, resource{}, "policy-4 cidr-9 " + reviewedServerID, "cidr-9 is neither"},
		{"unknown from another id", policyElement, updateAction, resource{}, "policy-4 cidr-3 " + foreignServerID, foreignServerID + " is neither"},
		{"own tainted object", hookElement, replaceAction, resource{createdServerID, "hook-5", true}, "hook-5", ""},
		{"other tainted object", hookElement, replaceAction, resource{foreignServerID, "hook-5", true}, "hook-5", "that action"},
	} {
		err := createTestScope().checkChange(appliedChange{key{"app", test.element}, test.action, test.prior, resource{value: test.newValue}})
		if (err == nil) != (test.expectedError == "") || err != nil && !strings.Contains(err.Error(), test.expectedError) {
			t.Errorf("%s: got error %v, expected %q", test.name, err, test.expectedError)
		}
	}
}

func TestCheckProvisionerRun(t *testing.T) {
	for arguments, isReviewed := range map[string]bool{"hook-5 cidr-3": true, "hook-5 cidr-6": true, "hook-5 cidr-9": false, "hook-9 cidr-3": false} {
		if err := createTestScope().checkProvisionerRun(provisionerRun{stack: "app", arguments: arguments}); (err == nil) != isReviewed {
			t.Errorf("arguments %q: got error %v, expected isReviewed=%t", arguments, err, isReviewed)
		}
	}
}

func TestCheckOrder(t *testing.T) {
	k := key{"app", databaseElement}
	newerCommits := []commit{{code: code{k: "database-2"}}, {code: code{k: "database-3"}}}
	createSnapshot := func(value string) snapshot { return snapshot{resources: map[key]resource{k: {value: value}}} }
	for newValue, isOrdered := range map[string]bool{"": false, "database-1": false, "database-2": true, "database-3": true} {
		if err := checkOrder(testEstate[1], newerCommits, createSnapshot("database-2"), createSnapshot(newValue)); (err == nil) != isOrdered {
			t.Errorf("new value %q: got error %v, expected isOrdered=%t", newValue, err, isOrdered)
		}
	}
}

func TestAreRelated(t *testing.T) {
	c := code{{"app", policyElement}: "policy-1", {"app", moduleElement}: "module-2"}
	for _, test := range []struct {
		a, b                     key
		isInMergeOrder, expected bool
	}{
		{key{"net", sizeElement}, key{"app", sizeElement}, false, false},
		{key{"net", endpointElement}, key{"app", sizeElement}, false, false},
		{key{"app", databaseElement}, key{"app", sizeElement}, true, false},
		{key{"app", databaseElement}, key{"app", sizeElement}, false, true},
		{key{"net", cidrElement}, key{"app", sizeElement}, true, false},
		{key{"net", cidrElement}, key{"app", serverElement}, true, true},
		{tagKey, key{"app", moduleElement}, true, true},
	} {
		a, b := testEstate.computeFootprint(c, footprint{test.a: true}), testEstate.computeFootprint(c, footprint{test.b: true})
		if actual := areRelated(a, b, test.isInMergeOrder); actual != test.expected {
			t.Errorf("areRelated(%s, %s, %t) = %t", test.a, test.b, test.isInMergeOrder, actual)
		}
	}
}

func TestGenerateHistory(t *testing.T) {
	var text strings.Builder
	for seed := range uint64(50) {
		h := generateHistory(seed)
		if !reflect.DeepEqual(h, generateHistory(seed)) {
			t.Errorf("seed %d gives two different histories", seed)
		}
		text.WriteString(h.String())
	}
	for _, expected := range []string{
		". open", ". revert", ". push", ". plan", ". approve", ". dismiss", ". merge", ". apply", ". cancel", ". hotfix", "web.route=", brokenSuffix,
		"no plan job", "squash", "shallow clone", "provisioners fail", "isTerragrunt=true", "clockSkew=2m", "clockSkew=-2m",
	} {
		if !strings.Contains(text.String(), expected) {
			t.Errorf("no history of the first 50 seeds contains %q", expected)
		}
	}
}

func TestShrinkHistory(t *testing.T) {
	isFailing := func(h history) bool {
		return slices.ContainsFunc(h.events, func(e event) bool { return e.kind == mergeEvent && e.number == 2 })
	}
	h := shrinkHistory(generateHistory(1), 100, isFailing)
	if len(h.events) != 2 || !isFailing(h) {
		t.Errorf("expected only the events that open and merge pr-2, got:\n%s", h)
	}
}
