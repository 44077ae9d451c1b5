package manifest

import (
	"context"
	"iter"
)

// ListBefore yields the verified manifests of the stack's plans that are numbered below number, newest first.
// Plans that failed or have expired are omitted. It ends after the first error, which is seal.Untrusted for a manifest that fails verification.
func (p Plans) ListBefore(ctx context.Context, stack string, number int) iter.Seq2[*Manifest, error] {
	return func(yield func(*Manifest, error) bool) {
		if number <= 1 {
			return
		}
		series := p.series(stack)
		keys, _, err := series.Since(ctx, 0)
		if err != nil {
			yield(nil, err)
			return
		}
		for n := number - 1; n > 0; n-- {
			if !keys[series.Key(n, manifestKind)] || !keys[series.Key(n, bundleKind)] {
				continue
			}
			m := &Manifest{}
			envelope, err := p.Store.Get(ctx, series.Key(n, manifestKind))
			if err == nil {
				err = p.verifyManifest(envelope, stack, n, m)
			}
			if !yield(m, err) || err != nil {
				return
			}
		}
	}
}
