package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paws/coordinator"
	"paws/internal/fake/fakediscord"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

var fine = fakemodel.Always(fakemodel.Answer{Text: "Fine."})

// yearOfUse fills a database with n chats, n/10 people and 10n usage records. The owner's
// chat has n events and a thirtieth of the records. Turns go round all chats, which leaves sums little to save.
func yearOfUse(n int) []string {
	const year = 365 * 24 * time.Hour
	at := func(of int) string {
		return fmt.Sprintf("(%d + i * %d)", time.Now().Add(-year).UnixMilli(), year.Milliseconds()/int64(of))
	}
	words := "'common'"
	for _, prime := range []int{7, 53, 211, 499, 1009, 2003, 4001, 8009, 16001, 32003} {
		words += fmt.Sprintf(" || ' word' || (i * 7919 %% %d)", prime)
	}
	own := "'slack:" + fakeslack.DirectChat(slackOwner) + "'"
	return []string{
		countTo(10*n) + fmt.Sprintf(`INSERT INTO ledger (id, started, state, person, chat, conversation, turn, task, purpose, profile, provider, model, input_estimate,
			on_plan, charge_nano, charge_tokens, input, output, cost_source, cost_unit, cost_nano, cost_atto, cost_ronto, raw_usage)
		SELECT %[1]s * 1000, %[1]s, 'answered', iif(i %% 30, 'slack:U' || (10000000 + i / 3 %% %[3]d), 'slack:UOWNER'), iif(i %% 30, 'slack:C' || (i / 3 %% %[2]d + 2), %[4]s),
			iif(i %% 30, i / 3 %% %[2]d + 2, 1), printf('turn%%08d', i / 3), iif(i %% 50, '', 1 + i / 50 %% 20), 'turn', 'default', 'fake', 'model-' || (i / 3 %% 7), 1000,
			FALSE, 2000000, 1100, 1000 + i %% 977, 100, 'profile', 'USD', 2000000 + i * 7919 %% 999983, 0, 0, hex(zeroblob(60)) FROM n`, at(10*n), n, n/10, own),
		countTo(n) + `INSERT INTO conversations (id, chat, created) SELECT i, iif(i = 1, ` + own + `, 'slack:C' || i), ` + at(n) + ` FROM n`,
		`INSERT INTO chats (key, conversation) SELECT chat, id FROM conversations`,
		// It has been condensed after every hundred turns.
		countTo(n/301*301) + `, kinds AS (SELECT i, iif((i - 1) % 301 = 0, 1, iif((i - 1) % 301 = 1, 3, (i - 1) % 301 % 3)) AS k FROM n)
		INSERT INTO events SELECT 1, i, ` + at(n) + `, CASE k WHEN 0 THEN 'ended' WHEN 1 THEN 'message' WHEN 2 THEN 'reply' ELSE 'condensed' END,
			CASE k WHEN 0 THEN '{"ending": "answered"}' WHEN 3 THEN '{"messages": [{"role": "user", "text": "A summary."}]}' ELSE json_object('text', ` + words + `) END FROM kinds`,
		`INSERT INTO events SELECT id, 1, created, 'message', '{"text": "hello"}' FROM conversations WHERE id > 1`,
		countTo(2*n) + `INSERT INTO lane_items (queue, lane, key, sender, payload, state, created, settled)
		SELECT iif(i % 2, 'intake:slack', 'outbox:slack'), 'slack:C' || (i / 2), printf('key%08d', i), 'slack:U' || (10000000 + i % 1000), '', 'done',
			unixepoch() * 1000, unixepoch() * 1000 FROM n`,
		countTo(n/10) + `INSERT INTO people_accounts (account, person, name) SELECT 'slack:U' || (10000000 + i), 'slack:U' || (10000000 + i), 'Name ' || i FROM n`,
	}
}

// BenchmarkScale gives the figures of docs/scale.md.
func BenchmarkScale(b *testing.B) {
	_, err := binary()
	mustDo(b, err)
	b.Run("small", func(b *testing.B) { benchmarkYear(b, 10_000) })
	b.Run("large", func(b *testing.B) { benchmarkYear(b, 100_000) })
	b.Run("catchup", benchmarkCatchUp)
	b.Run("tasks", benchmarkTasks)
	b.Run("bulk", benchmarkBulk)
	b.Run("gigabytes", benchmarkGigabytes)
	b.Run("burst", func(b *testing.B) { benchmarkBurst(b, 0, 0) })
	b.Run("slow", func(b *testing.B) { benchmarkBurst(b, 5*time.Millisecond, 50*time.Millisecond) })
}

func benchmarkYear(b *testing.B, n int) {
	s := newScaleSite(b)
	s.configure(b, fine, s.slack.URL())
	if _, err := os.Stat(s.path("data/paws.db")); err != nil {
		s.edit(b, yearOfUse(n)...)
		fmt.Println("summing up the year took", s.run(b, "usage").Round(time.Millisecond), "of processor time")
	}
	s.measureStart(b, "start")
	s.measureChat(b, "a first turn", "Fine.")
	s.measureChat(b, "a turn", "Fine.")
	lastMonth := time.Now().AddDate(0, 0, -time.Now().Day()-1).Format("2006-01")
	for _, view := range []string{"", "today by person", "week by model", lastMonth, lastMonth + " by person", lastMonth + " by chat", "all",
		"all by model", "all by task", "all by purpose", "all by person", "all by chat", "all me by model", "all here", "chart", "chart here"} {
		s.measureChat(b, strings.TrimSpace("/usage "+view), "call")
	}
	for _, command := range []string{"budget", "status", "why", "whoami", "help", "model", "skills", "tasks", "timezone", "allow", "retry", "memory", "remind in 3 days stretch"} {
		s.measureChat(b, "/"+command, "")
	}

	s.measureChat(b, "/undo", "")
	s.measureChat(b, "/export", "conversation-")
	s.measureChat(b, "/memory search word12 word345", "word")
	s.measure(b, "index the rest", func(b *testing.B) time.Duration {
		for range n / 10_000 { // each search indexes some more
			s.post(b, fakeslack.Message{Text: "/memory search word12345"}, "")
		}
		return 0
	})
	s.measureChat(b, "/memory search word1234 word4321", "word")
	s.measureChat(b, "/memory search common", "common")
	for _, line := range []string{"status", "usage", "usage --by model", "usage --by day", "usage --by day --person slack:U10000077", "usage --by person", "usage --by chat",
		"conversations", "conversations --chat slack:C7777", "conversations state 1", "conversations export 1", "tasks", "queue", "prices", "reload", "tidy", "doctor"} {
		s.measureCommand(b, line)
	}
	for _, page := range []string{"status", "total?period=all", "spending?period=all&by=day", "spending?period=all&by=model&unit=USD", "spending?period=all&by=person&unit=USD",
		"spending?period=all&by=chat", "spending?period=" + lastMonth + "&by=chat&unit=USD", "budgets", "conversations", "conversations/1", "conversations/1/total", "tasks"} {
		s.measurePage(b, "dashboard/data/"+page)
	}
	s.measurePage(b, "metrics")
	s.measure(b, "paws backup", func(b *testing.B) time.Duration { return s.run(b, "backup "+filepath.Join(b.TempDir(), "backup.zip")) })
	s.measureCommand(b, "forget --yes slack:U10000077")
}

// benchmarkCatchUp starts with a cursor for each chat, as after a run in which all of them spoke.
func benchmarkCatchUp(b *testing.B) {
	s := newScaleSite(b)
	s.configure(b, fine, s.slack.URL())
	for _, n := range []int{10_000, 100_000} {
		s.stop()
		s.edit(b, countTo(n)+`INSERT OR REPLACE INTO cursors SELECT 'slack', 'C' || i, unixepoch() * 1000000 - i FROM n`)
		s.measureStart(b, fmt.Sprint("start with ", n))
		s.measureChat(b, fmt.Sprint("a turn behind ", n), "Fine.")
		s.measure(b, fmt.Sprint("read 100 of ", n), func(b *testing.B) time.Duration {
			before := s.slack.Calls("conversations.history")
			s.await(b, func() bool { return s.slack.Calls("conversations.history") >= before+100 })
			return 0
		})
	}
}

// benchmarkTasks copies one reminder to many other people.
func benchmarkTasks(b *testing.B) {
	s := newScaleSite(b)
	s.configure(b, fine, s.slack.URL())
	s.serve(b)
	s.post(b, fakeslack.Message{Text: "/remind in 3 days stretch"}, "is set")
	for _, n := range []int{10_000, 100_000} {
		s.stop()
		s.edit(b, countTo(n)+`INSERT OR IGNORE INTO tasks SELECT i, 'slack:U' || i, platform, 'slack:C' || i, NULL, state, due + i, changed, stage, definition, progress
			FROM n, tasks WHERE id = 1`)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			s.measureStart(b, "start")
			s.measureChat(b, "/remind in 2 days rest", "is set")
			s.measureChat(b, "/tasks", "stretch")
			s.measureCommand(b, "tasks")
			s.measurePage(b, "dashboard/data/tasks")
		})
	}
}

func benchmarkBulk(b *testing.B) {
	s, random := newScaleSite(b), rand.NewChaCha8([32]byte{})
	s.discord = fakediscord.New(b)
	answers := map[string]string{
		"prose": "Some **bold** words, a [link](https://example.com) and `code`.\n\n- one\n- two\n\n", "line": "no_break*at[all<", "table": "| a | b |\n|---|---|\n",
	}
	s.configure(b, func(r fakemodel.Request) fakemodel.Answer {
		last := r.Messages[len(r.Messages)-1]
		var kind string
		var size int
		_, request, _ := strings.Cut(last.Text, "give ")
		switch _, _ = fmt.Sscan(request, &kind, &size); {
		case kind == "file":
			return callTool("send_file", `{"path": "sent.bin"}`)
		case size > 0:
			return fakemodel.Answer{Text: strings.Repeat(answers[kind], size/len(answers[kind]))}
		}
		return fine(r)
	}, s.slack.URL())
	s.serve(b)
	for _, size := range []int{5e6, 50e6} {
		body := make([]byte, size)
		_, _ = random.Read(body)
		for _, room := range []string{"slack:" + fakeslack.DirectChat(slackOwner), "discord:" + fakediscord.DirectChat(discordOwner)} {
			workspace := coordinator.Workspace(s.path("data/workspaces"), room)
			mustDo(b, os.MkdirAll(workspace, 0o700))
			mustDo(b, os.WriteFile(filepath.Join(workspace, "sent.bin"), body, 0o600))
		}
		s.measure(b, fmt.Sprint("receive on Discord ", size), func(b *testing.B) time.Duration {
			return s.postOnDiscord(b, fakediscord.Message{Text: "keep this", FileName: "data.bin", FileType: "application/octet-stream", File: body}, "Fine.")
		})
		s.measure(b, fmt.Sprint("send on Discord ", size), func(b *testing.B) time.Duration {
			return s.postOnDiscord(b, fakediscord.Message{Text: "give file"}, "Fine.")
		})
		s.measure(b, fmt.Sprint("receive ", size), func(b *testing.B) time.Duration {
			return s.post(b, fakeslack.Message{Text: "keep this", File: &fakeslack.File{Name: "data.bin", MIME: "application/octet-stream", Body: body}}, "Fine.")
		})
		s.measure(b, fmt.Sprint("send ", size), func(b *testing.B) time.Duration { return s.post(b, fakeslack.Message{Text: "give file"}, "Fine.") })
	}
	for _, size := range []int{1e5, 1e6} {
		for _, kind := range []string{"prose", "line", "table"} {
			s.measure(b, fmt.Sprint("answer ", kind, " ", size), func(b *testing.B) time.Duration {
				s.post(b, fakeslack.Message{Text: "/new"}, "")
				return s.post(b, fakeslack.Message{Text: fmt.Sprint("give ", kind, " ", size)}, ".md")
			})
		}
	}
}

func benchmarkGigabytes(b *testing.B) {
	s := newScaleSite(b)
	s.configure(b, fine, s.slack.URL())
	s.edit(b)
	s.measureStart(b, "start empty")
	s.stop()
	var statements []string
	for id := 1001; id <= 1050; id++ {
		statements = append(statements, fmt.Sprintf(`INSERT OR IGNORE INTO conversations VALUES (%[1]d, 'slack:C%[1]d', 0)`, id),
			countTo(1000)+fmt.Sprintf(`INSERT OR IGNORE INTO events SELECT %d, i, 0, 'message', json_object('text', hex(zeroblob(50000))) FROM n`, id))
	}
	s.edit(b, statements...)
	s.measureStart(b, "start on 5 GB")
	s.measureChat(b, "a turn", "Fine.")
	s.measure(b, "start after a kill", func(b *testing.B) time.Duration {
		earlier := s.busy()
		mustDo(b, s.server.Process.Kill())
		s.stop()
		s.serve(b)
		return earlier
	})
}

// benchmarkBurst has 500 people write at once to a model that takes a second. Strace slows down the syncs, and counts them.
func benchmarkBurst(b *testing.B, sync, call time.Duration) {
	if _, err := exec.LookPath("strace"); err != nil {
		b.Skip("strace is not installed")
	}
	s, members := newScaleSite(b), make([]string, 500)
	for i := range members {
		members[i] = fmt.Sprintf("U%08d", i)
	}
	api, err := url.Parse(s.slack.URL())
	mustDo(b, err)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: api.Scheme, Host: api.Host})
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(call)
		proxy.ServeHTTP(w, r)
	}))
	defer far.Close()
	defer s.stop()
	s.configure(b, func(fakemodel.Request) fakemodel.Answer {
		gate := make(chan struct{})
		time.AfterFunc(time.Second, func() { close(gate) })
		return fakemodel.Answer{Text: "Fine.", Wait: gate}
	}, far.URL+api.Path, members...)
	s.serve(b, "strace", "-D", "-f", "--seccomp-bpf", "-o", s.path("syncs"), "-e", "trace=fsync,fdatasync",
		"-e", fmt.Sprint("inject=fsync,fdatasync:delay_exit=", max(1, sync.Microseconds())))
	syncs := func() int {
		log, _ := os.ReadFile(s.path("syncs"))
		return bytes.Count(log, []byte("sync("))
	}
	s.post(b, fakeslack.Message{Text: "hello"}, "Fine.")
	for _, name := range []string{"500 new chats", "500 known chats"} {
		s.measure(b, name, func(b *testing.B) time.Duration {
			posts, synced := s.slack.Calls("chat.postMessage"), syncs()
			for _, member := range members {
				s.slack.Say(member, "hello")
			}
			s.await(b, func() bool { return s.slack.Calls("chat.postMessage") >= posts+len(members) })
			b.ReportMetric(float64(syncs()-synced), "syncs")
			return 0
		})
	}
}
