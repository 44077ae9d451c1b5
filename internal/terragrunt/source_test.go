package terragrunt

import (
	"path/filepath"
	"testing"

	"plangate/internal/testbed"
)

func TestVerifySource(t *testing.T) {
	root := t.TempDir()
	unit, modules := filepath.Join(root, "unit"), filepath.Join(root, "modules")
	module := filepath.Join(modules, "app")
	testbed.Write(t, module, map[string]string{"main.tf": "# app"})
	createWorkdir := func(name, code string, isLocal bool) string {
		download := filepath.Join(unit, cacheDir, unitHash(unit), name)
		files := map[string]string{"app/main.tf": code}
		if isLocal {
			files[".terragrunt-source-manifest"] = filepath.Join(download, "app", "main.tf")
		}
		testbed.Write(t, download, files)
		return filepath.Join(download, "app")
	}
	editedByHook := createWorkdir(unitHash("file://"+modules), "# edited", true)
	otherNaming, otherModule, remote := createWorkdir("a", "# app", true), createWorkdir("b", "# other", true), createWorkdir("c", "# remote", false)
	for _, c := range []struct {
		workdir, sourceRoot, moduleDir string
		isValid                        bool
	}{
		{editedByHook, modules, module, true},
		{otherNaming, modules, module, true},
		{otherModule, modules, module, false},
		{remote, modules, module, false},
		{unit, modules, module, false},
		{unit, unit, unit, true},
		{remote, unit, unit, false},
		{remote, "", "", true},
		{otherModule, "", "", false},
		{unit, "", "", false},
	} {
		if err := VerifySource(unit, c.workdir, c.sourceRoot, c.moduleDir); (err == nil) != c.isValid {
			t.Errorf("VerifySource(%+v) = %v", c, err)
		}
	}
}
