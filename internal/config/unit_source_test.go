package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"plangate/internal/config"
)

func TestSourceOverrides(t *testing.T) {
	const url = "git::https://example.invalid/app.git"
	for _, c := range []struct{ source, variable, autoInclude, expected string }{
		{source: "../modules//app", expected: "modules/app"},
		{source: "file://${get_repo_root()}/modules//app", expected: "modules/app"},
		{source: url + "//app?ref=v1"},
		{source: url + "//app?ref=v1", variable: "TG_SOURCE_MAP=other=x," + url + "=../modules/", expected: "modules/app"},
		{source: url + "?ref=v1", variable: "TERRAGRUNT_SOURCE_MAP=" + url + "=../modules", expected: "modules/app"},
		{source: url + "//app", variable: "TG_SOURCE_MAP=git::https://example.invalid=../modules"},
		{source: "../modules//app", variable: "TG_SOURCE_MAP=../modules=" + url + "?ref=v2"},
		{source: url + "//app", variable: "TG_SOURCE=../modules//other", expected: "modules/other"},
		{source: "../modules//app", autoInclude: `terraform { source = "../modules//other" }`, expected: "modules/other"},
	} {
		t.Run(c.source+" "+c.variable, func(t *testing.T) {
			if name, text, isSet := strings.Cut(c.variable, "="); isSet {
				t.Setenv(name, text)
			}
			root := write(t, files{
				"app/terragrunt.hcl": `terraform { source = "` + c.source + `" }`, "app/terragrunt.autoinclude.hcl": c.autoInclude,
				"modules/app/main.tf": "", "modules/other/main.tf": "",
			})
			if _, module := loadUnit(t, root).Source(); strings.TrimPrefix(module, root+"/") != c.expected {
				t.Errorf("module is %q, expected %q", module, c.expected)
			}
		})
	}
}

func TestUnknownItemsAreRendered(t *testing.T) {
	const (
		base     = `dependency "vpc" { config_path = "../vpc" } ; terraform { source = "../static" } ; `
		rendered = `{"terraform": {"source": "../rendered"}, "dependency": {"vpc": {"config_path": "../vpc", "mock_outputs": {"id": "m"}}}}`
	)
	for _, c := range []struct {
		added, variable string
		isRendered      bool
	}{
		{added: `errors { ; retry "r" { max_attempts = 1 } ; } ; locals { anything = 1 }`, variable: "TG_LOG_LEVEL"},
		{added: `added_later = true`, isRendered: true},
		{added: `added_later { a = 1 }`, isRendered: true},
		{added: `generate "g" { added_later = 1 }`, isRendered: true},
		{variable: "TG_ADDED_LATER", isRendered: true},
	} {
		t.Run(c.added+c.variable, func(t *testing.T) {
			if c.variable != "" {
				t.Setenv(c.variable, "1")
			}
			unit := loadUnit(t, write(t, files{"app/terragrunt.hcl": base + c.added, "static/main.tf": "", "rendered/main.tf": ""}))
			needsRender := unit.NeedsRender()
			if err := unit.Adopt([]byte(rendered)); err != nil {
				t.Fatal(err)
			}
			if _, module := unit.Source(); needsRender != c.isRendered || (filepath.Base(module) == "rendered") != c.isRendered {
				t.Errorf("NeedsRender is %t and the module is %s", needsRender, module)
			}
			if c.isRendered && unit.Dependencies()[0].Mocks["id"] == nil {
				t.Error("the rendered mock is missing")
			}
		})
	}
}

func TestStackDependencyUses(t *testing.T) {
	root := write(t, files{
		"live/terragrunt.stack.hcl":             `unit "vpc" { path = "old" } ; unit "dns" { path = "dns" }`,
		"live/terragrunt.autoinclude.stack.hcl": `unit "vpc" { path = "net" }`,
		"app/terragrunt.hcl": `dependency "live" { ; config_path = "../live" ; mock_outputs = { gone = { id = 1 } } ; } ; ` +
			`inputs = { x = [dependency.live.outputs.vpc.id, dependency.live.outputs.gone] }`,
	})
	unit := loadUnit(t, root)
	uses := config.Trace(nil, unit, config.Run{})
	var actual []string
	for _, d := range unit.Dependencies() {
		actual = append(actual, d.Member+":"+filepath.Base(d.Dir)+":"+keys(uses.Dependency(d)))
	}
	if text, expected := strings.Join(actual, " "), "dns:dns: gone:live:* vpc:net:id"; text != expected {
		t.Errorf("dependencies are %q, expected %q", text, expected)
	}
}

func TestVerifyInstalledModules(t *testing.T) {
	for installed, isValid := range map[string]bool{"current": true, "link": true, "previous": false} {
		root := write(t, files{
			"main.tf": `module "m" { source = "./link" }`, "current/main.tf": "", "previous/main.tf": "",
			".terraform/modules/modules.json": `{"Modules": [{"Key": "m", "Dir": "` + installed + `"}]}`,
		})
		if err := os.Symlink("current", filepath.Join(root, "link")); err != nil {
			t.Fatal(err)
		}
		err := load(t, root, config.Options{DataDir: filepath.Join(root, ".terraform")}).VerifyInstalledModules()
		if (err == nil) != isValid {
			t.Errorf("installed from %s: error is %v", installed, err)
		}
	}
}
