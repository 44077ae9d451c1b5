package plan

import (
	"iter"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"plangate/internal/secret"
)

var instanceKey = regexp.MustCompile(`\[(\d+|"(?:[^"\\]|\\.)*")\]`)

// Block returns the address of the block behind an instance: its address without keys.
func Block(address string) string {
	if !strings.Contains(address, "[") {
		return address
	}
	return instanceKey.ReplaceAllString(address, "")
}

// ParseInstanceKeys returns the instance keys in address as text, those of the module calls first.
func ParseInstanceKeys(address string) (keys []string) {
	for _, match := range instanceKey.FindAllStringSubmatch(address, -1) {
		var text string
		if json.Unmarshal([]byte(match[1]), &text) != nil {
			text = match[1] // an index
		}
		keys = append(keys, text)
	}
	return keys
}

// lastKey returns the key of an instance as text, or "" if it has none.
func lastKey(address string) string {
	keys := ParseInstanceKeys(address)
	if len(keys) == 0 || !strings.HasSuffix(address, "]") {
		return ""
	}
	return keys[len(keys)-1]
}

// ListInstanceKeys yields the keys in an address or attribute path, each with the part before it, less keys, as its scope.
func ListInstanceKeys(address string) iter.Seq[secret.Key] {
	return func(yield func(secret.Key) bool) {
		for _, span := range instanceKey.FindAllStringIndex(address, -1) {
			if !yield(parseKey(address, span)) {
				return
			}
		}
	}
}

func parseKey(address string, span []int) secret.Key {
	return secret.Key{Scope: Block(address[:span[0]]), Text: ParseInstanceKeys(address[span[0]:span[1]])[0]}
}

// ReplaceSensitiveKeys returns an address, attribute path or pattern with each sensitive key replaced by what replace returns for its text.
func ReplaceSensitiveKeys(address string, secrets *secret.Set, replace func(key string) string) string {
	if !strings.Contains(address, `["`) {
		return address
	}
	var out strings.Builder
	copied := 0
	for _, span := range instanceKey.FindAllStringIndex(address, -1) {
		key := parseKey(address, span)
		if key.Scope == "" || strings.ContainsAny(key.Scope, "*= ") { // a pattern or an option, which can stand for any scope
			key.Scope = ""
		}
		if address[span[0]+1] == '"' && secrets.HasKey(key) {
			out.WriteString(address[copied:span[0]] + `["` + replace(key.Text) + `"]`)
			copied = span[1]
		}
	}
	return out.String() + address[copied:]
}

// MaskAddress hides the sensitive keys in an address, the only part that can come from a value.
func MaskAddress(address string, secrets *secret.Set) string {
	return ReplaceSensitiveKeys(address, secrets, func(string) string { return secret.Hidden })
}

// Masked returns the change as it may be shown.
func (c Change) Masked(secrets *secret.Set) Change {
	c.Address, c.Previous = MaskAddress(c.Address, secrets), MaskAddress(c.Previous, secrets)
	paths := c.ForcedBy
	c.ForcedBy = nil
	for _, path := range paths {
		c.ForcedBy = append(c.ForcedBy, MaskAddress(path, secrets))
	}
	return c
}

// Masked returns the summary as it may be shown.
func (s Summary) Masked(secrets *secret.Set) Summary {
	changes := make([]Change, len(s.Changes))
	for i, c := range s.Changes {
		changes[i] = c.Masked(secrets)
	}
	return Summary{changes, s.Outputs}
}
