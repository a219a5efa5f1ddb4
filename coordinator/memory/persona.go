package memory

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"paws/agentcore/tools/fileeditor"
)

// maxInstructions bounds what one file adds to every request, in bytes.
const maxInstructions = 32 << 10

// Instructions returns what owners have written for the system text, from the general to the
// particular: the PERSONA.md of the first folder that has one, a chat's configured instructions,
// and its workspace's PERSONA.md and AGENTS.md, or else CLAUDE.md. It reads them afresh, creates
// nothing, and leaves out a file that it cannot read, which the error then names.
func Instructions(folders []string, configured, workspace string) (string, error) {
	var parts []string
	var errs []error
	add := func(heading, text string, err error) {
		if errs = append(errs, err); text != "" {
			parts = append(parts, heading+"\n"+text)
		}
	}
	for _, folder := range folders {
		path := filepath.Join(folder, "PERSONA.md")
		if text, found, err := readInstructions(path, func() (*os.File, error) { return os.Open(path) }); found {
			add("Your persona:", text, err)
			break
		}
	}
	add("Instructions for this chat:", strings.TrimSpace(configured), nil)
	for _, names := range [][]string{{"PERSONA.md"}, {"AGENTS.md", "CLAUDE.md"}} {
		for _, name := range names {
			open := func() (*os.File, error) { return fileeditor.Open(workspace, name) }
			if text, found, err := readInstructions(filepath.Join(workspace, name), open); found {
				add("Instructions from this chat's "+name+":", text, err)
				break
			}
		}
	}
	return strings.Join(parts, "\n\n"), errors.Join(errs...)
}

// readInstructions looks before it opens, since opening a workspace creates it and opening a pipe waits.
func readInstructions(path string, open func() (*os.File, error)) (text string, found bool, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", false, nil
	case err != nil:
		return "", true, err
	case info.IsDir() || info.Size() == 0: // as the sandbox leaves in place of a file that members may not create
		return "", false, nil
	case !info.Mode().IsRegular():
		return "", true, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := open()
	if err != nil {
		return "", true, fmt.Errorf("open %s: %w", path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxInstructions+1))
	if err != nil {
		return "", true, err
	}
	if text = string(data); len(data) > maxInstructions {
		text = strings.ToValidUTF8(text[:maxInstructions], "") + "\n(The rest of this file was left out.)"
		err = fmt.Errorf("only the first %d KiB of %s are used", maxInstructions>>10, path)
	}
	return strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(text)), true, err
}
