package importer

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"paws/coordinator/memory"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func homeOf(t *testing.T, product string) string {
	home := t.TempDir()
	must(t, os.CopyFS(home, os.DirFS("testdata/"+product)))
	return home
}

// describe puts a home's plan in lines.
func describe(t *testing.T, home, workspace string) (lines []string) {
	t.Helper()
	plan, err := Read(home, workspace)
	must(t, err)
	lines = []string{"persona " + plan.Persona}
	for _, n := range plan.Notes {
		lines = append(lines, "note "+n.Text)
	}
	for _, s := range plan.Skills {
		for _, f := range s.Files {
			lines = append(lines, fmt.Sprint("file ", s.Name, "/", f.Name, " ", f.Executable, " ", string(f.Content)))
		}
	}
	for _, task := range plan.Tasks {
		lines = append(lines, fmt.Sprintf("%s to %s%s%s: %s%s %s %s", task.Name, strings.Trim(task.Chat.Key(), ":"), task.Account, task.Unmapped, task.When.Cron, task.When.Every, task.When.Timezone, task.When.At))
	}
	for _, o := range plan.Skipped {
		lines = append(lines, "skipped "+o.What+": "+o.Detail)
	}
	return lines
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func only(lines []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

func TestOpenClaw(t *testing.T) {
	expect(t, describe(t, "testdata/openclaw", ""),
		"persona # Identity\n\n- Name: Heron\n\n# Soul\n\nYou are dry and brief.",
		"note User: Lives in Zürich", "note Health: Allergic to peanuts\n  - and to cashews", "note Health: The bot uses <secret-hidden>",
		"note 2026-03-01: Fixed the boiler\nBought a gift",
		"file tides/SKILL.md false", "file tides/scripts/tides.sh true",
		`task "Builds" to slack:C0BUILDS: 0 8 * * 1-5 Asia/Tokyo`, `task "Café" to paws has no bridge for telegram: 5400 seconds`,
		`task "Private" to slack:U0READER: 30 21 * * *`,
		"skipped AGENTS.md", "skipped a secret in MEMORY.md", "skipped skills/tides/credentials.json",
		`skipped task "Old": its time has passed`, `skipped task "Broken"`, "skipped config, credentials")
}

func TestPicoClaw(t *testing.T) {
	expect(t, describe(t, "testdata/picoclaw", ""),
		"persona You are small.", "note Memory: The cat is called Miso.", "note 20260302 2026-03-02: Vet at noon.", "file bins/SKILL.md",
		`task "Bins" to whatsapp:+4915112345678:   2100-01-01T00:00:00Z`, `task "Standup" to slack:C0TEAM/1700000000.000100: 0 9 * * *`,
		`skipped task "Disk": it runs a command`, "skipped config, credentials")
}

func TestOpenClawsDatabaseGoesBeforeItsOldFile(t *testing.T) {
	home := homeOf(t, OpenClaw)
	must(t, os.Mkdir(home+"/state", 0o700))
	db, err := sql.Open("sqlite", home+"/state/openclaw.sqlite")
	must(t, err)
	_, err = db.Exec(`PRAGMA journal_mode = WAL; CREATE TABLE cron_jobs (job_id TEXT, job_json TEXT, sort_order INTEGER); INSERT INTO cron_jobs VALUES ('z',
		'{"id":"z","schedule":{"kind":"at","at":"2100-01-01T09:00"},"payload":{"text":"x"},"delivery":{"channel":"discord","to":"channel:42"}}', 0)`)
	must(t, err)
	const want = `task "z" to discord:42:   2100-01-01T09:00:00Z`
	expect(t, only(describe(t, home, ""), "task"), want) // while it is open
	must(t, db.Close())
	expect(t, only(describe(t, home, ""), "task"), want)
	if files, _ := os.ReadDir(home + "/state"); len(files) != 1 {
		t.Errorf("reading left %v", files)
	}
}

func TestNothingOutsideTheHomeIsRead(t *testing.T) {
	home, outside := homeOf(t, OpenClaw), t.TempDir()
	at := func(name string) string { return filepath.Join(home, "workspace", name) }
	must(t, errors.Join(
		os.WriteFile(outside+"/SKILL.md", []byte("outsider"), 0o600), os.WriteFile(outside+"/SOUL.md", []byte("outsider"), 0o600),
		os.Remove(at("SOUL.md")), os.Symlink(outside+"/SOUL.md", at("SOUL.md")), os.Symlink(outside, at("skills/linked")),
		os.Symlink("../../../openclaw.json", at("skills/tides/notes")), os.RemoveAll(at("memory")), os.Symlink(outside, at("memory")),
		os.Remove(at("USER.md")), syscall.Mkfifo(at("USER.md"), 0o600),
	))
	got := describe(t, home, "")
	if text := strings.Join(got, "\n"); strings.Contains(text, "outsider") || strings.Contains(text, "made-up") {
		t.Errorf("it read too much:\n%s", text)
	}
	for _, name := range []string{"SOUL.md", "skills/linked", "skills/tides/notes", "memory", "USER.md"} {
		expect(t, only(got, "skipped "+name+":"), "skipped")
	}
	must(t, os.WriteFile(home+"/openclaw.json", fmt.Appendf(nil, `{agents: {defaults: {workspace: %q}}}`, outside), 0o600))
	if _, err := Read(home, ""); err == nil || !strings.Contains(err.Error(), "--workspace") {
		t.Errorf("a workspace outside: %v", err)
	}
	expect(t, only(describe(t, home, outside), "persona"), "persona outsider")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	home := homeOf(t, PicoClaw)
	for text, want := range map[string]string{
		"\ufeff# A\r\n- é\r\n": "note A: é", "\xff\xfe-\x00 \x00\xe9\x00": "note é", "- caf\xe9": "skipped USER.md: it is not UTF-8",
		"--- \na: b\n--- \n-\u00a0spaced":     "note spaced",
		"- key sk-" + strings.Repeat("a", 30): "note key <secret-hidden>", "```\n# no heading\n\n- x\n```": "note ```\n# no heading\n\n- x\n```",
	} {
		must(t, os.WriteFile(home+"/workspace/USER.md", []byte(text), 0o600))
		expect(t, only(describe(t, home, ""), want), want)
	}
	must(t, os.WriteFile(home+"/workspace/cron/jobs.json", []byte("{\"jobs\": [\n{]}"), 0o600))
	expect(t, only(describe(t, home, ""), "skipped the tasks"), "skipped the tasks in cron/jobs.json: line 2")
}

func TestALongTextIsSplitWithoutLoss(t *testing.T) {
	for _, text := range []string{strings.Repeat("wört ", 999), strings.Repeat("字", 2500), strings.Repeat("a line\n", 400)} {
		var r reader
		r.addNotes("f", "day", text, true)
		var joined string
		for _, n := range r.Notes {
			if joined += strings.TrimPrefix(n.Text, "day: "); utf8.RuneCountInString(n.Text) > memory.MaxLength {
				t.Errorf("a note has %d characters", utf8.RuneCountInString(n.Text))
			}
		}
		if strings.Join(strings.Fields(joined), "") != strings.Join(strings.Fields(text), "") {
			t.Errorf("text was lost from %.20q", text)
		}
	}
}

func TestTargetsAreNotGuessed(t *testing.T) {
	for target, want := range map[string]string{
		`"slack","to":"#general"`: "", `"slack","to":"general"`: "", `"discord","to":"#news"`: "", `"last","to":"C1"`: "", `"slack","to":"C1","mode":"none"`: "",
		`"discord","to":"user:80351110224678912"`: "discord:80351110224678912", `"whatsapp","to":"120363@g.us"`: "whatsapp:120363@g.us",
		`"slack","to":"channel:C1","threadId":"17.5"`: "slack:C1/17.5", `"whatsapp","to":"+4915112345678"`: "whatsapp:+4915112345678",
	} {
		var j job
		var task Task
		must(t, json.Unmarshal([]byte(`{"delivery":{"channel":`+target+`}}`), &j))
		if task.aim(j); strings.Trim(task.Chat.Key(), ":")+task.Account != want || (want == "") != (task.Unmapped != "") {
			t.Errorf("%s gave %+v", target, task)
		}
	}
}
