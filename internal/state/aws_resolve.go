package state

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/value"
)

// An awsResolver resolves arguments and variables as an engine that runs in dir with env.
type awsResolver struct {
	env engine.Env
	dir string

	// The sources that a direct read cannot honour.
	unsupportedArguments, unsupportedVariables []string
}

var (
	sdkVariable        = regexp.MustCompile(`^(AWS_|SSL_CERT_(FILE|DIR)$)`)
	credentialVariable = regexp.MustCompile(`^AWS_(ACCESS_KEY|SECRET_|SESSION_TOKEN|SECURITY_TOKEN|(DEFAULT_)?PROFILE|ROLE_|WEB_IDENTITY_)`)
)

// resolveSettings returns the settings for arguments. At most one source of base credentials
// remains in them: Keys, WebIdentity or Process, or else the SDK resolves Profile.
func (r *awsResolver) resolveSettings(ctx context.Context, arguments value.Map) awsSettings {
	var s awsSettings
	r.applyBindings(s.listBindings(), arguments, "")
	r.findUnsupportedVariables(s.listBindings())
	if s.IgnoreEndpoint {
		s.Endpoint = ""
	}
	for _, endpoint := range []*string{&s.S3Endpoint, &s.SSMEndpoint, &s.STSEndpoint} {
		*endpoint = withScheme(cmp.Or(*endpoint, s.Endpoint))
	}
	for name, files := range map[string]*[]filePath{"credentials": &s.CredentialsFiles, "config": &s.ConfigFiles} {
		if *files == nil {
			*files = []filePath{r.resolvePath("~/.aws/" + name)}
		}
	}
	if len(s.Roles) == 0 && s.LegacyRole.ARN != "" {
		s.Roles = []assumeRoleConfig{s.LegacyRole}
	}
	if getSetting(arguments, "assume_role_with_web_identity").Kind() != 0 {
		block, defaults := &s.WebIdentity, s.EnvWebIdentity
		block.ARN, block.Session = cmp.Or(block.ARN, defaults.ARN), cmp.Or(block.Session, defaults.Session)
		if block.Token == "" && block.TokenFile == "" {
			block.Token, block.TokenFile = defaults.Token, defaults.TokenFile
		}
	}
	r.selectCredentials(ctx, &s)
	return s
}

// selectCredentials applies the engines' order of precedence. The SDK cannot do that,
// because it reads the environment of this process.
func (r *awsResolver) selectCredentials(ctx context.Context, s *awsSettings) {
	hasProfileArgument := s.Profile != ""
	s.Profile = cmp.Or(s.Profile, s.EnvProfile)
	switch {
	case s.Keys != accessKeys{}:
		s.WebIdentity = assumeRoleConfig{}
	case s.WebIdentity.ARN != "":
	case hasProfileArgument:
		r.expandProfile(ctx, s)
	case s.EnvKeys.ID != "" && s.EnvKeys.Secret != "":
		s.Keys = s.EnvKeys
	case s.EnvWebIdentity.TokenFile != "":
		s.WebIdentity = s.EnvWebIdentity
		s.WebIdentity.Token = ""
	default:
		r.expandProfile(ctx, s)
		if s.Profile == "" { // the SDK would use the credentials that env has cleared
			r.unsupportedVariables = append(r.unsupportedVariables, slices.DeleteFunc(listChangedVariables(r.env), func(name string) bool {
				return !credentialVariable.MatchString(name) || r.env.Get(name) != ""
			})...)
		}
	}
}

// expandProfile replaces a profile whose credentials depend on the engine's environment by its source and its roles.
func (r *awsResolver) expandProfile(ctx context.Context, s *awsSettings) {
	profile, err := config.LoadSharedConfigProfile(ctx, cmp.Or(s.Profile, "default"), func(o *config.LoadSharedConfigOptions) {
		o.CredentialsFiles, o.ConfigFiles = convertPaths(s.CredentialsFiles), convertPaths(s.ConfigFiles)
	})
	if err != nil {
		return // loadConfig reports it, unless the default profile is merely absent
	}
	roles := s.Roles
	for ; ; profile = *profile.Source {
		if profile.RoleARN != "" {
			roles = append([]assumeRoleConfig{{ARN: profile.RoleARN, Session: profile.RoleSessionName, ExternalID: profile.ExternalID}}, roles...)
		}
		if profile.Source == nil {
			break
		}
	}
	precedesProcess := cmp.Or(profile.CredentialSource, profile.WebIdentityTokenFile, profile.SSOSessionName, profile.SSOStartURL, profile.LoginSession) != ""
	switch {
	case profile.Credentials.HasKeys():
	case profile.CredentialSource == "Environment" && s.EnvKeys.ID != "":
		s.Keys, s.Roles = s.EnvKeys, roles
	case profile.CredentialProcess != "" && !precedesProcess:
		s.Process, s.Roles = credentialProcess{profile.CredentialProcess, r.resolvePath("."), digestEnvironment(r.env, false), r.env}, roles
	}
}

// applyBindings assigns each target, and records the arguments that no binding has. prefix is their block's path.
func (r *awsResolver) applyBindings(bindings []binding, arguments value.Map, prefix string) {
	unbound := value.Map{}
	for name, v := range arguments {
		if name != "endpoints" {
			unbound[name] = v
		}
	}
	for name, v := range getBlock(arguments["endpoints"]) {
		unbound["endpoints."+name] = v
	}
	for _, b := range bindings {
		for _, source := range slices.Backward(b.sources) {
			delete(unbound, source)
			v := getSetting(arguments, source)
			if name, isVariable := strings.CutPrefix(source, "$"); isVariable {
				v = value.String(r.env.Get(name))
			}
			if isSet(v) {
				r.assignValue(b.target, v, source)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unbound)) {
		if isSet(unbound[name]) {
			r.unsupportedArguments = append(r.unsupportedArguments, prefix+name)
		}
	}
}

func (r *awsResolver) assignValue(target any, v jsontext.Value, source string) {
	switch target := target.(type) {
	case *string:
		*target = value.Text(v)
	case *bool:
		*target = strings.EqualFold(value.Text(v), "true") || value.Text(v) == "1"
	case *filePath:
		*target = r.resolvePath(value.Text(v))
	case *[]string:
		*target = nil
		for _, element := range listElements(v) {
			*target = append(*target, value.Text(element))
		}
	case *[]filePath:
		*target = nil
		for _, element := range listElements(v) {
			*target = append(*target, r.resolvePath(value.Text(element)))
		}
	case *map[string]string:
		*target = map[string]string{}
		for key, element := range value.Members(v) {
			(*target)[key] = value.Text(element)
		}
	case *assumeRoleConfig:
		r.applyBindings(target.listBindings(), getBlock(v), source+".")
	case *[]assumeRoleConfig:
		for _, element := range listElements(v) {
			var role assumeRoleConfig
			if r.assignValue(&role, element, source); role.ARN != "" { // the provider skips a block without one
				*target = append(*target, role)
			}
		}
	}
}

// findUnsupportedVariables records the variables whose value the SDK would take from this process and not from env.
func (r *awsResolver) findUnsupportedVariables(bindings []binding) {
	for _, name := range listChangedVariables(r.env) {
		index := slices.IndexFunc(bindings, func(b binding) bool { return slices.Contains(b.sources, "$"+name) })
		isCleared := index >= 0 && bindings[index].target != nil && r.env.Get(name) == "" && !credentialVariable.MatchString(name)
		if sdkVariable.MatchString(name) && (index < 0 || isCleared) {
			r.unsupportedVariables = append(r.unsupportedVariables, name)
		}
	}
}

// resolvePath expands variables and "~" in path, and makes it absolute. A path in
// a Terragrunt cache that this checkout lacks is taken from the unit's directory.
func (r *awsResolver) resolvePath(path string) filePath {
	path = os.Expand(path, func(name string) string { return r.env.Get(name) })
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		if unitHome := r.env.Get("HOME"); unitHome != os.Getenv("HOME") {
			home = cmp.Or(unitHome, home)
		}
		return filePath(filepath.Join(home, rest))
	}
	dir := r.dir
	if unitDir, _, isCached := strings.Cut(dir, string(filepath.Separator)+".terragrunt-cache"); isCached {
		if _, err := os.Stat(checkout.Join(dir, path)); checkout.IsAbsent(err) {
			dir = unitDir
		}
	}
	return filePath(checkout.Join(dir, path))
}

func convertPaths(paths []filePath) (converted []string) {
	for _, path := range paths {
		converted = append(converted, string(path))
	}
	return converted
}

func isSet(v jsontext.Value) bool {
	return v.Kind() != 0 && v.Kind() != 'n' && string(v) != `""` && string(v) != "[]"
}

// listElements returns the elements of an array, or else v alone.
func listElements(v jsontext.Value) (elements []jsontext.Value) {
	if v.Kind() != '[' || json.Unmarshal(v, &elements) != nil {
		return []jsontext.Value{v}
	}
	return elements
}

// getBlock returns the arguments of a block, which is an object or an array of one.
func getBlock(v jsontext.Value) value.Map {
	if elements := listElements(v); len(elements) > 0 {
		return value.Members(elements[0])
	}
	return nil
}

// getSetting returns the argument "a", or the argument b of block a for "a.b". It is nil if that is null or absent.
func getSetting(arguments value.Map, name string) jsontext.Value {
	if outer, inner, ok := strings.Cut(name, "."); ok {
		arguments, name = getBlock(arguments[outer]), inner
	}
	if arguments[name].Kind() == 'n' {
		return nil
	}
	return arguments[name]
}

// checkCredentialVariables returns an error if an unsupported variable selects the identity.
// It is for the reads that cannot go through the engine.
func (r *awsResolver) checkCredentialVariables() error {
	for _, name := range r.unsupportedVariables {
		if credentialVariable.MatchString(name) || strings.HasPrefix(name, "AWS_CONTAINER_") {
			return fmt.Errorf("cannot determine the AWS identity, because the unit changes %s; set that variable for the whole job, or give the unit a profile, keys or a role", name)
		}
	}
	return nil
}
