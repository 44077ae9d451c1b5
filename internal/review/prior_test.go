package review_test

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"plangate/internal/journal"
	"plangate/internal/review"
	"plangate/internal/seal"
	"plangate/internal/value"
)

var serverSchema = &tfjson.SchemaBlock{
	Attributes: map[string]*tfjson.SchemaAttribute{"id": {Computed: true}, "status": {Computed: true}, "size": {Optional: true}, "zone": {Optional: true, Computed: true}},
	NestedBlocks: map[string]*tfjson.SchemaBlockType{"disk": {
		NestingMode: tfjson.SchemaNestingModeList,
		Block:       &tfjson.SchemaBlock{Attributes: map[string]*tfjson.SchemaAttribute{"used": {Computed: true}, "size": {Required: true}}},
	}},
}

func findUnreviewed(next *review.Review, history review.History, reviewed ...*review.Review) []review.Excess {
	return review.FindUnreviewedChanges(next, review.Context{History: history, GetSchema: func(string) *tfjson.SchemaBlock { return serverSchema }}, reviewed...)
}

// waitForNextSecond makes plantimestamp() differ between two plans.
func waitForNextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func TestPriorValues(t *testing.T) {
	const original = `{"id":"i1","size":2,"status":"up","zone":"z1","disk":[{"size":1,"used":1}],"tags":{"a":"x","b":"x"}}`
	// recordPrior returns a plan on the original object with the replacements of refreshed, and of stateValue in the state.
	recordPrior := func(actions []string, refreshed, stateValue []string) *review.Review {
		decode := func(replacements ...string) (decoded object) {
			if err := json.Unmarshal([]byte(strings.NewReplacer(replacements...).Replace(original)), &decoded); err != nil {
				t.Fatal(err)
			}
			return decoded
		}
		change := step{Actions: actions, Before: decode(refreshed...)}
		if len(actions) == 1 && actions[0] == "delete" {
			change.Before = decode(stateValue...)
		} else {
			after := decode(refreshed...)
			after["size"], after["tags"].(object)["a"] = 3, "y"
			change.After, change.Unknown = after, object{"status": true, "id": len(actions) > 1}
		}
		return stored(decodePlan(object{
			"resource_changes": []object{{"address": "cloud_server.s", "change": change}},
			"resource_drift":   []object{{"address": "cloud_server.s", "change": step{Actions: update, Before: decode(stateValue...), After: decode(refreshed...)}}},
		}), review.Setting{})
	}
	const byEngine, inConsole, throughGate = "engine", "console", "gate"
	cases := []struct {
		actions                 []string
		old, edit, by, expected string
	}{
		{update, `"size":2`, `"size":20`, byEngine, "will overwrite size = 20, which was 2 in the review"},
		{update, `"size":2`, `"size":20`, inConsole, "will overwrite size = 20"},
		{update, `"size":2`, `"size":20`, throughGate, ""},
		{update, `"a":"x"`, `"a":"hotfix"`, inConsole, `will overwrite tags["a"]`},
		{update, `"b":"x"`, `"b":"kept"`, inConsole, ""},
		{update, "up", "busy", inConsole, ""},
		{replace, "i1", "i2", byEngine, "is another object"},
		{replace, "i1", "i2", throughGate, ""},
		{replace, `"size":2`, `"size":20`, inConsole, "will be replaced with size = 20"},
		{replace, "up", "busy", inConsole, ""},
		{replace, "z1", "z2", inConsole, ""},
		{drop, "i1", "i2", byEngine, "is another object"},
		{drop, `"b":"x"`, `"b":"in use"`, inConsole, `will be destroyed with tags["b"]`},
		{drop, `"b":"x"`, `"b":"in use"`, byEngine, `will be destroyed with tags["b"]`},
		{drop, `"b":"x"`, `"b":"in use"`, throughGate, ""},
		{drop, "z1", "z2", inConsole, "will be destroyed with zone"},
		{drop, "up", "busy", inConsole, ""},
		{drop, "up", "busy", byEngine, ""},
		{drop, `"used":1`, `"used":9`, inConsole, ""},
		{drop, `"size":1`, `"size":9`, inConsole, `disk[0]["size"]`},
	}
	for _, c := range cases {
		edit := []string{c.old, c.edit}
		stateValue := edit
		if c.by == inConsole {
			stateValue = nil
		}
		name := strings.Join(c.actions, ",") + " after " + c.edit + " by " + c.by
		reviewed, next := recordPrior(c.actions, nil, nil), recordPrior(c.actions, edit, stateValue)
		assertFinding(t, name, byAddress(findUnreviewed(next, review.History{IsStateFromGate: c.by != byEngine}, reviewed))["cloud_server.s"], c.expected)
		if found := review.Beyond(next, nil, reviewed); found != nil {
			t.Errorf("%s: Beyond compared prior values: %v", name, found)
		}
	}
}

func TestComputeHistory(t *testing.T) {
	// Each record is "CHANGE OUTCOME BEFORE AFTER", and its commit is named as its change. The reviewed state is s0, and the current one s9.
	cases := []struct {
		name     string
		records  []string
		expected review.History
	}{
		{"bare engine", nil, review.History{}},
		{"chain", []string{"other partial s0 s1", "other failed s1 s9"}, review.History{IsStateFromGate: true}},
		{"gap before a partial apply", []string{"other partial s1 s9"}, review.History{}},
		{"gap before a full apply", []string{"other applied s1 s9"}, review.History{IsStateFromGate: true}},
		{"gap after a full apply", []string{"other applied s0 s1"}, review.History{}},
		{"lost the state lock", []string{"own unchanged s0 s9"}, review.History{}},
		{"first release", []string{"other applied - -"}, review.History{}},
		{"own failure", []string{"own failed s0 s1", "own failed s1 s9"}, review.History{IsStateFromGate: true, IsStateFromOwnFailure: true}},
		{"other failure since", []string{"own failed s0 s1", "other failed s1 s9"}, review.History{IsStateFromGate: true}},
		{"bare engine after own failure", []string{"own failed s0 s1"}, review.History{}},
		{"same commit", []string{"head applied s0 s9"}, review.History{IsStateFromGate: true, HasApplyOfSameCommit: true}},
		{"killed", []string{"own - s0 -"}, review.History{HasUnrecordedFailure: true}},
	}
	for _, c := range cases {
		var records []journal.Record
		for _, text := range c.records {
			fields := strings.Split(strings.ReplaceAll(text, "-", ""), " ")
			records = append(records, journal.Record{
				Entry:   journal.Entry{Change: fields[0], Commit: fields[0], StateBefore: fields[2], Partial: fields[1] == "partial"},
				Outcome: journal.Outcome(strings.Replace(fields[1], "partial", "applied", 1)), StateAfter: fields[3],
			})
		}
		if actual := review.ComputeHistory(records, "own", "head", "s0", "s9"); actual != c.expected {
			t.Errorf("%s: got %+v, expected %+v", c.name, actual, c.expected)
		}
	}
}

func TestLeftovers(t *testing.T) {
	const address = "cloud_server.s"
	buildChange := func(actions []string, id, reason, deposed string, size int) object {
		change := step{Actions: actions}
		if id != "" {
			change.Before = object{"id": id, "size": 1}
		}
		if deposed == "" && size > 0 {
			change.After, change.Unknown = object{"size": size}, object{"id": true}
		}
		return object{"address": address, "action_reason": reason, "deposed": deposed, "change": change}
	}
	const tainted = "replace_because_tainted"
	creation, replacement := buildChange(create, "", "", "", 2), buildChange(replace, "old", "", "", 2)
	cases := []struct {
		name                     string
		reviewed, next           object
		isOwnFailure, isLeftover bool
		expected                 string
	}{
		{"tainted creation", creation, buildChange(replace, "new", tainted, "", 2), true, true, ""},
		{"tainted replacement", replacement, buildChange(replace, "new", tainted, "", 2), true, true, ""},
		{"deposed", replacement, buildChange(drop, "old", "", "d1", 0), true, true, ""},
		{"other value", creation, buildChange(replace, "new", tainted, "", 3), true, true, "size = 3"},
		{"tainted by another apply", creation, buildChange(replace, "new", tainted, "", 2), false, false, "will be replaced, but"},
		{"deposed by another apply", replacement, buildChange(drop, "old", "", "d1", 0), false, false, "deposed object d1"},
		{"tainted before the review", replacement, buildChange(replace, "old", tainted, "", 2), true, false, ""},
		{"not tainted", creation, buildChange(replace, "new", "", "", 2), true, false, "will be replaced, but"},
		{"live object", replacement, buildChange(drop, "new", "", "", 0), true, false, "will be destroyed, but"},
		{"reviewed update", buildChange(update, "old", "", "", 2), buildChange(replace, "old", tainted, "", 2), true, false, "will be replaced, but"},
	}
	for _, c := range cases {
		reviewed, nextPlan := stored(decodePlan(object{"resource_changes": []object{c.reviewed}}), review.Setting{}), decodePlan(object{"resource_changes": []object{c.next}})
		next, history := stored(nextPlan, review.Setting{}), review.History{IsStateFromGate: true, IsStateFromOwnFailure: c.isOwnFailure}
		assertFinding(t, c.name, byAddress(findUnreviewed(next, history, reviewed))[address], c.expected)
		if actual := review.MarkLeftovers(nextPlan.Changes, next, history, reviewed)[0].Leftover; actual != c.isLeftover {
			t.Errorf("%s: Leftover is %v, expected %v", c.name, actual, c.isLeftover)
		}
	}
}

func TestIsProducedByChange(t *testing.T) {
	digest := func(parts ...string) string { return seal.SHA256([]byte(strings.Join(parts, " "))) }
	// buildRecord returns an apply that set the output to {"id": id, "other": 1}, or for "" left it alone.
	buildRecord := func(change, id string, hasDigests bool) journal.Record {
		record := journal.Record{Entry: journal.Entry{Change: change}, Outcome: journal.Applied}
		if id != "" {
			record.Alters = []string{"vpc"}
		}
		if hasDigests {
			record.StateAfter = "state"
		}
		if hasDigests && id != "" {
			record.OutputDigests = review.DigestOutputs(digest, value.Map{"vpc": jsontext.Value(`{"id":"` + id + `","other":1}`)})
		}
		return record
	}
	cases := []struct {
		name, present string
		records       []journal.Record
		expected      bool
	}{
		{"own apply", "ours", []journal.Record{buildRecord("own", "ours", true)}, true},
		{"another member altered since", "ours", []journal.Record{buildRecord("own", "ours", true), buildRecord("other", "ours", true)}, true},
		{"another change since", "theirs", []journal.Record{buildRecord("own", "ours", true), buildRecord("other", "theirs", true)}, false},
		{"hotfix since", "hotfix", []journal.Record{buildRecord("own", "ours", true)}, false},
		{"deployed by a later commit", "theirs", []journal.Record{buildRecord("other", "theirs", true)}, false},
		{"own empty apply of another's value", "theirs", []journal.Record{buildRecord("other", "theirs", true), buildRecord("own", "", true)}, false},
		{"unchanged since the preview", "original", nil, true},
		{"first release", "ours", []journal.Record{buildRecord("own", "ours", false), buildRecord("other", "", false)}, true},
		{"first release, altered since", "theirs", []journal.Record{buildRecord("own", "ours", false), buildRecord("other", "theirs", false)}, false},
	}
	preview := stored(decodePlan(object{}), review.Setting{})
	preview.UpstreamDigests = []string{review.DigestOutputMember(digest, "vpc", []string{"id"}, value.String("original"))}
	for _, c := range cases {
		member := review.OutputMember{Name: "vpc", Path: []string{"id"}, Value: value.String(c.present)}
		if actual := review.IsProducedByChange(member, preview, c.records, "own", digest, func(r journal.Record) bool { return r.Alters != nil }); actual != c.expected {
			t.Errorf("%s: got %v, expected %v", c.name, actual, c.expected)
		}
	}
}
