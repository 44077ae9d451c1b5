// Package fuzz feeds arbitrary input to each parser that plangate has of its own.
package fuzz

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/allowance"
	"plangate/internal/bundle"
	"plangate/internal/config"
	"plangate/internal/diff"
	"plangate/internal/engine"
	"plangate/internal/plan"
	"plangate/internal/seal"
	"plangate/internal/secret"
	"plangate/internal/sensitivity"
	"plangate/internal/settings"
	"plangate/internal/state"
	"plangate/internal/store"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

func seed(f *testing.F, texts ...string) {
	for _, text := range texts {
		f.Add(text)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(t testing.TB) *seal.Key {
	text, err := seal.NewSecret()
	must(t, err)
	key, err := seal.ParseKey(text)
	must(t, err)
	return key
}

func FuzzPlan(f *testing.F) {
	seed(f, `{"format_version":"1.2","planned_values":{}}`, `{"version":4,"lineage":"x"}`, "PK\x03\x04", `{"format_version":"1.2","errored":true}`,
		`{"format_version":"1.2","variables":{"v":{"value":1}},"resource_changes":[{"address":"a.b[\"k\"]","previous_address":"a.c","mode":"managed","type":"aws_ssm_parameter",
"change":{"actions":["delete","create"],"replace_paths":[["x",0]],"before":{"name":"/p","value":"v"},"after":{"name":"/p"},"after_unknown":{"value":true},"after_sensitive":{"name":true}}}],
"output_changes":{"o":{"actions":["update"],"before":[1],"after":[null],"after_unknown":[true],"after_sensitive":true}},
"prior_state":{"values":{"root_module":{"child_modules":[{"resources":[{"address":"data.terraform_remote_state.u[0]","mode":"data","type":"terraform_remote_state","values":{"backend":"s3","outputs":{"k":1}}}]}]}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		summary, unread := plan.Summarize(strings.NewReader(text))
		p, err := plan.Decode([]byte(text))
		if err != nil {
			return
		}
		if unread == nil && len(summary.Changes) != len(p.Changes) {
			t.Errorf("eval sees %d changes, and plan %d", len(summary.Changes), len(p.Changes))
		}
		secrets := &secret.Set{}
		sensitivity.AddEntryValues(secrets, p)
		diff.BuildDiff(p, secrets, true).RenderText()
		_, _ = p.Reads()
		p.ParameterReads()
		p.Futures(func(string) []string { return nil })
		p.Masked(secrets)
		p.Blocks(false)
		p.Targets()
	})
}

func FuzzAddress(f *testing.F) {
	seed(f, `module.m["a]\"hunter2"].t.n[0]`, `t.n["`, "Error: Invalid count argument\n on main.tf line 1, in resource \"t\" \"n\"\ncannot be determined until apply")
	f.Fuzz(func(t *testing.T, text string) {
		if masked := plan.MaskAddress(text, &secret.Set{}); masked != text {
			t.Errorf("with no secret it became %q", masked)
		}
		if !strings.Contains(text, "[") && plan.Block(text) != text {
			t.Errorf("its block is %q", plan.Block(text))
		}
		plan.Block(text)
		plan.Undecided(text)
		if strings.Contains(engine.Summary(text), "\n") {
			t.Error("the summary has several lines")
		}
	})
}

func FuzzState(f *testing.F) {
	seed(f, "", `{"version":3}`, `{"serial":2,"encrypted_data":"x"}`,
		`{"version":4,"serial":2,"outputs":{"o":{"value":{"a":1},"sensitive":true}},"resources":[{"type":"terraform_remote_state","instances":[{"attributes":{"backend":"http","config":{"value":{"address":"http://u:p@h/?token=t"}}}}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := state.Parse([]byte(text))
		if err != nil {
			return
		}
		if len(s.Outputs) > 0 && s.Empty() {
			t.Error("a state with outputs is called empty")
		}
		s.FindSecrets(&secret.Set{})
		for _, read := range s.RemoteReads() {
			l := state.Location{Backend: read.Backend, Config: read.Config, Workspace: read.Workspace}
			l.FindSecrets(&secret.Set{})
			l.Address(nil)
		}
	})
}

func FuzzValue(f *testing.F) {
	f.Add(`{"a":[1,1e2,"\u003c"],"b":null}`, `{"b":null,"a":[1.0,100,"<"]}`)
	f.Add(`9007199254740993`, `9007199254740992`)
	f.Fuzz(func(t *testing.T, x, y string) {
		a, b := jsontext.Value(x), jsontext.Value(y)
		if !a.IsValid() || !b.IsValid() {
			return
		}
		if value.Equal(a, b) != value.Equal(b, a) || !value.Equal(a, jsontext.Value(value.Compact(a))) {
			t.Error("equality depends on order or on spelling")
		}
	})
}

func FuzzSecret(f *testing.F) {
	f.Add("hunter2", "a = ")
	f.Add("two\nlines \"quoted\"", "x")
	f.Add("a  b", "")
	f.Add(`{"k":"value"}`, "\n")
	f.Fuzz(func(t *testing.T, hidden, around string) {
		secrets := &secret.Set{}
		secrets.Add(hidden)
		masked, core := secrets.Mask(around+hidden+around), strings.TrimSpace(hidden)
		if len(core) >= 4 && strings.Contains(strings.ReplaceAll(masked, secret.Hidden, "\x00"), core) && !strings.Contains(core, "\x00") {
			t.Errorf("it shows in %q", masked)
		}
	})
}

func FuzzAllowance(f *testing.F) {
	seed(f, `live/*:module.a["x,y:z"].b.c[0]`, "a.b, c.*\nd.e", "a.b[key]", "s3://b/k.out")
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []allowance.Kind{allowance.Destroy, allowance.Mock} {
			all, _ := allowance.Parse(kind, text)
			for _, a := range all {
				set := allowance.NewSet([]allowance.Allowance{a})
				if !set.Allows(kind, a.Pattern) || set.Allows(allowance.Replace, a.Pattern) || !strings.Contains(a.Pattern, "*") && set.Allows(kind, a.Pattern+"x") {
					t.Errorf("%q allows too much or too little", a)
				}
			}
		}
	})
}

func FuzzArgs(f *testing.F) {
	seed(f, "-var a=b --target=x -destroy=false plan", "-var", "- -- -=", `-var 'a=b c'`)
	f.Fuzz(func(t *testing.T, text string) {
		args := engine.Args(strings.Fields(text))
		if len(args.Only("var"))+len(args.Without("var")) != len(args.Options()) {
			t.Error("an option was lost")
		}
		engine.Env{"TF_CLI_ARGS=" + text}.Args("plan").Targeted()
	})
}

func FuzzSettings(f *testing.F) {
	seed(f, "store = \"s3://b/p\"\nstack \"a\" {\n dir = \"x/../y\"\n var_files = [\"v\"]\n}\n", "stack \"../a\" {}", "\xff\xfea\x00", `include = ["["]`, "store = null")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := settings.Parse([]byte(text))
		if err != nil {
			return
		}
		for _, stack := range s.Stacks {
			if !filepath.IsLocal(stack.Dir) {
				t.Errorf("%q is outside the repository", stack.Dir)
			}
		}
	})
}

const module = `
terraform {
  required_providers { aws = { source = "hashicorp/aws" } }
  backend "s3" { key = "k" }
}
variable "v" {
  type    = object({ a = optional(string, "x") })
  default = {}
}
data "terraform_remote_state" "u" {
  for_each = toset(["a"])
  backend  = "local"
  config   = { path = "../${each.key}/%{if var.v.a != ""}s%{endif}" }
}
locals {
  a = try(lookup(data.terraform_remote_state.u["a"].outputs, "k"), local.b[*].c)
  b = [for k, v in merge(local.a, {}) : v if k != null]
}
module "m" {
  source = "./m"
  x      = file("${path.module}/f")
}
resource "t" "n" {
  dynamic "d" {
    for_each = local.b
    content { a = d.value }
  }
  provisioner "local-exec" { command = "cd x && ./run.sh" }
}
output "o" { value = module.m.y }
`

func FuzzModule(f *testing.F) {
	f.Add(module, false)
	f.Add("module {}\nvariable {}\ndata {}\noutput {}\nresource {}\nprovider {}\nterraform {\nbackend {}\n}", false)
	f.Add(`module "m" { source = "./" }`, false)
	f.Add(`{"variable":{"v":{"type":"list(string)"}},"data":{"terraform_remote_state":{"u":{"backend":"s3","config":{"key":"${var.v[0]}"}}}},"output":{"o":{"value":["${data.terraform_remote_state.u.outputs.k}"]}}}`, true)
	f.Add(`{"variable":{"v":{"type":null},"w":{"type":"("}},"locals":{"a":"${var.v}${var.w}"},"module":{"m":{"source":"${local.a}"}}}`, true)
	dir := f.TempDir()
	testbed.Write(f, dir, map[string]string{"m/main.tf": "variable \"x\" {}\noutput \"y\" { value = var.x }\n"})
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		file := filepath.Join(dir, "main.tf")
		if isJSON {
			file += ".json"
		}
		must(t, os.WriteFile(file, []byte(text), 0o644))
		defer os.Remove(file)
		config.LockedVersions([]byte(text))
		_, _ = config.ReadValues(file)
		m, err := config.LoadModule(dir, config.Options{})
		if err != nil {
			return
		}
		if !slices.Contains(m.Dirs(), dir) {
			t.Error("the module lacks its own directory")
		}
		m.Backend()
		m.Encryption()
		m.Links()
		m.Names()
		m.RemoteStates()
		m.Requirements()
		m.UsesOwnPath()
		m.Awaited("output.o")
		config.Trace(m, nil, config.Run{})
	})
}

func FuzzUnit(f *testing.F) {
	seed(f, `
include "root" {
  path           = find_in_parent_folders("root.hcl")
  merge_strategy = "deep"
  expose         = true
}
locals { common = read_terragrunt_config("../root.hcl") }
terraform {
  source = "${get_repo_root()}//m"
  before_hook "h" { execute = ["sh", "x.sh"] }
  extra_arguments "e" { env_vars = { A = "b" } }
}
dependency "u" {
  config_path  = "../${include.root.locals.name}"
  mock_outputs = { k = 1 }
}
dependencies { paths = ["../v"] }
generate "g" { path = "g.tf" }
exclude { if = true }
inputs = merge(local.common.inputs, { v = dependency.u.outputs.k })
`, `include { path = "terragrunt.hcl" }`, `locals { a = read_terragrunt_config("terragrunt.hcl") }`, "dependency {}\ninclude {}\ngenerate {}\nunit {}\nremote_state = null",
		"unit \"a\" {\n source = \"../m\"\n path = \"a\"\n values = { k = 1 }\n}")
	root := f.TempDir()
	dir := filepath.Join(root, "unit")
	testbed.Write(f, root, map[string]string{"root.hcl": "locals { name = \"u\" }\nremote_state {\n backend = \"s3\"\n config = { key = path_relative_to_include() }\n}\n"})
	f.Fuzz(func(t *testing.T, text string) {
		testbed.Write(t, dir, map[string]string{"terragrunt.hcl": text, config.StackFile: text})
		_, _, _ = config.LoadStackFile(dir, root)
		u, err := config.LoadUnit(dir, root)
		if err != nil {
			return
		}
		for _, d := range u.Dependencies() {
			if d.Dir != "" && !filepath.IsAbs(d.Dir) {
				t.Errorf("the upstream %q is relative", d.Dir)
			}
		}
		u.Backend()
		u.Binary()
		u.Env("A")
		u.Exclusion()
		u.Generated()
		u.Input("v")
		u.Modules()
		u.Names()
		u.NeedsRender()
		u.Order()
	})
}

func FuzzScript(f *testing.F) {
	seed(f, `cd "$(git rev-parse --show-toplevel)/a" && make -C b >out; ./c/*.sh ${X}/d`, "cd $(dirname $0)/..\n# e", "cd ; cd")
	f.Fuzz(func(t *testing.T, text string) {
		if !slices.Equal(config.ScriptNames(text, "/repo/a"), config.ScriptNames(text, "/repo/a")) {
			t.Error("the names vary between runs")
		}
	})
}

func FuzzEnvelope(f *testing.F) {
	const kind = "urn:plangate:test:v1"
	key := newKey(f)
	envelope, err := key.Sign(f.Context(), kind, seal.About("x", seal.SHA256(nil)), "signed")
	must(f, err)
	seed(f, string(envelope), `{"payloadType":"application/vnd.in-toto+json","payload":"","signatures":[{}]}`, "null")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = seal.ParseKey(text)
		var predicate string
		if key.Verify([]byte(text), kind, &predicate) == nil && predicate != "signed" {
			t.Errorf("%q was never signed", predicate)
		}
	})
}

func FuzzStoreKey(f *testing.F) {
	seed(f, "../..", "feature/é", "00000007.entry.json", "-0000001.x")
	f.Fuzz(func(t *testing.T, name string) {
		if segment := store.Segment(name); !filepath.IsLocal(segment) || strings.ContainsAny(segment, `/\.`) || len(segment) > 100 || store.Number(name) > 99999999 {
			t.Errorf("its segment is %q and its number %d", segment, store.Number(name))
		}
	})
}

// FuzzBundle tries entries of any name against a checkout that has a link leading out.
func FuzzBundle(f *testing.F) {
	seed(f, "a/b", "../outside/kept", "/outside/kept", "link/kept", "link", "file-link", "a/../../outside/new", ".", "", `..\outside\kept`)
	key := newKey(f)
	f.Fuzz(func(t *testing.T, name string) {
		data, err := bundle.Pack(key, &bundle.Details{}, []bundle.Entry{{Name: bundle.Repo + name, Data: []byte("planned")}})
		if err != nil || !utf8.ValidString(name) {
			return
		}
		b, err := bundle.Open(key, data)
		must(t, err)
		root := t.TempDir()
		dir := filepath.Join(root, "checkout")
		testbed.Write(t, root, map[string]string{"outside/kept": "kept", "checkout/main.tf": ""})
		must(t, os.Symlink("../outside", filepath.Join(dir, "link")))
		must(t, os.Symlink("../outside/kept", filepath.Join(dir, "file-link")))
		overlay := &bundle.Overlay{Dir: filepath.Join(dir, ".displaced")}
		_ = overlay.Restore(b, bundle.Repo, dir)
		_ = overlay.Undo()
		_ = b.Install(bundle.Repo, dir)
		kept, _ := os.ReadFile(filepath.Join(root, "outside", "kept"))
		beside, _ := filepath.Glob(filepath.Join(root, "*"))
		outside, _ := filepath.Glob(filepath.Join(root, "outside", "*"))
		if !bytes.Equal(kept, []byte("kept")) || len(beside) > 2 || len(outside) != 1 {
			t.Errorf("it wrote outside: %q %q %q", kept, beside, outside)
		}
	})
}
