package model

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A generator builds one history. It assumes that every merge succeeds.
type generator struct {
	history
	random     *rand.Rand
	valueCount int
	mainCode   code
	focusKeys  []key // most edits are of these keys, so that pull requests overlap
	requests   []*generatedRequest
	hasHotfix  bool
}

type generatedRequest struct {
	number               int
	edits, reverseEdits  code
	pushCount, jobCount  int
	isApproved, isMerged bool
	isReverted, isDone   bool
}

// generateHistory returns the history of seed. Odd seeds use the forge.
func generateHistory(seed uint64) history {
	g := &generator{random: rand.New(rand.NewPCG(seed, 0))}
	g.usesForge, g.isBareDeploy = seed%2 == 1, g.drawChance(15)
	if g.usesForge {
		g.clockSkew = drawItem(g, 0, 0, 2*time.Minute, -2*time.Minute)
	} else {
		g.plansHead = g.drawChance(30)
	}
	g.generateEstate()
	for requestCount := drawItem(g, 2, 2, 3, 3, 4); ; {
		steps := g.listSteps(requestCount)
		if len(steps) == 0 {
			return g.history
		}
		drawItem(g, steps...)()
	}
}

func (g *generator) drawChance(percent int) bool { return g.random.IntN(100) < percent }

func drawItem[T any](g *generator, items ...T) T { return items[g.random.IntN(len(items))] }

func (g *generator) createValue(prefix element) string {
	g.valueCount++
	return fmt.Sprintf("%s-%d", prefix, g.valueCount)
}

// generateEstate creates two or three deployed stacks, and the stack "web" that a pull request can add.
func (g *generator) generateEstate() {
	g.estate = estate{{name: "net"}, {name: "app", upstream: "net"}}
	if g.drawChance(40) {
		g.estate = append(g.estate, stack{name: "dns", upstream: drawItem(g, "", "net", "app", "app")})
	}
	consumer := g.estate[len(g.estate)-1]
	if consumer.upstream == "" {
		consumer = g.estate[1]
	}
	up, down, newStack := consumer.upstream, consumer.name, key{"web", sizeElement}
	g.estate = append(g.estate, stack{name: "web", upstream: up})
	g.focusKeys = drawItem(g,
		[]key{{up, cidrElement}, {down, serverElement}, {down, policyElement}},
		[]key{{up, cidrElement}, {down, hookElement}},
		[]key{{up, cidrElement}, {up, hookElement}, {down, routeElement}},
		[]key{{up, cidrElement}, newStack, {up, serverElement}},
		[]key{{up, serverElement}, {down, attachmentElement}, {up, endpointElement}, {down, recordElement}},
		[]key{{"net", cidrElement}, {down, routeElement}, {"app", relayElement}, newStack},
		[]key{{down, sizeElement}, {down, databaseElement}, {up, sizeElement}, {down, hookElement}},
		[]key{tagKey, {down, moduleElement}, newStack, {up, moduleElement}},
	)

	terragruntPercent := drawItem(g, 0, 0, 0, 0, 0, 0, 50, 100)
	g.initialCode = code{tagKey: g.createValue(tagElement)}
	for i, s := range g.estate {
		g.estate[i].isTerragrunt = g.drawChance(terragruntPercent)
		for _, k := range listEditableKeys(s) {
			isPresent := slices.Contains(requiredElements, k.element) || g.drawChance(40) || slices.Contains(g.focusKeys, k) && g.drawChance(60)
			isAddedLater := s.name == "web" || k.element == policyElement && slices.Contains(g.focusKeys, k)
			if isPresent && !isAddedLater {
				g.initialCode[k] = g.createValue(k.element)
			}
		}
	}
	g.mainCode = g.initialCode
}

func listEditableKeys(s stack) []key {
	elements := []element{sizeElement, serverElement, endpointElement, cidrElement, databaseElement, hookElement, moduleElement}
	if s.upstream != "" {
		elements = append(elements, relayElement, routeElement, attachmentElement, recordElement, policyElement)
	}
	var keys []key
	for _, e := range elements {
		keys = append(keys, key{s.name, e})
	}
	return keys
}

// generateEdits returns one or two edits of main; adding a consumer stack counts as one. Pull requests
// mostly take different focus keys, since resolving a conflict would renew the review.
func (g *generator) generateEdits(number int) code {
	edits := code{}
	for offset := range drawItem(g, 1, 1, 2) {
		k := g.focusKeys[(number-1+offset)%len(g.focusKeys)]
		if g.drawChance(15) {
			k = drawItem(g, g.focusKeys...)
		} else if g.drawChance(15) {
			k = drawItem(g, listEditableKeys(drawItem(g, g.estate[:len(g.estate)-1]...))...)
		}
		switch {
		case k != tagKey && !g.mainCode.hasStack(k.stack):
			for _, e := range []element{sizeElement, serverElement, cidrElement, routeElement, drawItem(g, attachmentElement, moduleElement, policyElement)} {
				edits[key{k.stack, e}] = g.createValue(e)
			}
		case g.mainCode[k] != "" && !slices.Contains(requiredElements, k.element) && g.drawChance(35):
			edits[k] = ""
		case k.element == hookElement && g.drawChance(30):
			edits[k] = g.createValue(k.element) + brokenSuffix
		case k.element == serverElement && slices.Contains(g.focusKeys, key{k.stack, policyElement}):
			// A new policy on a new server is unknown as a whole, so the review cannot show its cidr.
			edits[k], edits[key{k.stack, policyElement}] = g.createValue(serverElement), g.createValue(policyElement)
		default:
			edits[k] = g.createValue(k.element)
		}
	}
	return edits
}

// listSteps returns the possible next steps, each repeated according to its weight.
func (g *generator) listSteps(requestCount int) []func() {
	var steps []func()
	add := func(isPossible bool, weight int, step func()) {
		if isPossible {
			steps = append(steps, slices.Repeat([]func(){step}, weight)...)
		}
	}
	canOpen := len(g.requests) < requestCount
	add(canOpen, 30, func() { g.openRequest(event{kind: openEvent}, g.generateEdits(len(g.requests)+1)) })
	for _, k := range g.mainCode.listKeys() {
		isFixOpen := slices.ContainsFunc(g.requests, func(r *generatedRequest) bool { return !r.isMerged && r.edits[k] != "" })
		add(strings.HasSuffix(g.mainCode[k], brokenSuffix) && !isFixOpen && len(g.requests) <= requestCount, 8, func() {
			g.openRequest(event{kind: openEvent}, code{k: g.createValue(hookElement)})
		})
	}
	for _, r := range g.requests {
		isOpen := !r.isMerged
		add(isOpen && r.pushCount < 2, 3, func() { g.pushEdits(r) })
		add(isOpen, 1, func() { g.addEvent(r, event{kind: planEvent}) })
		add(isOpen && g.usesForge && !r.isApproved, 14, func() { r.isApproved = true; g.addEvent(r, event{kind: approveEvent}) })
		add(isOpen && r.isApproved, 3, func() { r.isApproved = false; g.addEvent(r, event{kind: dismissEvent}) })
		add(isOpen, 12, func() { g.mergeRequest(r) })
		add(r.isMerged && !r.isDone, 12, func() { g.runJob(r) })
		add(r.isMerged && !r.isDone, 1, func() { r.isDone = true; g.addEvent(r, event{kind: cancelEvent}) })
		add(r.isMerged && !r.isReverted && len(g.requests) < min(requestCount+1, 4) && (canOpen || !r.isDone), 3, func() {
			r.isReverted = true
			g.openRequest(event{kind: revertEvent, revertedNumber: r.number}, maps.Clone(r.reverseEdits))
		})
		for _, k := range r.edits.listKeys() {
			canHotfix := !r.isDone && !g.hasHotfix && g.initialCode.hasStack(k.stack)
			add(canHotfix && k.element == sizeElement, 8, func() { g.applyHotfix(k.stack) })
			add(canHotfix && g.drawChance(40), 1, func() { g.applyHotfix(k.stack) })
		}
	}
	return steps
}

func (g *generator) addEvent(r *generatedRequest, e event) {
	e.number = r.number
	g.events = append(g.events, e)
}

func (g *generator) openRequest(e event, edits code) {
	r := &generatedRequest{number: len(g.requests) + 1, edits: edits}
	g.requests = append(g.requests, r)
	if e.skipsPlan = g.drawChance(5); e.kind == openEvent {
		e.edits = maps.Clone(edits)
	}
	g.addEvent(r, e)
}

func (g *generator) pushEdits(r *generatedRequest) {
	e := event{kind: pushEvent, skipsPlan: g.drawChance(40)}
	if g.drawChance(80) {
		e.edits, e.discardsEdits = g.generateEdits(r.number), g.drawChance(20)
	}
	if e.discardsEdits {
		clear(r.edits)
	}
	maps.Copy(r.edits, e.edits)
	r.pushCount++
	g.addEvent(r, e)
}

func (g *generator) mergeRequest(r *generatedRequest) {
	r.isMerged, r.reverseEdits = true, computeReverseEdits(g.mainCode, r.edits)
	g.mainCode = g.mainCode.applyEdits(r.edits)
	g.addEvent(r, event{kind: mergeEvent, isSquash: g.drawChance(50)})
}

// computeReverseEdits returns the edits that undo edits of base. An added stack keeps its required elements.
func computeReverseEdits(base, edits code) code {
	reverseEdits := code{}
	for k := range edits {
		if base[k] != "" || !slices.Contains(requiredElements, k.element) {
			reverseEdits[k] = base[k]
		}
	}
	return reverseEdits
}

func (g *generator) runJob(r *generatedRequest) {
	editsHook := slices.ContainsFunc(r.edits.listKeys(), func(k key) bool { return k.element == hookElement && r.edits[k] != "" })
	e := event{kind: applyEvent, isShallow: g.drawChance(30), failsProvisioners: editsHook && r.jobCount == 0 && g.drawChance(50)}
	r.jobCount++
	isBroken := slices.ContainsFunc(r.edits.listKeys(), func(k key) bool { return strings.HasSuffix(r.edits[k], brokenSuffix) })
	r.isDone = r.jobCount > 1 || !e.failsProvisioners && g.drawChance(80)
	g.addEvent(r, e)
	if r.isDone && isBroken && g.drawChance(60) {
		g.addEvent(r, event{kind: cancelEvent})
	}
}

func (g *generator) applyHotfix(stackName string) {
	g.hasHotfix = true
	g.events = append(g.events, event{kind: hotfixEvent, edits: code{{stackName, sizeElement}: g.createValue("hotfix")}})
}
