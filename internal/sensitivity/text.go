package sensitivity

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/state"
)

// AddValues adds the sensitive scalars and map keys of v to secrets.
func AddValues(secrets *secret.Set, v *marked.Value) {
	addLeaves(secrets, v)
	for key := range listSensitiveMapKeys(v) {
		secrets.AddMapKeys(key)
	}
}

func addLeaves(secrets *secret.Set, v *marked.Value) {
	for node := range v.Walk() {
		if node.IsSensitive() && node.Text != "" && (node.Kind == marked.String || node.Text != "true" && node.Text != "false") {
			secrets.Add(node.Text)
		}
	}
}

// AddEntryValues adds the sensitive values of p's entries to secrets, but for the outputs of remote states, which need not be read.
func AddEntryValues(secrets *secret.Set, p *plan.Plan) {
	for _, e := range p.ListEntries() {
		if e.HasMarks() && e.Type != state.RemoteStateType {
			AddValues(secrets, e.GetBefore())
			AddValues(secrets, e.GetAfter())
		}
	}
}

// AddUsedValues adds to secrets the sensitive values in the part at path of outputs, an object of an upstream's outputs.
// Of the rest of that output it adds the distinctive ones, since the plan's JSON has them too.
func AddUsedValues(secrets *secret.Set, outputs *marked.Value, paths [][]string) {
	isAdded, isIndexed := map[*marked.Value]bool{}, map[*marked.Value]bool{}
	for _, path := range paths {
		used := outputs
		for i, step := range path {
			if i > 0 && used.GetMember(step) == nil {
				break
			}
			if used = used.GetMember(step); i == 0 && !isIndexed[used] && len(path) > 1 {
				for text := range listDistinctiveTexts(used, true) {
					secrets.Add(text)
				}
				secrets.AddMapKeys(slices.Collect(listSensitiveMapKeys(used))...)
				isIndexed[used] = true
			}
		}
		if !isAdded[used] {
			AddValues(secrets, used)
		}
		isAdded[used] = true
	}
}

// fieldName matches the keys that name a field of a record. Hiding those in text would hide ordinary words and protect nothing.
var fieldName = regexp.MustCompile(`^(?i:(?:access|account|address|api|arn|auth|ca|cert|certificate|client|cluster|connection|data|database|db|dbname|endpoint|engine|host|hostname|id|key|login|name|pass|passphrase|password|pem|port|private|public|region|role|secret|string|token|type|uri|url|user|username|value|version)[-_.]?)+$`)

// listSensitiveMapKeys yields the sensitive keys in v that are not field names.
func listSensitiveMapKeys(v *marked.Value) iter.Seq[string] {
	return func(yield func(string) bool) {
		for node := range v.Walk() {
			for key, member := range node.Members {
				if (node.IsSensitive() || member.HasSensitiveKey) && !fieldName.MatchString(key) && !yield(key) {
					return
				}
			}
		}
	}
}

// The lengths, in bytes, from which a match by content is unlikely to be a coincidence.
const (
	minSearchLength      = 4 // for a credential
	minDistinctiveLength = 8 // for any other text
)

var credentialKey = regexp.MustCompile(`(?i)pass|secret|token|key|pw|credential`)

// listDistinctiveTexts yields the sensitive strings in v that are long, or credentials. isCredential says that v is one if it is a string.
func listDistinctiveTexts(v *marked.Value, isCredential bool) iter.Seq[string] {
	return func(yield func(string) bool) { yieldDistinctiveTexts(v, isCredential, yield) }
}

func yieldDistinctiveTexts(v *marked.Value, isCredential bool, yield func(string) bool) bool {
	if v = v.GetContent(); v == nil {
		return true
	}
	if v.Kind == marked.String && v.IsSensitive() && (len(v.Text) >= minDistinctiveLength || isCredential && len(v.Text) >= minSearchLength) {
		return yield(v.Text)
	}
	for key, member := range v.Members {
		if !yieldDistinctiveTexts(member, credentialKey.MatchString(key), yield) {
			return false
		}
	}
	for _, item := range v.Items {
		if !yieldDistinctiveTexts(item, isCredential, yield) {
			return false
		}
	}
	return true
}

// NewSearchSet returns the texts by which the sensitive parts of values are recognised where their flow cannot be traced.
// It returns nil if there is none.
func NewSearchSet(values ...*marked.Value) *secret.Set {
	var set *secret.Set
	for _, v := range values {
		for text := range listDistinctiveTexts(v, true) {
			if set == nil {
				set = &secret.Set{}
			}
			set.AddWithFields(text)
		}
	}
	return set
}

// MarkCopies marks the strings in v that contain a sensitive part of one of inputs, unless they equal a public part.
func MarkCopies(v *marked.Value, inputs ...*marked.Value) {
	markContainingExcept(v, NewSearchSet(inputs...), indexPublicTexts(inputs))
}

func indexPublicTexts(values []*marked.Value) map[string]bool {
	isPublic := map[string]bool{}
	for _, v := range values {
		for node := range v.Walk() {
			if node.Kind == marked.String && !node.ContainsSensitive() {
				isPublic[node.Text] = true
			}
		}
	}
	return isPublic
}

// MarkContaining marks the strings and keys in v that contain one of secrets, which may be nil.
func MarkContaining(v *marked.Value, secrets *secret.Set) { markContainingExcept(v, secrets, nil) }

func markContainingExcept(v *marked.Value, secrets *secret.Set, isPublic map[string]bool) {
	if secrets == nil {
		return
	}
	for node := range v.Walk() {
		if node.Kind == marked.String && node.Document == nil && !node.IsSensitive() && len(strings.TrimSpace(node.Text)) >= minSearchLength && !isPublic[node.Text] && secrets.IsIn(node.Text) {
			node.Mark(marked.Traced)
		}
		for key, member := range node.Members {
			if len(key) >= minDistinctiveLength && !fieldName.MatchString(key) && secrets.IsIn(key) {
				member.MarkWithKey()
			}
		}
	}
}
