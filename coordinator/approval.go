package coordinator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator/chats"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
)

const (
	defaultPatience = 15 * time.Minute
	// clockSlack allows for a platform's clock, when a decision must be younger than its question.
	clockSlack = 10 * time.Second
	idLength   = 8
)

// Approvals says who decides on risky actions, and how long a turn waits for that.
type Approvals struct {
	// Approvers are accounts that may decide besides the owners. If there are none,
	// a member may decide on the actions of their own turns.
	Approvers []string
	Patience  time.Duration // 0 means 15 minutes
}

func (a Approvals) mayDecide(p people.Person, principal string) bool {
	switch {
	case p.Role < people.Member:
		return false
	case p.Role == people.Owner:
		return true
	case len(a.Approvers) == 0:
		return p.ID == principal
	}
	return slices.ContainsFunc(p.Accounts, func(account string) bool { return slices.Contains(a.Approvers, account) })
}

func decisionButtons(id string) []bridges.Button {
	return []bridges.Button{{Label: "Approve", Command: "/approve " + id}, {Label: "Deny", Command: "/deny " + id}}
}

// await gives the turn's claim back until its question is decided or expires, so that waiting holds no worker.
func (t *turn) await(tx *database.Tx, q agentcore.Approval, posts []post) error {
	if t.asked != nil && t.asked.ID == q.ID { // it was woken, but not by a decision
		return t.claim.Postpone(tx, "waiting for approval", t.asked.Expires.Sub(tx.Now()))
	}
	patience := cmp.Or(t.Approvals.Patience, defaultPatience)
	if err := chats.Ask(tx, chats.Approval{
		ID: q.ID, Turn: t.id(), Platform: t.platform, Chat: t.Message.Chat.Key(), Lane: t.claim.Lane,
		Principal: t.person.ID, Asked: tx.Now(), Expires: tx.Now().Add(patience),
	}); err != nil {
		return err
	}
	question := t.reply(fmt.Sprintf("`%s` needs approval, because %s:\n\n```\n%s\n```\nAnswer `!approve %s` or `!deny %[4]s` within %s.",
		q.Tool, q.Reason, q.Action, q.ID, english.Plural(int(patience.Minutes()), "minute", "")))
	question.Buttons = decisionButtons(q.ID)
	if !t.Approvals.mayDecide(t.person, t.person.ID) {
		if err := t.tellDeciders(tx, fmt.Sprintf("For `%s` in `%s`: %s", t.person.ID, t.Message.Chat.Key(), question.Text)); err != nil {
			return err
		}
		question.Text += " Only an owner or an approver can."
	}
	if err := t.say(tx, append(posts, question), ""); err != nil {
		return err
	}
	return t.claim.Postpone(tx, "waiting for approval", patience)
}

// tellDeciders posts a question to the owners and the approvers, who may not be in its chat.
func (c *Coordinator) tellDeciders(tx *database.Tx, text string) error {
	var members []string
	for _, account := range c.Approvals.Approvers {
		person, err := c.People.Lookup(tx, account, bridges.Chat{}, nil)
		if err != nil {
			return err
		}
		if person.Role == people.Member { // an owner is alerted, and anyone else may not decide
			members = append(members, account)
		}
	}
	if err := c.tellAccounts(tx, members, "", text); err != nil {
		return err
	}
	return c.Alert(tx, "", text)
}

// takeDecision puts the decision on a waiting turn's question into its draft, if there is one by now.
func (t *turn) takeDecision(d *agentcore.Draft) {
	a := t.asked
	if d.Status != agentcore.StatusWaiting || a == nil || (a.Decider == "" && a.Expires.After(t.claim.Claimed)) {
		return
	}
	if d.Decide(a.ID, a.Approved, a.Decider, a.Reason) == nil && a.Decider == "" {
		d.Posts = append(d.Posts, agentcore.Post{Text: "The request `" + a.ID + "` has expired, so I did not run it."})
	}
}

// dropQuestion forgets the turn's question, once its state no longer waits on it.
func (t *turn) dropQuestion(tx *database.Tx, waiting *agentcore.Approval) error {
	if t.asked == nil || (waiting != nil && waiting.ID == t.asked.ID) {
		return nil
	}
	tx.OnCommit(func() { t.asked = nil })
	return chats.ForgetApproval(tx, t.id())
}

// decide returns /approve or /deny.
func (c *Coordinator) decide(approved bool) func(*database.Tx, commands.Request) (commands.Reply, error) {
	return func(tx *database.Tx, r commands.Request) (commands.Reply, error) {
		id, reason := r.Args, ""
		if i := strings.IndexFunc(id, unicode.IsSpace); i >= 0 {
			id, reason = id[:i], strings.TrimSpace(id[i:])
		}
		id = strings.ToLower(strings.Trim(id, "`.,:!"))
		open, err := chats.Undecided(tx, r.Message.Chat.Key(), id)
		// A refusal may go straight on to its reason. An approval never guesses.
		if err == nil && len(open) == 0 && !approved && (len(id) != idLength || reason != "") {
			id, reason = "", r.Args
			open, err = chats.Undecided(tx, r.Message.Chat.Key(), "")
		}
		switch {
		case err != nil:
			return commands.Reply{}, err
		case len(open) == 0 && id != "":
			return commands.Say("No such request is waiting. It may have been decided, or have expired.")
		case len(open) == 0:
			return commands.Say("Nothing is waiting for approval here.")
		case !c.Approvals.mayDecide(r.Person, open[0].Principal):
			return commands.Say("You may not decide on that request. It is still waiting.")
		case id == "" && (len(open) > 1 || r.Message.Sent.Before(open[0].Asked.Add(-clockSlack))):
			return commands.Say("Say which request you mean, as in `!approve %s`.", open[0].ID)
		}
		l, err := c.link(open[0].Platform)
		if err != nil {
			return commands.Reply{}, err
		}
		if err := chats.Decide(tx, open[0].ID, r.Person.ID, approved, chats.Shorten(reason, maxQuote)); err != nil {
			return commands.Reply{}, err
		}
		c.Log.Info("approval decided", "id", open[0].ID, "approved", approved, "by", r.Person.ID)
		reply := commands.Reply{Text: "Denied."}
		if approved {
			reply.Text = "Approved."
		}
		return reply, l.intake.Hasten(tx, open[0].Lane)
	}
}

// mentionQuestion tells a sender whose message waits behind an open question why it does.
func (l *link) mentionQuestion(tx *database.Tx, m bridges.Message) error {
	open, err := chats.Undecided(tx, m.Chat.Key(), "")
	i := slices.IndexFunc(open, func(a chats.Approval) bool { return a.Lane == m.Chat.Key() })
	if i < 0 {
		return err
	}
	notice := replyTo(m, fmt.Sprintf("I will read that once the open request is decided. Only `!approve %s` or `!deny %[1]s` does that.", open[i].ID))
	notice.Settles, notice.Buttons = nil, decisionButtons(open[i].ID)
	if _, live := l.bridge.(bridges.Live); !live { // a session waits to hear of each line
		notice.Once = open[i].ID + m.Sender.ID
	}
	return l.post(tx, notice)
}
