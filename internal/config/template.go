package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"plangate/internal/limit"
)

// maxTemplateCalls bounds the nested templates that one call opens, since each level may multiply them.
const maxTemplateCalls = 1000

// A templateCall is one call of templatefile or templatestring.
type templateCall struct {
	caller    *scope
	arguments expr      // the expression of variables in caller; nil if only its value is known
	variables cty.Value // an object, or unknown
	stack     []string  // the templates that are open, outermost first
	callCount *int      // shared by all calls below the outermost
}

func (t *templateCall) getVariable(name string) cty.Value {
	if v := member(t.variables, name); !v.IsNull() {
		return v
	}
	return cty.DynamicVal // it may be bound by a for directive
}

var parsedTemplates sync.Map // text -> expr

// openTemplate returns the parsed text of the template name and its scope.
// The scope is nil if text is invalid, name is already open, or maxTemplateCalls is reached.
func (s *scope) openTemplate(name, text string, arguments expr, variables cty.Value) (*scope, expr) {
	call := &templateCall{s, arguments, variables, []string{name}, new(int)}
	if outer := s.template; outer != nil {
		if *outer.callCount++; *outer.callCount > maxTemplateCalls || slices.Contains(outer.stack, name) {
			return nil, nil
		}
		call.stack, call.callCount = slices.Concat(outer.stack, call.stack), outer.callCount
	}
	body, isParsed := parsedTemplates.Load(text)
	if !isParsed {
		// As a heredoc, the text has the nesting that the limit measures.
		if limit.Config([]byte("a = <<PLANGATE_TEMPLATE\n"+text+"\nPLANGATE_TEMPLATE\n"), "") != nil {
			return nil, nil
		}
		parsed, diags := hclsyntax.ParseTemplate([]byte(text), name, hcl.InitialPos)
		if diags.HasErrors() { // the engine reports it
			return nil, nil
		}
		body, _ = parsedTemplates.LoadOrStore(text, parsed)
	}
	return &scope{language: s.language, dir: s.dir, names: s.names, template: call}, body.(expr)
}

// renderTemplateFile implements templatefile.
func (s *scope) renderTemplateFile(args []cty.Value) (cty.Value, error) {
	if len(args) != 2 {
		return cty.DynamicVal, nil
	}
	if name, isKnown := asString(args[0]); isKnown {
		path := s.read(name)
		if text, isRead := readSmallFile(path); isRead {
			if inner, body := s.openTemplate(path, text, nil, args[1]); inner != nil {
				return inner.eval(body, nil), nil
			}
		}
	}
	return cty.DynamicVal, nil
}

// sketchTemplateFile returns the result of templatefile(file, arguments), with a Gap for each unknown part.
func (s *scope) sketchTemplateFile(file, arguments expr, depth int) string {
	if name, isKnown := s.text(file); isKnown {
		path := s.read(name)
		if text, isRead := readSmallFile(path); isRead {
			if inner, body := s.openTemplate(path, text, arguments, s.eval(arguments, nil)); inner != nil {
				return inner.sketchAt(body, nil, depth)
			}
		}
	}
	return Gap
}

// scanTemplateFiles scans each template that the expression file may name.
func (s *scope) scanTemplateFiles(file, arguments expr, at site) {
	var candidates names
	for _, text := range s.alternatives(file, 0) {
		candidates.mention(text, at.dirs, Name{Read: true})
	}
	for _, candidate := range candidates.sorted() {
		matches := []string{""}
		if candidate.Glob != "" {
			matches, _ = doublestar.Glob(os.DirFS(candidate.Path), candidate.Glob, doublestar.WithNoFollow()) // listing the source reports an error
		}
		for _, match := range matches {
			path := filepath.Join(candidate.Path, match)
			if text, isRead := readSmallFile(path); isRead {
				s.scanTemplate(path, text, arguments, at)
			}
		}
	}
}

// scanTemplate adds the files that a template's function calls read. Its literal text names none.
func (s *scope) scanTemplate(name, text string, arguments expr, at site) {
	if !strings.Contains(text, "file") {
		return
	}
	inner, body := s.openTemplate(name, text, arguments, s.eval(arguments, nil))
	if inner == nil {
		return
	}
	at.seen = map[expr]bool{}
	visit(body, func(node expr) {
		if call, isCall := node.(*hclsyntax.FunctionCallExpr); isCall {
			inner.scanCall(call, at)
			if len(call.Args) > 0 && readers.MatchString(call.Name) { // for the branches of an unknown condition
				inner.scanExpr(&block{}, call.Args[0], site{dirs: at.dirs, partial: true, seen: at.seen})
			}
		}
	})
}
