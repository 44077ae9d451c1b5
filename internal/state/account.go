package state

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"plangate/internal/bucket"
	"plangate/internal/engine"
	"plangate/internal/value"
)

const callerTimeout = 15 * time.Second

// STS is where an AWS provider asks who it is. An empty part is the environment's.
type STS struct {
	Region   string `json:"region,omitempty"`
	Endpoint string `json:"endpoint,omitempty"`
	// Transport has the provider's arguments among transportArguments.
	Transport value.Map `json:"transport,omitempty"`
}

var transportArguments = []string{
	"insecure", "custom_ca_bundle", "http_proxy", "https_proxy", "no_proxy", "use_fips_endpoint", "use_dualstack_endpoint",
	"skip_metadata_api_check", "ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode",
}

// STSOf returns the STS of a provider with these settings. ok is false if the provider is for
// a server other than AWS and names no STS: its keys are not to be sent to AWS.
// sure means that the provider itself calls it.
func STSOf(provider value.Map, env engine.Env) (sts STS, ok, sure bool) {
	l := Location{Config: provider}
	elsewhere := provider["endpoints"] != nil || provider["dynamic"] != nil
	for _, entry := range env {
		elsewhere = elsewhere || strings.HasPrefix(entry, "AWS_ENDPOINT_URL_") && !strings.HasSuffix(entry, "=")
	}
	sure = l.get("skip_credentials_validation") != "true"
	sts = STS{Region: cmp.Or(l.get("sts_region"), l.Region()), Endpoint: l.stsEndpoint(nil), Transport: value.Map{}}
	for _, name := range transportArguments {
		if isSet(provider[name]) {
			sts.Transport[name] = provider[name]
		}
	}
	return sts, sure || !elsewhere || l.stsEndpoint(env) != "", sure
}

// GetAccount returns the account of a provider that names no identity, for an engine that runs in the Location.Dir dir.
func (r *Reader) GetAccount(ctx context.Context, sts STS, dir string, access Access) (string, error) {
	l := Location{Backend: Parameters, Dir: dir, Config: value.Map{"region": value.String(sts.Region), "sts_endpoint": value.String(sts.Endpoint)}}
	for name, v := range sts.Transport {
		l.Config[name] = v
	}
	jobAccess := access
	if access.prepared {
		jobAccess.Env = engine.Ambient()
	}
	unit, env, err := r.describeUnit(ctx, l, jobAccess)
	if err != nil {
		return "", err
	}
	if _, overridesRole := unit.Env["AWS_ACCESS_KEY_ID"]; unit.Role.ARN != "" && !overridesRole {
		return unit.Role.Account(), nil
	}
	if !access.prepared {
		access.Env = addVariables(env, unit.Env)
	}
	settings, resolver := r.resolveAWS(ctx, l, access)
	if err := resolver.checkCredentialVariables(); err != nil {
		return "", err
	}
	return r.getCallerAccount(ctx, settings)
}

// getCallerAccount calls GetCallerIdentity once for each identity and endpoint, whatever the result.
func (r *Reader) getCallerAccount(ctx context.Context, settings awsSettings) (string, error) {
	identity := settings
	identity.Region, identity.STSRegion = "", ""
	request, _ := r.callers.LoadOrStore(digestJSON(identity), sync.OnceValues(func() (string, error) {
		ctx, cancel := context.WithTimeout(ctx, callerTimeout)
		defer cancel()
		cfg, err := r.getConfig(ctx, settings)
		if err != nil {
			return "", err
		}
		caller, err := settings.newSTSClient(cfg).GetCallerIdentity(ctx, nil)
		if err != nil {
			return "", errors.New(bucket.Cause(err))
		}
		if aws.ToString(caller.Account) == "" {
			return "", errors.New("STS names no account")
		}
		return *caller.Account, nil
	}))
	return request.(func() (string, error))()
}
