package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzHome(f *testing.F) {
	f.Add("---\na: b\n---\n# Title\n- one\n\n## More\ntwo", `{jobs: [{name: "a", enabled: true, schedule: {kind: "cron", expr: "0 8 * * *"}, payload: {message: "hi"}}]}`)
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, markdown, jobs string) {
		for name, text := range map[string]string{
			"openclaw.json": "{}", "cron/jobs.json": jobs,
			"workspace/SOUL.md": markdown, "workspace/MEMORY.md": markdown, "workspace/skills/a/SKILL.md": markdown,
		} {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
			must(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
		}
		if _, err := Read(home, ""); err != nil {
			t.Errorf("one bad file stopped the whole import: %v", err)
		}
	})
}

func FuzzSplit(f *testing.F) {
	f.Add("one two\nthree ééééééééééééé")
	f.Fuzz(func(t *testing.T, text string) {
		pieces, bare := split(text, 10), func(s string) string { return strings.Join(strings.Fields(s), "") }
		if utf8.ValidString(text) && bare(strings.Join(pieces, "")) != bare(text) {
			t.Errorf("%q became %q", text, pieces)
		}
	})
}
