package fileeditor

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
)

// What the answer to an edit shows of the result.
const (
	snippetContext = 2 // lines
	snippetSize    = 2000
)

func edit(w *workspace, h *history, name string, args arguments) (string, error) {
	before, err := w.read(name)
	switch {
	case err != nil:
		return "", err
	case !before.exists && args.Command != "create":
		return "", errMissing
	case strings.HasSuffix(args.Path, "/"):
		return "", errors.New("a file's path cannot end in a slash; create makes the folders above a file")
	case before.exists && before.mode&0o200 == 0:
		return "", errors.New("the file is read-only; make it writable first, or write to another path")
	}
	body, hasMark := strings.CutPrefix(before.text, byteOrderMark)
	c, err := plan(body, args)
	if err != nil {
		return "", err
	}
	after := file{exists: true, text: body[:c.start] + c.text + body[c.end:], mode: cmp.Or(before.mode, 0o644)}
	if hasMark {
		after.text = byteOrderMark + strings.TrimPrefix(after.text, byteOrderMark)
	}
	if err := checkText(after.text); err != nil {
		return "", fmt.Errorf("after this edit %w", err)
	}
	if after == before {
		return "Nothing changed: the file already reads so.", nil
	}
	saved, err := h.save(name, snapshot{before: before, after: digest(after.text), madeFolders: w.missingParents(name)})
	if err != nil {
		return "", err
	}
	if err := w.write(name, after); err != nil {
		_ = h.root.Remove(saved) // undo also knows to skip it
		return "", err
	}
	switch {
	case !before.exists:
		return fmt.Sprintf("Created %s.", name), nil
	case args.Command == "create":
		return fmt.Sprintf("Replaced the existing %s; undo_edit restores it.", name), nil
	}
	first := lineAt(body, c.start)
	last := min(first+countLines(c.text)-1+snippetContext, countLines(after.text))
	return fmt.Sprintf("Edited %s:\n%s", name, numbered(after.text, first-snippetContext, last, snippetSize)), nil
}

// change replaces the bytes from start to end with text.
type change struct {
	start, end int
	text       string
}

func plan(body string, args arguments) (change, error) {
	// Models mix the two names up, and only one of them can be meant.
	text := cmp.Or(args.NewStr, args.FileText)
	switch {
	case args.Command == "create":
		if text = cmp.Or(args.FileText, args.NewStr); text == nil {
			return change{}, errors.New("give file_text, the whole content")
		}
		if !strings.Contains(body, "\n") {
			return change{0, len(body), *text}, nil
		}
		return change{0, len(body), withEnding(*text, endingAt(body, 0))}, nil
	case text == nil:
		return change{}, errors.New(`give new_str; to delete old_str, give ""`)
	case args.Command == "insert":
		return insertion(body, args.InsertLine, *text)
	}
	return replacement(body, args.OldStr, *text)
}

func replacement(body, old, text string) (change, error) {
	if old == "" {
		return change{}, errors.New("give old_str, the text to replace; to add text, use insert")
	}
	plain, old := withEnding(body, "\n"), withEnding(old, "\n")
	at := strings.Index(plain, old)
	if at < 0 {
		return change{}, notFound(plain, old)
	}
	if next := strings.Index(plain[at+1:], old); next >= 0 {
		return change{}, fmt.Errorf("old_str occurs more than once, first at lines %d and %d; add the text around it to make it unique",
			lineAt(plain, at), lineAt(plain, at+1+next))
	}
	start := advance(body, 0, at)
	return change{start, advance(body, start, len(old)), withEnding(text, endingAt(body, start))}, nil
}

func notFound(body, old string) error {
	opening, _, _ := strings.Cut(strings.TrimSpace(old), "\n")
	if at := strings.Index(body, strings.TrimSpace(opening)); at >= 0 && opening != "" {
		return fmt.Errorf("old_str was not found, though its start is at line %d; view there and copy the text with its exact whitespace", lineAt(body, at))
	}
	return errors.New("old_str was not found; view the file and copy the text exactly, without line numbers")
}

func insertion(body string, after *int, text string) (change, error) {
	if count := countLines(body); after == nil || *after < 0 || *after > count {
		return change{}, fmt.Errorf("give an insert_line between 0 (the top) and %d (the end)", count)
	}
	at := 0
	for range *after {
		line, _, found := strings.Cut(body[at:], "\n")
		if !found { // the last line has no line break, and the new last line gets none
			return change{len(body), len(body), withEnding("\n"+text, endingAt(body, at))}, nil
		}
		at += len(line) + 1
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return change{at, at, withEnding(text, endingAt(body, at))}, nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// advance moves on by count bytes, taking CRLF for one.
func advance(text string, offset, count int) int {
	for range count {
		if strings.HasPrefix(text[offset:], "\r\n") {
			offset++
		}
		offset++
	}
	return offset
}

// endingAt returns the line ending in use at offset, as one file may have both kinds.
func endingAt(text string, offset int) string {
	end := strings.LastIndexByte(text, '\n')
	if next := strings.IndexByte(text[offset:], '\n'); next >= 0 {
		end = offset + next
	}
	if end > 0 && text[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func withEnding(text, ending string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", ending)
}

func undo(w *workspace, h *history, name string) (string, error) {
	current, err := w.read(name)
	if err != nil {
		return "", err
	}
	for {
		saved, last, err := h.latest(name)
		if err != nil {
			return "", err
		}
		if current.exists == last.before.exists && current.text == last.before.text {
			// Its edit was cut short by a crash, or has been taken back already.
			if err := h.root.Remove(saved); err != nil {
				return "", err
			}
			continue
		}
		if current.exists && digest(current.text) != last.after {
			return "", errors.New("something else changed the file after the last edit, and an undo would lose that; use str_replace")
		}
		last.before.mode = cmp.Or(current.mode, last.before.mode)
		if err := w.write(name, last.before); err != nil {
			return "", err
		}
		_ = h.root.Remove(saved) // if it stays, the next undo skips it
		if last.before.exists {
			return fmt.Sprintf("Undid the last edit of %s.", name), nil
		}
		w.removeEmptyParents(name, last.madeFolders)
		return fmt.Sprintf("Removed %s, undoing its creation.", name), nil
	}
}

func (w *workspace) removeEmptyParents(name string, count int) {
	for range count {
		if name = path.Dir(name); w.write(name, file{}) != nil {
			return
		}
	}
}
