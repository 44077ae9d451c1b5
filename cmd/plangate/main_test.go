package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"plangate/internal/seal"
	"plangate/internal/testbed"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"plangate": main, "plangate-engine": main})
}

// slow gives the one engine on which each slow script runs, except in a full run.
var slow = map[string]string{
	"parameter_accounts": "none",

	"aws": "tofu", "job_variables": "terraform", "backends": "terraform", "change": "tofu", "remote_state": "terraform",
	"terragrunt_estate": "tofu", "terragrunt_forms": "tofu", "terragrunt_mocks": "terraform", "terragrunt_two_jobs": "terraform",
}

// TestScripts runs testdata/script: those in engines/ once with each engine, the others once.
func TestScripts(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git", "terraform", "tofu", "terragrunt", "cosign")
	minio := testbed.MinIO(t)
	shared := append(minio.Env(),
		"TF_CLI_CONFIG_FILE="+testbed.Providers(t, "aws", "archive", "local"),
		"MOTO="+testbed.Moto(t).URL,
		"POSTGRES="+testbed.Postgres(t),
		"GOGC=400", // the tools spend a quarter of their time collecting garbage
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	)
	run := func(name, dir, engine string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files, err := filepath.Glob(filepath.Join(testbed.Root(), "testdata", "script", dir, "*.txtar"))
			check(t, err)
			testscript.Run(t, testscript.Params{
				Files: slices.DeleteFunc(files, func(file string) bool {
					only := slow[strings.TrimSuffix(filepath.Base(file), ".txtar")]
					return only != "" && only != engine && !testbed.Full()
				}),
				Cmds:                commands,
				RequireExplicitExec: true,
				RequireUniqueNames:  true,
				Setup: func(env *testscript.Env) error {
					bucket, err := minio.NewBucket()
					if err != nil {
						return err
					}
					key, err := seal.NewSecret()
					if err != nil {
						return err
					}
					home := filepath.Join(env.WorkDir, "home")
					for _, entry := range append([]string{
						"HOME=" + home, "BUCKET=" + bucket, "ENGINE=" + engine, "HTTP_STATE=" + testbed.HTTPState(t),
						"PLANGATE_ENGINE=" + engine, "PLANGATE_KEY=" + key, "PLANGATE_STORE=s3://" + bucket + "/gate",
					}, shared...) {
						name, value, _ := strings.Cut(entry, "=")
						env.Setenv(name, value)
					}
					return os.Mkdir(home, 0o777)
				},
			})
		})
	}
	run("terraform", "engines", "terraform")
	run("tofu", "engines", "tofu")
	run("once", ".", "terraform")
}
