package reference

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestListVariables(t *testing.T) {
	for entry, expected := range map[string]Handling{
		"TG_SOURCE=../modules":           Supported,
		"TERRAGRUNT_SOURCE_MAP=a=b":      Supported,
		"TG_LOG_LEVEL=debug":             Irrelevant,
		"TG_LOG_DISABLE=true":            Unset,
		"TERRAGRUNT_DOWNLOAD=/tmp":       Unset,
		"TG_ADDED_LATER=1":               Rendered,
		"TERRAGRUNT_ADDED_LATER=1":       Rendered,
		"TG_EXPERIMENT=cas,symlinks":     Supported,
		"TG_EXPERIMENT=cas,added-later":  Rendered,
		"TG_CONFIG=other.hcl":            Refused,
		"TERRAGRUNT_CONFIG=other.hcl":    Refused,
		"TG_CONFIG=./terragrunt.hcl":     Unset,
		"TG_NO_DEPENDENCY_OUTPUTS=true":  Refused,
		"TG_NO_DEPENDENCY_OUTPUTS=false": Unset,
		"TG_ADDED_LATER=":                "",
		"TF_VAR_name=1":                  "",
	} {
		for _, handling := range []Handling{Supported, Irrelevant, Rendered, Unset, Refused} {
			if isListed := ListVariables([]string{entry}, handling) != nil; isListed != (handling == expected) {
				t.Errorf("%s listed as %s: %t; expected handling %q", entry, handling, isListed, expected)
			}
		}
	}
}

// TestManualListsEachItem requires each name once in Items, and in the row of its handling in the manual's section for its kind.
func TestManualListsEachItem(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/terragrunt.md")
	if err != nil {
		t.Fatal(err)
	}
	isListed := map[itemKey]bool{}
	for _, item := range Items {
		_, section, _ := strings.Cut(string(manual), "\n### "+string(item.Kind)+"\n")
		section, _, _ = strings.Cut(section, "\n#")
		_, row, _ := strings.Cut(section, "\n| "+string(item.Handling)+" |")
		row, _, _ = strings.Cut(row, "\n")
		for name := range strings.FieldsSeq(item.Names) {
			if isListed[itemKey{item.Kind, name}] {
				t.Errorf("Items lists %s twice", name)
			}
			isListed[itemKey{item.Kind, name}] = true
			if !slices.Contains(strings.Split(row, "`"), name) {
				t.Errorf("docs/terragrunt.md lacks %s in the row %q of %q", name, item.Handling, item.Kind)
			}
		}
	}
}
