// Package condense decides what a long context keeps, and words the request for a
// summary of the rest. It does no I/O and changes none of its inputs. It never parts
// a tool call from its result, and never cuts inside a character.
package condense

import (
	"slices"
	"strings"
	"unicode/utf8"

	"paws/llm"
)

// BytesPerToken is the rate by which sizes are guessed.
const BytesPerToken = 4

// Tokens guesses the size of messages.
func Tokens(messages ...llm.Message) (tokens int64) {
	const framing, perImage = 4, 1000
	for _, m := range messages {
		size := len(m.Text)
		for _, call := range m.Calls {
			size += len(call.Name) + len(call.Arguments)
		}
		tokens += int64(size/BytesPerToken + framing + perImage*len(m.Images))
	}
	return tokens
}

// Plan divides a context.
type Plan struct {
	Older []llm.Message // to be summarised
	Kept  []llm.Message // to follow the summary
	// From has the index that each kept message had. Every message from Cut on is kept.
	From []int
	Cut  int
}

// Divide keeps the recent end of a context, and the requests at the given indexes: the
// last of them whatever its size, the others while they fit. Room is the number of tokens
// that the whole context may have.
func Divide(messages []llm.Message, requests []int, room int64) Plan {
	messages = slices.Clone(messages)
	from, to := LastResults(messages)
	unseen := from // the model has yet to see what follows its last reply
	DropReplay(messages)
	for i, m := range messages[:unseen] {
		if len(requests) == 0 || i != requests[len(requests)-1] {
			messages[i] = WithoutImages(m, "older image left out")
		}
	}
	spare, pinned := min(room, Tokens(messages...))/4, map[int]bool{}
	for _, i := range slices.Backward(requests) {
		if size := Tokens(messages[i]); len(pinned) == 0 || i >= unseen || size <= room/8 {
			pinned[i], room = true, room-size
		}
	}
	p := Plan{Cut: len(messages)}
	if from < to { // fresh results are of more use cut short than summarised
		Trim(messages[from:to], Share(messages[from:to], room/2))
		if Tokens(messages[from-1:to]...) <= room*3/4 {
			p.Cut = from - 1
		}
	}
	for i, m := range slices.Backward(messages) {
		if !pinned[i] {
			spare -= Tokens(m)
		}
		if spare < 0 {
			break
		}
		if m.Role != llm.ToolResult {
			p.Cut = min(p.Cut, i)
		}
	}
	for i, m := range messages {
		if i >= p.Cut || pinned[i] {
			p.Kept, p.From = append(p.Kept, m), append(p.From, i)
		} else {
			p.Older = append(p.Older, m)
		}
	}
	return p
}

// LastResults returns the range of the results that follow the model's last message.
func LastResults(messages []llm.Message) (from, to int) {
	for from = len(messages); from > 0 && messages[from-1].Role != llm.Assistant; {
		from--
	}
	for to = from; to < len(messages) && messages[to].Role == llm.ToolResult; {
		to++
	}
	return from, to
}

// DropReplay removes, in place, the data that a provider signed for a prefix which has changed.
func DropReplay(messages []llm.Message) {
	for i := range messages {
		messages[i].Replay = nil
	}
}

// WithoutImages puts a note in the place of a message's images.
func WithoutImages(m llm.Message, note string) llm.Message {
	if len(m.Images) > 0 {
		m.Images, m.Text = nil, m.Text+"\n["+note+"]"
	}
	return m
}

const (
	gap = "\n[... cut to fit the context ...]\n"
	// MinText is the least, in bytes, that a text is cut to.
	MinText = 160
)

// Share returns the limit in bytes at which the messages' texts fit in so many tokens.
// Short texts stay whole, and long ones share the rest evenly. It is 0 if nothing need be cut.
func Share(messages []llm.Message, tokens int64) int {
	sizes := make([]int, len(messages))
	for i, m := range messages {
		sizes[i] = len(m.Text)
	}
	slices.Sort(sizes)
	left := int(tokens) * BytesPerToken
	for i, size := range sizes {
		if limit := max(MinText, left/(len(sizes)-i)); size > limit {
			return limit
		}
		left -= size
	}
	return 0
}

// Trim clips the texts in place. A limit of 0 is none.
func Trim(messages []llm.Message, limit int) {
	for i := 0; i < len(messages) && limit > 0; i++ {
		messages[i].Text = Clip(messages[i].Text, limit)
	}
}

// Clip cuts the middle out of a text that is over the limit in bytes, and marks the place.
func Clip(text string, limit int) string {
	if limit = max(limit, MinText); len(text) <= limit {
		return text
	}
	half := (limit - len(gap)) / 2
	head, tail := half, len(text)-half
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + gap + text[tail:]
}

const heading = "[system: the earlier conversation was condensed. This is a record of it, not a new request.]\n"

// Summary is the message that stands for what was condensed.
func Summary(text string) llm.Message { return llm.Message{Role: llm.User, Text: heading + text} }

// IsSummary reports whether Summary made the message.
func IsSummary(m llm.Message) bool { return m.Role == llm.User && strings.HasPrefix(m.Text, heading) }
