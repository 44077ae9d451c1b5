package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"golang.org/x/net/http/httpproxy"

	"plangate/internal/bucket"
	"plangate/internal/engine"
)

// resolveAWS returns the settings with which the engine reads l, and the resolver that lists what they omit.
func (r *Reader) resolveAWS(ctx context.Context, l Location, access Access) (awsSettings, *awsResolver) {
	resolver := &awsResolver{env: access.Env, dir: r.Checkout.Abs(l.Dir)}
	if l.Backend != "s3" { // only the backend reads this variable
		resolver.env = resolver.env.Without("AWS_SHARED_CONFIG_FILE")
	}
	settings := resolver.resolveSettings(ctx, l.Config)
	// Except in OpenTofu's backend, http_proxy is also the default for HTTPS.
	if l.get("http_proxy") != "" && settings.HTTPSProxy == "" && (l.Backend != "s3" || !usesTofu(access)) {
		settings.HTTPSProxy = settings.HTTPProxy
	}
	return settings, resolver
}

// usesTofu is false also for a job that has no engine.
func usesTofu(access Access) bool {
	if access.Engine == nil {
		return false
	}
	binary, _ := access.Engine()
	return binary != nil && binary.Name == engine.Tofu
}

// callAWS calls request with the SDK configuration for settings, once the account restrictions hold.
//
// Keys in a stored configuration are the plan job's, and may have expired with it. If AWS refuses them
// and isTargetFixed, the keys of the running job replace them: the request then has the same result or fails.
func (r *Reader) callAWS(ctx context.Context, settings awsSettings, isTargetFixed bool, request func(aws.Config) error) error {
	cfg, err := r.getConfig(ctx, settings)
	if err == nil {
		err = r.verifyAccount(ctx, settings)
	}
	if err == nil {
		err = request(cfg)
	}
	if errors.Is(err, bucket.ErrRefused) && isTargetFixed && settings.Keys.ID != "" && settings.EnvKeys.ID != "" && settings.Keys != settings.EnvKeys {
		settings.Keys = settings.EnvKeys
		return r.callAWS(ctx, settings, false, request)
	}
	return err
}

func (r *Reader) getConfig(ctx context.Context, settings awsSettings) (aws.Config, error) {
	return once(&r.clients, digestJSON(settings), func() (aws.Config, error) { return settings.loadConfig(ctx) })
}

// verifyAccount enforces allowed_account_ids and forbidden_account_ids.
func (r *Reader) verifyAccount(ctx context.Context, s awsSettings) error {
	if len(s.AllowedAccounts)+len(s.ForbiddenAccounts) == 0 || s.SkipValidation && s.SkipAccountID { // the engine then requests no account
		return nil
	}
	account, err := r.getCallerAccount(ctx, s)
	switch {
	case err != nil:
		return fmt.Errorf("cannot check allowed_account_ids or forbidden_account_ids: %w; give this job access to STS", err)
	case slices.Contains(s.ForbiddenAccounts, account):
		return fmt.Errorf("AWS account %s is in forbidden_account_ids; give this job credentials for another account", account)
	case len(s.AllowedAccounts) > 0 && !slices.Contains(s.AllowedAccounts, account):
		return fmt.Errorf("AWS account %s is not in allowed_account_ids; give this job credentials for %s", account, strings.Join(s.AllowedAccounts, " or "))
	}
	return nil
}

func (s awsSettings) loadConfig(ctx context.Context) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{s.setLoadOptions, bucket.WithSTS(s.STSEndpoint)}
	if s.CABundle != "" {
		pem, err := os.Open(string(s.CABundle))
		if err != nil {
			return aws.Config{}, fmt.Errorf("%w; correct custom_ca_bundle or AWS_CA_BUNDLE", err)
		}
		defer pem.Close()
		options = append(options, config.WithCustomCABundle(pem))
	}
	cfg, err := bucket.Config(ctx, options...)
	if err != nil {
		return aws.Config{}, err
	}
	if role := s.WebIdentity; role.ARN != "" {
		cfg.Credentials = bucket.Assumed(role.ARN, stscreds.NewWebIdentityRoleProvider(s.newSTSClient(cfg), role.ARN, role, role.setWebIdentityOptions))
	}
	for _, role := range s.Roles {
		cfg.Credentials = bucket.Assumed(role.ARN, stscreds.NewAssumeRoleProvider(s.newSTSClient(cfg), role.ARN, role.setAssumeRoleOptions))
	}
	return cfg, nil
}

func (s awsSettings) setLoadOptions(o *config.LoadOptions) error {
	o.Region, o.SharedConfigProfile = s.Region, s.Profile
	o.SharedCredentialsFiles, o.SharedConfigFiles = convertPaths(s.CredentialsFiles), convertPaths(s.ConfigFiles)
	selectProxy := (&httpproxy.Config{HTTPProxy: s.HTTPProxy, HTTPSProxy: s.HTTPSProxy, NoProxy: s.NoProxy}).ProxyFunc()
	o.HTTPClient = bucket.NewHTTPClient().WithTransportOptions(func(t *http.Transport) {
		t.Proxy = func(request *http.Request) (*url.URL, error) { return selectProxy(request.URL) }
		t.TLSClientConfig.InsecureSkipVerify = s.Insecure
	})
	if s.UseFIPS {
		o.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
	}
	if s.UseDualStack {
		o.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
	}
	switch {
	case s.Keys != accessKeys{}:
		o.Credentials = credentials.NewStaticCredentialsProvider(s.Keys.ID, s.Keys.Secret, s.Keys.Token)
	case s.Process.Command != "":
		o.Credentials = processcreds.NewProviderCommand(s.Process)
	case s.WebIdentity.ARN != "":
		o.Credentials = aws.AnonymousCredentials{}
	}
	o.EC2IMDSClientEnableState = map[string]imds.ClientEnableState{"true": imds.ClientDisabled, "false": imds.ClientEnabled}[strings.ToLower(s.SkipMetadata)]
	o.EC2IMDSEndpoint = s.MetadataEndpoint
	return o.EC2IMDSEndpointMode.SetFromString(s.MetadataMode)
}

func (s awsSettings) newSTSClient(cfg aws.Config) *sts.Client {
	return sts.NewFromConfig(cfg, func(o *sts.Options) {
		o.Region = cmp.Or(s.STSRegion, o.Region)
		s.setEndpoint(s.STSEndpoint, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
	})
}

// setEndpoint sets a client's endpoint options. A custom endpoint overrides FIPS and dual-stack, which the SDK rejects with one.
func (s awsSettings) setEndpoint(endpoint string, base **string, fips *aws.FIPSEndpointState, dualStack *aws.DualStackEndpointState) {
	switch {
	case endpoint != "":
		*base, *fips, *dualStack = &endpoint, aws.FIPSEndpointStateDisabled, aws.DualStackEndpointStateDisabled
	case s.IgnoreEndpoint:
		*base = nil
	}
}

func (r assumeRoleConfig) setAssumeRoleOptions(o *stscreds.AssumeRoleOptions) {
	o.RoleSessionName, o.PolicyARNs, o.TransitiveTagKeys = cmp.Or(r.Session, bucket.Session), r.listPolicies(), r.TransitiveTagKeys
	o.ExternalID, o.SourceIdentity, o.Policy = toOptional(r.ExternalID), toOptional(r.SourceIdentity), toOptional(strings.TrimSpace(r.Policy))
	for key, text := range r.Tags {
		o.Tags = append(o.Tags, types.Tag{Key: &key, Value: &text})
	}
}

func (r assumeRoleConfig) setWebIdentityOptions(o *stscreds.WebIdentityRoleOptions) {
	o.RoleSessionName, o.PolicyARNs, o.Policy = cmp.Or(r.Session, bucket.Session), r.listPolicies(), toOptional(strings.TrimSpace(r.Policy))
}

func (r assumeRoleConfig) listPolicies() (policies []types.PolicyDescriptorType) {
	for _, arn := range r.PolicyARNs {
		policies = append(policies, types.PolicyDescriptorType{Arn: &arn})
	}
	return policies
}

// GetIdentityToken implements stscreds.IdentityTokenRetriever.
func (r assumeRoleConfig) GetIdentityToken() ([]byte, error) {
	if r.Token != "" {
		return []byte(r.Token), nil
	}
	return os.ReadFile(string(r.TokenFile))
}

func toOptional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// A credentialProcess is a profile's credential_process, with the directory and environment of the engine.
type credentialProcess struct {
	Command   string
	Dir       filePath
	EnvDigest string
	env       engine.Env
}

// NewCommand implements processcreds.NewCommandBuilder.
func (p credentialProcess) NewCommand(ctx context.Context) (*exec.Cmd, error) {
	cmd, err := processcreds.DefaultNewCommandBuilder{Args: []string{p.Command}}.NewCommand(ctx)
	if err == nil {
		cmd.Dir, cmd.Env = string(p.Dir), p.env
	}
	return cmd, err
}
