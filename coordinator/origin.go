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
	// Task is set if a scheduled task began the turn, and names it.
	Task string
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

func (t *turn) origin() Origin { return Origin{Message: t.Message, Person: t.person} }
