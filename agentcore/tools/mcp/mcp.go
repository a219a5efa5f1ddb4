// Package mcp gives an agent the tools of Model Context Protocol servers.
//
// A server is one line in the prompt, and nothing runs until the model asks about it. It is
// started again after a crash, a hang or a long idle time, and never outlives this process.
// A call is sent at most once. Everything that a server sends is bounded.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"paws/agentcore"
	"paws/llm"
)

// The defaults of Options.
const (
	DefaultTimeout = 2 * time.Minute
	DefaultIdle    = 30 * time.Minute
)

const maxTools = 1000

// Options describe a server, which has either a Command or a URL.
type Options struct {
	Name, Description string

	Command string
	Args    []string
	Env     []string // all that it gets, as NAME=value
	Dir     string

	URL     string
	Headers map[string]string

	// Timeout bounds each call, with the start that it may need. After Idle without one the server is stopped.
	Timeout, Idle time.Duration
	// Offers, if set, picks the tools that may be called, and Confirm those that are of high risk.
	Offers, Confirm func(tool string) bool
	// Store keeps a picture for the model. Without it pictures are left out.
	Store func(ctx context.Context, picture []byte) (llm.Image, error)
	// Secrets are masked before a text is cut, which could leave half of one.
	Secrets *agentcore.Secrets
}

// Tool returns the family of the server's tools: mcp_NAME lists them, and mcp_NAME__TOOL is one.
func (s *Server) Tool() agentcore.Tool {
	about := strings.TrimSuffix(strings.Join(strings.Fields(cmp.Or(s.Description, "an MCP server")), " "), ".")
	return agentcore.Tool{
		Spec:     llm.Tool{Name: s.family(), Description: about, Parameters: json.RawMessage(`{"type":"object"}`)},
		OnDemand: true, Brief: about + "; read it to list its tools", Describe: s.catalogue, Member: s.member,
	}
}

func (s *Server) family() string { return "mcp_" + s.Name }

func (s *Server) fullName(tool string) string { return s.family() + agentcore.MemberSeparator + tool }

// offers also refuses names that could not be shown for approval as they are.
func (s *Server) offers(tool string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./: "
	return tool != "" && len(tool) <= 128 && strings.Trim(tool, allowed) == "" && (s.Offers == nil || s.Offers(tool))
}

func (s *Server) unknown() error {
	return fmt.Errorf("there is no such tool; give %s only the name %s to list them", agentcore.Dispatcher, s.family())
}

func (s *Server) member(name string) (agentcore.Tool, error) {
	if !s.offers(name) {
		return agentcore.Tool{}, s.unknown()
	}
	return agentcore.Tool{
		// A server's word that a tool only reads is not enough to run it twice.
		Spec: llm.Tool{Name: s.fullName(name)}, Effect: agentcore.Acts, OnDemand: true,
		Describe: func(ctx context.Context) (string, error) {
			output, err := s.withTool(ctx, name, func(_ context.Context, _ *connection, tool *sdk.Tool) (agentcore.Output, error) {
				return agentcore.Output{Text: s.bound(s.manual(tool))}, nil
			})
			return output.Text, err
		},
		Assess: func(_ agentcore.Env, arguments json.RawMessage) (found agentcore.Assessment, err error) {
			if found.Risk = agentcore.RiskMedium; s.Confirm != nil && s.Confirm(name) {
				found.Risk, found.Reason = agentcore.RiskHigh, "the config marks it as needing approval"
			}
			_, err = asObject(arguments)
			return found, err
		},
		Run: func(ctx context.Context, _ agentcore.Env, arguments json.RawMessage) (agentcore.Output, error) {
			return s.call(ctx, name, arguments)
		},
	}, nil
}

func asObject(arguments json.RawMessage) (json.RawMessage, error) {
	text := cmp.Or(strings.TrimSpace(string(arguments)), "{}")
	if text[0] != '{' || !json.Valid([]byte(text)) {
		return nil, errors.New("the arguments must be one JSON object")
	}
	return json.RawMessage(text), nil
}

func (s *Server) call(ctx context.Context, name string, arguments json.RawMessage) (agentcore.Output, error) {
	arguments, err := asObject(arguments)
	if err != nil {
		return agentcore.Output{}, err
	}
	return s.withTool(ctx, name, func(limited context.Context, c *connection, tool *sdk.Tool) (agentcore.Output, error) {
		result, err := ask(limited, c, func() (*sdk.CallToolResult, error) {
			return c.session.CallTool(limited, &sdk.CallToolParams{Name: name, Arguments: arguments})
		})
		switch refusal := refusalIn(err); {
		case err == nil:
			return s.output(ctx, result)
		case refusal != nil && refusal.Code == jsonrpc.CodeInvalidParams:
			return agentcore.Output{}, errors.New(s.bound(refusal.Message + "\n" + s.manual(tool)))
		case refusal != nil:
			return agentcore.Output{}, errors.New(s.bound("The server reports an error: " + refusal.Message))
		}
		return agentcore.Output{}, fmt.Errorf("%w\nThe call may or may not have taken effect; check before you repeat it", s.fault(ctx, c, err))
	})
}

func (s *Server) withTool(ctx context.Context, name string, f func(context.Context, *connection, *sdk.Tool) (agentcore.Output, error)) (output agentcore.Output, err error) {
	err = s.use(ctx, func(ctx context.Context, c *connection, tools []*sdk.Tool) (err error) {
		i := slices.IndexFunc(tools, func(tool *sdk.Tool) bool { return tool.Name == name })
		if i < 0 {
			return s.unknown()
		}
		output, err = f(ctx, c, tools[i])
		return err
	})
	return output, err
}

// list asks for the tools that are on offer.
func (s *Server) list(ctx context.Context, c *connection) (tools []*sdk.Tool, err error) {
	if abilities := c.session.InitializeResult().Capabilities; abilities != nil && abilities.Tools == nil {
		return nil, nil
	}
	seen := 0
	for tool, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if seen++; seen > maxTools {
			return nil, fmt.Errorf("it has more than %d tools", maxTools)
		}
		if tool != nil && s.offers(tool.Name) {
			tools = append(tools, tool)
		}
	}
	return tools, nil
}
