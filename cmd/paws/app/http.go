package app

import (
	"slices"

	"paws/agentcore"
	"paws/bridges"
	"paws/cmd/paws/server"
	"paws/coordinator"
	"paws/coordinator/chats"
)

// httpParts is what the App keeps for the HTTP port.
type httpParts struct {
	// port is nil unless serve has opened one. A part that is added after addHTTP mounts
	// its handlers with port.Handle, behind the key check, or port.HandleOpen.
	port *server.Server
}

func (a *App) addHTTP() error {
	// A webhook's prompt may still be queued from when the config had a port.
	a.finishers = slices.Insert(a.finishers, 0, confineOutsiders)
	h := a.cfg.HTTP
	if h.Listen == "" {
		return nil
	}
	a.coordinator.People.AdmitProgram(coordinator.RemoteAccount)
	if a.mode != Serve {
		return nil
	}
	hooks, err := a.webhooks()
	if err != nil {
		return err
	}
	a.port, err = server.Listen(server.Options{Listen: h.Listen, Key: string(h.APIKey), Hosts: h.Hosts, Origins: h.Origins, Log: a.log})
	if err != nil {
		return a.cfg.Errorf("http.listen", "%w", err)
	}
	a.port.MountAPI(server.API{
		Coordinator: a.coordinator, ChatGPT: a.logins().ChatGPT, Confirm: agentcore.Confirm(a.cfg.Agent.Confirm), MaxSteps: a.cfg.Agent.MaxSteps,
	})
	a.port.MountWebhooks(a.coordinator, hooks)
	a.jobs, a.closers = append(a.jobs, a.port.Serve), append(a.closers, a.port.Close)
	return nil
}

func (a *App) webhooks() (map[string]server.Webhook, error) {
	hooks := map[string]server.Webhook{}
	for name, w := range a.cfg.HTTP.Webhooks {
		hook := server.Webhook{Chat: chats.ParseKey(w.Chat), Person: w.Person, Key: string(w.Key)}
		bridge := a.coordinator.Bridges[hook.Chat.Platform]
		if _, live := bridge.(bridges.Live); bridge == nil || live {
			return nil, a.cfg.Errorf("http.webhooks."+name+".chat", "must be on a platform that has a section under bridges")
		}
		hooks[name] = hook
	}
	return hooks, nil
}
