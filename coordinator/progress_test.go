package coordinator_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/coordinator"
	"paws/llm"
)

// editing is a platform that can edit messages and show typing.
type editing struct {
	*platform
	edits, typing, signs int
}

func (e *editing) Edit(_ context.Context, id string, out bridges.Outgoing) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range e.shown {
		if "sent-"+e.shown[i].Key == id && !e.cut {
			e.edits++
			e.shown[i].Text = out.Text
			return nil
		}
	}
	return sendError(bridges.Refused)
}

func (e *editing) Typing(ctx context.Context, _ bridges.Message) {
	e.set(func() { e.typing, e.signs = e.typing+1, e.signs+1 })
	<-ctx.Done()
	e.set(func() { e.typing-- })
}

// now is all that the platform shows.
func (e *editing) now() (texts []string) {
	e.set(func() {
		for _, out := range e.shown {
			texts = append(texts, out.Text)
		}
	})
	return texts
}

// drip streams a text at ten bytes a second.
type drip string

func (d drip) Complete(ctx context.Context, r llm.Request) (llm.Response, error) {
	for i := range len(d) {
		r.OnText(string(d[i]))
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return llm.Response{}, ctx.Err()
		}
	}
	return llm.Response{Message: llm.Message{Role: llm.Assistant, Text: string(d)}}, nil
}

func startStreaming(w *world, answer string) *editing {
	e := &editing{platform: w.platform}
	w.adjust = func(o *coordinator.Options) { o.Bridges["test"], o.Models.Profiles[0].Client = e, drip(answer) }
	w.start()
	return e
}

var longAnswer = strings.Repeat("word ", 60) + "end"

func TestAQuickTurnMakesNoExtraCalls(t *testing.T) {
	scenario(t, func(w *world) {
		e := startStreaming(w, "quick")
		w.say("max", "hi")
		w.wait(time.Minute)
		if w.expect("max", "quick"); e.edits+e.signs != 0 {
			w.Fatalf("%d edits and %d typing signs", e.edits, e.signs)
		}
	})
}

func TestASlowAnswerGrowsInOneMessageThroughACrash(t *testing.T) {
	scenario(t, func(w *world) {
		e := startStreaming(w, longAnswer)
		w.say("max", "hi")
		w.wait(15 * time.Second)
		if now := e.now(); len(now) != 1 || !strings.HasSuffix(now[0], "…") || e.typing != 1 || e.edits == 0 || e.edits > 10 {
			w.Fatalf("in mid-answer: %q, typing %d, edits %d", now, e.typing, e.edits)
		}
		w.crash()
		w.wait(time.Minute)
		if now := e.now(); len(now) != 1 || now[0] != longAnswer || e.typing != 0 {
			w.Fatalf("at the end: %q, typing %d", now, e.typing)
		}
	})
}

func TestAPreviewNeverShowsPartOfASecret(t *testing.T) {
	scenario(t, func(w *world) {
		e := startStreaming(w, strings.Repeat("the key is "+secret+" ", 6))
		w.say("max", "hi")
		for range 300 {
			if w.wait(100 * time.Millisecond); strings.Contains(strings.Join(e.now(), ""), secret[:4]) {
				w.Fatalf("shown: %q", e.now())
			}
		}
		if e.edits < 3 {
			w.Fatalf("only %d edits", e.edits)
		}
	})
}

func TestAStoppedPreviewSaysSo(t *testing.T) {
	scenario(t, func(w *world) {
		startStreaming(w, longAnswer)
		w.say("max", "hi")
		w.wait(15 * time.Second)
		w.say("max", "/stop")
		w.wait(time.Minute)
		w.expect("max", "(Stopped.)", "Stopped.")
	})
}

func TestAnAnswerWhosePreviewWasDeletedIsPosted(t *testing.T) {
	scenario(t, func(w *world) {
		e := startStreaming(w, longAnswer)
		w.say("max", "hi")
		w.wait(15 * time.Second)
		e.set(func() { e.shown = nil })
		w.wait(time.Minute)
		w.expect("max", longAnswer)
	})
}
