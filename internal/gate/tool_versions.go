package gate

import (
	"context"

	"plangate/internal/terragrunt"
	"plangate/internal/toolversion"
)

// checkToolVersions logs each tool that is outside its supported range, once per command.
// It returns an error for a Terragrunt that does not start.
func (v *visit) checkToolVersions(ctx context.Context) error {
	logNotice := func(program, number string) {
		if notice := toolversion.FormatNotice(program, number); notice != "" {
			v.Log.Say("warning", "%s", notice)
		}
	}
	_, err := v.toolVersions.get(v.engine.Banner, func() (struct{}, error) {
		logNotice(v.engine.Name, v.engine.Version)
		return struct{}{}, nil
	})
	if v.unit != nil {
		_, err = v.toolVersions.get("terragrunt", func() (struct{}, error) {
			number, err := terragrunt.DetectVersion(ctx, v.stack.Dir)
			logNotice("terragrunt", number)
			return struct{}{}, err
		})
	}
	return err
}
