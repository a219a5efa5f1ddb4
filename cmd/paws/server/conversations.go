package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"paws/agentcore"
	"paws/coordinator"
)

// creation is the part of a request for a conversation that is read. The rest, such as
// the model's key and address and the working folder, is never decoded.
type creation struct {
	ID    string `json:"conversation_id"`
	Agent struct {
		LLM struct {
			Model string `json:"model"`
		} `json:"llm"`
	} `json:"agent"`
	First    *message `json:"initial_message"`
	MaxSteps int      `json:"max_iterations"`
	Policy   *policy  `json:"confirmation_policy"`

	// A caller would count on these, so they are refused and not passed over.
	Budget  json.RawMessage `json:"max_budget_per_run"`
	Hooks   json.RawMessage `json:"hook_config"`
	Secrets json.RawMessage `json:"secrets"`
}

func given(value json.RawMessage) bool {
	return !slices.Contains([]string{"", "null", "{}"}, strings.Join(strings.Fields(string(value)), ""))
}

func (a *api) options(c creation) (o coordinator.RemoteOptions, err error) {
	switch {
	case given(c.Budget):
		return o, invalid("max_budget_per_run is not taken from callers. Set budgets in the config of paws.")
	case given(c.Hooks):
		return o, invalid("hook_config is not taken from callers. Set hooks in the config of paws.")
	case given(c.Secrets):
		return o, invalid("secrets are not taken from callers. Set sandbox.secrets in the config of paws.")
	case c.MaxSteps < 0:
		return o, invalid("max_iterations must be 1 or more.")
	}
	if c.Policy != nil {
		o.Confirm, err = c.Policy.confirm()
	}
	o.Profile, o.MaxSteps = a.profileFor(c.Agent.LLM.Model), c.MaxSteps
	return o, err
}

// profileFor returns the profile with that name, or else with that model, or else "".
func (a *api) profileFor(model string) (name string) {
	_, bare, _ := strings.Cut(model, "/") // OpenHands puts the provider first
	for _, p := range a.Coordinator.Models.Profiles {
		if strings.EqualFold(p.Name, model) {
			return p.Name
		}
		if p.Model != "" && (p.Model == model || p.Model == bare) {
			name = cmp.Or(name, p.Name)
		}
	}
	return name
}

func (a *api) create(r *http.Request) (any, error) {
	var request creation
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	id, err := uuid.Parse(cmp.Or(request.ID, uuid.NewString()))
	if err != nil {
		return nil, invalid("conversation_id must be a UUID.")
	}
	options, err := a.options(request)
	if err != nil {
		return nil, err
	}
	var first *coordinator.RemoteMessage
	if request.First != nil {
		m, err := a.take(*request.First)
		if err != nil {
			return nil, err
		}
		m.Run, first = true, &m
	}
	c, fresh, err := a.Coordinator.CreateRemote(r.Context(), id.String(), options, first)
	if err != nil {
		return nil, err
	}
	info, err := a.info(c)
	if fresh {
		return withStatus{http.StatusCreated, info}, err
	}
	return info, err
}

func (a *api) get(c coordinator.Remote, _ *http.Request) (any, error) { return a.info(c) }

func (a *api) send(c coordinator.Remote, r *http.Request) error {
	var request message
	if err := readJSON(r, &request); err != nil {
		return err
	}
	m, err := a.take(request)
	if err != nil {
		return err
	}
	return c.Send(r.Context(), m)
}

func plainly(change func(coordinator.Remote, context.Context) error) func(coordinator.Remote, *http.Request) error {
	return func(c coordinator.Remote, r *http.Request) error { return change(c, r.Context()) }
}

func respond(c coordinator.Remote, r *http.Request) error {
	var request struct {
		Accept *bool  `json:"accept"`
		Reason string `json:"reason"`
		ID     string `json:"confirmation_id"`
	}
	if err := readJSON(r, &request); err != nil {
		return err
	}
	if request.Accept == nil {
		return invalid("accept must be true or false.")
	}
	return c.Decide(r.Context(), request.ID, *request.Accept, request.Reason)
}

// policy is a confirmation policy. The Python SDK names it by kind, the TypeScript client by type.
type policy struct {
	Kind      string `json:"kind,omitempty"`
	Type      string `json:"type,omitempty"`
	Threshold string `json:"threshold,omitempty"`
}

func (p policy) confirm() (agentcore.Confirm, error) {
	switch cmp.Or(p.Kind, p.Type) {
	case "NeverConfirm", "never":
		return agentcore.ConfirmNever, nil
	case "AlwaysConfirm", "always":
		return agentcore.ConfirmAlways, nil
	case "ConfirmRisky", "risk_based":
		if p.Threshold != "" && !strings.EqualFold(p.Threshold, "high") { // the nearest that asks no less
			return agentcore.ConfirmAlways, nil
		}
		return agentcore.ConfirmRisky, nil
	}
	return "", invalid("The policy's kind must be NeverConfirm, ConfirmRisky or AlwaysConfirm.")
}

func policyOf(confirm agentcore.Confirm) policy {
	switch confirm {
	case agentcore.ConfirmNever:
		return policy{Kind: "NeverConfirm"}
	case agentcore.ConfirmAlways:
		return policy{Kind: "AlwaysConfirm"}
	default:
		return policy{Kind: "ConfirmRisky", Threshold: "HIGH"}
	}
}

func setPolicy(c coordinator.Remote, r *http.Request) error {
	var request struct {
		Policy policy `json:"policy"`
	}
	if err := readJSON(r, &request); err != nil {
		return err
	}
	confirm, err := request.Policy.confirm()
	if err != nil {
		return err
	}
	return c.SetConfirm(r.Context(), confirm)
}
