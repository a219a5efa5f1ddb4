// Package texttools gives tools to a model that has no tool calling of its own.
//
// Tools are described in the system text, calls are read from tags in the answer, and results
// return as a user's words. The tags never reach OnText or the message's text. Whatever follows
// the calls, such as a result that the model has made up, is dropped.
package texttools

import (
	"context"
	"encoding/json"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

const (
	callTag   = "<tool_call"
	resultTag = "<tool_result"
)

const instructions = `To use a tool, end your message with:
<tool_call>{"name": "TOOL", "arguments": {"ARGUMENT": "VALUE"}}</tool_call>
Write it as valid JSON, with no code fence. Several calls may follow one another. Then stop: each result comes back in <tool_result> tags, which you never write. To answer without a tool, write no tag.
The tools:`

// Client wraps a client, which it never sends a tool.
type Client struct{ Inner llm.Client }

// Complete implements llm.Client.
func (c Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	tools := request.Tools
	request.Tools, request.Messages = nil, asText(request.Messages)
	if len(tools) == 0 {
		return c.Inner.Complete(ctx, request)
	}
	lines := []string{instructions}
	for _, tool := range tools {
		lines = append(lines, "- "+tool.Name+": "+tool.Description+" Arguments: "+string(wire.Schema(&tool)))
	}
	request.System = strings.TrimSpace(request.System + "\n\n" + strings.Join(lines, "\n"))
	prose := prose{onText: request.OnText}
	request.OnText = prose.write
	response, err := c.Inner.Complete(ctx, request)
	if err != nil {
		return response, err
	}
	whole := response.Message.Text
	response.Message = llm.Message{Role: llm.Assistant, Text: prose.finish(response.Truncated)}
	if !response.Truncated {
		if response.Message.Calls, err = parseCalls(whole); err != nil {
			response.Message = llm.Message{}
		}
	}
	return response, err
}

func asText(messages []llm.Message) []llm.Message {
	out := make([]llm.Message, len(messages))
	names := map[string]string{}
	for i, m := range messages {
		out[i] = llm.Message{Role: m.Role, Text: m.Text, Images: m.Images}
		lines := []string{m.Text}
		for _, call := range m.Calls {
			names[call.ID] = string(wire.JSON(call.Name))
			lines = append(lines, callTag+`>{"name": `+names[call.ID]+`, "arguments": `+wire.Arguments(&call)+"}</tool_call>")
		}
		if len(m.Calls) > 0 {
			out[i].Text = strings.TrimSpace(strings.Join(lines, "\n"))
		}
		if m.Role == llm.ToolResult { // a result cannot close its own tag and go on as the user
			text := strings.ReplaceAll(wire.ResultText(&m), "</tool_result", "&lt;/tool_result")
			out[i].Role, out[i].Text = llm.User, resultTag+" name="+names[m.CallID]+">\n"+text+"\n</tool_result>"
		}
	}
	return out
}

// parseCalls reads each call as JSON, so that a tag inside an argument is only text.
func parseCalls(text string) (calls []llm.ToolCall, err error) {
	for {
		before, rest, found := strings.Cut(text, callTag)
		if !found || strings.Contains(before, resultTag) {
			return calls, nil
		}
		if len(calls) == wire.MaxCalls {
			return nil, wire.TooLong()
		}
		var call struct {
			Name                  string
			Arguments, Parameters json.RawMessage
		}
		rest = strings.TrimPrefix(strings.TrimLeft(rest, "> \t\r\n`"), "json")
		decoder := json.NewDecoder(strings.NewReader(rest))
		if err := decoder.Decode(&call); err != nil {
			return nil, wire.BadCall("the text after the tag is no JSON object")
		}
		if call.Arguments == nil { // the name that Llama models have learnt
			call.Arguments = call.Parameters
		}
		arguments := ""
		if json.Unmarshal(call.Arguments, &arguments) != nil { // some models quote the object
			arguments = string(call.Arguments)
		}
		if calls, err = wire.AppendCall(calls, llm.ToolCall{Name: call.Name, Arguments: arguments}); err != nil {
			return nil, err
		}
		text = rest[decoder.InputOffset():]
	}
}

// prose gathers the text before the first tag, wherever the pieces are split.
type prose struct {
	onText func(string)
	text   strings.Builder
	held   string // what may be the start of a tag
	ended  bool
}

// openings are the ways in which the markup may begin. Models fence it although told not to.
func openings() [5]string {
	return [...]string{callTag, resultTag, "```\n" + callTag, "```xml\n" + callTag, "```json\n" + callTag}
}

func (p *prose) write(piece string) {
	if p.ended {
		return
	}
	text := p.held + piece
	end := 0
scan:
	for ; end < len(text); end++ {
		if text[end] != '<' && text[end] != '`' {
			continue
		}
		for _, opening := range openings() {
			if p.ended = strings.HasPrefix(text[end:], opening); p.ended || strings.HasPrefix(opening, text[end:]) {
				break scan
			}
		}
	}
	p.held = text[end:]
	p.show(text[:end])
}

func (p *prose) show(piece string) {
	if p.text.WriteString(piece); piece != "" && p.onText != nil {
		p.onText(piece)
	}
}

func (p *prose) finish(truncated bool) string {
	if !p.ended && !truncated {
		p.show(p.held)
	}
	return p.text.String()
}
