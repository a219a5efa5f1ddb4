package config

import (
	"os"
	"regexp"
	"strings"
	"time"
)

// Hooks is the section hooks.
type Hooks struct {
	OnMessage  []Hook `yaml:"on_message"`
	BeforeTool []Hook `yaml:"before_tool"`
	AfterTool  []Hook `yaml:"after_tool"`
	OnFinish   []Hook `yaml:"on_finish"`
}

// Hook is one of the owner's commands.
type Hook struct {
	Name       string        `yaml:"name"`
	Command    string        `yaml:"command"`
	Matcher    Matcher       `yaml:"matcher"`
	Timeout    time.Duration `yaml:"timeout"`
	FailClosed bool          `yaml:"fail_closed"`
	Env        Environment   `yaml:"env"`
	// Dir is absolute, and the config's folder unless it is given.
	Dir string `yaml:"dir"`
}

// Matcher picks tools by their whole names, in any letter case. Each item is names with * for
// any text, separated by | or commas, or else a regular expression.
type Matcher []pattern

type pattern struct{ expression *regexp.Regexp }

func (p *pattern) parse(text string) (err error) {
	switch {
	case len(text) > 2 && text[0] == '/' && text[len(text)-1] == '/':
		text = text[1 : len(text)-1]
	case !strings.ContainsAny(text, `\^$+?()[]{}`) && !strings.Contains(text, ".*"):
		text = strings.NewReplacer("*", ".*", ".", `\.`, ",", "|", " ", "").Replace(text)
	}
	p.expression, err = regexp.Compile("(?i)^(?:" + text + ")$")
	return err
}

// Matches reports whether any item matches.
func (m Matcher) Matches(name string) bool {
	for _, p := range m {
		if p.expression != nil && p.expression.MatchString(name) {
			return true
		}
	}
	return false
}

func (m *Matcher) ready(at place) error {
	for i, p := range *m {
		if p.expression == nil {
			return at.index(i).errorf(`is empty; write "*" for every tool`)
		}
	}
	return nil
}

func (h *Hooks) check(at place) error {
	for point, hooks := range map[string][]Hook{"on_message": h.OnMessage, "on_finish": h.OnFinish} {
		for i, hook := range hooks {
			if len(hook.Matcher) > 0 {
				return at.key(point).index(i).key("matcher").errorf("picks tools, so it belongs only under before_tool and after_tool")
			}
		}
	}
	return nil
}

func (h *Hook) check(at place) (err error) {
	if strings.ContainsAny(h.Name, "`\n") || len(h.Name) > 64 {
		return at.key("name").errorf("expected a few plain words")
	}
	h.Dir, err = at.key("dir").file(h.Dir)
	return err
}

func (h *Hook) ready(at place) error {
	if h.Command == "" {
		return at.key("command").errorf("is needed")
	}
	return at.key("dir").folder(h.Dir)
}

// folder checks that a folder exists.
func (p place) folder(path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return p.errorf("needs a folder that exists")
	}
	return nil
}
