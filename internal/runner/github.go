// Package runner gives a report to the CI runner: summary, annotations, outputs and artifacts.
package runner

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sethvargo/go-githubactions"

	"plangate/internal/graph/view"
	"plangate/internal/policy"
	"plangate/internal/report"
)

// GitHub's limits for one step.
const (
	maxSummary     = 1 << 20 // beyond it the whole summary is dropped
	maxAnnotations = 10      // of each kind
)

// Link returns the address of the job's run, or "".
func Link() string {
	if server, id := os.Getenv("GITHUB_SERVER_URL"), os.Getenv("GITHUB_RUN_ID"); server != "" && id != "" {
		return server + "/" + os.Getenv("GITHUB_REPOSITORY") + "/actions/runs/" + id
	}
	return os.Getenv("CI_JOB_URL")
}

// An output is one value for later steps. It is a single line.
type output struct{ name, value string }

func outputs(r *report.Report) []output {
	verdict := string(r.Verdict())
	if r.Skipped {
		verdict = r.Word()
	}
	return []output{{"verdict", verdict}, {"review_id", r.ReviewID}, {"needs_approval", fmt.Sprint(r.NeedsApproval())}}
}

// GitHub writes the annotations to log, and the step's summary and outputs to the files that the runner names.
func GitHub(r *report.Report, log io.Writer) (err error) {
	defer func() { // the library panics on a file that it cannot write
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	action := githubactions.New(githubactions.WithWriter(log))
	annotate(action, r)
	if os.Getenv("GITHUB_OUTPUT") != "" {
		for _, o := range append(outputs(r), output{"change", report.Plain(r.Change)}, output{"matrix", matrix(r)}) {
			action.SetOutput(o.name, o.value)
		}
	}
	if file := os.Getenv("GITHUB_STEP_SUMMARY"); file != "" {
		room := maxSummary - 2
		if info, err := os.Stat(file); err == nil { // a step may run several commands
			room -= int(info.Size())
		}
		if text := r.Markdown(room, ""); text != "" {
			action.AddStepSummary(text)
		}
	}
	return nil
}

func annotate(action *githubactions.Action, r *report.Report) {
	counts := map[string]int{}
	add := func(kind, title, stack, message string) {
		if counts[kind]++; counts[kind] > maxAnnotations {
			return
		}
		if stack != "" {
			message = stack + ": " + message
		}
		action.IssueCommand(&githubactions.Command{
			Name: kind, Message: report.Defused(report.Plain(message)),
			Properties: githubactions.CommandProperties{"title": report.Defused(report.Plain("plangate " + title))},
		})
	}
	if r.Error != "" {
		add("error", "error", "", r.Error)
	}
	if r.Skipped {
		add("notice", "not planned", "", r.Note)
	}
	for _, s := range r.Stacks {
		if s.Error != "" {
			add("error", "error", s.Stack, s.Error)
		}
		for _, f := range s.Findings {
			switch {
			case f.Severity == policy.Warn:
				add("warning", f.Rule, s.Stack, f.Message)
			case s.Verdict == report.Waiting, f.Rule == policy.PendingUpstream && s.WaitsOn != nil:
				add("notice", f.Rule, s.Stack, f.Message)
			default:
				add("error", f.Rule, s.Stack, f.Message)
			}
		}
	}
}

// matrix returns the stacks that are still to be applied, as "graph --format github" would.
func matrix(r *report.Report) string {
	stacks := slices.DeleteFunc(slices.Clone(r.Stacks), func(s report.Stack) bool { return !s.Planned || s.IsDone() })
	slices.SortStableFunc(stacks, func(a, b report.Stack) int { return cmp.Compare(a.Wave, b.Wave) })
	v, wave := &view.View{}, 0
	for i, s := range stacks {
		if i == 0 || s.Wave != stacks[i-1].Wave {
			wave++
		}
		v.Stacks = append(v.Stacks, view.Stack{Name: s.Stack, Wave: wave})
	}
	var text strings.Builder
	_ = view.Formats["github"](v, &text) // to memory
	return strings.TrimSpace(text.String())
}
