package source

import (
	"maps"
	"slices"
	"strings"

	"plangate/internal/checkout"
)

// An AliasedDiff is a diff in which each changed file also has every name that reaches it through symbolic links.
type AliasedDiff struct {
	checkout  *checkout.Checkout
	diff      *checkout.Diff
	originals map[string]string // alias -> the name that git reports
}

// AddLinkAliases returns diff with the aliases that the links of c give.
func AddLinkAliases(c *checkout.Checkout, diff *checkout.Diff) (*AliasedDiff, error) {
	listing, err := c.Files()
	if err != nil {
		return nil, err
	}
	targets, err := listing.ReadLinks()
	if err != nil {
		return nil, err
	}
	originals, untracked := map[string]string{}, map[string]bool{}
	maps.Copy(untracked, diff.Untracked)
	for _, changed := range diff.Changed {
		for _, alias := range listAliases(changed, targets) {
			_, isChanged := slices.BinarySearch(diff.Changed, alias)
			if !isChanged && (originals[alias] == "" || untracked[alias]) {
				originals[alias], untracked[alias] = changed, diff.Untracked[changed]
			}
		}
	}
	aliased := *diff
	aliased.Changed, aliased.Untracked = slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(diff.Changed), maps.Keys(originals)))), untracked
	return &AliasedDiff{c, &aliased, originals}, nil
}

// FindChange returns the name of a changed file that scope contains, directly or through links, or "".
func (d *AliasedDiff) FindChange(scope Scope) string {
	name := scope.Touched(d.checkout, d.diff)
	if original, isAlias := d.originals[name]; isAlias {
		return original
	}
	return name
}

// maxAliases bounds the aliases of one file, since directories that link to each other multiply them. The shortest chains come first.
const maxAliases = 10_000

// listAliases returns the other names of the file name, given the immediate target of each link.
// A chain passes through each link at most once, and ends at a link to one of that link's ancestors.
func listAliases(name string, targets map[string]string) (aliases []string) {
	type chain struct {
		name  string
		links []string
	}
	isSeen := map[string]bool{name: true}
	for queue := []chain{{name: name}}; len(queue) > 0 && len(aliases) < maxAliases; queue = queue[1:] {
		current := queue[0]
		for link, target := range targets {
			alias := link // the target is current, or is reached through it
			if suffix, isBelow := cutDirectory(current.name, target); isBelow {
				alias += "/" + suffix
			} else if _, isAbove := cutDirectory(target, current.name); !isAbove && target != current.name {
				continue
			}
			if isSeen[alias] || slices.Contains(current.links, link) {
				continue
			}
			isSeen[alias], aliases = true, append(aliases, alias)
			if _, isCycle := cutDirectory(link, target); !isCycle {
				queue = append(queue, chain{alias, append(slices.Clone(current.links), link)})
			}
		}
	}
	return aliases
}

// cutDirectory returns name relative to directory, if it is below that.
func cutDirectory(name, directory string) (suffix string, isBelow bool) {
	if directory == "." {
		return name, true
	}
	if suffix, isBelow = strings.CutPrefix(name, directory); !isBelow {
		return "", false
	}
	return strings.CutPrefix(suffix, "/")
}
