package policy

import (
	"plangate/internal/manifest"
	"plangate/internal/source"
	"plangate/internal/state"
)

// Facts are what the rules see as input.plangate. They hold no secret. A part
// that does not apply is left out, as most are when there is only a plan's JSON.
type Facts struct {
	Stack   string `json:"stack"`
	Change  string `json:"change"`
	Destroy bool   `json:"destroy"` // it was planned with --destroy

	Commands Commands            `json:"commands"`
	Changes  []Change            `json:"changes"` // only the destructive and the unknown
	Mocks    []Mock              `json:"mocks"`
	Moves    []Move              `json:"moves"`
	Unpinned []Unpinned          `json:"unpinned"`
	Source   []source.Difference `json:"source"`
	Pending  []Pending           `json:"pending"`
	Removed  []Removal           `json:"removed"`

	Previewed bool     `json:"previewed"` // Changes are the preview's
	Unplanned []string `json:"unplanned"` // there is only a preview, and it waited on these
	Anchor    string   `json:"anchor"`    // a path into the plan's checkout that the apply needs
	// Idle means that the plan changes nothing, and that the last full apply already deployed this source on these inputs.
	Idle bool `json:"idle"`

	Impact *Impact `json:"impact,omitzero"`
	Orphan *Orphan `json:"orphan,omitzero"`
	Review *Review `json:"review,omitzero"`

	AbandonedState *AbandonedState `json:"abandoned_state,omitzero"`
	Superseded     *Superseded     `json:"superseded,omitzero"`

	State   *Pair[state.Version]   `json:"state,omitzero"`
	Target  *Pair[manifest.Target] `json:"target,omitzero"`
	Age     *Age                   `json:"age,omitzero"`
	Journal Journal                `json:"journal"`
}

// Commands are ready to paste into the shell where the user stands.
type Commands struct {
	Plan   string `json:"plan"`
	Apply  string `json:"apply"`
	Unlock string `json:"unlock"`
}

// A Change is one object's part in the plan.
type Change struct {
	Address  string   `json:"address"`
	Action   string   `json:"action"`
	Known    bool     `json:"known"`
	Possible bool     `json:"possible"`
	Deposed  string   `json:"deposed"`
	Reason   string   `json:"reason"`
	ForcedBy []string `json:"forced_by"`
	Allowed  bool     `json:"allowed"`
	Allow    string   `json:"allow"` // the flag that would allow it
}

// A Mock is a consumed value that was not the upstream's own.
type Mock struct {
	Upstream string `json:"upstream"`
	Output   string `json:"output"`
	Allowed  bool   `json:"allowed"`
	Allow    string `json:"allow"`
	Next     string `json:"next"` // what makes the value real
}

// A Move is a consumed value that is no longer as planned.
type Move struct {
	Upstream  string `json:"upstream"`
	Output    string `json:"output"`
	Name      string `json:"name"` // for people
	How       string `json:"how"`  // "changed", "appeared" or "gone"
	Path      string `json:"path"` // into a value too long to show whole
	Old       string `json:"old"`
	New       string `json:"new"`
	Sensitive bool   `json:"sensitive"` // then Path, Old and New are empty
}

// Unpinned is a read whose state will be known only during the apply.
type Unpinned struct {
	Upstream string `json:"upstream"`
	Next     string `json:"next"`
}

// Pending is another stack's plan or apply that comes before this plan.
type Pending struct {
	Upstream string `json:"upstream"`
	// Why is "alters", "unknown", "makes", "breaks", "leaves" or "precedes" for a plan, and "running", "failed" or "damaged" for an apply.
	Why    string `json:"why"`
	Move   *Move  `json:"move,omitzero"`
	Change string `json:"change"` // of an apply
	Actor  string `json:"actor"`
	Time   string `json:"time"`
	Waits  bool   `json:"waits"` // applying a plan of this change clears it
	Next   string `json:"next"`
}

// A Removal is a value that the plan removes and other stacks need.
type Removal struct {
	Name      string   `json:"name"`
	Output    string   `json:"output"`
	Consumers []string `json:"consumers"`
	Next      string   `json:"next"`
}

// Impact is what the plan means for the stacks that read its values.
type Impact struct {
	Values   []string `json:"values"`
	Direct   []string `json:"direct"`
	Standing []string `json:"standing"` // those that stand on something which it replaces or deletes
	Indirect []string `json:"indirect"` // and those that stand on them
	Steps    []Step   `json:"steps"`
}

// A Step is one of several commands.
type Step struct {
	Label   string `json:"label"`
	Command string `json:"command"`
}

// An Orphan is a stack that the change deletes, and whose state stays.
type Orphan struct {
	Certain   bool   `json:"certain"`
	Successor string `json:"successor,omitempty"` // a new stack to which the state may have been copied
	Next      string `json:"next"`
}

// Review is how the plan stands to what people have seen.
type Review struct {
	ID       string   `json:"id"`
	Excess   []Excess `json:"excess"`
	Approved bool     `json:"approved"`
	Others   []string `json:"others"` // ids given to --approve that name no review
	Show     string   `json:"show"`
}

// An Excess is one thing that a re-plan does and its review did not show.
type Excess struct {
	Address string `json:"address"`
	Text    string `json:"text"`
}

// A Pair is something as it was planned and as it is now.
type Pair[T any] struct {
	Planned T `json:"planned"`
	Present T `json:"present"`
}

// Age is how old the plan is and may be.
type Age struct {
	Plan  Duration `json:"plan"`
	Limit Duration `json:"limit"`
}

// A Duration is a number to compare and a text to show.
type Duration struct {
	Seconds float64 `json:"seconds"`
	Text    string  `json:"text"`
}

// Journal is what the stack's journal means for this plan.
type Journal struct {
	Earlier *Record `json:"earlier,omitzero"` // an apply of this plan that changed something
	Holder  *Record `json:"holder,omitzero"`  // the claim that is still open
}

// A Record is one apply. With Damage, nothing else but Number is known.
type Record struct {
	Number  int    `json:"number"`
	Outcome string `json:"outcome"`
	Actor   string `json:"actor"`
	Time    string `json:"time"`
	Damage  string `json:"damage"`
}
