package people_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/internal/database/databasetest"
)

func TestAccountsAreReadAsTyped(t *testing.T) {
	const phone, snowflake = "whatsapp:+4915112345678", "discord:80351110224678912"
	for _, c := range [][3]string{
		{"slack", "@U012AB3CD", "slack:U012AB3CD"},
		{"slack", "<@U012AB3CD|max>", "slack:U012AB3CD"},
		{"whatsapp", "`Slack: u012ab3cd`.", "slack:U012AB3CD"},
		{"discord", "<@!80351110224678912>", snowflake},
		{"discord", "@max (80351110224678912)", snowflake},
		{"discord", "80351110224678912", snowflake},
		{"slack", "+49 (0)151 123-456 78", phone},
		{"discord", "004915112345678", phone},
		{"whatsapp", "\u202a+49\u00a0151\u201112345678\u202c", phone},
		{"whatsapp", "@+4915112345678", phone},
		{"whatsapp", "@4915112345678", phone},
		{"terminal", "whatsapp:123456789012345@lid", "whatsapp:123456789012345@lid"},
		{"whatsapp", "0151 12345678", ""},
		{"whatsapp", "(415) 555-2671", ""},
		{"whatsapp", "+4915112345678 +4915112345679", ""},
		{"slack", "@Ursulina", ""},
		{"discord", "<@&80351110224678912>", ""},
		{"discord", "<@80351110224678912> <@80351110224678913>", ""},
		{"discord", "<@", ""},
		{"discord", "", ""},
	} {
		if got, err := people.ParseAccount(c[1], c[0]); got != c[2] || (err == nil) != (got != "") {
			t.Errorf("%q on %s: got %q, %v; want %q", c[1], c[0], got, err, c[2])
		}
	}
}

func TestZonesAreReadAsTyped(t *testing.T) {
	for typed, want := range map[string]string{
		"EUROPE/BERLIN": "Europe/Berlin", "tokyo.": "Asia/Tokyo", "São Paulo": "America/Sao_Paulo", "München": "Europe/Berlin",
		"america/new york": "America/New_York", "dar es salaam": "Africa/Dar_es_Salaam", "St. John's": "America/St_Johns",
		"us/pacific": "US/Pacific", "EST": "America/New_York", "utc": "UTC", "UTC+2": "Etc/GMT-2", "gmt -05:00": "Etc/GMT+5",
		"etc/gmt+5": "Etc/GMT+5", "port-au-prince": "America/Port-au-Prince",
		"Paris, Texas": "", "IST": "", "local": "", "utc+5:30": "", "../zone.tab": "", "Europe": "", "!": "",
	} {
		if zone, err := people.Zone(typed); (err != nil) != (want == "") || (err == nil && zone.String() != want) {
			t.Errorf("%q: got %v, %v; want %q", typed, zone, err, want)
		}
	}
}

func from(platform, id string, aliases ...string) bridges.Message {
	return bridges.Message{Chat: bridges.Chat{Platform: platform, ID: "room"}, Sender: bridges.Sender{ID: id, Aliases: aliases}}
}

func expect(t *testing.T, d *people.Directory, r database.Reader, m bridges.Message, id string, role people.Role) people.Person {
	t.Helper()
	p, err := d.Identify(r, m)
	if err != nil || p.ID != id || p.Role != role {
		t.Errorf("%v is %s, a %s (%v); want %s, a %s", m.Sender, p.ID, p.Role, err, id, role)
	}
	return p
}

func TestANumberAndItsLIDAreOnePerson(t *testing.T) {
	const id = "whatsapp:+4915112345678"
	db := databasetest.Open(t, people.Schema)
	d := people.New(people.Rules{Members: []string{people.Account("whatsapp", "+49 151 12345678")}})
	m := from("whatsapp", "7@lid", "+4915112345678")
	m.Sender.Name = "*Max*"
	p := expect(t, d, db, m, id, people.Member)
	databasetest.Write(t, db, func(tx *database.Tx) error { return d.Remember(tx, p, m) })
	expect(t, d, db, from("whatsapp", "7@lid"), id, people.Member)
	expect(t, d, db, from("whatsapp", "8@lid"), "whatsapp:8@lid", people.Stranger)
	if name, err := d.Name(db, id); name != "Max ("+id+")" || err != nil {
		t.Errorf("named %q, %v", name, err)
	}
	databasetest.Write(t, db, func(tx *database.Tx) error {
		_, err := d.Revoke(tx, "whatsapp:7@lid")
		return errors.Join(err, d.Erase(tx, id))
	})
	expect(t, d, db, from("whatsapp", "+4915112345678"), id, people.Stranger)
	if name, err := d.Name(db, id); name != id || err != nil {
		t.Errorf("after erasing, named %q, %v", name, err)
	}
}

func TestAServerRoleMakesAMemberUnlessRevoked(t *testing.T) {
	db, d := databasetest.Open(t, people.Schema), people.New(people.Rules{MemberRoles: []string{"discord:9"}})
	m := from("discord", "1")
	expect(t, d, db, m, "discord:1", people.Stranger)
	m.Sender.Roles = []string{"8", "9"}
	expect(t, d, db, m, "discord:1", people.Member)
	databasetest.Write(t, db, func(tx *database.Tx) error { _, err := d.Revoke(tx, "discord:1"); return err })
	if p, err := d.Lookup(db, "discord:1", m.Chat, m.Sender.Roles); p.Role != people.Stranger || err != nil {
		t.Errorf("a revoked holder is a %s, %v", p.Role, err)
	}
}

func TestAnEmptyIDIsNobody(t *testing.T) {
	db, d := databasetest.Open(t, people.Schema), people.New(people.Rules{Owners: []string{"slack:U1"}})
	databasetest.Write(t, db, func(tx *database.Tx) error { _, err := d.ChangeTimezone(tx, "slack:U1", time.UTC); return err })
	if p, err := d.Lookup(db, "", bridges.Chat{}, nil); p.Role != people.Stranger || p.ID != "" || err != nil {
		t.Errorf("got %q, a %s, %v", p.ID, p.Role, err)
	}
}

func TestAFailedWriteIsNotCounted(t *testing.T) {
	db, d := databasetest.Open(t, people.Schema), people.New(people.Rules{GuestRate: people.Rate{Messages: 1, Per: time.Hour}})
	for i, want := range []people.Verdict{people.Within, people.Within, people.Over, people.StillOver} {
		_ = db.Write(t.Context(), func(tx *database.Tx) error {
			if got, err := d.Count(tx, people.Person{ID: "a", Role: people.Guest}, time.Time{}); got != want || err != nil {
				t.Errorf("message %d: verdict %d, want %d", i, got, want)
			}
			if i == 0 {
				return errors.New("undone")
			}
			return nil
		})
	}
}

func TestIdentifyIsOneIndexedQuery(t *testing.T) {
	databasetest.OnlySQLite(t)
	db := databasetest.Open(t, people.Schema)
	before := len(db.Prepared())
	expect(t, people.New(people.Rules{}), db, from("slack", "U1"), "slack:U1", people.Stranger)
	queries := db.Prepared()
	if len(queries) != before+1 {
		t.Fatalf("ran %q", queries)
	}
	for _, query := range queries {
		if err := db.Each("EXPLAIN QUERY PLAN "+query, database.Args{"", "", "", ""}, func(row database.Scanner) error {
			var step string
			err := row.Scan(new(int), new(int), new(int), &step)
			if strings.HasPrefix(step, "SCAN") {
				t.Error(step)
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func BenchmarkIdentify(b *testing.B) {
	db, d, m := databasetest.Open(b, people.Schema), people.New(people.Rules{Members: []string{"slack:U1"}}), from("slack", "U1")
	for b.Loop() {
		if _, err := d.Identify(db, m); err != nil {
			b.Fatal(err)
		}
	}
}
