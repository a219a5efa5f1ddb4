package subscription

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout = 45 * time.Second
	maxResponse    = 8 << 20 // the list of Codex models holds their prompts
)

// newClient keeps no connection, since calls are rare, and lets no redirect carry a token away.
func newClient() *http.Client {
	return &http.Client{
		Timeout:       requestTimeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// refusal is an answer other than success. Of the service's words it keeps the error code alone.
type refusal struct {
	status int
	code   string
}

func (r *refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.status, r.code))
}

// newRefusal reads both {"error": "code"} and {"error": {"code": "code"}}.
func newRefusal(status int, body []byte) *refusal {
	var flat struct{ Error string }
	if json.Unmarshal(body, &flat) != nil {
		var nested struct{ Error struct{ Code string } }
		_ = json.Unmarshal(body, &nested) // any other body has no code
		flat.Error = nested.Error.Code
	}
	return &refusal{status, plainCode(flat.Error)}
}

// plainCode returns a code such as "access_denied", or "" for text that a chat should not be shown.
func plainCode(code string) string {
	if len(code) > 64 || strings.Trim(code, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return ""
	}
	return code
}

// refused returns the refusal in err, or a zero one.
func refused(err error) refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return *r
	}
	return refusal{}
}

func get(ctx context.Context, address string, header http.Header, answer any) error {
	return send(ctx, http.MethodGet, address, header, nil, answer)
}

func postForm(ctx context.Context, address string, form url.Values, answer any) error {
	return send(ctx, http.MethodPost, address, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, []byte(form.Encode()), answer)
}

func postJSON(ctx context.Context, address string, fields map[string]string, answer any) error {
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return send(ctx, http.MethodPost, address, http.Header{"Content-Type": {"application/json"}}, body, answer)
}

// send makes a request once, and decodes the answer unless that is nil.
func send(ctx context.Context, method, address string, header http.Header, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	header.Set("User-Agent", "paws")
	response, err := newClient().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	switch {
	case err != nil:
		return err
	case response.StatusCode/100 != 2:
		return newRefusal(response.StatusCode, data)
	case answer != nil && json.Unmarshal(data, answer) != nil:
		return fmt.Errorf("%s sent an answer that is not the expected JSON", request.URL.Host)
	}
	return nil
}
