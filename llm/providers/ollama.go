package providers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"paws/llm"
	"paws/llm/chat"
	"paws/llm/wire"
)

const (
	// smallestWindow and usualWindow are the least that Ollama runs a model with, and its default.
	smallestWindow, usualWindow = 2048, 4096
	imageTokens                 = 1024
	answerTokens                = 256
)

// ollamaGuard refuses a request that does not fit. Ollama would drop its oldest messages and say
// nothing, and its OpenAI route has no way to ask for a larger window or for an error.
type ollamaGuard struct {
	inner         llm.Client
	running, load wire.Endpoint
	model         string
	configured    int
}

func newOllamaGuard(inner llm.Client, s Settings) *ollamaGuard {
	root := strings.TrimSuffix(chat.Root(s.BaseURL), "/v1")
	g := &ollamaGuard{inner, wire.NewEndpoint(root, "/api/ps"), wire.NewEndpoint(root, "/api/generate"), s.Model, s.ContextWindow}
	g.running.Authorize("", s.APIKey)
	g.load.Authorize("", s.APIKey)
	return g
}

func (g *ollamaGuard) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	if need := estimate(request) + answerTokens; need > smallestWindow {
		window, err := g.window(ctx)
		if err != nil {
			return llm.Response{}, err
		}
		if need > window {
			return llm.Response{}, &llm.Error{
				Class: llm.Overflow, Unbilled: true,
				Reason: fmt.Sprintf("the conversation needs about %d tokens, and Ollama runs the model with %d", need, window),
				Remedy: "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 32768, and give the same as the profile's context_window.",
			}
		}
	}
	return g.inner.Complete(ctx, request)
}

// window asks each time, since a restart of Ollama can change it. Only a loaded model has one.
func (g *ollamaGuard) window(ctx context.Context) (int, error) {
	window, err := g.loadedWindow(ctx)
	if err == nil && window == 0 {
		// With no prompt this only loads the model.
		if err = g.load.Post(ctx, map[string]any{"model": g.model, "stream": false}, wire.Document{Into: new(struct{})}); err == nil {
			window, err = g.loadedWindow(ctx)
		} else {
			return 0, unbilled(err)
		}
	}
	if failure, ok := errors.AsType[*llm.Error](err); err != nil && (!ok || failure.Class != llm.Fatal) {
		return 0, unbilled(err)
	}
	return cmp.Or(window, g.configured, usualWindow), nil // an old Ollama, or a proxy, does not tell
}

func unbilled(err error) error {
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		failure.Unbilled = true
	}
	return err
}

func (g *ollamaGuard) loadedWindow(ctx context.Context) (int, error) {
	var list struct {
		Models []struct {
			Name   string
			Window int `json:"context_length"`
		}
	}
	err := g.running.Get(ctx, &list)
	for _, model := range list.Models {
		if strings.EqualFold(model.Name, g.model) || strings.EqualFold(model.Name, g.model+":latest") {
			return model.Window, nil
		}
	}
	return 0, err
}

// estimate leans high: four letters make a token, and a digit or another script's character one each.
func estimate(request llm.Request) int {
	quarters := 0
	count := func(texts ...string) {
		quarters += 4 * 8 // the template's own tokens
		for _, text := range texts {
			for _, r := range text {
				switch {
				case r > unicode.MaxASCII, unicode.IsDigit(r):
					quarters += 4
				case r == ' ', unicode.IsLetter(r):
					quarters++
				default:
					quarters += 3
				}
			}
		}
	}
	count(request.System)
	for _, tool := range request.Tools {
		count(tool.Name, tool.Description, string(tool.Parameters))
	}
	for _, m := range request.Messages {
		count(m.Text)
		for _, call := range m.Calls {
			count(call.Name, call.Arguments)
		}
		quarters += 4 * imageTokens * len(m.Images)
	}
	return quarters / 4
}
