package source_test

import (
	"errors"
	"io/fs"
	"testing"

	"plangate/internal/source"
	"plangate/internal/testbed"
)

func TestUnreadableSourceIsAnError(t *testing.T) {
	for name, expression := range map[string]string{
		"file": `file("../data/sub/a.sql")`, "pattern": `fileset("../data", "**/*.sql")`, "path": `"../data/sub/a.sql"`,
	} {
		t.Run(name, func(t *testing.T) {
			c := find(t, repository(t, files{"app/main.tf": `resource "r" "a" { source = ` + expression + " }", "data/sub/a.sql": "a"}))
			testbed.MakeUnreadable(t, c.Abs("data/sub"))
			scope := scopeOf(t, c, "app")
			if _, err := source.Take(c, scope); !errors.Is(err, fs.ErrPermission) {
				t.Errorf("Take: got %v, expected a permission error", err)
			}
			if _, err := (source.Record{Scope: scope}).Differences(c); !errors.Is(err, fs.ErrPermission) {
				t.Errorf("Differences: got %v, expected a permission error", err)
			}
		})
	}
}
