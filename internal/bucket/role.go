package bucket

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// Session is the name of plangate's sessions in CloudTrail.
const Session = "plangate"

// ConfigAs is Config for a role that the job's credentials assume. The role and the region may be "".
func ConfigAs(ctx context.Context, role, region string) (aws.Config, error) {
	cfg, err := Config(ctx, config.WithRegion(region))
	if err == nil && role != "" {
		cfg.Credentials = Assumed(role, stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = Session
			o.Duration = time.Hour // the longest that every role allows: an apply may outlast the job's own credentials
		}))
	}
	return cfg, err
}

// A RoleError is a failure to assume a role. It hides the cause's code, which would pass for the bucket's.
type RoleError struct {
	Role  string
	Cause error
}

func (e *RoleError) Error() string {
	return fmt.Sprintf("cannot assume role %s: %s; give this job credentials that the role's trust policy names, and allow them sts:AssumeRole", e.Role, Cause(e.Cause))
}

// Is lets expired keys be told from a role that refuses them.
func (e *RoleError) Is(target error) bool {
	return target == ErrRefused && slices.Contains([]string{"ExpiredToken", "InvalidClientTokenId", "SignatureDoesNotMatch"}, Code(e.Cause))
}

// Assumed returns a role's credentials, renewed as they expire. A failure is a *RoleError.
func Assumed(role string, provider aws.CredentialsProvider) aws.CredentialsProvider {
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		credentials, err := provider.Retrieve(ctx)
		if err != nil {
			return credentials, &RoleError{role, err}
		}
		return credentials, nil
	}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

// WithSTS sets where the roles of profiles and of AWS_ROLE_ARN are assumed. The
// SDK makes their clients before it reads AWS_ENDPOINT_URL, and would ask AWS.
func WithSTS(endpoint string) func(*config.LoadOptions) error {
	return func(o *config.LoadOptions) error {
		o.AssumeRoleCredentialOptions = func(o *stscreds.AssumeRoleOptions) { redirect(&o.Client, endpoint) }
		o.WebIdentityRoleCredentialOptions = func(o *stscreds.WebIdentityRoleOptions) { redirect(&o.Client, endpoint) }
		return nil
	}
}

// redirect leaves alone a client that the SDK has not made yet.
func redirect[Client any](client *Client, endpoint string) {
	if made, ok := any(*client).(*sts.Client); ok && endpoint != "" {
		*client = any(sts.New(made.Options(), func(o *sts.Options) {
			o.BaseEndpoint, o.EndpointOptions = &endpoint, sts.EndpointResolverOptions{} // the SDK rejects FIPS and dual-stack with an endpoint
		})).(Client)
	}
}
