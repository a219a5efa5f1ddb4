package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"
)

const heading = `# The config of paws. docs/configuration.md describes every key, and "paws reload" applies a change.
# It may hold keys, so keep it private, or write ${NAME} to read one from the environment.
`

// Draft is a config file with changes that are not yet saved. A change rewrites only the
// lines of the key that it concerns. The first one that fails is reported by Config and Save.
type Draft struct {
	path   string
	before string // the file's text when it was read
	text   string
	err    error
}

// Edit reads the file for changing. It need not exist.
func Edit(path string) (*Draft, error) {
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Draft{path: path, text: heading}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the config: %w", err)
	}
	return &Draft{path: path, before: text, text: text}, nil
}

// Literal returns a value that stands for the text itself, even if that looks like a variable.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Config returns what the file would say.
func (d *Draft) Config() (*Config, error) {
	if d.err != nil {
		return nil, d.err
	}
	return parse(d.path, d.text)
}

// Variable returns the name of the first variable in a key's value, or "".
func (d *Draft) Variable(key string) string {
	node, err := parseYAML(d.path, d.text)
	for name := range strings.SplitSeq(key, ".") {
		if err != nil || position(node, name) < 0 {
			return ""
		}
		node = node.Content[position(node, name)+1]
	}
	_, rest, _ := strings.Cut(node.Value, hiddenOpen)
	name, _, _ := strings.Cut(rest, hiddenClose)
	return name
}

// Set gives a key, such as "bridges.slack.bot_token", a value. The comment is for a new key.
func (d *Draft) Set(key, value, comment string) {
	d.change(key, false, func(old *yaml.Node) *yaml.Node {
		node := scalar(value)
		if node.LineComment = old.LineComment; isNull(old) && old.LineComment == "" {
			node.LineComment = comment
		}
		return node
	})
}

// Append adds an item to a list. The comment is for a new list.
func (d *Draft) Append(key, item, comment string) {
	d.change(key, false, func(old *yaml.Node) *yaml.Node {
		list := old
		if old.Kind != yaml.SequenceNode {
			list = &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, LineComment: comment}
			if !isNull(old) {
				list.Style, list.LineComment, list.Content = 0, "", []*yaml.Node{old}
			}
		}
		list.Content = append(list.Content, scalar(item))
		return list
	})
}

// Section makes a key an empty section. What it held before stays in the file, as a comment.
func (d *Draft) Section(key string) {
	d.change(key, true, func(*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} })
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: hideVariables(text)}
}

func null() *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"} }

// position returns the index of a key in a section's content, or -1.
func position(section *yaml.Node, name string) int {
	for i := 0; section.Kind == yaml.MappingNode && i < len(section.Content); i += 2 {
		if strings.TrimSpace(section.Content[i].Value) == name {
			return i
		}
	}
	return -1
}

func isBlock(n *yaml.Node) bool { return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle == 0 }

func (d *Draft) change(key string, keepOld bool, edit func(old *yaml.Node) *yaml.Node) {
	if d.err != nil {
		return
	}
	if d.err = d.rewrite(strings.Split(key, "."), keepOld, edit); d.err != nil {
		d.err = fmt.Errorf("set %s: %w", key, d.err)
	}
}

// rewrite finds the innermost entry on the way to a key that has lines of its own, and writes it anew.
func (d *Draft) rewrite(names []string, keepOld bool, edit func(*yaml.Node) *yaml.Node) error {
	section, err := parseYAML(d.path, d.text)
	if err != nil {
		return err
	}
	if !isBlock(section) {
		return errors.New(`the file is not written as "key: value" lines, so edit it by hand`)
	}
	for len(names) > 1 && position(section, names[0]) >= 0 && isBlock(section.Content[position(section, names[0])+1]) {
		if section, names = section.Content[position(section, names[0])+1], names[1:]; section.Anchor != "" {
			return errShared
		}
	}
	lines := slices.Collect(strings.Lines(strings.TrimSuffix(d.text, "\n") + "\n"))
	entry := &yaml.Node{Kind: yaml.MappingNode}
	from, to, indent := len(lines), len(lines), 0
	var kept []string
	if at := position(section, names[0]); at >= 0 {
		key := section.Content[at]
		entry.Content = section.Content[at : at+2]
		from, to, indent = key.Line-1, lastLine(lines, key), key.Column-1
		key.HeadComment = ""
		dropFeet(entry) // both lie outside these lines
		for i := from; keepOld && i < to; i++ {
			kept = append(kept, strings.Repeat(" ", indent)+"# "+strings.TrimPrefix(lines[i], strings.Repeat(" ", indent)))
		}
	} else if n := len(section.Content); n > 0 {
		key := section.Content[n-2]
		from, to, indent = lastLine(lines, key), lastLine(lines, key), key.Column-1
	}
	if err := put(entry, names, edit); err != nil {
		return err
	}
	written, err := encode(entry, indent)
	d.text = strings.Join(slices.Concat(lines[:from], kept, written, lines[to:]), "")
	return err
}

var errShared = errors.New("it is shared through a YAML anchor, so edit it by hand")

// put edits the value at the end of names, and makes the sections on the way.
func put(section *yaml.Node, names []string, edit func(*yaml.Node) *yaml.Node) error {
	at := position(section, names[0])
	if at < 0 {
		at, section.Content = len(section.Content), append(section.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: names[0]}, null())
	}
	key, value := section.Content[at], section.Content[at+1]
	if value.Anchor != "" || value.Kind == yaml.AliasNode {
		return errShared
	}
	if len(names) == 1 {
		if isNull(value) && value.LineComment == "" {
			value.LineComment, key.LineComment = key.LineComment, ""
		}
		section.Content[at+1] = edit(value)
		return nil
	}
	if value.Kind != yaml.MappingNode || len(value.Content) == 0 {
		key.LineComment += value.LineComment
		*value = yaml.Node{Kind: yaml.MappingNode}
	}
	return put(value, names[1:], edit)
}

func dropFeet(node *yaml.Node) {
	node.FootComment = ""
	for _, last := range node.Content[max(len(node.Content)-2, 0):] {
		if node.Kind == yaml.MappingNode || last == node.Content[len(node.Content)-1] {
			dropFeet(last)
		}
	}
}

// lastLine returns the number of the last line that holds part of a key's value.
func lastLine(lines []string, key *yaml.Node) int {
	last := key.Line
	for i := last; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " \t")
		if content[0] == '\n' || content[0] == '#' {
			continue
		}
		indent := len(lines[i]) - len(content)
		if indent < key.Column && !strings.ContainsAny(content[:1], "]}") && (indent < key.Column-1 || !strings.HasPrefix(content, "- ")) {
			break
		}
		last = i + 1
	}
	return last
}

func encode(entry *yaml.Node, indent int) (lines []string, err error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(entry), encoder.Close()); err != nil {
		return nil, err
	}
	for line := range strings.Lines(strings.NewReplacer(hiddenOpen, "${", hiddenClose, "}", hiddenDollar, "$$").Replace(text.String())) {
		lines = append(lines, strings.Repeat(" ", indent)+line)
	}
	return lines, nil
}

// Save replaces the file in one step, unless the result would not load or someone else has changed
// the file. It keeps the file's owner and line endings, and a link to it. The mode becomes 0600,
// unless it was 0640, which is how a service's group is given a file that root owns.
func (d *Draft) Save() error {
	if _, err := d.Config(); err != nil || d.text == d.before {
		return err
	}
	if now, _ := readText(d.path); now != d.before {
		return fmt.Errorf("%s was changed meanwhile, so it is left as it is; try again", d.path)
	}
	if err := d.write(); err != nil {
		return fmt.Errorf("save the config: %w", err)
	}
	d.before = d.text
	return nil
}

func (d *Draft) write() error {
	path, text, mode := d.path, d.text, fs.FileMode(0o600)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if old, _ := os.ReadFile(path); bytes.Contains(old, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	old, _ := os.Stat(path)
	if old != nil && old.Mode().Perm() == 0o640 {
		mode = 0o640
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if old != nil {
		owner := old.Sys().(*syscall.Stat_t)
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // root may, and only root needs to
	}
	if _, err := file.WriteString(text); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
