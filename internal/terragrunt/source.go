package terragrunt

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"plangate/internal/checkout"
	"plangate/internal/config"
)

// VerifySource returns an error unless Terragrunt filled workdir, the working directory of unit, from the expected source.
// sourceRoot and moduleDir are as config.Unit.Source returns them: "" for a remote source.
func VerifySource(unit, workdir, sourceRoot, moduleDir string) error {
	const nextStep = "so the plan's source cannot be recorded; set terraform.source in the unit's own file, and unset the variables that override it"
	download := Download(unit, workdir)
	if sourceRoot == "" {
		// Only the copy of a local directory has this manifest, which lists the copied files by their absolute paths.
		manifest, _ := os.ReadFile(filepath.Join(download, ".terragrunt-source-manifest"))
		if download == unit || download != "" && bytes.Contains(manifest, []byte(download)) {
			return fmt.Errorf("terragrunt used a local module where the unit's files give a remote source, %s", nextStep)
		}
		return nil
	}
	// Comparing the files keeps a release with another naming working.
	subdirectory, _ := filepath.Rel(sourceRoot, moduleDir)
	isNamedAfterSource := filepath.Base(download) == getDownloadName(sourceRoot) && workdir == filepath.Join(download, subdirectory)
	if workdir == moduleDir || isNamedAfterSource || containsModule(workdir, moduleDir) {
		return nil
	}
	return fmt.Errorf("terragrunt used another module than %s, which the unit's files give as its source, %s", moduleDir, nextStep)
}

// containsModule reports whether moduleDir has module files, and workdir has an identical copy of each.
func containsModule(workdir, moduleDir string) bool {
	names := config.ModuleFiles(moduleDir)
	return names != nil && !slices.ContainsFunc(names, func(name string) bool {
		return !hasEqualContent(filepath.Join(moduleDir, name), filepath.Join(workdir, name))
	})
}

// InvalidateStaleCopy makes Terragrunt copy the local source sourceRoot of unit again if its cached copy may be out of date.
// Terragrunt compares only modification times, and does not follow symbolic links. paths are the files that reach the plan.
func InvalidateStaleCopy(unit, sourceRoot string, paths []string) error {
	download := filepath.Join(unit, cacheDir, unitHash(unit), getDownloadName(sourceRoot))
	versionFile := filepath.Join(download, ".terragrunt-source-version")
	if _, err := os.Stat(versionFile); sourceRoot == "" || checkout.IsAbsent(err) {
		return nil
	}
	isStale := slices.ContainsFunc(paths, func(path string) bool {
		relative, _ := filepath.Rel(sourceRoot, path)
		if !filepath.IsLocal(relative) {
			return false
		}
		if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
			return true
		}
		_, err := os.Stat(filepath.Join(download, relative)) // Terragrunt omits hidden and excluded files
		return err == nil && !hasEqualContent(path, filepath.Join(download, relative))
	})
	if isStale {
		return os.Remove(versionFile)
	}
	return nil
}

// getDownloadName returns the name of the directory into which Terragrunt copies the local directory sourceRoot.
func getDownloadName(sourceRoot string) string {
	return unitHash("file://" + filepath.ToSlash(sourceRoot))
}

func hasEqualContent(firstPath, secondPath string) bool {
	first, firstErr := os.ReadFile(firstPath)
	second, secondErr := os.ReadFile(secondPath)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
