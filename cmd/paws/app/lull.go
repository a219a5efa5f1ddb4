package app

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"paws/agentcore"
	"paws/coordinator"
)

// lullPatience is how long a reload waits for the models' answers, not counting the time in which tools run.
const lullPatience = time.Minute

// awaitLull returns once the App can be stopped with no tool cut short, and if it is not
// too busy, with no turn under way. Until then it goes on working as usual.
func (a *App) awaitLull(ctx context.Context) error {
	const step = 25 * time.Millisecond
	for waited := time.Duration(0); ; {
		status, err := a.coordinator.Status(a.db)
		if err != nil {
			return err
		}
		busy := slices.ContainsFunc(status.Bridges, func(b coordinator.BridgeStatus) bool { return b.Intake.Running > 0 })
		if (!busy || waited >= lullPatience) && a.tools.shutIfIdle() {
			return nil
		}
		if a.tools.idle() {
			waited += step
		}
		select {
		case <-time.After(step):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// toolGate counts the running tools, and keeps new ones from starting only to be cut short.
type toolGate struct {
	mu      sync.Mutex
	running int
	shut    bool
}

const notRun = "This call was not run, because paws was reloading its config. Make it again."

// guard has a turn's tools pass through the gate.
func (g *toolGate) guard(_ coordinator.Origin, agent *agentcore.Agent) {
	for i, tool := range agent.Tools {
		agent.Tools[i] = g.gated(tool)
	}
}

func (g *toolGate) gated(tool agentcore.Tool) agentcore.Tool {
	run, member, effect := tool.Run, tool.Member, tool.Effect
	switch {
	case member != nil: // an MCP server, whose tools are made as they are called
		tool.Member = func(name string) (agentcore.Tool, error) {
			one, err := member(name)
			return g.gated(one), err
		}
	case effect != agentcore.Instant:
		tool.Run = func(ctx context.Context, env agentcore.Env, arguments json.RawMessage) (agentcore.Output, error) {
			if !g.enter() {
				<-ctx.Done() // or the model would try again at once
				if effect == agentcore.Repeatable {
					return agentcore.Output{}, ctx.Err() // the next App runs it
				}
				return agentcore.Output{Text: notRun}, nil // an error would now read as an unknown outcome
			}
			defer g.leave()
			return run(ctx, env, arguments)
		}
	}
	return tool
}

func (g *toolGate) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.shut {
		g.running++
	}
	return !g.shut
}

func (g *toolGate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running--
}

func (g *toolGate) idle() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.running == 0
}

func (g *toolGate) shutIfIdle() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = g.running == 0
	return g.shut
}
