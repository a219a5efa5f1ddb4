package wire

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"paws/llm"
)

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		status       int
		header, body string
		class        llm.Class
		billed       bool
		after        time.Duration
	}{
		{status: 400, body: `{"error":{"code":"context_length_exceeded"}}`, class: llm.Overflow},
		{status: 400, body: `{"type":"error","error":{"type":"invalid_request_error","message":"Prompt is too long: 9 > 8"}}`, class: llm.Overflow},
		{status: 400, body: `[{"error":{"code":400,"message":"The input token count (9) exceeds the maximum (8)"}}]`, class: llm.Overflow},
		{status: 400, body: `{"object":"error","message":"The maximum context length is 8","code":null}`, class: llm.Overflow},
		{status: 500, body: `{"error":"the request exceeds the available context size"}`, class: llm.Overflow, billed: true},
		{status: 413, body: `<html>Too large</html>`, class: llm.Overflow},
		{status: 429, body: `{"error":{"message":"Rate limit reached; reduce the length"}}`, class: llm.Retry},
		{status: 422, body: `{"detail":[{"msg":"Extra field","input":"prompt is too long"}]}`, class: llm.Fatal},
		{status: 402, class: llm.Quota},
		{status: 429, header: "X-Should-Retry: true", body: `{"error":{"type":"insufficient_quota"}}`, class: llm.Quota},
		{status: 429, body: `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`, class: llm.Quota},
		{status: 429, body: `{"error":{"details":[{"violations":[{"quotaId":"RequestsPerDay"}]}]}}`, class: llm.Quota},
		{
			status: 429, class: llm.Retry, after: 58 * time.Second,
			body: `{"error":{"message":"Check your quota and billing","details":[{"violations":[{"quotaId":"RequestsPerMinute"}]},{"retryDelay":"58s"}]}}`,
		},
		{status: 401, body: `{"detail":"no"}`, class: llm.Auth},
		{status: 403, class: llm.Auth},
		{status: 400, body: `{"error":{"message":"API key not valid."}}`, class: llm.Auth},
		{status: 429, header: "Retry-After: 1.5", class: llm.Retry, after: 1500 * time.Millisecond},
		{status: 429, header: "Retry-After-Ms: 20", class: llm.Retry, after: 20 * time.Millisecond},
		{status: 429, header: "Retry-After: Sat, 01 Jan 2000 00:01:00 GMT", class: llm.Retry, after: time.Minute},
		{status: 429, header: "Retry-After: -1", class: llm.Retry},
		{status: 529, class: llm.Retry},
		{status: 502, body: `<html>Bad gateway</html>`, class: llm.Retry, billed: true},
		{status: 500, header: "X-Should-Retry: false", class: llm.Fatal, billed: true},
		{status: 400, header: "X-Should-Retry: true", class: llm.Retry},
		{status: 404, class: llm.Fatal},
		// The model has run by the time its output is found wrong.
		{status: 400, body: `{"error":{"code":"tool_use_failed"}}`, class: llm.Retry, billed: true},
	} {
		synctest.Test(t, func(t *testing.T) { // its clock starts with the year 2000
			name, value, _ := strings.Cut(c.header, ": ")
			got := Classify(c.status, http.Header{name: {value}}, []byte(c.body))
			if got.Class != c.class || got.Unbilled == c.billed || got.RetryAfter != c.after {
				t.Errorf("%d %s %s: got %#v", c.status, c.header, c.body, got)
			}
		})
	}
}

// onEvent is a decoder whose streams end with the event "end".
type onEvent func()

func (f onEvent) Event(_ string, data []byte) (bool, error) { f(); return string(data) == "end", nil }
func (onEvent) Whole([]byte) error                          { return nil }

func post(t *testing.T, base string, idle time.Duration) *llm.Error {
	endpoint := NewEndpoint(base, "/go")
	endpoint.Secret, endpoint.Header, endpoint.idle = "hunter2", http.Header{"X-Key": {"hunter2"}}, cmp.Or(idle, maxSilence)
	err := endpoint.Post(t.Context(), "question", onEvent(func() {}))
	failure, ok := errors.AsType[*llm.Error](err)
	if err != nil && (!ok || strings.Contains(fmt.Sprint(*failure), "hunter")) {
		t.Fatalf("got %#v", err)
	}
	return failure
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestRedirectsStayOnTheOrigin(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if target, ok := map[string]string{"/away/go": elsewhere.URL, "/moved/go": "/go", "/loop/go": "/loop/go"}[r.URL.Path]; ok {
			http.Redirect(w, r, target, http.StatusTemporaryRedirect)
		} else if body, _ := io.ReadAll(r.Body); r.Header.Get("X-Key") == "hunter2" && len(body) > 0 {
			_, _ = io.WriteString(w, "{}")
		}
	})
	for path, followed := range map[string]bool{"/away": false, "/loop": false, "/moved": true} {
		if got := post(t, server.URL+path, 0); (got == nil) != followed || got != nil && got.Class != llm.Fatal {
			t.Errorf("%s: got %#v", path, got)
		}
	}
}

func TestFailuresToConnect(t *testing.T) {
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	if got := post(t, untrusted.URL+"?key=hunter3", 0); got == nil || got.Class != llm.Fatal || !got.Unbilled {
		t.Errorf("an unknown certificate: got %#v", got)
	}
	hangsUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if got := post(t, hangsUp.URL+"?key=hunter3", 0); got == nil || got.Class != llm.Retry || got.Unbilled {
		t.Errorf("a hang-up after the request: got %#v", got)
	}
}

func TestDetailIsShortAndHasNoKey(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, strings.Repeat(r.Header.Get("X-Key")+"\n", 10_000), http.StatusBadRequest)
	})
	if got := post(t, server.URL, 0); got == nil || !strings.HasPrefix(got.Detail, "[key] [key]") || len(got.Detail) > maxDetail {
		t.Errorf("got %#v", got)
	}
}

func TestSilenceBeforeTheHeaders(t *testing.T) {
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	if got := post(t, server.URL, 20*time.Millisecond); got == nil || got.Class != llm.Retry {
		t.Errorf("got %#v", got)
	}
}

func TestStalls(t *testing.T) {
	for _, c := range []struct {
		name, repeated, last string        // repeated comes every 59 seconds, 30 times
		callerTakes          time.Duration // for each event
		want                 string
	}{
		{name: "slow events", repeated: "data: a\n\n", last: "data: end\n\n", want: "<nil> after 29m30.05s"},
		{name: "a slow caller", repeated: "data: a\n\n", last: "data: end\n\n", callerTakes: time.Hour, want: "<nil> after 31h0m59.05s"},
		{name: "silence", repeated: "data: a\n\n", want: "the provider sent nothing for 1m0s after 30m30s"},
		{name: "only comments", repeated: ": busy\n\n", want: "the provider made no progress for 5m0s after 5m54s"},
		{name: "only pings", repeated: "event: ping\ndata: {}\n\n", want: "the provider made no progress for 20m0s after 20m39s"},
		{name: "only keep-alives", repeated: "event: keepalive\ndata: {}\n\n", want: "the provider made no progress for 20m0s after 20m39s"},
		{name: "pings among events", repeated: "event: ping\ndata: {}\n\ndata: a\n\n", last: "data: end\n\n", want: "<nil> after 29m30.05s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			ctx, w := startWatch(t.Context(), time.Minute)
			body, server := io.Pipe()
			w.body = body
			stopped := make(chan struct{})
			go func() {
				<-ctx.Done()
				server.CloseWithError(ctx.Err())
			}()
			go func() {
				defer close(stopped)
				for range 30 {
					time.Sleep(59 * time.Second)
					_, _ = io.WriteString(server, c.repeated)
				}
				_, _ = io.WriteString(server, c.last)
			}()
			err := w.read(onEvent(func() { time.Sleep(c.callerTakes) }))
			if got := fmt.Sprintf("%v after %v", err, time.Since(began)); got != c.want {
				t.Errorf("%s: got %s", c.name, got)
			}
			w.stop()
			<-stopped
		})
	}
}

// Scanning it anew after each byte would take hours.
func TestALongEventInSmallPieces(t *testing.T) {
	_, w := startWatch(t.Context(), time.Hour)
	defer w.stop()
	events := 0
	body := iotest.OneByteReader(strings.NewReader("data: " + strings.Repeat("a", 3<<20) + "\r\rdata: end\n\n"))
	if w.ended = true; w.readEvents(body, onEvent(func() { events++ })) != nil || events != 2 {
		t.Errorf("%d events", events)
	}
}

func TestNoConnectionIsKeptToAServerThatHangsUp(t *testing.T) {
	for name, want := range map[string]string{"llama.cpp": "[true true true]", "other": "[true false false]"} {
		closing := make(chan bool, 3)
		endpoint := NewEndpoint(serve(t, func(w http.ResponseWriter, r *http.Request) {
			closing <- r.Close
			w.Header().Set("Server", name)
			_, _ = io.WriteString(w, "data: end\n\n")
		}).URL, "/go")
		var got []bool
		for range 3 {
			if err := endpoint.Post(t.Context(), "question", onEvent(func() {})); err != nil {
				t.Fatal(err)
			}
			got = append(got, <-closing)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: the requests asked to close: %v", name, got)
		}
	}
}

func TestPicturesGoByTheirContent(t *testing.T) {
	var images []llm.Image
	for _, c := range [][2]string{{"image/jpeg", "\x89PNG\r\n\x1a\n"}, {"image/svg+xml", "<svg/>"}, {"image/png", "BM123456"}} {
		images = append(images, llm.Image{MIME: c[0], Path: filepath.Join(t.TempDir(), "image")})
		if err := os.WriteFile(images[len(images)-1].Path, []byte(c[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text, pictures := Pictures("see", images)
	if text != "see\n"+UnfitImage+"\n"+UnfitImage || len(pictures) != 1 || pictures[0].MIME != "image/png" || pictures[0].Base64() != "iVBORw0KGgo=" {
		t.Errorf("got %q, %+v", text, pictures)
	}
}
