package chat

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

// callDelta is a piece of a tool call.
type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// arguments is JSON text, which some servers send as an object instead of in a string.
type arguments string

// UnmarshalJSON implements json.Unmarshaler.
func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = arguments(data)
	return nil
}

// calls are the tool calls of one answer, in the order in which they began.
type calls []*partialCall

type partialCall struct {
	index     *int
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage
}

// add files a piece under its call, and returns its size.
func (cs *calls) add(d *callDelta) int {
	call := cs.continuedBy(d)
	if call == nil {
		call = &partialCall{index: d.Index}
		*cs = append(*cs, call)
	}
	call.id, call.name = cmp.Or(call.id, d.ID), cmp.Or(call.name, d.Function.Name)
	call.arguments.WriteString(string(d.Function.Arguments))
	if wire.Present(d.Extra) {
		call.extra = d.Extra
	}
	return len(d.ID) + len(d.Function.Name) + len(d.Function.Arguments) + len(d.Extra)
}

// continuedBy returns the call that d belongs to, or nil if it starts one. Some servers
// omit the index or give all calls the same, so a name with a new id starts a call too.
func (cs *calls) continuedBy(d *callDelta) *partialCall {
	for _, call := range slices.Backward(*cs) {
		if d.Index != nil && (call.index == nil || *call.index != *d.Index) {
			continue
		}
		if d.Function.Name == "" || call.name == "" {
			return call
		}
		if d.ID != "" && d.ID != call.id || d.Function.Name != call.name || d.ID == "" && d.Index == nil {
			return nil
		}
		return call
	}
	return nil
}

// complete reports whether each call's arguments are whole.
func (cs *calls) complete() bool {
	return !slices.ContainsFunc(*cs, func(call *partialCall) bool { return !wire.IsObject(call.arguments.String()) })
}

// finish returns the calls, and by id whatever the server attached to them.
func (cs *calls) finish() (finished []llm.ToolCall, extras map[string]json.RawMessage, err error) {
	for _, call := range *cs {
		if finished, err = wire.AppendCall(finished, llm.ToolCall{ID: call.id, Name: call.name, Arguments: call.arguments.String()}); err != nil {
			return nil, nil, err
		}
		if call.extra != nil {
			if extras == nil {
				extras = map[string]json.RawMessage{}
			}
			extras[finished[len(finished)-1].ID] = call.extra
		}
	}
	return finished, extras, nil
}
