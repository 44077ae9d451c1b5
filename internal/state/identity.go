package state

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/value"
)

// computeCacheKey returns a key that is equal for two reads only if they have the same target and the same identity.
func (r *Reader) computeCacheKey(ctx context.Context, l Location, access Access) string {
	access.Env = l.environment(access.Env)
	key := struct {
		Location  Location
		AWS       awsSettings
		EnvDigest string
		Variables engine.Env
	}{Location: l, Variables: l.Variables}
	if l.Backend != "local" || l.Encryption != "" || access.Env.Get("TF_ENCRYPTION") != "" {
		key.EnvDigest = digestEnvironment(access.Env, l.Encryption != "")
	}
	switch {
	case l.Backend == "local":
		key.Location = l.WithFile(l.File())
		key.Location.Dir = ""
	case l.usesAWS():
		key.AWS, _ = r.resolveAWS(ctx, l, access)
		key.Location.Dir = ""
	case !namesRelativeFile(l.Config, r.Checkout.Abs(l.Dir)):
		key.Location.Dir = ""
	}
	if l.Encryption == "" {
		key.Location.DataSource = ""
	}
	return digestJSON(key)
}

// namesRelativeFile reports whether a setting, such as a credentials file, depends on the working directory dir.
func namesRelativeFile(settings value.Map, dir string) bool {
	for _, v := range settings {
		if info, err := os.Stat(checkout.Join(dir, value.Text(v))); err == nil && !info.IsDir() || namesRelativeFile(value.Members(v), dir) {
			return true
		}
	}
	return false
}

// runVariable matches the variables that differ between the runs of one job and select no identity.
var runVariable = regexp.MustCompile(`^(TG_.*|PLANGATE_.*|TF_(DATA_DIR|WORKSPACE|PLUGIN_CACHE_DIR|IN_AUTOMATION|INPUT)|PWD|PATH|GOGC|TRACEPARENT)$`)

// digestEnvironment returns a digest of what env adds to the job's environment.
// Input variables count only with hasInputVariables: they can hold a state's encryption key.
func digestEnvironment(env engine.Env, hasInputVariables bool) string {
	added := map[string]string{}
	for _, name := range listChangedVariables(env) {
		if !runVariable.MatchString(name) && (hasInputVariables || !strings.HasPrefix(name, "TF_VAR_")) {
			added[name] = env.Get(name)
		}
	}
	return digestJSON(added)
}

// listChangedVariables returns the sorted names of the variables of env that have another value in this process.
func listChangedVariables(env engine.Env) (names []string) {
	for _, entry := range env {
		if name, text, _ := strings.Cut(entry, "="); text != os.Getenv(name) && text == env.Get(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func digestJSON(v any) string {
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil { // invalid UTF-8
		data = fmt.Appendf(nil, "%#v", v)
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
