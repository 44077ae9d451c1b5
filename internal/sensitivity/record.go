package sensitivity

import (
	"slices"

	"plangate/internal/marked"
	"plangate/internal/plan"
	"plangate/internal/secret"
	"plangate/internal/state"
)

// A Record is what the analysis of a plan found and the engine's state will not say. It holds sensitive values.
type Record struct {
	// Objects has, by address, an object of the attributes that have a Traced part.
	Objects map[string]*marked.Value `json:"objects,omitempty"`
	// Outputs has, by plan.ValueKey, the outputs and SSM parameters that have a Traced part.
	Outputs map[string]*marked.Value `json:"outputs,omitempty"`
	// UnknownOutputs are those with a part that only the apply computes, sorted.
	UnknownOutputs []string     `json:"unknown_outputs,omitempty"`
	Keys           []secret.Key `json:"keys,omitempty"` // the sensitive instance keys

	// WithheldProvisioners are the resource blocks whose provisioners' commands and output must not be printed, sorted.
	WithheldProvisioners []string `json:"withheld_provisioners,omitempty"`
	// CreatesSecrets means that the apply computes a sensitive value.
	CreatesSecrets bool `json:"creates_secrets,omitzero"`
}

func (a *analysis) completeRecord(record *Record) {
	record.Objects, record.Outputs = map[string]*marked.Value{}, map[string]*marked.Value{}
	for _, e := range a.Plan.ListEntries() {
		if e.Kind == plan.OutputEntry && e.Action != "" && e.GetAfter().ContainsUnknown() {
			record.UnknownOutputs = append(record.UnknownOutputs, e.Address)
		}
		if !e.HasMarks() || e.Kind == plan.DriftEntry || e.Kind == plan.DataEntry || e.Deposed != "" {
			continue
		}
		after := e.GetAfter()
		record.CreatesSecrets = record.CreatesSecrets || after.Contains(func(v *marked.Value) bool { return v.Kind == marked.Unknown && v.IsSensitive() })
		switch {
		case !after.Contains(isTraced):
		case e.Kind == plan.OutputEntry:
			record.Outputs[e.Address] = after
		default:
			object := &marked.Value{Kind: marked.Object, Members: map[string]*marked.Value{}}
			for name, attribute := range after.Members {
				if attribute.Contains(isTraced) {
					object.Members[name] = attribute
				}
			}
			record.Objects[e.Address] = object
			for _, name := range []string{"value", "insecure_value"} {
				if v := object.Members[name]; v != nil && e.Type == state.ParameterType && after.GetMember("name") != nil {
					record.Outputs[plan.ValueKey(state.ParameterName(after.GetMember("name").Text), true)] = v
				}
			}
		}
	}
}

// MarkOutput adds to v, the present value of the output with the plan.ValueKey key, the marks that r has for it. r may be nil.
// It reports whether those are complete, given that the state is the one that the recorded plan's apply left.
func (r *Record) MarkOutput(key string, v *marked.Value) (isComplete bool) {
	if r == nil {
		return false
	}
	marked.CopyMarks(v, r.Outputs[key])
	_, wasUnknown := slices.BinarySearch(r.UnknownOutputs, key)
	return !wasUnknown
}
