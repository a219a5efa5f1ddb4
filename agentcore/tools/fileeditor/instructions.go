package fileeditor

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// maxSkillEntries bounds the search for links among the instructions.
const maxSkillEntries = 50_000

var errOwnerOnly = errors.New("only an owner may change the agent's instructions " +
	"(AGENTS.md, CLAUDE.md, PERSONA.md, skills/ and what they link to); write elsewhere, or ask an owner")

func instructionNames() []string { return []string{"AGENTS.md", "CLAUDE.md", "PERSONA.md", "skills"} }

// IsInstruction reports whether a slash-separated path, relative to a workspace, names
// something that the agent takes as instructions, in any letter case. Only an owner
// may write it. The name alone decides; InstructionPaths also follows links.
func IsInstruction(name string) bool { return isWithinAny(path.Clean(name), instructionNames()) }

// InstructionPaths returns what only an owner may write in a workspace, as slash-separated
// relative paths that each cover everything below them: the standard names, whether or
// not they exist; their other spellings that do; and whatever in the workspace a link
// among them leads to. It makes the workspace if there is none.
func InstructionPaths(folder string) ([]string, error) {
	w, err := openWorkspace(folder)
	if err != nil {
		return nil, err
	}
	defer w.close()
	return w.instructionPaths()
}

func (w *workspace) instructionPaths() ([]string, error) {
	paths := instructionNames()
	top, err := fs.ReadDir(w.root.FS(), ".")
	if err != nil {
		return nil, err
	}
	for _, entry := range top {
		if IsInstruction(entry.Name()) && !slices.Contains(paths, entry.Name()) {
			paths = append(paths, entry.Name())
		}
	}
	seen := 0
	visit := func(name string, entry fs.DirEntry, err error) error {
		if seen++; seen > maxSkillEntries {
			return fmt.Errorf("skills/ holds more than %d entries; an owner must remove some", maxSkillEntries)
		}
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		// A link that cannot be resolved leads to nothing that could be written.
		if target, err := w.resolve(name); err == nil && !slices.Contains(paths, target) {
			paths = append(paths, target)
		}
		return nil
	}
	for i := 0; i < len(paths); i++ { // visit appends to paths
		info, err := w.root.Lstat(paths[i])
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err == nil && info.IsDir():
			err = fs.WalkDir(w.root.FS(), paths[i], visit)
		case err == nil:
			err = visit(paths[i], fs.FileInfoToDirEntry(info), nil)
		}
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func (w *workspace) refuseInstructions(resolved string) error {
	paths, err := w.instructionPaths()
	if err == nil && isWithinAny(resolved, paths) {
		return errOwnerOnly
	}
	return err
}

func isWithinAny(name string, folders []string) bool {
	for ; ; name = path.Dir(name) {
		if slices.ContainsFunc(folders, func(folder string) bool { return strings.EqualFold(folder, name) }) {
			return true
		}
		if name == "." || name == "/" {
			return false
		}
	}
}
