variable "name" {
  description = "The bucket's name, and the start of the roles' and the keys' names. One bucket serves one repository."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9-]{1,56}[a-z0-9]$", var.name))
    error_message = "Give 3 to 58 lower-case letters, digits and hyphens."
  }
}

variable "oidc_provider_arn" {
  description = "The account's IAM OIDC provider for the CI platform."
  type        = string

  validation {
    condition     = strcontains(var.oidc_provider_arn, ":oidc-provider/")
    error_message = "Give an ARN that ends in :oidc-provider/ and the issuer's host."
  }
}

variable "oidc_audience" {
  description = "The audience of the jobs' tokens."
  type        = string
  default     = "sts.amazonaws.com"
}

variable "plan_subjects" {
  description = "The token subjects of the jobs that plan. * is a wildcard."
  type        = list(string)

  validation {
    condition     = length(var.plan_subjects) > 0 && !contains(var.plan_subjects, "*")
    error_message = "Give at least one subject, and name the repository in each."
  }
}

variable "apply_subjects" {
  description = "The exact token subjects of the jobs that apply: a protected environment or branch."
  type        = list(string)

  validation {
    condition     = length(var.apply_subjects) > 0 && !anytrue([for subject in var.apply_subjects : can(regex("[*?]", subject))])
    error_message = "Give at least one subject, with no wildcard: one could match a pull request's job."
  }
}

variable "github_ids" {
  description = "The numeric ids of a GitHub repository and its owner. Each subject repo:OWNER/NAME:... then also trusts repo:OWNER@ID/NAME@ID:..."
  type        = object({ owner = number, repository = number })
  default     = null
}

variable "callers" {
  description = "The ARNs of the jobs' own roles, if they are to use these two through --store-role."
  type        = object({ plan = optional(list(string), []), apply = optional(list(string), []) })
  default     = {}
}

variable "plan_expiry_days" {
  description = "How long plans are kept. It must be longer than --max-age."
  type        = number
  default     = 30
}
