// Package skills reads skills in the SKILL.md convention, from a shared folder and from a workspace.
//
// A skill costs one line in the prompt. Its instructions are read when the model asks for them
// or a message has one of its triggers, and are never kept in memory. A broken skill costs only
// itself. No link in a workspace is followed out of it, and no read waits.
package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"paws/agentcore"
)

// Folder is the name of the folder that holds skills.
const Folder = "skills"

const cachedFolders = 256

// Skill is what a file's front matter says.
type Skill struct {
	Name, Description string
	Triggers          []string
	// Manual keeps it from the model, except by a trigger.
	Manual bool
	// Path is its file, starting with Folder. Shared is set unless that is in the workspace.
	Path   string
	Shared bool

	source source
}

// Problem is why something was skipped.
type Problem struct {
	Path   string
	Shared bool
	Reason string
}

// Set is the skills of one workspace, with the shared ones, in order of name.
type Set struct {
	Skills   []Skill
	Problems []Problem
}

// Library finds skills. It is safe for concurrent use.
type Library struct {
	// Dir holds the shared Folder.
	Dir string
	// Inside, if set, says where commands see the shared Folder.
	Inside func() string

	once  sync.Once
	scans *lru.Cache[source, *scan]
}

// Find returns what is there now. A workspace's skill replaces a shared one of the same name.
// It costs one stat for a missing folder, and otherwise a few for each skill unless one has changed.
func (l *Library) Find(workspace string) (set Set) {
	for _, from := range []source{{workspace, true}, {l.Dir, false}} {
		found := l.scan(from)
		if found == nil {
			continue
		}
		set.Problems = append(set.Problems, found.problems...)
		nearer := set.Skills
		for _, skill := range found.skills {
			if slices.ContainsFunc(nearer, func(other Skill) bool { return other.Name == skill.Name }) {
				set.Problems = append(set.Problems, Problem{skill.Path, true, "this chat has its own of that name"})
			} else {
				set.Skills = append(set.Skills, skill)
			}
		}
	}
	slices.SortFunc(set.Skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return set
}

func (l *Library) scan(from source) *scan {
	if from.dir == "" {
		return nil
	}
	if _, err := os.Lstat(filepath.Join(from.dir, Folder)); err != nil {
		return nil
	}
	s := &scan{source: from, began: time.Now()}
	t, err := from.open()
	if err != nil {
		s.skip(Folder, cause(err))
		return s
	}
	defer func() { _ = t.Close() }()
	l.once.Do(func() { l.scans, _ = lru.New[source, *scan](cachedFolders) }) // it fails only for a size below 1
	if known, ok := l.scans.Get(from); ok && known.holds(t) {
		return known
	}
	if s.exists(t, Folder) {
		s.walk(t, Folder, 0)
	}
	l.scans.Add(from, s)
	return s
}

// Listing is the text for the system prompt, or "" if there is nothing to list.
func (s Set) Listing() string {
	var lines strings.Builder
	for _, skill := range s.Skills {
		if !skill.Manual {
			lines.WriteString("\n- " + skill.Name + ": " + skill.Description)
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	return `Skills. When one fits, first read it with ` + agentcore.Dispatcher + ` {"name":"` + toolName + `","arguments":{"skill":NAME}}.` + lines.String()
}

// Report lists the skills and the problems for a user, in Markdown.
func (s Set) Report() string {
	var lines []string
	where := map[bool]string{true: "shared", false: "this chat"}
	for _, skill := range s.Skills {
		line := fmt.Sprintf("- `%s` (%s): %s", skill.Name, where[skill.Shared], shorten(skill.Description, 100))
		if len(skill.Triggers) > 0 {
			line += " Triggers: " + code(shorten(strings.Join(skill.Triggers, ", "), 100))
		}
		if skill.Manual {
			line += " It is loaded only by a trigger."
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		lines = append(lines, "There are no skills. An owner can add one as `skills/NAME/SKILL.md`, in the data folder or in this chat's workspace.")
	}
	const shown = 20
	for _, p := range s.Problems[:min(shown, len(s.Problems))] {
		lines = append(lines, fmt.Sprintf("- Skipped %s (%s): %s.", code(p.Path), where[p.Shared], p.Reason))
	}
	if len(s.Problems) > shown {
		lines = append(lines, fmt.Sprintf("- Skipped %d more.", len(s.Problems)-shown))
	}
	return strings.Join(lines, "\n")
}

func code(text string) string {
	return "`" + strings.NewReplacer("`", "'", "\n", " ").Replace(text) + "`"
}
