package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/llm"
)

func TestReplayGivesTheExactRequestAndAForkGoesOnFromIt(t *testing.T) {
	t.Parallel()
	in := install(t)
	model := in.useModel(fakemodel.Always(fakemodel.Answer{Text: "noted \x1b[2J"}))
	in.output("first\nsecond\n", "chat")
	spent := in.output("", "usage", "--json")

	if list := in.output("", "conversations"); !strings.Contains(list, "terminal:main") {
		t.Fatalf("list: %s", list)
	}
	if shown := in.output("", "conversations", "show", "1"); !strings.Contains(shown, "second") || strings.Contains(shown, "\x1b") {
		t.Fatalf("show: %q", shown)
	}
	var asked []string // the numbers of the users' messages
	for line := range strings.Lines(in.output("", "conversations", "export", "1")) {
		var event struct {
			Seq  json.Number
			Kind string
		}
		if in.must(json.Unmarshal([]byte(line), &event)); event.Kind == "message" {
			asked = append(asked, event.Seq.String())
		}
	}
	for i, sent := range model.Requests() {
		var replayed llm.Request
		in.must(json.Unmarshal([]byte(in.output("", "conversations", "request", "1", asked[i])), &replayed))
		if replayed.System != sent.System || len(replayed.Tools) != len(sent.Tools) || len(replayed.Messages) != len(sent.Messages) ||
			replayed.Messages[len(sent.Messages)-1].Text != sent.LastUser() {
			t.Fatalf("request %d was %s, and replays as %+v", i, sent.Body, replayed)
		}
	}
	if bad := in.run("", "conversations", "state", "1", "999"); bad.code == 0 {
		t.Fatal("an event that does not exist has a state")
	}

	_, name, _ := strings.Cut(strings.TrimSpace(in.output("", "conversations", "fork", "1", "4")), "--name ")
	if now := in.output("", "usage", "--json"); now != spent {
		t.Fatalf("replay changed the totals from %s to %s", spent, now)
	}
	in.output("third\n", "chat", "--name", name)
	if body := string(model.Requests()[2].Body); !strings.Contains(body, "first") || strings.Contains(body, `\nsecond`) {
		t.Fatalf("the fork sent %s", body)
	}
	if saved := in.output("/export\n", "chat"); !strings.Contains(saved, "conversation-1.txt") {
		t.Fatalf("/export: %s", saved)
	}
}
