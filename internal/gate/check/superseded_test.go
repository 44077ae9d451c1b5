package check

import (
	"testing"

	"plangate/internal/engine"
	"plangate/internal/journal"
	"plangate/internal/policy"
)

func newRecord(commit string, outcome journal.Outcome, isPartial bool) journal.Record {
	return journal.Record{Entry: journal.Entry{Commit: commit, Partial: isPartial}, Outcome: outcome}
}

func TestFindSupersedingApply(t *testing.T) {
	applied, failed := newRecord("later", journal.Applied, false), newRecord("later", journal.Failed, false)
	partial, earlier := newRecord("later", journal.Applied, true), newRecord("earlier", journal.Applied, false)
	for name, c := range map[string]struct {
		records        []journal.Record
		origin         int
		expectedNumber int
	}{
		"no record":                       {nil, 0, 0},
		"earlier commit":                  {[]journal.Record{earlier}, 0, 0},
		"later commit":                    {[]journal.Record{earlier, applied}, 0, 2},
		"applied before the plan":         {[]journal.Record{applied}, 1, 0},
		"failure that changed nothing":    {[]journal.Record{newRecord("later", journal.Unchanged, false)}, 0, 0},
		"unlock":                          {[]journal.Record{{Entry: journal.Entry{Unlock: true}}}, 0, 0},
		"open claim":                      {[]journal.Record{newRecord("later", "", false)}, 0, 1},
		"success after a failure":         {[]journal.Record{failed, applied}, 0, 2},
		"success precedes a failure":      {[]journal.Record{applied, failed, partial}, 0, 1},
		"newest of two incomplete ones":   {[]journal.Record{failed, partial}, 0, 2},
		"rollback after the later commit": {[]journal.Record{applied, earlier}, 0, 1},
	} {
		for i := range c.records {
			c.records[i].Number = i + 1
		}
		actualNumber := 0
		if found := FindSupersedingApply(c.records, c.origin, func(r journal.Record) bool { return r.Commit != "earlier" }); found != nil {
			actualNumber = found.Number
		}
		if actualNumber != c.expectedNumber {
			t.Errorf("%s: found record %d, expected %d", name, actualNumber, c.expectedNumber)
		}
	}
}

func TestFindRemainingWork(t *testing.T) {
	applied := newRecord("later", journal.Applied, false)
	for _, c := range []struct {
		facts    SupersededFacts
		expected policy.RemainingWork
	}{
		{SupersededFacts{Apply: applied}, policy.NothingRemains},
		{SupersededFacts{Apply: applied, Args: engine.Args{"-var=size=1"}}, policy.NothingRemains},
		{SupersededFacts{Apply: applied, Args: engine.Args{"-destroy"}}, policy.RemainingArguments},
		{SupersededFacts{Apply: applied, Args: engine.Args{"-replace=a.b"}}, policy.RemainingArguments},
		{SupersededFacts{Apply: applied, IsOrderUnknown: true}, policy.RemainingOrder},
		{SupersededFacts{Apply: applied, IsHosted: true}, policy.RemainingHost},
		{SupersededFacts{Apply: applied, HasLocalEdits: true, NeedsInput: true}, policy.RemainingUncommitted},
		{SupersededFacts{Apply: applied, NeedsInput: true}, policy.RemainingInput},
		{SupersededFacts{Apply: newRecord("later", journal.Applied, true)}, policy.RemainingPartial},
		{SupersededFacts{Apply: newRecord("later", journal.Failed, false)}, policy.RemainingFailed},
		{SupersededFacts{Apply: newRecord("later", "", false)}, policy.RemainingFailed},
	} {
		if actual := FindRemainingWork(c.facts); actual != c.expected {
			t.Errorf("FindRemainingWork(%+v) returned %q, expected %q", c.facts, actual, c.expected)
		}
	}
}
