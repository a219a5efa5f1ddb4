package app

import "paws/cmd/paws/server"

// httpParts is what the App keeps for the HTTP port.
type httpParts struct {
	// port is nil unless serve has opened one. A part that is added after addHTTP mounts
	// its handlers with port.Handle, behind the key check, or port.HandleOpen.
	port *server.Server
}

func (a *App) addHTTP() (err error) {
	h := a.cfg.HTTP
	if a.mode != Serve || h.Listen == "" {
		return nil
	}
	a.port, err = server.Listen(server.Options{Listen: h.Listen, Key: string(h.APIKey), Hosts: h.Hosts, Origins: h.Origins, Log: a.log})
	if err != nil {
		return a.cfg.Errorf("http.listen", "%w", err)
	}
	a.jobs, a.closers = append(a.jobs, a.port.Serve), append(a.closers, a.port.Close)
	return nil
}
