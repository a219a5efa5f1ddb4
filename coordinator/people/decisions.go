package people

import (
	"strconv"
	"time"

	"paws/internal/database"
)

// Refusal is an error whose text tells a person why what they asked was not done.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Allow makes an account a member, and lifts a revocation from its person. It returns them as they were.
func (d *Directory) Allow(tx *database.Tx, account string) (Person, error) {
	p, err := d.holder(tx, account)
	if err != nil || p.Role == Owner {
		return p, err
	}
	if err := tx.Exec(`UPDATE people_accounts SET access = '' WHERE person = $1 AND access = 'revoked'`, p.ID); err != nil {
		return p, err
	}
	if err := tx.Exec(`INSERT INTO people_accounts (account, person, access) VALUES ($1, $1, 'allowed')
		ON CONFLICT (account) DO UPDATE SET access = 'allowed'`, p.Account); err != nil {
		return p, err
	}
	return p, tx.Exec(`DELETE FROM people_strangers WHERE account = $1`, account)
}

// Revoke shuts out an account and all that are linked to it, whatever the config
// says, and in open groups too. An owner cannot be revoked.
func (d *Directory) Revoke(tx *database.Tx, account string) (Person, error) {
	p, err := d.holder(tx, account)
	if err != nil {
		return p, err
	}
	if p.Role == Owner {
		return p, Refusal("`" + account + "` belongs to an owner. Take it out of `owners` in the config, or `/unlink` it if it is only linked to one.")
	}
	if err := enrol(tx, p.Account); err != nil {
		return p, err
	}
	if err := tx.Exec(`UPDATE people_accounts SET access = 'revoked' WHERE person = $1`, p.ID); err != nil {
		return p, err
	}
	for _, hook := range d.onRevoke {
		if err := hook(tx, p.ID); err != nil {
			return p, err
		}
	}
	return p, tx.Exec(`DELETE FROM people_strangers WHERE account = $1`, account)
}

// The names in people_settings.
const (
	settingOpen   = "open"
	settingAlways = "always"
	settingPause  = "pause"
	settingDigest = "digest"
)

func (p *Place) apply(name, value string) {
	switch name {
	case settingOpen:
		p.Open = value == "true"
	case settingAlways:
		p.Always = value == "true"
	case settingPause:
		p.Pause = value
	}
}

func set(tx *database.Tx, room, name string, value any) error {
	return tx.Exec(`INSERT INTO people_settings (room, name, value) VALUES ($1, $2, $3)
		ON CONFLICT (room, name) DO UPDATE SET value = excluded.value`, room, name, value)
}

func serviceSetting(r database.Reader, name string, dest any) error {
	_, err := r.Get(`SELECT value FROM people_settings WHERE room = '' AND name = $1`, database.Args{name}, dest)
	return err
}

// SetOpen opens a group to guests or closes it, whatever the config says.
func (d *Directory) SetOpen(tx *database.Tx, room string, open bool) error {
	return set(tx, room, settingOpen, strconv.FormatBool(open))
}

// SetAlways says whether every message in a group is meant for paws, whatever the config says.
func (d *Directory) SetAlways(tx *database.Tx, room string, always bool) error {
	return set(tx, room, settingAlways, strconv.FormatBool(always))
}

// Paused reports whether an owner has paused the service.
func (d *Directory) Paused(r database.Reader) (bool, error) {
	var pause string
	err := serviceSetting(r, settingPause, &pause)
	return pause != "", err
}

// SetPaused pauses or resumes the service, and reports whether that was a change.
func (d *Directory) SetPaused(tx *database.Tx, paused bool) (changed bool, err error) {
	if was, err := d.Paused(tx); was == paused || err != nil {
		return false, err
	}
	pause := ""
	if paused {
		pause = tx.Now().UTC().Format(time.RFC3339Nano)
	}
	return true, set(tx, "", settingPause, pause)
}
