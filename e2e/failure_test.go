package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

func TestProviderFailureGivesOneNotice(t *testing.T) {
	t.Parallel()
	const body = "raw body that quotes " + fakemodel.Key
	for name, test := range map[string]struct {
		failure fakemodel.Answer
		remedy  string
		retried bool
	}{
		"outage":   {fakemodel.Answer{Status: http.StatusServiceUnavailable, Text: body}, "Try again", true},
		"key":      {fakemodel.Answer{Status: http.StatusUnauthorized, Code: "invalid_api_key", Text: body}, "api_key", false},
		"quota":    {fakemodel.Answer{Status: http.StatusTooManyRequests, Code: "insufficient_quota", Text: body}, "credit", false},
		"overflow": {fakemodel.Answer{Status: http.StatusBadRequest, Code: "context_length_exceeded", Text: body}, "new", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			paws := install(t)
			model := paws.useModel(func(r fakemodel.Request) fakemodel.Answer {
				if strings.HasSuffix(r.LastUser(), "doomed") {
					return test.failure
				}
				return fakemodel.Answer{Text: "Fine."}
			})
			chat := paws.useSlack()
			paws.serve()
			chat.say("doomed")
			notice := chat.await(1)[0]
			if !strings.Contains(notice, test.remedy) || strings.Contains(notice, "raw body") {
				t.Errorf("the notice is %q", notice)
			}
			if attempts := model.Bill().Refused; (attempts > 1) != test.retried {
				t.Errorf("there were %d attempts", attempts)
			}
			chat.say("next")
			chat.expect(notice, "Fine.")
			model.checkExactBill()
		})
	}
}

// TestSecretsStayOut has each party repeat the secrets. The harness looks for them in the
// chat, in every output, and in the data folder, where the last kill leaves the write-ahead log.
func TestSecretsStayOut(t *testing.T) {
	t.Parallel()
	const (
		secrets = fakemodel.Key + " " + fakeslack.BotToken + " " + fakeslack.AppToken
		private = "my private words"
	)
	paws := install(t)
	paws.set("log.level", "debug")
	paws.useModel(func(r fakemodel.Request) fakemodel.Answer {
		switch {
		case strings.Contains(r.Last().Text, "fail"):
			return fakemodel.Answer{Status: http.StatusBadRequest, Text: "no such key: " + secrets}
		case r.Last().Role == "user":
			return callTool("send_message", `{"message": "Update: `+secrets+`"}`)
		}
		return fakemodel.Answer{Text: "Answer: " + secrets}
	})
	chat := paws.useSlack()
	if r := paws.run("keep "+secrets+"\nfail "+secrets+"\n", "chat"); r.code != 1 || !strings.Contains(r.stdout, "Answer: ") {
		t.Errorf("paws chat gave %+v", r)
	}
	paws.checkDataDir()

	serve := paws.serve()
	chat.say(private + " " + secrets)
	if replies := chat.await(2); !strings.HasPrefix(replies[0], "Update: ") || !strings.HasPrefix(replies[1], "Answer: ") {
		t.Errorf("the replies are %q", replies)
	}
	chat.say("fail " + secrets)
	chat.await(3)
	chat.say("!model " + fakemodel.Key)
	chat.await(4)
	serve.kill()
	if log := serve.result.stderr; strings.Contains(log, private) || !strings.Contains(log, "no such key") {
		t.Error("the log should hold the provider's error, and no message text")
	}
	if stored := filepath.Join(paws.dataDir, "paws.db"); !strings.Contains(paws.read(stored)+paws.read(stored+"-wal"), private) {
		t.Error("the message cannot be read in the database's files, so finding no secret there proves nothing")
	}
}

func TestConfigErrorNamesFileLineAndKey(t *testing.T) {
	t.Parallel()
	paws := install(t)
	for text, want := range map[string]string{
		"profiles:\n  default:\n    provider: echo\n    apikey: " + paws.secret(fakemodel.Key): ":4: profiles.default.apikey: ",
		"profiles:\n  default:\n    provider: echo\n    api_key: ${UNSET}":                     ":4: profiles.default.api_key: ",
		"profiles:\n  default:\n    provider: ecko":                                            ":3: profiles.default.provider: ",
		"profiles: {default: {provider: echo}}\nconcurrency: many":                             ":2: concurrency: ",
	} {
		path := paws.write(filepath.Join(paws.home, "mine.yaml"), text)
		for _, command := range []string{"serve", "chat"} {
			if r := paws.run("hello\n", command, "--config", path); r.code != 1 || r.stdout != "" || !strings.Contains(r.stderr, path+want) {
				t.Errorf("paws %s gave %+v, and not %q", command, r, want)
			}
		}
	}
}
