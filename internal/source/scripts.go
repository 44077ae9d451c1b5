package source

import (
	"bytes"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"plangate/internal/checkout"
	"plangate/internal/config"
)

var scriptName = regexp.MustCompile(`(?i)\.(sh|bash|zsh|ps1|py|rb|pl|mk)$|^((gnu)?makefile|justfile)$`)

// maxScript is how much of a script is read for names.
const maxScript = 64 << 10

// addScripts adds the files that the scripts of a ref name, and so on from those.
func (s *Scope) addScripts(c *checkout.Checkout, ref Ref) {
	names, _ := ref.matches(c) // listing the scope's files returns the same error
	for _, name := range names {
		if slices.Contains(s.scripts, name) {
			continue
		}
		s.scripts = append(s.scripts, name)
		for _, n := range NamedBy(c.Abs(name), c.Abs(s.Dirs[0])) {
			s.add(c, n, Ref{Unignored: true})
		}
	}
}

// NamedBy returns the files that a script which runs in dir may read. It is empty for any other file.
func NamedBy(file, dir string) (names []config.Name) {
	for _, n := range config.ScriptNames(script(file), filepath.Dir(file), dir) {
		// A script mentions much that it does not read, so only the plain name of a file counts.
		if n.Extent = config.FileOnly; n.Glob == "" || scriptName.MatchString(n.Glob) {
			names = append(names, n)
		}
	}
	return names
}

// script returns the start of a file, or "" if it is no script.
func script(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(file)
	if err != nil {
		return "" // digesting it reports that
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, maxScript))
	if !bytes.HasPrefix(text, []byte("#!")) && !scriptName.MatchString(path.Base(file)) {
		return ""
	}
	return string(text)
}
