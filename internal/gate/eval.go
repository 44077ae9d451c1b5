package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"plangate/internal/allowance"
	"plangate/internal/checkout"
	"plangate/internal/plan"
	"plangate/internal/policy"
	"plangate/internal/report"
	"plangate/internal/secret"
	"plangate/internal/sensitivity"
)

// maxReserved is the most memory that is set aside before a file has proved to be a plan.
const maxReserved = 512 << 20

// Eval runs the rules on a plan's JSON alone. name is what the user called the file.
func (g *Gate) Eval(ctx context.Context, name string, planJSON io.Reader) (*report.Report, error) {
	policy.Warm()
	book, err := g.rulebook()
	if err != nil {
		return nil, err
	}
	var kept bytes.Buffer
	if book.own.ReadsPlan() {
		if file, ok := planJSON.(fs.File); ok {
			if info, err := file.Stat(); err == nil {
				kept.Grow(int(min(info.Size(), maxReserved)))
			}
		}
		planJSON = io.TeeReader(transform.NewReader(planJSON, unicode.BOMOverride(transform.Nop)), &kept)
	}
	summary, err := plan.Summarize(planJSON)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	words := slices.Concat([]string{"plangate", "eval", quote(name)}, g.Flags)
	for _, a := range g.Allowances {
		words = append(words, allowFlag(a))
	}
	command := strings.Join(words, " ")
	facts := policy.Facts{
		Commands: policy.Commands{Plan: command, Apply: command},
		// The JSON does not say which stack it is of, so what is given for one stack does not hold.
		Changes: changeFacts(summary, allowance.NewSet(allowance.For("", g.Allowances)), &secret.Set{}, nil, ""),
	}
	findings, err := policy.Evaluate(ctx, facts)
	if err != nil {
		return nil, err
	}
	own, err := g.evalOwn(ctx, book.own, facts, name, kept.Bytes())
	if err != nil {
		return nil, err
	}
	findings = g.weigh(book, "", append(findings, own...), nil)
	return &report.Report{Notices: book.notices, Stacks: []report.Stack{{
		Verdict: verdict(findings), Changes: summary.Changes, Outputs: summary.Outputs, Planned: true, Apply: command,
		Findings: findings, Waivers: waivers(findings, ""),
	}}}, nil
}

// evalOwn runs users' policies, and hides the plan's secrets in what they say.
func (g *Gate) evalOwn(ctx context.Context, own *policy.Set, facts policy.Facts, name string, data []byte) ([]policy.Finding, error) {
	findings, failure := own.Evaluate(ctx, facts, policy.Plan{Path: checkout.Join(g.Checkout.Cwd, name), JSON: func() ([]byte, error) { return data, nil }})
	if findings == nil && failure == nil || !own.ReadsValues() {
		return findings, failure
	}
	secrets, err := sensitivity.FindDeclaredSecrets(data)
	if err != nil {
		return nil, err
	}
	if failure != nil {
		return nil, errors.New(secrets.MaskMessage(failure.Error()))
	}
	for i, f := range findings {
		findings[i].Message = secrets.MaskMessage(f.Message)
	}
	return findings, nil
}
