package app

import (
	"context"
	"os"
	"slices"
	"time"

	"paws/bridges"
	"paws/cmd/paws/control"
	"paws/coordinator"
	"paws/lanes"
)

// StatusCall names the control call that gives a Status.
const StatusCall = "status"

// Stopped is the state of a bridge that no process runs.
const Stopped bridges.State = "stopped"

// Status is how an installation stands, whether or not anything runs.
type Status struct {
	// Serving is set while "paws serve" runs. PID is also set while a chat holds the data folder.
	Serving bool                       `json:"serving"`
	PID     int                        `json:"pid,omitempty"`
	Version string                     `json:"version,omitempty"`
	Started time.Time                  `json:"started,omitzero"`
	Paused  bool                       `json:"paused"`
	Bridges []coordinator.BridgeStatus `json:"bridges"`
	Reload  ReloadState                `json:"reload,omitzero"`
	Notes   []string                   `json:"notes,omitempty"`
}

// Healthy reports whether the service runs with every bridge connected, and its last reload did not fail.
func (s Status) Healthy() bool {
	return s.Serving && s.Reload.Error == "" &&
		!slices.ContainsFunc(s.Bridges, func(b coordinator.BridgeStatus) bool { return b.State != bridges.Connected })
}

func (a *App) addStatus() error {
	control.Handle(a.control, StatusCall, func(context.Context, struct{}) (Status, error) { return a.status() })
	return nil
}

func (a *App) status() (s Status, err error) {
	var live coordinator.Status
	if a.mode != Offline {
		if live, err = a.coordinator.Status(a.db); err != nil {
			return s, err
		}
		s = Status{Serving: a.mode == Serve, PID: os.Getpid(), Started: live.Started, Bridges: live.Bridges, Notes: live.Notes}
	}
	if a.service != nil {
		s.Version, s.Started, s.Reload = a.service.Version, a.service.started, a.service.reloadState()
	}
	if s.Paused, err = a.coordinator.People.Paused(a.db); err != nil || s.Serving {
		return s, err
	}
	all, err := a.coordinator.AllBridges(a.db) // with the queues that this process does not work
	for _, b := range all {
		if !slices.ContainsFunc(live.Bridges, func(l coordinator.BridgeStatus) bool { return l.Platform == b.Platform }) {
			b.State, b.Intake, b.Outbox = Stopped, unclaimed(b.Intake), unclaimed(b.Outbox)
			s.Bridges = append(s.Bridges, b)
		}
	}
	return s, err
}

// unclaimed counts what a dead process left claimed as waiting, which it is.
func unclaimed(c lanes.Counts) lanes.Counts {
	return lanes.Counts{Queued: c.Queued + c.Running, SetAside: c.SetAside}
}
