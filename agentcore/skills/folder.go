package skills

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFile    = 1 << 20
	maxSkills  = 100
	maxEntries = 2000
	maxDepth   = 3
	// A file that is this new may change again without changing its time.
	settling = 2 * time.Second
)

// source is a folder that holds a folder named Folder.
type source struct {
	dir string
	// confined has no link lead out of dir, since a sandboxed command may have made it.
	confined bool
}

// tree is an *os.Root, or a hostTree.
type tree interface {
	Stat(name string) (fs.FileInfo, error)
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	OpenRoot(name string) (*os.Root, error)
	Close() error
}

type hostTree string

func (t hostTree) at(name string) string                  { return filepath.Join(string(t), name) }
func (t hostTree) Stat(name string) (fs.FileInfo, error)  { return os.Stat(t.at(name)) }
func (t hostTree) OpenRoot(name string) (*os.Root, error) { return os.OpenRoot(t.at(name)) }
func (t hostTree) Close() error                           { return nil }

func (t hostTree) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(t.at(name), flag, perm)
}

func (s source) open() (tree, error) {
	if s.confined {
		return os.OpenRoot(s.dir)
	}
	return hostTree(s.dir), nil
}

// open never waits, as it would for a named pipe.
func open(t tree, name string) (*os.File, error) {
	return t.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// readText reads a file as editors save it: with or without a byte order mark, and with any line ends.
func readText(t tree, name string) (string, error) {
	file, err := open(t, name)
	if err != nil {
		return "", cause(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it is not a plain file")
	} else if info.Size() > maxFile {
		return "", fmt.Errorf("it is larger than %d MiB", maxFile>>20)
	}
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxFile), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", cause(err)
	}
	if !utf8.Valid(data) || slices.Contains(data, 0) {
		return "", errors.New("it is not UTF-8 text")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

// cause leaves out the host's path.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// stamp is what a file was when it was read. That of a missing file has only a name.
type stamp struct {
	name           string
	modified, size int64
	mode           fs.FileMode
}

func stampOf(t tree, name string) (stamp, error) {
	info, err := t.Stat(name)
	if err != nil {
		return stamp{name: name}, cause(err)
	}
	return stamp{name, info.ModTime().UnixNano(), info.Size(), info.Mode()}, nil
}

// scan is one reading of a source. It never changes once it is complete.
type scan struct {
	source
	skills   []Skill
	problems []Problem
	stamps   []stamp
	began    time.Time
	entries  int
}

// holds reports whether a new scan would find the same.
func (s *scan) holds(t tree) bool {
	return !slices.ContainsFunc(s.stamps, func(then stamp) bool {
		now, _ := stampOf(t, then.name) // a missing file has a stamp too
		modified := time.Unix(0, then.modified)
		return now != then || (s.began.Sub(modified).Abs() < settling)
	})
}

func (s *scan) skip(name string, err error) {
	s.problems = append(s.problems, Problem{Path: name, Shared: !s.confined, Reason: err.Error()})
}

func (s *scan) note(t tree, name string) (stamp, bool) {
	found, err := stampOf(t, name)
	if s.stamps = append(s.stamps, found); err != nil {
		s.skip(name, err)
	}
	return found, err == nil
}

// walk reads a skill's folder, or a folder of skills. It reports whether it met any.
func (s *scan) walk(t tree, dir string, depth int) (met bool) {
	names, err := s.list(t, dir)
	if err != nil {
		s.skip(dir, err)
		return true
	}
	isMain := func(name string) bool { return strings.EqualFold(name, "SKILL.md") }
	if i := slices.IndexFunc(names, isMain); i >= 0 && depth > 0 {
		if file := path.Join(dir, names[i]); s.exists(t, file) {
			s.read(t, file, path.Base(dir))
		}
		return true
	}
	for _, name := range names {
		if name[0] == '.' || name == "node_modules" || name == "__MACOSX" || s.entries > maxEntries {
			continue
		}
		entry := path.Join(dir, name)
		stem, markdown := strings.CutSuffix(strings.ToLower(name), ".md")
		switch found, ok := s.note(t, entry); {
		case !ok:
			met = true
		case found.mode.IsDir() && depth < maxDepth:
			inner := s.walk(t, entry, depth+1)
			if met = met || inner; !inner && depth == 0 {
				s.skip(entry, errors.New("it holds no SKILL.md"))
			}
		case depth == 0 && markdown && !slices.Contains([]string{"readme", "license", "changelog", "contributing"}, stem):
			s.read(t, entry, stem)
		case depth == 0 && (path.Ext(name) == ".zip" || path.Ext(name) == ".skill"):
			s.skip(entry, errors.New("it is an archive; unpack it"))
		}
	}
	return met
}

func (s *scan) exists(t tree, name string) bool {
	_, ok := s.note(t, name)
	return ok
}

func (s *scan) list(t tree, dir string) ([]string, error) {
	folder, err := open(t, dir)
	if err != nil {
		return nil, cause(err)
	}
	defer folder.Close()
	names, err := folder.Readdirnames(maxEntries + 1)
	if s.entries += len(names); s.entries > maxEntries {
		return nil, fmt.Errorf("the search ended here, at %d files and folders", maxEntries)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, cause(err)
	}
	slices.Sort(names)
	return names, nil
}

func (s *scan) read(t tree, file, name string) {
	if len(s.skills) == maxSkills {
		s.skip(file, fmt.Errorf("a folder may have %d skills", maxSkills))
		return
	}
	var skill Skill
	text, err := readText(t, file)
	if err == nil {
		skill, err = parse(text, name)
	}
	if i := slices.IndexFunc(s.skills, func(other Skill) bool { return other.Name == skill.Name }); err == nil && i >= 0 {
		err = fmt.Errorf("%s has the same name", s.skills[i].Path)
	}
	if err != nil {
		s.skip(file, err)
		return
	}
	skill.Path, skill.Shared, skill.source = file, !s.confined, s.source
	s.skills = append(s.skills, skill)
}
