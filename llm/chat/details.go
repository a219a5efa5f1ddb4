package chat

import (
	"encoding/json"
	"strings"

	"paws/llm/wire"
)

// details are OpenRouter's reasoning_details, which arrive in fragments and go back whole.
type details []*detail

type detail struct {
	fields map[string]json.RawMessage
	words  strings.Builder
}

// detailOverhead counts each entry against the answer's bound, however little it holds.
const detailOverhead = 256

// wordsField names the field that is streamed, or is empty for an entry that comes whole.
func (d *detail) wordsField() string {
	switch string(d.fields["type"]) {
	case `"reasoning.text"`:
		return "text"
	case `"reasoning.summary"`:
		return "summary"
	default:
		return ""
	}
}

// add files a chunk's fragments, and returns how much it has kept.
func (ds *details) add(list json.RawMessage) (size int) {
	if len(list) <= len("null") {
		return 0
	}
	var fragments []map[string]json.RawMessage
	_ = json.Unmarshal(list, &fragments) // what has another shape is not replayed
	for _, fields := range fragments {
		if fields == nil {
			continue
		}
		d := ds.continuedBy(fields)
		if d == nil {
			d = &detail{fields: map[string]json.RawMessage{"type": fields["type"]}}
			*ds, size = append(*ds, d), size+detailOverhead
		} else if d.wordsField() == "" {
			continue // a repeat
		}
		for name, value := range fields {
			if name == d.wordsField() {
				var words string
				_ = json.Unmarshal(value, &words) // null adds nothing
				d.words.WriteString(words)
				size += len(words)
			} else if old := d.fields[name]; old == nil || !wire.Present(old) && wire.Present(value) {
				d.fields[name], size = value, size+len(name)+len(value)
			}
		}
	}
	return size
}

// continuedBy returns the newest entry if the fragment is more of it, or a repeat of it.
func (ds *details) continuedBy(fields map[string]json.RawMessage) *detail {
	if len(*ds) == 0 {
		return nil
	}
	last := (*ds)[len(*ds)-1]
	same := func(name string) bool { return string(last.fields[name]) == string(fields[name]) }
	if same("type") && same("index") && (last.wordsField() != "" || same("data") && same("id")) {
		return last
	}
	return nil
}

func (ds *details) finish() (whole []json.RawMessage) {
	for _, d := range *ds {
		if name := d.wordsField(); name != "" {
			d.fields[name] = wire.JSON(d.words.String())
		}
		whole = append(whole, wire.JSON(d.fields))
	}
	return whole
}
