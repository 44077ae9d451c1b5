package state

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"plangate/internal/testbed"
	"plangate/internal/value"
)

func listSources() (sources []string) {
	for _, b := range slices.Concat(new(awsSettings).listBindings(), new(assumeRoleConfig).listBindings()) {
		sources = append(sources, b.sources...)
	}
	return sources
}

func TestEverySourceIsDocumented(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "s3-backend.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range listSources() {
		if !strings.Contains(string(page), "`"+strings.TrimPrefix(source, "$")+"`") {
			t.Errorf("docs/s3-backend.md lacks %s", source)
		}
	}
}

// init records every argument of the backend's schema, also those that are null.
func TestEveryArgumentOfTheEnginesIsBound(t *testing.T) {
	testbed.Need(t, "terraform", "tofu")
	server := testbed.MinIO(t)
	bucket, err := server.NewBucket()
	if err != nil {
		t.Fatal(err)
	}
	for _, program := range []string{"terraform", "tofu"} {
		dir := t.TempDir()
		testbed.Write(t, dir, map[string]string{"main.tf": `terraform {
  backend "s3" {
    bucket                      = "` + bucket + `"
    key                         = "state"
    region                      = "us-east-1"
    endpoints                   = { s3 = "` + server.URL + `" }
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}`})
		cmd := exec.Command(program, "init")
		cmd.Dir, cmd.Env = dir, append(server.Env(), "HOME="+dir)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s init: %v\n%s", program, err, output)
		}
		data, err := os.ReadFile(filepath.Join(dir, ".terraform", "terraform.tfstate"))
		arguments := value.Members(value.Members(value.Members(data)["backend"])["config"])
		if err != nil || len(arguments) < 30 {
			t.Fatalf("%s recorded %d arguments, expected at least 30; error: %v", program, len(arguments), err)
		}
		for name := range getBlock(arguments["endpoints"]) {
			arguments["endpoints."+name] = nil
		}
		for name := range arguments {
			if name != "endpoints" && name != "endpoints.sso" && !slices.Contains(listSources(), name) {
				t.Errorf("the %s argument %s has no binding", program, name)
			}
		}
	}
}
