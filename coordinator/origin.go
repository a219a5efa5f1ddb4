package coordinator

import (
	"context"

	"paws/bridges"
	"paws/coordinator/people"
)

// Origin says whose turn it is, and where it runs.
type Origin struct {
	// Message is the one that began the turn.
	Message bridges.Message
	Person  people.Person
	// Unattended is set for an errand, and Task if that is a run of a scheduled task.
	Unattended bool
	Task       string
	// Workspace is the room's folder. It may not exist yet.
	Workspace string
	// Remote is zero unless the turn is in a remote conversation.
	Remote RemoteOptions
}

type turnKey struct{}

// OriginOf returns the origin of the turn whose tool was given ctx.
func OriginOf(ctx context.Context) (Origin, bool) {
	t, ok := ctx.Value(turnKey{}).(*turn)
	if !ok {
		return Origin{}, false
	}
	return t.origin(), true
}

func (t *turn) origin() Origin {
	o := Origin{Message: t.Message, Person: t.person, Workspace: t.env.Workspace}
	if t.platform == RemotePlatform {
		o.Remote = remoteOptions(t.settings)
	}
	if t.Errand != nil {
		o.Unattended, o.Task = true, t.Errand.Task
	}
	return o
}
