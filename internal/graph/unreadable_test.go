package graph

import "testing"

func TestUnreadableFileDropsNoEdge(t *testing.T) {
	consumer := reads("vpc", "s3", s3("prod"))
	for name, tree := range map[string]files{
		"var file of the consumer": {
			"vpc/main.tf": owns("s3", s3("prod")), "app/terraform.tfvars": "env = {",
			"app/main.tf": `variable "env" { default = "dev" }` + "\n" + reads("vpc", "s3", s3("${var.env}")),
		},
		"child module of the upstream": {"vpc/main.tf": owns("s3", s3("prod")) + call("m", "../modules/m"), "modules/m/main.tf": "{", "app/main.tf": consumer},
		"backend file of the upstream": {"vpc/main.tf": owns("s3", ""), "vpc/dev.tfbackend": s3("dev"), "vpc/prod.tfbackend": "{", "app/main.tf": consumer},
	} {
		if !must(newRepo(t, tree).load()).Shows("app", "vpc") {
			t.Errorf("%s does not parse: app has no edge to vpc", name)
		}
	}
}

func TestUnreadableBaseSettingsSelectEveryStack(t *testing.T) {
	r := newRepo(t, files{"a/main.tf": resource, "plangate.hcl": `stack "a" { var_files = ["prod.tfvars"]`})
	r.begin()
	r.shell("echo > plangate.hcl")
	if changed := names(r.impact().Changed); changed != "a" {
		t.Errorf("got changed stacks %q, expected a", changed)
	}
}
