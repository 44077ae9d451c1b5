package config

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/zclconf/go-cty/cty"

	"plangate/internal/state"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

// TestStaticEvaluationMatchesRender compares every statically known setting of the differential suite's units with
// the output of "terragrunt render". With RENDER_TEST_REPOSITORY it compares the units of that checkout instead.
func TestStaticEvaluationMatchesRender(t *testing.T) {
	testbed.Need(t, "git", "terragrunt")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	testbed.UseAWS(t, server.URL)
	// This engine has no outputs, so every dependency gives its mocks.
	stub := filepath.Join(t.TempDir(), "engine")
	script := "#!/bin/sh\ncase $1 in *version) echo Terraform v1.9.0;; output) echo {};; esac\n"
	if err := os.WriteFile(stub, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TG_TF_PATH", stub)

	var counts comparisonCounts
	if root := os.Getenv("RENDER_TEST_REPOSITORY"); root != "" {
		compareRepository(t, root, &counts)
	} else {
		t.Setenv("TG_EXPERIMENT", "stack-dependencies")
		files, _ := filepath.Glob(filepath.Join(testbed.Root(), "testdata", "differential", "*.txtar"))
		for _, file := range files {
			t.Run(filepath.Base(file), func(t *testing.T) { compareRepository(t, extractCase(t, file, server.URL), &counts) })
		}
	}
	t.Logf("%+v", counts)
	if counts.RenderedUnits <= counts.FailedRenders {
		t.Errorf("too few units were rendered: %+v", counts)
	}
}

type comparisonCounts struct{ RenderedUnits, FailedRenders, KnownValues, UnknownValues int }

// extractCase writes the repository of a differential case, with each server's address replaced by serverURL, and returns its root.
func extractCase(t *testing.T, file, serverURL string) string {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range regexp.MustCompile(`(?m)^(?:plan_)?env (.+)$`).FindAllSubmatch(archive.Comment, -1) {
		for assignment := range strings.FieldsSeq(string(line[1])) {
			// The case's own variables are set for get_env. Those of the tools could name other servers.
			if name, text, _ := strings.Cut(assignment, "="); !regexp.MustCompile(`^(TG|TF|AWS)_|PATH|PROXY`).MatchString(strings.ToUpper(name)) {
				t.Setenv(name, text)
			}
		}
	}
	directory, files := t.TempDir(), map[string]string{"repo/.gitkeep": ""}
	for _, f := range archive.Files {
		files[f.Name] = regexp.MustCompile(`@[A-Z_]+@`).ReplaceAllStringFunc(string(f.Data), func(name string) string {
			return cmp.Or(map[string]string{"@WORK@": directory, "@BUCKET@": "bucket"}[name], serverURL)
		})
	}
	testbed.Write(t, directory, files)
	root := filepath.Join(directory, "repo")
	if output, err := exec.Command("git", "init", "-q", root).CombinedOutput(); err != nil {
		t.Fatalf("git init: %v: %s", err, output)
	}
	return root
}

func runTerragrunt(dir string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("terragrunt", append([]string{"--non-interactive", "--no-color", "--log-level=error"}, args...)...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %.300s", err, &stderr)
	}
	output = bytes.TrimSpace(output)
	return output[bytes.LastIndexByte(output, '\n')+1:], nil
}

func compareRepository(t *testing.T, root string, counts *comparisonCounts) {
	listDirs := func(isMatch func(base string) bool) (dirs []string) {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && isMatch(entry.Name()) && !strings.Contains(path, ".terragrunt-cache") {
				dirs = append(dirs, filepath.Dir(path))
			}
			return err
		})
		return dirs
	}
	for _, dir := range listDirs(func(base string) bool { return base == StackFile }) {
		if _, err := runTerragrunt(dir, "stack", "generate"); err != nil {
			t.Logf("%s: %v", dir, err)
		}
	}
	for _, dir := range listDirs(IsUnitFile) {
		unit, loadErr := LoadUnit(dir, root)
		if loadErr == nil && unit.IsTemplate() {
			continue
		}
		output, err := runTerragrunt(dir, "render", "--json")
		switch {
		case err != nil:
			counts.FailedRenders++
			t.Logf("%s: %v", dir, err)
		case loadErr != nil:
			t.Errorf("%s renders, and LoadUnit returned: %v", dir, loadErr)
		default:
			counts.RenderedUnits++
			compareUnit(t, unit, output, counts)
		}
	}
}

func compareUnit(t *testing.T, unit *Unit, output []byte, counts *comparisonCounts) {
	rendered := fromJSONValue(output)
	compare := func(name string, static, actual cty.Value) {
		if !static.IsKnown() {
			counts.UnknownValues++
			return
		}
		counts.KnownValues++
		var decoded any
		data, _ := toJSON(actual)
		if json.Unmarshal(data, &decoded) != nil || !matchesJSON(static, decoded) && (!static.IsNull() || decoded != "") {
			t.Errorf("%s: %s is %#v statically, and %s in the render", unit.Dir, name, static, data)
		}
	}
	if unit.HasUnknownItems() {
		t.Logf("%s: unknown items: %v", unit.Dir, unit.family.unknownItems)
	}
	for _, name := range []string{"terraform_binary", "iam_role"} {
		compare(name, unit.declared(name), member(rendered, name))
	}
	compare("source", unit.declared("terraform", "source"), member(member(rendered, "terraform"), "source"))
	for _, name := range []string{"backend", "config"} {
		compare("remote_state."+name, member(unit.declared("remote_state"), name), member(member(rendered, "remote_state"), name))
	}
	generatedContents := map[string]cty.Value{}
	for _, settings := range members(member(rendered, "generate")) {
		if path, _ := asString(member(settings, "path")); !member(settings, "disable").RawEquals(cty.True) {
			generatedContents[path] = member(settings, "contents")
		}
	}
	for _, generated := range unit.listGeneratedFiles() {
		contents := cty.StringVal(generated.contents)
		if strings.Contains(generated.path+generated.contents, Gap) {
			contents = cty.DynamicVal
		}
		compare("generated file "+generated.path, contents, member(cty.ObjectVal(generatedContents), generated.path))
	}

	renderedDependencies, outputs := members(member(rendered, "dependency")), DependencyOutputs{}
	for _, d := range unit.dependencies {
		settings := members(member(member(rendered, "dependency"), d.Name))
		if delete(renderedDependencies, d.Name); !d.Known || d.Member != "" || len(settings) == 0 {
			counts.UnknownValues++
			continue
		}
		settings["skip_outputs"] = settings["skip"]
		actual := newDependency(d.Name, unit.Dir, cty.ObjectVal(settings))
		if counts.KnownValues++; actual.Dir != d.Dir || actual.Fetched() != d.Fetched() || actual.Strategy != d.Strategy || !maps.EqualFunc(actual.Mocks, d.Mocks, value.Equal) {
			t.Errorf("%s: dependency %q is %+v statically, and %+v in the render", unit.Dir, d.Name, d, actual)
		}
		mocks := toMap(settings["mock_outputs"])
		outputs[d] = map[string]state.Output{}
		for name, mock := range mocks {
			outputs[d][name] = state.Output{Value: mock, Type: state.ImpliedType(mock)}
		}
	}
	for name := range renderedDependencies {
		if !unit.Unresolved() {
			t.Errorf("%s: only the render has dependency %q", unit.Dir, name)
		}
	}

	// The inputs are compared as a plan's are, with the mocks as the dependencies' outputs.
	unit.family.replay = &replayState{outputs: outputs, mismatches: map[Mismatch]bool{}}
	for _, f := range unit.family.files {
		clear(f.memo)
	}
	inputs, names := unit.evaluateInputs()
	for name := range members(member(rendered, "inputs")) {
		names[name] = true
	}
	for name := range names {
		if !unit.lacksInclude() {
			compare("input "+name, mergeInput(inputs, name, unit.mergesDeeply()), member(member(rendered, "inputs"), name))
		}
	}
}
