package graph

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"plangate/internal/checkout"
)

func names[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), " ") }

func TestImpactThroughIndirectSource(t *testing.T) {
	t.Setenv("TG_SOURCE_MAP", "git::https://example.invalid/m.git=../../modules")
	const generate = "generate \"g\" {\n path = \"g.tf\"\n contents = %s\n}\n"
	r := newRepo(t, files{
		"nested/main.tf":  `output "o" { value = templatefile("a.tpl", { directory = "shared", id = uuid() }) }`,
		"nested/a.tpl":    `%{ for i in id }${templatefile("../${directory}/b.tpl", { d = directory })}%{ endfor } ../shared/unread`,
		"shared/b.tpl":    `${file("../${d}/nested")} ${templatefile("../shared/b.tpl", { d = d })} $${file("../shared/unread")}`,
		"pattern/main.tf": `output "o" { value = [for name in var.names : core::templatefile("t/${name}.tpl", {})] }`,
		"pattern/t/x.tpl": `${filemd5("../shared/pattern")}`,
		"string/main.tf":  `output "o" { value = templatestring(file("s.txt"), {}) }`,
		"string/s.txt":    `${file("../shared/string")}`,
		"links/main.tf":   resource, "links/files/keep": "", "hops/keep": "", "targets/deep/file": "",

		"live/mapped/terragrunt.hcl":    `terraform { source = "git::https://example.invalid/m.git//mapped?ref=v1" }`,
		"live/archive/terragrunt.hcl":   `terraform { source = "../../shared/module.zip//m" }`,
		"live/generated/terragrunt.hcl": `terraform { source = "../../modules//base" }` + "\n" + fmt.Sprintf(generate, `templatefile("g.tpl", { id = run_cmd("id") })`),
		"live/generated/g.tpl":          "module \"m\" {\n source = \"../called\"\n id = \"${id}\"\n}\n",
		"live/own/terragrunt.hcl":       `terraform { source = "../../modules//base" }`,
		"live/own/extra.tf":             call("m", "../extra"),
		"modules/base/main.tf":          resource, "modules/mapped/main.tf": resource, "modules/called/main.tf": resource, "modules/extra/main.tf": resource,

		"shared/nested": "", "shared/pattern": "", "shared/string": "", "shared/unread": "", "shared/module.zip": "",
	})
	r.shell("ln -s ../../hops/first links/files/link; ln -s second/deep hops/first; ln -s ../targets hops/second")
	r.begin()
	for edit, expected := range map[string]string{
		"echo >> shared/unread":                       "",
		"echo >> shared/nested":                       "nested",
		"echo >> shared/pattern":                      "pattern",
		"echo >> shared/string":                       "string",
		"echo >> targets/deep/file":                   "links",
		"rm targets/deep/file":                        "links",
		"rm hops/second; ln -s ../shared hops/second": "links",
		"touch targets/other; git add -A":             "",
		"echo >> modules/mapped/main.tf":              "live/mapped",
		"echo >> shared/module.zip":                   "live/archive",
		"echo >> modules/called/main.tf":              "live/generated",
		"echo >> modules/extra/main.tf":               "live/own",
	} {
		r.shell("git reset -q --hard; git clean -qfd; " + edit)
		if actual := names(r.impact().Changed); actual != expected {
			t.Errorf("%s selects %q, expected %q", edit, actual, expected)
		}
	}
}

func TestImpact(t *testing.T) {
	r := newRepo(t, files{
		".gitignore": "*.log\n",
		"plangate.hcl": `
			stack "dev" {
				dir       = "env"
				var_files = ["dev.tfvars", "../shared.tfvars"]
			}
			stack "prod" {
				dir           = "env"
				var_files     = ["prod.tfvars"]
				backend_files = ["prod.tfbackend"]
				artifacts     = ["../built/*.zip"]
			}
			exclude = ["retired"]`,
		"env/main.tf": resource, "env/dev.tfvars": "", "env/prod.tfvars": "", "env/prod.tfbackend": "", "shared.tfvars": "", "built/a.zip": "",
		"app/main.tf":   owns("s3", s3("app")) + call("m", "../modules/a") + `output "p" { value = [file("../files/p.md"), fileset("../sets", "*.json")] }`,
		"app/README.md": "", "app/script.sh": "", "app/nested/main.tf": owns("s3", `key = "nested"`), "files/p.md": "", "files/other": "", "sets/a.json": "",
		"modules/a/main.tf": call("m", "../b"), "modules/b/main.tf": `output "t" { value = templatefile("${path.module}/../t.tpl", {}) }`, "modules/t.tpl": "",
		"modules/unused/main.tf": resource, "linked/main.tf": owns("local", `path = "../states/linked"`), "common.txt": "", "retired/main.tf": resource,

		"live/root.hcl": "locals { env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\")) }\n" +
			"terraform {\n extra_arguments \"v\" {\n commands = [\"plan\"]\n optional_var_files = [\"${get_repo_root()}/live/all.tfvars\"]\n}\n}",
		"live/env.hcl": `locals { a = yamldecode(file("${get_repo_root()}/live/a.yaml")) }`, "live/a.yaml": "a: 1", "live/all.tfvars": "",
		"live/eu/unit/terragrunt.hcl": "include { path = find_in_parent_folders(\"root.hcl\") }\nterraform { source = \"../../../modules//u\" }",
		"modules/u/main.tf":           call("m", "../b"), "modules/either/main.tf": resource, "modules/either/q.sql": "",
		"live/either/terragrunt.hcl": `terraform { source = run_cmd("x") == "" ? "git::x" : "../../modules/either" }`,
	})
	r.shell("ln -s ../common.txt linked/common.tf")
	r.begin()
	for _, test := range []struct{ edit, changed, deleted string }{
		{"true", "", ""},
		{"echo >> app/script.sh", "app", ""},
		{"echo >> app/main.tf; " + commit, "app", ""},
		{"touch app/new.tf", "app", ""},
		{"rm app/script.sh", "app", ""},
		{"echo >> app/README.md; touch app/debug.log app/notes.txt app/terraform.tfstate", "", ""},
		{"echo >> app/nested/main.tf", "app/nested", ""},
		{"echo >> modules/a/main.tf", "app", ""},
		{"echo >> modules/b/main.tf", "app live/eu/unit", ""},
		{"echo >> modules/t.tpl", "app live/eu/unit", ""},
		{"echo { >> modules/a/main.tf", "app", ""},
		{"echo >> modules/unused/main.tf; echo >> files/other", "", ""},
		{"echo >> files/p.md", "app", ""},
		{"touch sets/b.json", "app", ""},
		{"rm sets/a.json", "app", ""},
		{"echo >> common.txt", "linked", ""},
		{"echo >> env/main.tf", "dev prod", ""},
		{"echo >> env/dev.tfvars", "dev", ""},
		{"echo >> shared.tfvars", "dev", ""},
		{"echo >> env/prod.tfbackend", "prod", ""},
		{"echo >> built/a.zip", "prod", ""},
		{"echo '# note' >> plangate.hcl; echo >> .gitignore", "", ""},
		{`sed -i.log 's/"dev.tfvars", //' plangate.hcl`, "dev", ""},
		{"echo >> live/root.hcl", "live/eu/unit", ""},
		{"echo >> live/a.yaml", "live/eu/unit", ""},
		{"rm live/all.tfvars", "live/eu/unit", ""},
		{"touch live/eu/env.hcl", "live/eu/unit", ""},
		{"rm -r modules/u", "live/eu/unit", ""},
		{"echo >> modules/either/q.sql", "live/either", ""},
		{"git checkout -q main; echo >> app/main.tf; " + commit + "; git checkout -q change", "", ""},

		{"rm -r app/nested", "app", "app/nested"}, // nothing is left to show that the files were not app's
		{"rm -r live/either retired", "", "live/either"},
		{`rm -r linked; sed -i.log 's/"retired"/&, "linked"/' plangate.hcl`, "", ""},
		{"git mv app web", "web web/nested", ""},
		{"git mv linked moved", "moved", ""},
		{"git mv app web; sed -i.log 's/\"app\"/\"web\"/' web/main.tf", "web web/nested", "app=s3://b/app"},
		{"rm -r linked", "", "linked=states/linked"},
		{`sed -i.log 's/stack "dev"/stack "qa"/' plangate.hcl`, "qa", ""},
	} {
		r.shell("git tag start; " + test.edit)
		impact, deleted := r.impact(), map[string]bool{}
		for _, d := range impact.Deleted {
			if d.Backend != nil {
				d.Name += "=" + d.Backend.Key(must(checkout.Find(r.dir)))
			}
			deleted[d.Name] = true
		}
		if names(impact.Changed) != test.changed || names(deleted) != test.deleted {
			t.Errorf("%s: changed %v and deleted %q, want %q and %q", test.edit, impact.Changed, names(deleted), test.changed, test.deleted)
		}
		r.shell("git reset -q --hard start; git clean -qfdx; git branch -qf main; git tag -d start")
	}
}

func TestAStackThatCannotBeFollowedChangesWithAnySharedConfiguration(t *testing.T) {
	r := newRepo(t, files{
		"a/terragrunt.hcl": `terraform { source = run_cmd("x") }`, "b/terragrunt.hcl": `include { path = run_cmd("x") }`, "broken/main.tf": "{",
		"plain/main.tf": resource, "modules/m/main.tf": resource,
	})
	r.begin()
	for _, test := range [][2]string{{"plain/main.tf", "plain"}, {"modules/m/main.tf", "a b broken plain"}} {
		r.shell("echo >> " + test[0])
		if got := names(r.impact().Changed); got != test[1] {
			t.Errorf("%s: got %q, want %q", test[0], got, test[1])
		}
	}
}

// A sample is a random repository, in which each file names some earlier ones.
type sample struct {
	t      *rapid.T
	tree   files
	named  map[string][]string // by the file that names them
	byKind map[string][]string
}

// name has file name up to most files of a kind, and returns a line for each.
// In format, LABEL, FILE and DIR stand for a label, the named file and its directory.
func (s *sample) name(file, kind string, most int, format string) (text string) {
	if len(s.byKind[kind]) == 0 {
		return ""
	}
	for i, other := range rapid.SliceOfNDistinct(rapid.SampledFrom(s.byKind[kind]), 0, most, rapid.ID).Draw(s.t, kind) {
		s.named[file] = append(s.named[file], other)
		text += strings.NewReplacer("LABEL", fmt.Sprint(kind, i), "FILE", other, "DIR", path.Dir(other)).Replace(format) + "\n"
	}
	return text
}

func (s *sample) add(kind string, i int) {
	file := fmt.Sprintf(map[string]string{
		"data": "data/%d.txt", "vars": "data/%d.tfvars", "hcl": "shared/%d.hcl",
		"module": "modules/%d/main.tf", "plain": "live/%d/main.tf", "unit": "live/%d/terragrunt.hcl",
	}[kind], i)
	text := ""
	if kind == "module" || kind == "plain" {
		text = resource + s.name(file, "module", 2, call("LABEL", "../../DIR")) + s.name(file, "data", 2, `locals { LABEL = file("${path.module}/../../FILE") }`)
	}
	switch kind {
	case "hcl":
		text = s.name(file, "hcl", 2, `locals { LABEL = read_terragrunt_config("${get_repo_root()}/FILE") }`) +
			s.name(file, "data", 2, `locals { LABEL = file("${get_repo_root()}/FILE") }`)
	case "plain":
		text += owns("s3", s3(path.Dir(file))) + s.name(file, "plain", 2, reads("LABEL", "s3", s3("DIR")))
		s.tree["plangate.hcl"] += fmt.Sprintf("stack %q { var_files = [%s] }\n", path.Dir(file), s.name(file, "vars", 2, `"../../FILE",`))
	case "unit":
		text = cmp.Or(s.name(file, "module", 1, `terraform { source = "../..//DIR" }`), "terraform { source = \"git::x\" }\n") +
			s.name(file, "hcl", 2, `include "LABEL" { path = "../../FILE" }`) + s.name(file, "unit", 2, `dependency "LABEL" { config_path = "../../DIR" }`)
	}
	s.tree[file], s.byKind[kind] = text, append(s.byKind[kind], file)
}

func (s *sample) reaches(from, to string) bool {
	return from == to || slices.ContainsFunc(s.named[from], func(next string) bool { return s.reaches(next, to) })
}

func TestSelectionIsExactlyTheStacksThatReachAFile(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		s := &sample{t, files{}, map[string][]string{}, map[string][]string{}}
		for i, kind := range rapid.SliceOfN(rapid.SampledFrom([]string{"module", "plain", "hcl", "unit", "data", "vars"}), 8, 20).Draw(t, "kinds") {
			s.add(kind, i)
		}
		g := must(newRepo(outer, s.tree).load())
		delete(s.tree, "plangate.hcl")
		for _, changed := range slices.Sorted(maps.Keys(s.tree)) {
			want := map[string]bool{}
			for _, file := range slices.Concat(s.byKind["plain"], s.byKind["unit"]) {
				if s.reaches(file, changed) {
					want[path.Dir(file)] = true
				}
			}
			impact := must(g.Impact(outer.Context(), &checkout.Diff{Changed: []string{changed}}))
			if got := g.Select(impact, nil); !maps.Equal(got, want) {
				t.Fatalf("%s selects %q, want %q, in %v", changed, names(got), names(want), s.tree)
			}
		}
	})
}
