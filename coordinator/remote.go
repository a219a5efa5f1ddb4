package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
)

// Remote conversations are chats of their own platform, and all have the one principal.
const (
	RemotePlatform = "api"
	RemoteAccount  = RemotePlatform + ":" + remoteSender
	remoteSender   = "client"
)

// Why a remote conversation refuses a call.
var (
	ErrNoConversation = errors.New("there is no such conversation")
	ErrRunning        = errors.New("the conversation is already running")
	ErrWaiting        = errors.New("the conversation is waiting for a confirmation, which a run does not give")
	ErrNotWaiting     = errors.New("no such action is waiting for a confirmation; it may have been decided, or have expired")
	ErrBacklog        = errors.New("too many messages are waiting; try again later")
)

// The settings of a remote conversation's room.
const (
	settingBrake    chats.Setting = "brake"
	settingConfirm  chats.Setting = "confirm"
	settingMaxSteps chats.Setting = "max_steps"
)

// While the brake has one of these values, a turn stores its message or ends its step, and
// then leaves the lane. Its state stays paused in the log, for a later turn to take up.
const (
	brakeHeld   = "held" // it has not been told to run
	brakePaused = "paused"
)

// Remote is a conversation that a program drives. Unlike a chat, it can hold a message
// without answering, and be paused. It takes no chat commands. Its methods need a
// RemoteBridge among the bridges, and return once their change is committed.
type Remote struct {
	ID           string
	Conversation int64
	link         *link
}

// RemoteOptions are a remote conversation's choices. Each may be zero.
type RemoteOptions struct {
	Profile string
	// Confirm and MaxSteps can tighten the agent's own, and never loosen them.
	Confirm  agentcore.Confirm
	MaxSteps int
}

// Tighten applies the options to an agent.
func (o RemoteOptions) Tighten(a *agentcore.Agent) {
	if o.Confirm == agentcore.ConfirmAlways || (o.Confirm == agentcore.ConfirmRisky && a.Policy.Confirm == agentcore.ConfirmNever) {
		a.Policy.Confirm = o.Confirm
	}
	if o.MaxSteps > 0 {
		a.MaxSteps = min(o.MaxSteps, cmp.Or(a.MaxSteps, agentcore.DefaultMaxSteps))
	}
}

func remoteOptions(s chats.Settings) RemoteOptions {
	steps, _ := strconv.Atoi(s[settingMaxSteps]) // 0 if it is not set
	return RemoteOptions{Profile: s[chats.Profile], Confirm: agentcore.Confirm(s[settingConfirm]), MaxSteps: steps}
}

// RemoteMessage is what a program says.
type RemoteMessage struct {
	// ID, if set, makes a repeat harmless.
	ID   string
	Text string
	// Files are in the spool, and have their paths as Ref.
	Files []bridges.Attachment
	// Run starts a run. A run that is under way takes the message in either case.
	Run bool
}

func (r Remote) chat() bridges.Chat { return bridges.Chat{Platform: RemotePlatform, ID: r.ID} }

// Remote returns the remote conversation with the given id.
func (c *Coordinator) Remote(id string) (Remote, error) { return c.remote(c.DB, id) }

func (c *Coordinator) remote(db database.Reader, id string) (r Remote, err error) {
	r.ID = id
	if r.link, err = c.link(RemotePlatform); err != nil {
		return r, err
	}
	if r.Conversation, err = chats.Current(db, r.chat()); err == nil && r.Conversation == 0 {
		err = ErrNoConversation
	}
	return r, err
}

// CreateRemote makes a remote conversation, with its first message if there is one.
// If the id is in use, it changes nothing and returns that conversation.
func (c *Coordinator) CreateRemote(ctx context.Context, id string, o RemoteOptions, first *RemoteMessage) (r Remote, fresh bool, err error) {
	err = c.DB.Write(ctx, func(tx *database.Tx) (err error) {
		r, err = c.remote(tx, id)
		if fresh = errors.Is(err, ErrNoConversation); !fresh {
			return err
		}
		if r.Conversation, err = chats.Restart(tx, r.chat()); err != nil {
			return err
		}
		for name, value := range (chats.Settings{
			chats.Profile: o.Profile, settingConfirm: string(o.Confirm), settingMaxSteps: strconv.Itoa(o.MaxSteps),
		}) {
			if err := r.set(tx, name, value); err != nil {
				return err
			}
		}
		if first == nil {
			return nil
		}
		return r.send(tx, *first, RemoteIdle)
	})
	return r, fresh, err
}

func (r Remote) set(tx *database.Tx, name chats.Setting, value string) error {
	return chats.Set(tx, r.chat().Room(), name, value)
}

// change commits what f does to the conversation, and tells its followers.
func (r Remote) change(ctx context.Context, f func(*database.Tx, RemoteStatus) error) error {
	return r.link.DB.Write(ctx, func(tx *database.Tx) error {
		status, err := r.status(tx)
		if err != nil {
			return err
		}
		r.link.tellFollowers(tx, r.chat())
		return f(tx, status)
	})
}

// Send adds a message.
func (r Remote) Send(ctx context.Context, m RemoteMessage) error {
	return r.change(ctx, func(tx *database.Tx, status RemoteStatus) error { return r.send(tx, m, status) })
}

func (r Remote) send(tx *database.Tx, m RemoteMessage, status RemoteStatus) (err error) {
	q := r.request(tx, m)
	if known, err := r.link.intake.Knows(tx, messageKey(q.Message)); known || err != nil {
		return err
	}
	switch {
	case m.Run:
		err = r.set(tx, settingBrake, "")
	case !status.busy() && status != RemotePaused:
		err = r.set(tx, settingBrake, brakeHeld)
	}
	if err != nil {
		return err
	}
	return r.enqueue(tx, q)
}

func (r Remote) request(tx *database.Tx, m RemoteMessage) request {
	return request{Conversation: r.Conversation, Message: r.link.clean(bridges.Message{
		Chat: r.chat(), ID: cmp.Or(m.ID, rand.Text()), Sender: bridges.Sender{ID: remoteSender},
		Sent: tx.Now(), Direct: true, Text: m.Text, Attachments: m.Files,
	})}
}

// CheckBacklog returns ErrBacklog if a person has as many unanswered messages as the limit.
func CheckBacklog(r database.Reader, person string, limit int) error {
	if backlog, _, err := lanes.Backlog(r, person); backlog >= limit || err != nil {
		return cmp.Or(err, ErrBacklog)
	}
	return nil
}

func (r Remote) enqueue(tx *database.Tx, q request) error {
	if err := CheckBacklog(tx, RemoteAccount, MaxBacklog); err != nil {
		return err
	}
	payload, err := q.encode()
	if err == nil {
		_, err = r.link.intake.Enqueue(tx, lanes.Work{Lane: r.chat().Key(), Key: messageKey(q.Message), Sender: RemoteAccount, Payload: payload})
	}
	return err
}

// Run answers what has been stored, or goes on after a pause, an interrupt or a failure.
// With nothing to answer it does nothing. It never confirms an action.
func (r Remote) Run(ctx context.Context) error {
	return r.change(ctx, func(tx *database.Tx, status RemoteStatus) error {
		at, err := r.position(tx)
		switch {
		case err != nil:
			return err
		case status == RemoteWaiting:
			return ErrWaiting
		case status == RemoteRunning && (at.brake == "" || at.interrupted):
			return ErrRunning
		}
		if err := r.set(tx, settingBrake, ""); err != nil || at.busy || at.empty || status == RemoteFinished {
			return err
		}
		q := r.request(tx, RemoteMessage{Text: "Continue."})
		q.Resume = true
		return r.enqueue(tx, q)
	})
}

// Pause has the conversation stop once its step has ended.
func (r Remote) Pause(ctx context.Context) error {
	return r.change(ctx, func(tx *database.Tx, _ RemoteStatus) error { return r.set(tx, settingBrake, brakePaused) })
}

// Interrupt is Pause that cancels the step, and closes the actions that are open.
func (r Remote) Interrupt(ctx context.Context) error {
	return r.change(ctx, func(tx *database.Tx, _ RemoteStatus) error {
		if _, err := r.link.intake.Interrupt(tx, r.chat().Key(), ""); err != nil {
			return err
		}
		tx.Publish(stopTopic, strconv.FormatInt(r.Conversation, 10))
		return r.set(tx, settingBrake, brakePaused)
	})
}

// SetConfirm changes RemoteOptions.Confirm, from the next step on.
func (r Remote) SetConfirm(ctx context.Context, confirm agentcore.Confirm) error {
	return r.change(ctx, func(tx *database.Tx, _ RemoteStatus) error { return r.set(tx, settingConfirm, string(confirm)) })
}

// Decide answers the question that is waiting; id, if set, must be that question's.
// After a refusal the conversation is idle until the next run.
func (r Remote) Decide(ctx context.Context, id string, approved bool, reason string) error {
	return r.change(ctx, func(tx *database.Tx, _ RemoteStatus) error {
		open, err := chats.Undecided(tx, r.chat().Key(), "")
		if err != nil || len(open) == 0 || (id != "" && id != open[0].ID) {
			return cmp.Or(err, ErrNotWaiting)
		}
		brake := brakeHeld
		if approved {
			brake = ""
		}
		reason := chats.Shorten(r.link.clean(bridges.Message{Text: reason}).Text, maxQuote)
		if err := chats.Decide(tx, open[0].ID, RemoteAccount, approved, reason); err != nil {
			return err
		}
		if err := r.set(tx, settingBrake, brake); err != nil {
			return err
		}
		return r.link.intake.Hasten(tx, open[0].Lane)
	})
}
