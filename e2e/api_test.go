package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"paws/internal/fake/fakeissuer"
	"paws/internal/fake/fakemodel"
)

func TestAPIStartUp(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	api := paws.useAPI()
	taken, err := net.Listen("tcp", strings.TrimPrefix(api.url, "http://"))
	paws.must(err)
	defer taken.Close()
	paws.contains(paws.output("hello\n", "chat"), "re: hello") // which opens no port
	paws.contains(paws.run("", "serve").stderr, "http.listen", "address already in use")
	paws.set("http.webhooks.ci", `{chat: "slack:C1"}`)
	paws.contains(paws.run("", "serve").stderr, "http.webhooks.ci.chat")
	paws.set("http.api_key", "short")
	paws.contains(paws.run("", "serve").stderr, "http.api_key", "too easy to guess")
	paws.set("http", `{listen: 8790}`)
	paws.contains(paws.run("", "serve").stderr, "http.api_key", "is needed")
}

func TestAPIRefusals(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(repeat)
	api := paws.useAPI()
	api.serve()
	for body, word := range map[string]string{
		`{"conversation_id": "../slack-C1"}`:                "UUID",
		`{"max_budget_per_run": 1}`:                         "budgets",
		`{"hook_config": {"stop": []}}`:                     "hooks",
		`{"secrets": {"A": "b"}}`:                           "secrets",
		`{"confirmation_policy": {"type": "tool_based"}}`:   "AlwaysConfirm",
		`{"initial_message": {"content": [{"text": " "}]}}`: "no text",
		`{"initial_message": {"role": "system"}}`:           "role",
		`{"initial_message": {"content": [{"type": "image", "image_urls": ["` + api.url + `/a.png"]}]}}`: "data: URL",
	} {
		paws.contains(api.call(422, "POST /api/conversations", body), word)
	}
	c := api.create("")
	api.call(401, "GET "+c, "", "X-Session-API-Key", "")
	api.call(404, "GET /api/conversations/terminal:owner", "")
	api.call(404, "POST /api/conversations/00000000-0000-4000-8000-000000000000/run", "")
	api.call(404, "GET "+c+"/events/1-0", "")
	api.call(404, "GET "+c+"/events/0-0", "")
	api.call(413, "POST "+c+"/events", userSays(strings.Repeat("x", 129<<10), true))
	api.call(422, "POST "+c+"/events/respond_to_confirmation", "{}")
	api.call(409, "POST "+c+"/events/respond_to_confirmation", `{"accept": true}`)
	for _, query := range []string{"limit=101", "sort_order=UP", "page_id=x", "timestamp__lt=soon"} {
		api.call(422, "GET "+c+"/events/search?"+query, "")
	}
	api.call(200, "POST "+c+"/run", "") // with nothing to answer
	api.await(c, "idle")
	if n := len(model.Requests()); n != 0 {
		t.Errorf("the model was called %d times", n)
	}
}

func TestAPIRepeatsAreHarmless(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(repeat)
	api := paws.useAPI()
	api.serve()
	body := `{"conversation_id": "3F2504E0-4F89-41D3-9A0C-0305E82C3301", "initial_message": ` + userSays("/new", false) + `}`
	c := api.create(body)
	paws.contains(api.answer(c), "re: /new") // it is no command here
	api.call(200, "POST /api/conversations", body)
	for range 2 {
		api.call(200, "POST "+c+"/events", `{"event_id": "e1", "run": true, "content": [{"text": "again"}]}`)
		paws.contains(api.answer(c), "re: again")
		api.call(200, "POST "+c+"/run", "{}")
	}
	if n := api.call(200, "GET "+c+"/events/count", ""); n != "4" || len(model.Requests()) != 2 {
		t.Errorf("%s events and %d calls, for two questions", n, len(model.Requests()))
	}
	model.checkExactBill()
}

type apiEvent struct {
	ID, Kind, Timestamp, Key, Detail string
	Value                            any
}

func (p apiPort) events(conversation, query string) (events []apiEvent) {
	p.in.t.Helper()
	for next := ""; ; {
		page := decoded[struct {
			Items []apiEvent
			Next  string `json:"next_page_id"`
		}](p.in, p.call(200, "GET "+conversation+"/events/search?"+query+"&page_id="+next, ""))
		if events, next = append(events, page.Items...), page.Next; next == "" {
			return events
		}
	}
}

// thinksTwice makes a batch of two calls for each question, and then answers it.
func thinksTwice(r fakemodel.Request) fakemodel.Answer {
	if r.Last().Role == "tool" {
		return fakemodel.Answer{Text: "Done."}
	}
	return fakemodel.Answer{Calls: []fakemodel.Call{{Name: "think", Arguments: `{"thought": "a"}`}, {Name: "think", Arguments: `{"thought": "b"}`}}}
}

func TestAPISearchAndReplay(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(thinksTwice)
	api := paws.useAPI()
	server := api.serve()
	c := api.create("")
	const turns, each = 18, 6 // more events than one page holds
	for i := range turns {
		api.call(200, "POST "+c+"/events", userSays(fmt.Sprintf("Question %d.", i), true))
		api.answer(c)
	}
	all := api.events(c, "")
	back := api.events(c, "limit=5&sort_order=TIMESTAMP_DESC")
	if slices.Reverse(back); len(all) != turns*each || !slices.Equal(all, back) || !slices.Equal(all, api.events(c, "limit=7")) {
		t.Fatalf("the pages differ:\n%v\n%v", all, back)
	}
	middle := all[each].Timestamp
	earlier := slices.IndexFunc(all, func(e apiEvent) bool { return e.Timestamp == middle })
	for query, want := range map[string]int{
		"kind=openhands.sdk.event.llm_convertible.action.ActionEvent": 2 * turns,
		"source=user": turns, "body=question+3.": 1, "timestamp__lt=" + middle: earlier,
		"timestamp__gte=" + url.QueryEscape(strings.TrimSuffix(middle, "Z")): len(all) - earlier,
	} {
		if count := api.call(200, "GET "+c+"/events/count?"+query, ""); count != fmt.Sprint(want) || len(api.events(c, query)) != want {
			t.Errorf("%s counts %s, not %d", query, count, want)
		}
	}

	for query, want := range map[string][]apiEvent{"resend_mode=all": all, "resend_mode=since&after_timestamp=" + middle: all[earlier:]} {
		socket := api.dial(path.Base(c)+"?"+query, apiKey)
		for i, want := range slices.Concat([]apiEvent{{}}, want) {
			if got, err := socket.next(); err != nil || (i == 0 && got.Key != "full_state") || (i > 0 && got != want) {
				t.Fatalf("%s: frame %d is %v, not %v: %v", query, i, got, want, err)
			}
		}
	}
	server.stop() // with sockets open
}

type apiSocket struct {
	*websocket.Conn
	ctx context.Context
}

func (p apiPort) dial(id, key string) apiSocket {
	ctx, cancel := context.WithTimeout(p.in.t.Context(), patience)
	p.in.t.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, p.url+"/sockets/events/"+id, nil) //nolint:bodyclose // the library owns it
	p.in.must(err)
	p.in.t.Cleanup(func() { _ = conn.CloseNow() })
	p.in.must(wsjson.Write(ctx, conn, map[string]string{"type": "auth", "session_api_key": key}))
	return apiSocket{conn, ctx}
}

func (s apiSocket) next() (e apiEvent, err error) {
	err = wsjson.Read(s.ctx, s.Conn, &e)
	return e, err
}

func TestAPISocket(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	api := paws.useAPI()
	api.serve()
	c := api.create("")
	for code, socket := range map[websocket.StatusCode]apiSocket{
		4001: api.dial(path.Base(c), "wrong"), 4004: api.dial("00000000-0000-4000-8000-000000000000", apiKey),
		websocket.StatusPolicyViolation: api.dial(path.Base(c)+"?resend_mode=since", apiKey),
	} {
		if _, err := socket.next(); websocket.CloseStatus(err) != code {
			t.Errorf("got %v, want the code %d", err, code)
		}
	}
	socket := api.dial(path.Base(c), apiKey)
	for _, frame := range []string{"{", userSays("by socket", false)} {
		paws.must(socket.Write(socket.ctx, websocket.MessageText, []byte(frame)))
	}
	var seen []string
	for e := (apiEvent{}); e.Value != "finished"; seen = append(seen, e.Kind+" "+e.Detail) {
		var err error
		e, err = socket.next()
		paws.must(err)
	}
	paws.contains(strings.Join(seen, "\n"), "ServerErrorEvent The body is not JSON")
	paws.contains(api.answer(c), "re: by socket")
}

func TestAPIPictureAndStepLimit(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(thinksTwice)
	paws.set("profiles.default.vision", "true")
	api := paws.useAPI()
	api.serve()
	var picture bytes.Buffer
	paws.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	address := "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.Bytes())
	c := api.create(`{"max_iterations": 1, "initial_message": {"content": [{"type": "image", "image_urls": ["` + address + `"]}]}}`)
	api.await(c, "error")
	paws.contains(api.events(c, "kind=ConversationErrorEvent")[0].Detail, "limit of 1 steps")
	if got := model.Requests()[0].Last().Images; !slices.Equal(got, []string{address}) {
		t.Errorf("the model got the pictures %.60q", got)
	}
	api.call(200, "POST "+c+"/run", "")
	api.await(c, "error")
	paws.contains(model.Requests()[1].LastUser(), "Continue.")
}

// A message that ends the process each time is given up on. Its conversation must say so.
func TestAPIPublishesAGivenUpRun(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(fakemodel.Always(fakemodel.Answer{Wait: make(chan struct{})}))
	api := paws.useAPI()
	server := api.serve()
	c := api.create(`{"initial_message": ` + userSays("hello", true) + `}`)
	for attempt := 1; attempt <= 10; attempt++ {
		paws.await("an attempt", func() bool { return len(model.Requests()) == attempt })
		server.kill()
		server = api.serve()
	}
	api.await(c, "error")
	paws.contains(api.events(c, "kind=ConversationErrorEvent")[0].Detail, "10 attempts")
}

func TestAPILeavesAPersonsLoginAlone(t *testing.T) {
	t.Parallel()
	paws := install(t)
	issuer := paws.useIssuer()
	issuer.signIn(issuer.usePlan(true)...)
	api := paws.useAPI()
	issuer.watch(api.serve())
	const plan = " /api/llm/subscription/openai/"
	paws.contains(api.call(200, "GET"+plan+"status", ""), `"connected":false,"account_email":null`)
	api.call(409, "POST"+plan+"logout", "")
	api.call(409, "POST"+plan+"device/start", "")
	c := api.create(`{"initial_message": ` + userSays("hello", true) + `}`)
	api.await(c, "error")
	paws.contains(api.events(c, "kind=ConversationErrorEvent")[0].Detail, "covers only the person who signed in")
	paws.contains(paws.output("hello\n", "chat"), fakeissuer.Answer)
}
