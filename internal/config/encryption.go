package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Encryption returns OpenTofu configuration that stands alone and sets up the root module's state encryption,
// or "". It declares the variables that it needs, without their values. It may hold a literal passphrase.
func (m *Module) Encryption() string {
	var out strings.Builder
	declarations := map[string]string{}
	var declare func(e expr)
	declare = func(e expr) {
		for _, traversal := range e.Variables() {
			ref := steps(traversal)
			if len(ref) < 2 || declarations[ref[0]+"."+ref[1]] != "" {
				continue
			}
			switch key, name := ref[0]+"."+ref[1], ref[1]; {
			case ref[0] == "var":
				declarations[key] = m.formatVariable(name)
			case ref[0] == "local" && m.locals[name] != nil:
				text, isSource := m.formatLocal(name)
				if declarations[key] = fmt.Sprintf("locals {\n%s = %s\n}\n", name, text); isSource {
					declare(m.locals[name])
				}
			}
		}
	}
	for _, b := range m.body.all("terraform", "encryption") {
		fmt.Fprintf(&out, "terraform {\n%s\n}\n", b.text)
		b.each(func(_ *block, _ string, e expr) { declare(e) })
	}
	for _, key := range slices.Sorted(maps.Keys(declarations)) {
		out.WriteString(declarations[key])
	}
	return out.String()
}

// formatVariable returns a declaration of a root variable with its default, which parses TF_VAR_ text as the original does.
func (m *Module) formatVariable(name string) string {
	var attributes string
	if m.TakesExpression(name) {
		attributes = "type = any\n"
	}
	if declaration := m.merged("variable." + name); declaration != nil && declaration.attrs["default"] != nil {
		if v := m.eval(declaration.attrs["default"], nil); v.IsWhollyKnown() {
			attributes += fmt.Sprintf("default = %s\n", hclwrite.TokensForValue(v).Bytes())
		}
	}
	return fmt.Sprintf("variable %q {\n%s}\n", name, attributes)
}

// formatLocal returns a local's value if it depends on no variable, and otherwise its source text.
func (m *Module) formatLocal(name string) (text []byte, isSource bool) {
	if v := m.local(name); v.IsWhollyKnown() && !m.usesVariable(name, map[string]bool{}) {
		return hclwrite.TokensForValue(v).Bytes(), false
	}
	sourceRange := m.locals[name].Range()
	source, err := os.ReadFile(sourceRange.Filename)
	if err != nil || !sourceRange.CanSliceBytes(source) { // JSON syntax; the engine then reports the null
		return []byte("null"), false
	}
	return sourceRange.SliceBytes(source), true
}

// usesVariable reports whether a local refers to a variable, directly or through locals that are not in visited.
func (m *Module) usesVariable(local string, visited map[string]bool) bool {
	if visited[local] || m.locals[local] == nil {
		return false
	}
	visited[local] = true
	for _, traversal := range m.locals[local].Variables() {
		if ref := steps(traversal); ref[0] == "var" || ref[0] == "local" && len(ref) > 1 && m.usesVariable(ref[1], visited) {
			return true
		}
	}
	return false
}
