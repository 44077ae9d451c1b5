package state_test

import (
	"cmp"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/state"
	"plangate/internal/testbed"
	"plangate/internal/value"
)

var signatureScope = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)|$`)

// echoIdentity serves STS, S3 and SSM. An assumed role's access key is "CALLER>ROLE",
// and each state and parameter has the caller's access key as its value "caller".
func echoIdentity(w http.ResponseWriter, r *http.Request) {
	scope := signatureScope.FindStringSubmatch(r.Header.Get("Authorization"))
	caller := scope[1]
	if r.Header.Get("X-Amz-Server-Side-Encryption-Customer-Key") != "" {
		caller += "+sse"
	}
	switch action := r.FormValue("Action"); {
	case caller == "expired" && r.Method == http.MethodPost:
		http.Error(w, `{"__type":"ExpiredTokenException"}`, http.StatusBadRequest)
	case caller == "expired":
		http.Error(w, "<Error><Code>ExpiredToken</Code></Error>", http.StatusBadRequest)
	case action == "GetCallerIdentity":
		fmt.Fprintf(w, "<R><GetCallerIdentityResult><Account>%s</Account></GetCallerIdentityResult></R>", caller)
	case action != "":
		key := cmp.Or(r.FormValue("WebIdentityToken"), caller) + ">" + r.FormValue("RoleArn")
		for _, name := range []string{"ExternalId", "SourceIdentity", "Policy", "PolicyArns.member.1.arn", "Tags.member.1.Value", "TransitiveTagKeys.member.1"} {
			key = strings.TrimSuffix(key+"+"+r.FormValue(name), "+")
		}
		fmt.Fprintf(w, "<R><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>"+
			"<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></R>", action, key)
	case r.Method == http.MethodPost:
		fmt.Fprintf(w, `{"Parameter":{"Value":%q,"ARN":"arn:aws:ssm:us-east-1:%s:parameter/caller"}}`, caller, caller)
	default:
		fmt.Fprintf(w, `{"version":4,"lineage":"l","serial":1,"outputs":{"caller":{"value":%q}},"resources":[]}`, caller)
	}
}

// An awsFixture is a checkout with shared files, in a job whose access key is "job".
type awsFixture struct {
	reader *state.Reader
	root   string
}

func newAWSFixture(t *testing.T) awsFixture {
	server := httptest.NewServer(http.HandlerFunc(echoIdentity))
	t.Cleanup(server.Close)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToLower(name), "_proxy") {
			t.Setenv(name, "") // restores it afterwards
			must(t, os.Unsetenv(name))
		}
	}
	testbed.UseAWS(t, server.URL)
	root := t.TempDir()
	t.Setenv("AWS_ACCESS_KEY_ID", "job")
	t.Setenv("HOME", root)
	formatProfile := func(key string) string { return "[p]\naws_access_key_id = " + key + "\naws_secret_access_key = s\n" }
	testbed.Write(t, root, map[string]string{
		".aws/credentials": formatProfile("home"), "other/.aws/credentials": formatProfile("other-home"),
		"app/credentials": formatProfile("app"), "db/credentials": formatProfile("db"), "app/token": "token",
		"app/process.json": `{"Version":1,"AccessKeyId":"process","SecretAccessKey":"s"}`,
		".aws/config": "[profile chained]\nrole_arn = r\nsource_profile = p\n[profile environment]\nrole_arn = r\ncredential_source = Environment\n" +
			"[profile process]\ncredential_process = cat $PROCESS_FILE\n",
	})
	return awsFixture{&state.Reader{Checkout: &checkout.Checkout{Root: root}}, root}
}

// newAWSLocation returns the location of a state or of the parameter "caller", with arguments as JSON members.
func newAWSLocation(backend, arguments string) state.Location {
	address := map[string]string{"s3": `"bucket":"bucket","key":"k","use_path_style":true`, state.Parameters: `"name":"caller"`}[backend]
	return at(backend, "{"+strings.TrimSuffix(address+","+arguments, ",")+"}")
}

func newAccess(variables string) state.Access {
	env := engine.Ambient()
	for entry := range strings.FieldsSeq(variables) {
		name, text, _ := strings.Cut(entry, "=")
		env = env.With(name, text)
	}
	return state.Access{Env: env, Engine: func() (*engine.Engine, error) { return nil, fmt.Errorf("the engine was requested") }}
}

// assertCaller checks the identity that reads l. An expected value that starts with "error: " is a part of the error.
func (f awsFixture) assertCaller(t *testing.T, l state.Location, access state.Access, expected string) {
	t.Helper()
	s, err := f.reader.Upstream(t.Context(), l, access)
	message, expectsError := strings.CutPrefix(expected, "error: ")
	switch {
	case err != nil && (!expectsError || !strings.Contains(err.Error(), message)):
		t.Errorf("%s %s: got error %q, expected %q", l.Backend, l.Config, err, expected)
	case err == nil && value.Text(s.Values()["caller"]) != expected:
		t.Errorf("%s %s: read as %s, expected %q", l.Backend, l.Config, s.Values()["caller"], expected)
	}
}

// All cases share one Reader, so a cache key that omits an input fails a later case.
func TestReadsUseTheEnginesIdentity(t *testing.T) {
	f := newAWSFixture(t)
	const noKeys = "AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY= "
	for _, c := range []struct{ arguments, variables, expected string }{
		{"", "", "job"},
		{"", "AWS_ACCESS_KEY_ID=unit", "unit"},
		{"", "AWS_PROFILE=p", "job"},
		{"", noKeys + "AWS_PROFILE=p", "home"},
		{"", noKeys + "AWS_DEFAULT_PROFILE=p", "home"},
		{"", noKeys + "AWS_PROFILE=p HOME=" + filepath.Join(f.root, "other"), "other-home"},
		{"", noKeys + "AWS_PROFILE=p AWS_SHARED_CREDENTIALS_FILE=credentials", "app"},
		{"", noKeys + "AWS_ROLE_ARN=r AWS_WEB_IDENTITY_TOKEN_FILE=token", "token>r"},
		{"", noKeys, "error: AWS_ACCESS_KEY_ID"},
		{"", "AWS_CONTAINER_AUTHORIZATION_TOKEN=t", "error: AWS_CONTAINER_AUTHORIZATION_TOKEN"},
		{`"access_key":"static","secret_key":"s","profile":"p"`, "", "static"},
		{`"profile":"p"`, "", "home"},
		{`"profile":"absent"`, "", "error: absent"},
		{`"profile":"p","shared_credentials_file":"credentials"`, "", "app"},
		{`"profile":"p","shared_credentials_file":"credentials"`, "AWS_SHARED_CREDENTIALS_FILE=../db/credentials", "db"},
		{`"profile":"p","shared_credentials_files":["~/$NAME/credentials"]`, "NAME=db AWS_SHARED_CREDENTIALS_FILE=credentials", "db"},
		{`"profile":"chained","use_fips_endpoint":true`, "", "home>r"},
		{`"profile":"environment","assume_role":{"role_arn":"b"}`, "AWS_ACCESS_KEY_ID=unit", "unit>r>b"},
		{`"profile":"process"`, "PROCESS_FILE=process.json", "process"},
		{`"assume_role":[{"role_arn":"a"},{"role_arn":""},{"role_arn":"b"}]`, "", "job>a>b"},
		{`"assume_role":{"role_arn":"a"}`, "AWS_ACCESS_KEY_ID=unit", "unit>a"},
		{
			`"assume_role":{"role_arn":"a","external_id":"1","source_identity":"2","policy":"3","policy_arns":["4"],"tags":{"k":"5"},"transitive_tag_keys":["6"]}`,
			"", "job>a+1+2+3+4+5+6",
		},
		{`"role_arn":"a","external_id":"1","assume_role_tags":{"k":"5"}`, "", "job>a+1+5"},
		{`"assume_role_with_web_identity":[{"role_arn":"w","web_identity_token":"given"}],"assume_role":{"role_arn":"a"}`, "", "given>w>a"},
		{`"assume_role_with_web_identity":{}`, "AWS_ROLE_ARN=r AWS_WEB_IDENTITY_TOKEN_FILE=token", "token>r"},
		{`"allowed_account_ids":["job"]`, "", "job"},
		{`"allowed_account_ids":["job"]`, "AWS_ACCESS_KEY_ID=unit", "error: account unit is not in allowed_account_ids"},
		{`"forbidden_account_ids":["job"]`, "", "error: account job is in forbidden_account_ids"},
		{`"custom_ca_bundle":"absent.pem"`, "", "error: absent.pem"},
	} {
		for _, backend := range []string{"s3", state.Parameters} {
			f.assertCaller(t, newAWSLocation(backend, c.arguments), newAccess(c.variables), c.expected)
		}
	}
	for dir, expected := range map[string]string{"app": "app", "db": "db", "db/.terragrunt-cache/absent": "db"} {
		l := newAWSLocation("s3", `"profile":"p","shared_credentials_files":["credentials"]`)
		l.Dir = dir
		f.assertCaller(t, l, newAccess(""), expected)
	}
	planned := newAWSLocation("s3", `"profile":"p","shared_credentials_files":["/plan/checkout/db/credentials"]`)
	f.assertCaller(t, planned.RelocateAWSFiles("/plan/checkout", f.root), newAccess(""), "db")
}

func TestS3Arguments(t *testing.T) {
	f := newAWSFixture(t)
	for _, c := range []struct{ arguments, variables, expected string }{
		{"", "AWS_SSE_CUSTOMER_KEY=a2V5", "job"},
		{`"encrypt":true`, "AWS_SSE_CUSTOMER_KEY=a2V5", "job+sse"},
		{`"encrypt":"true","sse_customer_key":"a2V5"`, "", "job+sse"},
		{`"access_key":"expired","secret_key":"s"`, "", "job"},
		{`"acl":"private","endpoints":{"dynamodb":"d"},"future_argument":null`, "", "job"},
		{`"future_argument":true`, "", "error: only the engine supports future_argument, and the engine was requested"},
		{`"assume_role":{"role_arn":"a","future_argument":1}`, "", "error: supports assume_role.future_argument"},
		{`"endpoints":{"sso":"s"}`, "", "error: supports endpoints.sso"},
		{"", "AWS_FUTURE_VARIABLE=1", "error: supports AWS_FUTURE_VARIABLE"},
	} {
		f.assertCaller(t, newAWSLocation("s3", c.arguments), newAccess(c.variables), c.expected)
	}
	l := newAWSLocation("s3", "")
	l.Config["assume_role"] = state.ParseBackendArgument("s3", "assume_role", `{ role_arn = "a" }`)
	f.assertCaller(t, l, newAccess(""), "job>a")
}

func TestParametersAreReadInThePlansAccount(t *testing.T) {
	f := newAWSFixture(t)
	const expiredKeys = `"access_key":"expired","secret_key":"s"`
	for _, c := range []struct{ arguments, account, expected string }{
		{"", "job", "job"},
		{"", "other", "error: the plan read it in AWS account other, and this job reads it in account job"},
		{expiredKeys, "job", "job"},
		{expiredKeys, "other", "error: this job reads it in account job"},
		{expiredKeys, "", "error: credentials were refused"},
	} {
		l := newAWSLocation(state.Parameters, c.arguments)
		l.Account = c.account
		f.assertCaller(t, l, newAccess(""), c.expected)
	}
}

func TestTLSArguments(t *testing.T) {
	f := newAWSFixture(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(echoIdentity))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	testbed.Write(t, f.root, map[string]string{"app/ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))})
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	for _, c := range []struct{ arguments, variables, expected string }{
		{`"insecure":true,"assume_role":{"role_arn":"a"}`, "", "job>a"},
		{`"custom_ca_bundle":"ca.pem"`, "", "job"},
		{"", "AWS_CA_BUNDLE=ca.pem", "job"},
		{"", "", "error: certificate"},
	} {
		for _, backend := range []string{"s3", state.Parameters} {
			f.assertCaller(t, newAWSLocation(backend, c.arguments), newAccess(c.variables+" AWS_ENDPOINT_URL="+server.URL), c.expected)
		}
	}
}

// The proxy records each request's host and forwards nothing. The cases with a reserved
// host name come first, so that no AWS host name is used unless the proxy settings work.
func TestProxiesAndEndpoints(t *testing.T) {
	f := newAWSFixture(t)
	var requestedHost atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requestedHost.Store(strings.TrimSuffix(r.Host, ":443"))
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	must(t, os.Unsetenv("AWS_ENDPOINT_URL"))
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	t.Setenv("AWS_REGION", "us-west-2")
	const httpsProxy, role = `"https_proxy":"PROXY",`, `"assume_role":{"role_arn":"a"},`
	for _, c := range []struct{ backend, arguments, variables, expected string }{
		{"s3", `"http_proxy":"PROXY","endpoint":"http://s3.test"`, "", "s3.test"},
		{"s3", `"http_proxy":"PROXY","endpoint":"s3.test"`, "", "s3.test"},
		{"s3", `"endpoint":"s3.test"`, "HTTPS_PROXY=" + proxy.URL, "s3.test"},
		{"s3", httpsProxy + `"endpoint":"s3.test","no_proxy":"other.test","use_fips_endpoint":true`, "", "s3.test"},
		{"s3", httpsProxy + role + `"sts_endpoint":"sts.test"`, "", "sts.test"},
		{state.Parameters, httpsProxy + `"endpoints":{"ssm":"ssm.test"}`, "", "ssm.test"},

		{"s3", httpsProxy + `"region":"eu-west-1"`, "", "s3.eu-west-1.amazonaws.com"},
		{"s3", httpsProxy + `"use_fips_endpoint":true`, "", "s3-fips.us-west-2.amazonaws.com"},
		{"s3", httpsProxy + `"use_dualstack_endpoint":true`, "AWS_USE_FIPS_ENDPOINT=true", "s3-fips.dualstack.us-west-2.amazonaws.com"},
		{"s3", httpsProxy + `"region":"us-east-2"`, "AWS_USE_DUALSTACK_ENDPOINT=true", "s3.dualstack.us-east-2.amazonaws.com"},
		{"s3", httpsProxy + `"region":"us-east-2"`, "AWS_ENDPOINT_URL=s3.test AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true", "s3.us-east-2.amazonaws.com"},
		{"s3", httpsProxy + role + `"sts_region":"eu-west-1"`, "", "sts.eu-west-1.amazonaws.com"},
		{"s3", httpsProxy + role + `"use_fips_endpoint":true`, "", "sts-fips.us-west-2.amazonaws.com"},
		{state.Parameters, httpsProxy + `"use_fips_endpoint":true`, "", "ssm-fips.us-west-2.amazonaws.com"},
	} {
		requestedHost.Store("")
		_, err := f.reader.Own(t.Context(), newAWSLocation(c.backend, strings.ReplaceAll(c.arguments, "PROXY", proxy.URL)), newAccess(c.variables))
		if actual := requestedHost.Load(); err == nil || actual != c.expected {
			t.Fatalf("%s %s: requested %q with error %v, expected %q", c.arguments, c.variables, actual, err, c.expected)
		}
	}
}

// fixedUnits maps a unit's directory name and an engine command, "app plan", to its identity.
type fixedUnits struct {
	root       string
	identities map[string]state.UnitIdentity
}

func (u fixedUnits) FindUnit(dir string) string { return filepath.Join(u.root, dir) }

func (u fixedUnits) DescribeUnit(_ context.Context, unitDir, command string, _ bool) (state.UnitIdentity, error) {
	identity, ok := u.identities[filepath.Base(unitDir)+" "+command]
	if !ok {
		return identity, fmt.Errorf("no identity for %s", command)
	}
	return identity, nil
}

func TestUnitIdentity(t *testing.T) {
	f := newAWSFixture(t)
	keys := map[string]string{"AWS_ACCESS_KEY_ID": "env-vars"}
	f.reader.Units = fixedUnits{f.root, map[string]state.UnitIdentity{
		"app plan": {Role: state.Role{ARN: "a"}}, "app output": {Env: keys}, "app apply": {Role: state.Role{ARN: "a"}, Env: keys},
		"db plan": {Role: state.Role{ARN: "b", WebToken: "given"}},
	}}
	for _, c := range []struct{ dir, command, authResponse, expected string }{
		{"app", "", "", "job>a"},
		{"db", "", "", "given>b"},
		{"app", "apply", "", "env-vars"},
		{"db", "apply", "", "error: no identity for apply"},
		{"app", "", `{"awsCredentials":{"ACCESS_KEY_ID":"auth","SECRET_ACCESS_KEY":"s"}}`, "auth>a"},
		{"app", "", `{"awsRole":{"roleARN":"auth","duration":900}}`, "job>auth>a"},
		{"app", "", `{"envs":{"AWS_ACCESS_KEY_ID":"envs"}}`, "envs>a"},
		{"app", "", "not JSON", "error: printed no valid JSON response"},
	} {
		access := newAccess("")
		if f.reader.Command = c.command; c.authResponse != "" {
			f.reader.Forget()
			testbed.Write(t, f.root, map[string]string{"app/response": c.authResponse})
			access.Env = access.Env.With("TG_AUTH_PROVIDER_CMD", "cat 'response'")
		}
		for _, backend := range []string{"s3", state.Parameters} {
			l := newAWSLocation(backend, "")
			l.Dir = c.dir
			f.assertCaller(t, l, access, c.expected)
		}
	}
	f.assertCaller(t, newAWSLocation("s3", ""), newAccess("TG_AUTH_PROVIDER_CMD=false"), "error: auth provider command false failed")
	f.assertCaller(t, newAWSLocation("s3", ""), newAccess("").OfJob(), "env-vars")

	f.reader.Command = "apply"
	if account, err := f.reader.GetAccount(t.Context(), state.STS{}, "app", newAccess("")); account != "env-vars" {
		t.Errorf("got account %q and error %v, expected the account of env_vars", account, err)
	}
}

func TestReadsWithOneIdentityShareTheCache(t *testing.T) {
	f := newAWSFixture(t)
	l := newAWSLocation("s3", "")
	first, err := f.reader.Upstream(t.Context(), l, newAccess("TF_VAR_a=1 TF_DATA_DIR=a"))
	must(t, err)
	l.Dir = "db"
	if second, err := f.reader.Upstream(t.Context(), l, newAccess("TF_VAR_a=2")); second != first {
		t.Errorf("the state was read twice; error: %v", err)
	}
}
