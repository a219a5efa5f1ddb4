package app

import (
	"context"
	"io"
	"os"
	"slices"

	"paws/agentcore"
	"paws/agentcore/sandbox/netguard"
	"paws/agentcore/tools/web"
	"paws/coordinator"
	"paws/coordinator/documents"
	"paws/coordinator/people"
)

func (a *App) addWeb() error {
	a.offer(atLeast(people.Member), func() []agentcore.Tool { return a.webTools(a.guard) })
	a.offer(func(o coordinator.Origin) bool {
		return o.Person.Role == people.Guest && slices.Contains(a.cfg.Web.Guests, o.Message.Chat.Room())
	}, func() []agentcore.Tool {
		public := *a.guard
		public.Allow = nil // what an owner opens on the private network is not for just anyone
		return a.webTools(&public)
	})
	return nil
}

func (a *App) webTools(guard *netguard.Guard) []agentcore.Tool {
	tools := []agentcore.Tool{web.Fetch(guard, a.readPDF)}
	switch search := a.cfg.Web.Search; {
	case search == nil:
	case search.Provider == "brave":
		tools = append(tools, web.Search(web.Brave(search.URL, string(search.APIKey))))
	default:
		tools = append(tools, web.Search(web.SearXNG(search.URL)))
	}
	return tools
}

func (a *App) readPDF(ctx context.Context, pdf io.Reader, limit int) (text string, cut bool, err error) {
	file, err := a.coordinator.Spool.Copy("page.pdf", pdf)
	if err != nil {
		return "", false, err
	}
	defer func() { _ = os.Remove(file.Path) }() // or the spool's pruning will
	return documents.Text(ctx, file.Path, limit)
}
