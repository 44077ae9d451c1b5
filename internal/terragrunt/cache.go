package terragrunt

import (
	"crypto/sha1"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"

	"plangate/internal/checkout"
	"plangate/internal/config"
)

const cacheDir = ".terragrunt-cache"

// unitHash is the name of the directory that Terragrunt gives a unit in any download directory.
func unitHash(unit string) string {
	sum := sha1.Sum([]byte(unit))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// Download returns the directory into which Terragrunt put a unit's source,
// given the working directory at or below it. It is "" if workdir is not that unit's.
func Download(unit, workdir string) string {
	marker := string(filepath.Separator) + unitHash(unit) + string(filepath.Separator)
	before, after, ok := strings.Cut(workdir, marker)
	if !ok {
		if workdir == unit { // before 1.0, a unit with no source runs in place
			return unit
		}
		return ""
	}
	source, _, _ := strings.Cut(after, string(filepath.Separator))
	return before + marker + source
}

// unitOf returns the unit for which Terragrunt runs the engine in dir, or "".
func unitOf(dir string, candidates []string) string {
	for _, unit := range candidates {
		if Download(unit, dir) != "" {
			return unit
		}
	}
	if i := strings.LastIndex(dir, string(filepath.Separator)+cacheDir+string(filepath.Separator)); i >= 0 {
		return dir[:i]
	}
	// Before 1.0, a unit with no source runs in place. A copy of a unit has this manifest.
	if _, err := os.Stat(filepath.Join(dir, ".terragrunt-module-manifest")); checkout.IsAbsent(err) && config.UnitFile(dir) != "" {
		return dir
	}
	return ""
}

// RequireInit makes Terragrunt run init in the unit's cache even if it has
// before. subdir is the working directory below the download.
func RequireInit(unit, subdir string) error {
	downloads := filepath.Join(unit, cacheDir, unitHash(unit))
	entries, err := os.ReadDir(downloads)
	if checkout.IsUnreadable(err) { // absent in a fresh clone
		return err
	}
	for _, entry := range entries {
		dir := filepath.Join(downloads, entry.Name(), subdir)
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			if err := os.WriteFile(filepath.Join(dir, ".terragrunt-init-required"), nil, 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

// IsBookkeeping reports whether a file of this name in a download is Terragrunt's own.
func IsBookkeeping(base string) bool { return strings.HasPrefix(base, ".terragrunt-") }
