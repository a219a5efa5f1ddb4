package skills

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"paws/agentcore"
	"paws/llm"
)

const (
	toolName = "skill"
	pageSize = 30_000
	// One message brings in at most so many skills, and so much of their text.
	maxTriggered, maxTriggeredText = 3, 16_000
)

type arguments struct {
	Skill string `json:"skill"`
	File  string `json:"file,omitempty" jsonschema:"a text file in the skill's folder, in place of its instructions"`
	Page  int    `json:"page,omitempty"`
}

// Tool returns the on-demand tool that reads a skill.
func (l *Library) Tool() agentcore.Tool {
	tool := agentcore.NewTool(toolName, "Read a skill, or a file of one.", agentcore.Repeatable,
		func(_ context.Context, env agentcore.Env, args arguments) (agentcore.Output, error) {
			all := l.Find(env.Workspace).Skills
			i := slices.IndexFunc(all, func(s Skill) bool { return s.Name == slug(args.Skill) })
			if i < 0 || (all[i].Manual && args.File == "" && args.Page < 2) { // a trigger's skill may point to its files
				return agentcore.Output{}, errors.New("there is no such skill; the system text lists them")
			}
			text, err := l.load(all[i], args.File, max(args.Page, 1))
			return agentcore.Output{Text: text}, err
		})
	tool.OnDemand = true
	return tool.Compile()
}

// mark begins a skill's instructions, and shows that they are in a context.
func mark(s Skill) string { return `<skill name="` + s.Name + `">` }

// load returns a page of a skill's instructions, or of one of its files.
func (l *Library) load(s Skill, file string, page int) (string, error) {
	text, err := s.text(file)
	if err != nil {
		return "", fmt.Errorf("cannot read it: %w", err)
	}
	all := pages(text, pageSize)
	if page > len(all) {
		return "", fmt.Errorf("its last page is %d", len(all))
	}
	if text = all[page-1]; page < len(all) {
		text += fmt.Sprintf("\n(Page %d of %d. Ask the tool %s for the next page.)", page, len(all), toolName)
	}
	if file != "" {
		return text, nil
	}
	folder := path.Dir(s.Path)
	switch {
	case !s.Shared:
		folder = "./" + folder
	case l.Inside != nil:
		folder = l.Inside() + strings.TrimPrefix(folder, Folder)
	default:
		folder = filepath.Join(l.Dir, folder)
	}
	text = strings.NewReplacer("{baseDir}", folder, "${CLAUDE_SKILL_DIR}", folder).Replace(text)
	return fmt.Sprintf("%s\n%s\n</skill>\nIts paths start at %s, for commands that start in the workspace. The tool %s reads its text files.", mark(s), text, folder, toolName), nil
}

// text reads the instructions, or a file, which cannot be outside the skill's folder.
func (s Skill) text(file string) (string, error) {
	t, err := s.source.open()
	if err != nil {
		return "", cause(err)
	}
	defer func() { _ = t.Close() }()
	if file == "" {
		text, err := readText(t, s.Path)
		if err == nil {
			_, text, err = split(text)
		}
		return text, err
	}
	folder, err := t.OpenRoot(path.Dir(s.Path))
	if err != nil {
		return "", cause(err)
	}
	defer folder.Close()
	if path.IsAbs(file) {
		return "", errors.New("give its path from the skill's folder")
	}
	return readText(folder, file)
}

// pages cuts at line ends, or else at spaces, so that a secret stays whole for masking.
func pages(text string, size int) (all []string) {
	for len(text) > size {
		cut := strings.LastIndexByte(text[:size], '\n') + 1
		if cut < size/2 {
			cut = strings.LastIndexByte(text[:size], ' ') + 1
		}
		if cut < size/2 {
			for cut = size; !utf8.RuneStart(text[cut]); {
				cut--
			}
		}
		all, text = append(all, text[:cut]), text[cut:]
	}
	return append(all, text)
}

// Triggered returns the instructions of the skills that a message calls for, less those that are in the context already.
func (l *Library) Triggered(workspace, message string, context []llm.Message) string {
	all := l.Find(workspace).Skills
	if len(all) == 0 {
		return ""
	}
	var parts []string
	message, room := fold(message), maxTriggeredText
	for _, s := range all {
		if len(parts) == maxTriggered {
			break
		}
		opening := mark(s)
		if !slices.ContainsFunc(s.Triggers, func(trigger string) bool { return hasWord(message, trigger) }) ||
			slices.ContainsFunc(context, func(m llm.Message) bool { return strings.Contains(m.Text, opening) }) {
			continue
		}
		text, err := l.load(s, "", 1)
		switch {
		case err != nil: // it has just changed; the next listing says how
			continue
		case len(text) > room && !s.Manual:
			text = fmt.Sprintf("%s(Too long to show here. Read it with the tool %s.)</skill>", opening, toolName)
		}
		parts, room = append(parts, text), room-len(text)
	}
	if len(parts) == 0 {
		return ""
	}
	return "the owner's skills for this message follow.\n" + strings.Join(parts, "\n")
}

// hasWord reports whether word is in text, and not as part of a longer one.
func hasWord(text, word string) bool {
	joins := func(r rune) bool { // these scripts mark no word's end with a space
		return unicode.In(r, unicode.L, unicode.N) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
	}
	first, step := utf8.DecodeRuneInString(word)
	last, _ := utf8.DecodeLastRuneInString(word)
	for from := 0; ; from += step {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		from += i
		before, _ := utf8.DecodeLastRuneInString(text[:from])
		after, _ := utf8.DecodeRuneInString(text[from+len(word):])
		if (!joins(before) || !joins(first)) && (!joins(last) || !joins(after)) {
			return true
		}
	}
}
