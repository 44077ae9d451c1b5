package secret_test

import (
	"encoding/base64"
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"plangate/internal/secret"
)

func TestMask(t *testing.T) {
	for name, c := range map[string]struct{ secrets, text, want string }{
		"plain":          {"hunter2", "a hunter2 b hunter2", "a # b #"},
		"none":           {"hunter2", "a\n\t hunter", "a\n\t hunter"},
		"blank":          {" ", "a b", "a b"},
		"overlapping":    {"abcde|cdefg", "-abcdefg-", "-#-"},
		"longest":        {"abcd|abcdef", "abcdef.", "#."},
		"quoted":         {`pa"ss\w`, `x = "pa\"ss\\w"`, `x = "#"`},
		"quoted twice":   {`pa"ss`, `pa\\\"ss`, "#"},
		"html escapes":   {"a<b&c", `a\u003cb\u0026c`, "#"},
		"template":       {"a${b}", "a$${b}", "#"},
		"base64":         {"hunter2", "aHVudGVyMg==", "#=="},
		"url":            {"p@ss word", "u:p%40ss+word@h", "u:#@h"},
		"wrapped":        {"correct horse", "correct\n    horse!", "#!"},
		"line by line":   {"first\nsecond", "+ first\n+ second\n", "+ #\n+ #\n"},
		"json leaves":    {`{"password":"hunter2"}`, `password = "hunter2"`, `password = "#"`},
		"short as value": {"42", `pin = 42 -> "42"`, `pin = # -> "#"`},
		"short in prose": {"1", "1x, 1 to add, v1", "1x, 1 to add, v1"},
	} {
		var set secret.Set
		set.Add(strings.Split(c.secrets, "|")...)
		if got := strings.ReplaceAll(set.Mask(c.text), secret.Hidden, "#"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAddJSONTakesStringsAndNumbers(t *testing.T) {
	var set secret.Set
	set.AddJSON([]byte(`{"key": ["text", 9007199254740993, true, null, {"inner": "deep"}]}`))
	if got := set.Values(); !slices.Equal(got, []string{"9007199254740993", "deep", "text"}) {
		t.Errorf("got %q", got)
	}
}

func TestNoSecretSurvives(t *testing.T) {
	seed(t)
	// Few letters make overlaps likely, and none of them is in secret.Hidden.
	const letter, char = `[abé"\\{$=]`, `[abé"\\{$= \n\t]`
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(letter+`{2}`+char+`{0,6}`+letter+`{2}`), 1, 4).Draw(t, "secrets")
		parts := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(char+`{0,5}`)), 1, 8).Draw(t, "parts")
		var set secret.Set
		set.Add(secrets...)
		masked := set.Mask(strings.Join(parts, ""))
		for _, s := range secrets {
			if strings.Contains(masked, s) {
				t.Fatalf("%q is in %q", s, masked)
			}
		}
	})
}

// Folding white space must not make a secret count as short.
func TestSecretWithSpacesInsideIsHidden(t *testing.T) {
	var set secret.Set
	set.Add("a   b")
	if got := set.Mask("pass:a   b"); got != "pass:"+secret.Hidden {
		t.Errorf("got %q", got)
	}
}

func TestSecretInsideBase64IsHidden(t *testing.T) {
	for _, value := range []string{"hunter", "hunter2", "hunter22"} {
		var set secret.Set
		set.Add(value)
		for _, before := range []string{"A=", "AB=", "ABC="} {
			encoded := base64.StdEncoding.EncodeToString([]byte(before + value + "\nreboot"))
			masked := set.Mask(encoded)
			if hidden := len(encoded) - len(masked) + len(secret.Hidden); masked == encoded || hidden < len(value)*8/6-1 {
				t.Errorf("%s%s is shown as %s", before, value, masked)
			}
		}
	}
}

func seed(t *testing.T) {
	for name, v := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, v); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCandidatesAndMapKeys(t *testing.T) {
	const text = "unread-value first-field prod used-value"
	var set secret.Set
	set.Add("used-value")
	set.AddMapKeys("prod")
	set.AddCandidate([]byte(`{"a": "unread-value", "b": "x://first-field:second-field"}`))
	assertMasked := func(actual, expected string) {
		t.Helper()
		if actual = strings.ReplaceAll(actual, secret.Hidden, "#"); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
	assertMasked(set.Mask(text), "unread-value first-field prod #")
	assertMasked(set.MaskMessage(text), "unread-value first-field # #")
	set.MaskCandidates()
	assertMasked(set.Mask(text), "# # # #")
	if values := set.Values(); !slices.Equal(values, []string{"used-value"}) {
		t.Errorf("Values() = %q, expected only the used value", values)
	}
}
