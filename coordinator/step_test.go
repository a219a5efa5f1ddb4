package coordinator_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"paws/coordinator"
	"paws/llm"
)

// naming is a platform that must be asked for the name of each sender in a group.
type naming struct{ *platform }

func (naming) Name(_ context.Context, id string) (string, error) { return id, nil }

func TestWhatJoinsOneStepIsBoundedThoughEachMessageIsFetched(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.adjust = func(o *coordinator.Options) {
			o.Bridges["test"], o.Models.Profiles[0].ContextWindow = naming{w.platform}, 1<<20
		}
		w.start()
		w.model.will(text("ok"), text("ok"))
		w.sayInGroup("olga", "@first")
		for range 10 {
			w.sayInGroup("olga", "@"+strings.Repeat("x", coordinator.MaxMessage/2))
		}
		w.wait(time.Minute + time.Second)
		if size := len(w.model.prompt()); size > 2*coordinator.MaxMessage {
			w.Fatalf("one step took in %d bytes", size)
		}
	})
}

// unstoppable has its answer ready just as the turn is stopped.
type unstoppable struct{}

func (unstoppable) Complete(ctx context.Context, _ llm.Request) (llm.Response, error) {
	<-ctx.Done()
	return llm.Response{Message: llm.Message{Role: llm.Assistant, Text: "just in time"}}, nil
}

func TestAnAnswerThatCrossesAStopIsNotReplacedByAFalseOne(t *testing.T) {
	scenario(t, func(w *world) {
		w.adjust = func(o *coordinator.Options) { o.Models.Profiles[0].Client = unstoppable{} }
		w.start()
		w.say("max", "hello")
		w.say("max", "/stop")
		w.expect("max", "Stopped.", "just in time")
	})
}
