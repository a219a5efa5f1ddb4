package agentcore_test

import (
	"context"
	"fmt"

	"paws/agentcore"
	"paws/llm"
)

// feeder stands in for a model: it calls the tool, and then reports the result.
type feeder struct{}

func (feeder) Complete(_ context.Context, request llm.Request) (llm.Response, error) {
	if last := request.Messages[len(request.Messages)-1]; last.Role == llm.ToolResult {
		return llm.Response{Message: llm.Message{Text: last.Text}}, nil
	}
	return llm.Response{Message: llm.Message{Calls: []llm.ToolCall{{ID: "1", Name: "feed", Arguments: `{"grams":40}`}}}}, nil
}

// A program with a tool of its own pauses a turn, and takes it up again from the log alone.
func Example() {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	type portion struct {
		Grams int `json:"grams" jsonschema:"how much to serve"`
	}
	var first *agentcore.Conversation
	feed := agentcore.NewTool("feed", "Feed the cat.", agentcore.Acts,
		func(_ context.Context, _ agentcore.Env, p portion) (agentcore.Output, error) {
			fmt.Println("feeding")
			first.Pause() // as a shutdown would
			return agentcore.Output{Text: fmt.Sprintf("Served %d g.", p.Grams)}, nil
		})
	ctx, agent, log := context.Background(), &agentcore.Agent{Tools: []agentcore.Tool{feed}}, &agentcore.MemoryLog{}

	first, err := agentcore.Open(ctx, agent, feeder{}, agentcore.Env{}, log)
	check(err)
	check(first.Send(ctx, agentcore.Message{Text: "The cat is hungry."}))
	_, err = first.Run(ctx)
	check(err)
	fmt.Println("paused:", first.State().Status == agentcore.StatusPaused)

	second, err := agentcore.Open(ctx, agent, feeder{}, agentcore.Env{}, log)
	check(err)
	posts, err := second.Run(ctx)
	check(err)
	fmt.Println(posts[0].Text)
	// Output:
	// feeding
	// paused: true
	// Served 40 g.
}
