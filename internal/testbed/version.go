package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// InstallVersion returns the path of one release of a tool, such as "terraform" "1.15".
// It installs that release from conda-forge into the user's cache directory, once.
func InstallVersion(t testing.TB, tool, version string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	check(t, err)
	prefix := filepath.Join(cache, "plangate-tests", tool+"-"+version)
	check(t, os.MkdirAll(filepath.Dir(prefix), 0o777))
	lock := flock.New(prefix + ".lock")
	check(t, lock.Lock())
	defer lock.Close()
	path := filepath.Join(prefix, "bin", tool)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	packageName := tool
	if tool == "tofu" {
		packageName = "opentofu"
	}
	install := exec.Command("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", packageName+"="+version)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("cannot install %s %s: %v\n%s", tool, version, err, output)
	}
	return path
}
