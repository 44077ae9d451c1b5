package gate

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"plangate/internal/allowance"
	"plangate/internal/input"
	"plangate/internal/plan"
	"plangate/internal/policy"
)

func quote(word string) string { return shellescape.Quote(word) }

// commandFor returns a plangate command for stacks, ready for the shell where the user stands.
func (g *Gate) commandFor(verb string, stacks []string, words ...string) string {
	if line := g.hostCommand(verb, stacks, words); line != "" {
		return line
	}
	line := []string{"plangate", verb}
	for _, name := range stacks {
		line = append(line, quote(g.Catalog.Word(name)))
	}
	return strings.Join(slices.Concat(line, g.Flags, words), " ")
}

func (g *Gate) command(verb, stack string, words ...string) string {
	return g.commandFor(verb, []string{stack}, words...)
}

// selectCommand returns the plan that fixes the change's stacks.
func (g *Gate) selectCommand(since string) string {
	if since == "" {
		return g.commandFor("plan --all", nil)
	}
	return g.commandFor("plan --changed-since "+quote(since), nil)
}

// applyCommand returns the apply of the run's stacks.
func (g *Gate) applyCommand(replan bool, words ...string) string {
	verb, stacks := "apply", g.selected
	if g.All {
		if verb += " --all"; !g.some {
			stacks = nil
		}
	}
	if g.Wave > 0 {
		verb += fmt.Sprint(" --wave ", g.Wave)
	}
	if replan || g.Replan {
		verb += " --replan"
	}
	return g.commandFor(verb, stacks, append(g.overrideFlags(), words...)...)
}

// replanCommand returns the apply that takes a waiting stack after its upstreams.
func (h *hearing) replanCommand() string {
	return h.commandFor("apply --all --replan", nil, append(h.overrideFlags(), h.allowFlags(h.Allowances)...)...)
}

// allowFlag returns the flag that gives an allowance.
func allowFlag(a allowance.Allowance) string { return a.Kind.Flag() + " " + quote(a.String()) }

// hideKey returns the text that names a sensitive instance key in an allowance.
func (g *Gate) hideKey(key string) string {
	return allowance.FormatHiddenKey(g.Key.Digest("instance-key", key))
}

func (j *job) allowFlags(allowances []allowance.Allowance) []string {
	var flags []string
	for _, a := range j.masked(allowances) {
		if flag := allowFlag(a); !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	return flags
}

func (h *hearing) commands() policy.Commands {
	apply := h.applyCommand(len(h.waiting) > 0, append(h.allowFlags(h.Allowances), h.approveFlag()...)...)
	if len(h.waiting) > 0 && len(h.selected) == 1 {
		apply = h.replanCommand()
	}
	return policy.Commands{Plan: h.planCommand(), Apply: apply, Unlock: h.command("unlock", h.stack.Name)}
}

// planCommand returns the command that plans the stack again as it was planned, with extra engine arguments.
func (h *hearing) planCommand(extra ...string) string {
	words := h.allowFlags(allowance.For(h.stack.Name, slices.Concat(h.bundle.Allowances, h.Allowances)))
	var args []string
	for _, option := range append(slices.Clone(h.bundle.Args), extra...).Options() {
		name, text, _ := strings.Cut(option.Value, "=")
		switch {
		case option.String() == "-destroy":
			words = append(words, "--destroy")
		case option.Name == "var" && h.secrets.Mask(text) != text:
			args = append(args, fmt.Sprintf(`"-var=%s=${TF_VAR_%[1]s:?}"`, name)) // the shell asks for it by name
		default:
			args = append(args, quote(plan.MaskAddress(option.String(), h.secrets)))
		}
	}
	if len(args) > 0 {
		words = slices.Concat(words, []string{"--"}, args)
	}
	return h.command("plan", h.stack.Name, words...)
}

// unmockCommand returns what gives the stack the upstream's real outputs, or "" if nothing would.
func (h *hearing) unmockCommand(u input.Upstream) string {
	if u.Location == nil {
		return ""
	}
	if u.External() || len(h.facts.Moves) > 0 {
		return h.planCommand()
	}
	return strings.Join([]string{h.command("plan", u.Name), h.command("apply", u.Name), h.planCommand()}, " && ")
}

// stageCommand returns the plan that settles which state a read is of.
func (h *hearing) stageCommand(u input.Upstream) string {
	var targets []string
	for _, resource := range u.Awaits {
		targets = append(targets, "-target="+resource)
	}
	return h.planCommand(targets...)
}
