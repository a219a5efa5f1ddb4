package skills

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"paws/agentcore"
	"paws/llm"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir, name, text string) {
	t.Helper()
	name = filepath.Join(dir, Folder, name)
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(t, os.WriteFile(name, []byte(text), 0o600))
}

// age makes a folder old enough to be cached.
func age(t testing.TB, dir string) {
	then := time.Now().Add(-time.Hour)
	must(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error { return os.Chtimes(name, then, then) }))
}

func read(t *testing.T, l *Library, workspace, arguments string) string {
	output, err := l.Tool().Run(t.Context(), agentcore.Env{Workspace: workspace}, json.RawMessage(arguments))
	if err != nil {
		return "error: " + err.Error()
	}
	return output.Text
}

func TestFrontMatterAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"---\nname: pdf\ndescription: Fill forms.\nlicense: MIT\nmetadata:\n  name: other\n---\nGo.":               "pdf|Fill forms.|[]",
		"\ufeff\r\n--- \r\nName: PDF Tools\r\ndescription: \"Say \\\"hi\\\"\"\r\n---\r\nGo.":                       `pdf-tools|Say "hi"|[]`,
		"\xff\xfe-\x00-\x00-\x00\n\x00n\x00a\x00m\x00e\x00:\x00 \x00w\x00\n\x00-\x00-\x00-\x00\n\x00G\x00o\x00":    "w|Go|[]",
		"---\ndescription: Use when: forms, `pdf`\nargument-hint: [a] [b]\ntriggers: [PDF, 'tax  form']\n---\nGo.": "folder|Use when: forms, `pdf`|[pdf tax form]",
		"---\ndescription: >-\n  Two\n  lines: here\ntriggers:\n- a\n- /b\n---\nGo.":                               "folder|Two lines: here|[a /b]",
		"---\ndescription: Wrapped\nby an editor\ntriggers: a, b\n---\nGo.":                                        "folder|Wrapped by an editor|[a b]",
		"---\n  name: 2048\n  description:\"Tight\"\n  triggers:\n\t- a\n\t- b\n---\nGo.":                          "2048|Tight|[a b]",
		"---\n# note\nname:\ndescription: *Bold* words\n---\nGo.":                                                  "folder|*Bold* words|[]",
		"# Title\n\nFirst\nparagraph.\n\nSecond.":                                                                  "folder|First paragraph.|[]",
		"---\n---\n# Only a title":     "folder|Only a title|[]",
		"---\nname: x\nGo.":            "not closed",
		"---\nname: x\n---\n":          "no instructions",
		"---\nname: '!!'\n---\nGo.":    "its name needs",
		"caf\xe9":                      "not UTF-8",
		strings.Repeat("x", maxFile+1): "larger than",
	} {
		l := &Library{Dir: t.TempDir()}
		write(t, l.Dir, "folder/SKILL.md", text)
		set := l.Find("")
		got := set.Report()
		if len(set.Skills) == 1 {
			got = fmt.Sprintf("%s|%s|%v", set.Skills[0].Name, set.Skills[0].Description, set.Skills[0].Triggers)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.100q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("---\nname: a\ndescription: |\n  b: c\ntriggers:\n  - &d e\n  - *d\n---\n# f\n\ng")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parse(strings.ToValidUTF8(text, ""), "folder")
		if err == nil && (s.Name == "" || strings.Contains(s.Name+s.Description, "\n") || utf8.RuneCountInString(s.Description) > maxDescription+1) {
			t.Errorf("%+v is not one short line", s)
		}
	})
}

func TestLayouts(t *testing.T) {
	l, workspace, elsewhere := &Library{Dir: t.TempDir()}, t.TempDir(), t.TempDir()
	if set := l.Find(workspace); set.Listing() != "" || l.scans != nil {
		t.Error("no skills cost something")
	}
	for _, name := range []string{"a/SKILL.md", "a/inner/SKILL.md", "repo/skills/b/skill.md", "c.md", "README.md", ".git/x/SKILL.md", "empty/notes.txt", "z/a/SKILL.md", "d/SKILL.md", "e.zip"} {
		write(t, l.Dir, name, "Shared.")
	}
	write(t, l.Dir, "hidden/SKILL.md", "---\ndisable-model-invocation: true\n---\nGo.")
	write(t, elsewhere, "SKILL.md", "Linked.")
	write(t, workspace, "d/SKILL.md", "Ours.")
	must(t, os.Symlink(filepath.Join(elsewhere, Folder), filepath.Join(l.Dir, Folder, "linked")))
	must(t, os.Symlink(filepath.Join(elsewhere, Folder), filepath.Join(workspace, Folder, "out")))
	must(t, syscall.Mkfifo(filepath.Join(workspace, Folder, "pipe.md"), 0o600))
	set := l.Find(workspace)
	if _, got, _ := strings.Cut(set.Listing(), "\n"); got != "- a: Shared.\n- b: Shared.\n- c: Shared.\n- d: Ours.\n- linked: Linked." {
		t.Errorf("listed %q", got)
	}
	for _, want := range []string{"out` (this chat): path escapes", "not a plain file", "empty` (shared): it holds no SKILL.md", "has the same name", "has its own", "unpack it"} {
		if !strings.Contains(set.Report(), want) || len(set.Problems) != 6 {
			t.Errorf("no %q in %s", want, set.Report())
		}
	}
	if got := read(t, l, workspace, `{"skill":"hidden"}`); !strings.Contains(got, "no such skill") {
		t.Error(got)
	}
}

func TestCacheSeesEveryChange(t *testing.T) {
	l := &Library{Dir: t.TempDir()}
	write(t, l.Dir, "a/SKILL.md", "One.")
	write(t, l.Dir, "group/b/SKILL.md", "Two.")
	for want, change := range map[string]func(){
		"a: Uno.":   func() { write(t, l.Dir, "a/SKILL.md", "Uno.") },
		"c: Three.": func() { write(t, l.Dir, "group/c/SKILL.md", "Three.") },
		"d: Two.":   func() { must(t, os.Rename(l.Dir+"/skills/group/b", l.Dir+"/skills/group/d")) },
	} {
		age(t, l.Dir)
		if from := (source{dir: l.Dir}); l.scan(from) != l.scan(source{dir: l.Dir}) {
			t.Error("an unchanged folder was read again")
		}
		if change(); !strings.Contains(l.Find("").Listing(), want) {
			t.Errorf("no %q in %s", want, l.Find("").Listing())
		}
	}
}

func TestNumberIsBounded(t *testing.T) {
	l := &Library{Dir: t.TempDir()}
	for i := range maxSkills + 1 {
		write(t, l.Dir, fmt.Sprint("s", i, ".md"), "Go.")
	}
	if set := l.Find(""); len(set.Skills) != maxSkills || !strings.Contains(set.Report(), "may have 100 skills") {
		t.Errorf("%d skills, %v", len(set.Skills), set.Problems)
	}
}

func TestReading(t *testing.T) {
	l := &Library{Dir: t.TempDir(), Inside: func() string { return "/skills" }}
	write(t, l.Dir, "pdf/SKILL.md", "---\nname: PDF\n---\nRun {baseDir}/fill.sh.")
	write(t, l.Dir, "pdf/ref/long.md", strings.Repeat("é", pageSize/2)+"END")
	write(t, l.Dir, "../private", "KEY")
	must(t, os.Symlink("../../private", l.Dir+"/skills/pdf/link"))
	for arguments, want := range map[string]string{
		`{"skill":"Pdf"}`:                               "<skill name=\"pdf\">\nRun /skills/pdf/fill.sh.\n</skill>",
		`{"skill":"pdf","file":"ref/long.md"}`:          "é\n(Page 1 of 2.",
		`{"skill":"pdf","file":"ref/long.md","page":2}`: "END",
		`{"skill":"pdf","page":2}`:                      "error: its last page is 1",
		`{"skill":"pdf","file":"../../private"}`:        "error: cannot read it: path escapes",
		`{"skill":"pdf","file":"link"}`:                 "error: cannot read it: path escapes",
		`{"skill":"doc"}`:                               "error: there is no such skill",
	} {
		if got := read(t, l, "", arguments); !strings.Contains(got, want) {
			t.Errorf("%s: %.200s", arguments, got)
		}
	}
}

func TestTriggers(t *testing.T) {
	l := &Library{Dir: t.TempDir()}
	write(t, l.Dir, "git.md", "---\ntriggers: [git, pull request, c++, 提交]\n---\nREBASE")
	write(t, l.Dir, "big.md", "---\ntriggers: [big]\n---\n"+strings.Repeat("word ", maxTriggeredText))
	for message, want := range map[string]bool{
		"Use GIT.": true, "a pull\n request": true, "digital git": true, "in C++?": true, "请提交代码": true, "用git吧": true, "digit github": false, "": false,
	} {
		if got := l.Triggered("", message, nil); strings.Contains(got, "REBASE") != want {
			t.Errorf("%q: %q", message, got)
		}
	}
	for _, earlier := range []string{l.Triggered("", "git", nil), read(t, l, "", `{"skill":"git"}`)} {
		if got := l.Triggered("", "git", []llm.Message{{Text: earlier}}); got != "" {
			t.Errorf("loaded twice: %q", got)
		}
	}
	if got := l.Triggered("", "big", nil); len(got) > 200 || !strings.Contains(got, "Too long") {
		t.Errorf("%.300s", got)
	}
}

func BenchmarkFind(b *testing.B) {
	for _, n := range []int{0, 20} {
		b.Run(fmt.Sprint(n, " skills"), func(b *testing.B) {
			l, workspace := &Library{Dir: b.TempDir()}, b.TempDir()
			for i := range n {
				write(b, l.Dir, fmt.Sprint("s", i, "/SKILL.md"), "Go.")
			}
			age(b, l.Dir)
			for b.Loop() {
				l.Find(workspace).Listing()
			}
		})
	}
}

func FuzzPages(f *testing.F) {
	f.Add("one two\nthréé four 東京東京東京", uint8(0))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		text, limit := strings.ToValidUTF8(text, ""), int(size)+2*utf8.UTFMax
		all := pages(text, limit)
		for _, page := range all {
			if len(page) > limit || !utf8.ValidString(page) {
				t.Errorf("a page of %d is %q", limit, page)
			}
		}
		if strings.Join(all, "") != text || text != "" && !hasWord("a "+text+" a", text) {
			t.Errorf("%q is %q, or is not found", text, all)
		}
	})
}
