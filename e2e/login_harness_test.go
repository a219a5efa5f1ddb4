package e2e

import (
	"bufio"
	"html"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"paws/internal/fake/fakeissuer"
)

// issuer is the sign-in service of an installation.
type issuer struct {
	*fakeissuer.Server
	in   *installation
	said []string // by the login commands
}

// useIssuer must come before the other services and any process, so that its check comes after theirs.
// Tokens belong in the credentials folder, so that check removes the folder before it hands them to the harness.
func (in *installation) useIssuer() *issuer {
	is := &issuer{Server: fakeissuer.New(in.t), in: in}
	in.env = append(in.env, "PAWS_TEST_ISSUER="+is.URL)
	in.t.Cleanup(func() {
		in.must(os.RemoveAll(filepath.Join(in.dataDir, "credentials")))
		in.secrets = append(in.secrets, is.Secrets()...)
		in.checkNoSecret("what paws said", strings.Join(is.said, "\n"))
	})
	return is
}

// usePlan makes the plan the default profile, and returns the flags that sign in to it.
func (is *issuer) usePlan(device bool) (args []string) {
	path, args := "/v1", []string{"chatgpt"}
	if device {
		path, args = "/backend-api/codex", append(args, "--device")
	}
	is.in.set("profiles.default", "{provider: chatgpt, model: %s, base_url: %q}", fakeissuer.Model, is.URL+path)
	return args
}

// watch has a process's output checked for the issuer's secrets.
func (is *issuer) watch(p *process) *process {
	is.in.t.Cleanup(func() {
		<-p.done
		is.said = append(is.said, p.result.stdout, p.result.stderr)
	})
	return p
}

// link returns the sign-in page that a text names, or "".
func (is *issuer) link(text string) string {
	return html.UnescapeString(regexp.MustCompile(regexp.QuoteMeta(is.URL) + `/(api|auth|codex)[^\s|>]*`).FindString(text))
}

// signIn runs "paws login" as a person on a headless host does, and returns what it printed.
func (is *issuer) signIn(args ...string) string {
	is.in.t.Helper()
	text, err := is.tryLogin(func(callback string) string { return callback }, args...)
	if err != nil {
		is.in.t.Fatalf("paws login %s: %v\n%s", args, err, text)
	}
	return text
}

// tryLogin types what paste makes of the address that the browser is sent to.
func (is *issuer) tryLogin(paste func(callback string) string, args ...string) (string, error) {
	in := is.in
	path, err := binary()
	in.must(err)
	cmd := exec.CommandContext(in.t.Context(), path, append([]string{"login"}, args...)...)
	cmd.Dir, cmd.Env = in.home, in.env
	stdin, err := cmd.StdinPipe()
	in.must(err)
	stdout, err := cmd.StdoutPipe()
	in.must(err)
	cmd.Stderr = cmd.Stdout
	in.must(cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	var text strings.Builder
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		text.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), fakeissuer.UserCode) {
			is.EnterCode()
		} else if link := is.link(lines.Text()); link != "" {
			_, _ = io.WriteString(stdin, paste(is.Consent(link))+"\n") // a browser's visit may have ended the command
		}
	}
	is.said = append(is.said, text.String())
	return text.String(), cmd.Wait()
}

// checkPrivate requires that only the user can read the credentials.
func (is *issuer) checkPrivate() {
	is.in.must(filepath.Walk(filepath.Join(is.in.dataDir, "credentials"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			is.in.t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

// dialogue follows one direct chat, whose replies it also has checked for the issuer's secrets.
type dialogue struct {
	is      *issuer
	chat    slackChat
	user    string
	channel string
	seen    int
}

// next waits for the next reply, which must hold these words.
func (d *dialogue) next(words ...string) string {
	d.is.in.t.Helper()
	d.seen++
	text := d.chat.AwaitReplies(d.channel, d.seen)[d.seen-1].Text
	d.is.said = append(d.is.said, text)
	d.is.holds(text, words...)
	return text
}

func (d *dialogue) ask(text string, words ...string) {
	d.is.in.t.Helper()
	d.chat.Say(d.user, text)
	d.next(words...)
}

func (is *issuer) holds(text string, words ...string) {
	is.in.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			is.in.t.Fatalf("%q is not in:\n%s", word, text)
		}
	}
}
