package source

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestListAliases(t *testing.T) {
	for name, c := range map[string]struct {
		changed  string
		targets  map[string]string
		expected string
	}{
		"chain":           {"file", map[string]string{"a": "b", "b": "file", "c": "other"}, "a b"},
		"directory":       {"dir/file", map[string]string{"a": "dir", "b": "a/file", "c": "di"}, "a/file b"},
		"retargeted link": {"b", map[string]string{"a": "b/file", "b": "dir"}, "a"},
		"loop":            {"a", map[string]string{"a": "b", "b": "a"}, "b"},
		"ancestors":       {"file", map[string]string{"a/root": ".", "b/root": "."}, "a/root/file b/root/file"},
	} {
		if actual := strings.Join(slices.Sorted(slices.Values(listAliases(c.changed, c.targets))), " "); actual != c.expected {
			t.Errorf("%s: aliases are %q, expected %q", name, actual, c.expected)
		}
	}
}

func TestListAliasesIsBounded(t *testing.T) {
	targets := map[string]string{}
	for from := range 8 {
		for to := range 8 {
			targets[fmt.Sprintf("%d/to-%d", from, to)] = fmt.Sprint(to)
		}
	}
	if count := len(listAliases("0/file", targets)); count > maxAliases+len(targets) {
		t.Errorf("%d aliases, expected about %d", count, maxAliases)
	}
}
