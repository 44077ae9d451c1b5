package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"plangate/internal/seal"
	"plangate/internal/store"
)

// A Record is what stands under one number.
type Record struct {
	Entry
	Outcome Outcome // "" for an unlock, and for a claim with no receipt
	Damage  string  // why the record cannot be believed; then only Number is set
	// StateAfter and OutputDigests are the receipt's.
	StateAfter    string
	OutputDigests []string

	footprint string
}

// Open reports whether the record is a claim whose apply is running or died.
func (r Record) Open() bool { return r.Damage == "" && !r.Unlock && r.Outcome == "" }

// IsFullSuccess reports whether the record is an apply that deployed the whole stack.
func (r Record) IsFullSuccess() bool { return r.Outcome == Applied && !r.Partial }

// Since returns the records from a number on, oldest first. A run of missing ones is one damaged record.
func (j Journal) Since(ctx context.Context, from int) ([]Record, error) {
	keys, _, err := j.series.Since(ctx, from)
	if err != nil {
		return nil, err
	}
	var numbers []int
	if from > 0 { // a number that was once seen must still be there
		numbers = append(numbers, from)
	}
	for key := range keys {
		number := store.Number(key)
		numbers = append(numbers, max(number-1, from, 1), max(number, 1))
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	records := make([]Record, len(numbers))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, number := range numbers {
		group.Go(func() (err error) {
			records[i], err = j.read(ctx, number, keys)
			return err
		})
	}
	return records, group.Wait()
}

func (j Journal) read(ctx context.Context, number int, keys map[string]bool) (Record, error) {
	r, err := j.verify(ctx, number, keys)
	if damage, ok := errors.AsType[seal.Untrusted](err); ok {
		return Record{Entry: Entry{Number: number}, Damage: string(damage)}, nil
	}
	return r, err
}

func (j Journal) verify(ctx context.Context, number int, keys map[string]bool) (r Record, err error) {
	get := func(kind, predicateType string, predicate any) error {
		data, err := j.series.Store.Get(ctx, j.series.Key(number, kind))
		if err != nil {
			return err
		}
		return j.key.Verify(data, predicateType, predicate)
	}
	if !keys[j.series.Key(number, entryKind)] {
		return r, seal.Untrusted("it is missing")
	}
	if err := get(entryKind, EntryType, &r.Entry); err != nil {
		return r, err
	}
	if r.Stack != j.stack || r.Number != number {
		return r, seal.Untrusted(fmt.Sprintf("it was signed as entry %d of stack %q", r.Number, r.Stack))
	}
	if r.DigestID != j.key.DigestID() {
		r.State = "" // it would match no state, and so hide a failed apply from the consumers
	}
	if !keys[j.series.Key(number, receiptKind)] {
		return r, nil
	}
	var receipt Receipt
	if err := get(receiptKind, ReceiptType, &receipt); err != nil {
		return r, err
	}
	if receipt.Stack != j.stack || receipt.Number != number || receipt.Plan != r.Plan {
		return r, seal.Untrusted("its receipt is that of another apply")
	}
	r.Outcome, r.StateAfter, r.OutputDigests, r.footprint = receipt.Outcome, receipt.StateAfter, receipt.OutputDigests, receipt.Footprint
	return r, nil
}

// back visits the records, newest first, until visit returns false or one is damaged.
func (j Journal) back(ctx context.Context, visit func(Record) (more bool)) (last int, err error) {
	keys, last, err := j.series.Since(ctx, 0)
	for number := last; number > 0 && err == nil; number-- {
		var r Record
		if r, err = j.read(ctx, number, keys); err == nil && (!visit(r) || r.Damage != "") {
			break
		}
	}
	return last, err
}

// FindLast returns the newest record that matches, or nil if there is none after the newest damaged one.
func (j Journal) FindLast(ctx context.Context, matches func(Record) bool) (found *Record, err error) {
	_, err = j.back(ctx, func(r Record) bool {
		if matches(r) {
			found = &r
		}
		return found == nil
	})
	return found, err
}

// Obstacles returns, newest first, the records that an unlock would clear: an
// open claim, damage, and the failures that no full apply has followed.
func (j Journal) Obstacles(ctx context.Context) (obstacles []Record, last int, err error) {
	last, err = j.back(ctx, func(r Record) bool {
		if r.Open() || r.Outcome == Failed || r.Damage != "" {
			obstacles = append(obstacles, r)
		}
		return !r.Unlock && !r.IsFullSuccess()
	})
	return obstacles, last, err
}

// Footprint returns the last full success and its footprint, or nil if none is on record.
func (j Journal) Footprint(ctx context.Context) (applied *Record, footprint []byte, err error) {
	_, err = j.back(ctx, func(r Record) bool {
		if r.footprint != "" {
			applied = &r
		}
		return !r.IsFullSuccess()
	})
	if applied == nil || err != nil {
		return nil, nil, err
	}
	footprint, err = j.series.Store.Get(ctx, j.series.Key(applied.Number, footprintKind))
	if errors.Is(err, store.ErrNotFound) || err == nil && seal.SHA256(footprint) != applied.footprint {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if _, closed := j.key.Decrypt(bytes.NewReader(footprint)); errors.As(closed, new(seal.Untrusted)) {
		return nil, nil, nil // its secret was retired
	}
	return applied, footprint, nil
}
