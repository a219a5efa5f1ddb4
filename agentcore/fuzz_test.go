package agentcore_test

import (
	"encoding/json"
	"strings"
	"testing"

	"paws/agentcore"
)

func FuzzEvent(f *testing.F) {
	for _, body := range []agentcore.Body{agentcore.Message{}, agentcore.Reply{}, agentcore.Result{}, agentcore.Asked{}, agentcore.Condensed{}} {
		data, _ := json.Marshal(body)
		f.Add(body.Kind(), data)
	}
	f.Fuzz(func(t *testing.T, kind string, data []byte) {
		body, err := agentcore.DecodeBody(kind, data)
		if err != nil {
			return
		}
		stored, err := json.Marshal(body)
		if err == nil {
			_, err = agentcore.DecodeBody(kind, stored)
		}
		if err != nil || body.Kind() != kind {
			t.Errorf("%s %s gave %+v, which cannot be stored and read again: %v", kind, data, body, err)
		}
	})
}

func FuzzMask(f *testing.F) {
	f.Add("a key: ", "sk-12", " and more")
	f.Fuzz(func(t *testing.T, before, between, after string) {
		const secret = "sk-12sk-1234567"
		var secrets agentcore.Secrets
		secrets.Add(secret)
		if masked := secrets.Mask(before + secret + between + secret + after); strings.Contains(masked, secret) {
			t.Errorf("the secret is in %q", masked)
		}
	})
}
