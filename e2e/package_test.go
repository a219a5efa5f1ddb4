package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"paws/internal/fake/fakemodel"
)

// tool runs an outside program in a folder, and returns its output.
func (in *installation) tool(folder string, args ...string) string {
	in.t.Helper()
	cmd := exec.CommandContext(in.t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = folder, append(os.Environ(), "CGO_ENABLED=0")
	output, err := cmd.CombinedOutput()
	if err != nil {
		in.t.Fatalf("%s: %v\n%s", args, err, output)
	}
	return string(output)
}

// checkInstalled has another build of paws answer in Slack, far from the source.
func (in *installation) checkInstalled(program string) {
	in.t.Helper()
	in.useModel(fakemodel.Always(fakemodel.Answer{Text: "Hello."}))
	chat := in.useSlack()
	serve := exec.CommandContext(in.t.Context(), program, "serve")
	serve.Dir, serve.Env, serve.Stderr = in.home, in.env, in.t.Output()
	in.must(serve.Start())
	in.t.Cleanup(func() { _ = serve.Wait() }) // the end of the test's context has killed it
	chat.say("Hi")
	chat.expect("Hello.")
}

// inCI keeps to CI the tests that make a build of their own, which takes a minute with a cold cache.
func inCI(t *testing.T) *installation {
	if os.Getenv("CI") == "" {
		t.Skip("CI is not set")
	}
	t.Parallel()
	return install(t)
}

func TestPackageAnswers(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the package is for Linux")
	}
	paws, out, root := inCI(t), t.TempDir(), t.TempDir()
	paws.tool("..", "deploy/release.sh", "-o", out, "v1.2.3-rc1", "linux-"+runtime.GOARCH)
	paws.tool(out, "sha256sum", "--check", "SHA256SUMS")
	deb, name := "paws_1.2.3-rc1_"+runtime.GOARCH+".deb", "paws-1.2.3-rc1-linux-"+runtime.GOARCH
	paws.tool(out, "dpkg-deb", "--extract", deb, root)
	program := filepath.Join(root, "usr/bin/paws")
	for want, got := range map[string]string{
		"1.2.3~rc1":                  paws.tool(out, "dpkg-deb", "--field", deb, "Version"),
		"1.2.3-rc1":                  paws.tool(root, program, "--version"),
		"GNU GENERAL PUBLIC LICENSE": paws.tool(out, "tar", "-xOf", name+".tar.gz", name+"/licenses.txt"),
		"Pydantic":                   paws.read(filepath.Join(root, "usr/share/doc/paws/licenses.txt")),
		"__start_paws":               paws.read(filepath.Join(root, "usr/share/bash-completion/completions/paws")),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in %.200q", want, got)
		}
	}
	paws.checkInstalled(program)
}

func TestCloneAnswers(t *testing.T) {
	if _, err := os.Stat("../.git"); err != nil {
		t.Skip("this source is not a Git checkout")
	}
	paws, clone := inCI(t), t.TempDir()
	source, err := filepath.Abs("..")
	paws.must(err)
	program := filepath.Join(t.TempDir(), "paws")
	paws.tool(clone, "git", "clone", "--quiet", "--depth=1", "file://"+source, ".")
	paws.tool(clone, "go", "build", "-trimpath", "-o", program, "./cmd/paws")
	paws.must(os.RemoveAll(clone))
	paws.checkInstalled(program)
}
