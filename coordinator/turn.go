package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"paws/accounting"
	"paws/agentcore"
	"paws/coordinator/chats"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/lanes"
	"paws/llm"
)

// maxJoin bounds the text that joins a turn at one step. The rest waits for a later one.
const maxJoin = MaxMessage

// turn is one attempt to answer the head of a lane.
type turn struct {
	*link
	claim *lanes.Claim
	request
	person   people.Person
	agent    *agentcore.Agent
	settings chats.Settings // the room's, as of the last step
	env      agentcore.Env
	calls    meter
	inputs   inputs
	progress progress

	// These follow the commits.
	state    agentcore.State
	opened   bool            // state is set
	released bool            // the claim is settled or given back
	asked    *chats.Approval // what an earlier attempt has asked
	sentFile bool
	joiner   *request // the next message to join, if it must be fetched first
	joined   int      // the bytes that have joined this step before it
}

// beginTurn is the intake's handler. If the turn needs nothing fetched, its first
// events and its reservation share the commit that claims it.
func (l *link) beginTurn(tx *database.Tx, claim *lanes.Claim) (_ lanes.Job, err error) {
	t := &turn{link: l, claim: claim}
	if t.request, err = decodeRequest(claim.Item); err != nil {
		return nil, err
	}
	if t.Errand != nil {
		t.person, err = l.People.Lookup(tx, t.Errand.Person, t.Errand.Chat, t.Errand.Roles)
	} else {
		t.person, err = l.People.Identify(tx, t.Message)
	}
	if err != nil {
		return nil, err
	}
	t.calls.turn, t.inputs.turn, t.progress.turn = t, t, t
	if claim.Attempts > 1 || claim.Note != "" { // it has been claimed before
		if t.progress.preview, err = chats.Preview(tx, t.id()); err != nil {
			return nil, err
		}
		if t.asked, err = chats.ApprovalOf(tx, t.id()); err != nil {
			return nil, err
		}
	}
	if !claim.Doubt.IsZero() {
		if err := l.Ledger.Abandon(tx, t.id()); err != nil {
			return nil, err
		}
	}
	switch {
	case claim.Spent():
		reason := fmt.Sprintf(
			"I could not finish your message in %d attempts, so I have set it aside. Try asking differently; the log has the cause.", claim.Attempts-1)
		if err := t.logFailure(tx, reason); err != nil {
			return nil, err
		}
		return nil, t.giveUp(tx, reason)
	case t.person.Role == people.Stranger:
		if t.Errand != nil {
			return nil, t.giveUp(tx, "The person that it runs for is no longer allowed in this chat.")
		}
		if err := t.dropQuestion(tx, nil); err != nil {
			return nil, err
		}
		return nil, claim.Complete(tx, "ignored: the sender is no longer allowed")
	}
	t.env = agentcore.Env{
		Conversation: t.Conversation, Workspace: Workspace(l.Workspaces, t.Message.Chat.Room()),
		Person: t.person.ID, Chat: t.Message.Chat.Room(), Owner: t.person.Role == people.Owner, Private: t.Message.Direct,
	}
	if t.settings, err = chats.ReadSettings(tx, t.env.Chat); err != nil {
		return nil, err
	}
	t.makeAgent()
	state, kept, err := l.events.Kept(tx, t.Conversation)
	if err != nil || !kept || t.inputs.needsFetch(t.request) {
		return t.run, err
	}
	return t.run, t.commit(tx, t.open(context.Background(), tx, state))
}

// turnID names the turn of an intake's item, as in the ledger.
func turnID(platform, key string) string { return platform + ":" + key }

func (t *turn) id() string { return turnID(t.platform, t.claim.Key) }

// begun reports whether an earlier attempt at this turn has left its message in the log.
func (t *turn) begun(s agentcore.State) bool {
	return s.Status != agentcore.StatusIdle && (s.Turn.Refs[0] == t.Message.ID || (t.remote() && t.carriesOn(s)))
}

// open starts the turn, or takes it up where an earlier attempt left it.
func (t *turn) open(ctx context.Context, r database.Reader, s agentcore.State) *agentcore.Draft {
	d := &agentcore.Draft{State: s}
	if !t.begun(s) {
		if !t.remote() { // there the message joins the turn that was paused
			d.End(agentcore.Failed, "Set aside.") // a turn that was given up on, if there is one
		}
		t.start(r, d)
	}
	if t.claim.Interrupted {
		d.End(agentcore.Stopped, "")
	}
	t.takeDecision(d)
	if d.Status != agentcore.StatusPaused || !t.braked() {
		t.agent.Resume(ctx, d, t.env)
	}
	return d
}

// start puts the turn's request to an idle conversation.
func (t *turn) start(r database.Reader, d *agentcore.Draft) {
	switch t.Edit {
	case editCondense:
		_ = d.Condense(t.Message.ID) // it fails only during a turn
	case editUndo:
		text := "I have taken the last exchange out of my context. What its tools did stays done, and what it cost stays counted."
		if t.claim.Interrupted || d.Undo() != nil {
			text = "I have taken nothing back."
		}
		d.Posts = append(d.Posts, agentcore.Post{Text: text})
	default:
		if problems, blank := t.inputs.add(r, t.request, d); blank {
			d.End(agentcore.Failed, problems)
		} else if problems != "" {
			d.Posts = append(d.Posts, agentcore.Post{Text: problems})
		}
	}
}

// makeAgent gives the turn the agent that suits its settings.
func (t *turn) makeAgent() {
	t.agent = t.Agent(t.origin())
	t.fitContext()
}

// readSettings brings the room's choices, and so the size of the context, up to date.
func (t *turn) readSettings(r database.Reader) (err error) {
	t.settings, err = chats.ReadSettings(r, t.env.Chat)
	t.fitContext()
	return err
}

func (t *turn) fitContext() {
	if b, _ := t.calls.plan(need{purpose: t.purpose()}); b != nil {
		t.agent.ContextWindow = int64(b.route[0].ContextWindow)
	}
}

func (t *turn) run(ctx context.Context) error {
	ctx = context.WithValue(ctx, turnKey{}, t)
	if t.Errand != nil && t.Errand.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, t.Errand.Timeout, errTimeout)
		defer cancel()
	}
	defer t.progress.show(ctx)()
	for !t.released {
		d, failed := t.next(ctx)
		if d == nil {
			return failed
		}
		switch cause := context.Cause(ctx); {
		case errors.Is(cause, lanes.ErrFenced):
			return cause
		case errors.Is(cause, lanes.ErrInterrupted) && d.Status == agentcore.StatusIdle: // too late: the log has the answer
		case errors.Is(cause, lanes.ErrInterrupted):
			d.Posts = nil // the user has been told that it stopped
			d.End(agentcore.Stopped, "")
		case errors.Is(cause, errTimeout):
			d.End(agentcore.Failed, fmt.Sprintf("It did not finish within its limit of %s.", t.Errand.Timeout))
		case cause != nil:
			d.Pause()
		case failed != nil:
			d.End(agentcore.Failed, t.calls.explain(failed))
		}
		if err := t.progress.still(func() error {
			return t.DB.Insist(ctx, func(tx *database.Tx) error { return t.commit(tx, d) })
		}); err != nil {
			return err
		}
	}
	return nil
}

// next does the turn's next slow thing. It returns no draft if the attempt cannot go on.
func (t *turn) next(ctx context.Context) (*agentcore.Draft, error) {
	d := &agentcore.Draft{State: t.state}
	switch {
	case !t.opened:
		state, kept, err := t.events.Kept(t.DB, t.Conversation)
		if err == nil && !kept {
			state, err = chats.Load(t.DB, t.Conversation)
		}
		if err != nil {
			return nil, err
		}
		if !t.begun(state) && !t.claim.Interrupted {
			t.inputs.fetch(ctx, t.request)
		}
		if errors.Is(context.Cause(ctx), lanes.ErrShutdown) { // what was to be fetched would be missing for good
			return nil, t.calls.fenced(ctx, func(tx *database.Tx) (refusal, error) { return "", t.postpone(tx) })
		}
		return t.open(ctx, t.DB, state), nil
	case t.joiner != nil:
		t.inputs.fetch(ctx, *t.joiner)
		return d, nil
	}
	if err := t.confirm(ctx); ctx.Err() != nil && err != nil {
		return d, err // run ends or pauses the turn, as the context's cause says
	} else if err != nil {
		return nil, err
	}
	return d, t.agent.Step(ctx, d, t.env, &t.calls)
}

// commit writes a step: its events, its usage and its posts, and then either the turn's
// end or the reservation for the next model call. It changes t only once tx commits.
func (t *turn) commit(tx *database.Tx, step *agentcore.Draft) (err error) {
	d := &agentcore.Draft{State: step.State, Events: slices.Clip(step.Events), Posts: slices.Clip(step.Posts)}
	var joiner *request
	if err := t.steer(tx, d); err != nil {
		return err
	}
	if d.NeedsModel() && t.opened {
		if err := t.readSettings(tx); err != nil {
			return err
		}
	}
	if d.NeedsModel() {
		if joiner, err = t.join(tx, d); err != nil {
			return err
		}
	}
	if err := t.calls.settle(tx); err != nil {
		return err
	}
	if d.NeedsModel() && joiner == nil {
		if err := t.reserveAhead(tx, d); err != nil {
			return err
		}
	}
	if err := t.events.Append(tx, t.Conversation, d); err != nil {
		return err
	}
	tx.OnCommit(func() {
		t.state, t.opened, t.joiner, t.released = d.State, true, joiner, d.Status != agentcore.StatusRunning
		t.sentFile = t.sentFile || slices.ContainsFunc(d.Posts, func(p agentcore.Post) bool { return p.File != nil })
	})
	if d.Status == agentcore.StatusIdle {
		return t.finish(tx, d)
	}
	if err := t.dropQuestion(tx, d.Approval); err != nil {
		return err
	}
	if d.Status == agentcore.StatusWaiting {
		return t.await(tx, *d.Approval, t.posts(d))
	}
	if err := t.say(tx, t.posts(d), ""); err != nil {
		return err
	}
	if d.Status == agentcore.StatusPaused && t.braked() {
		return t.claim.Complete(tx, "left for a later run")
	}
	if d.Status == agentcore.StatusPaused {
		return t.postpone(tx)
	}
	return t.claim.Renew(tx)
}

// reserveAhead books the draft's next model call, or ends the turn if that is refused.
func (t *turn) reserveAhead(tx *database.Tx, d *agentcore.Draft) (err error) {
	b, refused := t.calls.plan(t.needOf(&d.State, t.agent.WillCondense(&d.State)))
	if b != nil {
		refused, err = t.calls.reserve(tx, *b)
	}
	if refused != "" {
		d.End(agentcore.Failed, string(refused))
	}
	return err
}

func (t *turn) purpose() accounting.Purpose {
	if t.origin().Task != "" {
		return accounting.PurposeTask
	}
	return accounting.PurposeTurn
}

// needOf describes a state's next model call.
func (t *turn) needOf(s *agentcore.State, summary bool) need {
	n := need{purpose: t.purpose(), tokens: t.agent.InputTokens(s)}
	if summary {
		return need{purpose: accounting.PurposeSummary, tokens: n.tokens}
	}
	for _, m := range slices.Backward(s.Messages) {
		if m.Role == llm.Assistant && len(m.Calls) == 0 { // the last turn's answer
			break
		}
		n.images = n.images || hasImages(m)
	}
	return n
}

func (t *turn) postpone(tx *database.Tx) error {
	return t.claim.Postpone(tx, "paused by a shutdown", 0)
}

// join adds the principal's further messages to the draft. If it stops at one that
// must be fetched first, it returns that one.
func (t *turn) join(tx *database.Tx, d *agentcore.Draft) (unfetched *request, err error) {
	size := 0
	if t.joiner != nil { // the step goes on gathering where its last commit stopped
		size = t.joined
	}
	err = t.claim.Join(tx, joinedNote+t.claim.Key, func(item lanes.Item) (bool, error) {
		r, err := decodeRequest(item)
		if size += len(r.Message.Text); err != nil || r.Conversation != t.Conversation || !r.chat() || !t.chat() || size > maxJoin {
			return false, nil //nolint:nilerr // an unreadable item fails in its own turn, not in this one
		}
		if t.cannotFetch(r) {
			return false, nil
		}
		if t.inputs.needsFetch(r) {
			before := size - len(r.Message.Text)
			tx.OnCommit(func() { t.joined = before })
			unfetched = &r
			return false, nil
		}
		if problems, _ := t.inputs.add(tx, r, d); problems != "" {
			d.Posts = append(d.Posts, agentcore.Post{Text: problems})
		}
		return true, nil
	})
	return unfetched, err
}

const joinedNote = "joined the turn of "
