package server

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"paws/agentcore"
	"paws/coordinator"
	"paws/coordinator/chats"
)

const maxPage = 100

var errEnough = errors.New("enough events have been read")

// forwards gives each the events from the given place on, until it returns false.
func (a *api) forwards(c coordinator.Remote, from eventID, each func(event) bool) error {
	start, _, err := chats.TurnStart(a.Coordinator.DB, c.Conversation, from.seq)
	if err != nil {
		return err
	}
	var t translator
	err = chats.Events(a.Coordinator.DB, c.Conversation, start, func(stored agentcore.Event) error {
		for _, e := range t.translate(stored) {
			if e.place.compare(from) >= 0 && !each(e) {
				return errEnough
			}
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// backwards is forwards in the other direction. It holds one turn in memory at a time.
func (a *api) backwards(c coordinator.Remote, from eventID, each func(event) bool) error {
	for last := from.seq; last > 0; {
		start, end, err := chats.TurnStart(a.Coordinator.DB, c.Conversation, last)
		if err != nil {
			return err
		}
		var turn []event
		if err := a.forwards(c, eventID{seq: start}, func(e event) bool {
			turn = append(turn, e)
			return e.place.seq <= end
		}); err != nil {
			return err
		}
		for _, e := range slices.Backward(turn) {
			if e.place.seq <= end && e.place.compare(from) <= 0 && !each(e) {
				return nil
			}
		}
		last = start - 1
	}
	return nil
}

func newest() eventID { return eventID{seq: math.MaxInt64} }

// filter is the conditions of a search.
type filter struct {
	kind, source, body string
	from, before       time.Time
}

func parseFilter(query url.Values) (f filter, err error) {
	kind := query.Get("kind") // a short name, or a Python class with its module
	f = filter{kind: kind[strings.LastIndexByte(kind, '.')+1:], source: query.Get("source"), body: strings.ToLower(query.Get("body"))}
	if f.from, err = parseTime(query, "timestamp__gte"); err == nil {
		f.before, err = parseTime(query, "timestamp__lt")
	}
	return f, err
}

// parseTime reads ISO 8601. A time without a zone is in UTC.
func parseTime(query url.Values, name string) (time.Time, error) {
	value := query.Get(name)
	if value == "" {
		return time.Time{}, nil
	}
	for _, rest := range []string{"", "Z", "T00:00:00Z"} {
		// A + that was not escaped arrives as a space.
		if t, err := time.Parse(time.RFC3339Nano, strings.ReplaceAll(value, " ", "+")+rest); err == nil {
			return t, nil
		}
	}
	return time.Time{}, invalid("%s must be a time such as 2026-01-02T15:04:05Z.", name)
}

func (f filter) admits(e event) bool {
	hasBody := func(c content) bool { return strings.Contains(strings.ToLower(c.Text), f.body) }
	return cmp.Or(f.kind, e.Kind) == e.Kind && cmp.Or(f.source, e.Source) == e.Source &&
		!e.time.Before(f.from) && (f.before.IsZero() || e.time.Before(f.before)) &&
		(f.body == "" || (e.Message != nil && slices.ContainsFunc(e.Message.Content, hasBody)))
}

func (a *api) search(c coordinator.Remote, r *http.Request) (any, error) {
	query := r.URL.Query()
	f, err := parseFilter(query)
	if err != nil {
		return nil, err
	}
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(maxPage)))
	if err != nil || limit < 1 || limit > maxPage {
		return nil, invalid("limit must be between 1 and %d.", maxPage)
	}
	walk, from := a.forwards, eventID{}
	switch query.Get("sort_order") {
	case "", "TIMESTAMP":
	case "TIMESTAMP_DESC":
		walk, from = a.backwards, newest()
	default:
		return nil, invalid("sort_order must be TIMESTAMP or TIMESTAMP_DESC.")
	}
	if id := query.Get("page_id"); id != "" {
		var ok bool
		if from, ok = parseEventID(id); !ok {
			return nil, invalid("page_id must be the next_page_id of an earlier page.")
		}
	}
	page := struct {
		Items []event `json:"items"`
		Next  string  `json:"next_page_id,omitempty"`
	}{Items: []event{}}
	err = walk(c, from, func(e event) bool {
		if f.admits(e) && len(page.Items) == limit {
			page.Next = e.ID
		} else if f.admits(e) {
			page.Items = append(page.Items, e)
		}
		return page.Next == ""
	})
	return page, err
}

func (a *api) count(c coordinator.Remote, r *http.Request) (any, error) {
	f, err := parseFilter(r.URL.Query())
	if err != nil {
		return nil, err
	}
	n := 0
	err = a.forwards(c, eventID{}, func(e event) bool {
		if f.admits(e) {
			n++
		}
		return true
	})
	return n, err
}

func (a *api) event(c coordinator.Remote, r *http.Request) (_ any, err error) {
	var found event
	id, ok := parseEventID(r.PathValue("event_id"))
	if ok {
		err = a.forwards(c, id, func(e event) bool {
			found = e
			return false
		})
	}
	if err == nil && (!ok || found.place != id) {
		err = refuse(http.StatusNotFound, "There is no such event.")
	}
	return found, err
}

// finalResponse is the agent's last message, unless the user has spoken since: an old answer must not pass for a new one.
func (a *api) finalResponse(c coordinator.Remote, _ *http.Request) (any, error) {
	var reply struct {
		Response string `json:"response"`
	}
	err := a.backwards(c, newest(), func(e event) bool {
		if e.Message != nil && e.Source == "agent" {
			reply.Response = e.Message.Content[0].Text
		}
		return e.Message == nil
	})
	return reply, err
}
