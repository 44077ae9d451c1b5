package review_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"plangate/internal/plan"
	"plangate/internal/review"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

func TestMain(m *testing.M) {
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, setting); err != nil { // the command line can override them
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type object = map[string]any

// A step is a resource's change.
type step struct {
	Actions []string `json:"actions"`
	Before  any      `json:"before"`
	After   any      `json:"after"`
	Unknown any      `json:"after_unknown"`
}

func reviewOf(steps []step, replace ...string) *review.Review {
	changes := []object{}
	for i, s := range steps {
		changes = append(changes, object{"address": fmt.Sprintf("r.n[%d]", i), "change": s})
	}
	data := must(json.Marshal(object{"format_version": "1.2", "resource_changes": changes}))
	return must(review.Of(must(plan.Decode([]byte(strings.NewReplacer(replace...).Replace(string(data))))), review.Setting{}))
}

// values come from a small stock, so that elements repeat and coincide.
func values(depth int) *rapid.Generator[any] {
	leaf := rapid.SampledFrom([]any{nil, "", "a", "b", 0, 1, true, false})
	if depth == 0 {
		return leaf
	}
	inner := values(depth - 1)
	fields := rapid.MapOfN(rapid.SampledFrom([]string{"x", "y", "z"}), inner, 0, 3)
	document := rapid.Map(fields, func(m object) string { return string(must(json.Marshal(m))) })
	return rapid.OneOf(leaf, rapid.SliceOfN(inner, 0, 4).AsAny(), fields.AsAny(), document.AsAny())
}

// withUnknowns returns v as the engine writes it when some parts are unknown, and the marks.
func withUnknowns(t *rapid.T, v any) (known, marks any) {
	if rapid.IntRange(0, 7).Draw(t, "unknown") == 7 {
		return nil, true
	}
	switch v := v.(type) {
	case []any:
		known, marks := make([]any, len(v)), make([]any, len(v))
		for i := range v {
			known[i], marks[i] = withUnknowns(t, v[i])
		}
		return known, marks
	case object:
		known, marks := object{}, object{}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			known[name], marks[name] = withUnknowns(t, v[name])
		}
		return known, marks
	}
	return v, false
}

var (
	create, update = []string{"create"}, []string{"update"}
	replace, drop  = []string{"delete", "create"}, []string{"delete"}
)

func steps(actions ...[]string) *rapid.Generator[step] {
	return rapid.Custom(func(t *rapid.T) step {
		s := step{Actions: rapid.SampledFrom(actions).Draw(t, "actions")}
		if !slices.Equal(s.Actions, create) {
			s.Before = object{"v": values(3).Draw(t, "before")}
		}
		if !slices.Equal(s.Actions, drop) {
			known, marks := withUnknowns(t, values(3).Draw(t, "after"))
			s.After, s.Unknown = object{"v": known}, object{"v": marks}
		}
		return s
	})
}

var plans = rapid.SliceOfN(steps(create, update, replace, drop), 0, 4)

func within(next, reviewed *review.Review) bool { return review.Beyond(next, nil, reviewed) == nil }

func TestWithinItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := plans.Draw(t, "plan")
		next, reviewed := reviewOf(p), reviewOf(p)
		if found := review.Beyond(next, nil, reviewed); found != nil || next.Digest() != reviewed.Digest() {
			t.Fatalf("differs from itself: %v", found)
		}
	})
}

func TestAddedChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := plans.Draw(t, "plan")
		less, more := reviewOf(p), reviewOf(append(p, steps(create, update, replace, drop).Draw(t, "added")))
		if within(more, less) || !within(less, more) || less.Digest() == more.Digest() {
			t.Fatal("one more change must be beyond, and one fewer within")
		}
	})
}

func TestHarsherAction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mild := steps(create, update).Draw(t, "step")
		harsh := mild
		harsh.Actions = rapid.SampledFrom([][]string{replace, drop, {"create", "delete"}, {"forget"}, {"explode"}}).Draw(t, "harsher")
		if within(reviewOf([]step{harsh}), reviewOf([]step{mild})) {
			t.Fatal("within")
		}
	})
}

// planted returns a plan that sets a value with "NEW" somewhere in it.
func planted(t *rapid.T) []step {
	var v any = rapid.SampledFrom([]string{"NEW", "a/NEW/b", `{"k":["NEW"]}`}).Draw(t, "leaf")
	for range rapid.IntRange(0, 3).Draw(t, "depth") {
		siblings := rapid.SliceOfN(values(2), 1, 3).Draw(t, "siblings")
		if rapid.Bool().Draw(t, "array") {
			v = slices.Insert(siblings, rapid.IntRange(0, len(siblings)).Draw(t, "index"), v)
		} else {
			v = object{"x": siblings[0], "y": v}
		}
	}
	s := steps(create, update, replace).Draw(t, "step")
	s.After, s.Unknown = object{"v": v}, nil
	return append(plans.Draw(t, "plan"), s)
}

func TestOtherValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := planted(t)
		if next, reviewed := reviewOf(p, "NEW", "other"), reviewOf(p); within(next, reviewed) || next.Digest() == reviewed.Digest() {
			t.Fatal("within")
		}
	})
}

func TestPlaceholder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := planted(t)
		preview := reviewOf(p)
		resolved := preview.Resolved(value.Map{"NEW": value.String("real")})
		if !within(reviewOf(p, "NEW", "real"), resolved) || within(reviewOf(p, "NEW", "other"), resolved) || within(reviewOf(p), resolved) {
			t.Fatal("a placeholder must match its real value and nothing else")
		}
		if preview.Digest() != reviewOf(p).Digest() {
			t.Fatal("Resolved changed its receiver")
		}
	})
}

func TestOtherPriorValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := planted(t)
		last := &p[len(p)-1]
		// The planted value is the prior one, and the plan overwrites or destroys it.
		last.Actions, last.Before, last.After = rapid.SampledFrom([][]string{update, replace, drop}).Draw(t, "actions"), last.After, nil
		if !slices.Equal(last.Actions, drop) {
			last.After = object{"v": "overwritten"}
		}
		reviewed, next := reviewOf(p), reviewOf(p, "NEW", "hotfix")
		if findUnreviewed(next, review.History{}, reviewed) == nil {
			t.Fatal("a change made outside the gate is overwritten")
		}
		if found := slices.Concat(findUnreviewed(next, review.History{IsStateFromGate: true}, reviewed), findUnreviewed(reviewOf(p), review.History{}, reviewed)); found != nil {
			t.Fatalf("a reviewed prior value, or one that the gate left, is unreviewed: %v", found)
		}
	})
}

func TestOnlyUsedMemberIsCompared(t *testing.T) {
	dir := t.TempDir()
	testbed.Write(t, dir, map[string]string{"main.tf": "variable \"v\" {}\nresource \"r\" \"n\" { a = jsonencode([uuid(), var.v.used]) }"})
	rapid.Check(t, func(t *rapid.T) {
		p := planted(t)
		used := string(must(json.Marshal(p[len(p)-1].After)))
		recordValue := func(replacement string) *review.Review {
			variable := object{"used": jsontext.Value(strings.ReplaceAll(used, "NEW", replacement)), "unused": values(3).Draw(t, "unused")}
			return recordPlan(decodePlan(object{
				"variables":        object{"v": object{"value": variable}},
				"resource_changes": []object{{"address": "r.n", "change": step{Actions: create, After: object{}, Unknown: object{"a": true}}}},
			}), dir)
		}
		reviewed, equal, other := recordValue("NEW"), recordValue("NEW"), recordValue("other")
		if !within(equal, reviewed) || equal.Digest() != reviewed.Digest() {
			t.Fatal("an unused member counts")
		}
		if within(other, reviewed) || other.Digest() == reviewed.Digest() {
			t.Fatal("a used member does not count")
		}
		if resolved := reviewed.Resolved(value.Map{"NEW": value.String("other")}); !within(other, resolved) || within(equal, resolved) || !reviewed.UsesPlaceholder("NEW") {
			t.Fatal("a placeholder in a hidden input must match its real value and nothing else")
		}
	})
}

func TestLargePlan(t *testing.T) {
	const size = 20_000
	var p []step
	var before, after []any
	for i := range size {
		p = append(p, step{Actions: update, Before: object{"v": i}, After: object{"v": "NEW"}})
		before, after = append(before, object{"n": i}), append(after, object{"n": i + size/2, "v": "NEW"})
	}
	p = append(p, step{Actions: update, Before: object{"v": before}, After: object{"v": after}})
	start := time.Now()
	if !within(reviewOf(p, "NEW", "real"), reviewOf(p).Resolved(value.Map{"NEW": value.String("real")})) {
		t.Error("not within")
	}
	if took := time.Since(start); took > 30*time.Second {
		t.Errorf("took %s", took)
	}
}

func TestTerragruntCache(t *testing.T) {
	at := func(root, hash string) *review.Review {
		dir := root + "/app/.terragrunt-cache/" + strings.Repeat(hash, 27) + "/" + strings.Repeat(hash, 27)
		data := `{"format_version":"1.2","output_changes":{"o":{"actions":["create"],"after":["` + dir + `/f","/one-more/f"]}}}`
		return stored(must(plan.Decode([]byte(data))), review.Setting{Root: root})
	}
	if a, b := at("/one", "a"), at("/two", "-"); !within(a, b) || a.Digest() != b.Digest() {
		t.Errorf("the path counts: %v", review.Beyond(a, nil, b))
	}
}

func TestInvocations(t *testing.T) {
	calls := func(commands ...string) *review.Review {
		var all []object
		for _, command := range commands {
			all = append(all, object{"address": "action.a.b", "config_values": object{"command": command}})
		}
		data := must(json.Marshal(object{"format_version": "1.2", "planned_values": object{}, "action_invocations": all}))
		return stored(must(plan.Decode(data)), review.Setting{})
	}
	if !within(calls("a"), calls("b", "a")) || within(calls("b"), calls("a")) || within(calls("a", "a"), calls("a")) {
		t.Error("each invocation must have been reviewed, with its arguments")
	}
}
