package checkout

import (
	"slices"
	"strings"
	"testing"
)

func TestListBaseCommits(t *testing.T) {
	dir := origin(t)
	for _, test := range []struct{ branch, ref, expected string }{
		{"change", "main", "v1.0"},
		{"change", "", "change v1.0"},
		{"main", "", "main main^"},
		{"v1.0", "", "v1.0"},
	} {
		expected := strings.Fields(shell(t, dir, "git checkout -q "+test.branch+"; git rev-parse "+test.expected))
		if commits, err := findCheckout(t.Context(), t, dir).ListBaseCommits(test.ref); !slices.Equal(commits, expected) || err != nil {
			t.Errorf("on %s with ref %q: got %v, %v; expected %v", test.branch, test.ref, commits, err, expected)
		}
	}
	if _, err := findCheckout(t.Context(), t, dir).ListBaseCommits("missing"); err == nil {
		t.Error("a missing base returned no error")
	}
}
