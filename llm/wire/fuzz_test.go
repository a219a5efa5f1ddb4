package wire

import (
	"net/http"
	"testing"
)

func FuzzClassify(f *testing.F) {
	f.Add(uint8(29), `{"error":{"message":"Try again in 1.5s","code":"rate_limit_exceeded","details":[{"retryDelay":"7s"}]}}`, "2")
	f.Add(uint8(100), `[{"detail":[{"msg":"a"}]}]`, "Wed, 21 Oct 2015 07:28:00 GMT")
	f.Fuzz(func(t *testing.T, status uint8, body, pause string) {
		answer, event := Classify(400+int(status), http.Header{"Retry-After": {pause}}, []byte(body)), ClassifyEvent([]byte(body))
		if answer.Reason == "" || event.Reason == "" || answer.RetryAfter < 0 || event.RetryAfter < 0 {
			t.Errorf("%q gave %#v and %#v", body, answer, event)
		}
	})
}
