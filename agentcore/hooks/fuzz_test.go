package hooks

import (
	"encoding/json"
	"testing"
)

func FuzzVerdict(f *testing.F) {
	f.Add(`{"decision": "Deny", "reason": "no", "additionalContext": "more", "continue": false}`, "why")
	f.Add("plain words", "")
	f.Fuzz(func(t *testing.T, output, reason string) {
		if v, err := parse(output); v.Block && (err != nil || v.Context != "") {
			t.Errorf("%q gave %+v, %v", output, v, err)
		}
		denial, _ := json.Marshal(map[string]string{"decision": "deny", "reason": reason})
		if v, err := parse(string(denial)); !v.Block || err != nil {
			t.Errorf("%s gave %+v, %v", denial, v, err)
		}
	})
}
