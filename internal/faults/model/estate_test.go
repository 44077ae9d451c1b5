package model

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// An element is a resource or an output of a stack, or the shared module's value. Each has one editable
// value of the form ELEMENT-N that is unique in the history, so a state or a plan shows which edit it came from.
type element string

const (
	sizeElement       element = "size"       // updated in place; a stack exists if it has this element
	databaseElement   element = "database"   // replaced or deleted
	serverElement     element = "server"     // replaced; its id is an output that is unknown at plan time
	endpointElement   element = "endpoint"   // updated in place; its output is unknown at plan time
	cidrElement       element = "cidr"       // an output that is known at plan time
	relayElement      element = "relay"      // appends the upstream's cidr to the stack's own
	routeElement      element = "route"      // consumes the upstream's cidr
	attachmentElement element = "attachment" // is replaced when the upstream's server id changes
	recordElement     element = "record"     // consumes the upstream's endpoint
	policyElement     element = "policy"     // the upstream's cidr, hidden behind the stack's own server id
	hookElement       element = "hook"       // a provisioner whose command contains the upstream's cidr
	moduleElement     element = "module"     // a call of the shared module
	tagElement        element = "tag"        // the shared module's value; its key has no stack
)

// requiredElements cannot be deleted.
var requiredElements = []element{sizeElement, serverElement, endpointElement, cidrElement, tagElement}

// upstreamElements maps each element that reads an output of the upstream stack to the element behind that output.
var upstreamElements = map[element]element{
	relayElement: cidrElement, routeElement: cidrElement, policyElement: cidrElement, hookElement: cidrElement,
	attachmentElement: serverElement, recordElement: endpointElement,
}

// brokenSuffix ends the value of a hook whose provisioner always fails.
const brokenSuffix = "-broken"

// A key identifies an element of a stack.
type key struct {
	stack   string
	element element
}

var tagKey = key{element: tagElement}

func (k key) String() string { return strings.TrimPrefix(k.stack+"."+string(k.element), ".") }

func compareKeys(a, b key) int { return strings.Compare(a.String(), b.String()) }

// code is the content of a commit. An absent element has no entry.
type code map[key]string

// applyEdits returns a copy of c with edits applied. An empty value in edits deletes the element.
func (c code) applyEdits(edits code) code {
	result := maps.Clone(c)
	maps.Copy(result, edits)
	maps.DeleteFunc(result, func(_ key, value string) bool { return value == "" })
	return result
}

func (c code) hasStack(name string) bool { return c[key{name, sizeElement}] != "" }

func (c code) listKeys() []key { return slices.SortedFunc(maps.Keys(c), compareKeys) }

func (c code) String() string {
	var assignments []string
	for _, k := range c.listKeys() {
		assignments = append(assignments, fmt.Sprintf("%s=%q", k, c[k]))
	}
	return strings.Join(assignments, " ")
}

var tokenPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[a-z]+-\d+\b`)

// findTokens returns the element values and resource ids in text, without brokenSuffix.
func findTokens(text string) []string { return tokenPattern.FindAllString(text, -1) }

// A stack is the part of a stack's definition that no edit changes.
type stack struct {
	name         string
	upstream     string // "" if it reads no other stack
	isTerragrunt bool
}

// An estate lists every stack that a history can contain, upstreams first.
type estate []stack

func (e estate) getStack(name string) stack {
	return e[slices.IndexFunc(e, func(s stack) bool { return s.name == name })]
}

// listDependents returns the keys in c whose resource or output is computed directly from source.
func (e estate) listDependents(c code, source key) []key {
	var dependents []key
	for k := range c {
		switch {
		case k == tagKey:
		case source == tagKey && k.element == moduleElement,
			source == key{k.stack, serverElement} && k.element == policyElement,
			source == key{k.stack, relayElement} && k.element == cidrElement,
			source == key{e.getStack(k.stack).upstream, upstreamElements[k.element]}:
			dependents = append(dependents, k)
		}
	}
	return dependents
}

// renderFiles returns the repository's files for c. The states are stored in stateDirectory.
func (e estate) renderFiles(c code, stateDirectory string) map[string]string {
	files := map[string]string{
		".gitignore":             ".terraform*\n.terragrunt-cache\n",
		"modules/shared/main.tf": "variable \"name\" {}\n" + renderResource(moduleElement, `input = "${var.name} `+c[tagKey]+`"`),
	}
	for _, s := range e {
		if c.hasStack(s.name) {
			maps.Copy(files, e.renderStack(s, c, stateDirectory))
		}
	}
	return files
}

func (e estate) renderStack(s stack, c code, stateDirectory string) map[string]string {
	usesDependency := s.isTerragrunt && s.upstream != "" && e.getStack(s.upstream).isTerragrunt
	consumedOutputs := map[element]bool{}
	referenceUpstream := func(reader element) string {
		output := upstreamElements[reader]
		if s.upstream == "" {
			return "none"
		}
		if consumedOutputs[output] = true; usesDependency {
			return fmt.Sprintf("${var.upstream_%s}", output)
		}
		return fmt.Sprintf("${data.terraform_remote_state.upstream.outputs.%s}", output)
	}
	var source strings.Builder
	for _, k := range c.listKeys() {
		if k.stack == s.name {
			source.WriteString(renderElement(k, c, referenceUpstream))
		}
	}

	statePath := fmt.Sprintf("%s/%s.tfstate", stateDirectory, s.name)
	dependency := ""
	if len(consumedOutputs) > 0 && usesDependency {
		dependency = fmt.Sprintf("dependency \"upstream\" {\n  config_path = \"../%s\"\n}\ninputs = {\n", s.upstream)
		for _, output := range slices.Sorted(maps.Keys(consumedOutputs)) {
			fmt.Fprintf(&source, "variable \"upstream_%s\" { type = string }\n", output)
			dependency += fmt.Sprintf("  upstream_%s = dependency.upstream.outputs.%[1]s\n", output)
		}
		dependency += "}\n"
	} else if len(consumedOutputs) > 0 {
		fmt.Fprintf(&source, remoteStateTemplate, stateDirectory, s.upstream)
	}
	if s.isTerragrunt {
		return map[string]string{
			"modules/" + s.name + "/main.tf": source.String(),
			s.name + "/terragrunt.hcl":       fmt.Sprintf(unitTemplate, s.name, statePath) + dependency,
		}
	}
	return map[string]string{s.name + "/main.tf": fmt.Sprintf(backendTemplate, statePath) + strings.ReplaceAll(source.String(), "../shared", "../modules/shared")}
}

// renderElement returns the HCL for k. referenceUpstream returns the interpolation of the upstream output that an element reads.
func renderElement(k key, c code, referenceUpstream func(element) string) string {
	value := c[k]
	switch k.element {
	case sizeElement:
		return renderResource(k.element, fmt.Sprintf("input = %q", value))
	case databaseElement:
		return renderResource(k.element, fmt.Sprintf("triggers_replace = %q", value))
	case serverElement:
		return renderResource(k.element, fmt.Sprintf("triggers_replace = %q", value)) + "output \"server\" { value = terraform_data.server.id }\n"
	case endpointElement:
		return renderResource(k.element, fmt.Sprintf("input = %q", value)) + "output \"endpoint\" { value = terraform_data.endpoint.output }\n"
	case cidrElement:
		if relay := c[key{k.stack, relayElement}]; relay != "" {
			value += " " + relay + " " + referenceUpstream(relayElement)
		}
		return fmt.Sprintf("output \"cidr\" { value = %q }\n", value)
	case routeElement, recordElement:
		return renderResource(k.element, fmt.Sprintf(`input = "%s %s"`, value, referenceUpstream(k.element)))
	case attachmentElement:
		return renderResource(k.element, fmt.Sprintf(`triggers_replace = "%s %s"`, value, referenceUpstream(k.element)))
	case policyElement:
		return renderResource(k.element, fmt.Sprintf(`input = jsonencode({ name = %q, id = terraform_data.server.id, allow = %q })`, value, referenceUpstream(k.element)))
	case hookElement:
		exitStatus := "$PROVISIONER_STATUS"
		if strings.HasSuffix(value, brokenSuffix) {
			exitStatus = "1"
		}
		return renderResource(k.element, fmt.Sprintf(hookTemplate, value, k.stack, referenceUpstream(k.element), exitStatus))
	case moduleElement:
		return fmt.Sprintf("module \"shared\" {\n  source = \"../shared\"\n  name   = %q\n}\n", value)
	default: // relayElement is part of the cidr output
		return ""
	}
}

func renderResource(name element, body string) string {
	return fmt.Sprintf("resource \"terraform_data\" %q {\n  %s\n}\n", name, body)
}

// hookTemplate logs "STACK EXIT_STATUS VALUE UPSTREAM_CIDR".
const hookTemplate = `triggers_replace = %[1]q
  provisioner "local-exec" {
    command = "echo %[2]s %[4]s %[1]s %[3]s >> $PROVISIONER_LOG; exit %[4]s"
  }`

const backendTemplate = `terraform {
  backend "local" { path = %q }
}
`

const remoteStateTemplate = `data "terraform_remote_state" "upstream" {
  backend = "local"
  config  = { path = "%s/%s.tfstate" }
}
`

const unitTemplate = `terraform {
  source = "../modules//%s"
}
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = %q }
}
`
