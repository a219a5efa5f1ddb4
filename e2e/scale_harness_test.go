package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"paws/cmd/paws/app"
	"paws/internal/database"
	"paws/internal/fake/fakediscord"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
	"paws/internal/servicetest"
)

// scaleSite is an installation whose processor time and memory are measured, through Linux's /proc.
// Unlike a test's it lasts through several benchmarks, and nothing reads its gigabytes afterwards.
type scaleSite struct {
	home, port string
	slack      *fakeslack.Server
	discord    *fakediscord.Server // may be nil
	server     *exec.Cmd
}

func mustDo(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// newScaleSite keeps its data for the next run if PAWS_SCALE names a folder.
func newScaleSite(b *testing.B) *scaleSite {
	s := &scaleSite{home: b.TempDir(), slack: fakeslack.New(b)}
	if folder := os.Getenv("PAWS_SCALE"); folder != "" {
		s.home = filepath.Join(folder, filepath.Base(b.Name()))
	}
	mustDo(b, os.MkdirAll(s.path("data"), 0o700))
	s.port = servicetest.FreeAddress(b)
	b.Cleanup(s.stop)
	return s
}

func (s *scaleSite) path(name string) string { return filepath.Join(s.home, name) }

func (s *scaleSite) configure(b *testing.B, script fakemodel.Script, slackURL string, members ...string) {
	var discord string
	if s.discord != nil {
		discord = fmt.Sprintf(`discord: {token: %q, api_url: %q}, `, fakediscord.Token, s.discord.URL())
	}
	mustDo(b, os.WriteFile(s.path("config.yaml"), fmt.Appendf(nil, `
data_dir: %q
timezone: America/New_York
concurrency: 500
owners: [slack:UOWNER, discord:`+discordOwner+`]
http: {listen: %q, api_key: %q}
bridges: {%sslack: {bot_token: %q, app_token: %q, api_url: %q, allow: [%s]}}
profiles: {default: {provider: openai-compatible, base_url: %q, model: fake, api_key: %q, price: {input: 2, output: 10}}}
budgets: [{per: person, period: month, usd: 2000}, {per: chat, period: day, usd: 200}, {per: all, period: month, usd: 50000}]
retention: {conversations: 2y}
`, s.path("data"), s.port, dashboardKey, discord, fakeslack.BotToken, fakeslack.AppToken, slackURL, strings.Join(members, ", "),
		fakemodel.Start(b, script).URL, fakemodel.Key), 0o600))
}

// edit runs each statement in a transaction of its own, while paws is not running.
func (s *scaleSite) edit(b *testing.B, statements ...string) {
	db, err := database.Open(b.Context(), s.path("data/paws.db"), app.Schemas()...)
	mustDo(b, err)
	for _, statement := range statements {
		mustDo(b, db.Write(b.Context(), func(tx *database.Tx) error { return tx.Exec(statement) }))
	}
	mustDo(b, db.Close())
}

func (s *scaleSite) command(b *testing.B, wrapper []string, args ...string) *exec.Cmd {
	path, err := binary()
	mustDo(b, err)
	args = slices.Concat(wrapper, []string{path}, args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.home, []string{"HOME=" + s.home, "PATH=/usr/bin:/bin", "PAWS_CONFIG=" + s.path("config.yaml")}
	return cmd
}

// serve waits until paws is connected.
func (s *scaleSite) serve(b *testing.B, wrapper ...string) {
	_, before := s.slack.Sockets()
	s.server = s.command(b, wrapper, "serve")
	log, err := os.Create(s.path("log"))
	mustDo(b, err)
	s.server.Stderr = log
	mustDo(b, errors.Join(s.server.Start(), log.Close()))
	s.await(b, func() bool { _, ever := s.slack.Sockets(); return ever > before })
}

func (s *scaleSite) stop() {
	if s.server != nil {
		_ = s.server.Process.Signal(syscall.SIGTERM)
		_ = s.server.Wait()
		s.server = nil
	}
}

func (s *scaleSite) await(b *testing.B, done func() bool) {
	b.Helper()
	for deadline := time.Now().Add(2 * patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(s.path("log"))
			b.Fatalf("waited in vain; the log ends with\n%s", log[max(0, len(log)-2000):])
		}
	}
}

func (s *scaleSite) proc(name string) string {
	return fmt.Sprintf("/proc/%d/%s", s.server.Process.Pid, name)
}

// numberIn returns the number that follows a label in a file.
func numberIn(path, label string) (n int64) {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), label)
	_, _ = fmt.Sscan(rest, &n)
	return n
}

// busy is the processor time that the server has used.
func (s *scaleSite) busy() (sum time.Duration) {
	if s.server != nil {
		threads, _ := filepath.Glob(s.proc("task/*/schedstat"))
		for _, thread := range threads {
			sum += time.Duration(numberIn(thread, ""))
		}
	}
	return sum
}

// measure reports the processor time of a step, and the server's peak memory. A step returns what it has used outside the server.
func (s *scaleSite) measure(b *testing.B, name string, step func(*testing.B) time.Duration) {
	b.Run(name, func(b *testing.B) {
		if s.server != nil {
			mustDo(b, os.WriteFile(s.proc("clear_refs"), []byte("5"), 0)) // forgets the last peak
		}
		used := -s.busy()
		for b.Loop() {
			used += step(b)
		}
		time.Sleep(50 * time.Millisecond) // for the commit that follows an answer
		b.ReportMetric((used+s.busy()).Seconds()*1000/float64(b.N), "cpu-ms/op")
		if s.server != nil {
			b.ReportMetric(float64(numberIn(s.proc("status"), "VmHWM:"))/1024, "peak-MiB")
		}
	})
}

// measureStart leaves paws running.
func (s *scaleSite) measureStart(b *testing.B, name string) {
	s.stop()
	s.measure(b, name, func(b *testing.B) time.Duration {
		earlier := s.busy()
		s.stop()
		s.serve(b)
		return earlier
	})
	if s.server == nil {
		s.serve(b)
	}
}

// post writes as the owner, and waits for a reply that holds want, in its text or its file's name.
func (s *scaleSite) post(b *testing.B, m fakeslack.Message, want string) time.Duration {
	chat := fakeslack.DirectChat(slackOwner)
	seen := len(s.slack.Replies(chat))
	m.User = slackOwner
	s.slack.Post(m)
	s.await(b, func() bool {
		replies := s.slack.Replies(chat)[seen:]
		if seen += len(replies); len(replies) > 0 && testing.Verbose() {
			b.Logf("%.70q", replies[0].Text)
		}
		return slices.ContainsFunc(replies, func(r fakeslack.Message) bool {
			return strings.Contains(r.Text, want) || r.File != nil && strings.Contains(r.File.Name, want)
		})
	})
	return 0
}

func (s *scaleSite) postOnDiscord(b *testing.B, m fakediscord.Message, want string) time.Duration {
	s.await(b, func() bool { return s.discord.Commands() != "" }) // a first start reads no past
	chat := fakediscord.DirectChat(discordOwner)
	seen := len(s.discord.Replies(chat))
	m.Author = discordOwner
	s.discord.Post(m)
	s.await(b, func() bool {
		return slices.ContainsFunc(s.discord.Replies(chat)[seen:], func(r fakediscord.Message) bool { return r.Text == want })
	})
	return 0
}

func (s *scaleSite) measureChat(b *testing.B, text, want string) {
	s.measure(b, "chat "+strings.TrimPrefix(text, "/"), func(b *testing.B) time.Duration { return s.post(b, fakeslack.Message{Text: text}, want) })
}

func (s *scaleSite) run(b *testing.B, line string) time.Duration {
	var problems bytes.Buffer
	cmd := s.command(b, nil, strings.Fields(line)...)
	cmd.Stderr = &problems
	if err := cmd.Run(); err != nil {
		b.Fatalf("paws %s: %v\n%s", line, err, &problems)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

func (s *scaleSite) measureCommand(b *testing.B, line string) {
	s.measure(b, "paws "+line, func(b *testing.B) time.Duration { return s.run(b, line) })
}

func (s *scaleSite) measurePage(b *testing.B, path string) {
	s.measure(b, "page "+strings.ReplaceAll(strings.TrimPrefix(path, "dashboard/data/"), "/", " "), func(b *testing.B) time.Duration {
		request, err := http.NewRequestWithContext(b.Context(), "GET", "http://"+s.port+"/"+path, nil)
		mustDo(b, err)
		request.Header.Set("Authorization", "Bearer "+dashboardKey)
		response, err := http.DefaultClient.Do(request)
		mustDo(b, err)
		defer response.Body.Close()
		if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("%s: %s, %v", response.Status, body, err)
		}
		return 0
	})
}

// countTo starts a statement with the table n, whose column i counts from 1.
func countTo(n int) string {
	return "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < " + strconv.Itoa(n) + ") "
}
