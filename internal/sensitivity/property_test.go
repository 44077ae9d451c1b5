package sensitivity_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/sensitivity"
)

// A generator writes well-typed expressions, and the locals, module calls and resources that they refer to.
type generator struct {
	*rand.Rand
	declarations strings.Builder
	count        int
}

func (g *generator) expand(depth int, leaves, forms []string) string {
	if depth == 0 {
		return leaves[g.IntN(len(leaves))]
	}
	var out strings.Builder
	for _, r := range forms[g.IntN(len(forms))] {
		switch r {
		case 'Σ':
			out.WriteString(g.generateString(g.IntN(depth)))
		case 'Μ':
			out.WriteString(g.generateMap(g.IntN(depth)))
		case 'Λ':
			out.WriteString(g.generateList(g.IntN(depth)))
		default:
			out.WriteRune(r)
		}
	}
	g.count++
	switch expression := out.String(); g.IntN(8) {
	case 0:
		fmt.Fprintf(&g.declarations, "locals { l%d = %s }\n", g.count, expression)
		return fmt.Sprintf("local.l%d", g.count)
	case 1:
		fmt.Fprintf(&g.declarations, "module \"m%d\" {\nsource = \"./echo\"\nvalue = %s\n}\n", g.count, expression)
		return fmt.Sprintf("module.m%d.value", g.count)
	case 2:
		fmt.Fprintf(&g.declarations, "resource \"terraform_data\" \"d%d\" { input = %s }\n", g.count, expression)
		return fmt.Sprintf("terraform_data.d%d.input", g.count)
	default:
		return expression
	}
}

// In the forms, Σ stands for a string, Μ for a map of strings, and Λ for a list of strings that is not empty.
func (g *generator) generateString(depth int) string {
	return g.expand(depth,
		[]string{`"admin"`, `"viewer"`, "local.up.host", "local.up.tags.team", "local.up.password", "local.up.login.token"},
		[]string{
			`"${Σ}-${Σ}"`, "upper(Σ)", `split(":", Σ)[0]`, "sha256(Σ)", "jsonencode(Μ)", `join(",", Λ)`, "(true ? Σ : Σ)", `(Σ == "admin" ? Σ : Σ)`,
			"{ a = Σ, b = Σ }.b", `lookup(Μ, "a", Σ)`, "element(Λ, 0)", "try(Σ, Σ)", "[Σ][0]",
		})
}

func (g *generator) generateMap(depth int) string {
	return g.expand(depth,
		[]string{"local.up.tags", "local.up.users", "jsondecode(local.up.document)", `{ a = "admin" }`},
		[]string{"{ a = Σ, b = Σ }", "merge(Μ, Μ)", "{ for k, v in Μ : k => lower(v) }", "{ (Σ) = Σ }", "tomap({ a = Σ, c = Σ })"})
}

func (g *generator) generateList(depth int) string {
	return g.expand(depth,
		[]string{`["admin"]`, "keys(local.up.users)", "values(local.up.tags)"},
		[]string{"[Σ, Σ]", "concat(Λ, Λ)", "flatten([Λ, [Σ]])", "values(Μ)", "keys(Μ)", "[for v in Λ : upper(v)]", "[{ a = Σ }, { a = Σ }][*].a"})
}

const echoModule = `
variable "value" {}
output "value" { value = var.value }
`

// oracleLocals gives the engine the marks that the remote state drops.
const oracleLocals = `
locals {
  raw = data.terraform_remote_state.up.outputs
  up  = { host = local.raw.host, tags = local.raw.tags, password = sensitive(local.raw.password), login = sensitive(local.raw.login), users = sensitive(local.raw.users), document = sensitive(local.raw.document) }
}
`

// What is shown must not depend on any secret, and an attribute that the engine's own propagation leaves public must be shown.
func TestRandomExpressions(t *testing.T) {
	runOnEngines(t, func(t *testing.T, f *fixture) {
		g := &generator{Rand: rand.New(rand.NewPCG(11, 1))}
		expressions := map[string]string{}
		for i := range 200 {
			expression := []func(int) string{g.generateString, g.generateMap, g.generateList}[i%3](1 + i%4)
			expressions[fmt.Sprint("terraform_data.r", i)] = expression
			fmt.Fprintf(&g.declarations, "resource \"terraform_data\" \"r%d\" { input = %s }\n", i, expression)
		}
		createPlan := func(marker, header string) *plan.Plan {
			f.writeUpstream(marker)
			return f.createPlan(map[string]string{"main.tf": header + g.declarations.String(), "echo/main.tf": echoModule})
		}
		indexInputs := func(p *plan.Plan) map[string]*marked.Value {
			inputs := map[string]*marked.Value{}
			for _, e := range p.ListEntries() {
				inputs[e.Address] = e.GetAfter().GetMember("input")
			}
			return inputs
		}
		other := indexInputs(createPlan("different", remoteState))
		oracle := indexInputs(createPlan("marker", strings.Split(remoteState, "locals")[0]+oracleLocals))
		p := createPlan("marker", remoteState)
		result, _, _ := f.analyzePlan(p, sensitivity.History{IsCurrent: true})
		if text := result.RenderText(); strings.Contains(strings.ToLower(text), "marker") {
			t.Errorf("the diff contains a secret:\n%s", text)
		}
		hiddenCount := 0
		for address, actual := range indexInputs(p) {
			if actual.ContainsSensitive() {
				hiddenCount++
			}
			if !isShownPartEqual(actual, other[address]) {
				t.Errorf("%s = %s shows a part that depends on a secret", address, expressions[address])
			}
			if actual.ContainsSensitive() && !oracle[address].ContainsSensitive() && marked.Equal(actual, other[address]) {
				t.Errorf("%s = %s hides a value that the engine shows", address, expressions[address])
			}
		}
		if hiddenCount < 50 || hiddenCount > len(oracle)-50 {
			t.Errorf("%d of %d attributes have a sensitive part; expected at least 50 of either kind", hiddenCount, len(oracle))
		}
	})
}

// isShownPartEqual reports whether other has every public key and scalar of v.
func isShownPartEqual(v, other *marked.Value) bool {
	if !v.ContainsSensitive() || v.IsSensitive() {
		return v.IsSensitive() || marked.Equal(v, other)
	}
	for key, member := range v.GetContent().Members {
		if !member.HasSensitiveKey && (other.GetMember(key) == nil || !isShownPartEqual(member, other.GetMember(key))) {
			return false
		}
	}
	for _, item := range v.GetContent().Items {
		isFound := false
		for _, candidate := range other.ListChildren() {
			isFound = isFound || isShownPartEqual(item, candidate)
		}
		if !isFound {
			return false
		}
	}
	return true
}
