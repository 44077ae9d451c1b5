package gate

import (
	"cmp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/allowance"
	"plangate/internal/input"
	"plangate/internal/plan"
	"plangate/internal/policy"
	"plangate/internal/preview"
	"plangate/internal/secret"
	"plangate/internal/value"
)

// changeFacts matches allowances with the real addresses, and gives the rules the masked ones.
// hideKey returns the text that names a sensitive key in an allowance.
func changeFacts(summary plan.Summary, allowances allowance.Set, secrets *secret.Set, hideKey func(string) string, stack string) []policy.Change {
	var facts []policy.Change
	add := func(c plan.Change) {
		kind := allowance.Destroy
		if c.Action == plan.Replace {
			kind = allowance.Replace
		}
		shown := c.Masked(secrets)
		var names []string
		for _, address := range []string{c.Address, c.Previous} {
			hidden := plan.ReplaceSensitiveKeys(address, secrets, hideKey)
			names = append(names, allowance.EscapeWildcards(hidden), hidden, address)
		}
		facts = append(facts, policy.Change{
			Address: shown.Address, Action: string(c.Action), Known: c.Action.Known(),
			Possible: c.Possible, Deposed: c.Deposed, Reason: c.Reason, ForcedBy: shown.ForcedBy,
			Allowed: c.Leftover || allowances.Allows(kind, names...),
			Allow:   allowFlag(allowance.Allowance{Kind: kind, Stack: stack, Pattern: names[0]}),
		})
	}
	for _, c := range summary.Changes {
		if c.Action.Destructive() || !c.Action.Known() {
			add(c)
		}
	}
	for _, c := range summary.Outputs {
		if !c.Action.Known() {
			c.Address = "output." + c.Address
			add(c)
		}
	}
	return facts
}

func (h *hearing) inputFacts(allowances allowance.Set, asPlanned bool) (mocks []policy.Mock, unpinned []policy.Unpinned) {
	for _, u := range h.bundle.Upstreams {
		if u.Unpinned {
			unpinned = append(unpinned, policy.Unpinned{Upstream: u.Name, Next: h.stageCommand(u)})
		}
		for _, in := range u.Inputs {
			if in.Status != input.Mocked || !asPlanned && h.awaits(u, in.Output) {
				continue
			}
			name := u.Name + "." + in.Output
			mocks = append(mocks, policy.Mock{
				Upstream: u.Name, Output: in.Output, Next: h.unmockCommand(u),
				Allowed: allowances.Allows(allowance.Mock, name, u.Label+"."+in.Output),
				Allow:   allowFlag(allowance.Allowance{Kind: allowance.Mock, Stack: h.stack.Name, Pattern: name}),
			})
		}
	}
	return mocks, unpinned
}

// maxShown is the length beyond which a value is narrowed to the part that differs, then cut.
const maxShown = 100

// valueName returns what people call an upstream's output or parameter.
func valueName(upstream, name string, parameter bool) string {
	if parameter {
		return "SSM parameter " + name
	}
	return upstream + "." + name
}

// futureFact is moveFact for a value that is yet to move.
func futureFact(upstream string, f plan.Future, in input.Input) *policy.Move {
	fact := moveFact(move{Move: input.Move{Output: f.Name, Old: in.Value, New: f.Value, Sensitive: in.Sensitive || f.Sensitive}, upstream: upstream, parameter: f.Parameter})
	if f.Unknown != nil && in.Value != nil {
		fact.How = "changed"
	} else if f.Unknown != nil {
		fact.How = "appeared"
	}
	if f.Unknown != nil && !fact.Sensitive {
		fact.Path, fact.Old, fact.New = "", shorten(in.Value, nil), preview.Later(upstream)
	}
	return &fact
}

func moveFact(move move) policy.Move {
	fact := policy.Move{Upstream: move.upstream, Output: move.Output, Name: valueName(move.upstream, move.Output, move.parameter), How: "changed", Sensitive: move.Sensitive}
	switch {
	case move.Old == nil:
		fact.How = "appeared"
	case move.New == nil:
		fact.How = "gone"
	}
	if fact.Sensitive {
		return fact
	}
	if max(len(value.Compact(move.Old)), len(value.Compact(move.New))) > maxShown {
		for d := range value.Differences(move.Old, move.New) {
			fact.Path, move.Old, move.New = d.Path, d.Old, d.New
			break
		}
	}
	fact.Old, fact.New = shorten(move.Old, move.New), shorten(move.New, move.Old)
	return fact
}

// shorten returns v as text, cut to the place where it starts to differ from other.
func shorten(v, other jsontext.Value) string {
	text, theirs := cmp.Or(value.Compact(v), "(none)"), value.Compact(other)
	if len(text) <= maxShown {
		return text
	}
	same := 0
	for same < min(len(text), len(theirs)) && text[same] == theirs[same] {
		same++
	}
	if from := same - maxShown/4; from > 0 {
		text = "..." + text[from:]
	}
	if len(text) > maxShown {
		text = text[:maxShown] + "..."
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError))
}

func ageFact(created time.Time, limit time.Duration) *policy.Age {
	duration := func(d time.Duration) policy.Duration {
		unit := time.Second
		if d < time.Minute {
			unit = time.Millisecond
		}
		text := strings.Replace(strings.Replace(d.Round(unit).String(), "m0s", "m", 1), "h0m", "h", 1)
		return policy.Duration{Seconds: d.Seconds(), Text: text}
	}
	return &policy.Age{Plan: duration(time.Since(created)), Limit: duration(limit)}
}
