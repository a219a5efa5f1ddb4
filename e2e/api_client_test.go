package e2e

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"paws/compat"
	"paws/internal/fake/fakeissuer"
	"paws/internal/fake/fakemodel"
	"paws/internal/servicetest"
)

// clientScript is the model that api_client/drive.mts expects.
func clientScript(slow <-chan string, restarted *atomic.Bool) fakemodel.Script {
	return func(r fakemodel.Request) fakemodel.Answer {
		write := callTool("file_editor", `{"command": "create", "path": "note.txt", "file_text": "noted"}`)
		switch said := r.LastUser(); {
		case r.Last().Role == "tool":
			return fakemodel.Answer{Text: "Written."}
		case strings.HasSuffix(said, "write"):
			return write
		case strings.HasSuffix(said, "write slowly"):
			write.Text, write.Pieces = "Let me see about that.", slow
			return write
		case strings.HasSuffix(said, "hang") && !restarted.Load():
			return fakemodel.Answer{Text: "This will take a while.", Pieces: make(chan string)}
		case strings.HasSuffix(said, "fail"):
			return fakemodel.Answer{Status: 400, Text: "bad request"}
		case strings.HasSuffix(said, "use tools"):
			return fakemodel.Answer{Text: "All at once.", Calls: []fakemodel.Call{
				{Name: "terminal", Arguments: `{"command": "echo hi", "security_risk": "low"}`},
				{Name: "send_message", Arguments: `{"message": "Halfway."}`},
				{Name: "schedule_task", Arguments: `{"prompt": "p", "every": "1h"}`},
				{Name: "think", Arguments: `{"thought": "Hm."}`},
				{Name: "finish", Arguments: `{"message": "Finished."}`},
			}}
		}
		return repeat(r)
	}
}

// clientProject is a folder with our scripts, and the pinned client that PAWS_OPENHANDS_CLIENT holds.
type clientProject struct {
	in          *installation
	dir, prefix string
}

func (in *installation) useClient() clientProject {
	p := clientProject{in, in.t.TempDir(), servicetest.Setting(in.t, "PAWS_OPENHANDS_CLIENT")}
	in.must(os.CopyFS(p.dir, os.DirFS("api_client")))
	in.must(os.Symlink(filepath.Join(p.prefix, "node_modules"), filepath.Join(p.dir, "node_modules")))
	pin, err := compat.Pinned()
	in.must(err)
	if !strings.Contains(in.read(filepath.Join(p.dir, "node_modules", pin.Client.Package, "package.json")), fmt.Sprintf(`"version": %q`, pin.Client.Version)) {
		in.t.Fatalf("the installed client is not version %s", pin.Client.Version)
	}
	return p
}

func (p clientProject) node(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(p.in.t.Context(), 2*patience)
	p.in.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, filepath.Join(p.prefix, "bin", "node"), args...)
	cmd.Dir, cmd.Env = p.dir, []string{}
	return cmd
}

func (p clientProject) compile() {
	p.in.t.Helper()
	if output, err := p.node("node_modules/.bin/tsc").CombinedOutput(); err != nil {
		p.in.t.Fatalf("tsc: %v\n%s", err, output)
	}
}

func TestOpenHandsClient(t *testing.T) {
	t.Parallel()
	paws := install(t)
	project := paws.useClient()
	issuer := paws.useIssuer()
	slow, restarted := make(chan string), new(atomic.Bool)
	paws.useModel(clientScript(slow, restarted))
	paws.set("profiles.plan", "{provider: chatgpt, model: %s, base_url: %q}", fakeissuer.Model, issuer.URL+"/backend-api/codex")
	api := paws.useAPI()
	project.compile()
	server := issuer.watch(api.serve())

	var stderr bytes.Buffer
	script := project.node("drive.mjs", api.url, apiKey, paws.secret("sk-the-callers-own-key"))
	script.Stderr = &stderr
	answers, err := script.StdinPipe()
	paws.must(err)
	requests, err := script.StdoutPipe()
	paws.must(err)
	paws.must(script.Start())
	for lines := bufio.NewScanner(requests); lines.Scan(); fmt.Fprintln(answers, "done") {
		switch lines.Text() {
		case "let the model go on":
			close(slow)
		case "enter " + fakeissuer.UserCode:
			issuer.EnterCode()
		case "kill and restart":
			server.kill()
			restarted.Store(true)
			server = issuer.watch(api.serve())
		default:
			t.Fatalf("the script asks for %q", lines.Text())
		}
	}
	if err := script.Wait(); err != nil {
		t.Fatalf("the script failed: %v\n%s", err, &stderr)
	}
	server.stop()

	// The script has written each reply into checks.mts.
	if n := strings.Count(paws.read(filepath.Join(project.dir, "checks.mts")), " satisfies "); n < 100 {
		t.Fatalf("only %d replies are checked", n)
	}
	project.compile()
}
