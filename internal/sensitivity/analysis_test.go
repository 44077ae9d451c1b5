package sensitivity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"plangate/internal/diff"
	"plangate/internal/marked"
	"plangate/internal/sensitivity"
)

// describeLeaves returns, by address, the changes below "input", with "#" for a hidden side.
func describeLeaves(p *diff.Plan) map[string]string {
	described := map[string]string{}
	for _, r := range p.Resources {
		var leaves []string
		for a := range r.ListLeafChanges() {
			if path, isInput := strings.CutPrefix(a.Path, "input"); isInput {
				text := strings.ReplaceAll(path+"="+a.Old+">"+a.New, `"`, "")
				leaves = append(leaves, strings.Replace(text, "=>", "=", 1)+map[bool]string{true: "#"}[a.IsSensitive])
			}
		}
		described[r.Address] = strings.TrimSpace(described[r.Address] + " " + strings.Join(leaves, " "))
	}
	return described
}

func TestFlows(t *testing.T) {
	const declarations = `
variable "own" {
  default   = { key = "marker-own" }
  sensitive = true
}
locals { services = flatten([[{ name = "api", token = local.up.password }], [{ name = "web", token = "none" }]]) }
resource "terraform_data" "source" { input = { secret = local.up.password, role = "admin" } }
resource "terraform_data" "public_keys" {
  for_each = { for s in local.services : s.name => s }
  input    = each.value
}
resource "terraform_data" "mixed_keys" {
  for_each = toset(["admin", local.up.login.token])
  input    = each.value
}
resource "terraform_data" "chained_keys" {
  for_each = terraform_data.mixed_keys
  input    = each.key
}
resource "terraform_data" "declassified_keys" { for_each = nonsensitive(sensitive(local.up.login)) }
resource "terraform_data" "counted" {
  count = local.up.password == "" ? 0 : 1
  input = count.index
}
module "keyed" {
  source   = "./child"
  for_each = local.up.users
  name     = each.key
}
module "typed" {
  source = "./child"
  names  = ["admin", local.up.password]
}
`
	const child = `
variable "name" { default = "admin" }
variable "names" {
  type    = set(string)
  default = []
}
resource "terraform_data" "one" { input = { name = var.name, role = "admin" } }
resource "terraform_data" "many" { for_each = var.names }
`
	expected := map[string]string{
		`terraform_data.public_keys["api"]`:               "[name]=api [token]=#",
		`terraform_data.public_keys["web"]`:               "[name]=web [token]=none",
		`terraform_data.mixed_keys["admin"]`:              "=admin",
		`terraform_data.mixed_keys["(sensitive)"]`:        "=#",
		`terraform_data.chained_keys["admin"]`:            "=admin",
		`terraform_data.chained_keys["(sensitive)"]`:      "=#",
		`terraform_data.declassified_keys["username"]`:    "",
		`terraform_data.counted[0]`:                       "=0",
		`module.keyed["(sensitive)"].terraform_data.one`:  "[name]=# [role]=admin [name]=# [role]=admin",
		`module.typed.terraform_data.many["admin"]`:       "",
		`module.typed.terraform_data.many["(sensitive)"]`: "",
	}
	code := remoteState + declarations
	for i, c := range [][2]string{
		{`split(":", local.up.password)[1]`, "=#"},
		{`local.up.login.username`, "=#"},
		{`local.up.tags.team`, "=admin"},
		{`length(local.up.password)`, "=#"},
		{`local.up.users`, "=#"},
		{`merge(local.up.users, local.up.tags)`, "[team]=admin [(sensitive)]=# [(sensitive)]=#"},
		{`["--host", local.up.host, "--password", local.up.password]`, "[0]=--host [1]=db:5432 [2]=--password [3]=#"},
		{`jsonencode([{ name = "ROLE", value = "admin" }, { name = "TOKEN", value = local.up.password }])`, "[0][name]=ROLE [0][value]=admin [1][name]=TOKEN [1][value]=#"},
		{`"{\"token\": \"${local.up.login.token}\"}"`, "=#"},
		{`yamlencode({ token = local.up.password })`, "=#"},
		{`terraform_data.source.input.role`, "=admin"},
		{`base64encode(terraform_data.source.input.secret)`, "=#"},
		{`try(local.up.absent, "admin")`, "=admin"},
		{`nonsensitive(var.own.key)`, "=#"},
		{`nonsensitive(keys(var.own))`, "[0]=key"},
		{`nonsensitive(length(sensitive(local.up.password)))`, "=27"},
	} {
		code += fmt.Sprintf("resource \"terraform_data\" \"r%d\" { input = %s }\n", i, c[0])
		expected[fmt.Sprint("terraform_data.r", i)] = c[1]
	}
	runOnEngines(t, func(t *testing.T, f *fixture) {
		f.writeUpstream("marker")
		result, _, secrets := f.analyzePlan(f.createPlan(map[string]string{"main.tf": code, "child/main.tf": child}), sensitivity.History{})
		described := describeLeaves(result)
		for address, leaves := range expected {
			if actual, isFound := described[address]; !isFound || actual != leaves {
				t.Errorf("%s: got %q (found: %t), expected %q", address, actual, isFound, leaves)
			}
		}
		if text := result.RenderText(); strings.Contains(text, "marker") {
			t.Errorf("the diff contains a secret:\n%s", text)
		}
		if values := secrets.Values(); !slices.Contains(values, "marker-password") || slices.Contains(values, "marker-unread") {
			t.Errorf("secrets are %q; expected the derived part, and not the unread output", values)
		}
	})
}

func TestFormerValues(t *testing.T) {
	const before = remoteState + `
resource "terraform_data" "declassified" { input = { a = split(":", local.up.password)[1], role = "admin" } }
resource "terraform_data" "listed" { input = [local.up.login.token, "viewer"] }
resource "terraform_data" "removed" { input = { a = local.up.login.token, role = "admin" } }
resource "terraform_data" "keyed" { for_each = local.up.users }
output "url" { value = "https://${local.up.login.token}@host" }
`
	const after = remoteState + `
resource "terraform_data" "declassified" { input = { a = "public", role = "viewer" } }
resource "terraform_data" "listed" { input = [local.up.login.token, "admin"] }
output "url" { value = "https://host" }
`
	expected := map[string]string{
		"terraform_data.declassified":         "[a]=public# [role]=admin>viewer",
		"terraform_data.listed":               "[1]=viewer> [1]=admin",
		"terraform_data.removed":              "[a]=# [role]=admin>",
		`terraform_data.keyed["(sensitive)"]`: "",
	}
	runOnEngines(t, func(t *testing.T, f *fixture) {
		f.writeUpstream("marker")
		_, record, _ := f.analyzePlan(f.createPlan(map[string]string{"main.tf": before}), sensitivity.History{})
		f.runEngine("apply", "saved")
		for name, history := range map[string]sensitivity.History{
			"recorded":   {Record: record, IsCurrent: true},
			"unrecorded": {LoadFormerInputs: func() []*marked.Value { return sensitivity.MarkDeclaredOutputs(f.upstream.Outputs).ListChildren() }},
		} {
			result, _, _ := f.analyzePlan(f.createPlan(map[string]string{"main.tf": after}), history)
			described := describeLeaves(result)
			for address, leaves := range expected {
				if actual, isFound := described[address]; !isFound || actual != leaves {
					t.Errorf("%s: %s: got %q (found: %t), expected %q", name, address, actual, isFound, leaves)
				}
			}
			if text := result.RenderText(); strings.Contains(text, "marker") || !strings.Contains(text, `url = (sensitive value) -> "https://host"`) {
				t.Errorf("%s: the diff is:\n%s", name, text)
			}
		}
	})
}

func TestFindDeclaredSecrets(t *testing.T) {
	secrets, err := sensitivity.FindDeclaredSecrets([]byte(`{"format_version": "1.2",
		"variables": {"users": {"value": {"alice": "first-password"}}},
		"configuration": {"root_module": {"variables": {"users": {"sensitive": true}}}},
		"resource_changes": [{"address": "t.a", "change": {"actions": ["update"],
			"before": {"token": "former-token", "role": "viewer"}, "after": {"token": "new-token", "role": "admin"}, "after_sensitive": {"token": true}}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	const expected = `{"(sensitive)": "(sensitive)"} (sensitive) (sensitive) viewer admin`
	if actual := secrets.MaskMessage(`{"alice": "first-password"} former-token new-token viewer admin`); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}
