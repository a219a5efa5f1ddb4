package wire

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"strings"

	"paws/llm"
)

// shortID is the length of the one form of call id that every provider takes: letters and digits.
const shortID = 9

// IDRule says which call ids a provider takes.
type IDRule int

// The rules, from lax to strict.
const (
	AnyID  IDRule = iota // up to 40 bytes
	WordID               // up to 64 letters, digits, dashes and underscores, and unique in the conversation
	NineID               // nine letters and digits, and unique in the conversation
)

func (r IDRule) takes(id string) bool {
	if r == AnyID {
		return len(id) <= 40
	}
	odd := strings.ContainsFunc(id, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && (r == NineID || c != '_' && c != '-')
	})
	return !odd && (len(id) == shortID || r == WordID && id != "" && len(id) <= 64)
}

// IDs renames the calls of one request, in order, to suit a provider. A name depends only
// on what came before it, so a growing conversation keeps its cached prefix.
type IDs struct {
	Rule    IDRule
	uses    map[string]int
	renamed map[string]string
}

// Call returns the id to send for a call.
func (ids *IDs) Call(id string) string {
	earlier := 0
	if ids.Rule != AnyID {
		if ids.uses == nil {
			ids.uses = map[string]int{}
		}
		earlier = ids.uses[id]
		ids.uses[id]++
	}
	if earlier == 0 && ids.Rule.takes(id) {
		return id
	}
	if ids.renamed == nil {
		ids.renamed = map[string]string{}
	}
	sum := sha256.Sum256(JSON([]any{id, earlier}))
	ids.renamed[id] = base32.StdEncoding.EncodeToString(sum[:10])[:shortID]
	return ids.renamed[id]
}

// Keep is Call for a call that is sent with the id that it has.
func (ids *IDs) Keep(id string) { delete(ids.renamed, id) }

// Result returns the id to send for the result of the latest call with this id.
func (ids *IDs) Result(id string) string {
	if name, ok := ids.renamed[id]; ok {
		return name
	}
	return id
}

// IsObject reports whether a call's arguments are a JSON object.
func IsObject(arguments string) bool {
	return strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments))
}

// Arguments returns a past call's arguments as an object. Servers parse them, so one
// broken call would otherwise fail every later request.
func Arguments(call *llm.ToolCall) string {
	if IsObject(call.Arguments) {
		return call.Arguments
	}
	return "{}"
}

// Schema returns a tool's parameters, which no protocol lets be absent.
func Schema(tool *llm.Tool) json.RawMessage {
	if Present(tool.Parameters) {
		return tool.Parameters
	}
	return json.RawMessage(`{"type":"object","properties":{}}`)
}

// ResultText returns a tool's result for a protocol that has no flag for failure.
func ResultText(m *llm.Message) string {
	if m.IsError && !strings.HasPrefix(m.Text, "Error") {
		return "Error: " + m.Text
	}
	return m.Text
}

// Filler stands in where a protocol demands a user's words and the history has none.
const Filler = "[No text.]"

// Present reports whether a field holds anything.
func Present(field json.RawMessage) bool {
	return len(field) > 0 && string(field) != "null" && string(field) != "{}" && string(field) != `""`
}

// JSON encodes a value that is made of plain fields and of JSON that has been parsed, which cannot fail.
func JSON(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// ResultImages introduces the images of tool results, where only a user's message can hold them.
const ResultImages = "[Images from the tool results above]"

// Budget is a level of effort in tokens, for models that take it so.
func Budget(effort string) int {
	return map[string]int{"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576, "max": 24576}[effort]
}
