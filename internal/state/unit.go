package state

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"plangate/internal/engine"
	"plangate/internal/value"
)

// A Role is a Terragrunt unit's iam_role. The zero value is none.
type Role struct {
	ARN      string `json:"roleARN"`
	Session  string `json:"roleSessionName"`
	WebToken string `json:"webIdentityToken"` // the token, or the path of its file
}

// Account returns the account that the role is in.
func (r Role) Account() string {
	parsed, _ := arn.Parse(r.ARN) // STS refuses a bad one
	return parsed.AccountID
}

// A UnitIdentity is what a Terragrunt unit's configuration adds to the environment of one engine command.
type UnitIdentity struct {
	Role Role
	Env  map[string]string // extra_arguments.env_vars
}

// Units describes the Terragrunt units of the checkout.
type Units interface {
	// FindUnit returns the directory of the unit whose engine runs in the Location.Dir dir, or "".
	FindUnit(dir string) string
	// DescribeUnit evaluates the unit in unitDir for an engine command. needsRender means that
	// the unit is evaluated in another environment than the job's, so only Terragrunt's result is valid.
	DescribeUnit(ctx context.Context, unitDir, command string, needsRender bool) (UnitIdentity, error)
}

// prepare gives access the environment that Terragrunt would give an engine that reads l: the auth provider's
// result, then the credentials of iam_role, then env_vars. They come from the checkout and the running job, not from the plan.
func (r *Reader) prepare(ctx context.Context, l Location, access Access) (Access, error) {
	if access.prepared || l.Backend == "local" && l.Encryption == "" {
		return access, nil
	}
	unit, env, err := r.describeUnit(ctx, l, access)
	if err == nil && (l.usesAWS() || l.Encryption != "") {
		env, err = r.assumeUnitRole(ctx, unit.Role, env, l.Region())
	}
	if err != nil {
		return access, fmt.Errorf("cannot read %s: %w", l.Address(access.Env), err)
	}
	access.Env, access.prepared = addVariables(env, unit.Env), true
	return access, nil
}

// ResolveUnitEnvironment returns env with what Terragrunt adds for the engine of the unit in the Location.Dir dir.
func (r *Reader) ResolveUnitEnvironment(ctx context.Context, dir string, env engine.Env) (engine.Env, error) {
	unit, env, err := r.describeUnit(ctx, Location{Dir: dir}, Access{Env: env})
	if err == nil {
		env, err = r.assumeUnitRole(ctx, unit.Role, env, "")
	}
	return addVariables(env, unit.Env), err
}

// describeUnit returns the identity of the unit that reads l, and access.Env with the result of its auth provider.
func (r *Reader) describeUnit(ctx context.Context, l Location, access Access) (UnitIdentity, engine.Env, error) {
	unitDir := ""
	if r.Units != nil {
		unitDir = r.Units.FindUnit(l.Dir)
	}
	if unitDir == "" {
		return UnitIdentity{}, access.Env, nil
	}
	response, err := once(&r.authResponses, unitDir, func() (authResponse, error) { return runAuthProvider(ctx, unitDir, access.Env) })
	if err != nil {
		return UnitIdentity{}, nil, err
	}
	env := addVariables(access.Env, response.Env)
	if keys := response.Credentials; keys.ID != "" && keys.Secret != "" {
		env = addKeys(env, accessKeys(keys))
	} else if env, err = r.assumeUnitRole(ctx, response.Role, env, l.Region()); err != nil {
		return UnitIdentity{}, nil, err
	}
	unit, err := r.Units.DescribeUnit(ctx, unitDir, cmp.Or(access.command, r.Command, "plan"), len(response.Env) > 0)
	return unit, env, err
}

// assumeUnitRole returns env with the credentials of role, if there is one. defaultRegion is used if env has none.
func (r *Reader) assumeUnitRole(ctx context.Context, role Role, env engine.Env, defaultRegion string) (engine.Env, error) {
	if role.ARN == "" {
		return env, nil
	}
	block, blockName := value.Map{"role_arn": value.String(role.ARN), "session_name": value.String(role.Session)}, "assume_role_with_web_identity"
	switch _, err := os.Stat(role.WebToken); {
	case role.WebToken == "":
		blockName = "assume_role"
	case err == nil:
		block["web_identity_token_file"] = value.String(role.WebToken)
	default:
		block["web_identity_token"] = value.String(role.WebToken)
	}
	settings, _ := r.resolveAWS(ctx, Location{Config: value.Map{blockName: encodeBlock(block)}}, Access{Env: env})
	settings.Region = cmp.Or(settings.Region, defaultRegion)
	cfg, err := r.getConfig(ctx, settings)
	var keys aws.Credentials
	if err == nil {
		keys, err = cfg.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return nil, err
	}
	return addKeys(env, accessKeys{keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken}), nil
}

func addKeys(env engine.Env, keys accessKeys) engine.Env {
	return addVariables(env, map[string]string{"AWS_ACCESS_KEY_ID": keys.ID, "AWS_SECRET_ACCESS_KEY": keys.Secret, "AWS_SESSION_TOKEN": keys.Token})
}

func addVariables(env engine.Env, variables map[string]string) engine.Env {
	for name, text := range variables {
		env = env.With(name, text)
	}
	return env
}
