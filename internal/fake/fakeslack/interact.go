package fakeslack

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

type button struct {
	Type, Value string
	ID          string `json:"action_id"`
	Text        struct{ Type, Text string }
}

// parseButtons reads the buttons in a message's attachments, and says whether Slack would take them.
func parseButtons(attachments string) (all []button, ok bool) {
	var cards []struct {
		Blocks []struct {
			Type     string
			Elements []button
		}
	}
	if attachments != "" && json.Unmarshal([]byte(attachments), &cards) != nil {
		return nil, false
	}
	for _, card := range cards {
		for _, block := range card.Blocks {
			if block.Type != "actions" || len(block.Elements) > 25 {
				return nil, false
			}
			for _, b := range block.Elements {
				if n := utf8.RuneCountInString(b.Text.Text); b.Type != "button" || b.Text.Type != "plain_text" || n == 0 || n > 75 ||
					len(b.Value) > 2000 || slices.ContainsFunc(all, func(other button) bool { return other.ID == b.ID }) {
					return nil, false
				}
				all = append(all, b)
			}
		}
	}
	return all, true
}

// Labels lists the labels of the message's buttons.
func (m Message) Labels() (labels []string) {
	for _, b := range m.buttons {
		labels = append(labels, b.Text.Text)
	}
	return labels
}

// Click presses a button as the user.
func (s *Server) Click(user, channel, ts, label string) {
	s.mu.Change(func() {
		m, _ := s.find(channel, ts)
		i := slices.Index(m.Labels(), label)
		if i < 0 {
			s.t.Errorf("fakeslack: %s has no button %q", ts, label)
			return
		}
		s.envelope("interactive", object{
			"type": "block_actions", "user": object{"id": user}, "channel": object{"id": channel}, "message": s.encode(m, false),
			"actions": []object{{"type": "button", "block_id": "b", "action_id": m.buttons[i].ID, "value": m.buttons[i].Value, "action_ts": s.nextTS()}},
		})
	})
}

// Slash uses /paws as the user, in any chat. The bot is in those where something was said.
func (s *Server) Slash(user, channel, text string) {
	s.mu.Change(func() {
		s.envelope("slash_commands", object{
			"command": "/paws", "text": text, "user_id": user, "channel_id": channel,
			"trigger_id": "1." + strconv.Itoa(s.serial) + ".abc", "is_enterprise_install": "false",
		})
	})
}

// Hints lists the texts that came with acknowledgements, which only the command's user sees.
func (s *Server) Hints() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.hints)
}

func (s *Server) nextTS() string {
	s.lastTS = max(s.lastTS+1, time.Now().UnixMicro())
	return fmt.Sprintf("%d.%06d", s.lastTS/1e6, s.lastTS%1e6)
}

// channelInfo shows a public channel to anyone, and other chats only to their members.
func (s *Server) channelInfo(id string) object {
	member := s.channels[id] != nil
	if !member && (id == "" || id[0] != 'C') {
		return refuse("channel_not_found")
	}
	return object{"channel": object{"id": id, "is_im": isDirect(id), "is_member": member && !isDirect(id)}}
}

// stored returns the message itself, for changing it.
func (s *Server) stored(channel, ts string) *Message {
	if i := slices.IndexFunc(s.channels[channel], func(m Message) bool { return m.TS == ts }); i >= 0 {
		return &s.channels[channel][i]
	}
	return nil
}

func (s *Server) update(args url.Values) object {
	m := s.stored(args.Get("channel"), args.Get("ts"))
	switch {
	case m == nil:
		return refuse("message_not_found")
	case m.User != BotUser:
		return refuse("cant_update_message")
	}
	edited := *m
	if code := edited.fill(args); code != "" {
		return refuse(code)
	}
	*m = edited
	s.emit(object{"type": "message", "subtype": "message_changed", "channel": m.Channel, "ts": s.nextTS(), "message": s.encode(*m, true)})
	return object{"channel": m.Channel, "ts": m.TS, "text": m.Text}
}

func (s *Server) react(args url.Values, add bool) object {
	m, name := s.stored(args.Get("channel"), args.Get("timestamp")), args.Get("name")
	if m == nil {
		return refuse("message_not_found")
	}
	switch i := slices.Index(m.Reactions, name); {
	case add && i >= 0:
		return refuse("already_reacted")
	case add:
		m.Reactions = append(slices.Clone(m.Reactions), name)
	case i < 0:
		return refuse("no_reaction")
	default:
		m.Reactions = slices.Delete(slices.Clone(m.Reactions), i, i+1)
	}
	return object{}
}
