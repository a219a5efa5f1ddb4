package providers

import (
	"os"
	"strings"
	"testing"

	"paws/llm"
	"paws/llm/llmtest"
)

// TestLive spends money. PAWS_LIVE lists PROVIDER=MODEL or PROVIDER=MODEL=BASE_URL, with spaces
// between entries; each key comes from its usual variable.
func TestLive(t *testing.T) {
	entries := strings.Fields(os.Getenv("PAWS_LIVE"))
	if len(entries) == 0 {
		t.Skip("PAWS_LIVE is not set")
	}
	for _, entry := range entries {
		parts := append(strings.SplitN(entry, "=", 3), "", "")
		t.Run(parts[0], func(t *testing.T) {
			profile, err := New(Settings{
				Provider: parts[0], Model: parts[1], BaseURL: parts[2], MaxOutput: 4000,
				UsualKey: func(p Preset) string { return os.Getenv(p.KeyVariable) },
			})
			if err != nil {
				t.Fatal(err)
			}
			request := llmtest.Ask("Use the tool to find the temperature in Florence, then tell me it in digits.")
			request.Tools = []llm.Tool{{
				Name: "weather", Description: "Gives the temperature in a city.",
				Parameters: []byte(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
			}}
			first, err := profile.Client.Complete(t.Context(), request)
			if err != nil || len(first.Message.Calls) == 0 || first.Usage.Input == nil {
				t.Fatalf("got %s, %#v", llmtest.Outcome(first, err), err)
			}
			second, err := profile.Client.Complete(t.Context(), llmtest.Continue(request, first.Message))
			if replay := second.Message.Replay; err != nil || !strings.Contains(second.Message.Text, "40") || second.Usage.Output == nil || replay != nil && replay.Fresh {
				t.Fatalf("got %s, %+v, %#v", llmtest.Outcome(second, err), replay, err)
			}
		})
	}
}
