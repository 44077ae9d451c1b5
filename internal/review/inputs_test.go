package review_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"plangate/internal/config"
	"plangate/internal/plan"
	"plangate/internal/review"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

// recordPlan returns the stored review of p, whose configuration is in dir.
func recordPlan(p *plan.Plan, dir string) *review.Review {
	return stored(p, review.Setting{Root: dir, Module: must(config.LoadModule(dir, config.Options{Variables: p.Variables()}))})
}

// convertToFirstRelease returns r without the fields that the first release did not store.
func convertToFirstRelease(r *review.Review) *review.Review {
	var fields object
	if err := json.Unmarshal(must(json.Marshal(r)), &fields); err != nil {
		panic(err)
	}
	delete(fields, "inputs")
	delete(fields["code"].(object), config.ApplyHookCode)
	for _, c := range fields["changes"].([]any) {
		for _, name := range []string{"inputs", "provisioner_inputs", "prior", "tainted", "drift"} {
			delete(c.(object), name)
		}
	}
	var converted review.Review
	if err := json.Unmarshal(must(json.Marshal(fields)), &converted); err != nil {
		panic(err)
	}
	return &converted
}

// assertFinding fails unless actual contains expected, and is empty exactly if that is.
func assertFinding(t *testing.T, name, actual, expected string) {
	t.Helper()
	if (actual == "") != (expected == "") || !strings.Contains(actual, expected) || strings.Contains(actual, "hush") {
		t.Errorf("%s: got %q, expected %q", name, actual, expected)
	}
}

func TestHiddenInputs(t *testing.T) {
	// Between the review and the re-plan, every VERSION becomes another number and the source stays.
	const shared = `
		variable "v" {}
		variable "secret" { sensitive = true }
		variable "names" { type = list(string) }
		variable "token" {
			ephemeral = true
			default   = "none"
		}
		data "terraform_remote_state" "up" {
			backend = "local"
			config  = { path = "up.tfstate" }
		}
		locals {
			up     = data.terraform_remote_state.up.outputs
			merged = merge(var.v, { extra = 1 })
			id     = terraform_data.new.id
		}
		resource "terraform_data" "new" {}
		resource "terraform_data" "existing" {
			input = var.v
			lifecycle { ignore_changes = all }
		}
		module "pass" {
			source   = "./pass"
			for_each = { a = var.v.same, b = var.v.other }
			in       = each.value
		}
	`
	const provisioner = "provisioner \"local-exec\" { command = %s }"
	encode := func(expression string) string { return "input = jsonencode([local.id, " + expression + "])" }
	cases := []struct{ name, body, expected string }{
		{"variable", encode("var.v.other"), `from var.v["other"], which is now "v2" and was "v1"`},
		{"unused_member", encode("var.v.same"), ""},
		{"whole_variable", encode("var.v"), "from var.v"},
		{"keys_only", encode("keys(var.v)"), ""},
		{"merged_unused", encode(`lookup(local.merged, "same")`), ""},
		{"merged", encode(`lookup(local.merged, "other")`), "from var.v"},
		{"list_element", encode("var.names[0]"), ""},
		{"other_list_element", encode("var.names[1]"), "from var.names"},
		{"branch_not_taken", encode(`var.v.same == "s" ? "x" : var.v.other`), ""},
		{"condition", encode(`var.v.other == "v1" ? "x" : "y"`), "from var.v"},
		{"upstream", encode("local.up.cidr"), `data.terraform_remote_state.up["outputs"]["cidr"], which is now "c2"`},
		{"unused_output", encode("local.up.same"), ""},
		{"absent_output", encode(`try(local.up.only2, "")`), "from data.terraform_remote_state.up"},
		{"sensitive", encode("var.secret"), "var.secret, whose sensitive value has changed"},
		{"resource", encode("terraform_data.existing.output.other"), "from terraform_data.existing"},
		{"unused_attribute", encode("terraform_data.existing.output.same"), ""},
		{"module_instance", encode(`module.pass["b"].out`), "from var.v"},
		{"other_module_instance", encode(`module.pass["a"].out`), ""},
		{"external_file", encode(`file("EXTERNAL")`), "a file outside the checkout"},
		{"each_value", "for_each = { k = var.v.other }\n" + encode("each.value"), "from var.v"},
		{"each_key", "for_each = { k = var.v.other }\n" + encode("each.key"), ""},
		{"index_by_count", "count = 1\n" + encode("var.names[count.index]"), ""},
		{"provisioner", fmt.Sprintf(provisioner, `"ping ${local.up.cidr}"`), "has a provisioner or action that uses data.terraform_remote_state.up"},
		{"provisioner_secret", fmt.Sprintf(provisioner, `"login ${var.secret}"`), "whose sensitive value"},
		{"provisioner_ephemeral", fmt.Sprintf(provisioner, `"login ${var.token}"`), ""},
		{"provisioner_environment", fmt.Sprintf(provisioner, `"echo $TF_VAR_names"`), "uses var.names"},
		{"connection", "connection { host = var.v.other }\n" + fmt.Sprintf(provisioner, `"true"`), "uses var.v"},
		{"connection_alone", "connection { host = var.v.other }", ""},
		{"timestamp", `input = { at = timeadd(plantimestamp(), "1h"), same = var.v.same }`, ""},
		{"timestamp_hash", `input = md5(terraform_data.timestamp.input.at)`, ""},
		{"timestamp_with_input", `input = "${plantimestamp()} ${var.v.other}"`, "from var.v"},
		{"beside_timestamp", `input = { at = plantimestamp(), other = var.v.other }`, `input["other"] = "v2"`},
	}
	onEngines(t, func(t *testing.T, s stack) {
		externalDir := t.TempDir()
		code := shared
		for _, c := range cases {
			code += fmt.Sprintf("resource \"terraform_data\" %q {\n%s\n}\n", c.name, strings.ReplaceAll(c.body, "EXTERNAL", filepath.Join(externalDir, "key.pub")))
		}
		planVersion := func(version string) *plan.Plan {
			replace := strings.NewReplacer("VERSION", version).Replace
			testbed.Write(t, externalDir, map[string]string{"key.pub": version})
			testbed.Write(t, s.dir, map[string]string{
				"main.tf": code, "pass/main.tf": "variable \"in\" {}\noutput \"out\" { value = var.in }",
				"terraform.tfvars": replace("v = { same = \"s\", other = \"vVERSION\" }\nsecret = \"hushVERSION\"\nnames = [\"n\", \"nVERSION\"]\ntoken = \"tVERSION\""),
				"up.tfstate": replace(`{"version": 4, "terraform_version": "1.0.0", "outputs": {"same": {"value": "s", "type": "string"},
					"cidr": {"value": "cVERSION", "type": "string"}, "onlyVERSION": {"value": "o", "type": "string"}}}`),
			})
			s.run("init")
			s.run("apply", "-auto-approve", "-target=terraform_data.existing", "-replace=terraform_data.existing")
			return s.plan(code)
		}
		firstPlan := planVersion("1")
		reviewed := recordPlan(firstPlan, s.dir)
		waitForNextSecond()
		if equal := recordPlan(s.plan(code), s.dir); equal.Digest() != reviewed.Digest() || findUnreviewed(equal, review.History{}, reviewed) != nil {
			t.Errorf("an equal plan has another digest, or is unreviewed: %v", findUnreviewed(equal, review.History{}, reviewed))
		}
		next := recordPlan(planVersion("2"), s.dir)
		actual := byAddress(findUnreviewed(next, review.History{}, reviewed))
		for _, c := range cases {
			address := "terraform_data." + c.name
			assertFinding(t, c.name, actual[address]+actual[address+`["k"]`]+actual[address+"[0]"], c.expected)
		}

		released := convertToFirstRelease(reviewed)
		if err := released.AddMissingInputs(firstPlan, review.Setting{Root: s.dir, Module: must(config.LoadModule(s.dir, config.Options{}))}); err != nil {
			t.Fatal(err)
		}
		actual = byAddress(findUnreviewed(next, review.History{}, released))
		assertFinding(t, "first release, upstream", actual["terraform_data.upstream"], "cidr")
		assertFinding(t, "first release, merged_unused", actual["terraform_data.merged_unused"], "")
	})
}

// decodePlan returns a plan with the given members of its JSON.
func decodePlan(members object) *plan.Plan {
	members["format_version"], members["planned_values"] = "1.2", object{}
	return must(plan.Decode(must(json.Marshal(members))))
}

func TestProviderAndHookInputs(t *testing.T) {
	const declarations = `
		variable "plain" {}
		variable "secret" { sensitive = true }
		data "cloud_auth" "a" {}
		resource "cloud_server" "s" {}
	`
	const hook = "dependency \"up\" { config_path = \"../up\" }\nterraform {\nbefore_hook \"h\" {\ncommands = [%q]\nexecute = [\"sh\", %s]\n}\n}\n"
	cases := []struct {
		name, provider, unit string
		hasChanges           bool
		expected             string
	}{
		{"variable", "region = var.plain", "", true, "is configured with var.plain"},
		{"no changes", "region = var.plain", "", false, ""},
		{"nested setting", "default_tags { tags = { a = var.plain } }", "", true, "var.plain"},
		{"lookup", "host = data.cloud_auth.a.host", "", true, "data.cloud_auth.a"},
		{"sensitive target", "endpoints { ssm = var.secret }", "", true, "whose sensitive value"},
		{"sensitive credential", "license = var.secret", "", true, ""},
		{"sensitive lookup", "exec { args = [data.cloud_auth.a.key] }", "", true, ""},
		{"unmarked credential", "kubernetes = { token = data.cloud_auth.a.host }", "", true, ""},
		{"hook", "", fmt.Sprintf(hook, "apply", "dependency.up.outputs.host"), false, `dependency.up.outputs["host"]`},
		{"hook with unused output", "", fmt.Sprintf(hook, "apply", "dependency.up.outputs.same"), true, ""},
		{"plan hook", "", fmt.Sprintf(hook, "plan", "dependency.up.outputs.host"), true, ""},
		{"input in a script", "", fmt.Sprintf(hook, "apply", `"hook.sh"`) + "inputs = { target = dependency.up.outputs.host }", false, "dependency.up"},
		{"input in no script", "", fmt.Sprintf(hook, "apply", `"hook.sh"`) + "inputs = { other = dependency.up.outputs.host }", false, ""},
		{"edited hook", "", fmt.Sprintf(hook, "apply", `"VERSION"`), false, "other hooks"},
		{"edited plan hook", "", fmt.Sprintf(hook, "plan", `"VERSION"`), false, ""},
	}
	for _, c := range cases {
		recordVersion := func(version string) *review.Review {
			dir := t.TempDir()
			testbed.Write(t, dir, map[string]string{
				"main.tf":        declarations + "provider \"cloud\" {\n" + c.provider + "\n}",
				"terragrunt.hcl": strings.ReplaceAll(c.unit, "VERSION", version), "hook.sh": "ping $TF_VAR_target",
			})
			lookup := object{"address": "data.cloud_auth.a", "mode": "data", "values": object{"host": version, "key": "hush" + version}, "sensitive_values": object{"key": true}}
			members := object{
				"variables":   object{"plain": object{"value": version}, "secret": object{"value": "hush" + version}},
				"prior_state": object{"values": object{"root_module": object{"resources": []object{lookup}}}},
			}
			if c.hasChanges {
				members["resource_changes"] = []object{{"address": "cloud_server.s", "change": step{Actions: create, After: object{}}}}
			}
			return stored(decodePlan(members), review.Setting{
				Root: dir, Module: must(config.LoadModule(dir, config.Options{})), Unit: must(config.LoadUnit(dir, dir)),
				Dependencies: map[string]value.Map{"up": {"host": value.String(version), "same": value.String("s")}},
			})
		}
		reviewed, next := recordVersion("one"), recordVersion("two")
		actual := byAddress(findUnreviewed(next, review.History{}, reviewed))
		assertFinding(t, c.name, actual["provider"]+actual["terragrunt"], c.expected)
		if isEqual := next.Digest() == reviewed.Digest(); isEqual != (c.expected == "") {
			t.Errorf("%s: digests are equal: %v", c.name, isEqual)
		}
		if found := findUnreviewed(next, review.History{}); !c.hasChanges && found != nil {
			t.Errorf("%s: an empty plan with no review: got %v", c.name, found)
		}
	}
}

func TestDeferredAndWriteOnlyInputs(t *testing.T) {
	dir := t.TempDir()
	testbed.Write(t, dir, map[string]string{"main.tf": `
		variable "v" {}
		data "cloud_policy" "p" { cidr = var.v }
		resource "cloud_server" "deferred" { policy = data.cloud_policy.p.json }
		resource "cloud_server" "rotated" { password_wo = var.v }
		resource "cloud_server" "resized" { password_wo = var.v }
	`})
	recordVersion := func(version string, isDeferred bool) *review.Review {
		server := step{Actions: create, After: object{"policy": version}}
		changes := []object{
			{"address": "cloud_server.rotated", "change": step{Actions: update, Before: object{"password_wo_version": 1}, After: object{"password_wo_version": 2}}},
			{"address": "cloud_server.resized", "change": step{Actions: update, Before: object{"size": 1}, After: object{"size": 2}}},
		}
		if isDeferred {
			server.After, server.Unknown = object{}, object{"policy": true}
			read := step{Actions: []string{"read"}, After: object{"cidr": version}, Unknown: object{"json": true}}
			changes = append(changes, object{"address": "data.cloud_policy.p", "mode": "data", "change": read})
		}
		changes = append(changes, object{"address": "cloud_server.deferred", "change": server})
		return recordPlan(decodePlan(object{"variables": object{"v": object{"value": version}}, "resource_changes": changes}), dir)
	}
	reviewed := recordVersion("one", true)
	for _, isDeferred := range []bool{true, false} {
		actual := byAddress(findUnreviewed(recordVersion("two", isDeferred), review.History{}, reviewed))
		assertFinding(t, "deferred", actual["cloud_server.deferred"], "from var.v")
		assertFinding(t, "rotated", actual["cloud_server.rotated"], "write-only password_wo from var.v")
		assertFinding(t, "resized", actual["cloud_server.resized"], "")
		if found := findUnreviewed(recordVersion("one", isDeferred), review.History{}, reviewed); found != nil {
			t.Errorf("equal inputs, deferred %v: got %v", isDeferred, found)
		}
	}
}

func TestHarmlessWithoutReview(t *testing.T) {
	dir := t.TempDir()
	testbed.Write(t, dir, map[string]string{"main.tf": `
		variable "prefix" {}
		resource "cloud_server" "s" { note = "${var.prefix} ${plantimestamp()}" }
	`})
	context := review.Context{IsOutputUnused: func(name string) bool { return name == "unused" }}
	for _, c := range []struct{ before, after, output, expected string }{
		{"10.0.0.0/8", "10.0.0.0/8", "unused", ""},
		{"10.0.0.0/8", "0.0.0.0/0", "unused", "cloud_server.s"},
		{"image-20260101", "image-20260202", "unused", "cloud_server.s"},
		{"10.0.0.0/8", "10.0.0.0/8", "consumed", "output.consumed"},
	} {
		change := step{Actions: update, Before: object{"note": c.before + " 2027-01-31T23:59:59Z", "etag": "a"}}
		change.After, change.Unknown = object{"note": c.after + " 2027-02-01T10:00:00Z"}, object{"etag": true}
		next := recordPlan(decodePlan(object{
			"variables":        object{"prefix": object{"value": c.after}},
			"resource_changes": []object{{"address": "cloud_server.s", "change": change}},
			"output_changes":   object{c.output: step{Actions: update, Before: 1, After: 2}},
		}), dir)
		var addresses string
		for _, excess := range review.FindUnreviewedChanges(next, context) {
			addresses += excess.Address
		}
		if addresses != c.expected {
			t.Errorf("prefix %q, output %s: got findings on %q, expected %q", c.after, c.output, addresses, c.expected)
		}
	}
}
