package preview

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"plangate/internal/engine"
)

// An UnavailableError is one of the documented reasons why a stack has no preview. A retry would give the same result.
type UnavailableError struct{ Reason string }

func (e *UnavailableError) Error() string { return e.Reason }

// Unavailablef returns an UnavailableError with a formatted reason.
func Unavailablef(format string, args ...any) error {
	return &UnavailableError{fmt.Sprintf(format, args...)}
}

// A FailedRun is an attempt to create a preview that ended in Err.
type FailedRun struct {
	Err               error
	Diagnostics       string // the standard error of the engine's plan
	WrotePlan         bool   // the engine evaluated the configuration and saved a partial plan
	UsesExternalFiles bool   // the stack reads files outside the repository, which the private copy lacks
}

var (
	// environmentFault matches a fault of the machine, a provider process or a download, even where it has a source location.
	environmentFault = regexp.MustCompile(`(?i)no space left on device|disk quota exceeded|read-only file system|input/output error|file too large|` +
		`too many open files|cannot allocate memory|signal: killed|Error: (Plugin did not respond|Plugin error|Request cancelled|Failed to load plugin schemas|` +
		`Failed to write plan|Failed to (install|query available) provider|Failed to download module)`)
	// configurationFault matches a diagnostic that is caused by a block, an expression or a variable's value.
	configurationFault = regexp.MustCompile(`(?m)^ +on .+ line \d+|^ +with \S+,$|^Error: Invalid value for (input )?variable`)
)

// IsUnavailable reports whether the failure follows from the stack's configuration and its upstreams' planned
// outputs, so that the stack has no preview. Every other failure is a fault of the job, and an error.
func (r FailedRun) IsUnavailable() bool {
	if _, ok := errors.AsType[*UnavailableError](r.Err); ok {
		return true
	}
	failure, ok := errors.AsType[*engine.Failure](r.Err)
	if !ok || failure.Code != 1 || environmentFault.MatchString(strings.Join(strings.Fields("Error: "+failure.Cause+" "+r.Diagnostics), " ")) {
		return false
	}
	switch program, command, _ := strings.Cut(failure.Command, " "); {
	case r.UsesExternalFiles:
		return true
	case program == "terragrunt": // it evaluates inputs and runs hooks on the planned outputs
		return !strings.Contains(failure.Cause, "downloading source")
	default:
		return command == "plan" && (r.WrotePlan || configurationFault.MatchString(r.Diagnostics))
	}
}
