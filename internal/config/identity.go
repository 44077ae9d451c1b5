package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"plangate/internal/engine"
	"plangate/internal/state"
	"plangate/internal/value"
)

// backendVariable matches the variables that a backend or the AWS provider may read.
var backendVariable = regexp.MustCompile(`^(AWS_|TF_HTTP_|TF_TOKEN_|TF_ENCRYPTION$|GOOGLE_|ARM_|PG|CONSUL_|KUBE_|HOME$)|(?i:_proxy$)`)

// ResolveIdentity returns the role that Terragrunt assumes for the unit, and the env_vars of an engine command.
// unknown names a setting that only "terragrunt render" can evaluate, or is "".
func (u *Unit) ResolveIdentity(env engine.Env, command string) (identity state.UnitIdentity, unknown string) {
	// The auth provider's variables are visible to get_env, so a rendered value takes precedence.
	isRendered := u.rendered != cty.NilVal
	get := func(setting string, variables ...string) string {
		if text := env.Get(variables...); text != "" {
			return text
		}
		v := u.setting(setting)
		if isRendered {
			v = u.render(setting)
		}
		if !v.IsKnown() {
			unknown = setting
		}
		text, _ := asString(v)
		return text
	}
	role := &identity.Role
	if role.ARN = get("iam_role", "TG_IAM_ASSUME_ROLE", "TERRAGRUNT_IAM_ROLE"); role.ARN != "" {
		role.Session = get("iam_assume_role_session_name", "TG_IAM_ASSUME_ROLE_SESSION_NAME", "TERRAGRUNT_IAM_ASSUME_ROLE_SESSION_NAME")
		role.WebToken = get("iam_web_identity_token", "TG_IAM_ASSUME_ROLE_WEB_IDENTITY_TOKEN", "TERRAGRUNT_IAM_ASSUME_ROLE_WEB_IDENTITY_TOKEN", "TERRAGRUNT_IAM_WEB_IDENTITY_TOKEN")
	}
	identity.Env = map[string]string{}
	for _, arguments := range u.listExtraArguments() {
		commands, variables := member(arguments, "commands"), member(arguments, "env_vars")
		if variables.IsNull() || commands.IsWhollyKnown() && !slices.Contains(strs(commands), command) {
			continue
		}
		if !variables.IsKnown() || !variables.CanIterateElements() {
			return identity, "env_vars"
		}
		for key, v := range variables.Elements() {
			name, _ := asString(key)
			if text, known := asString(v); known && commands.IsWhollyKnown() {
				identity.Env[name] = text
			} else if backendVariable.MatchString(name) && !v.IsNull() {
				unknown = "env_vars"
			}
		}
	}
	return identity, unknown
}

// listExtraArguments returns the unit's extra_arguments blocks in Terragrunt's order.
// A block replaces an included one of the same name, in that one's position.
func (u *Unit) listExtraArguments() []cty.Value {
	var names []string
	blocks := map[string]cty.Value{}
	for _, f := range u.merged() {
		for _, b := range f.body.all("terraform", "extra_arguments") {
			if _, replaces := blocks[b.name()]; !replaces {
				names = append(names, b.name())
			}
			blocks[b.name()] = f.settings(b)
		}
	}
	if u.rendered != cty.NilVal { // it is an object, so the order is lost
		blocks = members(u.render("terraform", "extra_arguments"))
		names = slices.DeleteFunc(names, func(name string) bool { return blocks[name].IsNull() })
		names = append(slices.DeleteFunc(slices.Sorted(maps.Keys(blocks)), func(name string) bool { return slices.Contains(names, name) }), names...)
	}
	var ordered []cty.Value
	for _, name := range names {
		ordered = append(ordered, blocks[name])
	}
	return ordered
}

// AmbientAWS returns the settings of an AWS provider that is in use and takes its
// identity from the environment, or nil. deleted are the blocks whose objects a plan deletes.
func (m *Module) AmbientAWS(deleted []string) value.Map {
	for _, module := range m.tree() {
		for _, b := range module.blocks() {
			name := "aws"
			if e := b.attrs["provider"]; e != nil {
				name = providerName(e)
			}
			if (b.kind == "resource" || b.kind == "data") && needsAWS(b.name()) && module.isAmbient(name) {
				return module.provider(name)
			}
		}
	}
	// Only the state knows the provider of a block that is gone, so all must be such.
	if m != nil && slices.ContainsFunc(deleted, func(block string) bool {
		parts := strings.Split(block, ".")
		return needsAWS(parts[max(0, len(parts)-2)])
	}) && !m.hasOtherIdentity() {
		return m.provider("aws")
	}
	return nil
}

func needsAWS(kind string) bool {
	return strings.HasPrefix(kind, "aws_") && kind != "aws_iam_policy_document"
}

func (m *Module) isAmbient(name string) bool {
	owner, b := m.providerBlock(name)
	// With no block found, it may be one that could not be followed, such as an instance of a provider with for_each.
	if b.kind == "" && (name != "aws" || !m.inherits()) {
		return !owner.hasOtherIdentity()
	}
	return !owner.namesIdentity(b)
}

// inherits reports whether no call above m passes providers.
func (m *Module) inherits() bool {
	return m.parent == nil || m.call.attrs["providers"] == nil && m.parent.inherits()
}

// hasOtherIdentity reports whether any AWS provider in or below m says who it is.
func (m *Module) hasOtherIdentity() bool {
	return slices.ContainsFunc(m.tree(), func(m *Module) bool { return slices.ContainsFunc(m.declared["provider.aws"], m.namesIdentity) })
}

// namesIdentity reports whether a provider block says who it is, or may.
func (m *Module) namesIdentity(provider *block) bool {
	given := func(v cty.Value) bool {
		text, isText := asString(v)
		return !v.IsKnown() || !v.IsNull() && (text != "" || !isText)
	}
	settings := m.settings(provider)
	for _, b := range provider.all("dynamic") {
		if strings.HasPrefix(b.name(), "assume_role") {
			if all := member(m.settings(b), "for_each"); !all.IsKnown() || all.IsNull() || !all.CanIterateElements() || all.LengthInt() > 0 {
				return true
			}
		}
	}
	role := func(kind string) cty.Value {
		v := member(settings, kind)
		if v.IsKnown() && v.Type().IsObjectType() {
			return member(v, "role_arn")
		}
		return v
	}
	return slices.ContainsFunc([]cty.Value{
		role("assume_role"), role("assume_role_with_web_identity"), member(settings, "profile"), member(settings, "access_key"),
		member(settings, "shared_credentials_files"), member(settings, "shared_config_files"),
	}, given)
}
