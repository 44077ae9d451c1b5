package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"plangate/internal/bucket"
	"plangate/internal/value"
)

// Parameters is the Backend of a Location that is SSM parameters, which are
// read as a state whose outputs they are. Its Config is the AWS provider's
// settings, with the data source's name, or path and recursive, and with_decryption.
const Parameters = "ssm"

// ParameterName returns a parameter's name without its ARN's prefix or a version.
func ParameterName(name string) string {
	if _, rest, isARN := strings.Cut(name, ":parameter"); isARN {
		if name = rest; strings.Count(rest, "/") == 1 { // an ARN has a slash even before a name that has none
			name = strings.TrimPrefix(rest, "/")
		}
	}
	name, _, _ = strings.Cut(name, ":")
	return name
}

// Selects reports whether a Location of Parameters reads the parameter of a name.
func (l Location) Selects(name string) bool {
	if path := l.get("path"); path != "" {
		rest, below := strings.CutPrefix(name, strings.TrimSuffix(path, "/")+"/")
		return below && (l.get("recursive") == "true" || !strings.Contains(rest, "/"))
	}
	// A version that is asked for by number or label does not follow the latest.
	return ParameterName(l.get("name")) == name && !strings.Contains(l.get("name")[strings.LastIndexByte(l.get("name"), '/')+1:], ":")
}

// Region returns the region that the settings name, or "".
func (l Location) Region() string { return l.get("region") }

// readParameters fails if a parameter is in another account than l.Account: a name means another parameter in each.
func (r *Reader) readParameters(ctx context.Context, l Location, access Access) (*State, error) {
	s, otherAccount := &State{Outputs: map[string]Output{}}, ""
	add := func(name string, p types.Parameter) {
		s.Outputs[name] = Output{Value: value.String(aws.ToString(p.Value)), Sensitive: p.Type == types.ParameterTypeSecureString}
		if parsed, _ := arn.Parse(aws.ToString(p.ARN)); l.Account != "" && parsed.AccountID != l.Account {
			otherAccount = cmp.Or(otherAccount, parsed.AccountID)
		}
	}
	// The provider has many arguments that no read uses, so an unknown one is accepted. l.Account verifies the identity.
	settings, resolver := r.resolveAWS(ctx, l, access)
	if err := resolver.checkCredentialVariables(); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", l.Address(access.Env), err)
	}
	decrypt := new(l.get("with_decryption") != "false")
	err := r.callAWS(ctx, settings, l.Account != "", func(cfg aws.Config) error {
		client := ssm.NewFromConfig(cfg, func(o *ssm.Options) {
			settings.setEndpoint(settings.SSMEndpoint, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
		})
		if name := l.get("name"); name != "" {
			out, err := client.GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: decrypt})
			if err == nil {
				add(ParameterName(name), *out.Parameter)
			}
			return explainParameters(err)
		}
		in := &ssm.GetParametersByPathInput{Path: new(l.get("path")), Recursive: new(l.get("recursive") == "true"), WithDecryption: decrypt}
		for pages := ssm.NewGetParametersByPathPaginator(client, in); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return explainParameters(err)
			}
			for _, p := range page.Parameters {
				add(aws.ToString(p.Name), p)
			}
		}
		return nil
	})
	if err == nil && otherAccount != "" {
		err = fmt.Errorf("the plan read it in AWS account %s, and this job reads it in account %s; give this job the identity that the provider had, or plan again", l.Account, otherAccount)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", l.Address(access.Env), err)
	}
	return s, nil
}

// explainParameters returns nil for a parameter that is known to be absent.
func explainParameters(err error) error {
	if refusal, ok := errors.AsType[*bucket.RoleError](err); ok {
		return refusal
	}
	switch code := bucket.Code(err); code {
	case "ParameterNotFound", "ParameterVersionNotFound":
		return nil
	case "AccessDeniedException":
		return errors.New("access denied; allow these credentials ssm:GetParameter and ssm:GetParametersByPath, and kms:Decrypt for a SecureString")
	case "UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException":
		return fmt.Errorf("%w (%s); renew or correct them", bucket.ErrRefused, code)
	}
	if err != nil {
		return fmt.Errorf("%w; check the credentials and the endpoint, then try again", err)
	}
	return nil
}
