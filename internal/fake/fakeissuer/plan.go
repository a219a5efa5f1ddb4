package fakeissuer

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Answer is all that the plan's model ever says.
const Answer = "An answer from the plan."

// admit checks a call to a model service, and answers it if it is not allowed.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) (codex, ok bool) {
	g, known := s.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	codex = strings.HasPrefix(r.URL.Path, "/backend-api/")
	switch {
	case !known:
		reply(w, http.StatusUnauthorized, object{"error": object{"code": "subscription_sharing_invalid_user"}})
	case codex != (g.client == codexClient):
		s.broken(w, r, "has a token of the other route")
	case codex && (r.Header.Get("Chatgpt-Account-Id") != Account || r.Header.Get("Originator") != "paws"):
		s.broken(w, r, "lacks the account or the originator")
	case !codex && r.Header.Get("Chatgpt-Account-Id") != "":
		s.broken(w, r, "has an account header")
	default:
		return codex, true
	}
	return codex, false
}

func (s *Server) models(w http.ResponseWriter, r *http.Request) {
	if _, ok := s.admit(w, r); ok {
		reply(w, http.StatusOK, object{"models": []object{
			{"slug": "hidden-model", "visibility": "hide"}, {"slug": Model, "visibility": "list"}, {"slug": Model + "-mini", "visibility": "list"},
		}})
	}
}

func (s *Server) respond(w http.ResponseWriter, r *http.Request) {
	codex, ok := s.admit(w, r)
	if !ok {
		return
	}
	var body object
	err := json.NewDecoder(r.Body).Decode(&body)
	if _, list := body["input"].([]any); err != nil || !list || body["store"] != false || body["stream"] != true ||
		body["max_output_tokens"] != nil || body["temperature"] != nil || body["prompt_cache_retention"] != nil {
		s.broken(w, r, "breaks the plan's request rules")
		return
	}
	s.counts.Answers++
	w.Header().Set("Content-Type", "text/event-stream")
	if codex {
		w.Header().Set("X-Codex-Primary-Used-Percent", "12.5")
		w.Header().Set("X-Codex-Primary-Window-Minutes", "300")
	}
	item := object{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": []object{{"type": "output_text", "text": Answer}}}
	for _, event := range []object{
		{"type": "response.output_text.delta", "item_id": "msg_1", "delta": Answer},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{
			"id": "resp_1", "model": Model, "status": "completed", "output": []object{}, "usage": object{"input_tokens": 100, "output_tokens": 7},
		}},
	} {
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], data)
	}
}
