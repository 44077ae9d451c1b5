package gate

import (
	"context"

	"plangate/internal/bundle"
	"plangate/internal/journal"
)

// A footprint is what a stack stood on at its last full apply.
type footprint struct {
	bundle.Details
	record *journal.Record
}

// footprint returns a stack's, or nil if it has none.
func (g *Gate) footprint(ctx context.Context, stack string) (*footprint, error) {
	return g.known.footprints.get(stack, func() (*footprint, error) {
		record, sealed, err := g.journalOf(stack).Footprint(ctx)
		if record == nil {
			return nil, err
		}
		b, err := bundle.Open(g.Key, sealed)
		if err != nil {
			return nil, err
		}
		return &footprint{b.Details, record}, nil
	})
}

func (f *footprint) destroyed() bool { return f != nil && f.Args.Has("destroy") }

// getJournalOrigin returns the journal number that precedes the last full apply, or 0 if f is nil.
func (f *footprint) getJournalOrigin() int {
	if f == nil {
		return 0
	}
	return f.record.Number - 1
}

// findObstacles returns the stack's applies that are running, failed or damaged, newest first.
func (g *Gate) findObstacles(ctx context.Context, stack string) ([]journal.Record, error) {
	return g.known.obstacles.get(stack, func() ([]journal.Record, error) {
		records, _, err := g.journalOf(stack).Obstacles(ctx)
		return records, err
	})
}
