package coordinator

import (
	"slices"

	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator/chats"
	"paws/internal/database"
)

// reply is a post about the turn's message.
func (t *turn) reply(text string) post {
	p := replyTo(t.Message, text)
	if p.Settles = nil; t.Errand != nil {
		p.ReplyTo = ""
	}
	return p
}

// posts addresses what a step has for the user.
func (t *turn) posts(d *agentcore.Draft) (posts []post) {
	for _, said := range d.Posts {
		if isSilence(said.Text) {
			said.Text = ""
		}
		if said.Text != "" || said.File != nil {
			p := t.reply(said.Text)
			p.File, p.Spoken = (*bridges.File)(said.File), true
			posts = append(posts, p)
		}
	}
	return posts
}

// say puts posts in the outbox. If they leave a preview unused, it gets lastWords.
func (t *turn) say(tx *database.Tx, posts []post, lastWords string) error {
	if err := t.progress.takePreview(tx, posts, lastWords); err != nil {
		return err
	}
	for _, p := range posts {
		if t.Errand != nil && t.Errand.Fresh && p.Text != "" {
			if err := chats.NoteOwnPost(tx, p.Chat, t.Errand.Label+": "+p.Text); err != nil {
				return err
			}
		}
		if err := t.post(tx, p); err != nil {
			return err
		}
	}
	return nil
}

// finish posts the turn's last word and settles its claim.
func (t *turn) finish(tx *database.Tx, d *agentcore.Draft) error {
	posts, ended := t.posts(d), d.Turn.Ended
	if t.Edit == editUndo { // no turn has run, so d.Turn is an earlier one
		return t.end(tx, posts, agentcore.Ended{Ending: agentcore.Answered}, []string{t.Message.ID}, 0)
	}
	asked := t.Errand == nil && (t.Message.Direct || t.Message.Addressed)
	spoke := t.sentFile || slices.ContainsFunc(d.Turn.Said, func(text string) bool { return !isSilence(text) })
	if ended.Ending == agentcore.Answered && asked && len(posts) == 0 && !spoke {
		posts = append(posts, t.reply("(I have nothing to add.)"))
	}
	if ended.Ending == agentcore.Answered && (len(posts) > 0 || spoke) {
		footer, err := t.footer(tx)
		if err != nil {
			return err
		}
		if note := joinTexts("\n", t.calls.standIn, footer); len(posts) > 0 {
			posts[len(posts)-1].Note = note
		} else if note != "" { // the answer has gone out through a tool
			posts = append(posts, t.reply(note))
		}
	}
	return t.end(tx, posts, ended, d.Turn.Refs, d.Seq)
}

// giveUp sets the turn aside without reading its log, which may be what keeps failing.
func (t *turn) giveUp(tx *database.Tx, reason string) error {
	return t.end(tx, nil, agentcore.Ended{Ending: agentcore.Failed, Reason: reason}, []string{t.Message.ID}, 0)
}

// end closes the turn, whose last event has the given sequence number, or 0 if it has none.
func (t *turn) end(tx *database.Tx, posts []post, ended agentcore.Ended, settles []string, seq int64) error {
	if err := t.dropQuestion(tx, nil); err != nil {
		return err
	}
	failed := ended.Ending == agentcore.Failed
	if failed && t.origin().Task == "" {
		posts = append(posts, t.reply(ended.Reason))
	}
	if len(posts) == 0 || (failed && t.origin().Task != "") {
		posts = append(posts, t.reply(""))
	}
	if last := &posts[len(posts)-1]; t.Errand == nil {
		last.Settles, last.Failed = settles, failed
	}
	lastWords := "(Done.)"
	if ended.Ending == agentcore.Stopped {
		lastWords = "(Stopped.)"
	}
	if err := t.say(tx, posts, lastWords); err != nil {
		return err
	}
	return t.settle(tx, ended, trace{t.Conversation, seq})
}

// settle ends the claim. A failed message is set aside, so that it can be tried again.
func (t *turn) settle(tx *database.Tx, ended agentcore.Ended, at trace) (err error) {
	switch {
	case ended.Ending != agentcore.Failed:
		err = t.claim.Complete(tx, at.note(string(ended.Ending)))
	case t.origin().Task != "": // the task's history has the failure, and its next run is the retry
		err = t.claim.Complete(tx, at.note("failed: "+ended.Reason))
	default:
		err = t.claim.SetAside(tx, at.note(ended.Reason))
	}
	if err != nil {
		return err
	}
	return t.errandEnded(tx, t.Errand, ended)
}
