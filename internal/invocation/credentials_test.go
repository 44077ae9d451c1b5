package invocation

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/config"
	"plangate/internal/state"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

func parseMap(text string) value.Map { return value.Members(jsontext.Value(text)) }

func formatMap(t *testing.T, m value.Map) jsontext.Value {
	data, err := json.Marshal(m, json.Deterministic(true))
	requireNoError(t, err)
	return data
}

func TestFindCredentialVariables(t *testing.T) {
	directory := t.TempDir()
	testbed.Write(t, directory, map[string]string{"main.tf": `
variable "direct" {}
variable "encoded" { sensitive = true }
variable "opaque" { sensitive = true }
variable "stage" {}
variable "unrelated" { sensitive = true }
data "terraform_remote_state" "a" {
  backend = "http"
  config = {
    address  = "https://example.com/${var.stage}"
    password = var.direct
    headers  = { Authorization = "Basic ${base64encode(var.encoded)}" }
  }
}`})
	variables := FromValues(parseMap(`{"direct": "test", "encoded": "ci:token", "opaque": "key", "stage": "test", "unrelated": "other", "undeclared": "test"}`))
	actual, err := variables.FindCredentialVariables(directory, config.Options{}, []state.Location{{Config: parseMap(`{"secret_key": "key"}`)}})
	requireNoError(t, err)
	if expected := []string{"direct", "encoded", "opaque"}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestRenewLocation(t *testing.T) {
	for _, test := range []struct {
		name, settings, planned, current, declared string
		expected                                   string
		isMissing                                  bool
	}{
		{name: "whole setting", settings: `{"password": "old", "address": "http://h/old"}`, planned: `"old"`, current: `"new"`, expected: `{"password": "new", "address": "http://h/old"}`},
		{name: "header", settings: `{"headers": {"Authorization": "Bearer old"}}`, planned: `"old"`, current: `"new"`, expected: `{"headers": {"Authorization": "Bearer new"}}`},
		{name: "URL", settings: `{"conn_str": "postgres://old:old@h/old"}`, planned: `"old"`, current: `"new"`, expected: `{"conn_str": "postgres://old:new@h/old"}`},
		{name: "escaped in a URL", settings: `{"address": "http://ci:a%2Fb@h"}`, planned: `"a/b"`, current: `"c/d"`, expected: `{"address": "http://ci:c%2Fd@h"}`},
		{name: "connection string", settings: `{"conn_str": "user=old password=old dbname=old"}`, planned: `"old"`, current: `"new"`, expected: `{"conn_str": "user=old password=new dbname=old"}`},
		{name: "object", settings: `{"access_key": "a1", "secret_key": "a12"}`, planned: `{"id": "a1", "key": "a12"}`, current: `{"id": "b", "key": "c"}`, expected: `{"access_key": "b", "secret_key": "c"}`},
		{name: "no value in this job", settings: `{"password": "old", "username": "ci"}`, planned: `"old"`, expected: `{"username": "ci"}`, isMissing: true},
		{name: "literal", settings: `{"password": "literal"}`, planned: `"old"`, expected: `{"password": "literal"}`},
		{
			name: "declared", settings: `{"address": "http://h/a", "username": "one", "password": "b2xk"}`, planned: `"old"`, current: `"new"`,
			declared: `{"username": "two", "password": "bmV3", "retry_max": 9}`, expected: `{"address": "http://h/a", "username": "two", "password": "bmV3"}`,
		},
		{
			name: "declared for another server", settings: `{"address": "http://h/a", "password": "literal"}`, planned: `"old"`, current: `"new"`,
			declared: `{"address": "http://other/a", "password": "other"}`, expected: `{"address": "http://h/a", "password": "literal"}`,
		},
	} {
		current := Variables{}
		if test.current != "" {
			current = FromValues(value.Map{"v": jsontext.Value(test.current)})
		}
		actual := RenewLocation(state.Location{Backend: "http", Config: parseMap(test.settings)}, value.Map{"v": jsontext.Value(test.planned)}, JobVariables{"v": {}},
			current, []DeclaredState{{Location: state.Location{Backend: "http", Config: parseMap(test.declared)}}})
		if settings := formatMap(t, actual.Config); !value.Equal(settings, jsontext.Value(test.expected)) || len(actual.MissingVariables) > 0 != test.isMissing {
			t.Errorf("%s: got %s with the missing variables %q, expected %s", test.name, settings, actual.MissingVariables, test.expected)
		}
	}
}

func TestRedactLocation(t *testing.T) {
	settings := `{"name": "/a", "region": "plan-region", "secret_key": "plan-key", "assume_role": [{"role_arn": "plan-role"}]}`
	ephemeral := `{"key": "plan-key", "aws": {"role": "plan-role", "region": "plan-region"}}`
	redacted := RedactLocation(state.Location{Backend: state.Parameters, Config: parseMap(settings)}, parseMap(ephemeral))
	if text := string(formatMap(t, redacted.Config)); strings.Contains(text, "plan-key") || strings.Contains(text, "plan-role") {
		t.Errorf("the redacted settings are %s", text)
	}

	toApplyJob := strings.NewReplacer("plan-key", "apply-key", "plan-role", "apply-role")
	jobVariables := JobVariables{"key": {}, "aws": {}}
	renewed := RenewLocation(redacted, nil, jobVariables, FromValues(parseMap(toApplyJob.Replace(ephemeral))), nil)
	if actual := formatMap(t, renewed.Config); !value.Equal(actual, jsontext.Value(toApplyJob.Replace(settings))) {
		t.Errorf("the renewed settings are %s", actual)
	}
	if missing := RenewLocation(redacted, nil, jobVariables, nil, nil).MissingVariables; !slices.Equal(missing, []string{"aws", "key"}) {
		t.Errorf("the missing variables are %q", missing)
	}
}
