package coordinator

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"paws/accounting"
	"paws/agentcore"
	"paws/coordinator/chats"
	"paws/lanes"
	"paws/llm"
)

// turn explains an item that has been claimed, or is about to be.
func (e *explanation) turn(item lanes.Item, note string, at trace) error {
	if r, err := decodeRequest(item); err == nil && item.Settled.IsZero() {
		at = trace{r.Conversation, -1}
	}
	events, err := chats.TurnEvents(e.DB, at.conversation, at.seq)
	if err != nil {
		return err
	}
	if len(events) > 0 {
		e.add("It was admitted, and waited %s for its turn.", span(item.Created, events[0].Time))
	}
	if item.Attempts > 1 {
		e.add("It took %d attempts; a restart or a fault ended the others.", item.Attempts)
	}
	e.steps(events)
	if err := e.calls(turnID(e.platform, item.Key)); err != nil {
		return err
	}
	switch {
	case item.State == lanes.SetAside:
		e.add("It failed, and `/retry` tries it again: %s", note)
	case item.State == lanes.Done:
		e.add("After %s the outcome was: %s", span(item.Created, item.Settled), sentence(note))
	case item.State == lanes.Claimed:
		e.add("I am working on it now.")
	case note != "":
		e.add("It is on hold: %s", sentence(note))
	default:
		e.add("It is next, as soon as one of the turns that are running ends.")
	}
	return nil
}

// steps lists a turn's tools and approvals.
func (e *explanation) steps(events []agentcore.Event) {
	var tools []string
	counts, names := map[string]int{}, map[string]string{}
	for _, event := range events {
		switch body := event.Body.(type) {
		case agentcore.Reply:
			for _, call := range body.Calls {
				names[call.ID] = toolName(call)
			}
		case agentcore.Result:
			use := "`" + names[body.CallID] + "`"
			if body.IsError {
				use += " (failed or not run)"
			}
			if counts[use]++; counts[use] == 1 {
				tools = append(tools, use)
			}
		case agentcore.Asked:
			e.add("`%s` needed approval (`%s`), because %s.", body.Tool, body.ID, body.Reason)
		case agentcore.Decided:
			e.add("%s", chats.Verdict(body))
		case agentcore.Hooked:
			for _, line := range body.Explain() {
				if counts[line]++; counts[line] == 1 {
					e.add("%s", line)
				}
			}
		case agentcore.Condensed:
			e.add("The conversation was condensed.")
		}
	}
	for i, use := range tools {
		if counts[use] > 1 {
			tools[i] += fmt.Sprintf(" ×%d", counts[use])
		}
	}
	if len(tools) > 0 {
		e.add("Tools: %s.", strings.Join(tools, ", "))
	}
}

// toolName sees through the dispatching tool. The name is the model's text, so it is made harmless.
func toolName(call llm.ToolCall) string {
	var inner struct{ Name string }
	if call.Name == agentcore.Dispatcher && json.Unmarshal([]byte(call.Arguments), &inner) == nil && inner.Name != "" {
		call.Name = inner.Name
	}
	return strings.NewReplacer("`", "'", "\n", " ").Replace(chats.Shorten(call.Name, maxName))
}

// calls tells of a turn's model calls: their total, and those that gave no answer.
func (e *explanation) calls(turn string) error {
	records, err := accounting.OfTurn(e.DB, turn)
	if len(records) == 0 {
		return err
	}
	var profiles []string
	for _, r := range records {
		name := "`" + r.Profile + "`"
		switch {
		case r.Failure != "":
			name += " (failed: " + r.Failure + ")"
		case r.State == "lost":
			name += " (lost in a restart)"
		}
		profiles = append(profiles, name)
	}
	totals, err := accounting.Sum(e.DB, accounting.Filter{Turn: turn})
	e.add("Model %s: %s", strings.Join(slices.Compact(profiles), ", then "), strings.ReplaceAll(totals.Summary(), "\n", "; "))
	return err
}
