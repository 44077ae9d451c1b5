package change

import (
	"time"

	"plangate/internal/store"
)

// OpenPlanIndex returns the index of the changes that have planned changes to stack. Its entries have the prefix of FormatDay.
func OpenPlanIndex(s store.Store, stack string) store.Index {
	return store.Index{Store: s, Dir: "plans/index/" + store.Segment(stack)}
}

// FormatDay returns the prefix of the plan index's entries for the UTC day of t.
func FormatDay(t time.Time) string { return t.UTC().Format("20060102.") }
