package invocation

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResolveVariables(t *testing.T) {
	for _, test := range []struct {
		name           string
		files          map[string]string
		env, jobEnv    engine.Env
		args           engine.Args
		expected       string // JSON; "" if the value is unknown
		expectedSource Source
	}{
		{name: "job environment", env: engine.Env{"TF_VAR_v=a"}, jobEnv: engine.Env{"TF_VAR_v=a"}, expected: `"a"`, expectedSource: Source{Kind: Environment}},
		{name: "unit environment", env: engine.Env{"TF_VAR_v=a"}, expected: `"a"`, expectedSource: Source{Kind: UnitEnvironment}},
		{name: "unknown text", args: engine.Args{"-var=v=a" + config.Gap}, expectedSource: Source{Kind: Argument}},
		{
			name: "auto files follow terraform.tfvars.json", env: engine.Env{"TF_VAR_v=a"},
			files:    map[string]string{"unit/terraform.tfvars.json": `{"v": 1}`, "module/a.auto.tfvars": "v = 2"},
			expected: "2", expectedSource: Source{Kind: VarFile, File: "a.auto.tfvars"},
		},
		{
			name:     "a unit's file replaces the module's",
			files:    map[string]string{"module/z.auto.tfvars": "v = 1", "unit/z.auto.tfvars": "other = 2", "module/terraform.tfvars": "v = 3"},
			expected: "3", expectedSource: Source{Kind: VarFile, File: "terraform.tfvars"},
		},
		{
			name: "an absolute path is recorded from the root", files: map[string]string{"shared.json": `{"v": "${literal}"}`},
			args:     engine.Args{"-var", "v=a", "--var-file=ROOT/shared.json", "-var-file=absent.tfvars"},
			expected: `"${literal}"`, expectedSource: Source{Kind: VarFile, File: "shared.json", InCheckout: true},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			root := t.TempDir()
			testbed.Write(t, root, test.files)
			i := Invocation{Root: root, Dirs: []string{filepath.Join(root, "module"), filepath.Join(root, "unit")}, Env: test.env, JobEnv: test.jobEnv}
			for _, arg := range test.args {
				i.Args = append(i.Args, strings.Replace(arg, "ROOT", root, 1))
			}
			variables, err := i.ResolveVariables()
			requireNoError(t, err)
			if actual, _ := variables.GetAssignment("v"); string(actual.Value) != test.expected || actual.Source != test.expectedSource {
				t.Errorf("got %s from %#v, expected %s from %#v", actual.Value, actual.Source, test.expected, test.expectedSource)
			}
		})
	}
}

func TestResolveVariablesReportsMalformedFileWithoutItsContent(t *testing.T) {
	for _, name := range []string{"terraform.tfvars", "terraform.tfvars.json"} {
		root := t.TempDir()
		testbed.Write(t, root, map[string]string{name: `{"MARKER`})
		_, err := Invocation{Root: root, Dirs: []string{root}}.ResolveVariables()
		if err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "MARKER") {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}

// TestResolveVariablesMatchesEngine assigns many variables in random subsets of all sources, and compares the resolution with a real plan.
func TestResolveVariablesMatchesEngine(t *testing.T) {
	testbed.Need(t, engine.Terraform, engine.Tofu)
	seedCount := uint64(1)
	if testbed.Full() {
		seedCount = 20
	}
	for index, name := range []string{engine.Terraform, engine.Tofu} {
		for seed := range seedCount {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				t.Parallel()
				directory := t.TempDir()
				binary, err := new(engine.Finder).Find(t.Context(), directory, name)
				requireNoError(t, err)
				w := engine.Workdir{Engine: binary, Dir: directory}
				var args engine.Args
				w.Env, args = generateInvocation(t, rand.New(rand.NewPCG(seed, uint64(index))), directory)

				var diagnostics strings.Builder
				if err := w.Do(t.Context(), new(strings.Builder), &diagnostics, "plan", append(slices.Clone(args), "-out=plan")...); err != nil {
					t.Fatal(err, diagnostics.String())
				}
				data, err := w.Output(t.Context(), "show", "-json", "plan")
				requireNoError(t, err)
				var document struct {
					Variables map[string]value.Map `json:"variables"`
				}
				requireNoError(t, json.Unmarshal(data, &document))
				received := value.Map{}
				for name, v := range document.Variables {
					received[name] = v["value"]
				}
				actual, err := config.LoadModule(directory, config.Options{Variables: received})
				requireNoError(t, err)

				variables, err := DescribeInvocation(directory, w, "plan", args).ResolveVariables()
				requireNoError(t, err)
				predicted, err := config.LoadModule(directory, variables.Configure(config.Options{}))
				requireNoError(t, err)
				for _, name := range actual.ListVariables() {
					if got, expected := predicted.EvaluateVariable(name), actual.EvaluateVariable(name); got == nil || !value.Equal(got, expected) {
						t.Errorf("%s: resolved %s, and the engine has %s", name, got, expected)
					}
				}
				if len(received) != generatedVariableCount || variables.FindMismatches(predicted, actual) != nil {
					t.Errorf("the plan has %d variables, with the mismatches %v", len(received), variables.FindMismatches(predicted, actual))
				}
			})
		}
	}
}

const generatedVariableCount = 200

// generateInvocation writes a module and var files to directory, and returns the environment and the arguments of its plan.
func generateInvocation(t *testing.T, random *rand.Rand, directory string) (engine.Env, engine.Args) {
	// Each has a declaration and a format of a literal that is valid in JSON and HCL.
	types := [][2]string{
		{"default = \"default\"", `"s%d"`},
		{"type = string\ndefault = 0", `"a=b %d"`},
		{"type = number\ndefault = \"7\"", `%d.5`},
		{"type = set(string)\ndefault = []", `["b", %d, "b"]`},
		{"type = object({ a = string, b = optional(number, 3) })\ndefault = { a = 0 }", `{"a": %d}`},
		{"type = any\ndefault = 1", `{"k": [%d]}`},
	}
	files := map[string]string{}
	for index := range generatedVariableCount {
		files["main.tf"] += fmt.Sprintf("variable \"v%d\" {\n%s\n}\n", index, types[index%len(types)][0])
	}
	valueCount := 0
	generateLiterals := func() map[string]string {
		literals := map[string]string{}
		for index := range generatedVariableCount {
			if valueCount++; random.IntN(8) == 0 {
				literals[fmt.Sprint("v", index)] = fmt.Sprintf(types[index%len(types)][1], valueCount)
			}
		}
		return literals
	}
	generateFile := func(name string) {
		var lines []string
		for variable, literal := range generateLiterals() {
			lines = append(lines, variable+" = "+literal)
			if strings.HasSuffix(name, ".json") {
				lines[len(lines)-1] = fmt.Sprintf("%q: %s", variable, literal)
			}
		}
		if files[name] = strings.Join(lines, "\n"); strings.HasSuffix(name, ".json") {
			files[name] = "{" + strings.Join(lines, ",") + "}"
		}
	}
	generateArgs := func(prefix string) (args engine.Args) {
		for _, kind := range random.Perm(3) {
			if name := prefix + []string{".tfvars", ".json", ""}[kind]; name != prefix {
				generateFile(name)
				args = append(args, "-var-file="+name)
				continue
			}
			for variable, literal := range generateLiterals() {
				args = append(args, "-var", variable+"="+strings.Trim(literal, `"`))
			}
		}
		return args
	}
	for _, name := range []string{"terraform.tfvars", "terraform.tfvars.json", "a.auto.tfvars.json", "B.auto.tfvars", "z.auto.tfvars", ".auto.tfvars", "unused.tfvars"} {
		generateFile(name)
	}
	env := append(engine.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + directory}, testbed.Quiet...)
	for variable, literal := range generateLiterals() {
		env = env.With(EnvPrefix+variable, strings.Trim(literal, `"`))
	}
	env = env.With("TF_CLI_ARGS", engine.Env{}.WithArgs("plan", generateArgs("general")).Get("TF_CLI_ARGS_plan")).WithArgs("plan", generateArgs("specific"))
	args := generateArgs("typed")
	testbed.Write(t, directory, files)
	return env, args
}
