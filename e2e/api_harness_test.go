package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"paws/internal/servicetest"
)

const apiKey = "api-key-of-the-test-5c1e9b"

// apiPort is an installation's HTTP port.
type apiPort struct {
	in  *installation
	url string
}

// useAPI picks a port that is free now, so that it stays the same through a restart.
func (in *installation) useAPI() apiPort {
	address := servicetest.FreeAddress(in.t)
	in.set("http", "{listen: %q, api_key: %q}", address, in.secret(apiKey))
	return apiPort{in, "http://" + address}
}

// serve starts paws, and waits for its port.
func (p apiPort) serve(env ...string) *process {
	p.in.t.Helper()
	server := p.in.serve(env...)
	p.in.await("the port", func() bool {
		response, err := http.Get(p.url + "/server_info")
		return server.exited() || (err == nil && response.Body.Close() == nil)
	})
	return server
}

// call makes a request, such as "GET /server_info", that must get the given status. Headers
// are pairs of name and value, and come after the key's.
func (p apiPort) call(status int, route, body string, headers ...string) string {
	p.in.t.Helper()
	got, reply := p.try(route, body, headers...)
	if got != status {
		p.in.t.Fatalf("%s %.100s: got %d, want %d: %s", route, body, got, status, reply)
	}
	return reply
}

func (p apiPort) try(route, body string, headers ...string) (int, string) {
	p.in.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, p.url+path, strings.NewReader(body))
	p.in.must(err)
	request.Close = true
	request.Header.Set("X-Session-API-Key", apiKey)
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	response, err := http.DefaultClient.Do(request)
	p.in.must(err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	p.in.must(err)
	p.in.checkNoSecret("a reply", string(reply))
	return response.StatusCode, strings.TrimSpace(string(reply))
}

func decoded[T any](in *installation, text string) (value T) {
	in.t.Helper()
	in.must(json.Unmarshal([]byte(text), &value))
	return value
}

// create returns the path of a new conversation.
func (p apiPort) create(body string) string {
	p.in.t.Helper()
	return "/api/conversations/" + decoded[struct{ ID string }](p.in, p.call(201, "POST /api/conversations", body)).ID
}

func userSays(text string, run bool) string {
	message, _ := json.Marshal(map[string]any{"role": "user", "run": run, "content": []map[string]string{{"type": "text", "text": text}}})
	return string(message)
}

// await returns the conversation once it has the status.
func (p apiPort) await(conversation, status string) (info string) {
	p.in.t.Helper()
	p.in.await("the status "+status, func() bool {
		info = p.call(200, "GET "+conversation, "")
		return strings.Contains(info, `"execution_status":"`+status+`"`)
	})
	return info
}

func (p apiPort) answer(conversation string) string {
	p.in.t.Helper()
	p.await(conversation, "finished")
	return decoded[struct{ Response string }](p.in, p.call(200, "GET "+conversation+"/agent_final_response", "")).Response
}
