package skills

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	maxFrontMatter = 16 << 10
	maxName        = 64
	maxDescription = 400
	maxTriggers    = 64
)

// parse reads a SKILL.md. The name is that of its folder, which stands in for one that the file lacks.
func parse(text, name string) (Skill, error) {
	front, body, err := split(text)
	if err != nil {
		return Skill{}, err
	}
	if body == "" {
		return Skill{}, errors.New("it has no instructions")
	}
	values := fields(front)
	one := func(key string) string { return strings.Join(strings.Fields(strings.Join(values[key], " ")), " ") }
	skill := Skill{
		Name:        slug(cmp.Or(one("name"), name)),
		Description: shorten(cmp.Or(one("description"), opening(body)), maxDescription),
		Manual:      slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(one("disable-model-invocation"))),
	}
	if skill.Name == "" || utf8.RuneCountInString(skill.Name) > maxName {
		return Skill{}, fmt.Errorf("its name needs between 1 and %d letters or digits", maxName)
	}
	for _, item := range values["triggers"] {
		for trigger := range strings.SplitSeq(item, ",") {
			if trigger = fold(strings.Trim(trigger, " \t\"'[]")); trigger != "" {
				skill.Triggers = append(skill.Triggers, strings.Clone(trigger))
			}
		}
	}
	if len(skill.Triggers) > maxTriggers {
		return Skill{}, fmt.Errorf("it has more than %d triggers", maxTriggers)
	}
	return skill, nil
}

// split parts the front matter, if there is any, from the instructions.
func split(text string) (front, body string, err error) {
	isRule := func(line string) bool { return strings.TrimRight(line, " \t\n") == "---" }
	text = strings.TrimSpace(text)
	first, rest, _ := strings.Cut(text, "\n")
	if !isRule(first) {
		return "", text, nil
	}
	size := 0
	for line := range strings.Lines(rest) {
		if isRule(line) || line == "...\n" {
			return rest[:size], strings.TrimSpace(rest[size+len(line):]), nil
		}
		if size += len(line); size > maxFrontMatter {
			break
		}
	}
	return "", "", fmt.Errorf("its front matter is not closed by a line of --- within %d KiB", maxFrontMatter>>10)
}

// fields reads each key by itself, so that one which is not YAML spoils no other.
func fields(front string) map[string][]string {
	var entries [][]string
	indent := strings.TrimLeft(front, "\n")
	indent = indent[:len(indent)-len(strings.TrimLeft(indent, " \t"))]
	for line := range strings.Lines(front) {
		line = strings.TrimPrefix(line, indent)
		key, _, found := strings.Cut(line, ":")
		if found && key != "" && !strings.ContainsAny(key[:1], " \t-#") && !strings.Contains(strings.TrimSpace(key), " ") {
			entries = append(entries, nil)
		}
		if n := len(entries); n > 0 {
			entries[n-1] = append(entries[n-1], line)
		}
	}
	values := map[string][]string{}
	for _, lines := range entries {
		key, value, _ := strings.Cut(strings.Join(lines, ""), ":")
		values[strings.ReplaceAll(strings.ToLower(strings.Trim(key, " \"'")), "_", "-")] = items(value)
	}
	return values
}

// items reads a text or a list of texts. What is neither in YAML, as with a colon in a sentence, is taken as it stands.
func items(value string) (list []string) {
	var document yaml.Node
	if yaml.Unmarshal([]byte("key: "+value), &document) == nil && len(document.Content[0].Content) == 2 {
		nodes := document.Content[0].Content[1:]
		if nodes[0].Kind == yaml.SequenceNode {
			nodes = nodes[0].Content
		}
		if !slices.ContainsFunc(nodes, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode }) {
			for _, node := range nodes {
				if node.Tag != "!!null" {
					list = append(list, node.Value)
				}
			}
			return list
		}
	}
	for line := range strings.Lines(strings.TrimLeft(value, " >|")) {
		list = append(list, strings.TrimPrefix(strings.TrimSpace(line), "- "))
	}
	return list
}

// opening is the first paragraph that is not a heading, or else the first heading.
func opening(body string) string {
	heading := ""
	for paragraph := range strings.SplitSeq(body, "\n\n") {
		if paragraph = strings.TrimSpace(paragraph); strings.HasPrefix(paragraph, "#") {
			var line string
			line, paragraph, _ = strings.Cut(paragraph, "\n")
			heading = cmp.Or(heading, strings.TrimSpace(strings.TrimLeft(line, "#")))
		}
		if paragraph != "" {
			return strings.Join(strings.Fields(paragraph), " ")
		}
	}
	return heading
}

// slug makes "PDF Tools" and "pdf_tools" the same name.
func slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) && r != '+' && r != '#' })
	return strings.Clone(strings.Join(words, "-"))
}

func fold(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// shorten returns a copy, so that the cache does not keep a whole file alive.
func shorten(text string, runes int) string {
	if utf8.RuneCountInString(text) > runes {
		return fmt.Sprintf("%.*s…", runes, text)
	}
	return strings.Clone(text)
}
