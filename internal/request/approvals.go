package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"plangate/internal/approval"
)

// ReadApprovals returns the request's approvals, including withdrawn ones, and the order of its head commits.
func (r *Request) ReadApprovals(ctx context.Context) (approval.History, error) {
	history, err := r.host.readApprovals(ctx, r.Number)
	if err != nil {
		return approval.History{}, fmt.Errorf("cannot read the request's approvals: %w", err)
	}
	return history, nil
}

// ListApprovalIDs returns a superset of the ids that ReadApprovals would return now, with fewer API calls.
func (r *Request) ListApprovalIDs(ctx context.Context) ([]int64, error) {
	ids, err := r.host.listApprovalIDs(ctx, r.Number)
	if err != nil {
		return nil, fmt.Errorf("cannot read the request's approvals: %w", err)
	}
	return ids, nil
}

// The states of a GitHub review.
const (
	stateApproved         = "APPROVED"
	stateChangesRequested = "CHANGES_REQUESTED"
	stateDismissed        = "DISMISSED"
)

type review struct {
	ID          int64     `json:"id"`
	Commit      string    `json:"commit_id"`
	User        user      `json:"user"`
	State       string    `json:"state"`
	Association string    `json:"author_association"`
	Submitted   time.Time `json:"submitted_at"`
}

// listReviews returns the reviews that approve, request changes or were dismissed, oldest first.
func (g *github) listReviews(ctx context.Context, number int) ([]review, error) {
	reviews, err := list[review](ctx, g.client, fmt.Sprint(g.repo, "/pulls/", number, "/reviews"))
	return slices.DeleteFunc(reviews, func(r review) bool {
		return r.State != stateApproved && r.State != stateChangesRequested && r.State != stateDismissed
	}), err
}

// listApprovalIDs lists every id, not only the highest: a pending review gets its id before it is submitted.
func (g *github) listApprovalIDs(ctx context.Context, number int) (ids []int64, err error) {
	reviews, err := g.listReviews(ctx, number)
	for _, r := range reviews {
		if r.State != stateChangesRequested {
			ids = append(ids, r.ID)
		}
	}
	return ids, err
}

func (g *github) readApprovals(ctx context.Context, number int) (history approval.History, err error) {
	reviews, err := g.listReviews(ctx, number)
	if len(reviews) == 0 || err != nil {
		return history, err
	}
	if history.Approvals, err = g.selectApprovals(ctx, number, reviews); len(history.Approvals) > 0 {
		history.Heads, err = g.listHeads(ctx, number) // after the reviews, so that it includes their commits
	}
	return history, err
}

// selectApprovals returns the reviews that are, or were, approvals by users with write access.
func (g *github) selectApprovals(ctx context.Context, number int, reviews []review) ([]approval.Approval, error) {
	var originalStates map[int64]string
	if slices.ContainsFunc(reviews, func(r review) bool { return r.State == stateDismissed }) {
		var err error
		if originalStates, err = g.readDismissals(ctx, number); err != nil {
			return nil, err
		}
	}
	var approvals, unconfirmed []approval.Approval
	withdrawn, canWrite := map[string]bool{}, map[string]bool{}
	for _, r := range slices.Backward(reviews) {
		login, state := r.User.Login, r.State
		if withdrawn[login] = withdrawn[login] || state != stateApproved; state == stateDismissed {
			state = strings.ToUpper(originalStates[r.ID])
		}
		if state != stateApproved && state != "" {
			continue
		}
		isDeletedUser := login == "" || login == "ghost"
		if _, cached := canWrite[login]; !cached && !isDeletedUser {
			var err error
			canWrite[login], err = g.hasWriteAccess(ctx, r)
			// A 404 can be permanent. Once a later approval is in force, this one is not needed.
			isSuperseded := slices.ContainsFunc(approvals, func(later approval.Approval) bool { return !later.Withdrawn })
			if err != nil && (!errors.Is(err, errNotFound) || !isSuperseded) {
				return nil, err
			}
		}
		a := approval.Approval{ID: r.ID, Commit: r.Commit, Time: r.Submitted, Withdrawn: withdrawn[login]}
		switch {
		case isDeletedUser, canWrite[login] && state == "":
			unconfirmed = append(unconfirmed, a)
		case canWrite[login]:
			approvals = append(approvals, a)
		}
	}
	// A review that may have been a valid approval never extends what is approved, but the oldest restricts a request that has no other.
	if len(approvals) == 0 && len(unconfirmed) > 0 {
		return unconfirmed[len(unconfirmed)-1:], nil
	}
	return approvals, nil
}

// readDismissals returns the state that each dismissed review had, by id. Only the issue's events record it.
func (g *github) readDismissals(ctx context.Context, number int) (map[int64]string, error) {
	type issueEvent struct {
		Dismissed *struct {
			ID    int64  `json:"review_id"`
			State string `json:"state"`
		} `json:"dismissed_review"`
	}
	events, err := list[issueEvent](ctx, g.client, fmt.Sprint(g.repo, "/issues/", number, "/events"))
	if err != nil && !errors.Is(err, errNotFound) { // a review without an event is unconfirmed, which only restricts
		return nil, err
	}
	states := map[int64]string{}
	for _, e := range events {
		if e.Dismissed != nil {
			states[e.Dismissed.ID] = e.Dismissed.State
		}
	}
	return states, nil
}

// hasWriteAccess reports whether the author of r can push. Anyone who can read a repository can approve, and
// author_association hides private members. For a user who is no collaborator GitHub answers "read" or "none", not 404.
func (g *github) hasWriteAccess(ctx context.Context, r review) (bool, error) {
	if r.Association == "OWNER" {
		return true, nil
	}
	var access struct {
		Permission string `json:"permission"`
	}
	err := g.get(ctx, g.repo+"/collaborators/"+url.PathEscape(r.User.Login)+"/permission", &access)
	switch {
	case errors.Is(err, errNotFound):
		err = fmt.Errorf("%w, or have another user with write access approve the request", err)
	case err != nil:
	case access.Permission == "admin", access.Permission == "maintain", access.Permission == "write":
		return true, nil
	case access.Permission == "triage", access.Permission == "read", access.Permission == "none":
		return false, nil
	default:
		err = fmt.Errorf("unknown permission %q; upgrade plangate", access.Permission)
	}
	return false, fmt.Errorf("the permission of approver %q: %w", r.User.Login, err)
}

// listHeads returns the request's head commits in push order, including those that a force push removed.
func (g *github) listHeads(ctx context.Context, number int) (heads []string, err error) {
	var p pull
	if err := g.get(ctx, fmt.Sprint(g.repo, "/pulls/", number), &p); err != nil {
		return nil, err
	}
	type activity struct {
		After string `json:"after"`
	}
	if p.Head.Repo.Name == p.Base.Repo.Name { // the token may have no access to a fork
		query := url.Values{"ref": {"refs/heads/" + p.Head.Ref}, "direction": {"asc"}}
		pushes, err := list[activity](ctx, g.client, g.repo+"/activity?"+query.Encode())
		if err != nil && !errors.Is(err, errNotFound) { // older servers lack the endpoint; with fewer heads an approval covers fewer plans
			return nil, fmt.Errorf("the pushes to branch %q: %w", p.Head.Ref, err)
		}
		for _, push := range pushes {
			heads = append(heads, push.After)
		}
	}
	return append(heads, p.Head.SHA), nil
}

const approvalNote = "approved this merge request"

// pushNote matches the system note of a push. The link at its end names the previous head commit.
var pushNote = regexp.MustCompile(`(?s)^added \d+ commits?\b.*[?&;]start_sha=([0-9a-f]+)[^()]*\)\s*$`)

// listSystemNotes returns the system notes, oldest first. Unlike the approvals API, a job token can read them.
func (g *gitlab) listSystemNotes(ctx context.Context, number int) ([]comment, error) {
	notes, err := g.comments(ctx, number)
	notes = slices.DeleteFunc(notes, func(note comment) bool { return !note.System })
	slices.SortFunc(notes, func(a, b comment) int { return cmp.Compare(a.ID, b.ID) })
	return notes, err
}

func (g *gitlab) listApprovalIDs(ctx context.Context, number int) (ids []int64, err error) {
	notes, err := g.listSystemNotes(ctx, number)
	for _, note := range notes {
		if note.Body == approvalNote {
			ids = append(ids, note.ID)
		}
	}
	return ids, err
}

func (g *gitlab) readApprovals(ctx context.Context, number int) (approval.History, error) {
	var m mergeRequest // read before the notes: a later push must not become the commit of an approval
	if err := g.get(ctx, g.path(number), &m); err != nil {
		return approval.History{}, err
	}
	notes, err := g.listSystemNotes(ctx, number)
	return parseSystemNotes(notes, m.Head), err
}

// parseSystemNotes returns the history that notes, oldest first, record. head is the current head commit.
func parseSystemNotes(notes []comment, head string) approval.History {
	history := approval.History{Heads: []string{head}}
	withdrawn := map[string]bool{}
	for _, note := range slices.Backward(notes) {
		switch push := pushNote.FindStringSubmatch(note.Body); {
		case push != nil:
			head = push[1]
			history.Heads = append(history.Heads, head)
		case note.Body == approvalNote:
			history.Approvals = append(history.Approvals, approval.Approval{ID: note.ID, Commit: head, Time: note.Created, Withdrawn: withdrawn[note.Author.Username]})
		case note.Body == "unapproved this merge request", note.Body == "requested changes":
			withdrawn[note.Author.Username] = true
		case strings.HasPrefix(note.Body, "reset approvals from "):
			for word := range strings.FieldsSeq(note.Body) {
				if name, ok := strings.CutPrefix(strings.TrimSuffix(word, ","), "@"); ok {
					withdrawn[name] = true
				}
			}
		}
	}
	slices.Reverse(history.Heads)
	return history
}
