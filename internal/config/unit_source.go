package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"plangate/internal/checkout"
)

// resolveSource returns terraform.source after TG_SOURCE and TG_SOURCE_MAP, which render does not apply. It is null if there is none.
func (u *Unit) resolveSource() cty.Value {
	if override := getTerragruntVariable("SOURCE"); override != "" {
		return cty.StringVal(override)
	}
	v := u.setting("terraform", "source")
	if source, isKnown := asString(v); isKnown {
		return cty.StringVal(applySourceMap(source, getTerragruntVariable("SOURCE_MAP")))
	}
	return v
}

func getTerragruntVariable(suffix string) string {
	return cmp.Or(os.Getenv("TG_"+suffix), os.Getenv("TERRAGRUNT_"+suffix))
}

// Source returns the directory that Terragrunt copies and the module's own
// directory inside it. Both are "" if the source is remote.
func (u *Unit) Source() (copied, module string) {
	v := u.resolveSource()
	if v.IsNull() {
		return u.Dir, u.Dir
	}
	if source, isKnown := asString(v); isKnown {
		if root, subdirectory, isLocal := parseLocalSource(u.Dir, source); isLocal && isDir(root) {
			return root, filepath.Join(root, subdirectory)
		}
	}
	return "", ""
}

// UsesContentStore reports whether stack generation replaced the unit's source with a digest of the module's repository.
func (u *Unit) UsesContentStore() bool {
	source, _ := asString(u.resolveSource())
	return strings.HasPrefix(source, "cas::")
}

// Modules returns the directories that the unit's source names, or may name where a
// condition is unknown, and whether those are all the local ones. They need not exist.
func (u *Unit) Modules() (dirs []string, all bool) {
	if _, module := u.Source(); module != "" {
		return []string{module}, true
	}
	var sources []string
	for _, f := range u.merged() {
		for _, b := range f.body.all("terraform") {
			if e := b.attrs["source"]; e != nil {
				sources = f.alternatives(e, 0)
			}
		}
	}
	sourceMap := getTerragruntVariable("SOURCE_MAP")
	if override := getTerragruntVariable("SOURCE"); override != "" {
		sources, sourceMap = []string{override}, ""
	}
	all = sources != nil
	for _, source := range sources {
		switch root, subdirectory, isLocal := parseLocalSource(u.Dir, applySourceMap(source, sourceMap)); {
		case !isLocal, exists(root) && !isDir(root): // Names has an archive
		case strings.Contains(root+subdirectory, Gap):
			all = false
		default:
			dirs = append(dirs, filepath.Join(root, subdirectory))
		}
	}
	return dirs, all
}

// splitSource returns the parts of source before and after its "//", without the query.
func splitSource(source string) (root, subdirectory string) {
	source, _, _ = strings.Cut(source, "?")
	schemeLength := 0
	if index := strings.Index(source, "://"); index >= 0 {
		schemeLength = index + len("://")
	}
	root, subdirectory, _ = strings.Cut(source[schemeLength:], "//")
	return source[:schemeLength] + root, subdirectory
}

func trimFileScheme(source string) string {
	return strings.TrimPrefix(strings.TrimPrefix(source, "file::"), "file://")
}

// parseLocalSource returns the absolute root of source, which is relative to dir, unless source is a URL.
func parseLocalSource(dir, source string) (root, subdirectory string, isLocal bool) {
	root, subdirectory = splitSource(source)
	if root = trimFileScheme(root); strings.Contains(root, "::") || strings.Contains(root, "://") || strings.HasPrefix(root, "git@") {
		return "", "", false
	}
	return checkout.Join(dir, root), subdirectory, true
}

// applySourceMap returns source with its root replaced as sourceMap says, which has the form "FROM=TO,FROM=TO".
// For a source without "//", the subdirectory is the repository's name.
func applySourceMap(source, sourceMap string) string {
	root, subdirectory := splitSource(source)
	if subdirectory == "" {
		subdirectory, _, _ = strings.Cut(filepath.Base(root), ".")
	}
	for entry := range strings.SplitSeq(sourceMap, ",") {
		if from, to, isPair := strings.Cut(entry, "="); isPair && strings.TrimSpace(from) == root {
			to, _, _ = strings.Cut(strings.TrimSpace(to), "?")
			source = strings.TrimRight(to, "/") + "//" + strings.TrimLeft(subdirectory, "/")
		}
	}
	return source
}
