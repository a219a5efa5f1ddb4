package server

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"paws/agentcore"
	"paws/coordinator"
	"paws/coordinator/people"
	"paws/subscription"
)

// UpstreamVersion is the release of OpenHands' agent server whose API this one follows.
const UpstreamVersion = "1.43.1"

// API is the subset of OpenHands' agent-server API that paws serves. It keeps no state
// of its own: a conversation is a coordinator.Remote.
type API struct {
	Coordinator *coordinator.Coordinator
	ChatGPT     *subscription.ChatGPT
	// Confirm and MaxSteps are the config's, which a conversation can only tighten.
	Confirm  agentcore.Confirm
	MaxSteps int
}

type api struct {
	API
	port     *Server
	started  time.Time
	lastUsed atomic.Int64 // in Unix seconds
	streams  atomic.Int32
}

// endpoint returns the JSON of a reply.
type endpoint func(*http.Request) (any, error)

// withStatus is a reply whose status is not 200.
type withStatus struct {
	status int
	value  any
}

type success struct {
	Success bool `json:"success"`
}

// MountAPI adds the API's routes.
func (s *Server) MountAPI(parts API) {
	a := &api{API: parts, port: s, started: time.Now()}
	a.lastUsed.Store(a.started.Unix())
	const one, plan = "/api/conversations/{conversation_id}", "/api/llm/subscription/openai"
	for pattern, answer := range map[string]endpoint{
		"POST /api/conversations":                         a.create,
		"GET " + one:                                      a.reading(a.get),
		"GET " + one + "/agent_final_response":            a.reading(a.finalResponse),
		"GET " + one + "/events/search":                   a.reading(a.search),
		"GET " + one + "/events/count":                    a.reading(a.count),
		"GET " + one + "/events/{event_id}":               a.reading(a.event),
		"POST " + one + "/events":                         a.changing(a.send),
		"POST " + one + "/events/respond_to_confirmation": a.changing(respond),
		"POST " + one + "/confirmation_policy":            a.changing(setPolicy),
		"POST " + one + "/run":                            a.changing(plainly(coordinator.Remote.Run)),
		"POST " + one + "/pause":                          a.changing(plainly(coordinator.Remote.Pause)),
		"POST " + one + "/interrupt":                      a.changing(plainly(coordinator.Remote.Interrupt)),
		"GET " + plan + "/status":                         a.planStatus,
		"GET " + plan + "/models":                         a.planModels,
		"POST " + plan + "/device/start":                  a.startDevice,
		"POST " + plan + "/device/poll":                   a.pollDevice,
		"POST " + plan + "/logout":                        a.logout,
	} {
		s.HandleJSON(pattern, func(r *http.Request) (any, error) {
			a.lastUsed.Store(time.Now().Unix())
			return answer(r)
		})
	}
	s.HandleJSON("GET /server_info", a.serverInfo)
	// A browser cannot set a socket's headers, so the key comes in its first frame.
	s.HandleOpen("GET /sockets/events/{conversation_id}", http.HandlerFunc(a.socket))
}

// HandleJSON is Handle for a function whose result is sent as JSON. A people.Refusal is shown
// to the caller, and any other error only to the log.
func (s *Server) HandleJSON(pattern string, answer func(*http.Request) (any, error)) {
	s.Handle(pattern, s.answering(answer))
}

func (s *Server) answering(answer endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := answer(r)
		if err != nil {
			if !writeError(w, explain(err)) && r.Context().Err() == nil {
				s.options.Log.Error("an HTTP request has failed", "route", r.Pattern, "error", err)
			}
		} else if other, ok := value.(withStatus); ok {
			writeJSON(w, other.status, other.value)
		} else {
			writeJSON(w, http.StatusOK, value)
		}
	}
}

// explain turns the errors that are the caller's to mend into refusals.
func explain(err error) error {
	if refusal, ok := errors.AsType[people.Refusal](err); ok {
		return refuse(http.StatusBadRequest, "%s", string(refusal))
	}
	for known, status := range map[error]int{
		coordinator.ErrNoConversation: http.StatusNotFound,
		coordinator.ErrRunning:        http.StatusConflict,
		coordinator.ErrWaiting:        http.StatusConflict,
		coordinator.ErrNotWaiting:     http.StatusConflict,
		coordinator.ErrBacklog:        http.StatusTooManyRequests,
		subscription.ErrExpired:       http.StatusNotFound,
	} {
		if errors.Is(err, known) {
			return refuse(status, "Refused: %s.", known)
		}
	}
	return err
}

// conversation finds the one in the path. Ids are UUIDs, so none can name a chat or a folder.
func (a *api) conversation(r *http.Request) (coordinator.Remote, error) {
	id, err := uuid.Parse(r.PathValue("conversation_id"))
	if err != nil {
		return coordinator.Remote{}, coordinator.ErrNoConversation
	}
	return a.Coordinator.Remote(id.String())
}

func (a *api) reading(read func(coordinator.Remote, *http.Request) (any, error)) endpoint {
	return func(r *http.Request) (any, error) {
		c, err := a.conversation(r)
		if err != nil {
			return nil, err
		}
		return read(c, r)
	}
}

func (a *api) changing(change func(coordinator.Remote, *http.Request) error) endpoint {
	return a.reading(func(c coordinator.Remote, r *http.Request) (any, error) { return success{true}, change(c, r) })
}

func (a *api) serverInfo(*http.Request) (any, error) {
	now := time.Now().Unix()
	return struct {
		Title        string   `json:"title"`
		Version      string   `json:"version"`
		Uptime       int64    `json:"uptime"`
		Idle         int64    `json:"idle_time"`
		Capabilities []string `json:"capabilities"`
	}{"paws", UpstreamVersion, now - a.started.Unix(), now - a.lastUsed.Load(), []string{"idempotent_conversation_create_v1"}}, nil
}
