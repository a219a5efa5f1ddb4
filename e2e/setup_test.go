package e2e

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"paws/internal/fake/fakediscord"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
	"paws/internal/fake/fakewhatsapp"
)

// console is paws on a pseudo-terminal.
type console struct {
	in   *installation
	cmd  *exec.Cmd
	keys *os.File

	mu     sync.Mutex
	screen []byte
	read   int // how far expect has come
}

func (in *installation) console(args ...string) *console {
	in.t.Helper()
	path, err := binary()
	in.must(err)
	noOllama := httptest.NewServer(http.NotFoundHandler())
	in.t.Cleanup(noOllama.Close)
	c := &console{in: in, cmd: exec.CommandContext(in.t.Context(), path, args...)}
	c.cmd.Dir, c.cmd.Env = in.home, append(slices.Clip(in.env), "OLLAMA_HOST="+noOllama.URL)
	c.keys, err = pty.StartWithSize(c.cmd, &pty.Winsize{Rows: 50, Cols: 200})
	in.must(err)
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(c, c.keys) })
	in.t.Cleanup(func() {
		_, _ = c.cmd.Wait(), c.keys.Close()
		copying.Wait()
		in.checkNoSecret("the screen", string(c.screen))
		if in.t.Failed() {
			in.t.Logf("the screen:\n%s", c.screen)
		}
	})
	return c
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.screen = append(c.screen, p...)
	return len(p), nil
}

// expect waits for a pattern, after the last that it found, and returns the match.
func (c *console) expect(pattern string) (match string) {
	c.in.t.Helper()
	wanted := regexp.MustCompile(pattern)
	c.in.await(pattern, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		at := wanted.FindIndex(c.screen[c.read:])
		if at != nil {
			match, c.read = string(c.screen[c.read:][at[0]:at[1]]), c.read+at[1]
		}
		return at != nil
	})
	return match
}

func (c *console) answer(question, text string) {
	c.in.t.Helper()
	c.expect(question)
	_, err := c.keys.WriteString(text + "\r")
	c.in.must(err)
}

const (
	pairingCode = `\w{4}-\w{4}-\w{4}`
	rightCode   = "That is the right code."
	choice      = "Number or name: "
)

// withRoute adds one GET route to a server, and returns the address to use in its place.
func (in *installation) withRoute(address, route, authorization string, body func() string) string {
	target, err := url.Parse(address)
	in.must(err)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host}))
	mux.HandleFunc("GET "+target.Path+route, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != authorization {
			http.Error(w, `{"message": "401: Unauthorized"}`, http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, body())
	})
	server := httptest.NewServer(mux)
	in.t.Cleanup(server.Close)
	return server.URL + target.Path
}

// listedModel starts a model whose server lists it.
func (in *installation) listedModel() (_ *fakemodel.Server, address string) {
	server := fakemodel.Start(in.t, repeat)
	return server, in.withRoute(server.URL, "/models", "Bearer "+in.secret(fakemodel.Key), func() string { return `{"data": [{"id": "fake"}]}` })
}

func (in *installation) configPath() string {
	path := filepath.Join(in.home, "config.yaml")
	in.env = append(in.env, "PAWS_CONFIG="+path)
	return path
}

func TestSetupLeadsToAFirstSlackAnswer(t *testing.T) {
	t.Parallel()
	in := install(t)
	model, address := in.listedModel()
	chat := slackChat{fakeslack.New(t), in}
	in.env = append(in.env, "SLACK_URL="+chat.URL())
	const mine = "# my own note\nlog:   {level: warn}\n\nbridges:\n  slack:\n    api_url: ${SLACK_URL} # a stand-in\n"
	path := in.write(in.configPath(), mine)

	c := in.console("setup")
	c.answer(choice, "url")
	c.answer("Address", address)
	c.answer("API key.*: ", fakemodel.Key)
	c.answer(choice, "slack")
	c.expect("socket_mode_enabled")
	c.answer("App-level token, .*: ", in.secret(fakeslack.AppToken))
	c.answer("Bot token, .*: ", in.secret("xoxb-mistyped"))
	c.answer("(?s)fail  slack.*"+choice, "1")
	c.answer("App-level token, .*: ", fakeslack.AppToken)
	c.answer("Bot token, .*: ", in.secret(fakeslack.BotToken))
	code := c.expect(pairingCode)
	chat.Post(fakeslack.Message{Channel: "CPUBLIC", User: "UOTHER", Text: fakeslack.Mention + " " + code})
	chat.Say("UOTHER", "AAAA-BBBB-CCCC")
	chat.say("`" + strings.ToLower(code) + "`")
	chat.say("hello") // before set-up has saved the owner
	c.answer("(?s)slack:"+slackOwner+" is now an owner.*"+choice, "done")
	if got := chat.await(1); len(got) != 1 || !strings.Contains(got[0], rightCode) {
		t.Errorf("the code was answered with %q", got)
	}
	c.answer("Start it now", "")
	chat.Await("the answer", func() bool { return slices.Contains(chat.replies(), "re: hello") })

	text := in.read(path)
	if info, _ := os.Stat(path); !strings.HasPrefix(text, mine) || strings.Contains(text, "UOTHER") || info.Mode() != 0o600 {
		t.Errorf("the config, with the mode %v, is\n%s", info.Mode(), text)
	}
	if others := chat.Replies(fakeslack.DirectChat("UOTHER")); len(others) > 0 {
		t.Errorf("a stranger was answered: %v", others)
	}

	// A second run adds an owner through the running service, and the first code is spent.
	again := in.console("setup")
	again.answer(choice, "1")
	again.answer("Replace these", "")
	again.answer("Add another owner", "y")
	fresh := again.expect(pairingCode)
	chat.Say("UOTHER", code)
	chat.Say("USECOND", fresh)
	chat.Say("USECOND", "me too")
	again.answer("(?s)slack:USECOND is now an owner.*"+choice, "5")
	in.must(again.cmd.Wait())
	chat.Await("the second owner's answer", func() bool {
		return slices.ContainsFunc(chat.Replies(fakeslack.DirectChat("USECOND")), func(m fakeslack.Message) bool { return m.Text == "re: me too" })
	})
	if got := chat.Replies(fakeslack.DirectChat("USECOND")); len(got) != 2 || !strings.Contains(got[0].Text, rightCode) {
		t.Errorf("the second owner got %v", got)
	}
	if strings.Contains(in.read(path), "UOTHER") || model.Bill().Calls != 2 { // no code has reached the model
		t.Errorf("after %d model calls the config is\n%s", model.Bill().Calls, in.read(path))
	}
}

// discordApplication is a Discord that also describes the bot's application.
func (in *installation) discordApplication(flags func() string) (_ discordServer, address string) {
	server := fakediscord.New(in.t)
	return discordServer{server, in}, in.withRoute(server.URL(), "/applications/@me", "Bot "+in.secret(fakediscord.Token), func() string {
		return `{"id": "77", "name": "paws", "approximate_guild_count": 1, "flags": ` + cmp.Or(flags(), "524288") + `}`
	})
}

func TestSetupAddsDiscordAndAnOwnWhatsApp(t *testing.T) {
	t.Parallel()
	in := install(t)
	flags := make(chan string, 1)
	flags <- "0"
	close(flags)
	d, address := in.discordApplication(func() string { return <-flags })
	phone := fakewhatsapp.New(t)
	in.env = append(in.env, phone.Env())
	path := in.write(in.configPath(), "bridges: {discord: {api_url: '"+address+"'}}\n")

	c := in.console("setup")
	c.answer(choice, "echo")
	c.answer(choice, "discord")
	c.answer("Bot token.*: ", fakediscord.Token)
	c.answer("(?s)fix: turn on Message Content Intent.*"+choice, "2")
	c.expect(`client_id=77&scope=bot\+applications.commands&permissions=274878008320`)
	d.Say(discordOwner, c.expect(pairingCode))
	d.Say(discordOwner, "hello")
	c.answer("(?s)discord:11 is now an owner.*"+choice, "whatsapp")
	c.answer("Link a number", "y")
	c.answer("QR code", "+1 555 010 0000")
	phone.Type(strings.TrimSpace(c.expect(`    \w{4}-\w{4}`)))
	c.answer("your own number", "yes")
	c.answer(`(?s)whatsapp:\+15550100000 is now an owner.*`+choice, "5")
	c.answer("Start it now", "y")
	if got := d.await(fakediscord.DirectChat(discordOwner), "hello"); len(got) != 2 || !strings.Contains(got[0], rightCode) {
		t.Errorf("the replies are %q, with the config\n%s", got, in.read(path))
	}
	in.await("a healthy service", func() bool { return in.run("", "status").code == 0 })
	in.finding(in.doctor(0), "whatsapp", "ok", "+15550100000 is linked and connected")
}

func TestSetupSignsInForTheUsersOwnAccounts(t *testing.T) {
	t.Parallel()
	in := install(t)
	is := in.useIssuer()
	is.usePlan(false)
	chat := in.useSlack()
	in.addOwner("slack:UCOLLEAGUE")
	c := in.console("setup")
	c.answer(choice, "done")
	c.answer("Is slack:UCOLLEAGUE your own", "n")
	c.answer("Is slack:"+slackOwner+" your own", "")
	link := is.link(c.expect(regexp.QuoteMeta(is.URL) + `\S+\s`))
	c.answer("address here", is.Consent(link))
	c.expect("serves only terminal:\\w+ and slack:" + slackOwner + `\.`)
	c.answer("(?s)ok    profile default.*Start it now", "y")
	chat.AwaitSocket(1)
	chat.say("hello")
	if reply := chat.await(1); in.usage().Input.Known == 0 {
		t.Errorf("the plan was not used: %q", reply)
	}
}

func TestSetupUnattended(t *testing.T) {
	t.Parallel()
	in := install(t)
	_, address := in.listedModel()
	chat := slackChat{fakeslack.New(t), in}
	before := "bridges:\n  slack:\n    api_url: " + chat.URL() + "\n"
	path := in.write(in.configPath(), before)
	in.env = append(in.env, "SLACK_BOT_TOKEN="+in.secret(fakeslack.BotToken), "SLACK_APP_TOKEN="+in.secret(fakeslack.AppToken), "KEY="+fakemodel.Key, "WRONG=wrong-key")
	setup := func(variable string) result {
		return in.run("", "setup", "--provider", "openai-compatible", "--base-url", address, "--model", "fake", "--api-key-env", variable, "--slack", "--owner", "Slack: "+slackOwner)
	}
	for variable, want := range map[string]string{"WRONG": "nothing was saved", "UNSET": "${UNSET} has no value", fakemodel.Key: "not the key itself"} {
		if r := setup(variable); r.code != 1 || !strings.Contains(r.stderr, want) || in.read(path) != before {
			t.Errorf("want %q, got %+v", want, r)
		}
	}
	r, first := setup("KEY"), in.read(path)
	in.checkNoSecret("the config", first)
	if again := setup("KEY"); r.code != 0 || again.code != 0 || in.read(path) != first {
		t.Fatalf("%+v and %+v gave\n%s\nand then\n%s", r, again, first, in.read(path))
	}
	in.serve()
	chat.AwaitSocket(1)
	chat.say("hello")
	chat.expect("re: hello")
	if r := in.run("", "setup"); r.code != 1 || !strings.Contains(r.stderr, "needs a terminal") {
		t.Errorf("without a terminal: %+v", r)
	}
}

func TestBarePawsMentionsSetupAndChats(t *testing.T) {
	t.Parallel()
	in := install(t)
	c := in.console()
	c.answer(choice, "echo")
	c.answer("Save this", "y")
	c.expect(`run "paws setup"`)
	if r := in.output("", "doctor", "--offline"); !strings.Contains(r, "ok    config") {
		t.Errorf("the saved config gave %s", r)
	}
}

func TestCommandLineHelps(t *testing.T) {
	t.Parallel()
	in := install(t)
	for command, want := range map[string]string{
		"docter --json": "did you mean doctor?", "start": "serve", "xyzzy": "paws --help", "status --jsno": "paws status --help",
		"--version": "paws version ", "completion bash": "__start_paws", "__complete rel": "reload",
	} {
		if r := in.run("", strings.Fields(command)...); !strings.Contains(r.stdout+r.stderr, want) {
			t.Errorf("paws %s gave %+v", command, r)
		}
	}
}
