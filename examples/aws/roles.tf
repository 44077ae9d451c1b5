locals {
  issuer = split(":oidc-provider/", var.oidc_provider_arn)[1]

  # GitHub's immutable form of a subject has the ids after the names. They are exact:
  # a wildcard would also match whoever takes the name later.
  subjects = { for role, subjects in { plan = var.plan_subjects, apply = var.apply_subjects } : role => distinct(concat(subjects, [
    for subject in subjects :
    replace(subject, "/^repo:([^/:@]+)/([^/:@]+):/", "repo:$${1}@${var.github_ids.owner}/$${2}@${var.github_ids.repository}:")
    if var.github_ids != null
  ])) }

  # Both read everything. Apply writes plans too, when it plans again.
  writes = {
    plan = [
      { Effect = "Allow", Action = ["s3:PutObject"], Resource = [local.plans] },
      { Effect = "Deny", Action = ["s3:PutObject"], Resource = local.applies },
    ]
    apply = [
      { Effect = "Allow", Action = ["s3:PutObject"], Resource = concat([local.plans], local.applies) },
    ]
  }
}

resource "aws_iam_role" "job" {
  for_each = local.roles
  name     = "${var.name}-${each.key}"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [{
        Effect    = "Allow"
        Action    = "sts:AssumeRoleWithWebIdentity"
        Principal = { Federated = var.oidc_provider_arn }
        Condition = {
          StringEquals = { "${local.issuer}:aud" = var.oidc_audience }
          StringLike   = { "${local.issuer}:sub" = local.subjects[each.key] }
        }
      }],
      [for arn in var.callers[each.key] : { Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = arn } }],
    )
  })
}

resource "aws_iam_role_policy" "store" {
  for_each = local.roles
  name     = "plangate-store"
  role     = aws_iam_role.job[each.key].name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat([
      # With no condition on the prefix: S3 would then answer 403 for an object that is absent.
      { Effect = "Allow", Action = ["s3:ListBucket"], Resource = [aws_s3_bucket.store.arn] },
      { Effect = "Allow", Action = ["s3:GetObject"], Resource = concat([local.plans], local.applies) },
    ], local.writes[each.key])
  })
}
