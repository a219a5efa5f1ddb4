package app

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"paws/agentcore"
	"paws/agentcore/tools/mcp"
	"paws/coordinator"
	"paws/coordinator/documents"
	"paws/internal/config"
	"paws/llm"
)

func (a *App) addMCP() error {
	for _, name := range slices.Sorted(maps.Keys(a.cfg.MCP)) {
		section := a.cfg.MCP[name]
		options := mcp.Options{
			Name: name, Description: section.Description,
			Command: section.Command, Args: section.Args, Env: section.Env.List(), Dir: section.Dir,
			URL: section.URL, Headers: map[string]string{}, Timeout: section.Timeout, Idle: section.Idle,
			Offers: narrowing(section.Tools), Confirm: section.Confirm.Matches, Store: a.spoolPicture, Secrets: a.secrets,
		}
		for header, value := range section.Headers {
			options.Headers[header] = string(value)
		}
		server := mcp.New(options)
		a.closers = append(a.closers, server.Close)
		a.offer(func(o coordinator.Origin) bool { return hasServer(o, &section) }, func() []agentcore.Tool { return []agentcore.Tool{server.Tool()} })
	}
	return nil
}

// narrowing returns nil, which stands for every tool, if the config names none.
func narrowing(m config.Matcher) func(string) bool {
	if len(m) == 0 {
		return nil
	}
	return m.Matches
}

// spoolPicture keeps a tool's picture in a form that every provider accepts.
func (a *App) spoolPicture(ctx context.Context, picture []byte) (llm.Image, error) {
	file, err := a.coordinator.Spool.Copy("picture", bytes.NewReader(picture))
	if err != nil {
		return llm.Image{}, err
	}
	image, err := documents.Image(ctx, file.Path)
	if err != nil {
		return llm.Image{}, err
	}
	return *image, nil
}
