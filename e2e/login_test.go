package e2e

import (
	"fmt"
	"html"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paws/internal/fake/fakeissuer"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

func (is *issuer) talk(chat slackChat, user string) *dialogue {
	return &dialogue{is: is, chat: chat, user: user, channel: fakeslack.DirectChat(user)}
}

// slackLink writes an address as Slack passes on one that was pasted.
func slackLink(address string) string { return "<" + html.EscapeString(address) + ">" }

func onBothLoginRoutes(t *testing.T, test func(t *testing.T, paws *installation, is *issuer, login []string)) {
	for name, device := range map[string]bool{"browser": false, "device": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			paws := install(t)
			is := paws.useIssuer()
			test(t, paws, is, is.usePlan(device))
		})
	}
}

func TestLoginOnTheCommandLine(t *testing.T) {
	t.Parallel()
	paws := install(t)
	is := paws.useIssuer()
	text, err := is.tryLogin(func(callback string) string {
		return "done\n" + callback[:strings.Index(callback, "&state")] + "\n '" + callback + "'\r"
	}, "chatgpt")
	paws.must(err)
	is.holds(text, "Continue with ChatGPT", "that is not the address", "cut short", "as "+fakeissuer.Email, "only terminal:",
		"    profiles:\n      default:\n        provider: chatgpt\n        model: "+fakeissuer.Model+"\n")
	is.holds(paws.output("", "login", "models"), "plan-model\nplan-model-mini\n")

	text, err = is.tryLogin(func(callback string) string {
		response, err := http.Get(callback)
		paws.must(err)
		paws.must(response.Body.Close())
		return ""
	}, "openrouter")
	paws.must(err)
	is.holds(text, "provider: openrouter")
	is.checkPrivate()
	is.holds(paws.output("", "login", "status"), "Signed in to ChatGPT", "Signed in to OpenRouter")
	is.holds(paws.run("", "logout").stderr, "name chatgpt or openrouter")
	is.holds(paws.output("", "logout", "OpenRouter")+paws.output("", "logout"), "out of OpenRouter", "out of ChatGPT")
	is.holds(paws.output("", "login", "status"), "Not signed in to ChatGPT", "Not signed in to OpenRouter")
	is.holds(paws.run("", "login", "models").stderr, "run `paws login chatgpt`")
	is.holds(paws.run("", "login", "chatgtp").stderr, "unknown command")

	is.Behave(fakeissuer.Behaviour{WrongKey: true})
	if text, err = is.tryLogin(strings.TrimSpace, "chatgpt"); err == nil || is.Counts().Revoked != 1 {
		t.Errorf("a bad signature was taken, or the logout revoked nothing: %+v", is.Counts())
	}
	is.holds(text, "cannot be trusted")
}

func TestLoginNamesItsOwner(t *testing.T) {
	t.Parallel()
	paws := install(t)
	is := paws.useIssuer()
	is.usePlan(true)
	paws.addOwner("slack:UONE")
	is.holds(is.signIn("chatgpt", "--device"), fakeissuer.UserCode, "and slack:UONE.")
	paws.addOwner("slack:UTWO")
	text := is.signIn("chatgpt", "--device")
	if is.holds(text, "--owner"); strings.Contains(text, "slack:") || strings.Contains(text, fakeissuer.UserCode) {
		t.Errorf("it guessed an owner, or did not reuse the shared login:\n%s", text)
	}
	is.holds(is.signIn("chatgpt", "--device", "--owner", "slack:UTWO", "--allow-tasks"), "and slack:UTWO, scheduled tasks included")
	is.holds(paws.run("", "login", "chatgpt", "--owner", "slack:UTHREE").stderr, "not among the owners")
	is.holds(paws.read(filepath.Join(paws.home, ".openhands", "auth", "openai_oauth.json")), `"vendor": "openai"`)
}

func TestLoginInAChat(t *testing.T) {
	t.Parallel()
	paws := install(t)
	is := paws.useIssuer()
	model := paws.useModel(fakemodel.Always(fakemodel.Answer{Text: "Noted."}))
	chat := paws.useSlack()
	paws.addOwner("slack:UOTHER")
	paws.set("bridges.slack.allow", "[UMEMBER]")
	serve := is.watch(paws.serve())
	owner, other, member := is.talk(chat, slackOwner), is.talk(chat, "UOTHER"), is.talk(chat, "UMEMBER")
	group := &dialogue{is: is, chat: chat, channel: "CGROUP"}

	member.ask("!login", "only for owners")
	chat.Post(fakeslack.Message{Channel: group.channel, User: slackOwner, Text: fakeslack.Mention + " !login"})
	group.next("direct chat")

	owner.ask("!login", "Starting")
	callback := is.Consent(is.link(owner.next("Continue with ChatGPT")))
	member.ask(slackLink(callback), "not kept")
	chat.Post(fakeslack.Message{Channel: group.channel, User: "USTRANGER", Text: slackLink(callback)})
	owner.ask(slackLink(callback[:strings.Index(callback, "&state")]), "cut short")
	owner.ask("here: "+slackLink(callback), "Finishing")
	owner.next("Signed in to ChatGPT", "only slack:"+slackOwner, "provider: chatgpt", "model: "+fakeissuer.Model)
	owner.ask(slackLink(callback), "No sign-in of yours is waiting")
	other.ask("!login allow-tasks", "only the person")
	owner.ask("!login allow-tasks", "may now use")
	owner.ask("!login status", "scheduled tasks included")
	owner.ask("!login models", "Asking")
	owner.next("plan-model-mini")

	owner.ask("!login openrouter", "Starting")
	callback = is.Consent(is.link(owner.next("OpenRouter")))
	chat.Post(fakeslack.Message{Channel: group.channel, User: slackOwner, Text: fakeslack.Mention + " " + slackLink(callback)})
	group.next("delete your message")
	owner.next("Signed in to OpenRouter")
	owner.ask("!logout chatgpt", "Signed out of ChatGPT")

	chat.Post(fakeslack.Message{Channel: group.channel, User: slackOwner, Text: fakeslack.Mention + " what was said here?"})
	group.next("Noted.")
	owner.ask("and here?", "Noted.")
	requests := fmt.Sprint(model.Requests())
	if is.said = append(is.said, requests); strings.Contains(requests, "/auth/callback") {
		t.Errorf("the model saw a callback: %s", requests)
	}

	owner.ask("!login chatgpt —device", "Starting")
	owner.next(fakeissuer.UserCode)
	serve.stop()
	is.watch(paws.serve())
	owner.next("stopped before the sign-in was finished")
}

func TestLoginReachesARunningServeAndServesOnePerson(t *testing.T) {
	t.Parallel()
	onBothLoginRoutes(t, func(_ *testing.T, paws *installation, is *issuer, login []string) {
		chat := paws.useSlack()
		paws.set("bridges.slack.allow", "[UMEMBER]")
		is.watch(paws.serve())
		owner := is.talk(chat, slackOwner)
		owner.ask("Hi", "nobody is signed in", "paws login chatgpt")
		is.signIn(login...)
		owner.ask("Hi", fakeissuer.Answer)
		is.talk(chat, "UMEMBER").ask("Hi", "covers only the person")
		if len(login) > 1 {
			owner.ask("!login status", "5-hour limit: 12.5% used")
		}
		paws.output("", "logout")
		owner.ask("Hi", "nobody is signed in")
	})
}

func TestLoginIsRefreshedOnceByTenTurnsAndAnotherProcess(t *testing.T) {
	t.Parallel()
	onBothLoginRoutes(t, func(t *testing.T, paws *installation, is *issuer, login []string) {
		chat := paws.useSlack()
		gate := make(chan struct{})
		is.Behave(fakeissuer.Behaviour{Lifetime: 1, AfterRefresh: func(r *http.Request) {
			select {
			case <-gate:
			case <-r.Context().Done():
			}
		}})
		is.signIn(login...)
		is.watch(paws.serve())
		for i := range 10 {
			chat.Post(fakeslack.Message{Channel: fmt.Sprint("C", i), User: slackOwner, Text: fakeslack.Mention + " Hi"})
		}
		paws.await("a refresh", func() bool { return is.Counts().Refreshed > 0 })
		listing := is.watch(paws.start("", nil, "login", "models"))
		paws.await("ten calls to begin", func() bool { return paws.usage().Calls == 10 })
		close(gate)
		for i := range 10 {
			is.holds(chat.AwaitReplies(fmt.Sprint("C", i), 1)[0].Text, fakeissuer.Answer)
		}
		is.holds(listing.wait().stdout, fakeissuer.Model)
		if c := is.Counts(); c.Refreshed != 1 || c.RefreshRefused != 0 || c.Answers != 10 {
			t.Errorf("%+v", c)
		}
	})
}

func TestLoginThroughAKillInMidRefresh(t *testing.T) {
	t.Parallel()
	onBothLoginRoutes(t, func(t *testing.T, paws *installation, is *issuer, login []string) {
		chat := paws.useSlack()
		owner := is.talk(chat, slackOwner)
		arrived := make(chan struct{}, 1)
		hang := func(r *http.Request) {
			arrived <- struct{}{}
			<-r.Context().Done()
		}
		killAndRestart := func(serve *process) *process {
			chat.say("Hi")
			paws.await("the refresh", func() bool { return len(arrived) > 0 })
			<-arrived
			serve.kill()
			is.Behave(fakeissuer.Behaviour{})
			return is.watch(paws.serve())
		}

		// Before the issuer has spent the token, nothing is lost.
		is.Behave(fakeissuer.Behaviour{Lifetime: 1, BeforeRefresh: func(r *http.Request) bool { hang(r); return false }})
		is.signIn(login...)
		serve := killAndRestart(is.watch(paws.serve()))
		owner.next(fakeissuer.Answer)

		// After that, the new token is gone. The owner gets an alert and an answer, and both say what to do.
		is.Behave(fakeissuer.Behaviour{Lifetime: 1, AfterRefresh: hang})
		is.signIn(append(login, "--fresh")...)
		killAndRestart(serve)
		remedy := "paws login " + strings.Join(login, " ")
		owner.next("login has ended", remedy)
		owner.next("login has ended", remedy)
		owner.ask("Hi", "login has ended", remedy)
		is.signIn(login...)
		owner.ask("Hi", fakeissuer.Answer)
		if n := is.Counts().RefreshRefused; n != 1 {
			t.Errorf("the dead token was sent %d times", n)
		}
	})
}

// TestLiveSubscription spends a little of a real plan. PAWS_LIVE_CHATGPT names a config whose
// default profile is the plan, after "paws login chatgpt" with that config.
func TestLiveSubscription(t *testing.T) {
	config := os.Getenv("PAWS_LIVE_CHATGPT")
	if config == "" {
		t.Skip("PAWS_LIVE_CHATGPT is not set")
	}
	paws := install(t)
	paws.env = append(os.Environ(), "PAWS_CONFIG="+config)
	if strings.TrimSpace(paws.output("", "login", "models")) == "" {
		t.Error("the plan lists no models")
	}
	// The first digits of this hash cannot be known without the tool's result.
	answer := paws.output("/new\nRun `printf %s \"$((7919 * 7907))-paws\" | openssl sha256` in the terminal, and tell me the hash.\n", "chat")
	if !strings.Contains(answer, "479bce3ad5c5") {
		t.Errorf("the answer is %q", answer)
	}
}

func TestLoginGivesAnOpenRouterProfileItsKey(t *testing.T) {
	t.Parallel()
	paws := install(t)
	is := paws.useIssuer()
	paws.env = append(paws.env, "HTTPS_PROXY="+is.URL) // no model is called; if one were, the issuer would get the call
	paws.set("profiles.default", "{provider: openrouter, model: openrouter/auto}")
	is.holds(paws.run("/login status\n", "chat").stderr, "paws login openrouter")
	is.signIn("openrouter")
	is.holds(paws.output("/login status\n", "chat"), "Signed in to OpenRouter")
}
