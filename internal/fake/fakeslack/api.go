package fakeslack

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxText is the length above which Slack would split a message.
const maxText = 4000

var (
	tsPattern        = regexp.MustCompile(`^\d{10}\.\d{6}$`)
	eventTypePattern = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
)

func refuse(code string) object { return object{"ok": false, "error": code} }

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	if r.ParseForm() != nil {
		http.Error(w, "malformed form", http.StatusBadRequest)
		return
	}
	method := r.PathValue("method")
	token := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.PostForm.Get("token"))
	var fault Fault
	var result object
	s.mu.Change(func() {
		s.calls[method]++
		s.calls[""]++
		if s.scopes != "" {
			w.Header().Set("X-OAuth-Scopes", s.scopes)
		}
		if fault = s.nextFault(method); fault.takesEffect() {
			result = s.call(method, token, r.Form)
		}
	})
	if fault.Wait != nil {
		select {
		case <-fault.Wait:
		case <-r.Context().Done():
		}
	}
	switch {
	case fault.Drop:
		panic(http.ErrAbortHandler)
	case fault.Status != 0:
		if fault.RetryAfter != "" {
			w.Header().Set("Retry-After", fault.RetryAfter)
		}
		http.Error(w, http.StatusText(fault.Status), fault.Status)
		return
	case fault.Code != "":
		result = refuse(fault.Code)
	case result["ok"] == nil:
		result["ok"] = true
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	_ = json.NewEncoder(w).Encode(result)
}

func (s *Server) call(method, token string, args url.Values) object {
	switch {
	case token == "":
		return refuse("not_authed")
	case token != BotToken && token != AppToken:
		return refuse("invalid_auth")
	case (token == AppToken) != (method == "apps.connections.open"):
		return refuse("not_allowed_token_type")
	}
	switch method {
	case "apps.connections.open":
		s.serial++
		ticket := strconv.Itoa(s.serial)
		s.tickets[ticket] = true
		return object{"url": "ws" + strings.TrimPrefix(s.http.URL, "http") + "/socket?ticket=" + ticket}
	case "auth.test":
		return object{"user_id": BotUser, "bot_id": botID, "user": "paws", "team_id": "TFAKE"}
	case "users.info":
		user := args.Get("user")
		if !strings.HasPrefix(user, "U") {
			return refuse("user_not_found")
		}
		return object{"user": object{"id": user, "name": strings.ToLower(user), "profile": object{"display_name": "Name of " + user}}}
	case "conversations.open":
		if !strings.HasPrefix(args.Get("users"), "U") {
			return refuse("user_not_found")
		}
		channel := DirectChat(args.Get("users"))
		if s.channels[channel] == nil {
			s.channels[channel] = []Message{}
		}
		return object{"channel": object{"id": channel}}
	case "users.conversations":
		return s.listChannels(args)
	case "conversations.history", "conversations.replies":
		return s.listMessages(args, method == "conversations.replies")
	case "chat.postMessage":
		return s.postMessage(args)
	case "chat.update":
		return s.update(args)
	case "conversations.info":
		return s.channelInfo(args.Get("channel"))
	case "reactions.add", "reactions.remove":
		return s.react(args, method == "reactions.add")
	case "files.info":
		return s.fileInfo(args)
	case "files.getUploadURLExternal":
		return s.beginUpload(args)
	case "files.completeUploadExternal":
		return s.completeUpload(args)
	}
	return refuse("unknown_method")
}

func (s *Server) postMessage(args url.Values) object {
	m := Message{Channel: args.Get("channel"), Thread: args.Get("thread_ts"), User: BotUser}
	_, threadExists := s.find(m.Channel, m.Thread)
	switch code := m.fill(args); {
	case s.channels[m.Channel] == nil:
		return refuse("channel_not_found")
	case code != "":
		return refuse(code)
	case m.Thread != "" && !threadExists:
		return refuse("thread_not_found")
	}
	m = s.add(m)
	return object{"channel": m.Channel, "ts": m.TS, "message": s.encode(m, true)}
}

// fill takes the content of a post or an edit, or returns the code that refuses it.
func (m *Message) fill(args url.Values) (code string) {
	m.Text = args.Get("text")
	buttons, ok := parseButtons(args.Get("attachments"))
	switch {
	case strings.TrimSpace(m.Text) == "":
		return "no_text"
	case len(m.Text) > maxText:
		return "msg_too_long"
	case !ok:
		return "invalid_attachments"
	case args.Has("attachments"):
		m.buttons = buttons
	}
	if args.Has("metadata") {
		var metadata struct {
			Type    string `json:"event_type"`
			Payload object `json:"event_payload"`
		}
		m.metadata = json.RawMessage(args.Get("metadata"))
		if json.Unmarshal(m.metadata, &metadata) != nil || !eventTypePattern.MatchString(metadata.Type) || metadata.Payload == nil {
			return "invalid_metadata_format"
		}
	}
	return ""
}

func (s *Server) listChannels(args url.Values) object {
	types := strings.Split(cmp.Or(args.Get("types"), "public_channel"), ",")
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(s.channels)), func(id string) bool {
		if isDirect(id) {
			return !slices.Contains(types, "im")
		}
		return !slices.Contains(types, "public_channel")
	})
	return s.page(args, "channels", ids, func(id string) object { return object{"id": id, "is_im": isDirect(id)} })
}

// listMessages lists a channel's top level newest first, or a thread oldest first.
func (s *Server) listMessages(args url.Values, inThread bool) object {
	channel, thread, oldest, latest := args.Get("channel"), args.Get("ts"), args.Get("oldest"), args.Get("latest")
	_, threadExists := s.find(channel, thread)
	switch {
	case s.channels[channel] == nil:
		return refuse("channel_not_found")
	case inThread && !threadExists:
		return refuse("thread_not_found")
	case oldest != "" && !tsPattern.MatchString(oldest):
		return refuse("invalid_ts_oldest")
	case latest != "" && !tsPattern.MatchString(latest):
		return refuse("invalid_ts_latest")
	}
	var ids []string
	replies := map[string]int{}
	for _, m := range s.channels[channel] {
		replies[m.Thread]++
		listed := m.Thread == thread || (!inThread && strings.Contains(m.Extra, "thread_broadcast"))
		if m.TS == thread || (listed && m.TS > oldest && (latest == "" || m.TS < latest)) {
			ids = append(ids, m.TS)
		}
	}
	if !inThread {
		slices.Reverse(ids)
	}
	withMetadata, _ := strconv.ParseBool(args.Get("include_all_metadata"))
	return s.page(args, "messages", ids, func(ts string) object {
		m, _ := s.find(channel, ts)
		out := s.encode(m, withMetadata)
		if replies[ts] > 0 {
			out["thread_ts"], out["reply_count"] = ts, replies[ts]
		}
		return out
	})
}

// page answers with one page of a list. A cursor is the id that its page starts with.
func (s *Server) page(args url.Values, field string, ids []string, encode func(id string) object) object {
	limit, err := strconv.Atoi(cmp.Or(args.Get("limit"), "100"))
	if err != nil || limit < 1 || limit > 999 {
		return refuse("invalid_limit")
	}
	if cursor := args.Get("cursor"); cursor != "" {
		start := slices.Index(ids, cursor)
		if start < 0 {
			return refuse("invalid_cursor")
		}
		ids = ids[start:]
	}
	var next string
	if limit = min(limit, s.pageSize); len(ids) > limit {
		ids, next = ids[:limit], ids[limit]
	}
	list := []object{}
	for _, id := range ids {
		list = append(list, encode(id))
	}
	return object{field: list, "has_more": next != "", "response_metadata": object{"next_cursor": next}}
}
