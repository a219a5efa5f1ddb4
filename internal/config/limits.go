package config

import (
	"cmp"
	"time"
)

const maxRateMessages = 1000

// Limits is the section limits: how fast one person may write. Owners have no limit.
type Limits struct {
	Member RateLimit `yaml:"member"`
	Guest  RateLimit `yaml:"guest"`
}

// RateLimit is one role's limit as the file gives it. What is left out keeps its default.
type RateLimit struct {
	Messages  *int           `yaml:"messages"`
	Per       *time.Duration `yaml:"per"`
	Unlimited bool           `yaml:"unlimited"`
}

// MessageRate is a limit with its defaults filled in. The zero value is no limit.
type MessageRate struct {
	Messages int
	Per      time.Duration
}

// MemberRate returns the limit for members.
func (l Limits) MemberRate() MessageRate { return l.Member.or(45, 3*time.Minute) }

// GuestRate returns the limit for guests.
func (l Limits) GuestRate() MessageRate { return l.Guest.or(15, 5*time.Minute) }

func (r RateLimit) or(messages int, per time.Duration) MessageRate {
	if r.Unlimited {
		return MessageRate{}
	}
	return MessageRate{Messages: *cmp.Or(r.Messages, &messages), Per: *cmp.Or(r.Per, &per)}
}

func (r *RateLimit) check(at place) error {
	switch {
	case r.Unlimited && (r.Messages != nil || r.Per != nil):
		return at.key("unlimited").errorf("cannot stand beside messages or per")
	case r.Messages != nil && (*r.Messages < 1 || *r.Messages > maxRateMessages):
		return at.key("messages").errorf("must be between 1 and %d; for no limit, write unlimited: true", maxRateMessages)
	case r.Per != nil && *r.Per < time.Second:
		return at.key("per").errorf("must be 1s or longer")
	}
	return nil
}
