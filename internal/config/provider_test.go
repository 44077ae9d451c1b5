package config_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"plangate/internal/config"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

func TestResolvePlannedProvider(t *testing.T) {
	dir := t.TempDir()
	testbed.Write(t, dir, map[string]string{"main.tf": `data "aws_ssm_parameter" "p" {}
data "a" "b" {}
locals { profile = try(data.a.b.c, "default") }
provider "aws" { profile = local.profile }`})
	root, err := config.LoadModule(dir, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if arguments, unknown := root.ResolvePlannedProvider("data.aws_ssm_parameter.p", value.Map{"data.a.b": []byte(`{"c":"planned"}`)}); unknown != "" || value.Text(arguments["profile"]) != "planned" {
		t.Errorf("got %s and unknown %q, expected the planned profile", arguments, unknown)
	}
	if arguments, unknown := root.ResolvePlannedProvider("data.aws_ssm_parameter.p", nil); unknown != "profile" {
		t.Errorf("got %s and unknown %q for a data source that was not read, expected an unknown profile", arguments, unknown)
	}
}

func TestResolveProvider(t *testing.T) {
	const (
		data     = `data "aws_ssm_parameter" "p" {} ; `
		address  = "data.aws_ssm_parameter.p"
		regional = `provider "aws" { ; alias = "by" ; for_each = { a = "A", b = "B" } ; profile = each.value ; } ; `
	)
	for _, c := range []struct{ name, main, extraName, extra, address, expected string }{
		{name: "no block", main: data, address: address, expected: `{}`},
		{
			name: "chain", main: data + `provider "aws" { ; assume_role { role_arn = "a" } ; assume_role { role_arn = "b" } ; }`,
			address: address, expected: `{"assume_role":[{"role_arn":"a"},{"role_arn":"b"}]}`,
		},
		{
			name: "dynamic after static", address: address,
			main: data + `locals { roles = ["b", "c"] } ; provider "aws" { ; assume_role { role_arn = "a" } ; dynamic "assume_role" { ; for_each = local.roles ; ` +
				`content { role_arn = assume_role.value } ; } ; }`,
			expected: `{"assume_role":[{"role_arn":"a"},{"role_arn":"b"},{"role_arn":"c"}]}`,
		},
		{
			name: "iterator", address: address, expected: `{"assume_role":[{"role_arn":"k-v"}]}`,
			main: data + `provider "aws" { ; dynamic "assume_role" { ; for_each = { k = { arn = "v" } } ; iterator = r ; content { role_arn = "${r.key}-${r.value.arn}" } ; } ; }`,
		},
		{name: "empty dynamic", main: data + `provider "aws" { ; dynamic "assume_role" { for_each = [] } ; }`, address: address, expected: `{"assume_role":[]}`},
		{name: "unknown for_each", main: data + `provider "aws" { ; dynamic "assume_role" { for_each = data.a.b.c } ; }`, address: address, expected: "unknown assume_role"},
		{name: "unknown role", main: data + `provider "aws" { ; assume_role { role_arn = data.a.b.c } ; }`, address: address, expected: "unknown assume_role"},
		{name: "unknown profile", main: data + `provider "aws" { profile = data.a.b.c }`, address: address, expected: "unknown profile"},
		{
			name: "irrelevant unknowns", address: address, expected: `{"assume_role":[{"role_arn":"a"}],"endpoints":{"ssm":"s"}}`,
			main: data + `provider "aws" { ; default_tags { tags = data.a.b.c } ; endpoints { ; ssm = "s" ; s3 = data.a.b.c ; } ; ` +
				`assume_role { ; role_arn = "a" ; session_name = data.a.b.c ; } ; }`,
		},
		{
			name: "override", main: data + `provider "aws" { ; profile = "p" ; assume_role { role_arn = "a" } ; }`,
			extraName: "override.tf", extra: `provider "aws" { ; assume_role { role_arn = "b" } ; }`,
			address: address, expected: `{"assume_role":[{"role_arn":"b"}],"profile":"p"}`,
		},
		{
			name: "JSON syntax", main: data, extraName: "provider.tf.json", address: address, expected: `{"assume_role":[{"role_arn":"a"}]}`,
			extra: `{"provider":{"aws":{"dynamic":{"assume_role":{"for_each":["a"],"content":{"role_arn":"${assume_role.value}"}}}}}}`,
		},
		{name: "literal key", main: regional + `data "aws_ssm_parameter" "p" { provider = aws.by["b"] }`, address: address, expected: `{"profile":"B"}`},
		{
			name: "resource key", address: address + `["a"]`, expected: `{"profile":"A"}`,
			main: regional + `data "aws_ssm_parameter" "p" { ; for_each = toset(["a", "b"]) ; provider = aws.by[each.value] ; }`,
		},
		{
			name: "module key", address: `module.m["x"].` + address, expected: `{"profile":"B"}`,
			main: regional + `module "m" { ; source = "./m" ; for_each = { x = "b" } ; providers = { aws = aws.by[each.value] } ; }`,
		},
		{name: "unknown key", main: regional + `data "aws_ssm_parameter" "p" { provider = aws.by[data.a.b.c] }`, address: address, expected: "unknown profile"},
		{name: "inherited", main: `provider "aws" { profile = "p" } ; module "m" { source = "./m" }`, address: "module.m." + address, expected: `{"profile":"p"}`},
		{name: "module not installed", main: `module "m" { source = "a/b/c" }`, address: "module.m." + address, expected: "unknown instance"},
	} {
		dir, files := t.TempDir(), map[string]string{"main.tf": c.main, "m/main.tf": data}
		if c.extraName != "" {
			files[c.extraName] = c.extra
		}
		for name, text := range files {
			files[name] = strings.ReplaceAll(text, " ; ", "\n")
		}
		testbed.Write(t, dir, files)
		root, err := config.LoadModule(dir, config.Options{})
		if err != nil {
			t.Fatal(c.name, err)
		}
		arguments, unknown := root.ResolveProvider(c.address)
		actual, _ := json.Marshal(arguments, json.Deterministic(true))
		if unknown != "" {
			actual = []byte("unknown " + unknown)
		}
		if string(actual) != c.expected {
			t.Errorf("%s: got %s, expected %s", c.name, actual, c.expected)
		}
	}
}
