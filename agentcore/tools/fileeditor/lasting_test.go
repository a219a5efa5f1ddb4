package fileeditor_test

import (
	"testing"

	"paws/agentcore"
	"paws/agentcore/tools/fileeditor"
	"paws/llm"
)

func TestWritingInstructionsAmongOthersWordsNeedsApproval(t *testing.T) {
	for _, c := range []struct {
		command, path string
		group, asks   bool
	}{
		{"create", "AGENTS.md", true, true},
		{"create", "/workspace/Skills/tea/SKILL.md", true, true},
		{"create", "notes/../persona.md", true, true},
		{"create", "notes.md", true, false},
		{"view", "AGENTS.md", true, false},
		{"create", "AGENTS.md", false, false},
	} {
		agent := &agentcore.Agent{Tools: []agentcore.Tool{fileeditor.New(t.TempDir())}, Policy: agentcore.Policy{AllAssessed: c.group}}
		var d agentcore.Draft
		d.Add(agentcore.Message{Text: "go"}, agentcore.Reply{Calls: []llm.ToolCall{
			{ID: "1", Name: "file_editor", Arguments: `{"command":"` + c.command + `","path":"` + c.path + `"}`},
		}})
		agent.Resume(t.Context(), &d, agentcore.Env{Owner: true})
		if asks := d.Status == agentcore.StatusWaiting; asks != c.asks {
			t.Errorf("%+v: asks is %t", c, asks)
		}
	}
}
