package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 1 << 20

// readText returns a file as UTF-8 with plain newlines and spaces. Bytes of another
// encoding become U+FFFD, which is harmless in a comment and refused in a value.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("%s is larger than 1 MiB", path)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	text := string(data)
	for _, swap := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}, {"\u200b", ""}, {"\ufeff", ""}} {
		text = strings.ReplaceAll(text, swap[0], swap[1])
	}
	return text, nil
}

// parseYAML returns the file's one document, with its variables still hidden.
func parseYAML(path, text string) (*yaml.Node, error) {
	text = hideVariables(text)
	documents, err := parseDocuments(text)
	switch {
	case err != nil:
		return nil, syntaxError(path, text)
	case len(documents) > 1:
		line := documents[1].Line
		return nil, &Error{File: path, Line: line, Key: keyAt(strings.Split(text, "\n"), line),
			Err: errors.New("a second document starts here; remove the --- above it")}
	case len(documents) == 0:
		return &yaml.Node{Kind: yaml.MappingNode, Line: 1}, nil
	}
	return documents[0], nil
}

// parseDocuments returns the first two documents that hold anything.
func parseDocuments(text string) (documents []*yaml.Node, err error) {
	for parser := yaml.NewDecoder(strings.NewReader(text)); len(documents) < 2; {
		var document yaml.Node
		if err := parser.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
	return documents, nil
}

// syntaxError blames the first line with which the file fails as it does when whole.
// The parser's own line is often that of the section around the mistake.
func syntaxError(path, text string) error {
	lines := strings.Split(text, "\n")
	failure := func(count int) string {
		// The parser words an error differently on the first line, so that one stays empty.
		if _, err := parseDocuments("\n" + strings.Join(lines[:count], "\n") + "\n"); err != nil {
			return err.Error()
		}
		return ""
	}
	whole := failure(len(lines))
	line := 1 + sort.Search(len(lines)-1, func(i int) bool { return failure(i+1) == whole })
	return &Error{File: path, Line: line, Key: keyAt(lines, line), Err: errors.New(explain(whole, lines[line-1]))}
}

const curlyQuotes = "“”„‘’‚«»"

// explain says what is wrong with a line, without quoting from it.
func explain(problem, line string) string {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	switch {
	case strings.Contains(indent, "\t"):
		return "the line is indented with a tab; YAML needs spaces"
	case strings.HasPrefix(line[len(indent):], "```"):
		return "remove the ``` lines, which belong to the page that the config was copied from"
	case strings.ContainsAny(line, curlyQuotes):
		return `the line has curly quotes; use straight ones (")`
	case strings.Contains(problem, "control characters"):
		return "the line has control characters; save the file as UTF-8 text"
	case strings.Contains(problem, "anchor"):
		return "* refers to no anchor above it; put a value that starts with * in quotes"
	case strings.Contains(problem, "end of stream"):
		return "a quote is never closed"
	case strings.Contains(line, "${"):
		return malformedVariable
	}
	problem = problem[strings.LastIndex(problem, ": ")+len(": "):]
	return "not valid YAML (" + problem + "); check the indentation, brackets and quotes, and that a space follows each colon"
}

// keyAt works out from the indentation which key a line belongs to, in a file that does not parse.
func keyAt(lines []string, line int) string {
	var keys []string
	deepest := maxFileSize
	for _, text := range slices.Backward(lines[:min(line, len(lines))]) {
		text = strings.ReplaceAll(text, "\t", "    ")
		content := strings.TrimLeft(text, " ")
		name, _, found := strings.Cut(content, ":")
		if indent := len(text) - len(content); found && indent < deepest && looksLikeKey(name) && name[0] != '-' {
			keys, deepest = append(keys, name), indent
		}
	}
	slices.Reverse(keys)
	return strings.Join(keys, ".")
}
