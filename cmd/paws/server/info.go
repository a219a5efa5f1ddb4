package server

import (
	"cmp"
	"encoding/json"

	"paws/accounting"
	"paws/agentcore"
	"paws/coordinator"
)

// info is a conversation as the API shows it: what holds, which may not be what was asked for.
type info struct {
	ID     string                   `json:"id"`
	Status coordinator.RemoteStatus `json:"execution_status"`
	Agent  struct {
		Kind string `json:"kind"`
		LLM  struct {
			Model string `json:"model"`
			Plan  bool   `json:"is_subscription"`
		} `json:"llm"`
	} `json:"agent"`
	AgentState struct {
		Profile  string    `json:"profile"`
		Question *question `json:"pending_confirmation,omitempty"`
	} `json:"agent_state"`
	Workspace struct {
		Kind   string `json:"kind"`
		Folder string `json:"working_dir"`
	} `json:"workspace"`
	Policy         policy   `json:"confirmation_policy"`
	MaxSteps       int      `json:"max_iterations"`
	StuckDetection bool     `json:"stuck_detection"`
	Skills         []string `json:"activated_knowledge_skills"`
	Persistence    string   `json:"persistence_dir"` // empty: the log is in the database
	Stats          stats    `json:"stats"`
	Created        string   `json:"created_at"`
	Updated        string   `json:"updated_at"`
}

type question struct {
	ID     string `json:"confirmation_id"`
	CallID string `json:"tool_call_id"`
	Tool   string `json:"tool_name"`
	Action string `json:"action"`
	Reason string `json:"reason"`
}

func (a *api) info(c coordinator.Remote) (i info, err error) {
	state, err := c.State()
	if err != nil {
		return i, err
	}
	agent := agentcore.Agent{Policy: agentcore.Policy{Confirm: a.Confirm}, MaxSteps: a.MaxSteps}
	state.Options.Tighten(&agent)
	i = info{
		ID: c.ID, Status: state.Status, Policy: policyOf(agent.Policy.Confirm), MaxSteps: cmp.Or(agent.MaxSteps, agentcore.DefaultMaxSteps),
		StuckDetection: true, Skills: []string{}, Created: timestamp(state.Created), Updated: timestamp(state.Updated),
	}
	i.Agent.Kind, i.Agent.LLM.Model, i.AgentState.Profile = "Agent", state.Profile.Model, state.Profile.Name
	i.Agent.LLM.Plan = state.Profile.Plan != nil
	i.Workspace.Kind, i.Workspace.Folder = "LocalWorkspace", state.Workspace
	if q := state.Question; q != nil {
		i.AgentState.Question = &question{q.ID, q.CallID, q.Tool, q.Action, q.Reason}
	}
	report, err := accounting.Breakdown(a.Coordinator.DB, accounting.Filter{Conversation: c.Conversation}, accounting.ByModel)
	i.Stats = statsOf(report)
	return i, err
}

// stats has OpenHands' figures by model. They cannot say "unknown", so one that some
// call lacks is left out, and Totals and Summary say how much is known.
type stats struct {
	Metrics map[string]metrics `json:"usage_to_metrics"`
	Totals  accounting.Totals  `json:"totals"`
	Summary string             `json:"summary"`
}

type metrics struct {
	Model  string      `json:"model_name"`
	Cost   json.Number `json:"accumulated_cost,omitempty"`
	Tokens struct {
		Input      *int64 `json:"prompt_tokens,omitempty"`
		Output     *int64 `json:"completion_tokens,omitempty"`
		CacheRead  *int64 `json:"cache_read_tokens,omitempty"`
		CacheWrite *int64 `json:"cache_write_tokens,omitempty"`
		Reasoning  *int64 `json:"reasoning_tokens,omitempty"`
	} `json:"accumulated_token_usage"`
}

func statsOf(report accounting.Report) stats {
	s := stats{Metrics: map[string]metrics{}, Totals: report.Total, Summary: report.Total.Summary()}
	whole := func(t accounting.Tokens) *int64 {
		if t.Missing > 0 {
			return nil
		}
		return &t.Known
	}
	for _, row := range report.Rows {
		m := metrics{Model: row.Key}
		m.Tokens.Input, m.Tokens.Output, m.Tokens.Reasoning = whole(row.Input), whole(row.Output), whole(row.Reasoning)
		m.Tokens.CacheRead, m.Tokens.CacheWrite = whole(row.CacheRead), whole(row.CacheWrite)
		if dollars, ok := row.Cost.Known[accounting.USD]; ok && len(row.Cost.Known) == 1 && row.Cost.Missing == 0 {
			m.Cost = json.Number(dollars.String())
		}
		s.Metrics[row.Key] = m
	}
	return s
}
