package people

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container often has no zone files

	"paws/internal/database"
)

// TimezoneHook adapts what a person has stored to their new zone. Its note, if any, tells them
// what it did, and may be shown in a group.
type TimezoneHook func(tx *database.Tx, person string, zone *time.Location) (note string, err error)

// OnTimezone has f called by ChangeTimezone.
func (d *Directory) OnTimezone(f TimezoneHook) { d.onTimezone = append(d.onTimezone, f) }

// ChangeTimezone sets a person's zone, or with nil gives them the config's. It returns the hooks' notes, each after a blank line.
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
	name := ""
	if zone != nil {
		name = zone.String()
	}
	if err := enrol(tx, personID); err != nil {
		return "", err
	}
	return notes, tx.Exec(`UPDATE people_accounts SET timezone = $2 WHERE person = $1`, personID, name)
}

// location loads a stored zone once. There are only a few hundred.
func (d *Directory) location(name string) *time.Location {
	if name == "" {
		return d.rules.Timezone
	}
	kept, _ := d.zones.Load(name)
	if zone, ok := kept.(*time.Location); ok {
		return zone
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return d.rules.Timezone
	}
	d.zones.Store(name, zone)
	return zone
}

// otherNames gives a zone, and then names for it that capitals alone do not lead to.
// EST and its like stand for places here, since those who type them do mean summer time too.
const otherNames = `UTC utc gmt z
America/New_York est edt et eastern eastern_time nyc new_york_city boston washington_dc miami atlanta philadelphia
America/Chicago cdt ct central_time dallas houston austin minneapolis
America/Denver mst mdt mt mountain_time salt_lake_city
America/Los_Angeles pst pdt pt pacific pacific_time la sf san_francisco seattle san_diego las_vegas
America/Toronto ottawa
America/Edmonton calgary
America/Sao_Paulo rio rio_de_janeiro brasilia
America/Port-au-Prince port_au_prince
Europe/London uk england scotland manchester edinburgh glasgow
Europe/Berlin cet cest germany deutschland munich munchen hamburg frankfurt cologne koln stuttgart
Europe/Paris france lyon marseille
Europe/Madrid barcelona
Europe/Rome italy roma milan milano
Europe/Zurich switzerland geneva bern basel
Europe/Vienna austria wien
Europe/Amsterdam netherlands rotterdam
Europe/Warsaw warszawa krakow
Europe/Lisbon lisboa porto
Europe/Dublin ireland
Europe/Istanbul ankara
Africa/Johannesburg cape_town
Asia/Dubai abu_dhabi
Asia/Kolkata india delhi new_delhi mumbai bangalore bengaluru chennai pune
Asia/Karachi islamabad lahore
Asia/Shanghai china beijing shenzhen guangzhou
Asia/Ho_Chi_Minh hanoi ho_chi_minh_city
Asia/Tokyo jst osaka kyoto
Pacific/Auckland wellington new_zealand
Pacific/Honolulu hawaii
Antarctica/McMurdo mcmurdo antarctica/mcmurdo
Antarctica/DumontDUrville antarctica/dumontdurville`

const regions = `Europe/ America/ Asia/ Africa/ Australia/ Pacific/ Atlantic/ Indian/ America/Argentina/ America/Indiana/ Antarctica/`

// Zone reads a timezone as people type it: a zone's name in any case, a city, or whole hours from UTC.
func Zone(typed string) (*time.Location, error) {
	if len(typed) < 100 {
		for _, name := range spellings(typed) {
			if zone, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" {
				return zone, nil
			}
		}
	}
	return nil, Refusal("I do not know that place. Try the nearest large city, or a zone such as `Europe/Berlin`.")
}

// spellings lists the zone names that a text may stand for, the likeliest first.
func spellings(typed string) (names []string) {
	const accented, plain = "àáâãäåçèéêëìíîïñòóôõöøùúûü", "aaaaaaceeeeiiiinoooooouuuu"
	text := strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if i := slices.Index([]rune(accented), r); i >= 0 {
			return rune(plain[i])
		}
		if strings.ContainsRune("`'’\"“”.!", r) {
			return -1
		}
		return r
	}, strings.ToLower(typed))), "_")
	for line := range strings.Lines(otherNames) {
		if words := strings.Fields(line); slices.Contains(words[1:], text) {
			return words[:1]
		}
	}
	offset := strings.TrimSuffix(strings.NewReplacer("utc", "", "gmt", "", "_", "").Replace(text), ":00")
	if hours, err := strconv.Atoi(offset); err == nil && strings.ContainsAny(offset, "+-") {
		// The database's names for these have the opposite sign.
		return []string{strings.Replace("Etc/GMT+"+strconv.Itoa(-hours), "+-", "-", 1)}
	}
	title := capitals(text)
	if region, rest, ok := strings.Cut(title, "/"); ok {
		return []string{title, strings.ToUpper(region) + "/" + rest, region + "/" + strings.ToUpper(rest), strings.TrimSpace(typed)}
	}
	for region := range strings.FieldsSeq(regions) {
		names = append(names, region+title)
	}
	return append(names, title, strings.ToUpper(text))
}

func capitals(lower string) string {
	title := []byte(lower)
	for i, c := range title {
		if 'a' <= c && c <= 'z' && (i == 0 || strings.IndexByte("/_-", title[i-1]) >= 0) {
			title[i] = c - 'a' + 'A'
		}
	}
	return strings.NewReplacer("_Of_", "_of_", "_Es_", "_es_", "-Au-", "-au-").Replace(string(title))
}
