package terragrunt

import (
	"os"
	"testing"
)

func TestCorruptedClaimAllowsNoPlan(t *testing.T) {
	unit := t.TempDir()
	if !mayApply(unit, "plan") {
		t.Error("a unit without a claim refuses a plan")
	}
	if err := NoteClaim(unit, "digest"); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(claimNoteFile(unit), 3); err != nil {
		t.Fatal(err)
	}
	if mayApply(unit, "plan") {
		t.Error("a truncated claim allows any plan")
	}
}
