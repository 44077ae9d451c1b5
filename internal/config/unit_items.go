package config

import (
	"os"

	"plangate/internal/terragrunt/reference"
)

// listUnknownItems returns the dotted names of the blocks and attributes in body that the static model does not cover.
func listUnknownItems(kind reference.Kind, body *block, prefix string) (names []string) {
	isUnknown := func(name string) bool { return reference.FindItem(kind, prefix+name).Handling == reference.Rendered }
	for name := range body.attrs {
		if name != "//" && isUnknown(name) { // "//" is a comment in JSON syntax
			names = append(names, prefix+name)
		}
	}
	for _, child := range body.blocks {
		if isUnknown(child.kind) {
			names = append(names, prefix+child.kind)
		} else if child.kind != "locals" {
			names = append(names, listUnknownItems(kind, child, prefix+child.kind+".")...)
		}
	}
	return names
}

// HasUnknownItems reports whether the unit's files have a block or attribute that the static model does not cover.
func (u *Unit) HasUnknownItems() bool { return len(u.family.unknownItems) > 0 }

// prefersRender reports whether the output of "terragrunt render" replaces statically known settings too.
func (u *Unit) prefersRender() bool {
	return u.HasUnknownItems() || reference.ListVariables(os.Environ(), reference.Rendered) != nil
}
