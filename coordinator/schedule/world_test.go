package schedule

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"paws/accounting"
	"paws/agentcore"
	"paws/agentcore/security"
	"paws/bridges"
	"paws/coordinator"
	"paws/coordinator/chats"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/lanes"
	"paws/llm"
)

const secret = "sk-very-secret-0123456789"

// world is a scheduler and a real coordinator on SQLite. It is their platform, model and sandbox too.
type world struct {
	testing.TB
	place  string
	rules  people.Rules
	adjust func(*Options)

	db   *database.DB
	uses atomic.Int64 // of the database, by the scheduler
	s    *Scheduler
	stop func()

	intake   bridges.Intake
	ready    chan struct{}
	messages int
	onSend   func(bridges.Outgoing)

	mu      sync.Mutex
	shown   map[string][]string
	prompts []string
	tools   [][]llm.Tool
	calls   []llm.ToolCall // what the model does next
	delay   time.Duration
	failure error
	output  string // of every script
	scripts atomic.Int64
}

func newWorld(t testing.TB) *world {
	return &world{TB: t, place: databasetest.Place(t), shown: map[string][]string{}, rules: people.Rules{
		Owners: []string{"test:olga"}, Members: []string{"test:max", "test:mia"}, Timezone: time.UTC,
	}}
}

// scenario starts on Monday 4 January 2027, at 06:00 UTC.
func scenario(t *testing.T, f func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.until("2027-01-04 06:00")
		w.start()
		defer func() { w.stop() }()
		f(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) start() {
	w.db = databasetest.OpenAt(w, w.place, lanes.Schema, chats.Schema, accounting.Schema, people.Schema, Schema)
	secrets, log := new(agentcore.Secrets), slog.New(slog.NewTextHandler(w.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	secrets.Add(secret)
	var tools []agentcore.Tool
	c := coordinator.New(coordinator.Options{
		DB: w.db, Ledger: accounting.New(nil), People: people.New(w.rules), Bridges: map[string]bridges.Bridge{"test": w},
		Models:      coordinator.Models{Profiles: []llm.Profile{{Name: "default", Model: "m1", Client: w}}},
		Agent:       func(coordinator.Origin) *agentcore.Agent { return &agentcore.Agent{Secrets: secrets, Tools: tools} },
		Concurrency: 64, Lease: 1000 * day, Secrets: secrets, Log: log,
	})
	c.AddAccess()
	options := Options{
		DB: counted{w.db, &w.uses}, Chats: c, People: c.People, Platforms: []string{"test"}, Commands: c.Commands, Reports: []string{"report"},
		Scripts: scripts{w}, Secrets: secrets, Log: log,
	}
	if w.adjust != nil {
		w.adjust(&options)
	}
	w.s = New(options)
	tools = append(w.s.Tools(), security.Shell(w.s.WatchTool(), nil))
	tools[0] = replayed(tools[0])
	c.Commands.Add(w.s.ChatCommands()...)
	c.Commands.Add(commands.Command{Name: "report", Slow: func(_ context.Context, r commands.Request) (commands.Reply, error) {
		return commands.Say("report of %s for %s", r.Args, r.Person.ID)
	}})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	w.ready = make(chan struct{})
	running.Go(func() { w.s.Run(ctx) })
	running.Go(func() { _ = c.Run(ctx) })
	<-w.ready
	w.stop = func() {
		cancel()
		running.Wait()
		w.must(w.db.Close())
	}
}

// replayed runs each call twice, as a crash between the call and its commit would.
func replayed(tool agentcore.Tool) agentcore.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, env agentcore.Env, arguments json.RawMessage) (agentcore.Output, error) {
		_, _ = run(ctx, env, arguments)
		return run(ctx, env, arguments)
	}
	return tool
}

type counted struct {
	Store
	uses *atomic.Int64
}

func (c counted) Write(ctx context.Context, f func(*database.Tx) error) error {
	c.uses.Add(1)
	return c.Store.Write(ctx, f)
}

func (c counted) Get(query string, args database.Args, dest ...any) (bool, error) {
	c.uses.Add(1)
	return c.Store.Get(query, args, dest...)
}

func (c counted) Each(query string, args database.Args, row func(database.Scanner) error) error {
	c.uses.Add(1)
	return c.Store.Each(query, args, row)
}

func utc(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return t
}

func (w *world) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) until(text string) { w.wait(time.Until(utc(text))) }

// downUntil stops the service, and starts it again at the given time.
func (w *world) downUntil(text string) {
	w.stop()
	w.until(text)
	w.start()
	w.wait(0)
}

func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) write(f func(*database.Tx) error) { w.Helper(); databasetest.Write(w, w.db, f) }

// say writes in a chat, which is direct if it has the user's name, and checks what the chat is shown.
func (w *world) say(user, chat, text string, want ...string) string {
	w.Helper()
	w.messages++
	id, thread, _ := strings.Cut(chat, "/")
	w.must(w.intake.Admit(w.Context(), []bridges.Message{{
		Chat: bridges.Chat{Platform: "test", ID: id, Thread: thread}, ID: fmt.Sprint(w.messages), Sender: bridges.Sender{ID: user},
		Sent: time.Now(), Direct: user == chat, Addressed: true, Text: text,
	}}, nil))
	w.wait(0)
	return w.expect(chat, want...)
}

// use has the model call a tool for a user. Want is what the chat is shown before the model's answer.
func (w *world) use(user, chat, tool, arguments string, want ...string) {
	w.Helper()
	w.will(tool, arguments)
	w.say(user, chat, "please", append(want, "re: ")...)
}

func (w *world) will(tool, arguments string) {
	w.set(func() {
		w.calls = append(w.calls, llm.ToolCall{ID: fmt.Sprint("call", len(w.prompts)), Name: tool, Arguments: arguments})
	})
}

// expect checks all that a chat has been shown since the last check. Each must contain its want.
func (w *world) expect(chat string, want ...string) string {
	w.Helper()
	var got []string
	w.set(func() { got, w.shown[chat] = w.shown[chat], nil })
	if !slices.EqualFunc(got, want, strings.Contains) {
		w.Fatalf("at %s, %s was shown %q, want %q", time.Now().UTC(), chat, got, want)
	}
	return strings.Join(got, "\n")
}

func (w *world) expectCalls(want int) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.prompts) != want {
		w.Fatalf("the model was called %d times, want %d", len(w.prompts), want)
	}
}

func (w *world) lastPrompt() (prompt string) {
	w.set(func() { prompt = w.prompts[len(w.prompts)-1] })
	return prompt
}

func (w *world) has(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func (w *world) lacks(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Fatalf("%q is in:\n%s", part, text)
		}
	}
}

func asker(user string, role people.Role) Asker {
	return Asker{Person: people.Person{ID: "test:" + user, Role: role, Timezone: time.UTC}, Chat: bridges.Chat{Platform: "test", ID: user}, Direct: true}
}

// add makes a task in a user's direct chat.
func (w *world) add(user string, d Draft) (t *Task) {
	w.Helper()
	w.write(func(tx *database.Tx) (err error) {
		t, err = w.s.Create(tx, asker(user, people.Owner), d)
		return err
	})
	return t
}

// outcomes lists a task's runs, oldest first.
func (w *world) outcomes(id int64, want string) {
	w.Helper()
	runs, err := readRuns(w.db, id)
	w.must(err)
	var got []string
	for _, r := range slices.Backward(runs) {
		got = append(got, string(r.Outcome))
	}
	if strings.Join(got, " ") != want {
		w.Fatalf("the runs are %v, want %s", runs, want)
	}
}

func (w *world) Run(ctx context.Context, intake bridges.Intake) error {
	w.intake = intake
	intake.Report(bridges.Status{State: bridges.Connected})
	close(w.ready)
	<-ctx.Done()
	return nil
}

func (w *world) Render(markdown string) []string {
	return strings.FieldsFunc(markdown, func(rune) bool { return false })
}

func (w *world) Send(_ context.Context, out bridges.Outgoing) (string, error) {
	chat := strings.TrimPrefix(out.Chat.Key(), "test:")
	if w.onSend != nil {
		w.onSend(out)
	} else {
		w.set(func() { w.shown[chat] = append(w.shown[chat], out.Text) })
	}
	return out.Key, nil
}

func (w *world) Find(context.Context, bridges.Outgoing, time.Time) (string, error) { return "", nil }

func (w *world) DirectChat(_ context.Context, user string) (bridges.Chat, error) {
	return bridges.Chat{Platform: "test", ID: user}, nil
}

// Complete makes the next scripted call, or else answers "re: " and the last line that it was sent.
func (w *world) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	var prompt string
	for _, m := range request.Messages {
		prompt += "\n" + m.Text
	}
	answer := llm.Message{Role: llm.Assistant, Text: "re: " + prompt[strings.LastIndex(prompt, "\n")+1:]}
	if strings.HasSuffix(prompt, "be quiet") {
		answer.Text = "NO_REPLY"
	}
	w.mu.Lock()
	if w.prompts, w.tools = append(w.prompts, prompt), append(w.tools, request.Tools); len(w.calls) > 0 {
		answer.Text, answer.Calls, w.calls = "", w.calls[:1], w.calls[1:]
	}
	delay, failure := w.delay, w.failure
	w.mu.Unlock()
	select {
	case <-time.After(delay):
		return llm.Response{Message: answer}, failure
	case <-ctx.Done():
		return llm.Response{}, ctx.Err()
	}
}

type scripts struct{ *world }

func (s scripts) Allowed(o coordinator.Origin) bool { return o.Person.Role == people.Owner }

func (s scripts) Run(ctx context.Context, _ agentcore.Env, script string) (output string, code int, err error) {
	s.scripts.Add(1)
	s.set(func() { output = s.output })
	switch script {
	case "hang":
		<-ctx.Done()
		return "", 0, errors.New("killed")
	case "false":
		code = 1
	}
	return output, code, nil
}
