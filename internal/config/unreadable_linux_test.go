package config_test

import (
	"path/filepath"
	"testing"

	"plangate/internal/config"
	"plangate/internal/testbed"
)

func TestUnreadableModuleIsAnError(t *testing.T) {
	dir := t.TempDir()
	testbed.Write(t, dir, map[string]string{"main.tf": `module "m" { source = "./m" }`, "m/main.tf": "", "data/modules/modules.json": "{"})
	if _, err := config.LoadModule(dir, config.Options{DataDir: filepath.Join(dir, "data")}); err == nil {
		t.Error("a truncated modules.json was ignored")
	}
	testbed.MakeUnreadable(t, filepath.Join(dir, "m"))
	if _, err := config.LoadModule(dir, config.Options{}); err == nil {
		t.Error("an unreadable module directory was loaded as an empty module")
	}
}

func TestFileExistsIsUnknownInUnreadableDirectory(t *testing.T) {
	dir := t.TempDir()
	testbed.Write(t, dir, map[string]string{"main.tf": "terraform {\n backend \"s3\" { key = fileexists(\"sub/a\") }\n}", "sub/a": ""})
	testbed.MakeUnreadable(t, filepath.Join(dir, "sub"))
	root, err := config.LoadModule(dir, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if backend, _ := root.Backend(); backend.Known {
		t.Errorf("got key %s, expected an unknown value", backend.Config["key"])
	}
}
