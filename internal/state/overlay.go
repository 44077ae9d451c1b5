package state

import (
	"maps"
	"path/filepath"
	"strings"

	"plangate/internal/engine"
	"plangate/internal/value"
)

// Overlaid returns l with the backend and the settings that declared gives.
func (l Location) Overlaid(declared Location) Location {
	settings := value.Map{}
	if declared.Backend == l.Backend {
		maps.Copy(settings, l.Config)
	}
	maps.Copy(settings, declared.Config)
	l.Backend, l.Config = declared.Backend, settings
	return l
}

// Complete reports whether l, the known part of sketch, is enough to find the state.
func (l Location) Complete(sketch Location) bool {
	switch {
	case len(l.Config) < len(sketch.Config):
		return false
	case l.Backend == "s3": // init may be given the rest
		return l.get("bucket") != "" && l.get("key") != ""
	case l.Backend == "http":
		return l.httpAddress(engine.Ambient()) != ""
	}
	return l.Backend == "local" || l.Backend != "" && len(l.Config) > 0
}

// GetSetting returns a setting as text, or "". "a.b" is the member b of the block or object a.
func (l Location) GetSetting(name string) string { return l.get(name) }

// ReplaceRoot returns l with each absolute local path below the directory from moved below the directory to.
func (l Location) ReplaceRoot(from, to string) Location {
	l.Config = maps.Clone(l.Config)
	for _, name := range []string{"path", "workspace_dir"} {
		if rest, ok := strings.CutPrefix(filepath.ToSlash(l.get(name)), filepath.ToSlash(from)+"/"); ok && l.Backend == "local" {
			l.Config[name] = value.String(filepath.ToSlash(to) + "/" + rest)
		}
	}
	return l
}
