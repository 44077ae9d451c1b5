package input

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"plangate/internal/config"
	"plangate/internal/plan"
	"plangate/internal/state"
	"plangate/internal/value"
)

// TraceParameters returns the inputs that the plan took from SSM.
func (r Reads) TraceParameters(ctx context.Context, reads []plan.ParameterRead, root *config.Module, uses *config.Uses) ([]Upstream, error) {
	if len(reads) == 0 {
		return nil, nil
	}
	links := root.Links()
	var upstreams []Upstream
	for _, read := range reads {
		block := plan.Block(read.Address)
		if len(uses.RemoteState(block, read.Key)) == 0 {
			continue
		}
		provider, unknown := root.ResolvePlannedProvider(read.Address, read.DataSources)
		l := state.Location{Backend: state.Parameters, Config: provider, Dir: r.Own.Dir, Env: r.Own.Env}
		parsed, _ := arn.Parse(read.ARN) // a deferred read has none
		if l.Account = parsed.AccountID; parsed.Region != "" && unknown != "" {
			l.Config["region"] = value.String(parsed.Region)
		}
		maps.Copy(l.Config, read.Settings)
		if name := asked(read, links); name != "" {
			l.Config["name"] = value.String(name)
		}
		if isPublic(l) {
			l.Account = ""
		}
		l.FindSecrets(r.Secrets)
		u, err := r.upstream(l, label(read.Address))
		if err != nil {
			return nil, err
		}
		if read.Unknown {
			// Most such names are of AWS's own parameters, which no change here can alter.
			if len(u.Writers) > 0 {
				upstreams = append(upstreams, r.unpinned(read.Address, root))
			}
			continue
		}
		if isDetermined := unknown == "" || unknown == "region" && l.Region() != "" || unknown != "region" && isPublic(l); !isDetermined {
			return nil, fmt.Errorf("cannot determine the AWS identity with which %s reads SSM: its provider's %s is known only to the engine; set it from variables, locals, or data sources without count or for_each", plan.MaskAddress(read.Address, r.Secrets), unknown)
		}
		now, err := r.Reader.Upstream(ctx, l, r.Access)
		if err != nil {
			return nil, fmt.Errorf("upstream %s: %w", u.Name, err)
		}
		now.FindSecrets(r.Secrets, read.Values)
		values := now.Values()
		if !read.Deferred && !maps.EqualFunc(values, read.Values, value.Equal) {
			return nil, fmt.Errorf("%s is not what the provider has just read; plan again, and if this stays, give the provider its role, profile and endpoint from variables or locals", l.Address(r.Access.Env))
		}
		use := config.Use{state.ParameterName(value.Text(read.Settings["name"]))}
		if read.Settings["path"] != nil {
			use = nil
		}
		u.consume([]config.Use{use}, values, values, now.Outputs)
		upstreams = append(upstreams, u)
	}
	return upstreams, nil
}

// isPublic reports whether l names public parameters of AWS, which have the same value for every identity.
func isPublic(l state.Location) bool {
	return strings.HasPrefix(l.GetSetting("name")+l.GetSetting("path"), "/aws/service/")
}

// asked returns the name as the configuration gives it, or "". The plan drops a version or label from it.
func asked(read plan.ParameterRead, links []config.Link) string {
	recorded := value.Text(read.Settings["name"])
	for _, link := range links {
		if link.Block != plan.Block(read.Address) || link.Key != read.Key && link.Key != "" || link.Parameter == "" {
			continue
		}
		switch exact := !strings.Contains(link.Parameter, config.Gap); {
		case exact && state.ParameterName(link.Parameter) == state.ParameterName(recorded):
			return link.Parameter
		case !exact && !read.Deferred && strings.Contains(link.Parameter[strings.LastIndexByte(link.Parameter, '/')+1:], ":"):
			return recorded + ":" + read.Version
		}
	}
	return ""
}
