package chat

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/llm"
	"paws/llm/llmtest"
	"paws/llm/wire"
)

func start(t testing.TB, script fakemodel.Script) (*Client, *fakemodel.Server) {
	server := fakemodel.Start(t, script)
	return New(Options{BaseURL: server.URL, APIKey: fakemodel.Key, Model: "m", MaxOutput: 99}, Dialect{}), server
}

func classOf(err error) llm.Class { return llmtest.Failure(err).Class }

func TestToolLoop(t *testing.T) {
	calls := []fakemodel.Call{{ID: "a", Name: "look", Arguments: `{"at":"é"}`}, {ID: "b", Name: "look", Arguments: `{"broken`}}
	client, server := start(t, fakemodel.Sequence(
		fakemodel.Answer{Text: "One moment.", Calls: calls, Usage: fakemodel.Usage{Input: 50, Cached: 20, Output: 7}},
		fakemodel.Answer{Text: "Done."},
	))
	request := llmtest.Ask("hi")
	request.System, request.Tools = "Be brief.", []llm.Tool{{Name: "look", Parameters: []byte(`{"type":"object"}`)}}
	first, err := client.Complete(t.Context(), request)
	want := llm.Message{Role: llm.Assistant, Text: "One moment.", Calls: []llm.ToolCall{llm.ToolCall(calls[0]), llm.ToolCall(calls[1])}}
	if err != nil || !reflect.DeepEqual(first.Message, want) || first.ID != "chatcmpl-1" || llmtest.Counters(first.Usage) != "50 20 - 7 - []" {
		t.Fatalf("got %+v, %v", first, err)
	}

	picture := llm.Image{MIME: "image/png", Path: filepath.Join(t.TempDir(), "a.png")}
	if err := os.WriteFile(picture.Path, []byte("abcd"), 0o600); err != nil {
		t.Fatal(err)
	}
	request.Messages = append(request.Messages, first.Message,
		llm.Message{Role: llm.ToolResult, CallID: "a", Text: "seen", Images: []llm.Image{picture}},
		llm.Message{Role: llm.ToolResult, CallID: "b", Text: "bad JSON", IsError: true},
		llm.Message{Role: llm.Assistant, Text: "ok"},
		llm.Message{Role: llm.User, Text: "one"},
		llm.Message{Role: llm.Assistant},
		llm.Message{Role: llm.User, Text: "two", Images: []llm.Image{{MIME: "image/png", Path: picture.Path + ".gone"}}},
	)
	if _, err := client.Complete(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	sent := server.Requests()[1]
	if want := []fakemodel.Message{
		{Role: "user", Text: "hi"},
		{Role: "assistant", Text: "One moment.", Calls: []fakemodel.Call{calls[0], {ID: "b", Name: "look", Arguments: "{}"}}},
		{Role: "tool", CallID: "a", Text: "seen"},
		{Role: "tool", CallID: "b", Text: "Error: bad JSON"},
		{Role: "user", Text: "[Images from the tool results above]", Images: []string{"data:image/png;base64,YWJjZA=="}},
		{Role: "assistant", Text: "ok"},
		{Role: "user", Text: "one\n\ntwo\n" + wire.MissingImage},
	}; !reflect.DeepEqual(sent.Messages, want) || sent.System != "Be brief." || sent.MaxOutput != 99 || len(sent.Tools) != 1 {
		t.Errorf("sent %s", sent.Body)
	}
	if bill := server.Bill(); bill != (fakemodel.Bill{Calls: 2, Reported: fakemodel.Usage{Input: 150, Cached: 20, Output: 17}}) {
		t.Errorf("the bill is %+v", bill)
	}
}

func TestUnfinishedAnswersHaveNoCalls(t *testing.T) {
	calls := []fakemodel.Call{{Name: "rm", Arguments: "{}"}}
	client, server := start(t, fakemodel.Sequence(
		fakemodel.Answer{Text: "so", Calls: calls, Cut: true},
		fakemodel.Answer{Text: "so", Calls: calls, Finish: "length", NoUsage: true},
	))
	cut, err := client.Complete(t.Context(), llmtest.Ask("hi"))
	if classOf(err) != llm.Retry || !reflect.DeepEqual(cut, llm.Response{ID: "chatcmpl-1", Model: "m"}) {
		t.Errorf("cut: got %+v, %v", cut, err)
	}
	capped, err := client.Complete(t.Context(), llmtest.Ask("hi"))
	if err != nil || !capped.Truncated || capped.Message.Text != "so" || capped.Message.Calls != nil || capped.Usage.Input != nil {
		t.Errorf("capped: got %+v, %v", capped, err)
	}
	if bill := server.Bill(); bill != (fakemodel.Bill{Calls: 2, Unreported: 2}) {
		t.Errorf("the bill is %+v", bill)
	}
}

func TestTextArrivesWhileStreamingAndCanBeStopped(t *testing.T) {
	pieces := make(chan string, 1)
	pieces <- "first"
	client, server := start(t, fakemodel.Always(fakemodel.Answer{Pieces: pieces}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request := llmtest.Ask("hi")
	request.OnText = func(string) { cancel() }
	if _, err := client.Complete(ctx, request); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-server.Requests()[0].Gone
}

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	server := fakemodel.Start(t, fakemodel.Always(fakemodel.Answer{Text: "ok"}))
	for _, c := range []struct {
		base, key string
		want      llm.Class
	}{
		{server.URL + "/", fakemodel.Key + "\n", ""},
		{" " + server.URL + "/chat/completions/ ", fakemodel.Key, ""},
		{server.URL + "?api-version=1", fakemodel.Key, ""},
		{strings.TrimSuffix(server.URL, "/v1"), fakemodel.Key, llm.Fatal},
		{strings.TrimPrefix(server.URL, "http://"), fakemodel.Key, llm.Fatal},
		{strings.Replace(server.URL, "http", "https", 1), fakemodel.Key, llm.Fatal},
		{server.URL, "sk-wrong", llm.Auth},
		{server.URL, "sk-wrong\nkey", llm.Auth},
	} {
		_, err := New(Options{BaseURL: c.base, APIKey: c.key, Model: "m"}, Dialect{}).Complete(t.Context(), llmtest.Ask("hi"))
		failure, _ := errors.AsType[*llm.Error](err)
		if classOf(err) != c.want || err != nil && (!failure.Unbilled || strings.Contains(fmt.Sprint(*failure), "sk-")) {
			t.Errorf("%q with key %q: got %#v", c.base, c.key, err)
		}
	}
}

func TestConnectionIsKept(t *testing.T) {
	client, _ := start(t, fakemodel.Always(fakemodel.Answer{Text: "ok"}))
	reused := false
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { reused = c.Reused }})
	for i := 0; i < 20 && !reused; i++ { // on a busy machine the end of a body can come too late
		if _, err := client.Complete(ctx, llmtest.Ask("hi")); err != nil {
			t.Fatal(err)
		}
	}
	if !reused {
		t.Error("each call opened a connection")
	}
}

func TestManyStreamsAtOnce(t *testing.T) {
	const streams = 500
	gate := make(chan struct{})
	client, server := start(t, func(r fakemodel.Request) fakemodel.Answer { return fakemodel.Answer{Text: r.LastUser(), Wait: gate} })
	var group sync.WaitGroup
	for i := range streams {
		group.Go(func() {
			text := fmt.Sprint("message ", i)
			if response, err := client.Complete(t.Context(), llmtest.Ask(text)); err != nil || response.Message.Text != text {
				t.Errorf("%s: got %+v, %v", text, response, err)
			}
		})
	}
	<-server.Arrived(streams)
	close(gate)
	group.Wait()
}
