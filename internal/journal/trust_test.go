package journal_test

import (
	"testing"

	"plangate/internal/bundle"
	"plangate/internal/change"
	"plangate/internal/journal"
	"plangate/internal/seal"
	"plangate/internal/store"
)

func TestThePlanRoleCannotRecordAnApply(t *testing.T) {
	ctx, s, planner := t.Context(), store.Dir(t.TempDir()), newKey(t)
	applier := newKey(t)
	applier, err := applier.Trusting(seal.Trust{Plan: []seal.PublicKey{planner.Public()}, Apply: []seal.PublicKey{applier.Public()}})
	must(t, err)
	claim := &journal.Entry{Plan: "p"}
	must(t, journal.Of(s, applier, "app").Append(ctx, 0, claim))
	must(t, journal.Of(s, planner, "app").Close(ctx, claim, journal.Result{Outcome: journal.Applied}))
	must(t, journal.Of(s, planner, "app").Append(ctx, 1, &journal.Entry{Plan: "p", Approved: true}))
	records, err := journal.Of(s, applier, "app").Since(ctx, 0)
	if err != nil || len(records) != 2 || records[0].Damage == "" || records[1].Damage == "" || records[1].Approved {
		t.Errorf("got %+v, %v", records, err)
	}
	must(t, change.Roster{Store: s, Key: planner}.NoteApply(ctx, "app", nil))
	if applied, err := (change.Roster{Store: s, Key: applier}).Applied(ctx); err == nil {
		t.Errorf("got %v", applied)
	}
}

func TestWhatARetiredSecretMadeIsUnknownNotWrong(t *testing.T) {
	ctx, s, retired := t.Context(), store.Dir(t.TempDir()), newKey(t)
	key, err := newKey(t).Trusting(seal.Trust{Apply: []seal.PublicKey{retired.Public()}})
	must(t, err)
	footprint, err := bundle.Pack(retired, &bundle.Details{}, nil)
	must(t, err)
	claim := &journal.Entry{Plan: "p", State: "id"}
	must(t, journal.Of(s, retired, "app").Append(ctx, 0, claim))
	must(t, journal.Of(s, retired, "app").Close(ctx, claim, journal.Result{Outcome: journal.Applied, Footprint: footprint}))
	for reader, state := range map[*seal.Key]string{retired: "id", key: ""} {
		j := journal.Of(s, reader, "app")
		records, err := j.Since(ctx, 0)
		must(t, err)
		applied, _, err := j.Footprint(ctx)
		if err != nil || records[0].Outcome != journal.Applied || records[0].State != state || (applied == nil) != (state == "") {
			t.Errorf("got %+v, %+v, %v", records, applied, err)
		}
	}
}
