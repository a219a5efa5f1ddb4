package schedule

import (
	"errors"
	"strings"
	"testing"
	"time"

	"paws/coordinator/people"
)

func zone(name string) Zone {
	var z Zone
	if err := z.UnmarshalText([]byte(name)); err != nil {
		panic(err)
	}
	return z
}

// wednesday is 6 January 2027, 15:00 in Berlin.
func wednesday() (time.Time, Timing) {
	return utc("2027-01-06 14:00"), Timing{Zone: zone("Europe/Berlin")}
}

// meaning gives a timing with its first run, or "? " and the refusal.
func meaning(t *testing.T, timing Timing, err error) string {
	t.Helper()
	now, _ := wednesday()
	var next time.Time
	if err == nil {
		next, err = timing.first(now)
	}
	if _, ok := errors.AsType[people.Refusal](err); ok {
		return "? " + err.Error()
	}
	if err != nil || !next.After(now) {
		t.Fatal(next, err)
	}
	return timing.String() + ", " + strings.NewReplacer(" 2027", "", " (Europe/Berlin)", "").Replace(timing.Zone.stamp(next))
}

func matches(got, want string) bool {
	if question, ok := strings.CutPrefix(want, "? "); ok {
		return strings.HasPrefix(got, "? ") && strings.Contains(got, question)
	}
	return got == want
}

const reminders = `in 30 seconds x = once, Wed 6 Jan 15:00:30 | x
in 10m Stretch, NOW = once, Wed 6 Jan 15:10 | Stretch, NOW
10m tea = once, Wed 6 Jan 15:10 | tea
In 2 Hours: 5 pushups = once, Wed 6 Jan 17:00 | 5 pushups
in 1h30m x = once, Wed 6 Jan 16:30 | x
in 1.5 hours x = once, Wed 6 Jan 16:30 | x
in an hour and 5 minutes x = once, Wed 6 Jan 16:05 | x
in half an hour x = once, Wed 6 Jan 15:30 | x
in 10m a minute of quiet = once, Wed 6 Jan 15:10 | a minute of quiet
in 10m 2 days left = once, Wed 6 Jan 15:10 | 2 days left
in 10m monday report = once, Wed 6 Jan 15:10 | monday report
in 2 days at 9am x = once, Fri 8 Jan 09:00 | x
in 6 months x = once, Tue 6 Jul 15:00 | x
me in five minutes to call mum = once, Wed 6 Jan 15:05 | call mum
me to call mum tomorrow at 6 p.m. = once, Thu 7 Jan 18:00 | call mum
me to run 5m in 10 minutes = once, Wed 6 Jan 15:10 | run 5m
tomorrow 9am friday report = once, Thu 7 Jan 09:00 | friday report
9am tomorrow x = once, Thu 7 Jan 09:00 | x
tomorrow at 12am x = once, Thu 7 Jan 00:00 | x
tomorrow evening at 6 x = once, Thu 7 Jan 18:00 | x
tonight at 8 x = once, Wed 6 Jan 20:00 | x
at 9am sun cream = once, Thu 7 Jan 09:00 | sun cream
at 17.30 x = once, Wed 6 Jan 17:30 | x
at midnight x = once, Thu 7 Jan 00:00 | x
friday 17:30 weekly report = once, Fri 8 Jan 17:30 | weekly report
wednesday 9am x = once, Wed 13 Jan 09:00 | x
next monday at noon x = once, Mon 11 Jan 12:00 | x
on March 3rd at 9:15 x = once, Wed 3 Mar 09:15 | x
29 feb 9am x = once, Tue 29 Feb 2028 09:00 | x
2027-03-28 02:30 x = once, Sun 28 Mar 03:00 | x
2027-02-01T05:00 x = once, Mon 1 Feb 05:00 | x
2027-02-01T05:00:00Z x = once, Mon 1 Feb 06:00 | x
tomorrow 9am New York time x = once, Thu 7 Jan 09:00 (America/New_York) | x
tomorrow 9am asia/tokyo x = once, Thu 7 Jan 09:00 (Asia/Tokyo) | x
tomorrow 9am tea time = once, Thu 7 Jan 09:00 | tea time
every day at 8 x = every day at 08:00, Thu 7 Jan 08:00 | x
every morning at 6 x = every day at 06:00, Thu 7 Jan 06:00 | x
at 9am every day x = every day at 09:00, Thu 7 Jan 09:00 | x
every weekday at 8, x = every weekday at 08:00, Thu 7 Jan 08:00 | x
every mon, wed and fri 7pm x = every Mon, Wed, Fri at 19:00, Wed 6 Jan 19:00 | x
every monday to friday at 9 x = every weekday at 09:00, Thu 7 Jan 09:00 | x
on sundays at 10 x = every Sun at 10:00, Sun 10 Jan 10:00 | x
every other friday 9am x = every 14 days at 09:00, Fri 8 Jan 09:00 | x
every month on the 1st at 9am x = every month on day 1 at 09:00, Mon 1 Feb 09:00 | x
every 90 minutes x = every 1h30m, Wed 6 Jan 16:30 | x
hourly x = every 1h, Wed 6 Jan 16:00 | x
every 2d x = every 2 days at 15:00, Fri 8 Jan 15:00 | x
every night at 2 x = every day at 02:00, Thu 7 Jan 02:00 | x
every night at 10 x = every day at 22:00, Wed 6 Jan 22:00 | x
at 3 at night x = once, Thu 7 Jan 03:00 | x
tomorrow night at 1 x = ? after midnight
friday night at 2am x = ? after midnight
tonight at 4 x = ? after midnight
tomorrow morning at 12 x = ? noon
at 8 x = ? 8:00pm
tomorrow at 5 x = ? 5:00am
tomorrow x = ? what time
every monday x = ? what time
next friday 9am x = ? 15 Jan
3/4 9am x = ? which the month
today 9am x = ? has passed
yesterday 9am x = ? has passed
6 jan 9am x = ? has passed
in 0m x = ? has passed
in -5m x = ? negative
feb 30 9am x = ? no day 30
2027-02-29 9am x = ? no day 29
2027-13-01 9am x = ? no date
tomorrow 25:00 x = ? no time of day
tomorrow 9am IST x = ? Several zones
tomorrow 9am Europe/Atlantis x = ? do not know that place
every 30s x = ? once a minute
every month on the 31st at 9am x = ? Not every month
in 99999999999999999999 years x = ? 20 years
every hour until 5pm x = ? one rhythm
every 2h on weekdays x = ? one rhythm
every day at 9am and 5pm x = ? one rhythm
every day at 9am for 5 days x = ? one rhythm
every day at 9am for the dog = every day at 09:00, Thu 7 Jan 09:00 | for the dog
stretch = none
buy 2 = none`

func readAs(t *testing.T, typed string) string {
	t.Helper()
	p, text := readReminder(typed)
	if !p.found() {
		return "none"
	}
	timing, err := p.timing(wednesday())
	return meaning(t, timing, err) + " | " + text
}

func TestRemindReadsTimesAsPeopleTypeThem(t *testing.T) {
	for line := range strings.SplitSeq(reminders, "\n") {
		typed, want, _ := strings.Cut(line, " = ")
		if got := readAs(t, typed); !matches(got, want) {
			t.Errorf("%s: got %s, want %s", typed, got, want)
		}
	}
}

func TestWhenHandlesTheParsersDefects(t *testing.T) {
	for when, want := range map[When]string{
		{Cron: "0 9 * * 7"}:                            "every Sun at 09:00, Sun 10 Jan 09:00",
		{Cron: "0 9 * * 1-7"}:                          "every day at 09:00, Thu 7 Jan 09:00",
		{Cron: " 0\t9 * * FRI-SUN "}:                   "every Fri, Sat, Sun at 09:00, Fri 8 Jan 09:00",
		{Cron: "@daily"}:                               "every day at 00:00, Thu 7 Jan 00:00",
		{Cron: "@every 1d"}:                            "every day at 15:00, Thu 7 Jan 15:00",
		{Cron: "CRON_TZ=Asia/Tokyo\t0 9 * * *"}:        "every day at 09:00, Thu 7 Jan 09:00 (Asia/Tokyo)",
		{Cron: "0 9 13 * 5"}:                           "cron `0 9 13 * 5` (on those dates, and also on those weekdays), Fri 8 Jan 09:00",
		{Cron: "0 9 1 jul wed"}:                        "cron `0 9 1 jul wed` (on those dates, and also on those weekdays), Thu 1 Jul 09:00",
		{Every: "24h"}:                                 "every 24h, Thu 7 Jan 15:00",
		{Every: "1d", At: "9am"}:                       "every day at 09:00, Thu 7 Jan 09:00",
		{Every: "1w", At: "2027-02-01 09:00"}:          "every 7 days at 09:00, Mon 1 Feb 09:00",
		{Every: "1h", At: "in 10m"}:                    "every 1h, Wed 6 Jan 15:10",
		{Every: "1h", At: "2027-01-01T00:20:00Z"}:      "every 1h, Wed 6 Jan 15:20",
		{At: "2027-01-07 09:00:00", Timezone: "tokyo"}: "once, Thu 7 Jan 09:00 (Asia/Tokyo)",
		{Cron: "CRON_TZ=UTC"}:                          "? one timezone and five fields",
		{Cron: "TZ="}:                                  "? one timezone and five fields",
		{Cron: "0 9 L * *"}:                            "? not supported",
		{Cron: "0 9 * * 5#2"}:                          "? not supported",
		{Cron: "@reboot"}:                              "? names no time",
		{Cron: "* * * * * *"}:                          "? five fields",
		{Cron: "0 9 */2 * 1"}:                          "? either one",
		{Cron: "0 9 1-31 * 1"}:                         "? either one",
		{Cron: "0 0 30 2 *"}:                           "? never comes",
		{Cron: ", 0 * * *"}:                            "? stray comma",
		{Cron: "@every 0s"}:                            "? once a minute",
		{Cron: "@every -5m"}:                           "? negative",
		{Cron: "*/90 * * * *"}:                         "? step of 90",
		{Cron: "61 * * * *"}:                           "? cannot read",
		{Cron: "* * * * *", Every: "1h"}:               "? not both",
		{Every: "1d", At: "1970-01-01 09:00"}:          "? 20 years ago",
		{At: "soon"}:                                   "? cannot read",
		{At: "in 10m or so"}:                           "? cannot read",
		{Every: "10"}:                                  "? cannot read",
		{}:                                             "? When should it run",
	} {
		timing, err := when.read(wednesday())
		if got := meaning(t, timing, err); !matches(got, want) {
			t.Errorf("%+v: got %s, want %s", when, got, want)
		}
	}
}

// FuzzTimes requires any text to give a future time or a refusal.
func FuzzTimes(f *testing.F) {
	for line := range strings.SplitSeq(reminders+"\n*/5 1-3 1,2 jan fri-sun/2", "\n") {
		typed, _, _ := strings.Cut(line, " = ")
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		readAs(t, typed)
		if id, ok := ParseID(typed); ok && id < 1 {
			t.Errorf("%q names task %d", typed, id)
		}
		for _, when := range []When{{At: typed}, {Every: typed}, {Cron: typed}} {
			timing, err := when.read(wednesday())
			meaning(t, timing, err)
		}
	})
}
