package config

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"plangate/internal/checkout"
)

// pure are the functions that give what the engines' own give whenever they succeed.
var pure = map[string]function.Function{
	"chomp": stdlib.ChompFunc, "coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc,
	"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "distinct": stdlib.DistinctFunc,
	"element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc, "format": stdlib.FormatFunc,
	"formatlist": stdlib.FormatListFunc, "join": stdlib.JoinFunc, "jsondecode": stdlib.JSONDecodeFunc,
	"jsonencode": stdlib.JSONEncodeFunc, "keys": stdlib.KeysFunc, "length": stdlib.LengthFunc,
	"lookup": stdlib.LookupFunc, "lower": stdlib.LowerFunc, "merge": stdlib.MergeFunc,
	"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "reverse": stdlib.ReverseListFunc,
	"slice": stdlib.SliceFunc, "split": stdlib.SplitFunc, "substr": stdlib.SubstrFunc,
	"trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
	"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc, "values": stdlib.ValuesFunc,
	"yamldecode": ctyyaml.YAMLDecodeFunc, "zipmap": stdlib.ZipmapFunc,

	"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
	"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)), "toset": stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
	"tomap": stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),

	"base64encode": onStrings(1, func(a []string) (cty.Value, error) {
		return cty.StringVal(base64.StdEncoding.EncodeToString([]byte(a[0]))), nil
	}),
	"basename": onStrings(1, func(a []string) (cty.Value, error) { return cty.StringVal(filepath.Base(a[0])), nil }),
	"dirname":  onStrings(1, func(a []string) (cty.Value, error) { return cty.StringVal(filepath.Dir(a[0])), nil }),
	"replace": onStrings(3, func(a []string) (cty.Value, error) {
		if len(a[1]) > 1 && strings.HasPrefix(a[1], "/") && strings.HasSuffix(a[1], "/") {
			return stdlib.RegexReplace(cty.StringVal(a[0]), cty.StringVal(a[1][1:len(a[1])-1]), cty.StringVal(a[2]))
		}
		return cty.StringVal(strings.ReplaceAll(a[0], a[1], a[2])), nil
	}),
}

// maxRead is the size of the largest file whose content evaluation looks at.
const maxRead = 4 << 20

// resolve returns the function of a name. One that we lack, or that fails,
// gives an unknown value: an error would make try() pick the wrong branch.
func (s *scope) resolve(name string) function.Function {
	name = strings.TrimPrefix(name, "core::")
	if f, ok := s.function(name); ok {
		return f
	}
	f, ok := pure[name]
	switch name {
	case "try":
		return tryfunc.TryFunc
	case "can":
		return tryfunc.CanFunc
	case "abspath":
		f, ok = onStrings(1, func(a []string) (cty.Value, error) { return pathValue(checkout.Join(s.dir, a[0])), nil }), true
	case "fileexists":
		f, ok = onStrings(1, func(a []string) (cty.Value, error) {
			_, err := os.Stat(s.read(a[0]))
			if checkout.IsUnreadable(err) {
				return cty.DynamicVal, nil
			}
			return cty.BoolVal(err == nil), nil
		}), true
	case "templatefile":
		f, ok = onValues(s.renderTemplateFile), true
	case "file":
		f, ok = onStrings(1, func(a []string) (cty.Value, error) {
			if text, isRead := readSmallFile(s.read(a[0])); isRead {
				return cty.StringVal(text), nil
			}
			return cty.DynamicVal, nil
		}), true
	}
	return onValues(func(args []cty.Value) (cty.Value, error) {
		if ok {
			if v, err := f.Call(args); err == nil {
				return v, nil
			}
		}
		return cty.DynamicVal, nil
	})
}

// readSmallFile returns the content of path, if that is a readable regular file of at most maxRead bytes.
func readSmallFile(path string) (string, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxRead {
		return "", false
	}
	data, err := os.ReadFile(path) // digesting the file reports the error
	return string(data), err == nil
}

// read notes that the configuration reads a file, and returns its path.
func (s *scope) read(name string) string {
	path := checkout.Join(s.dir, name)
	s.names.add(Name{Path: path, Read: true})
	return path
}

func onValues(impl func([]cty.Value) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowUnknown: true, AllowDynamicType: true, AllowNull: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl:     func(args []cty.Value, _ cty.Type) (cty.Value, error) { return impl(args) },
	})
}

// onStrings makes a function of at least minimum strings, unknown if any of them is.
func onStrings(minimum int, impl func([]string) (cty.Value, error)) function.Function {
	return onValues(func(args []cty.Value) (cty.Value, error) {
		if len(args) < minimum {
			return cty.NilVal, errors.New("too few arguments")
		}
		texts := make([]string, len(args))
		for i, arg := range args {
			var ok bool
			if texts[i], ok = asString(arg); !ok {
				return cty.DynamicVal, nil
			}
		}
		return impl(texts)
	})
}

func pathValue(path string) cty.Value { return cty.StringVal(filepath.ToSlash(path)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
