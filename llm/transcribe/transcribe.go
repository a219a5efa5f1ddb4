// Package transcribe turns speech into text at an OpenAI-compatible /audio/transcriptions.
//
// It reports tokens where the provider counts them. Where the provider counts seconds, the
// tokens stay unknown and the raw usage holds the figure.
package transcribe

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"path"
	"slices"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

// Route is the path below a provider's base URL.
const Route = "/audio/transcriptions"

const maxAudio = 25 << 20

// Client calls one model. It is safe for concurrent use.
type Client struct {
	Endpoint wire.Endpoint
	Model    string
}

// Transcribe implements llm.Transcriber.
func (c *Client) Transcribe(ctx context.Context, name string, audio io.Reader) (llm.Response, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body) // writing to memory cannot fail
	_ = form.WriteField("model", c.Model)
	file, _ := form.CreateFormFile("file", "audio"+ending(name))
	switch n, err := io.Copy(file, io.LimitReader(audio, maxAudio+1)); {
	case err != nil || n == 0:
		return llm.Response{}, &llm.Error{Class: llm.Fatal, Reason: "the recording is empty or cannot be read", Unbilled: true}
	case n > maxAudio:
		return llm.Response{}, &llm.Error{Class: llm.Fatal, Reason: "the recording is larger than 25 MiB", Remedy: "Send it in parts.", Unbilled: true}
	}
	_ = form.Close()

	var answer struct {
		Text  *string
		Model string
		Usage json.RawMessage
	}
	err := c.Endpoint.Send(ctx, http.MethodPost, form.FormDataContentType(), &body, wire.Document{Into: &answer})
	response := wire.Receipt("", answer.Model, normalise(answer.Usage))
	if failure, ok := errors.AsType[*llm.Error](err); ok && failure.Class == llm.Overflow {
		failure.Class, failure.Reason, failure.Remedy = llm.Fatal, "the recording is too long for the model", "Send it in parts."
	}
	if err == nil && answer.Text == nil {
		err = wire.Malformed("the answer has no text")
	}
	if err == nil {
		response.Message = llm.Message{Role: llm.Assistant, Text: strings.TrimSpace(*answer.Text)}
	}
	return response, err
}

// ending is all of the sender's name for the file that the provider sees. Voice notes are Ogg under several names.
func ending(name string) string {
	if e := strings.ToLower(path.Ext(name)); slices.Contains(strings.Fields(".aac .flac .m4a .mp3 .mp4 .mpeg .mpga .wav .webm"), e) {
		return e
	}
	return ".ogg"
}

func normalise(raw json.RawMessage) llm.Usage {
	if !wire.Present(raw) {
		return llm.Usage{}
	}
	var u struct {
		wire.Bill
		Input      wire.Count `json:"input_tokens"`
		Output     wire.Count `json:"output_tokens"`
		Prompt     wire.Count `json:"prompt_tokens"`
		Completion wire.Count `json:"completion_tokens"`
	}
	_ = json.Unmarshal(raw, &u) // a field of another type stays unreported
	return llm.Usage{Input: cmp.Or(u.Input.N, u.Prompt.N), Output: cmp.Or(u.Output.N, u.Completion.N), Costs: u.Costs(), Raw: raw}
}
