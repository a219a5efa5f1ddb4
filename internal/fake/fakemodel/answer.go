package fakemodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

// Answer is what the server does with a request.
type Answer struct {
	Text  string
	Calls []Call
	// Usage defaults to 100 tokens in and 10 out, none of them cached.
	Usage   Usage
	NoUsage bool
	// Finish replaces the finish reason, as with "length".
	Finish string
	// Cut drops the connection after the text and the calls, before the finish reason.
	Cut bool

	// Status, if set, makes the answer an HTTP error with Text as its message.
	Status     int
	Code       string // such as "context_length_exceeded" or "insufficient_quota"
	RetryAfter string // the header's value

	// Wait, if set, holds back the whole answer until it is closed or receives.
	Wait <-chan struct{}
	// Pieces, if set, is streamed after Text, piece by piece, until it is closed.
	Pieces <-chan string
}

// Call is a tool call. In an Answer, its ID may be left empty.
type Call struct{ ID, Name, Arguments string }

// Usage is a count of tokens. Cached is part of Input.
type Usage struct{ Input, Cached, Output int64 }

type object = map[string]any

func (s *Server) stream(w http.ResponseWriter, request Request, answer Answer) {
	s.update(func() { s.bill.Calls++; s.bill.Unreported++ })
	if !s.wait(request, answer.Wait) {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	out := events{w, request}
	out.delta(object{"role": "assistant", "content": ""}, nil)
	text := []rune(answer.Text)
	for _, half := range [][]rune{text[:len(text)/2], text[len(text)/2:]} {
		out.delta(object{"content": string(half)}, nil)
	}
	for answer.Pieces != nil {
		select {
		case piece, open := <-answer.Pieces:
			if out.delta(object{"content": piece}, nil); !open {
				answer.Pieces = nil
			}
		case <-request.Gone:
			return
		case <-s.closing:
			panic(http.ErrAbortHandler)
		}
	}
	finish := "stop"
	for i, call := range answer.Calls {
		finish = "tool_calls"
		out.call(i, call)
	}
	if answer.Cut {
		panic(http.ErrAbortHandler)
	}
	out.delta(object{}, cmp.Or(answer.Finish, finish))
	if request.includeUsage && !answer.NoUsage {
		s.report(out, cmp.Or(answer.Usage, Usage{Input: 100, Output: 10}))
	}
	out.send("[DONE]")
}

func (s *Server) report(out events, usage Usage) {
	s.update(func() {
		s.bill.Unreported--
		s.bill.Reported.Input += usage.Input
		s.bill.Reported.Cached += usage.Cached
		s.bill.Reported.Output += usage.Output
	})
	out.chunk([]object{}, object{
		"prompt_tokens": usage.Input, "completion_tokens": usage.Output, "total_tokens": usage.Input + usage.Output,
		"prompt_tokens_details": object{"cached_tokens": usage.Cached},
	})
}

// events writes the stream that answers one request.
type events struct {
	w       http.ResponseWriter
	request Request
}

func (e events) call(index int, call Call) {
	id := cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", e.request.Number, index))
	arguments := []rune(call.Arguments)
	half := len(arguments) / 2
	for _, piece := range []object{
		{"index": index, "id": id, "type": "function", "function": object{"name": call.Name, "arguments": string(arguments[:half])}},
		{"index": index, "function": object{"arguments": string(arguments[half:])}},
	} {
		e.delta(object{"tool_calls": []object{piece}}, nil)
	}
}

func (e events) delta(delta object, finish any) {
	e.chunk([]object{{"index": 0, "delta": delta, "finish_reason": finish}}, nil)
}

func (e events) chunk(choices []object, usage object) {
	data, _ := json.Marshal(object{ // only strings and numbers
		"id": fmt.Sprint("chatcmpl-", e.request.Number), "object": "chat.completion.chunk",
		"model": e.request.Model, "choices": choices, "usage": usage,
	})
	e.send(string(data))
}

// send ends the answer if the client is gone.
func (e events) send(data string) {
	if _, err := fmt.Fprintf(e.w, "data: %s\n\n", data); err != nil || http.NewResponseController(e.w).Flush() != nil {
		panic(http.ErrAbortHandler)
	}
}
