package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paws/internal/fake/fakeslack"
)

func (in *installation) addHomeOf(product string) {
	in.must(os.CopyFS(filepath.Join(in.home, "."+product), os.DirFS("../cmd/paws/importer/testdata/"+product)))
}

func TestImportFromOpenClaw(t *testing.T) {
	t.Parallel()
	const reader = "U0READER"
	paws := install(t)
	paws.useModel(obeys)
	chat := paws.useSlack()
	paws.addOwner("slack:" + reader)
	paws.set("timezone", "Europe/Berlin")
	paws.addHomeOf("openclaw")
	paws.secret("made-up-bot-token")
	paws.secret("made-up-skill-key")
	paws.declines("--owner", "import")
	paws.declines("not among the config's owners", "import", "--owner", "slack:U0OTHER")
	paws.must(os.RemoveAll(paws.dataDir))
	command := []string{"import", "--owner", "slack:" + reader}
	paws.prints(append(command, "--dry-run"), "would add     persona", `would add     task "Builds"`, "nothing has changed")
	if _, err := os.Stat(paws.dataDir); err == nil {
		t.Error("a dry run made the data folder")
	}

	paws.serve()
	chat.ask(slackOwner, "hello", "given")
	paws.prints(append(command, "--dry-run"), "would add     MEMORY.md")
	paws.prints(command, "added         MEMORY.md: private notes: 2", "added         skill tides", "(Asia/Tokyo), in slack:C0BUILDS",
		"in terminal:main because paws has no bridge for telegram", "have them write to paws", "skipped       AGENTS.md")
	chat.ask(reader, "!memory", "peanuts")
	if other := chat.ask(slackOwner, "any peanuts?", "dry and brief"); strings.Contains(other, "cashews") || strings.Contains(other, "Zürich") || !strings.Contains(other, "tides") {
		t.Errorf("another owner should get the persona and the skill, and no note:\n%s", other)
	}

	paws.write(filepath.Join(paws.dataDir, "PERSONA.md"), "Edited.")
	again := paws.prints(command, "PERSONA.md differs", "already there skill tides", "already there MEMORY.md", "in slack:"+fakeslack.DirectChat(reader))
	tasks := paws.tasks()
	if strings.Count(again, "  added") != 1 || len(tasks) != 3 || paws.read(filepath.Join(paws.dataDir, "PERSONA.md")) != "Edited." {
		t.Errorf("the tasks are %+v after\n%s", tasks, again)
	}
	for i, task := range tasks {
		if paws.output("", "tasks", "resume", string(rune('1'+i))); task.State != "paused" {
			t.Errorf("it arrived as %+v", task)
		}
	}
	tasks = paws.tasks()
	if tasks[0].Next.UTC().Hour() != 23 || tasks[1].Next.Sub(time.UnixMilli(1767225600000))%(90*time.Minute) != 0 || tasks[2].Next.UTC().Format("15:04") != "21:30" {
		t.Errorf("the tasks lost their zone or their phase: %+v", tasks)
	}
}

func TestImportFromPicoClaw(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(obeys)
	paws.declines("found no home", "import")
	paws.addHomeOf("picoclaw")
	paws.addHomeOf("openclaw")
	paws.declines("found both", "import")
	paws.write(filepath.Join(paws.home, ".picoclaw/workspace/memory/202501/20250101.md"), manyLogEntries())
	paws.prints([]string{"import", "picoclaw"}, "for terminal:", "add that bridge", "an import fills at most 400")
	paws.chatHolds("what is the cat called?", "Miso", "You are small.")
}

func manyLogEntries() string {
	var log strings.Builder
	for minute := range 450 {
		log.WriteString("\n## " + time.Unix(int64(minute)*60, 0).UTC().Format("15:04") + "\nNothing new.\n")
	}
	return log.String()
}
