package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// inDocker turns the plan into one that runs Docker's client.
func (p *plan) inDocker(image string) error {
	if p.ExtraFiles > 0 {
		return errors.New("this needs a sandbox that can pass open files on, which Docker cannot")
	}
	client, err := exec.LookPath("docker")
	if err != nil {
		return err
	}
	name := "paws-" + strings.ToLower(rand.Text())
	args := []string{
		client, "run", "--rm", "--interactive", "--init", "--pull=never", "--name=" + name, "--log-driver=none",
		"--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges",
		fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid()), "--workdir=" + WorkspacePath,
		fmt.Sprint("--memory=", p.Limits.Memory), fmt.Sprint("--memory-swap=", p.Limits.Memory),
		fmt.Sprint("--pids-limit=", p.Limits.Processes), fmt.Sprint("--ulimit=fsize=", p.Limits.FileSize),
		"--tmpfs=/tmp:exec,mode=1777", "--entrypoint=" + p.Args[0],
	}
	if p.Terminal {
		args = append(args, "--tty")
	}
	for _, m := range p.Mounts {
		field := func(key, path string) string { return `"` + key + "=" + strings.ReplaceAll(path, `"`, `""`) + `"` } // CSV
		args = append(args, fmt.Sprintf("--mount=type=bind,%s,%s,readonly=%t", field("source", m.Path), field("target", m.At), !m.Writable))
	}
	// The client needs our way to the engine. Values go through its environment, as arguments are public.
	isClients := func(setting string) bool {
		return strings.HasPrefix(setting, "DOCKER_") || strings.HasPrefix(setting, "HOME=") || strings.HasPrefix(setting, "PATH=")
	}
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool { return !isClients(setting) })
	for _, setting := range p.Env {
		switch variable, _, _ := strings.Cut(setting, "="); {
		case setting == "PATH="+searchPath: // the image knows better
		case isClients(setting):
			args = append(args, "--env="+setting)
		default:
			args, env = append(args, "--env="+variable), append(env, setting)
		}
	}
	p.Args, p.Env = slices.Concat(args, []string{"--", image}, p.Args[1:]), env
	p.Finally = []string{client, "rm", "--force", name} // a container outlives a killed client
	return nil
}
