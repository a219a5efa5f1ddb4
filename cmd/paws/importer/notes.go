package importer

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"paws/coordinator/chats"
	"paws/coordinator/memory"
)

// maxMemoryFiles bounds the reading of daily logs. Older ones would find no room among the notes.
const maxMemoryFiles = memory.MaxNotes

// Note is one thing to remember, and the file that it is from.
type Note struct{ File, Text string }

// readPersona takes only what says who the agent is, since every chat sees it.
func (r *reader) readPersona(workspace *os.Root) {
	var parts []string
	for _, name := range []string{"IDENTITY.md", "AGENT.md", "SOUL.md"} {
		if text := withoutFrontMatter(r.text(workspace, name)); text != "" {
			parts = append(parts, text)
		}
	}
	r.Persona = strings.Join(parts, "\n\n")
	for _, left := range [][2]string{
		{"AGENTS.md", "it is about the other program's files and tools; copy the rules that you want into PERSONA.md"},
		{"TOOLS.md", "it describes the other program's machine, and often holds credentials"},
		{"HEARTBEAT.md", "paws has no heartbeat, so idling costs nothing; make a task of what you need"},
	} {
		if has(workspace, left[0]) {
			r.skip(left[0], left[1])
		}
	}
}

func withoutFrontMatter(text string) string {
	lines := strings.Split(text, "\n")
	isRule := func(line string) bool { return strings.TrimSpace(line) == "---" }
	if end := slices.IndexFunc(lines[1:], isRule); isRule(lines[0]) && end > 0 && strings.Contains(lines[1], ":") {
		return strings.TrimSpace(strings.Join(lines[end+2:], "\n"))
	}
	return text
}

// readNotes makes a note of each fact in the curated files, and packs the daily logs more tightly.
func (r *reader) readNotes(workspace *os.Root) {
	curated := []string{"USER.md", "MEMORY.md", "memory.md", "memory/MEMORY.md"}
	for _, name := range curated {
		r.addNotes(name, "", r.text(workspace, name), false)
	}
	var logs []string
	_ = fs.WalkDir(workspace.FS(), "memory", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			if has(workspace, name) {
				r.skip(name, explainLink(workspace, name, err))
			}
		case name != "memory" && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || slices.Contains(curated, name) || strings.HasPrefix(entry.Name(), "."):
		case strings.EqualFold(path.Ext(name), ".md"):
			logs = append(logs, name)
		default:
			r.skip(name, "only Markdown files become notes")
		}
		return nil
	})
	slices.Reverse(logs) // they are named by date
	if len(logs) > maxMemoryFiles {
		r.skip(logs[maxMemoryFiles]+" and older logs", "memory has no room for them")
	}
	for _, name := range logs[:min(len(logs), maxMemoryFiles)] {
		r.addNotes(name, strings.TrimSuffix(path.Base(name), path.Ext(name)), r.text(workspace, name), true)
	}
}

func (r *reader) addNotes(file, label, text string, pack bool) {
	for _, s := range sections(withoutFrontMatter(text)) {
		prefix := label
		if s.heading != label {
			prefix = strings.TrimSpace(label + " " + s.heading)
		}
		if prefix != "" {
			prefix = chats.FirstRunes(prefix, memory.MaxLength/5) + ": "
		}
		if pack {
			s.items = []string{strings.Join(s.items, "\n")}
		}
		for _, item := range s.items {
			for _, piece := range split(item, memory.MaxLength-utf8.RuneCountInString(prefix)) {
				r.Notes = append(r.Notes, Note{file, prefix + piece})
			}
		}
	}
}

// section is the paragraphs and list items under one heading.
type section struct {
	heading string
	items   []string
}

func sections(text string) []section {
	all := []section{{}}
	var item []string
	flush := func() {
		if text := strings.TrimSpace(strings.Join(item, "\n")); strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.L, unicode.N) }) {
			last := &all[len(all)-1]
			last.items = append(last.items, text)
		}
		item = nil
	}
	fenced := false
	for line := range strings.SplitSeq(text, "\n") {
		line = strings.TrimRightFunc(strings.ReplaceAll(line, "\u00a0", " "), unicode.IsSpace)
		marker, rest, _ := strings.Cut(line, " ")
		switch {
		case strings.HasPrefix(strings.TrimSpace(line), "```"):
			fenced = !fenced
		case fenced:
		case marker != "" && strings.Trim(marker, "#") == "":
			flush()
			all = append(all, section{heading: strings.TrimSpace(rest)})
			continue
		case line == "":
			flush()
		case marker == "-" || marker == "*" || marker == "+":
			flush()
			line = rest
		}
		item = append(item, line)
	}
	flush()
	return all
}

// split divides a text into pieces of at most limit characters, between lines or words where it can.
func split(text string, limit int) (pieces []string) {
	for text != "" {
		piece := chats.FirstRunes(text, limit)
		for _, gap := range []string{"\n", " "} {
			if at := strings.LastIndex(piece, gap); len(piece) < len(text) && at > len(piece)/2 {
				piece = piece[:at]
				break
			}
		}
		pieces, text = append(pieces, strings.TrimSpace(piece)), strings.TrimSpace(text[len(piece):])
	}
	return pieces
}
