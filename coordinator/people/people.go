// Package people says who a sender is and what they may do. Whoever it has not
// been told of is a stranger.
//
// Rights are worked out afresh on every call, from the config and the owners'
// decisions, so a change holds from the next message or turn on. A person's id is
// always one of their accounts. When it changes, the OnMerge hooks move what is
// stored under it, in the same transaction.
package people

import (
	"slices"
	"strings"
	"sync"
	"time"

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
	// ID is one of their accounts, written as platform:id. Spending and limits follow it.
	ID string
	// Account is the one that they were identified by.
	Account string
	// Accounts are all of the person's linked accounts.
	Accounts []string
	Role     Role
	// Revoked is set for a stranger whom an owner has shut out.
	Revoked  bool
	Timezone *time.Location

	name, alias string // as stored for Account
	zone        string // as the person chose it
}

// Group is how paws behaves in a group.
type Group struct {
	Open   bool // anyone there is a guest
	Always bool // every message is meant for paws
}

// Rules are the access settings. Accounts and roles are written as platform:id.
type Rules struct {
	Owners  []string
	Members []string
	// MemberRoles are the platform's roles whose holders are members.
	MemberRoles []string
	// Groups are by room.
	Groups                map[string]Group
	MemberRate, GuestRate Rate
	Timezone              *time.Location
}

// Directory identifies senders. Its hooks must be added before messages arrive.
type Directory struct {
	rules      Rules
	roles      map[string]Role
	onMerge    []func(tx *database.Tx, from, into string) error
	onRevoke   []func(tx *database.Tx, person string) error
	onTimezone []TimezoneHook

	messages, guesses meter
	zones             sync.Map // of *time.Location, by name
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

// AdmitProgram gives an owner's rights to an account that no human writes from, such as
// the HTTP API's. It gets no alerts. AdmitProgram must be called before messages arrive.
func (d *Directory) AdmitProgram(account string) { d.roles[account] = Owner }

// OnMerge has f called when all that is stored under the person id from must move to
// into: on a link, and on an unlink of the account that gave a person their id.
// Into may already hold things. From may be used again later, and must then hold nothing.
func (d *Directory) OnMerge(f func(tx *database.Tx, from, into string) error) {
	d.onMerge = append(d.onMerge, f)
}

// OnRevoke has f called when an owner shuts a person out.
func (d *Directory) OnRevoke(f func(tx *database.Tx, person string) error) {
	d.onRevoke = append(d.onRevoke, f)
}

// Owners returns the ids that the config names as owners on one platform.
func (d *Directory) Owners(platform string) (ids []string) {
	for _, account := range d.rules.Owners {
		if id, ok := strings.CutPrefix(account, platform+":"); ok && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Name describes a person for a report. People choose their own names, so the id is always part of it.
func (d *Directory) Name(r database.Reader, personID string) (string, error) {
	var name string
	found, err := r.Get(`SELECT name FROM people_accounts WHERE person = $1 AND name <> '' ORDER BY account <> person, account`,
		database.Args{personID}, &name)
	if !found {
		return personID, err
	}
	return name + " (" + personID + ")", nil
}

// Erase forgets a person's names, timezone and links. What an owner decided about
// their accounts stays, so that erasing lets nobody back in.
func (d *Directory) Erase(tx *database.Tx, personID string) error {
	for _, query := range []string{
		`DELETE FROM people_codes WHERE account IN (SELECT account FROM people_accounts WHERE person = $1)`,
		`DELETE FROM people_strangers WHERE account = $1 OR account IN (SELECT account FROM people_accounts WHERE person = $1)`,
		`DELETE FROM people_accounts WHERE person = $1 AND access = ''`,
		`UPDATE people_accounts SET person = account, name = '', timezone = '', room = '', unlinked = 0 WHERE person = $1`,
	} {
		if err := tx.Exec(query, personID); err != nil {
			return err
		}
	}
	return nil
}
