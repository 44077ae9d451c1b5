package diff

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"plangate/internal/plan"
	"plangate/internal/secret"
)

const planJSON = `{"format_version": "1.2",
"relevant_attributes": [{"resource": "t.updated", "attribute": ["size"]}],
"resource_drift": [
  {"address": "t.updated", "type": "t", "name": "updated", "change": {"actions": ["update"], "before": {"size": 1, "etag": "a"}, "after": {"size": 2, "etag": "b"}}},
  {"address": "t.irrelevant", "type": "t", "name": "irrelevant", "change": {"actions": ["update"], "before": {"size": 1}, "after": {"size": 2}}}],
"resource_changes": [
  {"address": "data.t.late", "mode": "data", "type": "t", "name": "late", "action_reason": "read_because_config_unknown",
   "change": {"actions": ["read"], "after": {"name": "n"}, "after_unknown": {"id": true}}},
  {"address": "t.updated", "type": "t", "name": "updated", "change": {"actions": ["update"],
   "before": {"id": "i", "size": 2, "kept": true, "gone": "x", "password": "hunter1", "zones": ["a", "b", "c", "d"], "rule": [{"port": 80, "cidr": "c"}],
     "script": "1\n2\n3\n4\n5\n", "policy": "{\"Effect\":\"Allow\",\"Sid\":\"s\"}", "spaced": "[1]", "shape": "text"},
   "after": {"id": "i", "size": 9007199254740993, "kept": true, "password": "hunter2", "zones": ["a", "b", "c", "e"], "rule": [{"port": 443, "cidr": "c"}],
     "script": "1\n2\n3\n4\nfive\n", "policy": "{\"Effect\":\"Deny\",\"Sid\":\"s\"}", "spaced": "[ 1 ]", "shape": {"a b": 1}},
   "after_sensitive": {"password": true}}},
  {"address": "t.replaced[\"hunter\"]", "type": "t", "name": "replaced", "change": {"actions": ["create", "delete"], "replace_paths": [["disk", 0, "type"]],
   "before": {"id": "i", "note": "", "disk": [{"type": "hdd"}], "ips": ["1"]}, "after": {"disk": [{"type": "ssd"}]}, "after_unknown": {"id": true, "ips": true}}},
  {"address": "t.moved", "previous_address": "t.old", "type": "t", "name": "moved", "change": {"actions": ["no-op"], "before": {"id": "i", "size": 1}, "after": {"id": "i", "size": 1}}},
  {"address": "t.imported", "type": "t", "name": "imported", "change": {"actions": ["no-op"], "importing": {"id": "i"}, "before": {"size": 1}, "after": {"size": 1}}},
  {"address": "t.deleted", "deposed": "abcd", "type": "t", "name": "deleted", "change": {"actions": ["delete"], "before": {"tags": {"a": "b"}}}},
  {"address": "t.forgotten", "type": "t", "name": "forgotten", "change": {"actions": ["forget"], "before": {"id": "i"}}},
  {"address": "t.unchanged", "type": "t", "name": "unchanged", "change": {"actions": ["no-op"], "before": {"id": "i"}, "after": {"id": "i"}}}],
"output_changes": {
  "added": {"actions": ["create"], "after_unknown": true},
  "marked": {"actions": ["update"], "before": "hunter3", "after": "hunter3", "after_sensitive": true},
  "removed": {"actions": ["delete"], "before": "x"},
  "unchanged": {"actions": ["no-op"], "before": 1, "after": 1}}}`

const expectedText = `Changed outside the engine since the last apply:

  # t.updated has changed
  ~ resource "t" "updated" {
      ~ size = 1 -> 2
        # (1 unchanged attribute hidden)
    }

Planned changes:

  # data.t.late will be read during apply
  # (its configuration has unknown values)
 <= data "t" "late" {
      + id   = (known after apply)
      + name = "n"
    }

  # t.updated will be updated in-place
  ~ resource "t" "updated" {
      - gone     = "x" -> null
        id       = "i"
      ~ password = (sensitive value)
      ~ policy   = jsonencode({
          ~ Effect = "Allow" -> "Deny"
            # (1 unchanged attribute hidden)
        })
      ~ rule     = [
          ~ {
              ~ port = 80 -> 443
                # (1 unchanged attribute hidden)
            },
        ]
      ~ script   = <<-EOT
            # (1 unchanged line hidden)
            2
            3
            4
          - 5
          + five
        EOT
      - shape    = "text" -> null
      + shape    = {
          + "a b" = 1
        }
      ~ size     = 2 -> 9007199254740993
      ~ spaced   = jsonencode([ # only its formatting changes
            1,
        ])
      ~ zones    = [
            # (2 unchanged elements hidden)
            "c",
          - "d",
          + "e",
        ]
        # (1 unchanged attribute hidden)
    }

  # t.replaced["(sensitive)"] must be replaced
+/- resource "t" "replaced" {
      ~ disk = [
          ~ {
              ~ type = "hdd" -> "ssd" # forces replacement
            },
        ]
      ~ id   = "i" -> (known after apply)
      ~ ips  = [
          - "1",
        ] -> (known after apply)
    }

  # t.old has moved to t.moved
    resource "t" "moved" {
        id = "i"
        # (1 unchanged attribute hidden)
    }

  # t.imported will be imported
  # (imported from "i")
    resource "t" "imported" {
        size = 1
    }

  # t.deleted (deposed object abcd) will be destroyed
  - resource "t" "deleted" {
      - tags = {
          - a = "b"
        } -> null
    }

  # t.forgotten will be removed from the state, but not destroyed
  . resource "t" "forgotten" {
        id = "i"
    }

Plan: 1 to import, 1 to add, 1 to change, 2 to destroy, 1 to forget.

Changes to Outputs:
  + added   = (known after apply)
  ~ marked  = (sensitive value) # only its sensitivity changes
  - removed = "x" -> null

`

func buildExample(t *testing.T) *Plan {
	p, err := plan.Decode([]byte(planJSON))
	if err != nil {
		t.Fatal(err)
	}
	var secrets secret.Set
	secrets.AddKeys(secret.Key{Scope: "t.replaced", Text: "hunter"})
	return BuildDiff(p, &secrets, false)
}

func TestRenderText(t *testing.T) {
	if actual := buildExample(t).RenderText(); actual != expectedText {
		t.Errorf("got:\n%s", actual)
	}
	if actual := new(Plan).RenderText(); actual != "No changes.\n\n" {
		t.Errorf("got %q for an empty plan", actual)
	}
}

func TestListLeafChanges(t *testing.T) {
	var actual []string
	for a := range buildExample(t).Resources[2].ListLeafChanges() {
		actual = append(actual, a.Path+" "+a.Old+" "+a.New+" "+strconv.FormatBool(a.IsUnknown)+" "+strconv.FormatBool(a.ForcesReplacement))
	}
	if expected := []string{`disk[0]["type"] "hdd" "ssd" false true`, `id "i"  true false`, `ips   true false`}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

// No element may be lost or reordered, and only equal elements may be shown as unchanged.
func TestAlignCoversBothSequences(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 2))
	generate := func() (elements []string) {
		for range random.IntN(12) {
			elements = append(elements, strconv.Itoa(random.IntN(4)))
		}
		return elements
	}
	for range 2000 {
		old, next := generate(), generate()
		oldCount, nextCount := 0, 0
		for _, p := range alignSequences(old, next) {
			if p.oldIndex != absent && p.oldIndex != oldCount || p.newIndex != absent && p.newIndex != nextCount || min(p.oldIndex, p.newIndex) >= 0 && old[p.oldIndex] != next[p.newIndex] {
				t.Fatalf("alignSequences(%q, %q) has the pair %v", old, next, p)
			}
			oldCount, nextCount = max(oldCount, p.oldIndex+1), max(nextCount, p.newIndex+1)
		}
		if oldCount != len(old) || nextCount != len(next) {
			t.Fatalf("alignSequences(%q, %q) covers %d and %d elements", old, next, oldCount, nextCount)
		}
	}
}
