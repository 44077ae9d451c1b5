package terragrunt

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/seal"
	"plangate/internal/state"
	"plangate/internal/value"
)

// ErrUnseen is the error for a host's plan of which the stand-in engine has left no note.
var ErrUnseen = errors.New("the plan did not run through plangate's stand-in engine, so it is not known which outputs or mocks Terragrunt gave it; " +
	`link ` + standInName + ` to plangate, set TG_TF_PATH to that link and PLANGATE_ENGINE to the real engine, leave TG_DOWNLOAD_DIR unset, and plan again`)

// A PlanNote is what the stand-in saw of a unit's last plan under a host. It holds no value.
type PlanNote struct {
	Plan     string      `json:"plan"`    // the file's digest
	Process  int         `json:"process"` // Terragrunt's, which fetches each upstream once for all its units
	Started  time.Time   `json:"started"`
	Workdir  string      `json:"workdir"`
	Args     engine.Args `json:"args"`
	Settings engine.Env  `json:"settings"`
}

// A fetchNote is what one Terragrunt process was told of a unit's outputs.
type fetchNote struct {
	Digest string    `json:"digest"`
	Time   time.Time `json:"time"`
}

func planNoteFile(unit string) string { return filepath.Join(unit, cacheDir, "plangate", "plan.json") }

func fetchNoteFile(unit string, process int) string {
	return filepath.Join(unit, cacheDir, "plangate", fmt.Sprintf("fetch-%d.json", process))
}

func writeNote(file string, note any) error {
	data, err := json.Marshal(note)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o777)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

func readNote(file string, note any) bool {
	data, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(data, note) == nil
}

func digest(outputs map[string]state.Output) string {
	data, _ := json.Marshal((&state.State{Outputs: outputs}).Values(), jsontext.AllowInvalidUTF8(true))
	return seal.SHA256([]byte(value.Compact(data)))
}

func noteFetch(unit string, printed []byte) error {
	var outputs map[string]state.Output
	// Warnings may come before the document and after it.
	document := jsontext.NewDecoder(bytes.NewReader(printed[max(bytes.IndexByte(printed, '{'), 0):]))
	if json.UnmarshalDecode(document, &outputs) != nil {
		return errors.New("the engine's outputs are not JSON; set PLANGATE_ENGINE to the engine itself, not to a wrapper")
	}
	return writeNote(fetchNoteFile(unit, os.Getppid()), fetchNote{digest(outputs), time.Now()})
}

func notePlan(unit string, w engine.Workdir, args engine.Args, file string, started time.Time) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	args = args.Only("var-file", "destroy", "refresh-only", "target", "exclude", "target-file", "exclude-file", "replace", "invoke")
	return writeNote(planNoteFile(unit), PlanNote{seal.SHA256(data), os.Getppid(), started, w.Dir, args, state.Settings(w.Env)})
}

func claimNoteFile(unit string) string {
	return filepath.Join(unit, cacheDir, "plangate", "claimed.json")
}

// NoteClaim has the stand-in apply, in a unit, only the plan file that has this digest. "" lifts that.
func NoteClaim(unit, plan string) error { return writeNote(claimNoteFile(unit), plan) }

func mayApply(unit, file string) bool {
	var claimed string
	data, _ := os.ReadFile(file) // then its digest is not the plan's
	if _, err := os.Stat(claimNoteFile(unit)); checkout.IsAbsent(err) {
		return true
	}
	// A claim that cannot be read may be for another plan.
	return readNote(claimNoteFile(unit), &claimed) && (claimed == "" || claimed == seal.SHA256(data))
}

// LastPlan returns the note of a unit's last plan, or nil.
func LastPlan(unit string) *PlanNote {
	if note := new(PlanNote); readNote(planNoteFile(unit), note) {
		return note
	}
	return nil
}

// Confirm returns an error unless the plan was given just these outputs of the unit in upstream. The note may be nil.
func (n *PlanNote) Confirm(upstream string, outputs map[string]state.Output) error {
	var fetch fetchNote
	switch {
	case n == nil:
		return ErrUnseen
	case !readNote(fetchNoteFile(upstream, n.Process), &fetch) || fetch.Time.After(n.Started):
		return errors.New("the stand-in engine did not see its outputs being fetched for this plan; take them through a dependency block, set TG_NO_DEPENDENCY_FETCH_OUTPUT_FROM_STATE=true, and plan again")
	case fetch.Digest != digest(outputs):
		return errors.New("its outputs are no longer those that the plan was given; plan again, and if this stays, delete its " + cacheDir)
	}
	return nil
}
