package fileeditor_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"paws/agentcore"
	"paws/agentcore/tools/fileeditor"
)

type args = map[string]any

type fixture struct {
	*testing.T
	tool      agentcore.Tool
	env       agentcore.Env
	top, undo string
}

func setup(t *testing.T) *fixture {
	t.Helper()
	top := t.TempDir()
	undo := filepath.Join(top, "undo")
	return &fixture{t, fileeditor.New(undo), agentcore.Env{Workspace: filepath.Join(top, "work"), Owner: true}, top, undo}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.env.Workspace, name) }

func (f *fixture) put(name, text string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	f.must(os.WriteFile(f.path(name), []byte(text), 0o600))
}

func (f *fixture) holds(name, want string) {
	f.Helper()
	if got, err := os.ReadFile(f.path(name)); err != nil || string(got) != want {
		f.Fatalf("%s holds %.200q (%v), want %.200q", name, got, err, want)
	}
}

func (f *fixture) call(command, name string, more args) (string, error) {
	all := args{"command": command, "path": name}
	maps.Copy(all, more)
	encoded, err := json.Marshal(all)
	if err != nil {
		return "", err
	}
	output, err := f.tool.Run(f.Context(), f.env, encoded)
	return output.Text, err
}

func (f *fixture) ok(command, name string, more args) string {
	f.Helper()
	text, err := f.call(command, name, more)
	f.must(err)
	return text
}

func (f *fixture) fails(want, command, name string, more args) {
	f.Helper()
	if text, err := f.call(command, name, more); err == nil || !strings.Contains(err.Error(), want) {
		f.Errorf("%s %s: got %q, %v; want an error with %q", command, name, text, err, want)
	}
}

func content(text string) args     { return args{"file_text": text} }
func swap(old, text string) args   { return args{"old_str": old, "new_str": text} }
func add(at int, text string) args { return args{"insert_line": at, "new_str": text} }

func TestEditsAndTheirUndo(t *testing.T) {
	for _, c := range []struct {
		before, command string
		args            args
		after           string
	}{
		{"a\nb\n", "str_replace", swap("b", "c\nd"), "a\nc\nd\n"},
		{"a\nb\n", "str_replace", swap("a\n", ""), "b\n"},
		{"a\r\nb\r\nc\r\n", "str_replace", swap("b\nc", "x\ny"), "a\r\nx\r\ny\r\n"},
		{"a\r\nb\r\n", "str_replace", swap("\r\nb", "\r\nx"), "a\r\nx\r\n"},
		{"a\nb\r\nc\n", "str_replace", swap("b", "x\ny"), "a\nx\r\ny\r\nc\n"},
		{"caf\xe9\nb", "str_replace", swap("b", "c"), "caf\xe9\nc"},
		{"\ufeffa\r\n", "insert", add(0, "top"), "\ufefftop\r\na\r\n"},
		{"a\nb\n", "insert", add(1, "x\n"), "a\nx\nb\n"},
		{"a\nb\n", "insert", add(2, "x"), "a\nb\nx\n"},
		{"a\r\nb", "insert", add(2, "x"), "a\r\nb\r\nx"},
		{"", "insert", add(0, "x"), "x\n"},
		{"a\r\n", "create", content("x\ny\n"), "x\r\ny\r\n"},
		{"a\n", "create", content(""), ""},
	} {
		f := setup(t)
		f.put("f", c.before)
		f.must(os.Chmod(f.path("f"), 0o775))
		f.ok(c.command, "f", c.args)
		f.holds("f", c.after)
		f.tool = fileeditor.New(f.undo) // a restart
		f.ok("undo_edit", "f", nil)
		f.holds("f", c.before)
		if info, err := os.Stat(f.path("f")); err != nil || info.Mode() != 0o775 {
			t.Errorf("the mode was not kept: %v, %v", info, err)
		}
	}
}

func TestCreateMakesFoldersAndUndoRemovesThem(t *testing.T) {
	f := setup(t)
	f.ok("create", "/workspace/a/b/c.txt", content("x\r\n"))
	f.holds("a/b/c.txt", "x\r\n")
	if info, err := os.Stat(f.env.Workspace); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("workspace: %v, %v", info, err)
	}
	f.ok("undo", f.path("a/b/c.txt"), nil)
	if got := f.ok("view", ".", nil); got != "The folder is empty." {
		t.Errorf("left behind: %s", got)
	}
}

func TestView(t *testing.T) {
	f := setup(t)
	f.put("f", "\ufeffa\r\nb\r\nc")
	f.put("d/e/deep", "")
	f.put(".git/config", "")
	for _, c := range []struct {
		name  string
		lines []int
		want  string
	}{
		{"f", nil, "1\ta\n2\tb\n3\tc\n"},
		{"f", []int{2, 2}, "2\tb\n"},
		{"f", []int{2, -1}, "2\tb\n3\tc\n"},
		{"d/../f", []int{3, 99}, "3\tc\n"},
		{"d/e/deep", nil, "The file is empty."},
		{"/workspace", nil, ".git/\nd/\nd/e/\nf"},
	} {
		if got := f.ok("view", c.name, args{"view_range": c.lines}); got != c.want {
			t.Errorf("%s %v: got %q, want %q", c.name, c.lines, got, c.want)
		}
	}
	for text, hint := range map[string]string{strings.Repeat("line\n", 1e5): ", 100000]", strings.Repeat("é", 1e5): "more bytes"} {
		f.put("long", text)
		if got := f.ok("view", "long", nil); len(got) > 16_100 || !strings.Contains(got, hint) {
			t.Errorf("%d bytes, ending %q", len(got), got[len(got)-80:])
		}
	}
}

func TestErrorsSayWhatToChange(t *testing.T) {
	f := setup(t)
	const text = "aaa\n\tif x {\nb\nb\n"
	f.put("f", text)
	f.put("binary", "a\x00b")
	f.put("huge", "")
	f.must(os.Truncate(f.path("huge"), 11<<20))
	f.put("locked", "a")
	f.must(os.Chmod(f.path("locked"), 0o444))
	f.fails("lines 3 and 4", "str_replace", "f", swap("b", "c"))
	f.fails("more than once", "str_replace", "f", swap("aa", "c"))
	f.fails("at line 2", "str_replace", "f", swap("    if x {", "c"))
	f.fails("not found", "str_replace", "f", swap("z", "c"))
	f.fails("give old_str", "str_replace", "f", swap("", "c"))
	f.fails("give new_str", "str_replace", "f", args{"old_str": "aaa"})
	f.fails("give file_text", "create", "f", nil)
	f.fails("and 4 (the end)", "insert", "f", add(5, "c"))
	f.fails("between 1 and 4", "view", "f", args{"view_range": []int{5, 6}})
	f.fails("between 1 and 4", "view", "f", args{"view_range": []int{1}})
	f.fails("no such file", "view", "missing", nil)
	f.fails("no such file", "insert", "missing", add(0, "c"))
	f.fails("is a folder", "create", ".", content("c"))
	f.fails("slash", "create", "new/", content("c"))
	f.fails("f is a file", "create", "f/g", content("c"))
	f.fails("binary", "view", "binary", nil)
	f.fails("binary", "create", "binary", content("c"))
	f.fails("10 MiB", "view", "huge", nil)
	f.fails("10 MiB", "insert", "f", add(0, strings.Repeat("x", 10<<20)))
	f.fails("read-only", "create", "locked", content("c"))
	f.fails("left to undo", "undo", "f", nil)
	f.tool = fileeditor.New(f.path("binary"))
	f.fails("undo history", "create", "f", content("c"))
	f.holds("f", text)
}

func TestConfinement(t *testing.T) {
	f := setup(t)
	f.put("../private", "private")
	f.put("d/real", "a")
	for link, target := range map[string]string{
		"up": "..", "absolute": f.path("../private"), "loop": "loop",
		"inside": "d/real", "d/host": f.path("d/real"), "d/sandbox": "/workspace/d/real",
	} {
		f.must(os.Symlink(target, f.path(link)))
	}
	for _, name := range []string{"../private", "d/../../private", "/workspace/../private", f.path("../private"), f.env.Workspace + "2/x", "up/private", "absolute", "~/x"} {
		f.fails("outside the workspace", "view", name, nil)
		f.fails("outside the workspace", "create", name, content("changed"))
	}
	f.holds("../private", "private")
	f.fails("loop", "view", "loop", nil)
	for _, link := range []string{"inside", "d/host", "d/sandbox"} {
		f.ok("create", link, content(link))
		f.holds("d/real", link)
	}
}

func TestOnlyAnOwnerWritesInstructions(t *testing.T) {
	f := setup(t)
	f.ok("create", "AGENTS.md", content("rules"))
	f.put("Skills/a/SKILL.md", "skill")
	f.put("library/b/SKILL.md", "skill")
	for link, target := range map[string]string{
		"alias": "AGENTS.md", "folder": "Skills/a", "dangling": "claude.md",
		"PERSONA.md": "docs/voice.md", "Skills/b": "../library/b", "library/b/script": "../../run.sh",
	} {
		f.must(os.Symlink(target, f.path(link)))
	}
	f.must(os.Link(f.path("AGENTS.md"), f.path("hard")))
	f.env.Owner = false
	for _, name := range []string{
		"AGENTS.md", "agents.MD", "x/../CLAUDE.md", "/workspace/PERSONA.md", "skills/new/SKILL.md", "s\u212aills/x", "skills",
		"alias", "folder/x", "dangling", "docs/voice.md", "library/b/SKILL.md", "run.sh",
	} {
		f.fails("only an owner", "create", name, content("changed"))
	}
	f.fails("only an owner", "undo", "AGENTS.md", nil)
	for _, name := range []string{"docs/AGENTS.md", "skills.md", "library/c", "hard"} {
		f.ok("create", name, content("fine"))
	}
	if got := f.ok("view", "AGENTS.md", nil); got != "1\trules\n" {
		t.Errorf("AGENTS.md: %q", got)
	}
	paths, err := fileeditor.InstructionPaths(f.env.Workspace)
	want := []string{"AGENTS.md", "CLAUDE.md", "PERSONA.md", "skills", "Skills", "docs/voice.md", "library/b", "run.sh"}
	if err != nil || !slices.Equal(paths, want) {
		t.Errorf("InstructionPaths: %q, %v", paths, err)
	}
}

func TestUndoKeepsOtherChanges(t *testing.T) {
	f := setup(t)
	f.ok("create", "f", content("one"))
	f.ok("create", "f", content("two"))
	f.put("f", "by hand")
	f.fails("something else changed", "undo", "f", nil)
	f.holds("f", "by hand")
	f.put("f", "one") // as if a crash had come between the snapshot and the write
	if got := f.ok("undo", "f", nil); !strings.HasPrefix(got, "Removed") {
		t.Errorf("got %q", got)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	f := setup(t)
	for i := range 15 {
		f.ok("create", "f", content(fmt.Sprint(i)))
	}
	for range 10 {
		f.ok("undo", "f", nil)
	}
	f.holds("f", "4")
	f.fails("left to undo", "undo", "f", nil)
	for i := range 5 {
		f.put("big", strings.Repeat("x", 9<<20))
		f.ok("create", "big", content(fmt.Sprint(i)))
	}
	var size int64
	f.must(filepath.Walk(f.undo, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	if size < 27<<20 || size > 32<<20 {
		t.Errorf("the history takes %d bytes", size)
	}
}

func TestConcurrentEditsAreAllKept(t *testing.T) {
	f := setup(t)
	f.put("f", "")
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			if _, err := f.call("insert", "f", add(0, "x")); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	f.holds("f", strings.Repeat("x\n", 16))
}

func TestRandomEditsMatchAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, ending := range []string{"\n", "\r\n"} {
		f := setup(t)
		versions := [][]string{{"<first>"}}
		f.put("f", "<first>"+ending)
		for step := range 60 {
			lines := slices.Clone(versions[len(versions)-1])
			at, a, b := random.IntN(len(lines)), fmt.Sprintf("<a%d>", step), fmt.Sprintf("<é%d>", step)
			switch choice := random.IntN(3); {
			case choice == 0 && len(versions) > 1 || len(versions) > 10:
				f.ok("undo", "f", nil)
				versions = versions[:len(versions)-1]
			case choice == 1:
				f.ok("insert", "f", add(at+1, a+"\n"+b))
				versions = append(versions, slices.Insert(lines, at+1, a, b))
			default:
				end := min(at+2, len(lines))
				f.ok("str_replace", "f", swap(strings.Join(lines[at:end], "\n"), a+"\n"+b))
				versions = append(versions, slices.Replace(lines, at, end, a, b))
			}
			f.holds("f", strings.Join(versions[len(versions)-1], ending)+ending)
		}
	}
}

func TestSpecStaysShort(t *testing.T) {
	spec := fileeditor.New("").Spec
	if size := len(spec.Description) + len(spec.Parameters); size > 650 {
		t.Errorf("%d bytes are sent with every call: %s", size, spec.Parameters)
	}
}
