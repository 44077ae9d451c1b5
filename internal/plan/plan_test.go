package plan_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"plangate/internal/plan"
	"plangate/internal/secret"
)

func document(members string) string {
	return `{"format_version":"1.2","planned_values":{},` + "\n" + members + "}\n"
}

func decode(t *testing.T, members string) *plan.Plan {
	t.Helper()
	p, err := plan.Decode([]byte(document(members)))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestActions(t *testing.T) {
	for _, c := range []struct {
		outer, inner string
		want         plan.Change
	}{
		{``, `["no-op"]`, plan.Change{}},
		{``, `["create"]`, plan.Change{Action: plan.Create}},
		{``, `["update"]`, plan.Change{Action: plan.Update}},
		{``, `["delete"]`, plan.Change{Action: plan.Delete}},
		{``, `["forget"]`, plan.Change{Action: plan.Forget}},
		{``, `["create","delete"]`, plan.Change{Action: plan.Replace}},
		{``, `["forget","create"]`, plan.Change{Action: plan.Replace}},
		{``, `["create","forget"]`, plan.Change{Action: plan.Replace}},
		{``, `["delete","create"],"replace_paths":[["ami"],["disk",0,"size"]]`, plan.Change{Action: plan.Replace, ForcedBy: []string{"ami", `disk[0]["size"]`}}},
		{`"action_reason":"replace_by_request",`, `["delete","create"]`, plan.Change{Action: plan.Replace, Reason: "replace_by_request"}},
		{`"deposed":"00aa",`, `["delete"]`, plan.Change{Action: plan.Delete, Deposed: "00aa"}},
		{`"previous_address":"a.old",`, `["no-op"]`, plan.Change{Action: plan.Move, Previous: "a.old"}},
		{`"previous_address":"a.old",`, `["delete"]`, plan.Change{Action: plan.Delete, Previous: "a.old"}},
		{`"previous_address":"a.b",`, `["no-op"]`, plan.Change{}},
		{``, `["no-op"],"importing":{"id":"x"}`, plan.Change{Action: plan.Import}},
		{``, `["delete","create"],"importing":{"id":"x"}`, plan.Change{Action: plan.Replace}},
		{`"mode":"data",`, `["read"]`, plan.Change{}},
		{`"mode":"data",`, `["delete"]`, plan.Change{}},
		{`"mode":"ephemeral",`, `["open"]`, plan.Change{}},
		{``, `["move"]`, plan.Change{Action: `["move"]`}},
		{``, `["update","delete"]`, plan.Change{Action: `["update","delete"]`}},
		{``, `[]`, plan.Change{Action: `[]`}},
	} {
		members := `"resource_changes":[{"address":"a.b",` + c.outer + `"change":{"actions":` + c.inner + `}}]`
		var want plan.Summary
		if c.want.Address = "a.b"; c.want.Action != "" {
			want.Changes = []plan.Change{c.want}
		}
		got, err := plan.Summarize(strings.NewReader(document(members)))
		if err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(decode(t, members).Summary, want) {
			t.Errorf("%s%s: got %+v, %v; want %+v", c.outer, c.inner, got, err, want)
		}
		if strings.HasPrefix(string(c.want.Action), "[") && c.want.Action.Known() {
			t.Errorf("%s counts as known", c.want.Action)
		}
	}
}

func TestInvocationsAndOutputs(t *testing.T) {
	got := decode(t, `"action_invocations":[{"address":"action.a.b"}],"output_changes":{"same":{"actions":["no-op"]},"gone":{"actions":["delete"]}}`).Summary
	want := plan.Summary{Changes: []plan.Change{{Address: "action.a.b", Action: plan.Invoke}}, Outputs: []plan.Change{{Address: "gone", Action: plan.Delete}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

var oneDelete = document(`"resource_changes":[{"address":"a.b[\"é\"]","change":{"actions":["delete"]}}]`)

func TestSummarizeReadsWhatShellsWrite(t *testing.T) {
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(oneDelete)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(oneDelete)
	for name, text := range map[string]string{"BOM": "\ufeff" + oneDelete, "CRLF": strings.ReplaceAll(oneDelete, "\n", "\r\n"), "UTF-16LE": little, "UTF-16BE": big} {
		if got, err := plan.Summarize(strings.NewReader(text)); err != nil || len(got.Changes) != 1 || got.Changes[0].Address != `a.b["é"]` {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestSummarizeRefuses(t *testing.T) {
	cases := map[string]string{
		"PK\x03\x04": "saved plan",
		`{"version":4,"lineage":"x","resources":[]}`:   "state file",
		`{"format_version":"1.0","values":{}}`:         "state file",
		`{"@level":"info"}` + "\n" + `{"@level":"x"}`:  "log of",
		`{"format_version":"1.0"}`:                     "not a plan",
		`{"format_version":"2.0","planned_values":{}}`: "upgrade plangate",
		`{"format_version": hunter2}`:                  "not valid JSON",
		`[]`:                                           "not a plan",
		document(`"resource_changes":"hunter2"`):       "wrong type",
		document(`"errored":true`):                     "this plan failed",
		document(`"resource_changes":[]`) + oneDelete:  "not valid JSON",
	}
	for n := range len(oneDelete) - 1 {
		cases[oneDelete[:n]] = "empty or truncated"
	}
	for text, want := range cases {
		if _, err := plan.Summarize(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestReads(t *testing.T) {
	const kind = `"mode":"data","type":"terraform_remote_state"`
	reads, err := decode(t, `"resource_changes":[
		{"address":"late",`+kind+`,"change":{"actions":["read"],"after":{"backend":"local"},"after_unknown":{"outputs":true,"config":{}}}},
		{"address":"vague",`+kind+`,"change":{"actions":["read"],"after":{},"after_unknown":{"config":{"path":true}}}}],
	"prior_state":{"values":{"root_module":{
		"resources":[{"address":"late",`+kind+`,"values":{"outputs":{"n":1}}}],
		"child_modules":[{"resources":[{"address":"module.m[0].s[\"k\"]",`+kind+`,"values":{"outputs":{"n":9007199254740993}}}]}]}}}`).Reads()
	var got []string
	for _, r := range reads {
		got = append(got, fmt.Sprintf("%s key=%s deferred=%t unknown=%t n=%s", plan.Block(r.Address), r.Key, r.Deferred, r.Unknown, []byte(r.Outputs["n"])))
	}
	want := []string{
		"late key= deferred=true unknown=false n=",
		"vague key= deferred=true unknown=true n=",
		"module.m.s key=k deferred=false unknown=false n=9007199254740993",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestMaskAddress(t *testing.T) {
	var secrets secret.Set
	secrets.Add("admin")
	secrets.AddKeys(secret.Key{Scope: "module.m", Text: `a"b`}, secret.Key{Scope: "module.m.t.users", Text: "alice"})
	for address, expected := range map[string]string{
		`module.m["a\"b"].t.users["alice"]`:    `module.m["(sensitive)"].t.users["(sensitive)"]`,
		`module.m["alice"].t.roles["alice"]`:   `module.m["alice"].t.roles["alice"]`,
		`t.roles["admin"]`:                     `t.roles["admin"]`,
		`*.users["alice"]`:                     `*.users["(sensitive)"]`,
		`-target=module.m[0].t.users["alice"]`: `-target=module.m[0].t.users["(sensitive)"]`,
	} {
		if actual := plan.MaskAddress(address, &secrets); actual != expected {
			t.Errorf("MaskAddress(%s) = %s, expected %s", address, actual, expected)
		}
	}
}

func TestForcedByOmitsKeysOfSensitiveMap(t *testing.T) {
	summary, err := plan.Summarize(strings.NewReader(document(`"resource_changes":[{"address":"a.b","change":{"actions":["delete","create"],
		"after_sensitive":{"env":true},"replace_paths":[["env","KEY"],["tags","Name"]]}}]`)))
	if expected := []string{"env", `tags["Name"]`}; err != nil || !slices.Equal(summary.Changes[0].ForcedBy, expected) {
		t.Errorf("got %v, %v; expected ForcedBy %q", summary, err, expected)
	}
}
