package policy

// An AbandonedState is a former state of the stack that holds resources which the plan would create again.
type AbandonedState struct {
	Former     string   `json:"former"`     // its address
	Current    string   `json:"current"`    // the address of the empty state that the plan is for
	Duplicates []string `json:"duplicates"` // the resources that it holds and the plan creates
	Error      string   `json:"error"`      // why it could not be read; Duplicates is then empty
	Next       string   `json:"next"`       // the migration command
}
