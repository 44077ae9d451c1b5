package graph

import (
	"maps"
	"testing"
)

func TestDeletedStackNamesItsSuccessor(t *testing.T) {
	r := newRepo(t, files{
		"dev/db/main.tf": resource, "prod/db/main.tf": resource,
		"dns/main.tf": `resource "terraform_data" "zone" {}`,
	})
	r.begin()
	r.shell("git mv dev/db dev/database; git mv prod/db prod/database; cp -r dev staging; git rm -rq dns")
	successors := map[string]string{}
	for _, deleted := range r.impact().Deleted {
		successors[deleted.Name] = deleted.Successor
	}
	if expected := map[string]string{"dev/db": "dev/database", "prod/db": "prod/database", "dns": ""}; !maps.Equal(successors, expected) {
		t.Errorf("got %v, expected %v", successors, expected)
	}
}
