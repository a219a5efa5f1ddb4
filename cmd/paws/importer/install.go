package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// InstallFiles puts the persona and the skills in the first of the folders in which paws looks for
// a persona, which is its data folder. It replaces nothing, and each appears whole or not at all.
func (p Plan) InstallFiles(folders []string, dryRun bool) (outcomes []Outcome, err error) {
	if p.Persona != "" {
		persona := File{Name: "PERSONA.md", Content: []byte(p.Persona + "\n")}
		outcome := Outcome{Added, "persona", "every chat sees it, so read " + filepath.Join(folders[0], persona.Name)}
		if at := firstWith(folders, persona.Name); at != "" {
			outcome.Status, outcome.Detail = compare(at, persona)
		} else if !dryRun {
			err = place(folders[0], persona.Name, persona)
		}
		outcomes = append(outcomes, outcome)
	}
	shelf := filepath.Join(folders[0], "skills")
	for i := 0; i < len(p.Skills) && err == nil; i++ {
		skill := p.Skills[i]
		var files []File
		for _, f := range skill.Files {
			files = append(files, File{filepath.Join(skill.Name, f.Name), f.Content, f.Executable})
		}
		outcome := Outcome{Added, "skill " + skill.Name, ""}
		if firstWith([]string{shelf}, skill.Name) != "" {
			outcome.Status, outcome.Detail = compare(shelf, files...)
		} else if !dryRun {
			err = place(shelf, skill.Name, files...)
		}
		outcomes = append(outcomes, outcome)
	}
	if err != nil {
		outcomes = outcomes[:len(outcomes)-1]
	}
	return outcomes, err
}

func firstWith(folders []string, name string) string {
	for _, folder := range folders {
		if _, err := os.Lstat(filepath.Join(folder, name)); !errors.Is(err, fs.ErrNotExist) {
			return folder
		}
	}
	return ""
}

func compare(folder string, files ...File) (Status, string) {
	for _, f := range files {
		if content, err := os.ReadFile(filepath.Join(folder, f.Name)); err != nil || string(content) != string(f.Content) {
			return Skipped, fmt.Sprintf("%s differs, and stays as it is", filepath.Join(folder, f.Name))
		}
	}
	return Present, ""
}

// place writes files aside, and then moves name, which holds them all, into the folder.
func place(folder, name string, files ...File) (err error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(folder, ".import-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	for _, f := range files {
		path, mode := filepath.Join(scratch, f.Name), fs.FileMode(0o600)
		if f.Executable {
			mode = 0o700
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, f.Content, mode)); err != nil {
			return err
		}
	}
	return os.Rename(filepath.Join(scratch, name), filepath.Join(folder, name))
}
