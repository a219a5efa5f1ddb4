package coordinator

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"paws/agentcore"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/llm"
)

// RemoteStatus says what a remote conversation is doing.
type RemoteStatus string

// The statuses of a remote conversation.
const (
	RemoteIdle     RemoteStatus = "idle"
	RemoteRunning  RemoteStatus = "running"
	RemotePaused   RemoteStatus = "paused"
	RemoteWaiting  RemoteStatus = "waiting_for_confirmation"
	RemoteFinished RemoteStatus = "finished"
	RemoteFailed   RemoteStatus = "error"
)

func (s RemoteStatus) busy() bool { return s == RemoteRunning || s == RemoteWaiting }

// position is the stored facts that a status follows from. No status is stored, so none can go stale in a crash.
type position struct {
	brake             string
	busy, interrupted bool // of its lane
	asking            bool
	empty             bool
	ending            agentcore.Ending // empty while a turn is open
}

func (r Remote) position(db database.Reader) (at position, err error) {
	settings, err := chats.ReadSettings(db, r.chat().Room())
	if err != nil {
		return at, err
	}
	head, busy, err := r.link.intake.Head(db, r.chat().Key())
	if err != nil {
		return at, err
	}
	at = position{brake: settings[settingBrake], busy: busy, interrupted: head.Interrupted}
	if busy {
		asked, err := chats.ApprovalOf(db, RemotePlatform+":"+head.Key)
		at.asking = asked != nil && asked.Decider == "" && !head.Interrupted
		return at, err
	}
	last, found, err := chats.LastEvent(db, r.Conversation, agentcore.Message{}, agentcore.Ended{})
	ended, _ := last.Body.(agentcore.Ended)
	at.empty, at.ending = !found, ended.Ending
	return at, err
}

func (r Remote) status(db database.Reader) (RemoteStatus, error) {
	switch at, err := r.position(db); {
	case err != nil:
		return "", err
	case at.asking:
		return RemoteWaiting, nil
	case at.busy && at.brake != brakeHeld:
		return RemoteRunning, nil
	case at.ending == agentcore.Answered:
		return RemoteFinished, nil
	case at.ending == agentcore.Failed:
		return RemoteFailed, nil
	case at.brake == brakePaused || at.ending == agentcore.Stopped:
		return RemotePaused, nil
	}
	return RemoteIdle, nil
}

// RemoteState describes a remote conversation.
type RemoteState struct {
	Status    RemoteStatus
	Options   RemoteOptions
	Profile   llm.Profile // the one that its next call is meant for
	Workspace string
	// Question is set while it waits for a confirmation.
	Question         *agentcore.Approval
	Created, Updated time.Time
}

// State returns how the conversation stands. All the events that led to it are in the log by then.
func (r Remote) State() (s RemoteState, err error) {
	c, room := r.link.Coordinator, r.chat().Room()
	if s.Status, err = r.status(c.DB); err != nil {
		return s, err
	}
	settings, err := chats.ReadSettings(c.DB, room)
	if err != nil {
		return s, err
	}
	s.Options, s.Profile, s.Workspace = remoteOptions(settings), c.Models.chosen(room, settings), Workspace(c.Workspaces, room)
	if route, denied := c.Models.route(s.Profile, need{}, remoteOrigin(r)); denied == nil {
		s.Profile = route[0]
	}
	if s.Created, s.Updated, err = chats.Times(c.DB, r.Conversation); err != nil || s.Status != RemoteWaiting {
		return s, err
	}
	last, _, err := chats.LastEvent(c.DB, r.Conversation, agentcore.Asked{}, agentcore.Decided{})
	if asked, ok := last.Body.(agentcore.Asked); ok {
		s.Question = &asked.Approval
	}
	return s, err
}

func remoteOrigin(r Remote) (o Origin) {
	o.Message.Chat, o.Person.Accounts = r.chat(), []string{RemoteAccount}
	return o
}

// A sender's own line of this form has been defused, so the last match is the real header.
var promptHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\A(?:.*\n)?\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d [^\n]*\]\n(?:\[file [^\n]*\]\n)*`)
})

// SplitPrompt divides the text of a direct message's event into the context that was put before it, and the sender's words.
func SplitPrompt(text string) (context, words string) {
	context = promptHeader().FindString(text)
	lines := strings.SplitAfter(text[len(context):], "\n")
	for i, line := range lines {
		if before, after, found := strings.Cut(line, `\[`); found && defuse(before+"["+after) == line {
			lines[i] = before + "[" + after
		}
	}
	return context, strings.Join(lines, "")
}
