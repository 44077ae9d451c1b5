package state

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"plangate/internal/engine"
	"plangate/internal/value"
)

// collectionArgument matches the S3 backend's arguments that are not of a primitive type.
var collectionArgument = regexp.MustCompile(`^(endpoints|assume_role(_with_web_identity)?|\w+_(files|ids|tags|arns|keys))$`)

// ParseBackendArgument returns the value of -backend-config=name=text. The engine parses text as HCL for a collection.
func ParseBackendArgument(backend, name, text string) jsontext.Value {
	if backend != "s3" || !collectionArgument.MatchString(name) {
		return value.String(text)
	}
	if expression, diags := hclsyntax.ParseExpression([]byte(text), name, hcl.InitialPos); !diags.HasErrors() {
		v, _ := expression.Value(nil) // an error gives an unknown value, which has no JSON
		if data, err := (ctyjson.SimpleJSONValue{Value: v}).MarshalJSON(); err == nil {
			return data
		}
	}
	return value.String(text) // init reports it
}

// RelocateAWSFiles returns l with each path below the directory from moved below the directory to, if a file exists there.
func (l Location) RelocateAWSFiles(from, to string) Location {
	if l.usesAWS() && from != "" && from != to {
		l.Config = mapPaths(new(awsSettings).listBindings(), l.Config, func(path string) string {
			if rest, ok := strings.CutPrefix(filepath.Clean(path), from+string(filepath.Separator)); ok {
				if _, err := os.Stat(filepath.Join(to, rest)); err == nil {
					return filepath.Join(to, rest)
				}
			}
			return path
		})
	}
	return l
}

// makePathsAbsolute returns the arguments and the environment for an engine that runs in another directory than r.dir.
func (r *awsResolver) makePathsAbsolute(arguments value.Map) (value.Map, engine.Env) {
	bindings, env := new(awsSettings).listBindings(), r.env
	resolve := func(path string) string { return string(r.resolvePath(path)) }
	for _, b := range bindings {
		for _, source := range b.sources {
			if name, isVariable := strings.CutPrefix(source, "$"); isVariable && b.hasPaths() && env.Get(name) != "" {
				env = env.With(name, resolve(env.Get(name)))
			}
		}
	}
	return mapPaths(bindings, arguments, resolve), env
}

func (b binding) hasPaths() bool {
	switch b.target.(type) {
	case *filePath, *[]filePath:
		return true
	}
	return false
}

// mapPaths returns a copy of arguments with convert applied to each path.
func mapPaths(bindings []binding, arguments value.Map, convert func(string) string) value.Map {
	converted := value.Map{}
	maps.Copy(converted, arguments)
	for _, b := range bindings {
		for _, name := range b.sources {
			role, isBlock := b.target.(*assumeRoleConfig)
			switch v := arguments[name]; {
			case !isSet(v):
			case isBlock:
				converted[name] = encodeBlock(mapPaths(role.listBindings(), getBlock(v), convert))
			case b.hasPaths() && v.Kind() == '[':
				var paths []string
				for _, element := range listElements(v) {
					paths = append(paths, convert(value.Text(element)))
				}
				converted[name], _ = json.Marshal(paths, jsontext.AllowInvalidUTF8(true))
			case b.hasPaths():
				converted[name] = value.String(convert(value.Text(v)))
			}
		}
	}
	return converted
}

func encodeBlock(arguments value.Map) jsontext.Value {
	data, _ := json.Marshal(arguments, json.Deterministic(true)) // the values are valid JSON
	return data
}
