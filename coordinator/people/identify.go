package people

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"paws/bridges"
	"paws/internal/database"
)

// The values of the column access.
const (
	allowed = "allowed"
	revoked = "revoked"
)

// record is a row of people_accounts.
type record struct{ account, person, alias, access, name, timezone string }

// Place is the state of the chat that a message came from.
type Place struct {
	Group
	// Pause names the pause that the service is in, and is empty while it runs.
	Pause string
}

// Identify returns the sender of a message, with their present rights in its chat.
func (d *Directory) Identify(r database.Reader, m bridges.Message) (Person, error) {
	person, _, err := d.Examine(r, m)
	return person, err
}

// Examine is Identify that also describes the chat. It makes one indexed query.
func (d *Directory) Examine(r database.Reader, m bridges.Message) (Person, Place, error) {
	person, place, err := d.read(r, accountsOf(m), m.Chat.Room())
	if m.Direct {
		place.Group = Group{}
	}
	return d.inChat(person, place, m.Chat, m.Sender.Roles), place, err
}

// Lookup returns a person's present rights in a chat, for work that they left behind.
// Roles are the platform's role ids that they hold there. In the direct chat of an
// account that is no longer theirs, they are a stranger.
func (d *Directory) Lookup(r database.Reader, personID string, chat bridges.Chat, roles []string) (Person, error) {
	person, place, err := d.read(r, []string{personID}, chat.Room())
	if err != nil {
		return Person{}, err
	}
	person = d.inChat(person, place, chat, roles)
	parted, err := r.Get(`SELECT person FROM people_accounts WHERE room = $1 AND unlinked > 0 AND person <> $2`,
		database.Args{chat.Room(), person.ID}, new(string))
	if parted {
		person.Role = Stranger
	}
	return person, err
}

// accountsOf returns the sender's account, and then its aliases.
func accountsOf(m bridges.Message) []string {
	accounts := []string{m.Chat.Platform + ":" + m.Sender.ID}
	for _, alias := range m.Sender.Aliases {
		accounts = append(accounts, m.Chat.Platform+":"+alias)
	}
	return accounts
}

// inChat adds the rights that hold only in one chat.
func (d *Directory) inChat(p Person, place Place, chat bridges.Chat, roles []string) Person {
	switch {
	case p.Role > Stranger || p.Revoked:
	case slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(d.rules.MemberRoles, chat.Platform+":"+role) }):
		p.Role = Member
	case place.Open:
		p.Role = Guest
	}
	return p
}

// holder returns the person behind an account, with the rights that they have everywhere.
func (d *Directory) holder(r database.Reader, account string) (Person, error) {
	person, _, err := d.read(r, []string{account}, "")
	return person, err
}

// read fetches the accounts that are linked to a sender's, and the settings of a room
// and of the service. Stored decisions are looked up under the first three of the ids.
func (d *Directory) read(r database.Reader, ids []string, room string) (Person, Place, error) {
	var records []record
	place, last := Place{Group: d.rules.Groups[room]}, len(ids)-1
	err := r.Each(`SELECT b.account, b.person, b.alias, b.access, b.name, b.timezone
		FROM people_accounts a JOIN people_accounts b ON b.person = a.person
		WHERE a.account = $1 OR a.account = $2 OR a.account = $3 OR (a.alias = $1 AND a.alias <> '')
		UNION ALL SELECT '', name, value, '', '', '' FROM people_settings WHERE room = $4
		UNION ALL SELECT '', name, value, '', '', '' FROM people_settings WHERE room = '' AND name = 'pause'`,
		database.Args{ids[0], ids[min(1, last)], ids[min(2, last)], room}, func(row database.Scanner) error {
			var c record
			err := row.Scan(&c.account, &c.person, &c.alias, &c.access, &c.name, &c.timezone)
			if c.account == "" {
				place.apply(c.person, c.alias)
			} else if !slices.Contains(records, c) {
				records = append(records, c)
			}
			return err
		})
	if err != nil {
		return Person{}, Place{}, err
	}
	return d.person(ids, records), place, nil
}

func (d *Directory) person(ids []string, records []record) Person {
	own := d.own(ids, records)
	p := Person{
		ID: own.person, Account: own.account, Accounts: []string{own.account}, Timezone: d.location(own.timezone),
		name: own.name, alias: own.alias, zone: own.timezone,
	}
	for _, id := range ids {
		p.Role = max(p.Role, d.roles[id])
	}
	for _, c := range records {
		if p.Role = max(p.Role, d.roles[c.account], d.roles[c.alias]); c.access == allowed {
			p.Role = max(p.Role, Member)
		}
		p.Revoked = p.Revoked || c.access == revoked
		if c.person == p.ID && c.account != p.Account {
			p.Accounts = append(p.Accounts, c.account)
		}
	}
	slices.Sort(p.Accounts)
	if p.Revoked = p.Revoked && p.Role < Owner; p.Revoked {
		p.Role = Stranger
	}
	return p
}

// own picks the id that a sender is known by: a stored one, else one that the config
// names. So they stay the same person when the platform comes to prefer another id.
func (d *Directory) own(ids []string, records []record) record {
	for _, id := range ids {
		if i := slices.IndexFunc(records, func(c record) bool { return c.account == id || c.alias == id }); i >= 0 {
			return records[i]
		}
	}
	id := ids[max(0, slices.IndexFunc(ids, func(id string) bool { return d.roles[id] > Stranger }))]
	return record{account: id, person: id}
}

// Remember stores a sender's name and alias when it first sees them. Otherwise it writes nothing.
func (d *Directory) Remember(tx *database.Tx, p Person, m bridges.Message) error {
	name, alias := p.name, p.alias
	if name == "" {
		name = plainName(m.Sender.Name)
	}
	for _, id := range accountsOf(m) {
		if id != p.Account {
			alias = cmp.Or(alias, id)
		}
	}
	if name == p.name && alias == p.alias {
		return nil
	}
	return tx.Exec(`INSERT INTO people_accounts (account, person, name, alias) VALUES ($1, $1, $2, $3)
		ON CONFLICT (account) DO UPDATE SET name = excluded.name, alias = excluded.alias`, p.Account, name, alias)
}

// enrol gives an account a row, if it has none.
func enrol(tx *database.Tx, account string) error {
	return tx.Exec(`INSERT INTO people_accounts (account, person) VALUES ($1, $1) ON CONFLICT (account) DO NOTHING`, account)
}

// plainName keeps a name's words, so that it cannot hold markup, a link or a command.
func plainName(name string) string {
	const longest = 40
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) })
	runes := []rune(strings.Join(words, " "))
	return strings.TrimSpace(string(runes[:min(len(runes), longest)]))
}
