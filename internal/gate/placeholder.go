package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/bundle"
	"plangate/internal/input"
	"plangate/internal/journal"
	"plangate/internal/preview"
	"plangate/internal/review"
)

// resolvePlaceholders returns the reviewed plans with the values that this change's applies produced in
// place of their placeholders. Any other placeholder stays, so that no real value is within the review.
// upstreams are those of the plan that is to be compared.
func (j *job) resolvePlaceholders(ctx context.Context, upstreams []input.Upstream, reviewed *bundle.Reviewed) ([]*review.Review, error) {
	if len(reviewed.Plans) == 0 {
		return nil, nil
	}
	byUpstream := map[string][]preview.Placeholder{}
	for _, p := range reviewed.Placeholders {
		byUpstream[p.Upstream] = append(byUpstream[p.Upstream], p)
	}
	values := map[string]jsontext.Value{}
	for upstream, placeholders := range byUpstream {
		if err := j.addProducedValues(ctx, values, upstreams, reviewed.Plans[0], placeholders); err != nil {
			return nil, fmt.Errorf("cannot resolve the placeholders of upstream %s: %w", upstream, err)
		}
	}
	var plans []*review.Review
	for _, r := range reviewed.Plans {
		plans = append(plans, r.Resolved(values))
	}
	return plans, nil
}

// addProducedValues adds to values, by placeholder text, what this change's apply produced. placeholders are of one upstream.
func (j *job) addProducedValues(ctx context.Context, values map[string]jsontext.Value, upstreams []input.Upstream, previewReview *review.Review, placeholders []preview.Placeholder) error {
	upstream := placeholders[0].Upstream
	stored, err := j.member(ctx, upstream)
	if err != nil {
		return err
	}
	var members []review.OutputMember
	var texts []string
	for _, p := range placeholders {
		present, err := j.readPresentValue(ctx, upstreams, stored, p)
		if err != nil && previewReview.UsesPlaceholder(p.Text) { // the job needs no access to the state behind an unused one
			return fmt.Errorf("%w; apply again, or plan again if this job has no access to that state", err)
		}
		if present != nil {
			members, texts = append(members, review.OutputMember{Name: p.Output, Path: p.Path, Value: present}), append(texts, p.Text)
		}
	}
	// The upstream may have been planned again since this change applied it, and then only its whole journal has that apply.
	positions := []int{0}
	if stored != nil {
		positions = slices.Compact([]int{stored.getJournalOrigin(), 0})
	}
	for _, position := range positions {
		if !slices.ContainsFunc(texts, func(text string) bool { return values[text] == nil }) {
			break
		}
		records, err := j.readJournalAfter(ctx, upstream, position)
		if err != nil {
			return err
		}
		for i, member := range members {
			altersOutput := func(r journal.Record) bool { return among(r.Alters, member.Name) }
			if review.IsProducedByChange(member, previewReview, records, j.Change, j.Key.Digest, altersOutput) {
				values[texts[i]] = member.Value
			}
		}
	}
	return nil
}

// readPresentValue returns the value that is now where p was, or nil if there is none. stored is the
// plan of p's upstream, or nil. A placeholder that came down a chain is read from its own upstream.
func (j *job) readPresentValue(ctx context.Context, upstreams []input.Upstream, stored *filed, p preview.Placeholder) (jsontext.Value, error) {
	for _, u := range upstreams {
		isUpstream := u.Name == p.Upstream || stored != nil && slices.Contains(u.Writers, p.Upstream) && j.reads(u, j.stateID(stored.bundle.Backend))
		if in, _ := u.Takes(p.Output); isUpstream && in.Value != nil {
			return p.In(in.Value), nil
		}
	}
	if stored == nil || !stored.planned() {
		return nil, nil
	}
	backend, err := j.renewBackend(ctx, stored.stored.Stack, &stored.bundle.Details)
	if err != nil {
		return nil, err
	}
	present, err := j.States.Upstream(ctx, backend, j.access(ctx, stored.stored.Target.Engine))
	if err != nil {
		return nil, err
	}
	present.FindSecrets(j.secrets)
	return p.In(present.Outputs[p.Output].Value), nil
}

// resolved is resolvePlaceholders for a verdict that is not stored. After an error it returns no plan,
// so less is within the review, and the next run tries again.
func (j *job) resolved(ctx context.Context, upstreams []input.Upstream, reviewed *bundle.Reviewed) []*review.Review {
	plans, err := j.resolvePlaceholders(ctx, upstreams, reviewed)
	if err != nil {
		j.Log.Say(j.stack.Name, "%v", err)
	}
	return plans
}
