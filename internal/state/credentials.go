package state

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/secret"
	"plangate/internal/value"
)

// ListCredentials returns the passwords, tokens and keys in the settings, sorted.
func (l Location) ListCredentials() []string {
	var found secret.Set
	l.FindSecrets(&found)
	return found.Values()
}

// isCredentialSetting reports whether a setting with this value says who accesses the state.
func isCredentialSetting(name string, v jsontext.Value) bool {
	return name == "username" || name == "client_certificate_pem" || credentialName.MatchString(name) ||
		len(Location{Config: value.Map{name: v}}.ListCredentials()) > 0
}

// ReplaceCredentials returns l with each key of replacements that is part of a credential replaced by
// its value. If that value is "", the whole setting is removed, unless it also addresses the state.
func (l Location) ReplaceCredentials(replacements map[string]string) Location {
	// Longest first, since one text may contain another.
	texts := slices.SortedFunc(maps.Keys(replacements), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	replaceCredential := func(credential string) string {
		if index := slices.IndexFunc(texts, func(text string) bool { return strings.Contains(credential, text) }); index >= 0 {
			if replacement := replacements[texts[index]]; replacement != "" {
				return strings.ReplaceAll(credential, texts[index], replacement)
			}
			return ""
		}
		return credential
	}
	var replace func(settings value.Map) value.Map
	replace = func(settings value.Map) value.Map {
		result := maps.Clone(settings)
		for name, v := range settings {
			switch text := value.Text(v); {
			case v.Kind() == '{':
				result[name], _ = json.Marshal(replace(value.Members(v)), json.Deterministic(true)) // its members came from a decoder
			case v.Kind() != '"' || text == "":
			case !credentialName.MatchString(name):
				result[name] = value.String(replaceEmbeddedCredentials(text, replaceCredential))
			case replaceCredential(text) == "":
				delete(result, name)
			default:
				result[name] = value.String(replaceCredential(text))
			}
		}
		return result
	}
	l.Config = replace(l.Config)
	return l
}

// replaceEmbeddedCredentials applies replace to the credentials in a URL or a connection string.
func replaceEmbeddedCredentials(text string, replace func(credential string) string) string {
	if address, err := url.Parse(text); err == nil && address.User != nil {
		if password, _ := address.User.Password(); replace(password) != password {
			address.User = url.UserPassword(address.User.Username(), replace(password))
			text = address.String()
		}
	}
	return assignment.ReplaceAllStringFunc(text, func(setting string) string {
		name, credential, _ := strings.Cut(setting, "=")
		if !credentialName.MatchString(strings.TrimSpace(name)) {
			return setting
		}
		return name + "=" + replace(credential)
	})
}

// MapIdentitySettings returns l with replace applied to each string, at any depth, of the settings other than those that select parameters.
func (l Location) MapIdentitySettings(replace func(text string) string) Location {
	var visit func(v jsontext.Value) jsontext.Value
	visit = func(v jsontext.Value) jsontext.Value {
		members := value.Members(v)
		switch v.Kind() { // the members came from a decoder, so they can be encoded
		case '"':
			return value.String(replace(value.Text(v)))
		case '{':
			for name, member := range members {
				members[name] = visit(member)
			}
			v, _ = json.Marshal(members, json.Deterministic(true))
		case '[':
			elements := make([]jsontext.Value, len(members))
			for index := range elements {
				elements[index] = visit(members[strconv.Itoa(index)])
			}
			v, _ = json.Marshal(elements)
		}
		return v
	}
	l.Config = maps.Clone(l.Config)
	for name, v := range l.Config {
		if name != "name" && name != "path" && name != "region" {
			l.Config[name] = visit(v)
		}
	}
	return l
}

// WithCredentialsOf returns l with the credentials among the settings of other, which may be incomplete.
// It returns l unchanged if other addresses another state.
func (l Location) WithCredentialsOf(other Location) Location {
	if other.Backend != l.Backend || l.Overlaid(other).Address(nil) != l.Address(nil) {
		return l
	}
	credentials := maps.Clone(other.Config)
	maps.DeleteFunc(credentials, func(name string, v jsontext.Value) bool { return !isCredentialSetting(name, v) })
	return l.Overlaid(Location{Backend: l.Backend, Config: credentials})
}

// A CredentialChange is a setting, at any depth, that has another credential. A value is a string or null.
type CredentialChange struct {
	Name          string
	Before, After jsontext.Value
}

// DiffCredentials returns the credentials in which after differs from before. Both are complete settings, as init records them.
func DiffCredentials(before, after value.Map) (changes []CredentialChange) {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		isScalar := func(v jsontext.Value) bool { return v.Kind() == '"' || v.Kind() == 'n' }
		switch b, a := before[name], after[name]; {
		case value.Equal(b, a):
		case !isScalar(b) || !isScalar(a):
			changes = append(changes, DiffCredentials(value.Members(b), value.Members(a))...)
		case isCredentialSetting(name, b) || isCredentialSetting(name, a):
			changes = append(changes, CredentialChange{name, b, a})
		}
	}
	return changes
}

var variableDeclaration = regexp.MustCompile(`(?m)^variable "([^"]+)"`)

// ListEncryptionVariables returns the names of the root variables that Encryption declares.
func (l Location) ListEncryptionVariables() (names []string) {
	for _, match := range variableDeclaration.FindAllStringSubmatch(l.Encryption, -1) {
		names = append(names, match[1])
	}
	return names
}

// explainMissingVariables adds to the error of a read the variables that the running job must set.
func (l Location) explainMissingVariables(err error) error {
	if err == nil || len(l.MissingVariables) == 0 {
		return err
	}
	return fmt.Errorf("the plan job had a credential from a variable that this job lacks, so set TF_VAR_%s: %w", strings.Join(l.MissingVariables, " and TF_VAR_"), err)
}
