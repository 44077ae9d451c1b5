package journal

import "plangate/internal/store"

// OpenConsumerIndex returns the index of the stacks that have been applied on values of the stack upstream.
// It lets a job on an old commit find the consumers that only later commits have.
func OpenConsumerIndex(s store.Store, upstream string) store.Index {
	return store.Index{Store: s, Dir: "journal/consumers/" + store.Segment(upstream)}
}
