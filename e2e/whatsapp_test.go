package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"paws/internal/fake/fakewhatsapp"
)

// whatsApp is an installation's WhatsApp, on a spare number unless the test makes that an owner's.
type whatsApp struct {
	*fakewhatsapp.Server
	in    *installation
	owner *fakewhatsapp.Person
}

func (in *installation) useWhatsApp() whatsApp {
	server := fakewhatsapp.New(in.t)
	in.env = append(in.env, server.Env())
	in.set("bridges.whatsapp", "{}")
	in.addOwner("whatsapp:+1 (555) 010-0001")
	return whatsApp{server, in, server.Person("+15550100001", "Owner")}
}

// login runs "paws login whatsapp", gives each line that it prints to watch, and returns them all.
func (w whatsApp) login(watch func(line string, login *os.Process), args ...string) (output string, err error) {
	path, err := binary()
	w.in.must(err)
	cmd := exec.CommandContext(w.in.t.Context(), path, append([]string{"login", "whatsapp"}, args...)...)
	stdout, err := cmd.StdoutPipe()
	w.in.must(err)
	cmd.Env, cmd.Stderr = w.in.env, cmd.Stdout
	w.in.must(cmd.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		output += lines.Text() + "\n"
		watch(lines.Text(), cmd.Process)
	}
	return output, cmd.Wait()
}

func (w whatsApp) link() string {
	w.in.t.Helper()
	code := regexp.MustCompile(`^ +(\w{4}-\w{4})$`)
	output, err := w.login(func(line string, _ *os.Process) {
		if match := code.FindStringSubmatch(line); match != nil {
			w.Type(match[1])
		}
	}, "--phone", "001 555 010 0000")
	if err != nil {
		w.in.t.Fatalf("%v:\n%s", err, output)
	}
	return output
}

// answered lists the messages that the model's replies in a chat repeat.
func (w whatsApp) answered(p *fakewhatsapp.Person) (said []string) {
	for _, m := range w.Shown(p.Number) {
		if m.Content.GetReactionMessage() == nil {
			said = append(said, strings.Split(strings.TrimPrefix(m.Text, "re: "), "+")...)
		}
	}
	return said
}

// expectOnly requires that these messages were answered, once each and in order. A repeat
// that was still on its way would come before the answer to a further message.
func (w whatsApp) expectOnly(p *fakewhatsapp.Person, want ...string) {
	w.in.t.Helper()
	p.Say("anything else?")
	w.in.await("the last answer", func() bool { return slices.Contains(w.answered(p), "anything else?") })
	if got := w.answered(p); !slices.Equal(got[:len(got)-1], want) {
		w.in.t.Fatalf("%s had answers to\n%q, not\n%q", p.Number, got, want)
	}
}

func TestWhatsAppLoginWhileServing(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	slack, chat := paws.useSlack(), paws.useWhatsApp()
	paws.serve()
	if alert := slack.await(1)[0]; !strings.Contains(alert, "paws login whatsapp") {
		t.Fatalf("the owner was told %q", alert)
	}
	output, err := chat.login(func(line string, login *os.Process) {
		if strings.Contains(line, "▄") {
			_ = login.Signal(os.Interrupt) // it may have left already
		}
	})
	if err == nil || !strings.Contains(output, "ban the number") || strings.Count(output, "█") < 100 {
		t.Fatalf("a QR login that was given up ended with %v:\n%s", err, output)
	}
	if output := chat.link(); !strings.Contains(output, "Linked "+fakewhatsapp.Number) || !strings.Contains(output, "is connecting") {
		t.Fatalf("the login printed:\n%s", output)
	}
	chat.expectOnly(chat.owner)

	chat.Unlink()
	if alert := slack.await(2)[1]; !strings.Contains(alert, "has unlinked paws") {
		t.Errorf("the owner was told %q", alert)
	}
}

func TestWhatsAppOnTheOwnersNumber(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(repeat)
	chat := paws.useWhatsApp()
	paws.addOwner("whatsapp:" + fakewhatsapp.Number)
	if output := chat.link(); !strings.Contains(output, "chat with yourself") {
		t.Fatalf("the login printed:\n%s", output)
	}
	paws.serve()
	self, contact := chat.Account, chat.Person("+15550100002", "Contact")
	contact.Say("are you coming?")
	self.Send(fakewhatsapp.Message{Text: "yes", To: contact})
	self.Say("note")
	paws.await("an answer", func() bool { return len(chat.answered(self)) > 0 })
	for _, m := range chat.Shown(self.Number) {
		self.Send(fakewhatsapp.Message{ID: m.ID, Content: m.Content})
	}
	self.Say("next")
	paws.await("the next answer", func() bool { return len(chat.answered(self)) > 1 })
	if got := chat.answered(self); !slices.Equal(got, []string{"🐾 re: note", "🐾 re: next"}) || len(model.Requests()) != 2 {
		t.Errorf("%d calls gave %q", len(model.Requests()), got)
	}
	if leaked := append(chat.Shown(contact.Number), chat.Shown(chat.owner.Number)...); len(leaked) > 0 {
		t.Errorf("a contact's message led to %+v", leaked)
	}
}

func TestWhatsAppUnusedLeavesNoFile(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	paws.output("hello\n", "chat")
	if files, _ := filepath.Glob(filepath.Join(paws.dataDir, "whatsapp*")); len(files) > 0 {
		t.Errorf("made %q", files)
	}
	if r := paws.run("", "login", "whatsapp", "--phone", "0151 12345678"); r.code != 1 || !strings.Contains(r.stderr, "country code") {
		t.Errorf("a national number gave %+v", r)
	}
}

// TestWhatsAppCrash kills paws ten times with three chats busy, and writes during each outage.
// The kills fall on ever later commits, from a message's admission to its answer's delivery.
func TestWhatsAppCrash(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	chat := paws.useWhatsApp()
	people := []*fakewhatsapp.Person{chat.owner, chat.Person("+15550100002", "Second"), chat.Person("+15550100003", "Third")}
	paws.addOwner("whatsapp:" + people[1].Number)
	paws.addOwner("whatsapp:" + people[2].Number)
	chat.link()
	var said []string
	say := func() {
		said = append(said, fmt.Sprint("message ", len(said)))
		for _, p := range people {
			p.Send(fakewhatsapp.Message{Text: said[len(said)-1], Form: fakewhatsapp.Form(len(said) % 3)})
		}
	}
	say()
	say()
	for round := range 10 {
		doomed := paws.serve(fmt.Sprint("PAWS_CRASH_AT=", 3+3*round))
		for !doomed.exited() {
			paws.await("a crash or the answers", func() bool {
				return doomed.exited() || !slices.ContainsFunc(people, func(p *fakewhatsapp.Person) bool { return len(chat.answered(p)) < len(said) })
			})
			say()
		}
		if code := doomed.wait().code; code != killed {
			t.Fatalf("paws exited with %d", code)
		}
	}
	paws.serve()
	for _, p := range people {
		chat.expectOnly(p, said...)
	}
	t.Logf("%d messages, each answered once", len(said)*len(people))
}

func TestWhatsAppKillAfterAReplyWasAccepted(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(repeat)
	chat := paws.useWhatsApp()
	chat.link()
	chat.Fail(fakewhatsapp.Fault{Hold: true})
	serve := paws.serve()
	chat.owner.Say("hello")
	chat.AwaitShown(chat.owner.Number, 1)
	serve.kill()

	serve = paws.serve()
	chat.expectOnly(chat.owner, "hello")
	model.checkExactBill()
	serve.stop()
}

// TestWhatsAppFlaky cuts or throttles three sends in five.
func TestWhatsAppFlaky(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(repeat)
	chat := paws.useWhatsApp()
	chat.link()
	chat.owner.Acquaint(filepath.Join(paws.dataDir, "whatsapp.db"))
	type fault = fakewhatsapp.Fault
	chat.Fail(fault{Lose: true, Cut: true}, fault{}, fault{Cut: true, NoReceipt: true}, fault{}, fault{Cut: true},
		fault{Code: 429}, fault{}, fault{Code: 503}, fault{Cut: true}, fault{})
	paws.serve()
	var said []string
	for i := range 11 {
		said = append(said, fmt.Sprint("message ", i))
		chat.owner.Say(said[i])
		model.awaitCalls(int64(i) + 1) // so that each has a reply of its own, and they queue behind the faults
	}
	chat.expectOnly(chat.owner, said...)
	model.checkExactBill()
	for i, m := range chat.Shown(chat.owner.Number) {
		if m.Copies > 1 && i != 1 { // only that one had no receipt
			t.Errorf("reply %d was sent again in spite of its receipt", i)
		}
	}
}
