package app

import (
	"sync"

	"paws/agentcore"
	"paws/agentcore/tools/python"
	"paws/coordinator"
)

func (a *App) addPython() error {
	shells := a.cfg.Sandbox.Terminal
	interpreters := python.New(python.Options{Sandbox: a.sandbox, Mask: a.secrets, Idle: shells.Idle, Max: shells.MaxShells})
	available := sync.OnceValue(interpreters.Available)
	a.offer(func(o coordinator.Origin) bool { return a.mayRunCommands(o) && available() },
		func() []agentcore.Tool { return []agentcore.Tool{a.makingWay(interpreters.Tool())} })
	a.makeWay = append(a.makeWay, interpreters.MakeWay)
	a.coordinator.OnStop(interpreters.Stop)
	a.closers = append(a.closers, interpreters.Close)
	return nil
}
