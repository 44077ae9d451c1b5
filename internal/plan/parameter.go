package plan

import (
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/state"
	"plangate/internal/value"
)

// A ParameterRead is one instance of a data source that reads SSM parameters.
type ParameterRead struct {
	Address, Key string
	Settings     value.Map // name, or path and recursive; region and with_decryption
	Version      string
	ARN          string    // of one parameter that was read, or ""
	Values       value.Map // by the parameters' names
	DataSources  value.Map // all that the plan has read, by address; they may configure this one's provider
	Deferred     bool      // the engine will read it during the apply, so it has no Values
	Unknown      bool      // even which parameters it will read is not yet known
}

// ParameterReads returns the plan's reads of SSM parameters.
func (p *Plan) ParameterReads() []ParameterRead {
	var reads []ParameterRead
	p.eachRead([]string{state.ParameterType, state.ParametersType}, func(address string, values, unknown jsontext.Value) {
		attrs, marks := value.Members(values), value.Members(unknown)
		read := ParameterRead{
			Address: address, Key: lastKey(address), Settings: value.Map{}, Version: value.Text(attrs["version"]), Values: value.Map{},
			Deferred: unknown != nil, Unknown: anyTrue(marks["name"]) || anyTrue(marks["path"]),
		}
		read.ARN = value.Text(attrs["arn"]) + value.Text(value.Members(attrs["arns"])["0"])
		for _, name := range []string{"name", "path", "recursive", "region", "with_decryption"} {
			if v := nonNull(attrs[name]); v != nil {
				read.Settings[name] = v
			}
		}
		if v := nonNull(attrs["value"]); v != nil {
			read.Values[state.ParameterName(value.Text(attrs["name"]))] = v
		}
		parallel := value.Members(attrs["values"])
		for i, name := range value.Members(attrs["names"]) {
			read.Values[value.Text(name)] = parallel[i]
		}
		reads = append(reads, read)
	})
	if len(reads) > 0 {
		dataSources := p.collectDataSources()
		for i := range reads {
			reads[i].DataSources = dataSources
		}
	}
	return reads
}

// collectDataSources returns the values of the data sources that are not read again during the apply, by address.
func (p *Plan) collectDataSources() value.Map {
	values := value.Map{}
	for r := range p.dataSources() {
		values[r.Address] = r.Values
	}
	for _, rc := range p.doc.ResourceChanges {
		delete(values, rc.Address)
	}
	return values
}
