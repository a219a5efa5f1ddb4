package gemini

import (
	"cmp"
	"encoding/json"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

type chunk struct {
	ID         string `json:"responseId"`
	Model      string `json:"modelVersion"`
	Candidates []struct {
		Content content `json:"content"`
		Finish  string  `json:"finishReason"`
	} `json:"candidates"`
	Feedback struct {
		Blocked string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage json.RawMessage `json:"usageMetadata"`
	Error json.RawMessage `json:"error"`
}

// answer gathers the chunks of one call. It is a wire.Decoder.
type answer struct {
	wire.Answer
	usage  json.RawMessage // the newest snapshot
	finish string
}

// Event implements wire.Decoder. The stream has no last event, and usage may follow the finish reason.
func (a *answer) Event(_ string, data []byte) (last bool, err error) {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return false, wire.Malformed(err.Error())
	}
	a.ID, a.Model = cmp.Or(c.ID, a.ID), cmp.Or(c.Model, a.Model)
	if wire.Present(c.Usage) {
		a.usage = c.Usage
	}
	switch {
	case wire.Present(c.Error):
		return false, wire.ClassifyEvent(data)
	case c.Feedback.Blocked != "":
		a.finish = "SAFETY"
		return false, wire.Filtered(c.Feedback.Blocked)
	case len(c.Candidates) == 0:
		return false, nil
	}
	first := &c.Candidates[0] // no more are asked for
	a.finish = cmp.Or(first.Finish, a.finish)
	for i := range first.Content.Parts {
		if err := a.add(&first.Content.Parts[i]); err != nil {
			return false, err
		}
	}
	return false, nil
}

// Whole implements wire.Decoder. A server that ignores alt=sse sends its chunks as a list.
func (a *answer) Whole(data []byte) error {
	var chunks []json.RawMessage
	if json.Unmarshal(data, &chunks) != nil {
		chunks = []json.RawMessage{data}
	}
	for _, c := range chunks {
		if _, err := a.Event("", c); err != nil {
			return err
		}
	}
	return nil
}

func (a *answer) add(p *part) error {
	text := *cmp.Or(p.Text, new(""))
	switch {
	case p.Call != nil:
		call := llm.ToolCall{ID: p.Call.ID, Name: p.Call.Name}
		if wire.Present(p.Call.Args) {
			call.Arguments = strings.ToValidUTF8(string(p.Call.Args), "\uFFFD")
		}
		return a.AddCall(call, wire.JSON(extra{Signature: p.Signature, ID: p.Call.ID}))
	case p.Signature != "" && (p.Thought || text == ""):
		return a.AddOpaque(wire.JSON(extra{Signature: p.Signature, Thought: text}))
	case p.Thought:
		return nil
	}
	err := a.Write(text)
	if p.Signature != "" {
		a.EndText(wire.JSON(extra{Signature: p.Signature}))
	}
	return cmp.Or(err, a.Grow(len(p.Signature)))
}

func (a *answer) result(owner wire.Owner, err error) (llm.Response, error) {
	usage := normalise(a.usage)
	if a.finish == "" { // even the prompt's count changes until the end
		usage = llm.Usage{Raw: usage.Raw}
	}
	return a.Response(owner, usage, a.finish == "MAX_TOKENS", cmp.Or(err, a.checkEnd()))
}

func (a *answer) checkEnd() error {
	switch a.finish {
	case "STOP", "MAX_TOKENS":
		return nil
	case "":
		return wire.Cut("the stream closed without a finish reason")
	case "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "LANGUAGE":
		return wire.Filtered(a.finish)
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL":
		return wire.BadCall(a.finish)
	default:
		return wire.Cut("finish reason " + a.finish)
	}
}

func normalise(raw json.RawMessage) llm.Usage {
	var u struct {
		Prompt     wire.Count `json:"promptTokenCount"`
		ToolPrompt wire.Count `json:"toolUsePromptTokenCount"`
		Cached     wire.Count `json:"cachedContentTokenCount"`
		Candidates wire.Count `json:"candidatesTokenCount"`
		Thoughts   wire.Count `json:"thoughtsTokenCount"`
		Total      wire.Count `json:"totalTokenCount"`
	}
	_ = json.Unmarshal(raw, &u) // a field of another type stays unreported
	usage := llm.Usage{
		Input: wire.Sum(u.Prompt.N, u.ToolPrompt.N), CacheRead: u.Cached.N,
		Output: wire.Sum(u.Candidates.N, u.Thoughts.N), Reasoning: u.Thoughts.N, Raw: raw,
	}
	// Gemini leaves out zeros, so the total says whether no output means none.
	if usage.Output == nil && usage.Input != nil && u.Total.N != nil && *u.Total.N >= *usage.Input {
		usage.Output = new(*u.Total.N - *usage.Input)
	}
	return usage
}
