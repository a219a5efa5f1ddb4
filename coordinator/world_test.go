package coordinator_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"paws/accounting"
	"paws/agentcore"
	"paws/agentcore/tools/speak"
	"paws/bridges"
	"paws/coordinator"
	"paws/coordinator/chats"
	"paws/coordinator/documents"
	"paws/coordinator/media"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/lanes"
	"paws/llm"
)

const secret = "sk-very-secret-0123456789"

// world is a coordinator on a real database, with a scripted platform and model, on synctest's clock.
type world struct {
	*testing.T
	dir      string
	url      string // of its database, if that is PostgreSQL
	platform *platform
	model    *model
	rules    people.Rules
	tools    []agentcore.Tool // an owner's, besides finish and send_message
	adjust   func(*coordinator.Options)

	db   *database.DB
	c    *coordinator.Coordinator
	stop func()
}

func scenario(t *testing.T, f func(w *world)) {
	t.Helper()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, dir: dir, platform: &platform{}, model: &model{}, rules: people.Rules{
			Owners: []string{"test:olga"}, Members: []string{"test:max", "test:mia"}, Timezone: time.UTC,
		}}
		if databasetest.OnPostgres() {
			w.url = databasetest.Place(t)
		}
		defer w.shutDown()
		f(w)
	})
}

func (w *world) start() {
	w.Helper()
	w.db = databasetest.OpenAt(w, cmp.Or(w.url, filepath.Join(w.dir, "paws.db")), lanes.Schema, chats.Schema, accounting.Schema, people.Schema)
	if w.db.Shared() { // as if the last process's leases had run out
		databasetest.Write(w, w.db, func(tx *database.Tx) error { return tx.Exec(`UPDATE lane_items SET due = 1 WHERE state = 'claimed'`) })
	}
	secrets := new(agentcore.Secrets)
	secrets.Add(secret)
	options := coordinator.Options{
		DB: w.db, Ledger: accounting.New(nil), People: people.New(w.rules), Bridges: map[string]bridges.Bridge{"test": w.platform},
		Models: coordinator.Models{Profiles: []llm.Profile{{Name: "default", Model: "m1", Client: w.model}}},
		Spool:  media.Spool{Dir: filepath.Join(w.dir, "media")},
		Agent: func(o coordinator.Origin) *agentcore.Agent {
			agent := &agentcore.Agent{System: "Be brief.", Secrets: secrets, Tools: []agentcore.Tool{speak.Finish(), speak.SendMessage()}}
			if o.Person.Role == people.Owner {
				agent.Tools = append(agent.Tools, w.tools...)
			}
			return agent
		},
		Workspaces: filepath.Join(w.dir, "workspaces"), Concurrency: 8, Lease: 24 * time.Hour, Secrets: secrets, Log: slog.New(slog.DiscardHandler),
	}
	if w.adjust != nil {
		w.adjust(&options)
	}
	w.c = coordinator.New(options)
	ctx, cancel := context.WithCancel(context.Background())
	ran := make(chan error)
	go func() { ran <- w.c.Run(ctx) }()
	w.stop = func() {
		cancel()
		if err := <-ran; err != nil {
			w.Error(err)
		}
		if err := w.db.Close(); err != nil {
			w.Error(err)
		}
	}
	synctest.Wait()
}

func (w *world) shutDown() {
	if w.stop != nil {
		w.stop()
		w.stop = nil
	}
}

// crash restarts from the files as they are now, as after kill -9. The old process is
// cut off from the platform first, and what it writes from here on is lost.
func (w *world) crash() {
	w.Helper()
	synctest.Wait()
	snapshot := w.TempDir()
	if err := os.CopyFS(snapshot, os.DirFS(w.dir)); err != nil {
		w.Fatal(err)
	}
	if w.db.Shared() {
		_ = w.db.Close() // shutDown reports its error
	}
	w.platform.set(func() { w.platform.cut = true })
	w.shutDown()
	w.platform.set(func() { w.platform.cut = false })
	w.dir = snapshot
	w.start()
}

// wait lets time pass, and then all that can happen.
func (w *world) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) admit(messages ...bridges.Message) {
	w.Helper()
	if err := w.platform.intake.Admit(w.Context(), messages, nil); err != nil {
		w.Fatal(err)
	}
	synctest.Wait()
}

// direct makes a message in a user's direct chat, whose id is the user's.
func (w *world) direct(user, text string) bridges.Message {
	w.platform.ids++
	return bridges.Message{
		Chat: bridges.Chat{Platform: "test", ID: user}, ID: strconv.Itoa(w.platform.ids),
		Sender: bridges.Sender{ID: user}, Sent: time.Now(), Direct: true, Text: text,
	}
}

// inGroup makes a message in the chat "group". It is addressed to paws if it starts with @.
func (w *world) inGroup(user, text string) bridges.Message {
	m := w.direct(user, "")
	m.Chat.ID, m.Direct = "group", false
	m.Text, m.Addressed = strings.CutPrefix(text, "@")
	return m
}

func (w *world) say(user, text string) { w.Helper(); w.admit(w.direct(user, text)) }

func (w *world) sayInGroup(user, text string) { w.Helper(); w.admit(w.inGroup(user, text)) }

// expect checks all that a chat has been shown since the last check. Each must contain its want.
func (w *world) expect(chat string, want ...string) {
	w.Helper()
	got := w.platform.take(chat)
	if !slices.EqualFunc(got, want, strings.Contains) {
		w.Fatalf("%s was shown %q, want %q", chat, got, want)
	}
}

func (w *world) totals() accounting.Totals {
	w.Helper()
	totals, err := accounting.Sum(w.db, accounting.Filter{})
	if err != nil {
		w.Fatal(err)
	}
	return totals
}

// platform is a bridge whose chats are in memory. Its chunks are separated by "|".
type platform struct {
	intake bridges.Intake
	ids    int

	mu    sync.Mutex
	cut   bool
	shown []bridges.Outgoing
	taken map[string]int
	// fault, if set, decides whether a send arrives, and what its caller is told.
	fault     func(bridges.Outgoing) (arrives bool, err error)
	findError error
	earlier   []bridges.Message
}

func (p *platform) set(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *platform) take(chat string) (texts []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, out := range p.shown {
		if strings.TrimPrefix(out.Chat.Key(), "test:") == chat {
			texts = append(texts, out.Text)
		}
	}
	if p.taken == nil {
		p.taken = map[string]int{}
	}
	texts, p.taken[chat] = texts[p.taken[chat]:], len(texts)
	return texts
}

func (p *platform) Run(ctx context.Context, intake bridges.Intake) error {
	p.intake = intake
	intake.Report(bridges.Status{State: bridges.Connected})
	<-ctx.Done()
	return nil
}

func (p *platform) Render(markdown string) []string {
	return strings.FieldsFunc(markdown, func(r rune) bool { return r == '|' })
}

func (p *platform) Send(_ context.Context, out bridges.Outgoing) (id string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	arrives := !p.cut
	if p.fault != nil && arrives {
		arrives, err = p.fault(out)
	}
	if arrives {
		p.shown = append(p.shown, out)
	}
	return "sent-" + out.Key, err
}

func (p *platform) Find(_ context.Context, out bridges.Outgoing, _ time.Time) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.findError == nil && slices.ContainsFunc(p.shown, func(o bridges.Outgoing) bool { return o.Key == out.Key }) {
		return "sent-" + out.Key, nil
	}
	return "", p.findError
}

func (p *platform) DirectChat(_ context.Context, user string) (bridges.Chat, error) {
	return bridges.Chat{Platform: "test", ID: user}, nil
}

func (p *platform) Earlier(context.Context, bridges.Message, int) ([]bridges.Message, error) {
	return p.earlier, nil
}

// model answers "re: " and the last line of each new user message, after its delay, unless it has a script.
type model struct {
	delay time.Duration

	mu       sync.Mutex
	script   []step
	requests []llm.Request
}

// step is one scripted answer, or one failure.
type step struct {
	llm.Message
	err error
}

func text(s string) step { return step{Message: llm.Message{Text: s}} }

func call(tool, arguments string) step {
	return step{Message: llm.Message{Calls: []llm.ToolCall{{ID: "call", Name: tool, Arguments: arguments}}}}
}

func failure(class llm.Class) step {
	return step{err: &llm.Error{Class: class, Reason: "a " + string(class) + " failure", Detail: "raw body with " + secret}}
}

func (m *model) will(steps ...step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = append(m.script, steps...)
}

func (m *model) calls() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.requests)
}

// prompt is the text of the last request's messages.
func (m *model) prompt() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var all strings.Builder
	for _, message := range m.requests[len(m.requests)-1].Messages {
		fmt.Fprintf(&all, "%s\n", message.Text)
	}
	return all.String()
}

func (m *model) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	var fresh []string
	for _, message := range request.Messages {
		if message.Role == llm.User {
			fresh = append(fresh, message.Text[strings.LastIndex(message.Text, "\n")+1:])
		} else if message.Role == llm.Assistant && len(message.Calls) == 0 {
			fresh = nil
		}
	}
	next := text("re: " + strings.Join(fresh, ", "))
	m.mu.Lock()
	if m.requests = append(m.requests, request); len(m.script) > 0 {
		next, m.script = m.script[0], m.script[1:]
	}
	m.mu.Unlock()
	select {
	case <-time.After(m.delay):
	case <-ctx.Done():
		return llm.Response{}, ctx.Err()
	}
	if next.err != nil {
		return llm.Response{}, next.err
	}
	next.Role = llm.Assistant
	return llm.Response{Message: next.Message, Usage: llm.Usage{Input: new(int64(100)), Output: new(int64(10))}}, nil
}

// slowTool takes a minute, and counts its runs.
func slowTool(runs *int) agentcore.Tool {
	return agentcore.NewTool("slow", "Takes a minute.", agentcore.Acts, func(ctx context.Context, _ agentcore.Env, _ struct{}) (agentcore.Output, error) {
		*runs++
		select {
		case <-time.After(time.Minute):
			return agentcore.Output{Text: "slow is done"}, nil
		case <-ctx.Done():
			return agentcore.Output{}, ctx.Err()
		}
	})
}

func (w *world) promptHas(want ...string) {
	w.Helper()
	for _, part := range want {
		if prompt := w.model.prompt(); !strings.Contains(prompt, part) {
			w.Fatalf("the prompt lacks %q:\n%s", part, prompt)
		}
	}
}

func (w *world) promptLacks(unwanted ...string) {
	w.Helper()
	for _, part := range unwanted {
		if prompt := w.model.prompt(); strings.Contains(prompt, part) {
			w.Fatalf("the prompt has %q:\n%s", part, prompt)
		}
	}
}

func (w *world) expectCalls(want int) {
	w.Helper()
	if got := w.model.calls(); got != want {
		w.Fatalf("the model was called %d times, want %d", got, want)
	}
}

func TestMain(m *testing.M) {
	documents.RunChild()
	m.Run()
}
