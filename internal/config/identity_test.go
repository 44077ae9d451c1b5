package config_test

import (
	"fmt"
	"strings"
	"testing"

	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/testbed"
)

func TestAmbientAWS(t *testing.T) {
	const (
		vpc     = `resource "aws_vpc" "a" {} ; `
		assumed = `assume_role { role_arn = "r" } ; }`
		child   = `module "m" { ; source = "./m" ; `
	)
	for main, want := range map[string]bool{
		vpc:                                     true,
		`data "aws_caller_identity" "a" {}`:     true,
		child + `}`:                             true,
		`provider "aws" {}`:                     false,
		`resource "terraform_data" "a" {}`:      false,
		`data "aws_iam_policy_document" "a" {}`: false,

		vpc + `provider "aws" { profile = "" }`:                                               true,
		vpc + `provider "aws" { profile = "p" }`:                                              false,
		vpc + `provider "aws" { access_key = data.a.b.c }`:                                    false,
		vpc + `provider "aws" { ; ` + assumed:                                                 false,
		vpc + `provider "aws" { ; assume_role { role_arn = null } ; }`:                        true,
		vpc + `provider "aws" { ; assume_role { role_arn = data.a.b.c } ; }`:                  false,
		vpc + `provider "aws" { ; dynamic "assume_role" { for_each = [] } ; }`:                true,
		vpc + `provider "aws" { ; dynamic "assume_role" { for_each = [1] } ; }`:               false,
		vpc + `provider "aws" { region = "r" } ; provider "aws" { ; alias = "b" ; ` + assumed: true,
		vpc + `provider "aws" { ; alias = "b" ; ` + assumed:                                   true,

		child + `providers = { aws = aws.b } ; } ; provider "aws" { ; alias = "b" ; ` + assumed:               false,
		child + `providers = { aws = aws.b[local.k] } ; } ; provider "aws" { ; alias = "b" ; ` + assumed:      false,
		`resource "aws_vpc" "a" { provider = aws.b[each.key] } ; provider "aws" { ; alias = "b" ; ` + assumed: false,
	} {
		if got := loadWith(t, main).AmbientAWS(nil) != nil; got != want {
			t.Errorf("%s: got %t", main, got)
		}
	}
	none, other := loadWith(t, ""), loadWith(t, `provider "aws" { ; `+assumed)
	if none.AmbientAWS([]string{"module.m.aws_vpc.a"}) == nil || none.AmbientAWS([]string{"module.aws_x.terraform_data.a"}) != nil || other.AmbientAWS([]string{"aws_vpc.a"}) != nil {
		t.Error("a deleted block must count only if it is AWS's, and no provider has an identity")
	}
}

func loadWith(t *testing.T, main string) *config.Module {
	dir := t.TempDir()
	testbed.Write(t, dir, map[string]string{"main.tf": strings.ReplaceAll(main, " ; ", "\n"), "m/main.tf": `resource "aws_vpc" "a" {}`})
	m, err := config.LoadModule(dir, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestResolveIdentity(t *testing.T) {
	formatArguments := func(name, commands, variables string) string {
		return fmt.Sprintf("extra_arguments %q {\ncommands = %s\nenv_vars = %s\n}\n", name, commands, variables)
	}
	formatUnit := func(blocks ...string) string { return "terraform {\n" + strings.Join(blocks, "") + "}\n" }
	const include = "include \"root\" { path = \"root.hcl\" }\n"
	for _, c := range []struct{ name, unit, env, rendered, expected string }{
		{name: "unknown role", unit: `iam_role = run_cmd("role")`, expected: "unknown iam_role"},
		{name: "role variable", unit: `iam_role = run_cmd("role")`, env: "TG_IAM_ASSUME_ROLE=r", expected: "r map[]"},
		{name: "other command", unit: formatUnit(formatArguments("a", `["apply"]`, `{ AWS_PROFILE = run_cmd("x") }`)), expected: " map[]"},
		{name: "unknown value", unit: formatUnit(formatArguments("a", `["plan"]`, `{ AWS_PROFILE = run_cmd("x") }`)), expected: "unknown env_vars"},
		{name: "unknown object", unit: formatUnit(formatArguments("a", `["plan"]`, `jsondecode(run_cmd("x"))`)), expected: "unknown env_vars"},
		{name: "unknown commands", unit: formatUnit(formatArguments("a", `[run_cmd("x")]`, `{ AWS_PROFILE = "a" }`)), expected: "unknown env_vars"},
		{name: "irrelevant unknown", unit: formatUnit(formatArguments("a", `["plan"]`, `{ TF_VAR_a = run_cmd("x"), AWS_PROFILE = "a" }`)), expected: " map[AWS_PROFILE:a]"},
		{name: "later block", unit: include + formatUnit(formatArguments("a", `["plan"]`, `{ AWS_PROFILE = "a" }`)), expected: " map[AWS_PROFILE:a AWS_REGION:root]"},
		{name: "replaced block", unit: include + formatUnit(formatArguments("root", `["plan"]`, `{ AWS_PROFILE = "a" }`)), expected: " map[AWS_PROFILE:a]"},
		{
			name: "rendered in source order", unit: include + formatUnit(formatArguments("a", `["plan"]`, `{ AWS_PROFILE = run_cmd("x") }`)),
			rendered: `{"iam_role":"r","terraform":{"extra_arguments":{"a":{"commands":["plan"],"env_vars":{"AWS_PROFILE":"a"}},"root":{"commands":["plan"],"env_vars":{"AWS_PROFILE":"root"}}}}}`,
			expected: "r map[AWS_PROFILE:a]",
		},
	} {
		dir := t.TempDir()
		testbed.Write(t, dir, map[string]string{
			"terragrunt.hcl": c.unit, "root.hcl": formatUnit(formatArguments("root", `["plan"]`, `{ AWS_PROFILE = "root", AWS_REGION = "root" }`)),
		})
		unit, err := config.LoadUnit(dir, dir)
		if err == nil && c.rendered != "" {
			err = unit.Adopt([]byte(c.rendered))
		}
		if err != nil {
			t.Fatal(err)
		}
		identity, unknown := unit.ResolveIdentity(engine.Env{c.env}, "plan")
		actual := fmt.Sprint(identity.Role.ARN, " ", identity.Env)
		if unknown != "" {
			actual = "unknown " + unknown
		}
		if actual != c.expected {
			t.Errorf("%s: got %q, expected %q", c.name, actual, c.expected)
		}
	}
}
