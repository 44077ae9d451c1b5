package allowance

import "strings"

// FormatHiddenKey returns the text that stands for a sensitive instance key in an allowance. digest is the key's keyed digest, in hexadecimal.
func FormatHiddenKey(digest string) string { return "(sensitive:" + digest[:16] + ")" }

// EscapeWildcards returns the pattern that matches only address, whose keys may contain "*".
func EscapeWildcards(address string) string { return strings.ReplaceAll(address, "*", `\u002a`) }
