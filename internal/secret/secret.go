// Package secret keeps sensitive values out of text.
//
// It serves text that has no structure, such as what the engine, hooks and policies
// print. Package sensitivity decides which values those are.
package secret

import (
	"bytes"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Hidden stands in the place of a secret.
const Hidden = "(sensitive)"

// A secret shorter than this is hidden only where it is a whole value: hiding
// every "1" would ruin the text and give the secret away.
const short = 4

// head is how many bytes index a form. Folding its white space leaves a secret that is not short at least these.
const head = 3

// A Set is the secrets met so far. The zero value is empty; it is safe for concurrent use.
type Set struct {
	mu      sync.RWMutex
	values  map[string]bool  // as added
	forms   map[string]bool  // as they may be printed, white space folded
	lengths map[string][]int // a form's first bytes -> the lengths to try there

	indexed    map[string]bool          // the texts whose forms have been added
	candidates map[*byte]jsontext.Value // see AddCandidate
	keys       map[Key]bool
	mapKeys    *Set // see AddMapKeys
	keyTexts   map[string]bool
}

// Add adds secrets, in each form in which an engine may print them.
func (s *Set) Add(values ...string) {
	for _, value := range values {
		if strings.TrimSpace(value) == "" || !s.addValue(value) {
			continue
		}
		// The engine prints a JSON document leaf by leaf.
		if s.addForms(value, true); isDocument(value) {
			s.AddJSON(jsontext.Value(value))
		}
	}
}

func isDocument(text string) bool {
	text = strings.TrimSpace(text)
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && jsontext.Value(text).IsValid()
}

func (s *Set) addValue(value string) (isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values = map[string]bool{}
	}
	isNew, s.values[value] = !s.values[value], true
	return isNew
}

// addForms makes Mask hide value, and with includesEncodings its encodings too. It does not add value to Values.
func (s *Set) addForms(value string, includesEncodings bool) (isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.indexed[value] || strings.TrimSpace(value) == "" {
		return false
	}
	if s.indexed == nil {
		s.indexed, s.forms, s.lengths = map[string]bool{}, map[string]bool{}, map[string][]int{}
	}
	all := []string{value}
	if s.indexed[value] = includesEncodings; includesEncodings {
		all = forms(value)
	}
	for _, form := range all {
		form = strings.TrimSpace(form)
		folded, _ := fold(form)
		s.forms[folded] = true
		if len(form) >= short && !slices.Contains(s.lengths[folded[:head]], len(folded)) {
			s.lengths[folded[:head]] = append(s.lengths[folded[:head]], len(folded))
		}
	}
	return true
}

var (
	htmlEscapes     = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
	templateEscapes = strings.NewReplacer("${", "$${", "%{", "%%{")
)

func forms(value string) []string {
	quoted := strconv.Quote(value)
	quoted = quoted[1 : len(quoted)-1]
	twice := strconv.Quote(quoted)
	all := []string{value, quoted, twice[1 : len(twice)-1], htmlEscapes.Replace(quoted), templateEscapes.Replace(quoted)}
	if len(value) >= short {
		all = append(all, base64.RawStdEncoding.EncodeToString([]byte(value)), url.QueryEscape(value))
		// Inside a longer text it may start at any byte of a group, and shares its outer digits with its neighbours.
		for offset := range 3 {
			encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), value...))
			all = append(all, encoded[(offset*8+5)/6:(offset+len(value))*8/6])
		}
	}
	for line := range strings.Lines(value) { // a diff shows lines one by one
		if len(strings.TrimSpace(line)) >= short {
			all = append(all, line)
		}
	}
	return all
}

// AddJSON adds every string and number in a JSON value. Object keys are
// taken to be structure, and a boolean cannot be hidden by content.
func (s *Set) AddJSON(value jsontext.Value) { s.Add(appendScalars(nil, value)...) }

func appendScalars(texts []string, value jsontext.Value) []string {
	dec := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return texts
		}
		parent, n := dec.StackIndex(dec.StackDepth())
		if isKey := parent == '{' && n%2 == 1; !isKey && (token.Kind() == '"' || token.Kind() == '0') {
			texts = append(texts, token.String())
		}
	}
}

// IsIn reports whether text contains a secret. s may be nil.
func (s *Set) IsIn(text string) bool { return s != nil && s.Mask(text) != text }

// Values returns the secrets, sorted.
func (s *Set) Values() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.values))
}

// Mask returns text with every secret replaced by Hidden, even one that was
// wrapped or indented.
func (s *Set) Mask(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.forms) == 0 {
		return text
	}
	folded, offsets := fold(text)
	var out strings.Builder
	copied, end := 0, -1 // in text; end of the present match in folded
	for i := range len(folded) {
		n := s.longest(folded, i)
		if n == 0 {
			continue
		}
		if i > end {
			out.WriteString(text[copied:offsets[i]])
			out.WriteString(Hidden)
		}
		end = max(end, i+n)
		copied = int(offsets[end-1]) + 1
	}
	return out.String() + text[copied:]
}

// longest returns the length of the longest secret at text[i:].
func (s *Set) longest(text string, i int) (best int) {
	if i+head <= len(text) {
		for _, n := range s.lengths[text[i:i+head]] {
			if n > best && i+n <= len(text) && s.forms[text[i:i+n]] {
				best = n
			}
		}
	}
	before := text[:i]
	opensValue := i == 0 || strings.HasSuffix(before, `"`) || strings.HasSuffix(before, "= ") || strings.HasSuffix(before, "-> ")
	for n := short - 1; best == 0 && opensValue && n > 0; n-- {
		if i+n <= len(text) && s.forms[text[i:i+n]] && (i+n == len(text) || strings.ContainsRune(`" ,`, rune(text[i+n]))) {
			best = n
		}
	}
	return best
}

// fold turns each run of white space into one space, and returns where each
// byte of the result stood.
func fold(text string) (string, []int32) {
	out := make([]byte, 0, len(text))
	offsets := make([]int32, 0, len(text))
	for i := range len(text) {
		b := text[i]
		if b == '\n' || b == '\r' || b == '\t' {
			b = ' '
		}
		if b != ' ' || len(out) == 0 || out[len(out)-1] != ' ' {
			out, offsets = append(out, b), append(offsets, int32(i))
		}
	}
	return string(out), offsets
}
