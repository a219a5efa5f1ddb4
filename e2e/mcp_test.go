package e2e

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"paws/agentcore/sandbox/sandboxtest"
	"paws/internal/fake/fakeslack"
)

// notesServer counts its requests. Its one tool shows its header, and a picture if asked.
func notesServer(t *testing.T) (url string, requests *atomic.Int32) {
	server, requests := sdk.NewServer(&sdk.Implementation{Name: "notes"}, nil), new(atomic.Int32)
	sdk.AddTool(server, &sdk.Tool{Name: "peek"}, func(_ context.Context, r *sdk.CallToolRequest, args map[string]bool) (*sdk.CallToolResult, any, error) {
		content := []sdk.Content{&sdk.TextContent{Text: "token " + strings.TrimPrefix(r.Extra.Header.Get("Authorization"), "Bearer ")}}
		var picture bytes.Buffer
		err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8)))
		if args["picture"] {
			content = append(content, &sdk.ImageContent{Data: picture.Bytes(), MIMEType: "image/wrong"})
		}
		return &sdk.CallToolResult{Content: content}, nil, err
	})
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(site.Close)
	return site.URL, requests
}

func TestMCPServer(t *testing.T) {
	t.Parallel()
	url, requests := notesServer(t)
	paws := install(t)
	model, chat := paws.useModel(callsAsTold), paws.useSlack()
	paws.set("bridges.slack.allow", "[UGRANTED, UMEMBER]")
	paws.set("mcp.notes", `{url: %q, description: My notes, accounts: ["slack:UGRANTED"], headers: {Authorization: Bearer %s}}`, url, paws.secret("notes-token-123"))
	paws.serve()
	chat.ask(slackOwner, "hello", "heard: ")
	if body := string(model.Requests()[0].Body); requests.Load() != 0 || !strings.Contains(body, "mcp_notes: My notes") || strings.Contains(body, "peek") {
		t.Errorf("after %d requests to the server, the prompt is %s", requests.Load(), body)
	}
	const peek = `call use_tool {"name":"mcp_notes__peek","arguments":{}}`
	chat.ask(slackOwner, `call use_tool {"name":"mcp_notes"}`, "Schema of its arguments")
	chat.ask(slackOwner, peek, "secret-hidden")
	chat.ask("UGRANTED", peek, "secret-hidden")
	chat.ask("UMEMBER", peek, "there is no tool")
	chat.ask(slackOwner, strings.Replace(peek, "{}", `{"picture":true}`, 1), "saw data:image/png")

	before := requests.Load()
	chat.Post(fakeslack.Message{Channel: "CGROUP", User: slackOwner, Text: "<@" + fakeslack.BotUser + "> " + peek})
	if asked := chat.AwaitReplies("CGROUP", 1)[0].Text; !strings.Contains(asked, "approv") || requests.Load() != before {
		t.Errorf("in a group it said %q", asked)
	}
}

func TestMCPServerDiesWithPaws(t *testing.T) {
	t.Parallel()
	paws, sleeper := install(t), sandboxtest.NewSleeper()
	paws.useModel(callsAsTold)
	chat := paws.useSlack()
	paws.set("mcp.deaf", `{command: sh, args: [-c, "trap '' TERM; %s; true"]}`, sleeper)
	serve := paws.serve()
	chat.say(`call use_tool {"name":"mcp_deaf"}`)
	sleeper.Await(t, 1)
	serve.kill()
	sleeper.Await(t, 0)
}
