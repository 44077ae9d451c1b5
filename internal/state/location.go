package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/secret"
	"plangate/internal/value"
)

// A Location says where a state is kept. Its Config may hold credentials.
type Location struct {
	Backend   string    `json:"backend"`
	Config    value.Map `json:"config"`
	Workspace string    `json:"workspace"`
	// Dir is the checkout's name for the directory that relative paths start from.
	Dir string `json:"dir"`
	// Env holds the settings, never credentials, that Terragrunt added to the environment.
	Env map[string]string `json:"env,omitempty"`
	// Encryption is OpenTofu configuration that decrypts the state.
	Encryption string `json:"encryption,omitempty"`
	// Variables are the running job's TF_VAR_ entries for Encryption.
	Variables engine.Env `json:"-"`
	// MissingVariables supplied a credential to the plan, and have no value in the running job.
	MissingVariables []string `json:"-"`
	// DataSource names the terraform_remote_state block that reads it, if one does.
	DataSource string `json:"data_source,omitempty"`
	// Account is the AWS account of the SSM parameters that the plan read, if it read any.
	Account string `json:"account,omitempty"`
}

// settingNames are the variables that choose a state or an identity without being secret.
var settingNames = []string{
	"AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT",
	"TF_HTTP_ADDRESS", "PG_SCHEMA_NAME",
}

// AddedSettings returns the settings in env that plangate's own environment lacks.
func AddedSettings(env engine.Env) map[string]string {
	ambient, added := engine.Ambient(), map[string]string{}
	for _, name := range settingNames {
		if v := env.Get(name); v != ambient.Get(name) {
			added[name] = v
		}
	}
	return added
}

func (l Location) get(name string) string { return value.Text(getSetting(l.Config, name)) }

// environment returns env with the recorded settings. A profile that the unit selects in this job takes precedence.
func (l Location) environment(env engine.Env) engine.Env {
	for name, v := range l.Env {
		if name != "AWS_PROFILE" || env.Get(name) == os.Getenv(name) {
			env = env.With(name, v)
		}
	}
	return env
}

func (l Location) usesAWS() bool { return l.Backend == "s3" || l.Backend == Parameters }

func (l Location) isDefaultWorkspace() bool { return l.Workspace == "" || l.Workspace == "default" }

// File returns where a local state lies: a name in the checkout, or an absolute path.
func (l Location) File() string {
	file := cmp.Or(l.get("path"), "terraform.tfstate")
	if !l.isDefaultWorkspace() {
		file = path.Join(cmp.Or(l.get("workspace_dir"), "terraform.tfstate.d"), l.Workspace, "terraform.tfstate")
	}
	if filepath.IsAbs(file) {
		return filepath.Clean(file)
	}
	return path.Join(l.Dir, filepath.ToSlash(file))
}

// WithFile returns a local location that reads file.
func (l Location) WithFile(file string) Location {
	l.Config, l.Workspace = value.Map{"path": value.String(file)}, ""
	return l
}

func (l Location) s3Key() string {
	if l.isDefaultWorkspace() {
		return l.get("key")
	}
	prefix := "env:"
	if l.Config["workspace_key_prefix"].Kind() == '"' {
		prefix = l.get("workspace_key_prefix")
	}
	return path.Join(prefix, l.Workspace, l.get("key"))
}

func (l Location) s3Endpoint(env engine.Env) string {
	return withScheme(cmp.Or(l.get("endpoints.s3"), l.get("endpoint"), env.Get("AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL")))
}

func withScheme(endpoint string) string {
	if endpoint != "" && !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	return strings.TrimSuffix(endpoint, "/")
}

func (l Location) stsEndpoint(env engine.Env) string {
	endpoint := cmp.Or(l.get("endpoints.sts"), l.get("sts_endpoint"), env.Get("AWS_ENDPOINT_URL_STS", "AWS_STS_ENDPOINT", "AWS_ENDPOINT_URL"))
	return withScheme(endpoint)
}

func (l Location) httpAddress(env engine.Env) string {
	return cmp.Or(l.get("address"), env.Get("TF_HTTP_ADDRESS"))
}

// Identifying are the backends' settings that say which state is meant.
var Identifying = []string{
	"address",
	"hostname", "organization", "workspaces.name", "workspaces.prefix", "workspaces.project", "storage_account_name",
	"container_name", "namespace", "bucket", "schema_name", "table_name", "prefix", "path", "key", "secret_suffix",
}

var (
	cacheHash = regexp.MustCompile(`\.terragrunt-cache/[^/]+/`) // of the checkout's path
	pgTarget  = regexp.MustCompile(`\b(host|port|dbname)=\S+`)
)

// Address names the state for people and for comparison. It holds no
// credential, and is the same in every checkout that means the same state.
func (l Location) Address(env engine.Env) string {
	env = l.environment(env)
	switch l.Backend {
	case "local":
		return cacheHash.ReplaceAllString(filepath.ToSlash(l.File()), ".terragrunt-cache/*/")
	case "s3":
		if endpoint := l.s3Endpoint(env); endpoint != "" && !strings.HasSuffix(endpoint, ".amazonaws.com") {
			return l.s3URL() + " at " + publicURL(endpoint)
		}
		return l.s3URL()
	case Parameters:
		return "ssm:" + cmp.Or(l.get("name"), l.get("path"))
	case "http":
		address := l.httpAddress(env)
		if _, query, ok := strings.Cut(address, "?"); ok { // it may name the state, or hold a token
			return fmt.Sprintf("%s?%.4x", publicURL(address), sha256.Sum256([]byte(query)))
		}
		return publicURL(address)
	}
	parts := []string{l.Backend}
	if conn := cmp.Or(l.get("conn_str"), env.Get("PG_CONN_STR")); l.Backend == "pg" && strings.Contains(conn, "://") {
		parts = append(parts, publicURL(conn))
	} else if l.Backend == "pg" {
		parts = append(parts, pgTarget.FindAllString(conn, -1)...)
	}
	for _, name := range Identifying {
		if v := l.get(name); v != "" && name != "address" {
			parts = append(parts, name+"="+v)
		}
	}
	if !l.isDefaultWorkspace() {
		parts = append(parts, "workspace="+l.Workspace)
	}
	return strings.Join(parts, " ")
}

func (l Location) s3URL() string { return "s3://" + l.get("bucket") + "/" + l.s3Key() }

// Key is equal for two locations in one checkout that mean the same state.
// Unlike Address it does not depend on how a path or a server is spelt.
func (l Location) Key(c *checkout.Checkout) string {
	switch l.Backend {
	case "local":
		return c.Name(c.Abs(l.File()))
	case "s3":
		return l.s3URL()
	}
	return l.Address(engine.Ambient())
}

func publicURL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return "(not a URL)"
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}

var (
	credentialName = regexp.MustCompile(`(?i)password|token$|secret(_key)?$|(access|customer|encryption|private|api)[-_]?key|^credentials$|http_auth|authorization$|^cookie$|^sig$`)
	// assignment is a setting in a URL's query or in a PostgreSQL connection string.
	assignment = regexp.MustCompile(`([\w-]+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^\s&]+))`)
	authScheme = regexp.MustCompile(`(?i)^(basic|bearer|token) +`)
)

// FindSecrets adds the credentials in the backend's settings.
func (l Location) FindSecrets(secrets *secret.Set) { findCredentials(l.Config, secrets) }

func findCredentials(settings value.Map, secrets *secret.Set) {
	for name, v := range settings {
		findCredentials(value.Members(v), secrets)
		text := value.Text(v)
		if credentialName.MatchString(name) && v.Kind() == '"' {
			secrets.Add(text, authScheme.ReplaceAllString(text, ""))
			continue
		}
		if u, err := url.Parse(text); err == nil && u.User != nil {
			password, _ := u.User.Password()
			secrets.Add(password)
		}
		for _, match := range assignment.FindAllStringSubmatch(text, -1) {
			if credentialName.MatchString(match[1]) {
				secrets.Add(match[2], match[3])
			}
		}
	}
}
