package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// The bounds on one skill, and on all together.
const (
	maxSkillFiles = 1000
	maxSkillBytes = 256 << 20
)

// Skill is a folder with a SKILL.md.
type Skill struct {
	Name  string
	Files []File
}

// File is one of a skill's files.
type File struct {
	Name       string
	Content    []byte
	Executable bool
}

// readSkills adds those of a folder's skills whose names are not taken.
func (r *reader) readSkills(root *os.Root) {
	entries, err := fs.ReadDir(root.FS(), "skills")
	if err != nil && has(root, "skills") {
		r.skip("skills", explainLink(root, "skills", err))
	}
	for _, entry := range entries {
		name := path.Join("skills", entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case slices.ContainsFunc(r.Skills, func(s Skill) bool { return s.Name == entry.Name() }):
			r.skip("the home's "+name, "the workspace has a skill of that name")
		default:
			if skill, err := r.readSkill(root, name); err != nil {
				r.skip(name, err)
			} else {
				r.Skills = append(r.Skills, skill)
			}
		}
	}
}

// readSkill takes no link inside a skill, since the home around it has credentials.
func (r *reader) readSkill(root *os.Root, folder string) (Skill, error) {
	skill := Skill{Name: path.Base(folder)}
	own, err := root.OpenRoot(folder)
	if err != nil {
		return skill, explainLink(root, folder, err)
	}
	defer own.Close()
	if info, err := own.Lstat("SKILL.md"); err != nil || !info.Mode().IsRegular() {
		return skill, errors.New("it has no SKILL.md of its own")
	}
	room := maxSkillBytes
	for _, s := range r.Skills {
		for _, f := range s.Files {
			room -= len(f.Content)
		}
	}
	err = fs.WalkDir(own.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if why := unwanted(entry); why != "" {
			if r.skip(path.Join(folder, name), why); entry.IsDir() {
				return fs.SkipDir
			}
		} else if !entry.IsDir() {
			file, err := r.readSkillFile(own, folder, name, entry)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			skill.Files = append(skill.Files, file)
			if room -= len(file.Content); room < 0 || len(skill.Files) > maxSkillFiles {
				return fmt.Errorf("a skill may have %d files, and all together %d MiB", maxSkillFiles, maxSkillBytes>>20)
			}
		}
		return nil
	})
	return skill, err
}

func unwanted(entry fs.DirEntry) (why string) {
	switch name := entry.Name(); {
	case secretFile().MatchString(name):
		return "it looks like credentials"
	case strings.HasPrefix(name, "."):
		return "hidden files often hold credentials"
	case name == "node_modules" || name == "__pycache__":
		return "it can be built again"
	case !entry.IsDir() && !entry.Type().IsRegular():
		return "it is a link, or not a regular file"
	}
	return ""
}

func (r *reader) readSkillFile(own *os.Root, folder, name string, entry fs.DirEntry) (File, error) {
	info, err := entry.Info()
	if err != nil {
		return File{}, err
	}
	content, err := readFile(own, name)
	return File{name, []byte(r.mask(path.Join(folder, name), string(content))), info.Mode()&0o100 != 0}, err
}
