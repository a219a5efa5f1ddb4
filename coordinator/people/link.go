package people

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"paws/internal/database"
)

// The limits on linking.
const (
	CodeLife    = 10 * time.Minute
	maxGuesses  = 5 // by one account, in a code's life
	maxAccounts = 8
	// An unlinked account starts with no spending, so linking again at will would void every budget.
	relinkAfter = 31 * 24 * time.Hour
)

// ErrCode is the refusal of a code that is not valid.
const ErrCode = Refusal("That code is wrong, used or expired. Send `/link` from your other account for a new one.")

// NewCode returns a code of 60 random bits that links another account to p, in place
// of any earlier one. Room is p's direct chat. Only a hash of the code is stored.
func (d *Directory) NewCode(tx *database.Tx, p Person, room string) (string, error) {
	text := rand.Text()
	code := text[:4] + "-" + text[4:8] + "-" + text[8:12]
	if err := noteRoom(tx, p.Account, room); err != nil {
		return "", err
	}
	return code, tx.Exec(`INSERT INTO people_codes (hash, account, expires) VALUES ($1, $2, $3)
		ON CONFLICT (account) DO UPDATE SET hash = excluded.hash, expires = excluded.expires`,
		hashCode(code), p.Account, database.At(tx.Now().Add(CodeLife)))
}

func noteRoom(tx *database.Tx, account, room string) error {
	return tx.Exec(`INSERT INTO people_accounts (account, person, room) VALUES ($1, $1, $2)
		ON CONFLICT (account) DO UPDATE SET room = excluded.room`, account, room)
}

// hashCode overlooks case, punctuation, and digits that were typed for the letters that they resemble.
func hashCode(typed string) string {
	sum := sha256.Sum256([]byte(strings.NewReplacer(" ", "", "0", "O", "1", "I", "8", "B").Replace(strings.ToUpper(plainName(typed)))))
	return hex.EncodeToString(sum[:])
}

// DropCode makes a code useless.
func (d *Directory) DropCode(tx *database.Tx, code string) error {
	return tx.Exec(`DELETE FROM people_codes WHERE hash = $1`, hashCode(code))
}

// Link uses a code that p typed in their direct chat, and returns the person that
// the two have become. Handing one's own rights to the code's maker needs confirmed,
// because "type this code" is an easy trick to play on an owner.
func (d *Directory) Link(tx *database.Tx, p Person, room, code string, confirmed bool) (Person, error) {
	maker, err := d.maker(tx, p, code)
	if err != nil {
		return p, err
	}
	if err := mayLink(tx, maker, p); err != nil {
		return p, err
	}
	from, into := p, maker
	if p.Role > maker.Role {
		if from, into = maker, p; !confirmed {
			return p, Refusal(fmt.Sprintf("That would give `%s` all your rights as %s. If that account is your own, send the same again with `yes` after the code.",
				maker.Account, p.Role))
		}
	}
	if err := d.DropCode(tx, code); err != nil {
		return p, err
	}
	if err := noteRoom(tx, p.Account, room); err != nil {
		return p, err
	}
	if err := d.move(tx, from.ID, into.ID); err != nil {
		return p, err
	}
	if err := tx.Exec(`UPDATE people_accounts SET timezone = $2 WHERE person = $1`, into.ID, cmp.Or(into.zone, from.zone)); err != nil {
		return p, err
	}
	if err := tx.Exec(`DELETE FROM people_strangers WHERE account = $1`, p.Account); err != nil {
		return p, err
	}
	return d.holder(tx, p.Account)
}

// maker returns who made a code, if it is valid and they are still allowed.
func (d *Directory) maker(tx *database.Tx, guesser Person, code string) (Person, error) {
	if verdict, err := d.guesses.count(tx, "guesses "+guesser.Account, Rate{Messages: maxGuesses, Per: CodeLife}, tx.Now()); err != nil {
		return Person{}, err
	} else if verdict != Within {
		return Person{}, Refusal(fmt.Sprintf("That was too many codes. Try again in %.0f minutes.", CodeLife.Minutes()))
	}
	var account string
	found, err := tx.Get(`SELECT account FROM people_codes WHERE hash = $1 AND expires > $2`,
		database.Args{hashCode(code), database.At(tx.Now())}, &account)
	if err != nil {
		return Person{}, err
	}
	if !found || guesser.Revoked {
		return Person{}, ErrCode
	}
	maker, err := d.holder(tx, account)
	if err == nil && maker.Role == Stranger {
		err = ErrCode
	}
	return maker, err
}

func mayLink(tx *database.Tx, a, b Person) error {
	switch {
	case a.ID == b.ID:
		return Refusal("That code is your own. Type it in your direct chat with me from the account that you want to add.")
	case len(a.Accounts)+len(b.Accounts) > maxAccounts:
		return Refusal(fmt.Sprintf("One person can have %d accounts. `/unlink` one first.", maxAccounts))
	case a.Role == Owner || b.Role == Owner:
		return nil
	}
	var account string
	var unlinked time.Time
	found, err := tx.Get(`SELECT account, unlinked FROM people_accounts WHERE person IN ($1, $2) AND unlinked > $3 AND account = person`,
		database.Args{a.ID, b.ID, database.At(tx.Now().Add(-relinkAfter))}, &account, database.Millis{Time: &unlinked})
	if found {
		return Refusal(fmt.Sprintf("`%s` was unlinked lately. It can be linked again after %s.", account, unlinked.Add(relinkAfter).Format(time.DateOnly)))
	}
	return err
}

// move gives a person's accounts, and all that is stored under their id, another id.
func (d *Directory) move(tx *database.Tx, from, into string) error {
	for _, hook := range d.onMerge {
		if err := hook(tx, from, into); err != nil {
			return err
		}
	}
	return tx.Exec(`UPDATE people_accounts SET person = $2 WHERE person = $1`, from, into)
}

// Unlink makes one of p's accounts a person of its own, with only the rights that it
// has by itself. Spending, memory and tasks stay with the other accounts. It returns both people.
func (d *Directory) Unlink(tx *database.Tx, p Person, account string) (gone, rest Person, err error) {
	// Whether it may be done shows only afterwards.
	failed, err := tx.Try(func(tx *database.Tx) (err error) {
		gone, rest, err = d.unlink(tx, p, account)
		return err
	})
	return gone, rest, cmp.Or(err, failed)
}

func (d *Directory) unlink(tx *database.Tx, p Person, account string) (gone, rest Person, err error) {
	i := slices.IndexFunc(p.Accounts, func(a string) bool { return a != account })
	if i < 0 || !slices.Contains(p.Accounts, account) {
		return gone, rest, Refusal("That is not one of your linked accounts. `/whoami` lists them.")
	}
	heir := p.ID
	if heir == account {
		heir = p.Accounts[i]
		if err := d.move(tx, p.ID, heir); err != nil {
			return gone, rest, err
		}
	}
	if err := tx.Exec(`UPDATE people_accounts SET person = account, unlinked = $2 WHERE account = $1`, account, database.At(tx.Now())); err != nil {
		return gone, rest, err
	}
	if gone, err = d.holder(tx, account); err != nil {
		return gone, rest, err
	}
	if rest, err = d.holder(tx, heir); err == nil && rest.Role < gone.Role {
		err = Refusal("Your rights come from `" + account + "`, so it has to keep your memory and tasks. Unlink the other accounts from it instead.")
	}
	if err != nil {
		return gone, rest, err
	}
	// A code that the leaving account has seen must not bring it back.
	return gone, rest, tx.Exec(`DELETE FROM people_codes WHERE account IN (SELECT account FROM people_accounts WHERE person IN ($1, $2))`, heir, account)
}
