// Package people says who a sender is and what they may do. Whoever it has not
// been told of is a stranger.
package people

import (
	"strings"
	"time"

	"paws/bridges"
	"paws/internal/database"
)

// Role is a level of rights. Each includes those below it.
type Role int

// The roles.
const (
	Stranger Role = iota // gets silence
	Guest
	Member
	Owner
)

func (r Role) String() string { return [...]string{"stranger", "guest", "member", "owner"}[r] }

// Person is whoever is behind an account.
type Person struct {
	// ID is an account, written as platform:id. Spending and limits follow it.
	ID string
	// Accounts are all of the person's linked accounts.
	Accounts []string
	Role     Role
	Timezone *time.Location
}

// Rules are the access settings. Accounts are written as platform:id.
type Rules struct {
	Owners   []string
	Members  []string
	Timezone *time.Location
}

// Directory identifies senders.
type Directory struct {
	rules Rules
	roles map[string]Role
}

// New returns a directory that follows the rules.
func New(rules Rules) *Directory {
	d := &Directory{rules: rules, roles: make(map[string]Role, len(rules.Owners)+len(rules.Members))}
	for _, account := range rules.Members {
		d.roles[account] = Member
	}
	for _, account := range rules.Owners {
		d.roles[account] = Owner
	}
	return d
}

// Identify returns the sender of a message, with their present rights in its chat.
func (d *Directory) Identify(r database.Reader, m bridges.Message) (Person, error) {
	return d.Lookup(r, m.Chat.Platform+":"+m.Sender.ID, m.Chat, m.Sender.Roles)
}

// Lookup returns a person's present rights in a chat. Roles are the platform's role ids that they hold there.
func (d *Directory) Lookup(_ database.Reader, account string, _ bridges.Chat, _ []string) (Person, error) {
	return Person{ID: account, Accounts: []string{account}, Role: d.roles[account], Timezone: d.rules.Timezone}, nil
}

// Owners returns the owners' ids on one platform.
func (d *Directory) Owners(platform string) (ids []string) {
	for _, account := range d.rules.Owners {
		if id, ok := strings.CutPrefix(account, platform+":"); ok {
			ids = append(ids, id)
		}
	}
	return ids
}
