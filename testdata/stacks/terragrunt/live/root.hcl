remote_state {
  backend  = "s3"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config = {
    bucket                      = "@BUCKET@"
    key                         = "${path_relative_to_include()}.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_bucket_versioning      = true # these two are Terragrunt's own
    s3_bucket_tags              = { owner = "platform" }
  }
}
