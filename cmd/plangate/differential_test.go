package main

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"plangate/internal/seal"
	"plangate/internal/testbed"
)

// TestDifferential runs each script of testdata/differential twice, with the bare tools and through plangate,
// and compares the resulting states and output files. testdata/differential/README.md describes the scripts.
func TestDifferential(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git", "terraform", "tofu", "terragrunt")
	providers := testbed.Providers(t, "aws", "archive", "local")
	files, err := filepath.Glob(filepath.Join(testbed.Root(), "testdata", "differential", "*.txtar"))
	check(t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		check(t, err)
		for _, engineName := range listCaseEngines(txtar.Parse(data).Comment) {
			t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar")+"/"+engineName, func(t *testing.T) {
				t.Parallel()
				c := differentialCase{file: file, text: string(data), engineName: engineName, providers: providers}
				expected := c.runScript(t, "bare")
				if t.Failed() {
					return
				}
				actual := c.runScript(t, "plangate")
				if t.Failed() || expected == nil || actual == nil { // -run may select one of the two
					return
				}
				if len(expected) == 0 && !strings.Contains(c.text, "\nexpect_refusal ") {
					t.Fatal("the bare run wrote no state and no output file, so nothing was compared")
				}
				if difference := diff.Diff("bare", formatSnapshot(expected), "plangate", formatSnapshot(actual)); difference != nil {
					t.Fatalf("the results differ:\n%s", difference)
				}
			})
		}
	}
}

// listCaseEngines returns the engines on which script runs: all that it declares in a full run,
// otherwise the first, or none if it is declared slow.
func listCaseEngines(script []byte) []string {
	engines := []string{"terraform", "tofu"}
	if match := regexp.MustCompile(`(?m)^engines (.+)$`).FindSubmatch(script); match != nil {
		engines = strings.Fields(string(match[1]))
	}
	switch {
	case testbed.Full():
		return engines
	case regexp.MustCompile(`(?m)^slow$`).Match(script):
		return nil
	}
	return engines[:1]
}

// A differentialCase is one script on one engine.
type differentialCase struct {
	file, text string
	engineName string
	providers  string // path of the CLI configuration file
}

// A snapshot maps the name of each state and output file to its normalized content.
type snapshot map[string]string

// runScript runs the case in mode "bare" or "plangate", on servers of its own. It returns nil if the script did not run.
func (c differentialCase) runScript(t *testing.T, mode string) (result snapshot) {
	t.Run(mode, func(t *testing.T) {
		key, err := seal.NewSecret()
		check(t, err)
		variables := map[string]string{
			"ENGINE": c.engineName, "HTTP_STATE": testbed.HTTPState(t), "TF_CLI_CONFIG_FILE": c.providers, "GOGC": "400",
			"GIT_CONFIG_NOSYSTEM": "1", "GIT_AUTHOR_NAME": "test", "GIT_AUTHOR_EMAIL": "test@example.com",
			"GIT_COMMITTER_NAME": "test", "GIT_COMMITTER_EMAIL": "test@example.com",
		}
		server := c.startS3Server(t)
		entries := testbed.Quiet
		if server != nil {
			variables["BUCKET"], err = server.NewBucket()
			check(t, err)
			variables["MINIO"], variables["MOTO"], entries = server.URL, server.URL, server.Env()
		}
		for _, entry := range entries {
			name, value, _ := strings.Cut(entry, "=")
			variables[name] = value
		}
		run := &differentialRun{t: t, isBare: mode == "bare", engineName: c.engineName}
		testscript.Run(t, testscript.Params{
			Files:               []string{c.file},
			Cmds:                run.listCommands(),
			RequireExplicitExec: true,
			RequireUniqueNames:  true,
			Condition: func(name string) (bool, error) {
				if !slices.Contains([]string{"bare", "plangate", "terraform", "tofu"}, name) {
					return false, os.ErrInvalid
				}
				return name == mode || name == c.engineName, nil
			},
			Setup: func(env *testscript.Env) error {
				variables["HOME"] = filepath.Join(env.WorkDir, "home")
				if !run.isBare {
					variables["PLANGATE_ENGINE"], variables["PLANGATE_KEY"] = c.engineName, key
					variables["PLANGATE_STORE"], variables["PLANGATE_CHANGE"] = filepath.Join(env.WorkDir, "store"), "differential"
				}
				for name, value := range variables {
					env.Setenv(name, value)
				}
				for _, name := range []string{"home", "state", "out"} {
					check(t, os.MkdirAll(filepath.Join(env.WorkDir, name), 0o777))
				}
				env.Defer(func() { result = c.takeSnapshot(t, env.WorkDir, server, variables) })
				return nil
			},
		})
	})
	return result
}

// startS3Server starts moto if the case uses $MOTO, MinIO if it uses only $MINIO or $BUCKET, and otherwise returns nil.
func (c differentialCase) startS3Server(t *testing.T) *testbed.S3 {
	switch {
	case regexp.MustCompile(`[@$]MOTO\b`).MatchString(c.text):
		return testbed.Moto(t)
	case regexp.MustCompile(`[@$](MINIO|BUCKET)\b`).MatchString(c.text):
		return testbed.MinIO(t)
	}
	return nil
}

// takeSnapshot reads the files in state/ and out/, the objects in $BUCKET and the HTTP states that the case names.
func (c differentialCase) takeSnapshot(t *testing.T, workDirectory string, server *testbed.S3, variables map[string]string) snapshot {
	contents := map[string][]byte{}
	for _, root := range []string{"state", "out"} {
		check(t, fs.WalkDir(os.DirFS(workDirectory), root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasSuffix(name, ".backup") {
				contents[name], err = os.ReadFile(filepath.Join(workDirectory, name))
			}
			return err
		}))
	}
	for _, match := range regexp.MustCompile(`@HTTP_STATE@(/[\w/.-]+)`).FindAllStringSubmatch(c.text, -1) {
		request, err := http.NewRequest(http.MethodGet, variables["HTTP_STATE"]+match[1], nil)
		check(t, err)
		request.SetBasicAuth("test", "job-snapshot")
		response, err := http.DefaultClient.Do(request) //nolint:bodyclose // readBody closes it
		check(t, err)
		if body := readBody(t, response.Body); response.StatusCode != http.StatusNotFound {
			contents["http:"+match[1]] = body
		}
	}
	if bucket := variables["BUCKET"]; server != nil {
		listing, err := server.Client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket})
		check(t, err)
		for _, entry := range listing.Contents {
			object, err := server.Client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: entry.Key})
			check(t, err)
			contents["s3:"+*entry.Key] = readBody(t, object.Body)
		}
	}

	result := snapshot{}
	for name, content := range contents {
		text := strings.ReplaceAll(normalizeState(t, content), workDirectory, "$WORK")
		for _, variable := range []string{"HTTP_STATE", "MINIO", "BUCKET"} {
			if value := variables[variable]; value != "" {
				text = strings.ReplaceAll(text, value, "$"+variable)
			}
		}
		result[name] = uuidPattern.ReplaceAllString(checkoutPattern.ReplaceAllLiteralString(text, "$CHECKOUT"), "UUID")
	}
	return result
}

var (
	uuidPattern     = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	checkoutPattern = regexp.MustCompile(`\$WORK/jobs/\w+`)
)

func readBody(t *testing.T, body io.ReadCloser) []byte {
	defer body.Close()
	data, err := io.ReadAll(body)
	check(t, err)
	return data
}

// normalizeState removes from a state the fields that differ between equal runs. Other content is returned unchanged.
func normalizeState(t *testing.T, content []byte) string {
	var fields map[string]jsontext.Value
	if json.Unmarshal(content, &fields) != nil || fields["lineage"] == nil {
		return string(content)
	}
	if fields["encrypted_data"] != nil {
		return "an encrypted state"
	}
	delete(fields, "lineage")
	delete(fields, "serial")
	delete(fields, "check_results") // in no fixed order
	normalized, err := json.Marshal(fields, json.Deterministic(true), jsontext.WithIndent("  "))
	check(t, err)
	return string(normalized)
}

func formatSnapshot(s snapshot) []byte {
	var text bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(s)) {
		text.WriteString("-- " + name + " --\n" + s[name] + "\n")
	}
	return text.Bytes()
}
