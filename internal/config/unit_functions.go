package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"plangate/internal/checkout"
)

const readConfig = "read_terragrunt_config"

// errAbsent is an error that Terragrunt has too, so try() may act on it.
var errAbsent = errors.New("not found")

func (f *unitFile) lookup(root, name string) cty.Value {
	switch root {
	case "local":
		return f.local(name)
	case "values":
		return f.stackValue(name)
	case "dependency":
		return f.unit.getDependencyValue(name)
	case "include":
		for _, file := range f.unit.includes {
			if file.label == name {
				return file.exposed()
			}
			if file.label == "" {
				return member(file.exposed(), name)
			}
		}
	}
	return cty.DynamicVal
}

// stackValue returns what a terragrunt.stack.hcl gave to the unit.
func (f *unitFile) stackValue(name string) cty.Value {
	values := f.remember("values", func() cty.Value {
		body, err := parseFile(filepath.Join(f.unit.Dir, ValuesFile), nil)
		if err != nil {
			return cty.DynamicVal
		}
		return f.settings(body)
	})
	if values.IsKnown() && !values.Type().HasAttribute(name) {
		return cty.NilVal
	}
	return member(values, name)
}

// exposedNames are the members, other than locals and inputs, of a configuration as a value.
var exposedNames = []string{
	"catalog", "dependencies", "dependency", "download_dir", "engine", "errors", "exclude", "feature", "generate",
	"iam_assume_role_duration", "iam_assume_role_session_name", "iam_role", "iam_web_identity_token", "prevent_destroy",
	"remote_state", "terraform", "terraform_binary", "terraform_version_constraint", "terragrunt_version_constraint",
}

// exposed returns the file as include.NAME and read_terragrunt_config give it.
func (f *unitFile) exposed() cty.Value {
	return f.remember("exposed", func() cty.Value {
		locals := map[string]cty.Value{}
		for name := range f.locals {
			locals[name] = f.local(name)
		}
		isSelfContained := len(f.body.all("include")) == 0 && (f != f.unit.own || f.unit.autoInclude == nil)
		attrs := map[string]cty.Value{"locals": cty.ObjectVal(locals), "inputs": cty.DynamicVal}
		if e := f.body.attrs["inputs"]; e != nil && isSelfContained {
			attrs["inputs"] = f.eval(e, nil)
		}
		for _, name := range exposedNames {
			attrs[name] = cty.DynamicVal
		}
		if isSelfContained && f == f.unit.own {
			attrs["dependency"] = f.unit.getDependencyValues()
		}
		if isSelfContained {
			attrs["generate"] = f.getGenerateValue()
		}
		return cty.ObjectVal(attrs)
	})
}

// readUnit returns the configuration that read_terragrunt_config finds at target, or nil.
func (f *unitFile) readUnit(target string) *Unit {
	family := f.unit.family
	path := checkout.Join(f.unit.Dir, target)
	if isDir(path) {
		path = filepath.Join(path, "terragrunt.hcl")
	}
	if u, ok := family.read[path]; ok {
		return u
	}
	family.names.add(Name{Path: path, Read: true})
	family.read[path] = nil // a file that reads itself finds nothing
	if exists(path) {
		u := &Unit{Dir: filepath.Dir(path), family: family}
		if err := u.load(path); err != nil {
			family.err = err
			return nil
		}
		family.read[path] = u
	}
	return family.read[path]
}

// includeDir returns the directory of the include that the path functions speak of.
func (f *unitFile) includeDir(args []string) (string, bool) {
	includes := f.unit.includes
	switch {
	case f != f.unit.own:
		return f.dir, true
	case len(f.body.all("include")) == 0:
		return f.dir, true
	case len(f.body.all("include")) == 1 && len(includes) > 0:
		return includes[0].dir, true
	}
	for _, file := range includes {
		if len(args) == 1 && file.label == args[0] {
			return file.dir, true
		}
	}
	return "", false
}

func (f *unitFile) function(name string) (function.Function, bool) {
	dir, root := f.unit.Dir, f.unit.family.root
	constant := func(v cty.Value) (function.Function, bool) {
		return onStrings(0, func([]string) (cty.Value, error) { return v, nil }), true
	}
	ofInclude := func(result func(include string) cty.Value) (function.Function, bool) {
		return onStrings(0, func(args []string) (cty.Value, error) {
			if include, ok := f.includeDir(args); ok {
				return result(include), nil
			}
			return cty.DynamicVal, nil
		}), true
	}
	replay := f.unit.family.replay
	switch name {
	case "file", "fileexists", "templatefile", "read_tfvars_file":
		if replay != nil && replay.hasHooks { // a hook may have rewritten the file since Terragrunt read it
			return onValues(func([]cty.Value) (cty.Value, error) { return cty.DynamicVal, nil }), true
		}
		if name == "read_tfvars_file" {
			return onStrings(1, f.readVarFile), true
		}
	case "abspath": // relative to Terragrunt's working directory, in an included file too
		return onStrings(1, func(args []string) (cty.Value, error) {
			return pathValue(checkout.Join(f.unit.family.unit.Dir, args[0])), nil
		}), true
	case "get_terragrunt_dir":
		return constant(pathValue(dir))
	case "get_original_terragrunt_dir":
		return constant(pathValue(f.unit.family.unit.Dir))
	case "get_repo_root":
		return constant(pathValue(root))
	case "get_path_from_repo_root":
		return constant(relative(root, dir))
	case "get_path_to_repo_root":
		return constant(relative(dir, root))
	case "get_terraform_command":
		return constant(cty.StringVal("plan"))
	case "get_terraform_commands_that_need_vars":
		return constant(newStringList("apply console destroy import plan push refresh"))
	case "get_parent_terragrunt_dir":
		return ofInclude(pathValue)
	case "path_relative_to_include":
		return ofInclude(func(include string) cty.Value { return relative(include, dir) })
	case "path_relative_from_include":
		return ofInclude(func(include string) cty.Value { return relative(dir, include) })
	case "get_terraform_commands_that_need_locking":
		return constant(newStringList("apply destroy import plan refresh taint untaint"))
	case "get_terraform_commands_that_need_input":
		return constant(newStringList("apply import init plan refresh"))
	case "get_terraform_commands_that_need_parallelism":
		return constant(newStringList("apply plan destroy"))
	case "find_in_parent_folders":
		return onStrings(0, f.findInParents), true
	case "get_env":
		if f.unit.family.ignoresEnvironment {
			return constant(cty.DynamicVal)
		}
		return onStrings(1, func(args []string) (cty.Value, error) {
			if replay != nil && replay.run.Env != nil && replay.run.Env.Get(args[0]) != os.Getenv(args[0]) {
				return cty.DynamicVal, nil
			}
			if v, ok := os.LookupEnv(args[0]); ok {
				return cty.StringVal(v), nil
			}
			if len(args) > 1 {
				return cty.StringVal(args[1]), nil
			}
			return cty.NilVal, errAbsent
		}), true
	case readConfig:
		return onValues(func(args []cty.Value) (cty.Value, error) {
			if len(args) == 0 {
				return cty.NilVal, errAbsent
			}
			target, ok := asString(args[0])
			if !ok {
				return cty.DynamicVal, nil
			}
			if u := f.readUnit(target); u != nil {
				return u.own.exposed(), nil
			}
			if len(args) > 1 {
				return args[1], nil
			}
			return cty.NilVal, errAbsent
		}), true
	}
	return function.Function{}, false
}

// readVarFile implements read_tfvars_file, which returns the variables as JSON text.
func (f *unitFile) readVarFile(args []string) (cty.Value, error) {
	path := checkout.Join(f.unit.family.unit.Dir, args[0])
	// In a JSON file, "${" is literal text. In a file that another reads, the base of a relative path differs between releases.
	if strings.HasSuffix(path, "json") || f.unit != f.unit.family.unit && !filepath.IsAbs(args[0]) {
		return cty.DynamicVal, nil
	}
	return f.remember("read_tfvars_file "+path, func() cty.Value {
		if body, err := parseFile(f.read(path), nil); err == nil {
			if text, isKnown := toJSON(f.settings(body)); isKnown {
				return cty.StringVal(string(text))
			}
		}
		return cty.DynamicVal
	}), nil
}

// findInParents notes each place that it tries: a file added there would change its answer.
func (f *unitFile) findInParents(args []string) (cty.Value, error) {
	name := "terragrunt.hcl"
	if len(args) > 0 && args[0] != "" {
		name = args[0]
	}
	for dir := f.unit.Dir; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		path := filepath.Join(dir, name)
		if exists(path) {
			return pathValue(path), nil
		}
		f.names.add(Name{Path: path, Read: true})
	}
	if len(args) > 1 {
		return cty.StringVal(args[1]), nil
	}
	return cty.NilVal, errAbsent
}

func newStringList(words string) cty.Value {
	var elements []cty.Value
	for word := range strings.FieldsSeq(words) {
		elements = append(elements, cty.StringVal(word))
	}
	return cty.ListVal(elements)
}

func relative(from, to string) cty.Value {
	rel, err := filepath.Rel(from, to)
	if err != nil {
		return cty.DynamicVal
	}
	return pathValue(rel)
}
