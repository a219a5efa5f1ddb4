package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"paws/agentcore"
	"paws/coordinator"
	"paws/llm"
)

// eventID is an event's place: the sequence number of the log's event that it comes
// from, and its index among those that come from that one.
type eventID struct{ seq, index int64 }

func (id eventID) String() string { return fmt.Sprintf("%d-%d", id.seq, id.index) }

func (id eventID) compare(other eventID) int {
	return cmp.Or(cmp.Compare(id.seq, other.seq), cmp.Compare(id.index, other.index))
}

func parseEventID(text string) (id eventID, ok bool) {
	_, err := fmt.Sscanf(text, "%d-%d", &id.seq, &id.index)
	return id, err == nil && id.seq > 0 && id.String() == text
}

// event is any of OpenHands' events. Its kind says which fields it has.
type event struct {
	place eventID
	time  time.Time

	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Timestamp string `json:"timestamp"`
	Source    string `json:"source"`

	Message     *llmMessage  `json:"llm_message,omitempty"`
	Context     []content    `json:"extended_content,omitempty"`
	ResponseID  string       `json:"llm_response_id,omitempty"`
	Thought     []content    `json:"thought,omitzero"`
	Action      object       `json:"action,omitempty"`
	Call        *toolCall    `json:"tool_call,omitempty"`
	Risk        string       `json:"security_risk,omitempty"`
	CallID      string       `json:"tool_call_id,omitempty"`
	Tool        string       `json:"tool_name,omitempty"`
	ActionID    string       `json:"action_id,omitempty"`
	Observation *observation `json:"observation,omitempty"`
	Rejection   string       `json:"rejection_reason,omitempty"`
	Error       string       `json:"error,omitempty"`
	Code        string       `json:"code,omitempty"`
	Detail      string       `json:"detail,omitempty"`
	Delta       string       `json:"content,omitempty"`
	Key         string       `json:"key,omitempty"`
	Value       any          `json:"value,omitempty"`
}

type object map[string]json.RawMessage

type content struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type llmMessage struct {
	Role    string    `json:"role"`
	Content []content `json:"content"`
}

type toolCall struct {
	llm.ToolCall
	Origin string `json:"origin"`
}

type observation struct {
	Kind    string          `json:"kind"`
	Content []content       `json:"content"`
	IsError bool            `json:"is_error"`
	Command json.RawMessage `json:"command,omitempty"`
	Tool    string          `json:"tool_name,omitempty"`
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func text(s string) []content {
	if s == "" {
		return []content{}
	}
	return []content{{"text", s}}
}

func said(words string) event {
	return event{Kind: "MessageEvent", Source: "agent", Message: &llmMessage{"assistant", text(words)}}
}

// translator turns a log's events into OpenHands'. It must be given a turn from its start.
type translator struct {
	open    []event // the actions that have no result yet
	refused *agentcore.Decided
	stepped bool // since the last message, or the last resumption
}

func (t *translator) translate(e agentcore.Event) []event {
	events := t.eventsOf(e)
	for i := range events {
		events[i].place, events[i].time = eventID{e.Seq, int64(i)}, e.Time
		events[i].ID, events[i].Timestamp = events[i].place.String(), timestamp(e.Time)
	}
	if reply, ok := e.Body.(agentcore.Reply); ok && len(reply.Calls) > 0 {
		t.open, t.refused = slices.Clone(events), nil
	}
	return events
}

func (t *translator) eventsOf(e agentcore.Event) []event {
	switch body := e.Body.(type) {
	case agentcore.Message:
		t.stepped = false
		context, words := coordinator.SplitPrompt(body.Text)
		return []event{{Kind: "MessageEvent", Source: "user", Message: &llmMessage{"user", text(words)}, Context: text(context)}}
	case agentcore.Reply:
		t.stepped = true
		return replied(e.Seq, body)
	case agentcore.Result:
		t.stepped = true
		return t.closed(body)
	case agentcore.Decided:
		if !body.Approved {
			t.refused = &body
		}
	case agentcore.Resumed:
		t.stepped = false
	case agentcore.Paused:
		if t.stepped { // otherwise a message was only stored
			return []event{{Kind: "PauseEvent", Source: "user"}}
		}
	case agentcore.Condensed:
		return []event{{Kind: "Condensation", Source: "environment", ResponseID: fmt.Sprint(e.Seq)}}
	case agentcore.Ended:
		switch body.Ending {
		case agentcore.Failed:
			return []event{{Kind: "ConversationErrorEvent", Source: "environment", Code: "RunFailed", Detail: cmp.Or(body.Reason, "The run has failed.")}}
		case agentcore.Stopped:
			return []event{{Kind: "InterruptEvent", Source: "user"}}
		}
	}
	return nil
}

func replied(seq int64, reply agentcore.Reply) (events []event) {
	if len(reply.Calls) == 0 && reply.Text != "" {
		return []event{said(reply.Text)}
	}
	thought := reply.Text
	for _, call := range reply.Calls {
		events = append(events, event{
			Kind: "ActionEvent", Source: "agent", ResponseID: fmt.Sprint(seq), Thought: text(thought), Risk: "UNKNOWN",
			Action: actionOf(call), Call: &toolCall{call, "completion"}, CallID: call.ID, Tool: call.Name,
		})
		thought = "" // only a batch's first action has it
	}
	return events
}

// upstreamTool names the tools that OpenHands has too, with the arguments of its action.
// Any other is shown as one of MCP, whose action holds whatever it is given.
func upstreamTool(name string) (kind string, arguments []string) {
	switch name {
	case "terminal":
		return "Terminal", []string{"command", "is_input", "timeout", "reset"}
	case "file_editor":
		return "FileEditor", []string{"command", "path", "file_text", "old_str", "new_str", "insert_line", "view_range"}
	case "finish":
		return "Finish", []string{"message"}
	case "think":
		return "Think", []string{"thought"}
	}
	return "MCPTool", nil
}

// actionOf returns nil if the model did not write an object.
func actionOf(call llm.ToolCall) object {
	var written object
	if json.Unmarshal([]byte(call.Arguments), &written) != nil || written == nil {
		return nil
	}
	kind, arguments := upstreamTool(call.Name)
	action := object{"kind": json.RawMessage(`"` + kind + `Action"`)}
	if arguments == nil {
		action["data"] = json.RawMessage(call.Arguments)
	}
	for _, name := range arguments {
		if value, ok := written[name]; ok {
			action[name] = value
		}
	}
	return action
}

// closed pairs a result with its action. Results come in the order of their calls.
func (t *translator) closed(result agentcore.Result) []event {
	if len(t.open) == 0 {
		return nil
	}
	action := t.open[0]
	t.open = t.open[1:]
	e := event{Source: "environment", CallID: action.CallID, Tool: action.Tool, ActionID: action.ID}
	switch kind, arguments := upstreamTool(action.Tool); {
	case t.refused != nil:
		e.Kind, e.Rejection = "UserRejectObservation", cmp.Or(t.refused.Reason, result.Output.Text)
	case result.IsError:
		e.Kind, e.Source, e.Error, e.ActionID = "AgentErrorEvent", "agent", cmp.Or(result.Output.Text, "The tool has failed."), ""
	default:
		e.Kind, e.Observation = "ObservationEvent", &observation{Kind: kind + "Observation", Content: text(result.Output.Text), Command: action.Action["command"]}
		if arguments == nil {
			e.Observation.Tool = action.Tool
		} else if kind == "Terminal" && e.Observation.Command == nil {
			e.Observation.Command = json.RawMessage("null")
		}
	}
	if result.Output.Say != "" {
		return []event{e, said(result.Output.Say)}
	}
	return []event{e}
}
