package reference

// Items lists the blocks, attributes and environment variables of Terragrunt 0.78 to 1.1. docs/terragrunt.md shows it.
// A nested name is dotted. A variable's TERRAGRUNT_ form is listed only where it has another suffix than the TG_ form.
var Items = []Item{
	{Config, Supported, `
		locals inputs terraform_binary skip
		iam_role iam_assume_role_session_name iam_web_identity_token
		include include.path include.expose include.merge_strategy
		terraform terraform.source terraform.update_source_with_cas
		terraform.extra_arguments terraform.extra_arguments.arguments terraform.extra_arguments.commands terraform.extra_arguments.env_vars
		terraform.extra_arguments.required_var_files terraform.extra_arguments.optional_var_files
		terraform.before_hook terraform.before_hook.* terraform.after_hook terraform.after_hook.* terraform.error_hook terraform.error_hook.*
		remote_state remote_state.backend remote_state.config remote_state.generate remote_state.encryption
		dependency dependency.config_path dependency.enabled dependency.skip_outputs dependency.mock_outputs
		dependency.mock_outputs_allowed_terraform_commands dependency.mock_outputs_merge_with_state dependency.mock_outputs_merge_strategy_with_state
		dependencies dependencies.paths
		generate generate.path generate.contents generate.disable
		exclude exclude.if exclude.actions exclude.exclude_dependencies exclude.no_run
		feature feature.default`, ""},
	{Config, Irrelevant, `
		download_dir prevent_destroy iam_assume_role_duration terraform_version_constraint terragrunt_version_constraint
		retryable_errors retry_max_attempts retry_sleep_interval_sec errors errors.* catalog catalog.*
		terraform.version terraform.mutable terraform.include_in_copy terraform.exclude_from_copy terraform.copy_terraform_lock_file
		remote_state.disable_init remote_state.disable_dependency_optimization
		generate.if_exists generate.if_disabled generate.comment_prefix generate.disable_signature generate.hcl_fmt generate.mutable`, ""},
	// Without the iac-engine experiment, Terragrunt ignores an engine block.
	{Config, Rendered, `engine engine.* dependency.expansion`, ""},

	{StackConfig, Supported, `
		locals include include.path
		unit unit.source unit.path unit.values unit.no_dot_terragrunt_stack unit.autoinclude unit.autoinclude.* unit.update_source_with_cas
		stack stack.source stack.path stack.values stack.no_dot_terragrunt_stack stack.autoinclude stack.autoinclude.* stack.update_source_with_cas`, ""},
	{StackConfig, Irrelevant, `unit.no_validation unit.mutable stack.no_validation stack.mutable`, ""},

	// Terragrunt uses these to create the state's bucket, and does not pass them to the engine.
	{BackendKey, Unset, `
		s3.s3_bucket_tags s3.dynamodb_table_tags s3.skip_bucket_* s3.disable_bucket_update s3.enable_lock_table_ssencryption s3.lock_table
		s3.disable_aws_client_checksums s3.accesslogging_* s3.skip_accesslogging_* s3.bucket_sse_*
		gcs.project gcs.location gcs.gcs_bucket_labels gcs.skip_bucket_* gcs.enable_bucket_policy_only
		azurerm.location azurerm.account_* azurerm.access_tier azurerm.tags azurerm.skip_* azurerm.enable_soft_delete
		azurerm.soft_delete_retention_days azurerm.allow_blob_public_access azurerm.msi_resource_id`, ""},

	{Variable, Supported, `
		TG_SOURCE TG_SOURCE_MAP TG_TF_PATH TERRAGRUNT_TFPATH TG_FEATURE
		TG_IAM_ASSUME_ROLE TERRAGRUNT_IAM_ROLE TG_IAM_ASSUME_ROLE_SESSION_NAME TG_IAM_ASSUME_ROLE_WEB_IDENTITY_TOKEN TERRAGRUNT_IAM_WEB_IDENTITY_TOKEN
		TG_FILTERS_FILE TG_NO_FILTERS_FILE TG_QUEUE_EXCLUDES_FILE TERRAGRUNT_EXCLUDES_FILE
		TG_QUEUE_INCLUDE_DIR TERRAGRUNT_INCLUDE_DIR TG_QUEUE_EXCLUDE_DIR TERRAGRUNT_EXCLUDE_DIR
		TG_QUEUE_INCLUDE_UNITS_READING TG_UNITS_THAT_INCLUDE TERRAGRUNT_MODULES_THAT_INCLUDE
		TG_EXPERIMENT`, ""},
	// The command of TG_AUTH_PROVIDER_CMD may set variables that get_env reads.
	{Variable, Rendered, `TG_AUTH_PROVIDER_CMD TG_EXPERIMENT_MODE`, ""},
	{Variable, Refused, `TG_CONFIG`, "a unit's configuration must be its terragrunt.hcl or terragrunt.hcl.json"},
	{Variable, Refused, `TG_NO_DEPENDENCY_OUTPUTS`, "it replaces the outputs of every dependency with mocks"},
	{Variable, Unset, `
		TG_ALL TG_GRAPH TG_FILTER TG_FILTER_AFFECTED TG_QUEUE_CONSTRUCT_AS TG_WORKING_DIR TG_DOWNLOAD_DIR TERRAGRUNT_DOWNLOAD
		TG_NO_AUTO_INIT TERRAGRUNT_AUTO_INIT TG_DEPENDENCY_FETCH_OUTPUT_FROM_STATE TERRAGRUNT_FETCH_DEPENDENCY_OUTPUT_FROM_STATE
		TG_LOG_CUSTOM_FORMAT TG_LOG_DISABLE TERRAGRUNT_DISABLE_LOG_FORMATTING TERRAGRUNT_JSON_LOG TERRAGRUNT_TF_JSON_LOG
		TG_WRITE TG_OUT TG_FORMAT TG_WITH_METADATA TG_NO_HIDDEN`, ""},
	{Variable, Irrelevant, `
		TG_NON_INTERACTIVE TG_NO_COLOR TG_NO_TIP TG_NO_TIPS TG_LOG_* TG_TF_FORWARD_STDOUT TERRAGRUNT_FORWARD_TF_STDOUT TERRAGRUNT_INCLUDE_MODULE_PREFIX
		TG_INPUTS_DEBUG TERRAGRUNT_DEBUG TG_TELEMETRY_* TG_PROFILE_* TG_REPORT_* TG_SUMMARY_* TG_STRICT_CONTROL TG_STRICT_MODE
		TG_PARALLELISM TG_FAIL_FAST TG_OUT_DIR TG_JSON_OUT_DIR TG_GRAPH_ROOT TG_DISCOVERY_BOUNDARY TG_FILTER_ALLOW_DESTROY TG_NO_STACK_GENERATE
		TG_QUEUE_IGNORE_DAG_ORDER TG_QUEUE_IGNORE_ERRORS TG_QUEUE_INCLUDE_EXTERNAL TG_QUEUE_EXCLUDE_EXTERNAL TG_QUEUE_STRICT_INCLUDE
		TERRAGRUNT_IGNORE_DEPENDENCY_ORDER TERRAGRUNT_IGNORE_DEPENDENCY_ERRORS TERRAGRUNT_STRICT_INCLUDE
		TERRAGRUNT_INCLUDE_EXTERNAL_DEPENDENCIES TERRAGRUNT_IGNORE_EXTERNAL_DEPENDENCIES
		TG_NO_AUTO_APPROVE TERRAGRUNT_AUTO_APPROVE TG_NO_AUTO_RETRY TERRAGRUNT_AUTO_RETRY TG_NO_HOOKS TG_DISABLE_COMMAND_VALIDATION
		TG_DESTROY_DEPENDENCIES_CHECK TG_NO_DESTROY_DEPENDENCIES_CHECK TG_NO_DEPENDENCY_FETCH_OUTPUT_FROM_STATE
		TG_BACKEND_BOOTSTRAP TG_BACKEND_REQUIRE_BOOTSTRAP TERRAGRUNT_FAIL_ON_STATE_BUCKET_CREATION TG_DISABLE_BUCKET_UPDATE
		TG_IAM_ASSUME_ROLE_DURATION TG_NO_DISCOVERY_AUTH_PROVIDER_CMD TG_TF_REGISTRY_TOKEN TG_TF_DEFAULT_REGISTRY_HOST
		TG_SOURCE_UPDATE TG_NO_CAS TG_CAS_CLONE_DEPTH TG_PROVIDER_CACHE TG_PROVIDER_CACHE_* TG_NO_AUTO_PROVIDER_CACHE_DIR
		TG_USE_PARTIAL_PARSE_CONFIG_CACHE TG_VERSION_MANAGER_FILE_NAME TG_EXPERIMENTAL_ENGINE TG_NO_ENGINE TG_ENGINE_* TG_CTX_* TG_VERSION`, ""},
	// These belong to other commands than run.
	{Variable, Irrelevant, `
		TG_CHECK TG_DAG TG_DEPENDENCIES TG_DIFF TG_EXCLUDE TG_EXCLUDE_DIR TG_EXTERNAL TG_FILE TG_FORCE TG_HIDDEN TG_INCLUDE TG_INPUTS
		TG_IN_DOWNLOAD_DIR TG_JSON TG_LIST_NO_HIDDEN TG_LONG TG_NO_INCLUDE_ROOT TG_NO_SHELL TG_RAW TG_READING TG_ROOT_FILE_NAME
		TG_SHOW_CONFIG_PATH TG_STDIN TG_STRICT TG_TREE TG_VAR TG_VAR_FILE`, ""},

	{Experiment, Supported, `stack-dependencies stacks cli-redesign filter-flag mark-many-as-read`, ""},
	{Experiment, Irrelevant, `
		auto-provider-cache-dir azure-backend bounded-discovery browse-tui cas catalog-format catalog-redesign dag-queue-display deep-merge
		dependency-fetch-output-from-state hook-context-env iac-engine mutable-generate oci opt-out-auth optional-dependency-outputs optional-hooks
		otel-logs profiling report runner-pool slow-task-reporting symlinks version-attribute`, ""},
	{Experiment, Rendered, `block-iteration`, ""},
}
