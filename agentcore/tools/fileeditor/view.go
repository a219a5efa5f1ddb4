package fileeditor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	byteOrderMark = "\ufeff"
	maxEntries    = 1000 // read from one folder
	maxChildren   = 20   // shown of a subfolder
)

func (w *workspace) view(name string, lines []int) (string, error) {
	f, err := w.read(name)
	switch {
	case errors.Is(err, errFolder):
		return w.list(name)
	case err != nil:
		return "", err
	case !f.exists:
		return "", errMissing
	}
	count := countLines(f.text)
	if count == 0 {
		return "The file is empty.", nil
	}
	if len(lines) == 0 {
		return numbered(f.text, 1, count, maxOutput), nil
	}
	if len(lines) != 2 || lines[0] < 0 || lines[0] > count || lines[1] != -1 && lines[1] < max(lines[0], 1) {
		return "", fmt.Errorf("view_range must be [first, last], between 1 and %d; a last of -1 means the end", count)
	}
	if lines[1] != -1 {
		count = min(count, lines[1])
	}
	return numbered(f.text, lines[0], count, maxOutput), nil
}

func countLines(text string) int {
	count := strings.Count(text, "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		count++
	}
	return count
}

// numbered shows lines first to last, or as many as fit in budget bytes.
func numbered(text string, first, last, budget int) string {
	var out strings.Builder
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		if number++; number < first {
			continue
		} else if number > last {
			break
		}
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if out.Len() > 0 && out.Len()+len(line) > budget {
			fmt.Fprintf(&out, "[More follows: view with view_range [%d, %d].]\n", number, last)
			break
		}
		if len(line) > budget {
			line = fmt.Sprintf("%s [%d more bytes in this line]", line[:budget], len(line)-budget)
		}
		fmt.Fprintf(&out, "%d\t%s\n", number, strings.ToValidUTF8(line, "\ufffd"))
	}
	return out.String()
}

// list shows a folder and, as far as room remains, the folders in it.
func (w *workspace) list(name string) (string, error) {
	entries, err := w.entries(name)
	if err != nil {
		return "", err
	}
	if len(entries) == 0 {
		return "The folder is empty.", nil
	}
	var lines, folders []string
	room, complete := maxOutput, len(entries) < maxEntries
	add := func(line string) {
		if room -= len(line) + 1; room >= 0 {
			lines = append(lines, line)
		}
	}
	for _, entry := range entries {
		add(entryName(name, entry))
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules" {
			folders = append(folders, path.Join(name, entry.Name()))
		}
	}
	for _, folder := range folders {
		if room < 0 {
			break
		}
		children, err := w.entries(folder)
		complete = complete && err == nil && len(children) <= maxChildren
		for _, child := range children[:min(len(children), maxChildren)] {
			add(entryName(folder, child))
		}
	}
	slices.Sort(lines)
	if !complete || room < 0 {
		lines = append(lines, "[Some entries are left out: view a subfolder.]")
	}
	return strings.ToValidUTF8(strings.Join(lines, "\n"), "\ufffd"), nil
}

func (w *workspace) entries(name string) ([]fs.DirEntry, error) {
	folder, err := openWithoutWaiting(w.root, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	entries, err := folder.ReadDir(maxEntries)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func entryName(folder string, entry fs.DirEntry) string {
	if entry.IsDir() {
		return path.Join(folder, entry.Name()) + "/"
	}
	return path.Join(folder, entry.Name())
}
