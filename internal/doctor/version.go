package doctor

import (
	"cmp"
	"context"
	"os"

	"plangate/internal/terragrunt"
	"plangate/internal/terragrunt/reference"
	"plangate/internal/toolversion"
)

// CheckVersion warns if number is outside the supported range of program.
func CheckVersion(program, number string) Check {
	if notice := toolversion.FormatNotice(program, number); notice != "" {
		return Check{"tool", program, Warn, notice, "install a release in that range"}
	}
	return Result("tool", program, "version "+number, nil)
}

// CheckTerragrunt checks the Terragrunt that runs in dir, and its environment variables.
func CheckTerragrunt(ctx context.Context, dir string) Check {
	number, err := terragrunt.DetectVersion(ctx, dir)
	if err == nil {
		err = cmp.Or(terragrunt.VerifyRunCommand(ctx, dir), reference.ValidateEnvironment(os.Environ()))
	}
	if err != nil || number == "" {
		return Result("tool", "terragrunt", "it has the run command, and no version number", err)
	}
	return CheckVersion("terragrunt", number)
}
