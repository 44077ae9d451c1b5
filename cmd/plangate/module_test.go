package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/go-json-experiment/json"

	"plangate/internal/bucket"
	"plangate/internal/seal"
	"plangate/internal/testbed"
)

// TestAWSModule applies examples/aws on moto, and then runs each role's commands with the
// module's outputs. Moto enforces no role's policy, so the store is MinIO, which does.
func TestAWSModule(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git", "terraform")
	moto, minio, module, repo := testbed.Moto(t), testbed.MinIO(t), t.TempDir(), t.TempDir()
	secret, err := seal.NewSecret()
	check(t, err)
	base := append(moto.Env(), "PATH="+os.Getenv("PATH"), "GOGC=400", "HOME="+t.TempDir(), "TF_CLI_CONFIG_FILE="+testbed.Providers(t, "aws"), "PLANGATE_KEY="+secret)
	// The provider puts the account before the host of one API; as a proxy, moto gets those calls too.
	base = append(base, "HTTP_PROXY="+moto.URL, "HTTPS_PROXY="+moto.URL)
	run := func(dir string, env []string, program string, args ...string) []byte {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, slices.Concat(base, env), &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s %v: %v\n%s%s", program, args, err, out, &stderr)
		}
		return out
	}

	check(t, os.CopyFS(module, os.DirFS(filepath.Join(testbed.Root(), "examples", "aws"))))
	testbed.Write(t, module, map[string]string{
		"test_override.tf": `terraform {
  required_providers {
    aws = { source = "plangate.test/hashicorp/aws" }
  }
}`,
		"test.tf": `provider "aws" {
  region            = "eu-west-1"
  s3_use_path_style = true
}
output "policies" { value = { for role, p in aws_iam_role_policy.store : role => p.policy } }
output "subjects" {
  value = { for role, r in aws_iam_role.job : role => jsondecode(r.assume_role_policy).Statement[0].Condition.StringLike["ci.example.com:sub"] }
}`,
		"terraform.tfvars": `name = "gate"
oidc_provider_arn = "arn:aws:iam::123456789012:oidc-provider/ci.example.com"
plan_subjects     = ["repo:team/infra:pull_request"]
apply_subjects    = ["repo:team/infra:ref:refs/heads/main", "project_path:team/infra:ref_type:branch:ref:main"]
github_ids        = { owner = 12, repository = 1234567890 }
callers           = { apply = ["arn:aws:iam::123456789012:role/deploy"] }`,
	})
	run(module, nil, "terraform", "init")
	run(module, nil, "terraform", "apply", "-auto-approve", "-no-color")
	var outputs struct {
		Environment struct{ Value map[string]map[string]string }
		Subjects    struct{ Value map[string][]string }
		Policies    struct{ Value map[string]string }
	}
	check(t, json.Unmarshal(run(module, nil, "terraform", "output", "-json"), &outputs, json.MatchCaseInsensitiveNames(true)))

	for role, expected := range map[string][]string{
		"plan":  {"repo:team/infra:pull_request", "repo:team@12/infra@1234567890:pull_request"},
		"apply": {"repo:team/infra:ref:refs/heads/main", "project_path:team/infra:ref_type:branch:ref:main", "repo:team@12/infra@1234567890:ref:refs/heads/main"},
	} {
		if actual := outputs.Subjects.Value[role]; !slices.Equal(actual, expected) {
			t.Errorf("the %s role trusts %q, expected %q", role, actual, expected)
		}
	}

	name, ctx := new("gate"), t.Context()
	versioning, err := moto.Client.GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: name})
	check(t, err)
	lifecycle, err := moto.Client.GetBucketLifecycleConfiguration(ctx, &s3.GetBucketLifecycleConfigurationInput{Bucket: name})
	check(t, err)
	if rules := lifecycle.Rules; versioning.Status != types.BucketVersioningStatusEnabled || len(rules) != 1 || *rules[0].Filter.Prefix != "plans/" || *rules[0].Expiration.Days != 30 {
		t.Errorf("versioning is %q, and the rules of expiry are %+v", versioning.Status, rules)
	}
	policy, err := moto.Client.GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: name})
	check(t, err)
	if want := `{"Action":["s3:DeleteObject","s3:DeleteObjectVersion"],"Effect":"Deny","Principal":"*","Resource":"arn:aws:s3:::gate/*"`; !strings.Contains(*policy.Policy, want) {
		t.Errorf("deletion is not forbidden: %s", *policy.Policy)
	}

	_, err = minio.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: name})
	check(t, err)
	env, clients := map[string][]string{}, map[string]*s3.Client{}
	for role, variables := range outputs.Environment.Value {
		session, err := sts.New(sts.Options{BaseEndpoint: &minio.URL, Region: "us-east-1", Credentials: minio.Client.Options().Credentials}).
			AssumeRole(ctx, &sts.AssumeRoleInput{RoleArn: new("arn:aws:iam::123456789012:role/" + role), RoleSessionName: &role, Policy: new(outputs.Policies.Value[role])})
		check(t, err)
		id, key, token := *session.Credentials.AccessKeyId, *session.Credentials.SecretAccessKey, aws.ToString(session.Credentials.SessionToken)
		env[role] = []string{"AWS_ENDPOINT_URL_S3=" + minio.URL, "AWS_ACCESS_KEY_ID=" + id, "AWS_SECRET_ACCESS_KEY=" + key, "AWS_SESSION_TOKEN=" + token}
		for name, text := range variables {
			env[role] = append(env[role], name+"="+text)
		}
		clients[role] = s3.New(minio.Client.Options(), func(o *s3.Options) { o.Credentials = credentials.NewStaticCredentialsProvider(id, key, token) })
	}
	testbed.Write(t, repo, map[string]string{
		"net/main.tf": `output "id" { value = "one" }`,
		"app/main.tf": `data "terraform_remote_state" "net" {
  backend = "local"
  config  = { path = "../net/terraform.tfstate" }
}
resource "terraform_data" "a" { input = data.terraform_remote_state.net.outputs.id }`,
	})
	run(filepath.Join(repo, "net"), nil, "terraform", "apply", "-auto-approve")
	run(repo, nil, "git", "init", "-q")
	for _, step := range []string{
		"plan doctor", "plan plan --all", "plan plan app", "apply doctor", "apply apply --all",
		"plan drift", "plan plan app",
	} {
		words := strings.Fields(step)
		run(repo, env[words[0]], "plangate", words[1:]...)
	}
	testbed.Write(t, repo, map[string]string{"app/stale.tf": "# so that the apply role stores a plan"})
	run(repo, env["apply"], "plangate", "apply", "app", "--replan")
	for _, prefix := range []string{"plans/index/", "journal/consumers/"} {
		listing, err := clients["plan"].ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: name, Prefix: &prefix})
		if check(t, err); len(listing.Contents) == 0 {
			t.Errorf("the roles wrote no object below %s", prefix)
		}
	}
	_, err = clients["apply"].PutObject(ctx, &s3.PutObjectInput{Bucket: name, Key: new("plans/index/app/entry")})
	check(t, err)
	for role, keys := range map[string][]string{"plan": {"journal/app/00000009.entry.json", "journal/consumers/net/app", "plans/main/applied/app.json", "other"}, "apply": {"other"}} {
		for _, key := range keys {
			if _, err := clients[role].PutObject(ctx, &s3.PutObjectInput{Bucket: name, Key: &key}); bucket.Code(err) != "AccessDenied" {
				t.Errorf("%s writes %s: got %v", role, key, err)
			}
		}
		if _, err := clients[role].DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: name, Key: new("plans/any")}); bucket.Code(err) != "AccessDenied" {
			t.Errorf("%s deletes: got %v", role, err)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
