package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

const hookKey = "key-of-one-webhook-77aa"

func (p apiPort) useWebhooks() {
	chat := "slack:" + fakeslack.DirectChat(slackOwner)
	p.in.set("http.webhooks", `{notes: {chat: %q, key: %q}, ask: {chat: %[1]q, person: "slack:%[3]s"}, stranger: {chat: %[1]q, person: "slack:UNOBODY"}}`,
		chat, p.in.secret(hookKey), slackOwner)
}

// open has the owner write first, since Slack has no direct chat until then. It returns the one reply.
func (c slackChat) open() string {
	c.say("!new")
	return c.await(1)[0]
}

func TestWebhookPostsTextOnce(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model, chat, api := paws.useModel(repeat), paws.useSlack(), paws.useAPI()
	api.useWebhooks()
	server := api.serve()
	first := chat.open()
	own := []string{"X-Session-API-Key", "", "Authorization", "Bearer " + hookKey, "Idempotency-Key", "build 1"}
	paws.contains(api.call(202, "POST /webhooks/notes", "The build has passed.", own...), `"duplicate":false`)
	chat.expect(first, "The build has passed.")
	server.kill()
	api.serve()
	paws.contains(api.call(202, "POST /webhooks/notes", `{"text": "The build has passed."}`, own...), `"duplicate":true`)
	api.call(409, "POST /webhooks/notes", "Something else.", own...)
	api.call(401, "POST /webhooks/ask", "Hello.", own...)
	api.call(401, "POST /webhooks/ask", "Hello.", "X-Session-API-Key", "")
	api.call(401, "POST /api/conversations", "", own...)
	api.call(404, "POST /webhooks/other", "Hello.")
	api.call(422, "POST /webhooks/notes", "No key.")
	api.call(422, "POST /webhooks/ask", `{"text": "a", "prompt": "b", "idempotency_key": "k"}`)
	api.call(403, "POST /webhooks/notes", `{"prompt": "b", "idempotency_key": "k"}`)
	api.call(403, "POST /webhooks/stranger", `{"prompt": "b", "idempotency_key": "k"}`)
	api.call(202, "POST /webhooks/notes", `{"text": "A refusal spends no key.", "idempotency_key": "k"}`)
	chat.expectOnly(first, "The build has passed.", "A refusal spends no key.")
	if n := len(model.Requests()); n != 1 {
		t.Errorf("the model was called %d times, for one question", n)
	}
}

func TestWebhookCommandsNeedApproval(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(fakemodel.Sequence(callTool("terminal", `{"command": "touch made"}`), fakemodel.Answer{Text: "Made."}))
	chat, api := paws.useSlack(), paws.useAPI()
	api.useWebhooks()
	paws.set("agent.confirm", "never")
	paws.set("chats", `{"slack:%s": {trusted: true}}`, fakeslack.DirectChat(slackOwner))
	api.serve()
	first := chat.open()
	for range 2 {
		api.call(202, "POST /webhooks/ask", `{"prompt": "Make a file.", "idempotency_key": "1"}`)
	}
	paws.contains(chat.await(2)[1], "needs approval", "touch made")
	if _, err := os.Stat(filepath.Join(chat.workspace(), "made")); err == nil {
		t.Fatal("the command ran without approval")
	}
	chat.say("!approve")
	chat.expect(first, chat.replies()[1], "Approved.", "Made.")
	paws.read(filepath.Join(chat.workspace(), "made"))
}

func TestWebhookNeverUsesThePlan(t *testing.T) {
	t.Parallel()
	paws := install(t)
	issuer := paws.useIssuer()
	chat, api := paws.useSlack(), paws.useAPI()
	api.useWebhooks()
	issuer.signIn(append(issuer.usePlan(true), "--allow-tasks")...)
	issuer.watch(api.serve())
	chat.open()
	api.call(202, "POST /webhooks/ask", `{"prompt": "Hello.", "idempotency_key": "1"}`)
	paws.contains(chat.await(2)[1], "covers only the person who signed in")
	if n := issuer.Counts().Answers; n != 0 {
		t.Errorf("the plan answered %d times", n)
	}
}
