package responses

import (
	"cmp"
	"encoding/json"

	"paws/llm"
	"paws/llm/wire"
)

type (
	event struct {
		Type     string          `json:"type"`
		Delta    json.RawMessage `json:"delta"`
		Item     json.RawMessage `json:"item"`
		Response *response       `json:"response"`
		Error    json.RawMessage `json:"error"`
	}
	response struct {
		ID         string            `json:"id"`
		Model      string            `json:"model"`
		Status     string            `json:"status"`
		Output     []json.RawMessage `json:"output"`
		Usage      json.RawMessage   `json:"usage"`
		Error      json.RawMessage   `json:"error"`
		Incomplete struct {
			Reason string `json:"reason"`
		} `json:"incomplete_details"`
	}
	outputItem struct {
		callItem
		Content   []struct{ Text, Refusal string } `json:"content"`
		Encrypted string                           `json:"encrypted_content"`
	}
)

// answer gathers the events of one call. It is a wire.Decoder.
type answer struct {
	wire.Answer
	login llm.Login // nil with an API key

	usage     json.RawMessage
	streaming bool // the current item's text has arrived as deltas
	items     int  // that have finished
	unclosed  int  // calls that have begun and not finished

	done, truncated bool
}

// Event implements wire.Decoder.
func (a *answer) Event(name string, data []byte) (last bool, err error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	var e event
	if err := json.Unmarshal(data, &e); err != nil {
		return false, wire.Malformed(err.Error())
	}
	if e.Response != nil {
		a.ID, a.Model = cmp.Or(e.Response.ID, a.ID), cmp.Or(e.Response.Model, a.Model)
	}
	switch kind := cmp.Or(e.Type, name); kind {
	case "response.output_text.delta", "response.refusal.delta":
		var delta string
		if err := json.Unmarshal(e.Delta, &delta); err != nil {
			return false, wire.Malformed(err.Error())
		}
		return false, a.write(delta)
	case "response.output_item.added":
		var item struct{ Type string }
		if json.Unmarshal(e.Item, &item) == nil && item.Type == "function_call" {
			a.unclosed++
		}
	case "response.output_item.done":
		return false, a.addItem(e.Item)
	case "response.completed", "response.done", "response.incomplete", "response.failed":
		if e.Response == nil {
			return false, wire.Malformed("the last event has no response")
		}
		e.Response.Status = cmp.Or(e.Response.Status, kind[len("response."):])
		return true, a.end(e.Response)
	case "codex.rate_limits":
		if a.login != nil {
			a.login.Observe(limitHeader(data))
		}
	default:
		if kind == "error" || wire.Present(e.Error) {
			return false, a.classify(data)
		}
	}
	return false, nil
}

// Whole implements wire.Decoder.
func (a *answer) Whole(data []byte) error {
	var r response
	if err := json.Unmarshal(data, &r); err != nil {
		return wire.Malformed(err.Error())
	}
	a.ID, a.Model = r.ID, r.Model
	return a.end(&r)
}

func (a *answer) classify(data []byte) error {
	failure := wire.ClassifyEvent(data)
	if a.login != nil {
		explainPlan(failure, data)
	}
	return failure
}

// write sets a blank line between one message and the next.
func (a *answer) write(delta string) error {
	if delta == "" {
		return nil
	}
	if !a.streaming && a.Written() > 0 {
		delta = "\n\n" + delta
	}
	a.streaming = true
	return a.Write(delta)
}

func (a *answer) addItem(data json.RawMessage) error {
	var item outputItem
	if err := json.Unmarshal(data, &item); err != nil {
		return wire.Malformed(err.Error())
	}
	a.items++
	switch item.Type {
	case "reasoning":
		if item.Encrypted != "" { // without it the server would look for a stored copy
			return a.AddOpaque(data)
		}
	case "function_call":
		a.unclosed--
		return a.AddCall(llm.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments}, wire.JSON(item.label))
	case "message":
		if !a.streaming {
			for _, part := range item.Content {
				if err := a.write(part.Text + part.Refusal); err != nil {
					return err
				}
			}
		}
		a.streaming = false
		a.EndText(wire.JSON(item.label))
		return a.Grow(len(item.ID) + len(item.Phase) + len(item.Namespace))
	}
	return nil
}

func (a *answer) end(r *response) error {
	a.usage, a.done = r.Usage, true
	switch {
	case wire.Present(r.Error):
		return a.classify(r.Error)
	case r.Incomplete.Reason == "content_filter":
		return wire.Filtered("")
	case r.Status == "incomplete" && r.Incomplete.Reason == "max_output_tokens":
		a.truncated = true
	case r.Status != "completed" && r.Status != "done":
		return wire.Cut("status " + r.Status + " " + r.Incomplete.Reason)
	}
	// The list at the end may be empty, so it only supplies what the stream has not.
	for _, item := range r.Output[min(a.items, len(r.Output)):] {
		if err := a.addItem(item); err != nil {
			return err
		}
	}
	if a.unclosed > 0 && !a.truncated {
		return wire.Cut("the answer ended inside a tool call")
	}
	return nil
}

func (a *answer) result(owner wire.Owner, err error) (llm.Response, error) {
	if err == nil && !a.done {
		err = wire.Cut("the stream closed before its last event")
	}
	return a.Response(owner, normalise(a.usage), a.truncated, err)
}

func normalise(raw json.RawMessage) llm.Usage {
	if !wire.Present(raw) {
		return llm.Usage{}
	}
	var u struct {
		wire.Bill
		Input        wire.Count `json:"input_tokens"`
		Output       wire.Count `json:"output_tokens"`
		InputDetails struct {
			Cached  wire.Count `json:"cached_tokens"`
			Written wire.Count `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
		OutputDetails struct {
			Reasoning wire.Count `json:"reasoning_tokens"`
		} `json:"output_tokens_details"`
	}
	_ = json.Unmarshal(raw, &u) // a field of another type stays unreported
	return llm.Usage{
		Input: u.Input.N, CacheRead: u.InputDetails.Cached.N, CacheWrite: u.InputDetails.Written.N,
		Output: u.Output.N, Reasoning: u.OutputDetails.Reasoning.N, Costs: u.Costs(), Raw: raw,
	}
}
