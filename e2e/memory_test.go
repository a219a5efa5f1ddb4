package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

// obeys calls the tool that a message's last line names, and answers anything else with what it was given.
func obeys(r fakemodel.Request) fakemodel.Answer {
	if r.Last().Role == "tool" {
		return fakemodel.Answer{Text: "result: " + r.Last().Text}
	}
	text := r.LastUser()
	if call, ok := strings.CutPrefix(text[strings.LastIndex(text, "\n")+1:], "call "); ok {
		name, arguments, _ := strings.Cut(call, " ")
		return callTool(name, arguments)
	}
	return fakemodel.Answer{Text: "given: " + text + "\n" + r.System}
}

func TestMemoryOutlastsConversations(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(obeys)
	saved := paws.chatHolds(`call memory {"action":"save","text":"allergic to peanuts"}`+"\nthe boiler code is 4711", "Saved as #1")
	if strings.Contains(saved, "notes from memory") {
		t.Errorf("a note that the context holds came again:\n%s", saved)
	}
	paws.write(filepath.Join(paws.home, "PERSONA.md"), "You are a cat.")
	if output := paws.chatHolds("/new\nhello\nhello again", "You are a cat."); strings.Count(output, "allergic to peanuts") != 1 {
		t.Errorf("the note should come once:\n%s", output)
	}
	paws.chatHolds(`call memory {"action":"search","text":"boiler"}`, `user: "the boiler code is 4711"`)
	paws.chatHolds("/memory\n/memory forget 1\n/memory", "allergic to peanuts", "Forgot 1", "none yet")
}

func TestMemoryFollowsALink(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(obeys)
	chat := paws.useSlack()
	paws.set("bridges.slack.allow", "[UANN]")
	paws.serve()
	chat.ask("UANN", `call memory {"action":"save","text":"the gift is a kite"}`, "Saved")
	chat.ask(slackOwner, "!memory", "none yet")
	_, code, _ := strings.Cut(chat.ask(slackOwner, "!link", "link "), "link ")
	code, _, _ = strings.Cut(code, "`")
	chat.ask("UANN", "!link "+code, "")
	chat.ask(slackOwner, "!memory", "the gift is a kite")
}

func TestGroupsAndGuestsGetOnlyWhatIsTheirs(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	paws := install(t)
	paws.useModel(obeys)
	chat := paws.useSlack()
	paws.set("chats", `{"slack:CWEB": {open: true, instructions: Speak like a pirate.}, "slack:CPLAIN": {open: true}}`)
	paws.set("web.guests", `["slack:CWEB"]`)
	paws.set("sandbox.network.allow", "[%q]", site.Listener.Addr())
	paws.serve()
	chat.ask(slackOwner, `call memory {"action":"save","text":"the gift is a kite"}`, "Saved")
	fetch := fmt.Sprintf(`call use_tool {"name":"web_fetch","arguments":{"url":%q}}`, site.URL)
	for _, step := range []struct{ channel, user, text, want string }{
		{"CWEB", slackOwner, "which gift?", "Speak like a pirate."},
		{"CWEB", slackOwner, `call memory {"action":"search","text":"kite"}`, "Nothing found"},
		{"CWEB", slackOwner, fetch, "404"},
		{"CWEB", "UGUEST", fetch, "not a public address"},
		{"CWEB", "UGUEST", `call memory {"action":"list"}`, `no tool "memory"`},
		{"CPLAIN", "UGUEST", fetch, `no tool "web_fetch"`},
	} {
		chat.Post(fakeslack.Message{Channel: step.channel, User: step.user, Text: "<@" + fakeslack.BotUser + "> " + step.text})
		paws.await(step.want, func() bool {
			return slices.ContainsFunc(chat.Replies(step.channel), func(m fakeslack.Message) bool { return strings.Contains(m.Text, step.want) })
		})
	}
	if said := fmt.Sprint(chat.Replies("CWEB")); strings.Contains(said, "is a kite") {
		t.Errorf("a private note reached the group: %s", said)
	}
}

func TestWebToolsFollowTheConfig(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/search":
			_, _ = io.WriteString(w, `{"results":[{"title":"Boilers","url":"https://a.test"}]}`)
		case "/pdf":
			_, _ = io.WriteString(w, onePagePDF("Bleed the radiator"))
		default:
			_, _ = io.WriteString(w, "<html><p>Opening hours")
		}
	}))
	defer site.Close()
	paws := install(t)
	paws.useModel(obeys)
	fetch := func(path string) string {
		return fmt.Sprintf(`call use_tool {"name":"web_fetch","arguments":{"url":%q}}`+"\n", site.URL+path)
	}
	const search = `call use_tool {"name":"web_search","arguments":{"query":"boiler"}}`
	paws.chatHolds(fetch("/")+search, "not a public address", `no tool "web_search"`)
	paws.set("sandbox.network.allow", "[%q]", site.Listener.Addr())
	paws.set("web.search", "{provider: searxng, url: %q}", site.URL)
	paws.chatHolds(fetch("/")+fetch("/pdf")+search, "Opening hours", "Bleed the radiator", "Boilers")
}

func onePagePDF(text string) string {
	content := "BT /F1 12 Tf 72 720 Td (" + text + ") Tj ET"
	file, table := "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
	for i, object := range []string{
		"<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R]/Count 1>>",
		"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
		fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content), "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
	} {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", file, table, len(file))
}
