package app

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/tools/browser"
	"paws/coordinator"
	"paws/coordinator/people"
)

func (a *App) addBrowser() error {
	section := a.cfg.Browser
	if section.Off {
		return nil
	}
	program, missing := browser.Find(section.Program)
	if missing != nil && section.Program != "" && a.mode != Offline {
		return a.cfg.Errorf("browser.program", "%w", missing)
	}
	obstacle := sync.OnceValue(func() error {
		switch tier, _ := a.sandbox.Tier(); {
		case missing != nil:
			return missing
		case tier != sandbox.Namespaces:
			return errors.New("it needs the sandbox's tier namespaces")
		case a.cfg.Sandbox.Network.Offline:
			return errors.New("sandbox.network.offline is set")
		case !a.sandbox.Shows(program) && a.holdsPrivate(filepath.Dir(program)):
			return fmt.Errorf("%s shares its folder with the config or the data", filepath.Base(program))
		}
		return nil
	})
	browsers := browser.New(browser.Options{
		Sandbox: a.sandbox, Program: program, Profiles: a.path("browser"), Keep: a.coordinator.Spool.Write,
		Idle: section.Idle, Timeout: section.Timeout, Max: section.Max,
	})
	a.offer(func(o coordinator.Origin) bool {
		return (section.Members && o.Person.Role >= people.Member || a.mayRunCommands(o)) && obstacle() == nil
	}, func() []agentcore.Tool { return []agentcore.Tool{browsers.Tool()} })
	a.coordinator.OnStop(browsers.Stop)
	a.coordinator.AddStatus(func() string {
		if err := obstacle(); err != nil {
			return "Browser: off, as " + err.Error()
		}
		return "Browser: " + filepath.Base(program)
	})
	a.closers = append(a.closers, browsers.Close)
	return nil
}
