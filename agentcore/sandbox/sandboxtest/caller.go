package sandboxtest

import (
	"context"
	"encoding/json"
	"regexp"
	"testing"

	"paws/agentcore"
)

// Secret is the value that Mask hides.
const Secret = "token-5f2a9c71d3" //nolint:gosec // it opens nothing

// Mask returns secrets that hide Secret.
func Mask() *agentcore.Secrets {
	secrets := new(agentcore.Secrets)
	secrets.Add(Secret)
	return secrets
}

// Caller calls a tool as one person in one conversation. A copy with another Env is someone else.
type Caller struct {
	T    testing.TB
	Env  agentcore.Env
	tool agentcore.Tool
}

// NewOwner returns an owner with an empty workspace.
func NewOwner(t testing.TB, tool agentcore.Tool) Caller {
	t.Helper()
	return Caller{t, agentcore.Env{Conversation: 1, Workspace: t.TempDir(), Person: "owner", Owner: true}, tool}
}

// Try calls the tool with the arguments as JSON.
func (c Caller) Try(ctx context.Context, arguments any) (string, error) {
	text, err := json.Marshal(arguments)
	if err != nil {
		return "", err
	}
	output, err := c.tool.Run(ctx, c.Env, text)
	return output.Text, err
}

// Send requires the whole answer, or "error: " and the error, to match a pattern.
func (c Caller) Send(arguments any, pattern string) string {
	c.T.Helper()
	got, err := c.Try(c.T.Context(), arguments)
	if err != nil {
		got = "error: " + err.Error()
	}
	if !regexp.MustCompile(`(?s)^(?:` + pattern + `)$`).MatchString(got) {
		c.T.Errorf("%+.200v\n got %.2000q\nwant %q", arguments, got, pattern)
	}
	return got
}
