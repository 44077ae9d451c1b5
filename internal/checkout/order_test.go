package checkout

import (
	"testing"
	"time"
)

func TestCompareWithHead(t *testing.T) {
	from := origin(t)
	shell(t, from, "git branch middle main~")
	clones := map[string]string{
		"full":          "git clone -q -b middle file://" + from + " .",
		"single branch": "git clone -q --single-branch -b middle file://" + from + " .",
		"shallow":       "git clone -q --depth 1 -b middle file://" + from + " .",
		"shallow tips":  "git clone -q --depth 1 --no-single-branch -b middle file://" + from + " .",
	}
	// The commit times are misleading on purpose: where the history can be fetched, only that counts.
	for ref, c := range map[string]struct {
		committed time.Time
		expected  CommitOrder
	}{
		"main": {time.Time{}, Later}, "middle": {time.Now().Add(time.Hour), NotLater},
		"v1.0": {time.Now().Add(time.Hour), NotLater}, "change": {time.Now().Add(time.Hour), NotLater},
	} {
		for name, clone := range clones {
			dir := t.TempDir()
			shell(t, dir, clone)
			checkout, err := Find(dir)
			if err != nil {
				t.Fatal(err)
			}
			if actual := checkout.CompareWithHead(shell(t, from, "git rev-parse "+ref), c.committed); actual != c.expected {
				t.Errorf("%s clone: the order of %s is %d, expected %d", name, ref, actual, c.expected)
			}
		}
	}
}

func TestCompareWithHeadWithoutTheCommit(t *testing.T) {
	checkout, err := Find(origin(t))
	if err != nil {
		t.Fatal(err)
	}
	const missing = "0123456789012345678901234567890123456789"
	if actual := checkout.CompareWithHead(missing, time.Now().Add(-time.Hour)); actual != NotLater {
		t.Errorf("the order of an older commit is %d, expected NotLater", actual)
	}
	if actual := checkout.CompareWithHead(missing, time.Now().Add(time.Hour)); actual != OrderUnknown {
		t.Errorf("the order of a newer commit is %d, expected OrderUnknown", actual)
	}
}

func TestSwitchCommitKeepsModifiedFiles(t *testing.T) {
	dir := origin(t)
	shell(t, dir, "echo modified > a")
	checkout, err := Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	if restore, err := checkout.SwitchCommit("change"); restore != nil || err != nil || shell(t, dir, "cat a") != "modified" {
		t.Errorf("SwitchCommit did not leave a modified checkout alone: %v", err)
	}
}

func TestHasSeveralEdits(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, `git init -qb main; mkdir app dns; touch app/a dns/a; c; git tag base
		git checkout -qb change; echo 1 > app/a; c; echo 2 > app/a; c; git checkout -q main
		touch dns/b; c; git -c user.name=t -c user.email=t@example.com merge -q --no-edit change; rm dns/b; c`)
	checkout, err := Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		base, file string
		expected   bool
	}{{"base", "app/a", false}, {"base", "dns/a", true}, {"HEAD~", "dns/a", false}, {"missing", "app/a", true}} {
		if actual := checkout.HasSeveralEdits(c.base, []string{c.file}); actual != c.expected {
			t.Errorf("HasSeveralEdits(%q, %q) returned %t", c.base, c.file, actual)
		}
	}
}
