package fakediscord

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"paws/internal/fake/monitor"
)

// Fault is what happens to one post.
type Fault int

// The faults of a post.
const (
	CutBefore    Fault = iota + 1 // the connection breaks, and nothing is posted
	CutAfter                      // the message is posted, and the connection breaks
	Refuse                        // Missing Permissions
	Throttle                      // 429 for a twentieth of a second
	BadGateway                    // 502, and nothing is posted
	HiddenPost                    // 502, though the message is posted
	ThrottlePage                  // 429 from a proxy, for an hour, in HTML
)

// Fail makes the next posts meet these faults.
func (s *Server) Fail(faults ...Fault) {
	s.mu.Change(func() { s.faults = append(s.faults, faults...) })
}

// lenient decodes what fits T, and ignores anything else.
type lenient[T any] struct{ value T }

func (l *lenient[T]) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, &l.value)
	return nil
}

// reply is a response. With status 0 the connection is cut; a string is sent as it is.
type reply struct {
	status int
	body   any
}

func ok(body any) reply { return reply{http.StatusOK, body} }

func refusal(status, code int, message string) reply {
	return reply{status, Object{"code": code, "message": message}}
}

func invalid() reply        { return refusal(http.StatusBadRequest, 50035, "Invalid Form Body") }
func unknownMessage() reply { return refusal(http.StatusNotFound, 10008, "Unknown Message") }

// call is a request, with its body and the channel that its path names.
type call struct {
	*http.Request
	body    []byte
	channel *Channel
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range map[string]func(call) reply{
		"GET /gateway/bot": func(call) reply {
			return ok(Object{"url": s.gatewayURL("new"), "session_start_limit": Object{"total": 1000, "remaining": s.identifiesLeft, "reset_after": 36_000_000}})
		},
		"GET /users/@me":                           func(call) reply { return ok(userJSON(Bot)) },
		"POST /users/@me/channels":                 s.openDirect,
		"GET /guilds/" + Guild + "/channels":       func(call) reply { return ok(s.list(isTopLevel)) },
		"GET /guilds/" + Guild + "/threads/active": func(call) reply { return ok(Object{"threads": s.list(isActiveThread)}) },
		"GET /guilds/" + Guild + "/members/{user}": func(c call) reply { return ok(Object{"roles": s.roles[c.PathValue("user")]}) },
		"GET /channels/{channel}":                  func(c call) reply { return ok(c.channel.json()) },
		"GET /channels/{channel}/threads/archived/public": func(c call) reply {
			return ok(Object{"threads": s.list(func(t *Channel) bool { return t.Parent == c.channel.ID && !t.Archived.IsZero() })})
		},
		"POST /channels/{channel}/typing":                func(call) reply { return reply{http.StatusNoContent, ""} },
		"GET /channels/{channel}/messages":               s.history,
		"POST /channels/{channel}/messages":              s.create,
		"GET /channels/{channel}/messages/{id}":          s.message,
		"PATCH /channels/{channel}/messages/{id}":        s.message,
		"GET /applications/" + Application + "/commands": func(call) reply { return ok(string(s.commands)) },
		"PUT /applications/" + Application + "/commands": s.register,
		"POST /interactions/{id}/{token}/callback":       s.answer,
	} {
		mux.HandleFunc(strings.Replace(pattern, " ", " /api/v10", 1), func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, handler) })
	}
	mux.HandleFunc("GET /gateway/{kind}/", s.serveGateway)
	mux.HandleFunc("GET /attachments/{channel}/{id}", s.serveFile)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.t.Errorf("an unknown route: %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	return mux
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, handler func(call) reply) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	var out reply
	s.mu.Change(func() {
		s.calls = append(s.calls, r.Method+" "+strings.TrimPrefix(r.URL.Path, "/api/v10"))
		switch c := s.channels[r.PathValue("channel")]; {
		case r.Header.Get("Authorization") != "Bot "+Token || s.revoked:
			out = refusal(http.StatusUnauthorized, 0, "401: Unauthorized")
		case !strings.HasPrefix(r.UserAgent(), "DiscordBot ("):
			out = refusal(http.StatusForbidden, 40333, "internal network error")
		case c == nil && r.PathValue("channel") != "":
			out = refusal(http.StatusNotFound, 10003, "Unknown Channel")
		case c != nil && c.Hidden:
			out = refusal(http.StatusForbidden, 50001, "Missing Access")
		default:
			out = handler(call{r, body, c})
		}
	})
	if out.status == 0 {
		panic(http.ErrAbortHandler)
	}
	text, raw := out.body.(string)
	if raw && out.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "3600")
	}
	if w.WriteHeader(out.status); raw {
		_, _ = io.WriteString(w, text)
	} else {
		_ = json.NewEncoder(w).Encode(out.body)
	}
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		s.t.Error("the token was sent to the file host")
	}
	file := monitor.Read(&s.mu, func() []byte {
		if m := s.channels[r.PathValue("channel")].find(r.PathValue("id")); m != nil && r.FormValue("era") == strconv.Itoa(s.fileEra) {
			return m.File
		}
		return nil
	})
	if file == nil {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = w.Write(file)
}

func (s *Server) openDirect(c call) reply {
	var args struct {
		User string `json:"recipient_id"`
	}
	if json.Unmarshal(c.body, &args) != nil || number(args.User) == 0 {
		return invalid()
	}
	return ok(s.directChat(args.User).json())
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// history lists the page next to an id, newest first.
func (s *Server) history(c call) reply {
	limit, after, before := int(cmp.Or(number(c.FormValue("limit")), 50)), number(c.FormValue("after")), number(c.FormValue("before"))
	if limit > 100 || after != 0 && before != 0 {
		return invalid()
	}
	page := []Object{}
	for _, m := range c.channel.messages {
		if id := number(m.ID); !c.channel.NoHistory && id > after && (before == 0 || id < before) && (after == 0 || len(page) < limit) {
			page = append(page, s.json(m))
		}
	}
	slices.Reverse(page)
	return ok(page[:min(limit, len(page))])
}

// post is the body of a new or edited message.
type post struct {
	Content, Nonce string
	Flags          int
	Enforce        bool                      `json:"enforce_nonce"`
	Mentions       *struct{ Parse []string } `json:"allowed_mentions"`
	Reference      *struct {
		ID     string `json:"message_id"`
		Strict *bool  `json:"fail_if_not_exists"`
	} `json:"message_reference"`
	Components []struct {
		Type       int
		Components []struct {
			Type, Style int
			Label       string
			ID          string `json:"custom_id"`
		}
	}
}

func fits(text string, limit int) bool { return text != "" && utf8.RuneCountInString(text) <= limit }

// parse returns a post and the message that it asks for, which is nil if the post is invalid.
func (s *Server) parse(c call) (p post, m *Message) {
	m = &Message{Channel: c.channel.ID, Author: Bot, Buttons: map[string]string{}}
	c.Body = io.NopCloser(bytes.NewReader(c.body))
	if file, header, err := c.FormFile("files[0]"); err == nil {
		m.File, _ = io.ReadAll(file)
		m.FileName, m.FileType, c.body = header.Filename, header.Header.Get("Content-Type"), []byte(c.FormValue("payload_json"))
	}
	valid := json.Unmarshal(c.body, &p) == nil && (fits(p.Content, 2000) || p.Content == "" && m.FileName != "") && len(p.Nonce) <= 25 && len(p.Components) <= 5
	if p.Mentions == nil || len(p.Mentions.Parse) > 0 || p.Flags != 4 {
		s.t.Errorf("a post that could ping, or show a preview: %.300s", c.body)
	}
	ids := map[string]bool{}
	for _, row := range p.Components {
		valid = valid && row.Type == 1 && len(row.Components) <= 5
		for _, b := range row.Components {
			valid = valid && b.Type == 2 && b.Style > 0 && fits(b.Label, 80) && fits(b.ID, 100) && !ids[b.ID]
			m.Buttons[b.Label], ids[b.ID] = b.ID, true
		}
	}
	if to := p.Reference; to != nil && c.channel.find(to.ID) != nil {
		m.ReplyTo = to.ID
	} else if to != nil && (to.Strict == nil || *to.Strict) {
		valid = false
	}
	if m.Text = strings.TrimSpace(p.Content); !valid {
		return p, nil
	}
	return p, m
}

func (s *Server) create(c call) reply {
	p, m := s.parse(c)
	switch earlier := s.nonces[p.Nonce]; {
	case m == nil:
		return invalid()
	case p.Reference != nil && c.channel.NoHistory:
		return refusal(http.StatusBadRequest, 160002, "Cannot reply without permission to read message history")
	case p.Enforce && earlier != nil && c.channel.find(earlier.ID) == nil:
		return unknownMessage()
	case p.Enforce && earlier != nil:
		return ok(s.json(earlier))
	}
	var fault Fault
	if len(s.faults) > 0 {
		fault, s.faults = s.faults[0], s.faults[1:]
	}
	if fault == 0 || fault == CutAfter || fault == HiddenPost {
		s.add(m)
		s.nonces[p.Nonce] = m
	}
	switch fault {
	case CutBefore, CutAfter:
		return reply{}
	case Refuse:
		return refusal(http.StatusForbidden, 50013, "Missing Permissions")
	case Throttle:
		return reply{http.StatusTooManyRequests, Object{"message": "You are being rate limited.", "retry_after": 0.05, "global": false}}
	case ThrottlePage:
		return reply{http.StatusTooManyRequests, "<html>error code: 1015</html>"}
	case BadGateway, HiddenPost:
		return reply{http.StatusBadGateway, "<html>Bad Gateway</html>"}
	}
	return ok(s.json(m))
}

// message reads or edits one message.
func (s *Server) message(c call) reply {
	m := c.channel.find(c.PathValue("id"))
	if m == nil {
		return unknownMessage()
	}
	if c.Method == http.MethodPatch {
		_, edited := s.parse(c)
		if edited == nil {
			return invalid()
		}
		m.Text, m.Buttons = edited.Text, edited.Buttons
		s.dispatch("MESSAGE_UPDATE", s.json(m))
	}
	return ok(s.json(m))
}

func (s *Server) register(c call) reply {
	type named struct{ Name, Description string }
	var list []struct {
		named
		Options []named
	}
	name := regexp.MustCompile(`^[-_a-z0-9]{1,32}$`)
	bad := func(n named) bool { return !name.MatchString(n.Name) || !fits(n.Description, 100) }
	if json.Unmarshal(c.body, &list) != nil || list == nil {
		return invalid()
	}
	for _, command := range list {
		if bad(command.named) || slices.ContainsFunc(command.Options, bad) {
			return invalid()
		}
	}
	s.commands = c.body
	return ok(string(s.commands))
}

func (s *Server) answer(c call) reply {
	id, receipt := c.PathValue("id"), new(Receipt)
	if earlier, known := s.receipts[id]; !known || earlier != nil || c.PathValue("token") != "token-"+id || json.Unmarshal(c.body, receipt) != nil {
		s.t.Errorf("a bad or second answer to the interaction %s", id)
		return refusal(http.StatusNotFound, 10062, "Unknown interaction")
	}
	s.receipts[id] = receipt
	return reply{http.StatusNoContent, ""}
}
