package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"plangate/internal/checkout"
)

var (
	readers     = regexp.MustCompile(`^(file(base64|md5|sha\d+|base64sha\d+|exists)?|templatefile|read_tfvars_file|sops_decrypt_file|mark_as_read)$`)
	commandAttr = regexp.MustCompile(`^(command|program|interpreter|execute|arguments)$`)
	pathAttr    = regexp.MustCompile(`(dir|directory|folder|path|source|chart)s?$`)
	treeAttr    = regexp.MustCompile(`^(source_dir|source_path|(build_)?context)$`)
	placeholder = regexp.MustCompile(`\$\{\s*(\w+)\s*\}`)
)

// A site is the attribute that a string ends up in, which decides what the string may mean.
type site struct {
	attr    string
	dirs    []string // where a relative name may start
	command bool
	partial bool          // a local or a piece of a path, whose meaning shows where it is put to use
	seen    map[expr]bool // definitions
}

// scan notes the names in a block. Relative ones are tried against each of dirs.
func (s *scope) scan(b *block, dirs ...string) {
	b.each(func(owner *block, attr string, e expr) {
		if m, ok := s.language.(*Module); ok && (variesByInstance(e) || variesByInstance(owner.attrs["working_dir"])) {
			m.instances(b, func(string) { s.scanAttr(b, owner, attr, dirs) })
		} else {
			s.scanAttr(b, owner, attr, dirs)
		}
	})
}

func variesByInstance(e expr) bool {
	return e != nil && slices.ContainsFunc(e.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "each" || t.RootName() == "count" })
}

// scanAttr scans an attribute of owner, which is b or lies in it.
func (s *scope) scanAttr(b, owner *block, attr string, dirs []string) {
	e := owner.attrs[attr]
	at := site{attr: attr, dirs: dirs, command: commandAttr.MatchString(attr), partial: owner.kind == "locals", seen: map[expr]bool{}}
	if workingDir := s.sketch(owner.attrs["working_dir"]); workingDir != "" && attr != "working_dir" {
		at.dirs = slices.Concat(dirs, enter(workingDir, dirs))
	}
	if read, tree := strings.HasSuffix(attr, "_var_files"), treeAttr.MatchString(attr); !at.partial && (read || tree) {
		for _, text := range s.outline(e) {
			if read {
				s.names.mention(text, dirs, Name{Read: true})
			} else if at.extent(text) != FileOnly {
				s.names.mention(text, dirs, Name{Extent: Tree})
			}
		}
	}
	s.scanExpr(b, e, at)
}

// extent tells a path from a word, such as a tag, that happens to name a directory.
func (at site) extent(text string) Extent {
	if !at.partial && (strings.Contains(text, "/") || strings.Trim(text, ".") == "" || pathAttr.MatchString(at.attr)) {
		return FileOrDir
	}
	return FileOnly
}

// scanExpr notes the names in e, which is in b, and in what the unknown parts of e are made of.
func (s *scope) scanExpr(b *block, e expr, at site) {
	if e == nil || at.seen[e] {
		return
	}
	at.seen[e] = true
	pieces := map[expr]bool{} // of a longer path that is noted too
	piece := func(e expr) {
		if _, known := s.text(e); known {
			visit(e, func(node expr) { pieces[node] = true })
		}
	}
	visit(e, func(node expr) {
		at := at
		at.partial = at.partial || pieces[node]
		switch node := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			s.scanCall(node, at)
			if node.Name == "fileset" && len(node.Args) > 0 {
				piece(node.Args[0])
			}
		case *hclsyntax.TemplateExpr:
			if !strings.HasPrefix(s.sketch(node), Gap) {
				for _, part := range node.Parts {
					piece(part)
				}
			}
		case *hclsyntax.ScopeTraversalExpr:
			if !at.partial && !s.eval(node, nil).IsWhollyKnown() {
				s.scanDefinition(b, steps(node.Traversal), at)
			}
		case *hclsyntax.IndexExpr, *hclsyntax.RelativeTraversalExpr, *hclsyntax.TupleConsExpr:
		default:
			return
		}
		if at.command && !at.partial {
			s.names.command(strings.Join(s.outline(node), " "), at.dirs)
			return
		}
		for _, text := range s.outline(node) {
			s.names.mention(text, at.dirs, Name{Extent: at.extent(text)})
		}
	})
}

// scanDefinition scans what a reference in b stands for, as if it were written at the site.
func (s *scope) scanDefinition(b *block, ref path, at site) {
	m, _ := s.language.(*Module)
	switch name, rest := ref[1:].take(); {
	case ref[0] == "local":
		s.scanExpr(b, s.pick(s.locals[name], rest), at)
	case ref[0] == "each":
		s.scanExpr(b, b.attrs["for_each"], at)
	case ref[0] == "self":
		s.scanExpr(b, s.pick(b.attrs[name], rest), at)
	case ref[0] == "var" && m != nil && m.parent != nil:
		m.parent.scanExpr(m.call, m.parent.pick(m.call.attrs[name], rest), at)
	}
}

// pick returns the smallest part of e that is sure to hold p.
func (s *scope) pick(e expr, p path) expr {
	if object, ok := e.(*hclsyntax.ObjectConsExpr); ok && len(p) > 0 {
		for _, item := range slices.Backward(object.Items) {
			if key, _ := s.text(item.KeyExpr); key == p[0] {
				return s.pick(item.ValueExpr, p[1:])
			}
		}
	}
	return e
}

func (s *scope) scanCall(call *hclsyntax.FunctionCallExpr, at site) {
	switch args, name := call.Args, strings.TrimPrefix(call.Name, "core::"); {
	case len(args) == 0:
	case name == "templatestring" && len(args) == 2:
		if text, isKnown := s.text(args[0]); isKnown {
			s.scanTemplate(text, text, args[1], at)
		}
	case name == "mark_glob_as_read":
		if pattern, isKnown := s.text(args[0]); isKnown {
			base, glob := doublestar.SplitPattern(pattern)
			s.names.add(Name{Path: checkout.Join(at.dirs[0], base), Glob: glob, Read: true})
		}
	case readers.MatchString(name):
		for _, text := range s.outline(args[0]) {
			s.names.mention(text, at.dirs, Name{Read: true})
		}
		if name == "templatefile" && len(args) == 2 {
			s.scanTemplateFiles(args[0], args[1], at)
		}
		if name == "templatefile" && len(args) == 2 && at.command {
			template, _ := s.text(&hclsyntax.FunctionCallExpr{Name: "file", Args: args[:1]})
			s.names.command(placeholder.ReplaceAllStringFunc(template, func(text string) string {
				return cmp.Or(s.sketch(args[1], placeholder.FindStringSubmatch(text)[1]), Gap)
			}), at.dirs)
		}
	case name == "run_cmd":
		s.names.command(strings.Join(s.outline(&hclsyntax.TupleConsExpr{Exprs: args}), " "), at.dirs)
	case name == "fileset" && len(args) == 2:
		if dir, ok := s.text(args[0]); ok {
			pattern, _ := s.text(args[1])
			pattern = cmp.Or(pattern, "**")
			for strings.HasPrefix(pattern, "../") || strings.HasPrefix(pattern, "./") {
				var step string
				step, pattern, _ = strings.Cut(pattern, "/")
				dir += "/" + step
			}
			s.names.add(Name{Path: checkout.Join(s.dir, dir), Glob: pattern, Read: true})
		}
	}
}

// outline returns the strings in e's value, with a gap for each unknown part of a template.
func (s *scope) outline(e expr) (texts []string) {
	if tuple, ok := e.(*hclsyntax.TupleConsExpr); ok {
		for _, item := range tuple.Exprs {
			texts = append(texts, s.outline(item)...)
		}
		return texts
	}
	if v := s.eval(e, nil); v.IsKnown() {
		return strs(v)
	}
	return []string{s.sketch(e)}
}
