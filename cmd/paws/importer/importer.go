// Package importer reads the home folder of OpenClaw or PicoClaw.
//
// It changes nothing there and follows no link out of it. It takes no file of credentials,
// and hides the secrets that it recognises in what it does take. What it cannot take it
// reports, with the reason.
package importer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/titanous/json5"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"paws/agentcore"
)

// The products, by the names of their programs.
const (
	OpenClaw = "openclaw"
	PicoClaw = "picoclaw"
)

const (
	maxFile = 8 << 20
	// maxBrackets bounds the depth of the JSON5 reader, which has no limit of its own.
	maxBrackets = 100_000
)

// Plan is what a home has to offer.
type Plan struct {
	Product string
	Persona string
	// Notes are private, and the most important come first.
	Notes   []Note
	Skills  []Skill
	Tasks   []Task
	Skipped []Outcome
}

// Outcome says what has become of one thing.
type Outcome struct {
	Status       Status
	What, Detail string
}

// Status is the kind of an outcome.
type Status string

// The statuses.
const (
	Added   Status = "added"
	Present Status = "already there"
	Skipped Status = "skipped"
)

// Detect finds the one home in its usual place. Product narrows the search if it is set.
func Detect(product string, getenv func(string) string) (string, error) {
	var found []string
	for _, place := range [][2]string{{OpenClaw, "OPENCLAW_STATE_DIR"}, {PicoClaw, "PICOCLAW_HOME"}} {
		folder := getenv(place[1])
		if folder == "" {
			folder = filepath.Join(getenv("HOME"), "."+place[0])
		}
		if _, err := os.Stat(folder); err == nil && (product == "" || product == place[0]) {
			found = append(found, folder)
		}
	}
	switch len(found) {
	case 0:
		return "", errors.New("found no home to import from, such as ~/.openclaw or ~/.picoclaw; name its folder")
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("found both %s; name one, as in: paws import openclaw", strings.Join(found, " and "))
}

type reader struct {
	Plan
	home    *os.Root
	secrets agentcore.Secrets
}

// Read reads a home. Workspace, if set, is the agent's folder, wherever that is.
func Read(folder, workspace string) (_ Plan, err error) {
	r := &reader{}
	if r.home, err = os.OpenRoot(folder); err != nil {
		return Plan{}, err
	}
	defer r.home.Close()
	configured, err := r.readConfig()
	if err != nil {
		return Plan{}, err
	}
	var agent *os.Root
	if workspace != "" {
		agent, err = os.OpenRoot(workspace)
	} else {
		agent, err = r.openWorkspace(configured)
	}
	if err != nil {
		return Plan{}, err
	}
	defer agent.Close()
	r.learnSecrets(agent)
	r.readPersona(agent)
	r.readNotes(agent)
	r.readSkills(agent)
	r.readSkills(r.home)
	r.readTasks(agent)
	r.skip("config, credentials and chat history", "paws has its own; see \"paws setup\" and \"paws login\"")
	return r.Plan, nil
}

// readConfig tells which product's the home is, and returns the workspace that it names.
func (r *reader) readConfig() (workspace string, err error) {
	name := "openclaw.json"
	switch r.Product = OpenClaw; {
	case has(r.home, name):
	case has(r.home, "config.json"):
		r.Product, name = PicoClaw, "config.json"
	default:
		return "", fmt.Errorf("%s has neither openclaw.json nor config.json, so it is no home of OpenClaw or PicoClaw", r.home.Name())
	}
	var config struct {
		Agents struct {
			Defaults struct{ Workspace string }
			List     []struct {
				ID, Workspace string
				Default       bool
			}
		}
	}
	var whole any
	if err := readJSON(r.home, name, &config, &whole); err != nil {
		return "", fmt.Errorf("read %s: %w", filepath.Join(r.home.Name(), name), err)
	}
	r.learnValues("", whole)
	main := 0
	for i, agent := range config.Agents.List {
		if agent.Default {
			main = i
		}
	}
	workspace = config.Agents.Defaults.Workspace
	for i, agent := range config.Agents.List {
		if i != main {
			r.skip("the workspace of the agent "+agent.ID, "paws has one agent; --workspace takes another's folder")
		} else if agent.Workspace != "" {
			workspace = agent.Workspace
		}
	}
	return workspace, nil
}

// openWorkspace also finds the workspace of a home that was copied from another machine.
func (r *reader) openWorkspace(configured string) (*os.Root, error) {
	name := configured
	home, err := filepath.Abs(r.home.Name())
	if err != nil {
		return nil, err
	}
	if configured == "" {
		name = "workspace"
	} else if rest, ok := strings.CutPrefix(configured, home+"/"); ok {
		name = rest
	} else if _, rest, ok := strings.Cut(strings.ReplaceAll(configured, `\`, "/"), "/."+r.Product+"/"); ok {
		name = rest
	}
	root, err := r.home.OpenRoot(name)
	if err != nil {
		return nil, fmt.Errorf("the workspace %q is not a folder inside %s; name it with --workspace", name, home)
	}
	return root, nil
}

func (r *reader) skip(what string, why any) {
	if failure, ok := why.(*fs.PathError); ok {
		why = failure.Err
	}
	r.Skipped = append(r.Skipped, Outcome{Skipped, what, fmt.Sprint(why)})
}

func has(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func readFile(root *os.Root, name string) ([]byte, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, explainLink(root, name, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, fmt.Errorf("it is not a regular file of at most %d MiB", maxFile>>20)
	}
	return io.ReadAll(io.LimitReader(file, maxFile))
}

func explainLink(root *os.Root, name string, err error) error {
	if _, failed := root.Readlink(name); failed == nil {
		return errors.New("it is a link that leads out of its folder, or nowhere")
	}
	return err
}

func readText(root *os.Root, name string) (string, error) {
	data, err := readFile(root, name)
	if err != nil {
		return "", err
	}
	// A wrong encoding fails here, or it would be stored garbled for good.
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimRight(string(data), "\x1a"))
	if err != nil || !isText(text) {
		return "", errors.New("it is not UTF-8 text; save it as that")
	}
	return text, nil
}

// text returns a file that may be absent, with its secrets hidden.
func (r *reader) text(root *os.Root, name string) string {
	if !has(root, name) {
		return ""
	}
	text, err := readText(root, name)
	if err != nil {
		r.skip(name, err)
	}
	return strings.TrimSpace(r.mask(name, text))
}

func readJSON(root *os.Root, name string, into ...any) error {
	text, err := readText(root, name)
	if err != nil {
		return err
	}
	if strings.Count(text, "{")+strings.Count(text, "[") > maxBrackets {
		return fmt.Errorf("it has more than %d lists and objects", maxBrackets)
	}
	for _, value := range into {
		err := json5.Unmarshal([]byte(text), value)
		if failure, ok := errors.AsType[*json5.SyntaxError](err); ok {
			return fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(int(failure.Offset), len(text))], "\n"), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
