package config

import (
	"slices"
	"strings"
)

// Agent is the section agent.
type Agent struct {
	// Confirm is "risky", the default, "always" or "never".
	Confirm string `yaml:"confirm"`
	// Approvers are accounts that may approve besides the owners.
	Approvers IDs `yaml:"approvers"`
	// ApprovalMinutes and MaxSteps are 0 if not given.
	ApprovalMinutes int `yaml:"approval_minutes"`
	MaxSteps        int `yaml:"max_steps"`
}

func (a *Agent) check(at place) error {
	if a.Confirm = strings.ToLower(a.Confirm); !slices.Contains([]string{"", "risky", "always", "never"}, a.Confirm) {
		return at.key("confirm").errorf("must be risky, always or never")
	}
	if a.ApprovalMinutes > 7*24*60 {
		return at.key("approval_minutes").errorf("must be a week at most")
	}
	return a.Approvers.tidy(at.key("approvers"), AccountID)
}
