package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

func TestAStreamCutInsideToolArgumentsRunsNothing(t *testing.T) {
	t.Parallel()
	in := install(t)
	cut := callTool("send_message", `{"message":"half`)
	whole := callTool("send_message", `{"message":"looks whole"}`)
	cut.Cut, whole.Cut = true, true
	model := in.useModel(fakemodel.Sequence(cut, whole, fakemodel.Answer{Text: "Done."}))
	chat := in.useSlack()
	in.serve()
	chat.say("go")
	chat.expect("Done.")
	if results, u := model.toolResults(), in.usage(); len(results) != 0 || u.Calls != 3 || u.Cost.Missing != 2 {
		t.Errorf("tools gave %q, and the usage is %+v", results, u)
	}
}

func TestDelayedWorkReturnsToItsOwnSlackThread(t *testing.T) {
	t.Parallel()
	in := install(t)
	in.useModel(func(r fakemodel.Request) fakemodel.Answer {
		text := r.LastUser()
		job := text[strings.LastIndex(text, " ")+1:]
		switch {
		case r.Last().Role == "tool":
			return fakemodel.Answer{Text: "scheduled"}
		case strings.Contains(text, "Do it now"):
			return fakemodel.Answer{Text: "result of " + job}
		}
		return callTool("schedule_task", fmt.Sprintf(`{"prompt":"check %s","at":"in 2 seconds"}`, job))
	})
	chat := in.useSlack()
	in.serve()
	threads := map[string]string{}
	for _, job := range []string{"builds", "reviews"} {
		threads["result of "+job] = chat.Post(fakeslack.Message{Channel: "CTEAM", User: slackOwner, Text: fakeslack.Mention + " later check " + job})
	}
	for _, m := range chat.AwaitReplies("CTEAM", 6) { // in each thread a confirmation, an answer and the result
		if thread, ok := threads[m.Text]; ok && m.Thread == thread {
			delete(threads, m.Text)
		}
	}
	if len(threads) > 0 {
		t.Errorf("%q are not in their threads: %+v", threads, chat.Replies("CTEAM"))
	}
}

func TestATaskThatThinksAndThenStaysSilentSendsNothing(t *testing.T) {
	t.Parallel()
	in := install(t)
	model := in.useModel(fakemodel.Sequence(callTool("schedule_task", `{"prompt":"check","at":"in 2 seconds"}`), fakemodel.Answer{Text: "scheduled"},
		fakemodel.Answer{Text: "<think>Nothing has changed.</think>\n\nNO_REPLY"}, fakemodel.Answer{Text: "re: anything else?"}))
	chat := in.useSlack()
	in.serve()
	chat.say("check later")
	model.awaitCalls(3)
	in.await("the run's end", func() bool { return in.usage().Output.Missing == 0 })
	chat.expectOnly(chat.await(1)[0], "scheduled") // the first confirms the task
}

func TestAnOpenRouterLoginAppliesToARunningServe(t *testing.T) {
	t.Parallel()
	in := install(t)
	issuer := in.useIssuer()
	// Every call for the model ends at this proxy.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(proxy.Close)
	in.env = append(in.env, "HTTPS_PROXY="+proxy.URL)
	in.set("profiles.default", "{provider: openrouter, model: openrouter/auto}")
	issuer.signIn("openrouter")
	chat := in.useSlack()
	in.serve()
	chat.say("/logout openrouter")
	chat.await(1)
	chat.say("hello")
	if got := chat.await(2)[1]; !strings.Contains(got, "paws login openrouter") {
		t.Errorf("after the logout, the answer is %q", got)
	}
}
