package review_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"plangate/internal/config"
	"plangate/internal/review"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

var source = map[string]string{
	"terragrunt.hcl": `
locals { script = "hook.sh" }
terraform {
  before_hook "h" {
    commands = ["apply"]
    execute  = ["sh", "${get_terragrunt_dir()}/${local.script}"]
  }
}`,
	"main.tf": `
terraform {
  backend "local" { path = "s.tfstate" }
}
variable "region" { default = "north" }
variable "token" {
  default   = "t"
  sensitive = true
}
variable "suffix" { default = "s1" }
provider "terraform" {}
locals {
  cfg  = { used = "u1", unused = "n1" }
  name = "${terraform_data.first.id}-${local.cfg.used}"
}
resource "terraform_data" "first" {
  input = "known"
  provisioner "local-exec" {
    command     = "sh ./run.sh ${var.token}; cd tools && ./build"
    working_dir = path.module
  }
  connection { host = "h1" }
}
module "m" {
  source = "./m"
  in     = format("%s%s%s", local.name, "x", var.suffix)
}
resource "terraform_data" "last" { input = module.m.out }
resource "terraform_data" "idle" {
  count = 0
  provisioner "local-exec" { command = "idle1" }
}
`,
	"m/main.tf": `
variable "in" {}
output "out" { value = templatefile("${path.module}/t.tpl", { x = upper(var.in) }) }
output "other" { value = "o1" }
`,
	"json.tf.json": `{"resource": {"terraform_data": {"json": {
		"input": "${terraform_data.first.id}-j1",
		"provisioner": [{"local-exec": {"command": "sh ./json.sh now"}}]}}}}`,
	"m/t.tpl": "${x} tpl1", "run.sh": "run1", "json.sh": "json1", "hook.sh": "hook1", "tools/build": "build1", "notes.txt": "notes1",
}

// generated is added once the plan is made, as no such provider is at hand.
const generated = `provider "cloud" {
  region     = var.region
  endpoint   = "id-ph1"
  token      = var.token
  secret_key = "job1"
  api_key    = "key1"
  account    = data.terraform_remote_state.up.outputs.account
}
data "terraform_remote_state" "up" { config = { path = "up1" } }`

const override = `data "terraform_remote_state" "up" { config = { path = "projected1" } }`

func TestCode(t *testing.T) {
	cases := []struct{ old, edit, address, want string }{
		{"notes1", "notes2", "", ""},
		{" = ", "   = /* why */ ", "", ""},
		{"module.m.out", `"${(module.m.out)}"`, "", ""},
		{`"n1"`, `"n2"`, "", ""},
		{`"o1"`, `"o2"`, "", ""},
		{"idle1", "idle2", "", ""},
		{`"known"`, `lower("KNOWN")`, "", ""},
		{"job1", "job2", "", ""},
		{`"u1"`, `"u2"`, "terraform_data.last", "will get input"},
		{"upper(", "lower(", "terraform_data.last", "will get input"},
		{"tpl1", "tpl2", "terraform_data.last", "t.tpl"},
		{"-j1", "-j2", "terraform_data.json", "will get input"},
		{"sh ./run", "bash ./run", "terraform_data.first", "provisioners"},
		{`"h1"`, `"h2"`, "terraform_data.first", "provisioners"},
		{"run1", "run2", "terraform_data.first", "run.sh"},
		{"build1", "build2", "terraform_data.first", "build"},
		{`local.name, "x"`, `"x", local.name`, "terraform_data.last", "will get input"},
		{"sh now", "sh later", "terraform_data.json", "provisioners"},
		{"json1", "json2", "terraform_data.json", "json.sh"},
		{"projected1", "projected2", "", ""},
		{"up1", "up2", "provider", "settings"},
		{"= var.region", "= lower(var.region)", "provider", "settings"},
		{"id-ph1", "id-other", "provider", "settings"},
		{"s.tfstate", "t.tfstate", "backend", "settings"},
		{`["apply"]`, `["plan"]`, "terragrunt", "hooks"},
		{"hook1", "hook2", "terragrunt", "hook.sh"},
	}
	onEngines(t, func(t *testing.T, s stack) {
		testbed.Write(t, s.dir, source)
		s.run("init")
		p := s.plan(source["main.tf"]) // no edit below shows in a plan's changes
		of := func(old, edit, digest string) *review.Review {
			dir, files := t.TempDir(), maps.Clone(source)
			files["provider.tf"], files["preview_override.tf"] = generated, override
			for name, content := range files {
				files[name] = strings.ReplaceAll(content, old, edit)
			}
			testbed.Write(t, dir, files)
			variables := value.Map{"token": value.String("token1")}
			module := must(config.LoadModule(dir, config.Options{Variables: variables, Assumed: defaults}))
			return stored(p, review.Setting{Root: dir, Module: module, Unit: must(config.LoadUnit(dir, dir)), Backend: filepath.Join(dir, "s"), Source: digest})
		}
		reviewed := of("", "", "before")
		for _, c := range cases {
			next := of(c.old, c.edit, "after")
			found := review.Beyond(next, nil, reviewed)
			if c.want == "" && found != nil || c.want != "" && (len(found) != 1 || found[0].Address != c.address || !strings.Contains(found[0].Text, c.want)) {
				t.Errorf("%s -> %s: got %v, want %s %s", c.old, c.edit, found, c.address, c.want)
			}
			if equal := next.Digest() == reviewed.Digest(); equal != (c.want == "") {
				t.Errorf("%s -> %s: digests equal: %v", c.old, c.edit, equal)
			}
		}
		// With an equal source, only Terragrunt can have generated other code.
		if found := review.Beyond(of("id-ph1", "id-other", "before"), nil, reviewed); len(found) != 1 {
			t.Errorf("another generated endpoint: got %v, expected one finding", found)
		}
		if found := review.Beyond(of("key1", "key2", "before"), nil, reviewed); found != nil {
			t.Errorf("another generated api_key: got %v, expected no finding", found)
		}
		if found := review.Beyond(of("id-ph1", "id-1", "after"), nil, reviewed.Resolved(value.Map{"id-ph1": value.String("id-1")})); found != nil {
			t.Errorf("a placeholder in code was not resolved: %v", found)
		}
	})
}

func defaults(string) cty.Value { return cty.NilVal }
