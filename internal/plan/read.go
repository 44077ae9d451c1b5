package plan

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"plangate/internal/state"
	"plangate/internal/value"
)

type priorState struct {
	Values struct {
		Root module `json:"root_module"`
	} `json:"values"`
}

type module struct {
	Resources []*resource `json:"resources"`
	Children  []module    `json:"child_modules"`
}

type resource struct {
	Address   string              `json:"address"`
	Mode      tfjson.ResourceMode `json:"mode"`
	Type      string              `json:"type"`
	Values    jsontext.Value      `json:"values"`
	Sensitive jsontext.Value      `json:"sensitive_values"`
}

// dataSources yields the data sources that were read before or during the plan.
func (p *Plan) dataSources() iter.Seq[*resource] {
	return func(yield func(*resource) bool) {
		for queue := []module{p.doc.PriorState.Values.Root}; len(queue) > 0; queue = queue[1:] {
			for _, r := range queue[0].Resources {
				if r != nil && r.Mode == tfjson.DataResourceMode && !yield(r) {
					return
				}
			}
			queue = append(queue, queue[0].Children...)
		}
	}
}

// A Read is one instance of a terraform_remote_state data source.
type Read struct {
	state.RemoteRead
	Address  string
	Key      string // of count or for_each
	Deferred bool   // the engine will read it during the apply, so it has no Outputs
	Unknown  bool   // even which state it will read is not yet known
}

// eachRead calls visit for each instance of a data source of these types. unknown
// has the engine's marks if the read is deferred to the apply, and is nil if not.
func (p *Plan) eachRead(types []string, visit func(address string, values, unknown jsontext.Value)) {
	deferred := map[string]bool{}
	for _, rc := range p.doc.ResourceChanges {
		// A read in a check block is made now and again later, and feeds only the check.
		if slices.Contains(types, rc.Type) && rc.Change.Actions.Read() && rc.Reason != "read_because_check_nested" {
			deferred[rc.Address] = true
			visit(rc.Address, rc.Change.After, append(jsontext.Value{}, rc.Change.AfterUnknown...))
		}
	}
	for r := range p.dataSources() {
		if slices.Contains(types, r.Type) && !deferred[r.Address] {
			visit(r.Address, r.Values, nil)
		}
	}
}

// Reads returns the plan's remote state reads.
func (p *Plan) Reads() (reads []Read, err error) {
	p.eachRead([]string{state.RemoteStateType}, func(address string, values, unknown jsontext.Value) {
		read, marks := Read{Address: address, Key: lastKey(address), Deferred: unknown != nil}, value.Members(unknown)
		read.Unknown = read.Deferred && (unknown.Kind() != '{' || anyTrue(marks["backend"]) || anyTrue(marks["config"]) || anyTrue(marks["workspace"]))
		if len(values) > 0 && json.Unmarshal(values, &read.RemoteRead) != nil {
			err = fmt.Errorf("cannot understand %s in the plan; upgrade plangate", address)
		}
		reads = append(reads, read)
	})
	return reads, err
}

// anyTrue is a quick test of a tree of marks. A key that holds "true" can fool it into saying yes.
func anyTrue(marks jsontext.Value) bool { return bytes.Contains(marks, []byte("true")) }

// Blocks returns the resource and output blocks that took part in the plan.
// A targeted plan keeps old data sources and outputs that it never evaluated.
func (p *Plan) Blocks(targeted bool) map[string]bool {
	blocks := map[string]bool{}
	for _, rc := range p.doc.ResourceChanges {
		if !rc.Change.Actions.Delete() && !rc.Change.Actions.Forget() {
			blocks[Block(rc.Address)] = true
		}
	}
	for _, output := range p.Outputs {
		blocks["output."+output.Address] = true
	}
	if !targeted {
		for r := range p.dataSources() {
			blocks[Block(r.Address)] = true
		}
	}
	return blocks
}

// Variables returns the root variables, before conversion to their types.
func (p *Plan) Variables() map[string]jsontext.Value {
	values := map[string]jsontext.Value{}
	for name, v := range p.doc.Variables {
		if len(v.Value) > 0 {
			values[name] = v.Value
		}
	}
	return values
}
