package coordinator_test

import (
	"context"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/coordinator"
	"paws/llm"
)

// blind answers a request that has a picture with a server error, as llama.cpp does without a projector.
type blind struct {
	*model
	refused int
}

func (b *blind) Complete(ctx context.Context, r llm.Request) (llm.Response, error) {
	if images(r) > 0 {
		b.refused++
		return llm.Response{}, &llm.Error{Class: llm.Retry, Reason: "HTTP 500"}
	}
	return b.model.Complete(ctx, r)
}

func TestARefusedPictureIsNotTriedAgainWithEveryLaterMessage(t *testing.T) {
	scenario(t, func(w *world) {
		client := &blind{model: w.model}
		w.adjust = func(o *coordinator.Options) {
			o.Bridges["test"], o.Models.Profiles[0].Vision, o.Models.Profiles[0].Client = pictures{w.platform}, true, client
		}
		w.start()
		w.attach("max", "what is it?", bridges.Attachment{Name: "p.png"})
		w.wait(time.Minute)
		w.expect("max", "cannot see the picture")
		before := client.refused
		w.say("max", "never mind")
		if w.expect("max", "re: never mind"); client.refused != before {
			w.Fatalf("%d more refusals", client.refused-before)
		}
		w.attach("max", "and this?", bridges.Attachment{Name: "q.png"})
		if w.wait(time.Minute); client.refused == before {
			w.Fatal("a new picture was not tried")
		}
	})
}

func TestTheProfileThatStandsInForASubscriptionKeepsItsFallbacks(t *testing.T) {
	scenario(t, func(w *world) {
		spare, last := &model{}, &model{}
		w.adjust = func(o *coordinator.Options) {
			o.Models.Profiles[0].Plan = olgasPlan{}
			o.Models.Profiles = append(o.Models.Profiles,
				llm.Profile{Name: "spare", Client: spare, Fallbacks: []string{"default", "last"}}, llm.Profile{Name: "last", Client: last})
		}
		w.start()
		spare.will(failure(llm.Quota))
		w.say("max", "hello")
		w.expect("max", "Answered by `last`")
		w.expectCalls(0)
	})
}

// stalling is a platform whose downloads never end.
type stalling struct{ *platform }

func (stalling) Download(ctx context.Context, _ bridges.Message, _ bridges.Attachment, _ io.Writer) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestStopDuringADownloadIsNoFailure(t *testing.T) {
	scenario(t, func(w *world) {
		w.adjust = func(o *coordinator.Options) { o.Bridges["test"] = stalling{w.platform} }
		w.start()
		w.attach("max", "", bridges.Attachment{Name: "big.pdf"})
		w.say("max", "/stop")
		w.say("max", "/retry")
		w.expect("max", "Stopped.", "Nothing of yours has failed")
		w.expectCalls(0)
	})
}

// watched is a platform whose user sees the answer as it is written.
type watched struct {
	*platform
	last   string
	leaked bool
}

func (p *watched) Stream(_ bridges.Chat, text string) {
	p.last, p.leaked = text, p.leaked || strings.Contains(text[max(0, len(text)-64):], secret[:4])
}

// gush streams a text at once, in pieces of five bytes.
type gush string

func (g gush) Complete(_ context.Context, r llm.Request) (llm.Response, error) {
	for i := 0; i < len(g); i += 5 {
		r.OnText(string(g[i:min(i+5, len(g))]))
	}
	return llm.Response{Message: llm.Message{Role: llm.Assistant, Text: "done"}}, nil
}

func TestALiveAnswerInManyPiecesIsMaskedOnce(t *testing.T) {
	scenario(t, func(w *world) {
		answer := strings.Repeat("the key is "+secret+", "+strings.Repeat("word ", 200), 100)
		live := &watched{platform: w.platform}
		w.adjust = func(o *coordinator.Options) { o.Bridges["test"], o.Models.Profiles[0].Client = live, gush(answer) }
		w.start()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		w.say("max", "hi")
		runtime.ReadMemStats(&after)
		if live.leaked || live.last != strings.ReplaceAll(answer, secret, "<secret-hidden>") {
			w.Fatalf("leaked: %t; shown last: %.200q", live.leaked, live.last)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 100*uint64(len(answer)) {
			w.Fatalf("an answer of %d bytes took %d", len(answer), used)
		}
	})
}
