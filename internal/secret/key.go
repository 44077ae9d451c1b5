package secret

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Key is a sensitive instance key or map key. The same text may be public in another scope.
type Key struct {
	// Scope is the address, without keys, of the resource or module call that has the key, or else the attribute's name.
	Scope string `json:"scope"`
	Text  string `json:"text"`
}

// AddKeys adds keys, and their texts as secrets.
func (s *Set) AddKeys(keys ...Key) {
	for _, key := range keys {
		s.Add(key.Text)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keys == nil {
		s.keys, s.keyTexts = map[Key]bool{}, map[string]bool{}
	}
	for _, key := range keys {
		s.keys[key], s.keyTexts[key.Text] = true, true
	}
}

// HasKey reports whether key is sensitive. A key with an empty Scope is if its text is so in any scope.
func (s *Set) HasKey(key Key) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.keys[key] || key.Scope == "" && s.keyTexts[key.Text]
}

// ListKeys returns the sensitive keys, sorted.
func (s *Set) ListKeys() []Key {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Keys(s.keys), func(a, b Key) int { return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Text, b.Text)) })
}

// AddMapKeys adds the keys of a sensitive map. Such keys are often ordinary words, so only MaskMessage hides them, and Mask after MaskCandidates.
func (s *Set) AddMapKeys(keys ...string) { s.getMapKeys().Add(keys...) }

// ListMapKeys returns the keys that AddMapKeys has added, sorted.
func (s *Set) ListMapKeys() []string { return s.getMapKeys().Values() }

// MaskMessage is Mask for a text that can print a whole value, such as a policy's message.
func (s *Set) MaskMessage(text string) string {
	parts := strings.Split(s.Mask(text), Hidden)
	for i, part := range parts {
		parts[i] = s.getMapKeys().Mask(part)
	}
	return strings.Join(parts, Hidden)
}

func (s *Set) getMapKeys() *Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mapKeys == nil {
		s.mapKeys = &Set{}
	}
	return s.mapKeys
}
