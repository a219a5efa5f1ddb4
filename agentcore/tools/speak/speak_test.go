package speak_test

import (
	"testing"

	"paws/agentcore"
	"paws/agentcore/tools/speak"
)

func TestOnlyFinishEndsTheTurnOrMaySayNothing(t *testing.T) {
	for _, tool := range []agentcore.Tool{speak.Finish(), speak.SendMessage()} {
		finish := tool.Spec.Name == "finish"
		output, err := tool.Run(t.Context(), agentcore.Env{}, []byte(`{"message":"hi"}`))
		if err != nil || output.Say != "hi" || output.Finish != finish || tool.Effect != agentcore.Instant {
			t.Errorf("%s gave %+v, %v", tool.Spec.Name, output, err)
		}
		if _, err := tool.Run(t.Context(), agentcore.Env{}, []byte(`{"message":" "}`)); (err == nil) != finish {
			t.Errorf("%s with a blank message: %v", tool.Spec.Name, err)
		}
	}
}
