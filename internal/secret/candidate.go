package secret

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// AddCandidate notes a sensitive JSON value that the work has had access to, but need not have used.
// It is masked only after MaskCandidates, and is never among Values. value must not be changed afterwards.
func (s *Set) AddCandidate(value jsontext.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(value) == 0 {
		return
	}
	if s.candidates == nil {
		s.candidates = map[*byte]jsontext.Value{}
	}
	s.candidates[&value[0]] = value // a state that is read again is the same one in memory
}

// MaskCandidates makes Mask hide the candidates and map keys too, and the fields of every secret. Call it before
// showing the text of a failure, for which no plan tells which values were used, or how.
func (s *Set) MaskCandidates() {
	s.mu.Lock()
	candidates, texts := slices.Collect(maps.Values(s.candidates)), slices.Collect(maps.Keys(s.values))
	s.candidates = nil
	s.mu.Unlock()
	texts = append(texts, s.ListMapKeys()...)
	for _, candidate := range candidates {
		texts = appendScalars(texts, candidate)
	}
	for i := 0; i < len(texts); i++ {
		if s.addForms(texts[i], true) && isDocument(texts[i]) {
			texts = appendScalars(texts, jsontext.Value(texts[i]))
		}
		for _, field := range splitFields(texts[i]) {
			s.addForms(field, true)
		}
	}
}

// AddWithFields adds value, and the fields that a function such as split can take from it.
// It omits the encodings of a long value, which take ten times its size.
func (s *Set) AddWithFields(value string) {
	s.addForms(value, len(value) <= maxSplitLength)
	for _, field := range splitFields(value) {
		s.addForms(field, true)
	}
}

// The lengths, in bytes, of the shortest field that is a secret by itself, and of the longest value that is split.
const (
	minFieldLength = 6
	maxSplitLength = 512
)

// splitFields returns the parts of a value such as "user:password@host". It leaves out a URL's scheme.
func splitFields(value string) []string {
	if len(value) > maxSplitLength || isDocument(value) {
		return nil
	}
	if scheme, rest, isURL := strings.Cut(value, "://"); isURL && !strings.ContainsAny(scheme, " @") {
		value = rest
	}
	fields := strings.FieldsFunc(value, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(":@/,;=&?|", r) })
	return slices.DeleteFunc(fields, func(field string) bool { return len(field) < minFieldLength })
}
