package gate

import (
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/terragrunt"
)

// observeRun records the working directory and environment in which Terragrunt starts the engine's plan.
func (v *visit) observeRun(w engine.Workdir) {
	if v.unit != nil {
		v.fetches.Run = config.ObservedRun{Dir: w.Dir, Env: w.Env, BaseEnv: v.terragrunt().Env}
	}
}

// verifyModuleDirectories returns an error if the plan used other module directories than those that are recorded as its source.
func (d *draft) verifyModuleDirectories() error {
	if d.unit != nil {
		sourceRoot, moduleDir := d.unit.Source()
		if err := terragrunt.VerifySource(d.stack.Dir, d.workdir.Dir, sourceRoot, moduleDir); err != nil {
			return err
		}
	}
	return d.root.VerifyInstalledModules()
}
