package people

import (
	"time"

	"paws/bridges"
	"paws/internal/database"
)

const (
	maxStrangers = 1000 // remembered at once
	digestSize   = 10
	// The gap between digests doubles while strangers keep coming, and starts over after a quiet stretch.
	firstGap, longestGap = time.Minute, 6 * time.Hour
)

// Visitor is a stranger who wrote to paws.
type Visitor struct {
	Account string
	Name    string // plain words, chosen by them
	Room    string // the group that they wrote in, if any
}

// Digest is the strangers that the owners have not heard of.
type Digest struct {
	Latest []Visitor
	More   int
}

// Knock notes a stranger's message, and reports whether they are new.
func (d *Directory) Knock(tx *database.Tx, p Person, m bridges.Message) (fresh bool, err error) {
	var id int64
	if known, err := tx.Get(`SELECT id FROM people_strangers WHERE account = $1`, database.Args{p.Account}, &id); known || err != nil {
		return false, err
	}
	room := m.Chat.Room()
	if m.Direct {
		room = ""
	}
	if _, err := tx.Get(`INSERT INTO people_strangers (account, name, room) VALUES ($1, $2, $3) RETURNING id`,
		database.Args{p.Account, plainName(m.Sender.Name), room}, &id); err != nil {
		return false, err
	}
	tx.Publish(KnockTopic, "new")
	return true, tx.Exec(`DELETE FROM people_strangers WHERE id <= $1`, id-maxStrangers)
}

// KnockTopic is published when a new stranger has been noted.
const KnockTopic = "knock"

// Visitors returns the latest strangers, newest first.
func (d *Directory) Visitors(r database.Reader) ([]Visitor, error) {
	return database.All(r, `SELECT account, name, room FROM people_strangers ORDER BY id DESC LIMIT $1`, database.Args{digestSize},
		func(v *Visitor) []any { return []any{&v.Account, &v.Name, &v.Room} })
}

// TakeDigest returns the strangers that are due to be reported, and marks them as
// reported. If some must wait, it returns none, and how long.
func (d *Directory) TakeDigest(tx *database.Tx) (digest Digest, wait time.Duration, err error) {
	var untold int
	if _, err := tx.Get(`SELECT COUNT(*) FROM people_strangers WHERE NOT told`, nil, &untold); untold == 0 || err != nil {
		return digest, 0, err
	}
	var pace struct {
		Next time.Time     `json:"next"`
		Gap  time.Duration `json:"gap"`
	}
	if err := serviceSetting(tx, settingDigest, database.JSON{Of: &pace}); err != nil {
		return digest, 0, err
	}
	if wait = pace.Next.Sub(tx.Now()); wait > 0 {
		return digest, wait, nil
	}
	if pace.Gap = min(2*pace.Gap, longestGap); tx.Now().Sub(pace.Next) > longestGap {
		pace.Gap = firstGap
	}
	pace.Next = tx.Now().Add(pace.Gap)
	if err := set(tx, "", settingDigest, database.JSON{Of: pace}); err != nil {
		return digest, 0, err
	}
	latest, err := d.Visitors(tx)
	if err != nil {
		return digest, 0, err
	}
	digest.Latest = latest[:min(untold, len(latest))] // the untold are always the newest
	digest.More = untold - len(digest.Latest)
	return digest, 0, tx.Exec(`UPDATE people_strangers SET told = TRUE WHERE NOT told`)
}
