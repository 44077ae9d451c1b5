package state

// awsSettings is everything that determines the identity and the endpoints of an AWS read.
// The S3 backend and the AWS provider use the same argument names. Its JSON encoding is a cache key.
type awsSettings struct {
	Region, STSRegion                                string
	Endpoint, S3Endpoint, SSMEndpoint, STSEndpoint   string
	IgnoreEndpoint, UseFIPS, UseDualStack, PathStyle bool

	Insecure                       bool
	CABundle                       filePath
	HTTPProxy, HTTPSProxy, NoProxy string

	Keys, EnvKeys                  accessKeys
	Profile, EnvProfile            string
	CredentialsFiles, ConfigFiles  []filePath
	WebIdentity, EnvWebIdentity    assumeRoleConfig
	Roles                          []assumeRoleConfig // assumed in order
	LegacyRole                     assumeRoleConfig
	Process                        credentialProcess
	SkipMetadata                   string // "true", "false" or unset
	MetadataEndpoint, MetadataMode string

	AllowedAccounts, ForbiddenAccounts []string
	SkipValidation, SkipAccountID      bool

	Encrypt     bool
	CustomerKey string
}

type accessKeys struct{ ID, Secret, Token string }

// An assumeRoleConfig is an assume_role or assume_role_with_web_identity block.
type assumeRoleConfig struct {
	ARN, Session, ExternalID, SourceIdentity, Policy string
	PolicyARNs, TransitiveTagKeys                    []string
	Tags                                             map[string]string
	Token                                            string
	TokenFile                                        filePath
}

// A filePath is resolved against the engine's working directory.
type filePath string

// A binding assigns the first of its sources that is set to target.
// A source is an argument, "block.argument" or "$VARIABLE".
type binding struct {
	target  any // a pointer to a field, or nil if the sources cannot affect a read
	sources []string
}

func bindSetting(target any, sources ...string) binding { return binding{target, sources} }

// listBindings returns the arguments and variables that a direct read understands; docs/s3-backend.md
// lists them. A state whose settings have any other source is read through the engine.
func (s *awsSettings) listBindings() []binding {
	return []binding{
		bindSetting(&s.Region, "region", "$AWS_REGION", "$AWS_DEFAULT_REGION"),
		bindSetting(&s.STSRegion, "sts_region"),
		bindSetting(&s.Endpoint, "$AWS_ENDPOINT_URL"),
		bindSetting(&s.IgnoreEndpoint, "$AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"),
		bindSetting(&s.S3Endpoint, "endpoints.s3", "endpoint", "$AWS_ENDPOINT_URL_S3", "$AWS_S3_ENDPOINT"),
		bindSetting(&s.SSMEndpoint, "endpoints.ssm", "$AWS_ENDPOINT_URL_SSM"),
		bindSetting(&s.STSEndpoint, "endpoints.sts", "sts_endpoint", "$AWS_ENDPOINT_URL_STS", "$AWS_STS_ENDPOINT"),
		bindSetting(&s.UseFIPS, "use_fips_endpoint", "$AWS_USE_FIPS_ENDPOINT"),
		bindSetting(&s.UseDualStack, "use_dualstack_endpoint", "$AWS_USE_DUALSTACK_ENDPOINT"),
		bindSetting(&s.PathStyle, "use_path_style", "force_path_style"),

		bindSetting(&s.Insecure, "insecure"),
		bindSetting(&s.CABundle, "custom_ca_bundle", "$AWS_CA_BUNDLE"),
		bindSetting(&s.HTTPProxy, "http_proxy", "$HTTP_PROXY", "$http_proxy"),
		bindSetting(&s.HTTPSProxy, "https_proxy", "$HTTPS_PROXY", "$https_proxy"),
		bindSetting(&s.NoProxy, "no_proxy", "$NO_PROXY", "$no_proxy"),

		bindSetting(&s.Keys.ID, "access_key"),
		bindSetting(&s.Keys.Secret, "secret_key"),
		bindSetting(&s.Keys.Token, "token"),
		bindSetting(&s.EnvKeys.ID, "$AWS_ACCESS_KEY_ID", "$AWS_ACCESS_KEY"),
		bindSetting(&s.EnvKeys.Secret, "$AWS_SECRET_ACCESS_KEY", "$AWS_SECRET_KEY"),
		bindSetting(&s.EnvKeys.Token, "$AWS_SESSION_TOKEN"),
		bindSetting(&s.Profile, "profile"),
		bindSetting(&s.EnvProfile, "$AWS_PROFILE", "$AWS_DEFAULT_PROFILE"),
		bindSetting(&s.CredentialsFiles, "shared_credentials_files", "$AWS_SHARED_CREDENTIALS_FILE", "shared_credentials_file"),
		bindSetting(&s.ConfigFiles, "shared_config_files", "$AWS_SHARED_CONFIG_FILE", "$AWS_CONFIG_FILE"),
		bindSetting(&s.SkipMetadata, "skip_metadata_api_check", "$AWS_EC2_METADATA_DISABLED"),
		bindSetting(&s.MetadataEndpoint, "ec2_metadata_service_endpoint", "$AWS_EC2_METADATA_SERVICE_ENDPOINT", "$AWS_METADATA_URL"),
		bindSetting(&s.MetadataMode, "ec2_metadata_service_endpoint_mode", "$AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"),

		bindSetting(&s.WebIdentity, "assume_role_with_web_identity"),
		bindSetting(&s.EnvWebIdentity.ARN, "$AWS_ROLE_ARN"),
		bindSetting(&s.EnvWebIdentity.Session, "$AWS_ROLE_SESSION_NAME"),
		bindSetting(&s.EnvWebIdentity.Token, "$AWS_WEB_IDENTITY_TOKEN"),
		bindSetting(&s.EnvWebIdentity.TokenFile, "$AWS_WEB_IDENTITY_TOKEN_FILE"),
		bindSetting(&s.Roles, "assume_role"),
		bindSetting(&s.LegacyRole.ARN, "role_arn"),
		bindSetting(&s.LegacyRole.Session, "session_name"),
		bindSetting(&s.LegacyRole.ExternalID, "external_id"),
		bindSetting(&s.LegacyRole.Policy, "assume_role_policy"),
		bindSetting(&s.LegacyRole.PolicyARNs, "assume_role_policy_arns"),
		bindSetting(&s.LegacyRole.Tags, "assume_role_tags"),
		bindSetting(&s.LegacyRole.TransitiveTagKeys, "assume_role_transitive_tag_keys"),

		bindSetting(&s.AllowedAccounts, "allowed_account_ids"),
		bindSetting(&s.ForbiddenAccounts, "forbidden_account_ids"),
		bindSetting(&s.SkipValidation, "skip_credentials_validation"),
		bindSetting(&s.SkipAccountID, "skip_requesting_account_id"),
		bindSetting(&s.Encrypt, "encrypt"),
		bindSetting(&s.CustomerKey, "sse_customer_key", "$AWS_SSE_CUSTOMER_KEY"),

		// The object's address, which Location resolves.
		bindSetting(nil, "bucket", "key", "workspace_key_prefix"),
		// Writes and locks.
		bindSetting(nil, "acl", "kms_key_id", "state_tags", "lock_tags", "skip_s3_checksum", "use_lockfile", "dynamodb_table",
			"endpoints.dynamodb", "dynamodb_endpoint", "$AWS_ENDPOINT_URL_DYNAMODB", "$AWS_DYNAMODB_ENDPOINT",
			"$AWS_REQUEST_CHECKSUM_CALCULATION"),
		// Validation, retries and session lengths.
		bindSetting(nil, "skip_region_validation", "endpoints.iam", "iam_endpoint", "$AWS_ENDPOINT_URL_IAM", "$AWS_IAM_ENDPOINT",
			"$AWS_RESPONSE_CHECKSUM_VALIDATION", "max_retries", "retry_mode", "$AWS_MAX_ATTEMPTS", "$AWS_RETRY_MODE",
			"assume_role_duration_seconds"),
		// Variables of other programs.
		bindSetting(nil, "$AWS_SECURITY_TOKEN", "$AWS_SDK_LOAD_CONFIG", "$AWS_ACCOUNT_ID", "$AWS_PAGER"),
	}
}

// listBindings returns the arguments of a role's block.
func (r *assumeRoleConfig) listBindings() []binding {
	return []binding{
		bindSetting(&r.ARN, "role_arn"),
		bindSetting(&r.Session, "session_name"),
		bindSetting(&r.ExternalID, "external_id"),
		bindSetting(&r.SourceIdentity, "source_identity"),
		bindSetting(&r.Policy, "policy"),
		bindSetting(&r.PolicyARNs, "policy_arns"),
		bindSetting(&r.Tags, "tags"),
		bindSetting(&r.TransitiveTagKeys, "transitive_tag_keys"),
		bindSetting(&r.Token, "web_identity_token"),
		bindSetting(&r.TokenFile, "web_identity_token_file"),
		bindSetting(nil, "duration"),
	}
}
