package sensitivity

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"plangate/internal/plan"
	"plangate/internal/secret"
)

// An ApplyFilter passes on the engine's progress during an apply, and holds back the text that can contain a
// value which the apply creates: diagnostics and outputs. It withholds what text masking could not hide.
type ApplyFilter struct {
	record *Record
	out    io.Writer

	partialLine []byte
	held        strings.Builder
	isInOutputs bool
	isAnnounced map[string]bool // the provisioners whose output has been said to be withheld
}

// NewApplyFilter returns a filter that writes to out. record is that of the applied plan, and may be nil.
func NewApplyFilter(out io.Writer, record *Record) *ApplyFilter {
	if record == nil {
		record = &Record{}
	}
	return &ApplyFilter{record: record, out: out, isAnnounced: map[string]bool{}}
}

const addressPattern = `((?:[\w.-]|\[(?:\d+|"(?:[^"\\]|\\.)*")\])+)`

var (
	progressLine    = regexp.MustCompile(`^` + addressPattern + `(?: \([^)]*\))?: (?:Creat|Modif|Destr|Still |Read|Provisioning|Import|Refresh|Open|Clos)`)
	printedID       = regexp.MustCompile(`\[id=.*\]`)
	provisionerLine = regexp.MustCompile(`^` + addressPattern + ` \([\w-]+\): `)
	heldLine        = regexp.MustCompile(`^(?:Error: |Warning: |Outputs:\s*$)`)
	// A command's output is not indented, so a line that starts with "Error: " need not start a diagnostic.
	diagnosticStart = regexp.MustCompile(`(?m)^(?:(?:Error|Warning): .*\n\n +(?:with|on) |Error: (?:Failed to (?:save|persist)|Error releasing) |Apply complete! )`)
	failedCommand   = regexp.MustCompile(`(?s)\A(.*?\n +with ` + addressPattern + `,\n.*?\nError running command )(.*)`)
	exitStatus      = regexp.MustCompile(`':\s+exit\s+status\s+(\d+)\.\s+Output:`)
	outputStart     = regexp.MustCompile(`^([\w-]+) = (<<-?(\w+)$)?`)
)

// Write takes the engine's standard output.
func (f *ApplyFilter) Write(p []byte) (int, error) {
	f.partialLine = append(f.partialLine, p...)
	end := bytes.LastIndexByte(p, '\n')
	if end < 0 {
		return len(p), nil
	}
	end += len(f.partialLine) - len(p) + 1
	var passed strings.Builder
	for line := range strings.Lines(string(f.partialLine[:end])) {
		isProgress := progressLine.MatchString(line) || provisionerLine.MatchString(line)
		f.isInOutputs = f.isInOutputs || strings.TrimRight(line, "\r\n") == "Outputs:"
		switch {
		case isProgress && !f.isInOutputs: // a heredoc in the outputs can look like progress
			passed.WriteString(f.held.String()) // a warning from before the first change
			f.held.Reset()
			passed.WriteString(f.filterProgress(line))
		case f.held.Len() > 0 || heldLine.MatchString(line):
			f.held.WriteString(line)
		default:
			passed.WriteString(line)
		}
	}
	f.partialLine = slices.Delete(f.partialLine, 0, end)
	_, err := io.WriteString(f.out, passed.String())
	return len(p), err
}

func (f *ApplyFilter) filterProgress(line string) string {
	if match := provisionerLine.FindStringSubmatch(line); match != nil && f.isWithheld(match[1]) {
		if f.isAnnounced[match[0]] {
			return ""
		}
		f.isAnnounced[match[0]] = true
		return match[0] + "(output withheld: it can contain a sensitive value)\n"
	}
	if match := progressLine.FindStringSubmatch(line); match != nil && f.record.Objects[match[1]].Contains(isTracedUnknown) {
		return printedID.ReplaceAllLiteralString(line, "[id="+secret.Hidden+"]") // the provider may have made it of that value
	}
	return line
}

func (f *ApplyFilter) isWithheld(address string) bool {
	_, isListed := slices.BinarySearch(f.record.WithheldProvisioners, plan.Block(address))
	return isListed
}

// NeedsStateSecrets reports whether the held text, or diagnostics, can quote a sensitive value that only the new state has.
func (f *ApplyFilter) NeedsStateSecrets(diagnostics string) bool {
	text := f.held.String() + diagnostics
	return strings.Contains(text, "Error: ") || f.record.CreatesSecrets && strings.Contains(text, "Warning: ")
}

// Finish writes the held text and diagnostics, which is the engine's standard error. The sensitive values of the new
// state must have been added to the masking of out. If that was not possible, it writes no detail that can quote one.
func (f *ApplyFilter) Finish(diagnostics string, hasStateSecrets bool) error {
	held := f.held.String() + string(f.partialLine)
	messages, outputs, hasOutputs := strings.Cut("\n"+held, "\nOutputs:")
	text := f.filterDiagnostics(strings.TrimPrefix(messages, "\n"), hasStateSecrets)
	if hasOutputs {
		text += strings.Repeat("\n", min(len(text), 1)) + "Outputs:" + f.filterOutputs(outputs)
	}
	_, err := io.WriteString(f.out, text+f.filterDiagnostics(diagnostics, hasStateSecrets))
	return err
}

func (f *ApplyFilter) filterDiagnostics(text string, hasStateSecrets bool) string {
	var out strings.Builder
	start := 0
	for _, end := range append(diagnosticStart.FindAllStringIndex(text, -1), []int{len(text)}) {
		diagnostic := text[start:end[0]]
		start = end[0]
		match := failedCommand.FindStringSubmatch(diagnostic)
		switch paragraphs := strings.SplitN(diagnostic, "\n\n", 3); {
		case match != nil && f.isWithheld(match[2]):
			diagnostic = match[1] + secret.Hidden
			if status := exitStatus.FindStringSubmatch(match[3]); status != nil {
				diagnostic += ": exit status " + status[1]
			}
			diagnostic += ". Its output is withheld: it can contain a sensitive value.\n\n"
		case !hasStateSecrets && f.record.CreatesSecrets && len(paragraphs) == 3 && strings.HasPrefix(paragraphs[1], "  with "):
			diagnostic = paragraphs[0] + "\n\n" + paragraphs[1] + "\n\nThe detail is withheld: the state could not be read, so the sensitive values that the apply created are not known.\n\n"
		}
		out.WriteString(diagnostic)
	}
	return out.String()
}

// filterOutputs replaces each output that a sensitive value reaches.
func (f *ApplyFilter) filterOutputs(text string) string {
	var out strings.Builder
	isHidden, heredocEnd := false, ""
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		match := outputStart.FindStringSubmatch(strings.TrimRight(line, "\r\n"))
		switch {
		case heredocEnd != "":
			if strings.TrimSuffix(trimmed, ",") == heredocEnd {
				heredocEnd = ""
			}
		case match != nil:
			if heredocEnd, isHidden = match[3], f.record.Outputs[match[1]] != nil; isHidden {
				out.WriteString(match[1] + " = <sensitive>\n")
			}
		}
		if !isHidden {
			out.WriteString(line)
		}
	}
	return out.String()
}

var (
	warningStart = regexp.MustCompile(`^Warnings?:( |\s*$)`)
	warningEnd   = regexp.MustCompile(`^(?:─{10}|Saved the plan to|No changes\.|Changes to Outputs:|Planning failed\.|Plan: |Note: Objects have changed|` +
		`\S+ (?:used the selected providers|will perform the following|planned the following|detected the following)|` +
		addressPattern + `: (?:Refreshing|Reading|Read complete|Preparing import|Opening|Closing|Still ))`)
)

// ExtractWarnings returns the warnings in the standard output of the engine's plan or show, without its progress and its diff.
func ExtractWarnings(text string) string {
	var warnings strings.Builder
	isInWarning := false
	for line := range strings.Lines(text) {
		if isInWarning = warningStart.MatchString(line) || isInWarning && !warningEnd.MatchString(line); isInWarning {
			warnings.WriteString(line)
		}
	}
	if warnings.Len() == 0 {
		return ""
	}
	return strings.TrimSpace(warnings.String()) + "\n\n"
}
