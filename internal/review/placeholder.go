package review

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/journal"
	"plangate/internal/value"
)

// A Digester returns a keyed digest of parts.
type Digester func(parts ...string) string

// DigestOutputMember returns the digest of member, the value at path in the output called name.
func DigestOutputMember(digest Digester, name string, path []string, member jsontext.Value) string {
	return digest(slices.Concat([]string{"output", name}, path, []string{value.Compact(member)})...)[:16]
}

// DigestOutputs returns, sorted, the digest of each of outputs and of every member in it.
func DigestOutputs(digest Digester, outputs value.Map) []string {
	digests := map[string]bool{}
	var addMember func(name string, path []string, member jsontext.Value)
	addMember = func(name string, path []string, member jsontext.Value) {
		digests[DigestOutputMember(digest, name, path, member)] = true
		for key, inner := range value.Members(member) {
			addMember(name, append(slices.Clone(path), key), inner)
		}
	}
	for name, output := range outputs {
		addMember(name, nil, output)
	}
	return slices.Sorted(maps.Keys(digests))
}

// UsesPlaceholder reports whether the placeholder with that text is part of what r would do.
func (r *Review) UsesPlaceholder(text string) bool {
	return r.Resolved(value.Map{text: value.String("0")}).Digest() != r.Resolved(nil).Digest()
}

// An OutputMember is the present value at Path in an upstream's output.
type OutputMember struct {
	Name  string
	Path  []string
	Value jsontext.Value
}

// IsProducedByChange reports whether a placeholder of preview may stand for member: an apply of the change
// altered the output and left that value, or it is still the value of the preview's time. records are the
// upstream's since the change planned it, oldest first. altersOutput reports whether one's plan altered the output.
func IsProducedByChange(member OutputMember, preview *Review, records []journal.Record, changeID string, digest Digester, altersOutput func(journal.Record) bool) bool {
	expected := DigestOutputMember(digest, member.Name, member.Path, member.Value)
	if slices.Contains(preview.UpstreamDigests, expected) {
		return true
	}
	// Without digests, as an earlier release stored previews and receipts, only the order of the applies is known.
	isLastWriter := false
	for _, record := range records {
		isOwn := record.Change == changeID
		switch {
		case record.Unlock || record.Outcome == journal.Unchanged:
		case isOwn && slices.Contains(record.OutputDigests, expected):
			return true
		case isOwn && !record.Open() && (record.StateAfter == "" || !preview.hasCurrentCode() && !altersOutput(record)):
			isLastWriter = isLastWriter || altersOutput(record) || !slices.ContainsFunc(records, altersOutput)
		case altersOutput(record) || record.Damage != "":
			isLastWriter = false
		}
	}
	return isLastWriter
}
