package sensitivity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"plangate/internal/config"
	"plangate/internal/diff"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/sensitivity"
	"plangate/internal/state"
	"plangate/internal/testbed"
)

const upstreamOutputs = `{"password": "marker-password", "users": {"marker-key": "marker-value"}, "host": "db"}`

// analyzeJSON returns the diff of a plan of files that has changes, and whose local.up is upstreamOutputs.
func analyzeJSON(t testing.TB, files map[string]string, changes, dataSources string) (*diff.Plan, *sensitivity.Record) {
	dir := t.TempDir()
	files["upstream.tf"] = remoteState
	testbed.Write(t, dir, files)
	root, err := config.LoadModule(dir, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.Decode([]byte(`{"format_version": "1.2", "resource_changes": [` + changes + `], "prior_state": {"values": {"root_module": {"resources": [` + dataSources +
		`{"address": "data.terraform_remote_state.up", "mode": "data", "type": "terraform_remote_state", "values": {"outputs": ` + upstreamOutputs + `}}]}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	sources, secrets := sensitivity.NewSources(), &secret.Set{}
	sources.RemoteStates["data.terraform_remote_state.up"] = sensitivity.MarkDeclaredOutputs(map[string]state.Output{
		"password": {Value: []byte(`"marker-password"`), Sensitive: true}, "users": {Value: []byte(`{"marker-key": "marker-value"}`), Sensitive: true},
	})
	record := sensitivity.AnalyzePlan(sensitivity.Request{Plan: p, Root: root, Sources: sources}, secrets)
	return diff.BuildDiff(p, secrets, false), record
}

func formatCreation(address, after string) string {
	return fmt.Sprintf(`{"address": %q, "type": "t", "change": {"actions": ["create"], "after": %s}}`, address, after)
}

// The built-in provider has no nested block and no computed copy, so these plans are written out. "#" marks what must be hidden.
func TestProviderSchemas(t *testing.T) {
	for name, c := range map[string]struct{ file, code, after string }{
		"nested blocks": {"main.tf", `resource "t" "a" {
			env {
			  name  = "ROLE"
			  value = "admin"
			}
			env {
			  name  = "TOKEN"
			  value = upper(local.up.password)
			}
			single { token = local.up.password }
		}`, `{"env": [{"name": "TOKEN", "value": "#1"}, {"name": "ROLE", "value": "admin"}], "single": {"token": "#2", "port": 1}}`},
		"dynamic block": {"main.tf", `resource "t" "a" {
			dynamic "env" {
			  for_each = { ROLE = "admin", HOST = local.up.host, TOKEN = local.up.password }
			  iterator = item
			  content {
			    name  = item.key
			    value = item.value
			  }
			}
		}`, `{"env": [{"name": "HOST", "value": "db"}, {"name": "ROLE", "value": "admin"}, {"name": "TOKEN", "value": "#1"}]}`},
		"dynamic block over a sensitive map": {"main.tf", `resource "t" "a" {
			dynamic "user" {
			  for_each = local.up.users
			  content {
			    name = user.key
			    role = "admin"
			  }
			}
		}`, `{"user": [{"name": "#1", "role": "admin"}]}`},
		"default tags": {"main.tf", `provider "t" {
			default_tags { tags = { Token = local.up.password } }
		}
		resource "t" "a" { tags = { Role = "admin" } }`, `{"tags": {"Role": "admin"}, "tags_all": {"Role": "admin", "Token": "#1"}}`},
		"computed copy": {"main.tf", `resource "t" "a" { password = local.up.password }`, `{"password": "marker-password", "uri": "#db://marker-password@host", "arn": "public"}`},
		"SSM": {"main.tf", `data "aws_ssm_parameter" "secure" {}
		data "aws_ssm_parameter" "plain" {}
		resource "t" "a" {
		  token  = nonsensitive(data.aws_ssm_parameter.secure.value)
		  subnet = nonsensitive(data.aws_ssm_parameter.plain.value)
		}`, `{"token": "#secure-value", "subnet": "subnet-1"}`},
		"JSON syntax": {"main.tf.json", `{"resource": {"t": {"a": {
			"one": {"token": "${local.up.password}", "role": "admin"},
			"many": [{"token": "${local.up.password}", "role": "admin"}],
			"dynamic": {"user": {"for_each": "${local.up.users}", "content": {"name": "${user.key}"}}}}}}}`,
			`{"one": [{"token": "#1", "role": "admin"}], "many": [{"token": "#2", "role": "admin"}], "user": [{"name": "#3"}]}`},
	} {
		const parameters = `
		{"address": "data.aws_ssm_parameter.secure", "mode": "data", "type": "aws_ssm_parameter", "values": {"type": "SecureString", "value": "secure-value"}, "sensitive_values": {"value": true}},
		{"address": "data.aws_ssm_parameter.plain", "mode": "data", "type": "aws_ssm_parameter", "values": {"type": "String", "value": "subnet-1"}, "sensitive_values": {"value": true}},`
		result, _ := analyzeJSON(t, map[string]string{c.file: c.code}, formatCreation("t.a", c.after), parameters)
		text := result.RenderText()
		if strings.Contains(text, `"#`) || strings.Contains(text, "marker") {
			t.Errorf("%s: a secret is shown:\n%s", name, text)
		}
		for _, public := range []string{"admin", "db", "ROLE", "TOKEN", "public", "subnet-1"} {
			if public = `"` + public + `"`; strings.Count(text, public) != strings.Count(c.after, public) {
				t.Errorf("%s: %s is hidden:\n%s", name, public, text)
			}
		}
	}
}

func TestWithheldProvisioners(t *testing.T) {
	code, changes := "variable \"token\" { ephemeral = true }\n", []string{}
	for name, argument := range map[string]string{
		"public": "upper(local.up.host)", "verbatim": "jsonencode(local.up.password)", "ephemeral_variable": "var.token",
		"derived": "substr(local.up.password, 0, 9)", "derived_variable": "upper(var.token)", "declared": "sensitive(uuid())", "opened": "ephemeral.t.e.value",
	} {
		code += fmt.Sprintf("resource \"t\" %q {\nprovisioner \"local-exec\" { command = \"echo ${%s}\" }\n}\n", name, argument)
		changes = append(changes, formatCreation("t."+name, "{}"))
	}
	_, record := analyzeJSON(t, map[string]string{"main.tf": code + `ephemeral "t" "e" {}`}, strings.Join(changes, ","), "")
	if expected := []string{"t.declared", "t.derived", "t.derived_variable", "t.opened"}; !slices.Equal(record.WithheldProvisioners, expected) {
		t.Errorf("got %q, expected %q", record.WithheldProvisioners, expected)
	}
}

// BenchmarkAnalyze has two blocks of instanceCount instances, each of which a secret reaches.
func BenchmarkAnalyze(b *testing.B) {
	for _, instanceCount := range []int{1000, 10000} {
		b.Run(fmt.Sprint(instanceCount), func(b *testing.B) {
			var items, changes []string
			for i := range instanceCount {
				items = append(items, fmt.Sprintf(`k%d = { role = "r%[1]d", token = "%[1]d:${local.up.password}" }`, i))
				after := fmt.Sprintf(`{"input": {"role": "r%d", "token": "%[1]d:marker-password"}}`, i)
				changes = append(changes, formatCreation(fmt.Sprintf(`t.a["k%d"]`, i), after), formatCreation(fmt.Sprintf(`t.b["k%d"]`, i), after))
			}
			code := "locals {\nitems = {\n" + strings.Join(items, "\n") + "\n}\n}\n" +
				"resource \"t\" \"a\" {\nfor_each = local.items\ninput = each.value\n}\nresource \"t\" \"b\" {\nfor_each = local.items\ninput = t.a[each.key].input\n}\n"
			for b.Loop() {
				analyzeJSON(b, map[string]string{"main.tf": code}, strings.Join(changes, ","), "")
			}
		})
	}
}
