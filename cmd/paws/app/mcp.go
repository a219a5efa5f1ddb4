package app

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"paws/agentcore"
	"paws/agentcore/tools/mcp"
	"paws/coordinator"
	"paws/coordinator/documents"
	"paws/coordinator/people"
	"paws/internal/config"
	"paws/llm"
)

func (a *App) addMCP() error {
	for _, name := range slices.Sorted(maps.Keys(a.cfg.MCP)) {
		section := a.cfg.MCP[name]
		a.secrets.Add(section.Secrets()...)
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

// hasServer says who gets an MCP server. A guest is in no grant but "guest", and then only in its chats, if it has any.
func hasServer(o coordinator.Origin, s *config.MCPServer) bool {
	chat := o.Message.Chat
	switch role := o.Person.Role; {
	case role == people.Owner:
		return true
	case role < people.Member:
		return slices.Contains(s.Roles, "guest") && (len(s.Chats) == 0 || slices.Contains(s.Chats, chat.Room()))
	}
	return slices.Contains(s.Chats, chat.Room()) || slices.Contains(s.Roles, "member") ||
		(slices.Contains(s.Roles, "guest") && len(s.Chats) == 0) ||
		slices.ContainsFunc(o.Message.Sender.Roles, func(role string) bool { return slices.Contains(s.Roles, chat.Platform+":"+role) }) ||
		slices.ContainsFunc(s.Accounts, func(account string) bool {
			platform, id, _ := strings.Cut(account, ":")
			return slices.Contains(o.Person.Accounts, people.Account(platform, id))
		})
}

// spoolPicture keeps a tool's picture in a form that every provider accepts.
func (a *App) spoolPicture(ctx context.Context, picture []byte) (image llm.Image, err error) {
	image.Path, err = a.coordinator.Spool.Write(func(w io.Writer) error {
		_, err := w.Write(picture)
		return err
	})
	if err != nil {
		return image, err
	}
	if image.MIME, err = documents.Picture(image.Path); err != nil {
		return image, err
	}
	shrunk, err := documents.Shrink(ctx, image.Path, image.Path+".jpg")
	if shrunk {
		image = llm.Image{MIME: "image/jpeg", Path: image.Path + ".jpg"}
	}
	return image, err
}
