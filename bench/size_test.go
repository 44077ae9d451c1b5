package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"plangate/internal/journal"
	"plangate/internal/manifest"
	"plangate/internal/seal"
	"plangate/internal/store"
	"plangate/internal/testbed"
)

// grow compares a command in a checkout of each size.
func (t *bench) grow(work, unit, line string, sizes []int, dirs map[int]string) {
	var sides []side
	for _, n := range sizes {
		sides = append(sides, t.line(fmt.Sprint(n, " ", unit), dirs[n], fmt.Sprintf("export PLANGATE_CHANGE=%d; %s", n, line)))
	}
	t.compare(work, 3, sides...)
}

// BenchmarkResources shows how commands grow with a plan, in which an upstream's new output replaces every resource.
func BenchmarkResources(b *testing.B) {
	t := start(b, "terraform")
	sizes, dirs := []int{100, 1000}, map[int]string{}
	for _, n := range sizes {
		dirs[n] = t.repository(map[string]string{
			"vpc/main.tf": "resource \"terraform_data\" \"subnet\" { triggers_replace = 1 }\noutput \"id\" { value = terraform_data.subnet.id }\n",
			"app/main.tf": fmt.Sprintf(`data "terraform_remote_state" "vpc" {
  backend = "local"
  config  = { path = "../vpc/terraform.tfstate" }
}
resource "terraform_data" "server" {
  count            = %d
  triggers_replace = data.terraform_remote_state.vpc.outputs.id
  input            = { for k in range(10) : "tag-${k}" => "value-${count.index}-${k}" }
}
`, n),
		})
		t.run(dirs[n], "for s in vpc app; do terraform -chdir=$s init; terraform -chdir=$s apply -auto-approve; done; terraform -chdir=vpc taint terraform_data.subnet")
		t.run(dirs[n], "terraform -chdir=app plan -destroy -out=host.tfplan")
	}
	summary := "GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=" + filepath.Join(b.TempDir(), "summary")
	for _, work := range [][2]string{
		{"terraform's own plan and show of the consumer", "cd app; terraform plan -out=own.tfplan; terraform show -json own.tfplan"},
		{"plan --all, with a preview", "plangate plan --all"},
		{"check --all", exits(3, "plangate check --all")},
		{"check --all, with the Markdown report", exits(3, summary+" plangate check --all")},
		{"show", "plangate show app"},
		{"record", "cd app; plangate record --change host --plan-file host.tfplan"},
	} {
		t.grow(work[0], "resources", work[1], sizes, dirs)
	}
}

// BenchmarkHistory shows how commands grow with what the store holds: old plans of other changes, and applies of the stack.
func BenchmarkHistory(b *testing.B) {
	t := start(b, "terraform")
	server, bucket := t.minio()
	testbed.UseAWS(b, server.URL)
	key, err := seal.ParseKey(t.key)
	t.check(err)
	sizes, dirs := []int{100, 10000}, map[int]string{}
	for _, n := range sizes {
		location := fmt.Sprint("s3://", bucket, "/", n)
		objects, err := store.Open(b.Context(), location, "")
		t.check(err)
		var group errgroup.Group
		group.SetLimit(8)
		for i := range n {
			group.Go(func() error {
				plans := manifest.Plans{Store: objects, Key: key, Change: fmt.Sprint("pr-", i)}
				if err := plans.Finish(b.Context(), &manifest.Manifest{Stack: "app", Number: 1}, []byte("old")); err != nil || i >= n/10 {
					return err
				}
				applies, claim := journal.Of(objects, key, "app"), &journal.Entry{Change: plans.Change}
				if err := applies.Append(b.Context(), i, claim); err != nil {
					return err
				}
				return applies.Close(b.Context(), claim, journal.Result{Outcome: journal.Applied})
			})
		}
		t.check(group.Wait())
		dirs[n] = t.repository(map[string]string{"app/main.tf": `resource "terraform_data" "a" {}`, "plangate.hcl": fmt.Sprintf("store = %q", location)})
	}
	t.env = append(t.env, "PLANGATE_STORE=")
	for _, work := range [][2]string{
		{"plan", "plangate plan app"}, {"check", "plangate check app"}, {"drift", exits(3, "plangate drift")}, {"log", "plangate log app"},
	} {
		t.grow(work[0]+", with one apply of the stack for every ten old plans", "old plans", work[1], sizes, dirs)
	}
}
