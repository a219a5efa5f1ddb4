package people

import (
	"cmp"
	"time"

	"paws/internal/database"
)

// TimezoneHook adapts what a person has stored to their new zone. Its note, if any, tells them
// what it did, and may be shown in a group.
type TimezoneHook func(tx *database.Tx, person string, zone *time.Location) (note string, err error)

// OnTimezone has f called by ChangeTimezone.
func (d *Directory) OnTimezone(f TimezoneHook) { d.onTimezone = append(d.onTimezone, f) }

// ChangeTimezone is SetTimezone for a person's own choice. It returns the hooks' notes, each after a blank line.
func (d *Directory) ChangeTimezone(tx *database.Tx, personID string, zone *time.Location) (notes string, err error) {
	for _, hook := range d.onTimezone {
		note, err := hook(tx, personID, cmp.Or(zone, d.rules.Timezone))
		if err != nil {
			return "", err
		}
		if note != "" {
			notes += "\n\n" + note
		}
	}
	return notes, d.SetTimezone(tx, personID, zone)
}
