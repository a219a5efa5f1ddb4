package coordinator

import (
	"slices"

	"paws/agentcore"
	"paws/coordinator/chats"
	"paws/internal/database"
)

func (t *turn) remote() bool { return t.platform == RemotePlatform && t.Errand == nil }

// braked reports whether the turn is to leave its lane when it is paused, and not to go on.
func (t *turn) braked() bool { return t.remote() && t.settings[settingBrake] != "" }

// carriesOn reports whether a remote turn has nothing to add to the turn that is open in the log.
func (t *turn) carriesOn(s agentcore.State) bool {
	return t.Resume || slices.Contains(s.Turn.Refs, t.Message.ID)
}

// steer brings what a remote conversation's driver has asked for into a step's commit.
func (t *turn) steer(tx *database.Tx, d *agentcore.Draft) error {
	if !t.remote() {
		return nil
	}
	before := remoteOptions(t.settings)
	if err := t.readSettings(tx); err != nil {
		return err
	}
	if remoteOptions(t.settings) != before {
		t.makeAgent()
	}
	if t.braked() {
		d.Pause()
	}
	t.tellFollowers(tx, t.Message.Chat)
	return nil
}

// logFailure ends a remote turn that is given up on in its log too, as that is all that its driver reads.
func (t *turn) logFailure(tx *database.Tx, reason string) error {
	if !t.remote() {
		return nil
	}
	t.tellFollowers(tx, t.Message.Chat)
	failed, err := tx.Try(func(tx *database.Tx) error {
		state, err := chats.Load(tx, t.Conversation)
		if err != nil {
			return err
		}
		d := &agentcore.Draft{State: state}
		if !t.begun(state) {
			d.Add(agentcore.Message{Ref: t.Message.ID, Text: prompt(t.request, t.person)})
		}
		d.End(agentcore.Failed, reason)
		return t.events.Append(tx, t.Conversation, d)
	})
	if failed != nil {
		t.Log.Error("cannot record a failure in its conversation", "turn", t.id(), "error", failed)
	}
	return err
}
