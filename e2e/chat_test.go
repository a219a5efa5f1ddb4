package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"paws/internal/fake/fakemodel"
	"paws/internal/servicetest"
)

// aloneAndServed runs a test of "paws chat" by itself, and through a running serve.
// The test calls ready once its config is complete.
func aloneAndServed(t *testing.T, test func(t *testing.T, paws *installation, ready func())) {
	t.Run("alone", func(t *testing.T) {
		t.Parallel()
		paws := install(t)
		slack := paws.useSlack()
		slack.say("not for the terminal")
		test(t, paws, func() {})
		if calls := slack.Calls(""); calls != 0 {
			t.Errorf("Slack was called %d times", calls)
		}
	})
	t.Run("served", func(t *testing.T) {
		t.Parallel()
		paws := install(t)
		slack := paws.useSlack()
		var serve *process
		test(t, paws, func() {
			serve = paws.serve()
			paws.await("serve to connect", func() bool { open, _ := slack.Sockets(); return open > 0 || serve.exited() })
		})
		if _, ever := slack.Sockets(); ever != 1 || serve.exited() {
			t.Errorf("Slack saw %d sockets; serve exited: %t", ever, serve.exited())
		}
		serve.stop()
	})
}

func TestPipedChat(t *testing.T) {
	t.Parallel()
	aloneAndServed(t, func(t *testing.T, paws *installation, ready func()) {
		model := paws.useModel(repeat)
		ready()
		paws.expectChat("", "")
		paws.expectChat("one\n\ntwo\r\n", "re: one\nre: two\n")
		paws.expectChat("three", "re: three\n")
		if requests := model.Requests(); len(requests) != 3 || len(requests[2].Messages) != 5 {
			t.Errorf("the second run did not continue the conversation: %d requests", len(requests))
		}
		model.checkExactBill()
	})
}

func TestPipedChatExitsWith1AfterAFailedTurn(t *testing.T) {
	t.Parallel()
	aloneAndServed(t, func(t *testing.T, paws *installation, ready func()) {
		paws.useModel(fakemodel.Sequence(fakemodel.Answer{Status: http.StatusUnauthorized}, fakemodel.Answer{Text: "Fine."}))
		ready()
		if r := paws.run("one\ntwo\n", "chat"); r.code != 1 || r.stdout != "Fine.\n" || strings.Count(r.stderr, "api_key") != 1 {
			t.Errorf("got %+v", r)
		}
		paws.expectChat("three\n", "Fine.\n")
	})
}

func TestVeryDeepDataFolder(t *testing.T) {
	t.Parallel()
	aloneAndServed(t, func(_ *testing.T, paws *installation, ready func()) {
		// Far more than a socket's path may hold, with characters that mean something in a URL.
		paws.dataDir = filepath.Join(paws.home, strings.Repeat("a deep folder #1 100%?/", 15))
		paws.set("data_dir", "%q", paws.dataDir)
		model := paws.useModel(repeat)
		ready()
		paws.expectChat("hello\n", "re: hello\n")
		model.checkExactBill()
		paws.read(filepath.Join(paws.dataDir, "paws.db"))
	})
}

// SQLite allows a path only about 500 bytes.
func TestDataFolderTooDeepForSQLite(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.dataDir = filepath.Join(paws.home, strings.Repeat("deep/", 140))
	paws.set("data_dir", "%q", paws.dataDir)
	paws.useModel(repeat)
	r := paws.run("hello\n", "chat")
	if works, explains := r.stdout == "re: hello\n", r.code == 1 && strings.Contains(r.stderr, "too long"); !works && !explains {
		t.Errorf("paws should work, or say that the path is too long: %+v", r)
	}
}

func TestUsageDuringATurn(t *testing.T) {
	t.Parallel()
	paws := install(t)
	gate := make(chan struct{})
	model, chat, serve := paws.beginSlowTurn(gate)
	if model.checkBill() != 1 {
		t.Error("the running call is not reported as missing")
	}
	close(gate)
	chat.expect("re: slow")
	model.checkExactBill()
	serve.stop()
	model.checkExactBill()
}

func TestLlamaWithNoConfig(t *testing.T) {
	t.Parallel()
	server := servicetest.StartLlama(t)
	paws := install(t)
	paws.env = append(paws.env, "OPENAI_BASE_URL="+server.URL, "OPENAI_API_KEY="+paws.secret("sk-llama-takes-any-key"))
	output := paws.output("Hello.\nTell me about cats.\nGo on.\n/usage\n")

	u := paws.usage()
	evaluated, predicted := server.Tokens()
	if u.Calls != 3 || u.Input.Known-u.Cached.Known != evaluated || u.Output.Known != predicted || u.Cached.Known == 0 || u.Input.Missing+u.Output.Missing > 0 {
		t.Errorf("paws reports %+v, but the server evaluated %d tokens and wrote %d", u, evaluated, predicted)
	}
	input := evaluated + u.Cached.Known
	want := fmt.Sprintf("3 calls, %s tokens in (%d%% cached) and %d out, cost unknown", humanize.Comma(input), 100*u.Cached.Known/input, predicted)
	if !strings.Contains(output, want) {
		t.Errorf("/usage does not say %q", want)
	}
}
