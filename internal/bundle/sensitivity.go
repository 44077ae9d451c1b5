package bundle

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/diff"
	"plangate/internal/plan"
	"plangate/internal/secret"
)

// diffEntry follows Text.
const diffEntry = "diff.json"

// EncodeDiff returns the entry that Bundle.LoadDiff reads.
func EncodeDiff(p *diff.Plan) (Entry, error) {
	data, err := json.Marshal(p, jsontext.AllowInvalidUTF8(true))
	return Entry{Name: diffEntry, Data: data}, err
}

// LoadDiff returns the diff that Text was rendered from. It returns nil for a bundle of an earlier release, which has only Text.
func (b *Bundle) LoadDiff() (*diff.Plan, error) {
	if b.Sensitivity == nil {
		return nil, nil
	}
	data, err := b.File(diffEntry)
	if err != nil {
		return nil, err
	}
	p := &diff.Plan{}
	return p, json.Unmarshal(data, p, jsontext.AllowInvalidUTF8(true))
}

// AddSecrets adds the plan's sensitive values and keys to secrets.
func (d *Details) AddSecrets(secrets *secret.Set) {
	secrets.Add(d.Secrets...)
	secrets.AddMapKeys(d.SensitiveMapKeys...)
	secrets.AddKeys(d.SensitiveKeys...)
}

// inferSensitivity marks the keys and inputs that contain one of Secrets, for a plan of an earlier release, which recorded no data flow.
func (d *Details) inferSensitivity() {
	if d.Sensitivity != nil || len(d.Secrets) == 0 {
		return
	}
	var secrets secret.Set
	secrets.Add(d.Secrets...)
	changes := d.Summary.Changes
	if d.Preview != nil {
		changes = slices.Concat(changes, d.Preview.Summary.Changes)
	}
	for _, c := range changes {
		for _, address := range slices.Concat(c.ForcedBy, []string{c.Address, c.Previous}) {
			for key := range plan.ListInstanceKeys(address) {
				if secrets.IsIn(key.Text) {
					d.SensitiveKeys = append(d.SensitiveKeys, key)
				}
			}
		}
	}
	for _, u := range d.Upstreams {
		for i, in := range u.Inputs {
			u.Inputs[i].Sensitive = in.Sensitive || secrets.IsIn(string(in.Value))
		}
	}
}
