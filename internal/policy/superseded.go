package policy

// Superseded is an apply of a later commit to the stack.
type Superseded struct {
	Commit    string        `json:"commit"`
	Change    string        `json:"change"`
	Remaining RemainingWork `json:"remaining"`
	Next      string        `json:"next"`
}

// RemainingWork says why a superseded stack is not done.
type RemainingWork string

// The kinds of RemainingWork.
const (
	NothingRemains       RemainingWork = ""
	RemainingOrder       RemainingWork = "order"       // the commit may not be later
	RemainingFailed      RemainingWork = "failed"      // the later apply failed or has not ended
	RemainingPartial     RemainingWork = "partial"     // the later apply was targeted
	RemainingInput       RemainingWork = "input"       // this change alters a value that the stack consumes
	RemainingArguments   RemainingWork = "arguments"   // the plan destroys, replaces or refreshes on request
	RemainingUncommitted RemainingWork = "uncommitted" // the checkout has edits that no commit contains
	RemainingHost        RemainingWork = "host"        // a host would apply its plan after exit code 0
)
