package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestSkills(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model, chat := paws.useModel(callsAsTold), paws.useSlack()
	paws.serve()
	chat.ask(slackOwner, "!skills", "There are no skills")
	chat.ask(slackOwner, "hello", "heard: ")

	paws.write(filepath.Join(paws.dataDir, "skills/tea/SKILL.md"), "---\nname: tea\ndescription: Use when: brewing\ntriggers: [kettle]\n---\nWARM THE POT")
	paws.write(filepath.Join(paws.dataDir, "skills/torn/SKILL.md"), "---\nname: torn\n")
	paws.write(filepath.Join(chat.workspace(), "skills/toast/SKILL.md"), "---\ndescription: Bread\n---\nBUTTER IT")
	chat.ask(slackOwner, "!skills", "is not closed")
	chat.ask(slackOwner, "put the Kettle on", "WARM THE POT")
	if again := chat.ask(slackOwner, "kettle again", "kettle again"); strings.Contains(again, "WARM") {
		t.Error("a skill was loaded twice")
	}
	chat.ask(slackOwner, `call use_tool {"name":"skill","arguments":{"skill":"toast"}}`, "BUTTER IT")

	requests := model.Requests()
	if body := string(requests[0].Body); strings.Contains(strings.ToLower(body), "a skill") || strings.Contains(body, "Skills.") {
		t.Errorf("with no skills the prompt is %s", body)
	}
	if system := requests[1].System; !strings.Contains(system, "\n- tea: Use when: brewing\n- toast: Bread") || system != requests[len(requests)-1].System {
		t.Errorf("the system text is %s", system)
	}
}

func TestSharedSkillsRunInTheSandbox(t *testing.T) {
	_, chat, _ := withShell(t, map[string]string{"brew": "sh /skills/tea/brew.sh; touch /skills/tea/new"}, func(paws *installation) {
		paws.write(filepath.Join(paws.dataDir, "skills/tea/brew.sh"), "echo STEEPED")
	})
	if result := chat.ask(slackOwner, "brew", "result: "); !strings.Contains(result, "STEEPED") || !strings.Contains(result, "Read-only") {
		t.Error(result)
	}
}
