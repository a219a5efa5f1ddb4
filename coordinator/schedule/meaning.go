package schedule

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// readReminder divides what follows /remind into its time, which comes first or last, and its text.
func readReminder(args string) (*phrase, string) {
	args = without(args, "me", "us")
	p, rest := readPhrase(args)
	if p.found() {
		return p, without(rest, "to", "-", "–", "—")
	}
	for i, r := range args {
		if unicode.IsSpace(r) && len(args)-i <= maxWhen {
			// A bare length, as in "run 5m", is no time.
			if p, rest := readPhrase(args[i:]); p.found() && rest == "" && (!p.in.set || p.clock.set || without(args[i:], "in", "after") != strings.TrimSpace(args[i:])) {
				return p, without(args[:i], "to")
			}
		}
	}
	return p, args
}

// without drops a text's first word if it is one of words.
func without(text string, words ...string) string {
	text = strings.TrimSpace(text)
	for _, word := range words {
		if len(text) > len(word) && strings.EqualFold(text[:len(word)+1], word+" ") {
			return strings.TrimSpace(text[len(word):])
		}
	}
	return text
}

// timing says what the phrase means at a given moment. T has the zone to use if it names none.
func (p *phrase) timing(now time.Time, t Timing) (_ Timing, err error) {
	if p.err != nil {
		return t, p.err
	}
	if p.zone != nil {
		t.Zone, t.Named = Zone{p.zone}, true
	}
	now = now.Truncate(time.Millisecond)
	local := wallOf(now, t.Zone.Location)
	if err := p.settleClock(local); err != nil {
		return t, err
	}
	if p.weekdays != 0 || p.every.months > 0 || (p.every.days == 1 && p.every.time == 0 && p.clock.set && !p.date.set && !p.in.set) {
		t.Cron, err = p.cron()
		return t, err
	}
	switch {
	case !p.instant.IsZero():
		t.At = p.instant.Truncate(time.Millisecond)
	case p.in.set && !p.clock.set:
		if t.At = now; p.in.days+p.in.months > 0 {
			t.At = instantOf(p.in.from(local), t.Zone.Location)
		}
		t.At = t.At.Add(p.in.time)
	case p.clock.set:
		if t.Wall, err = p.wall(local); err != nil {
			return t, err
		}
	default:
		t.At = now
	}
	if !p.every.set {
		return t, nil
	}
	return t.repeating(p.every, now)
}

// from adds the months and days to a date. A month after 31 January is the end of February.
func (s span) from(t time.Time) time.Time {
	later := t.AddDate(0, s.months, 0)
	if later.Day() != t.Day() {
		later = later.AddDate(0, 0, -later.Day())
	}
	return later.AddDate(0, 0, s.days)
}

// repeating has a single time repeat. Whole days keep the time of day, and anything else its pace.
func (t Timing) repeating(every span, now time.Time) (Timing, error) {
	length := every.length()
	switch {
	case length < minInterval:
		return t, refuse("A task can repeat once a minute at most.")
	case now.Sub(t.only()) > maxAhead:
		return t, refuse("That start is more than 20 years ago. Give a later one.")
	case every.time > 0:
		t.At, t.Wall, t.Every = t.only(), time.Time{}, length
	case t.Wall.IsZero():
		t.At, t.Wall, t.Days = time.Time{}, wallOf(t.At, t.Zone.Location), every.days
	default:
		t.Days = every.days
	}
	return t, nil
}

// settleClock asks for a time of day that is missing, or that could well be either side of noon.
func (p *phrase) settleClock(local time.Time) error {
	c := &p.clock
	if !c.set && (p.date.set || p.half != "" || p.weekdays != 0 || p.every.months > 0) {
		return refuse("At what time of day? Add one, such as `9am` or `17:30`.")
	}
	if c.bare && p.half != "" && c.time >= 12*time.Hour {
		return refuse("Do you mean `noon` or `midnight`?")
	}
	if p.night && c.time < 5*time.Hour {
		if p.date.set || p.weekdays != 0 {
			return refuse("That is after midnight. Give the day on which it falls, as in `tomorrow 1am`.")
		}
		c.bare = false
	}
	if c.bare {
		c.settle(p.half)
	}
	today := !p.in.set && !p.every.set && p.weekdays == 0 && p.date == date{set: p.date.set}
	elapsed := local.Sub(local.Truncate(day))
	// Few people mean the small hours, but some do. Later hours are asked about only if the morning's has passed.
	if c.bare && (c.time < 7*time.Hour || (today && c.time < 12*time.Hour && c.time <= elapsed && elapsed < c.time+12*time.Hour)) {
		typed := time.Time{}.Add(c.time).Format("3:04")
		return refuse("Do you mean `%sam` or `%[1]spm`? Send it again with one of them.", typed)
	}
	return nil
}

func (p *phrase) cron() (string, error) {
	at, d := time.Time{}.Add(p.clock.time), p.date
	clock := fmt.Sprintf("%d %d ", at.Minute(), at.Hour())
	switch {
	case at.Second() != 0:
		return "", refuse("A repeating time of day cannot have seconds.")
	case p.weekdays != 0 && d.set:
		return "", refuse("Should it run once on that date, or repeat? Give one of the two.")
	case p.weekdays != 0 && p.clock.time == day:
		return "", refuse("Is that the start or the end of the day? Write `00:00` or `23:59`.")
	case p.weekdays != 0:
		return clock + "* * " + strings.ToLower(listDays(p.weekdays, ",")), nil
	case p.every.months == 0:
		return clock + "* * *", nil
	case p.every == unitOf("year") && d.month != 0:
		return clock + fmt.Sprintf("%d %d *", d.day, d.month), checkDate(2028, d.month, d.day)
	case p.every == unitOf("month") && d.day > 28:
		return "", refuse("Not every month has a day %d. Choose one up to the 28th.", d.day)
	case p.every == unitOf("month") && d.day > 0:
		return clock + fmt.Sprintf("%d * *", d.day), nil
	}
	return "", refuse("On which day? Write `every month on the 1st at 9am` or `every year on 3 May at 9am`. Other rhythms of months need a cron expression.")
}

func checkDate(year int, month time.Month, d int) error {
	if time.Date(year, month, d, 0, 0, 0, 0, time.UTC).Day() != d {
		return refuse("%s has no day %d. Which date do you mean?", month, d)
	}
	return nil
}

// wall returns the reading of the clock that the phrase names. What it leaves open is the next that fits.
func (p *phrase) wall(local time.Time) (time.Time, error) {
	d, today := p.date, local.Truncate(day)
	switch {
	case p.in.set:
		return p.in.from(today).Add(p.clock.time), nil
	case d.year != 0:
		return time.Date(d.year, d.month, d.day, 0, 0, 0, 0, time.UTC).Add(p.clock.time), checkDate(d.year, d.month, d.day)
	case d.set && d.weekday == 0 && d.day == 0:
		return today.AddDate(0, 0, d.ahead).Add(p.clock.time), nil
	case d.month != 0:
		if err := checkDate(2028, d.month, d.day); err != nil { // a leap year
			return today, err
		}
	case d.day > 31:
		return today, refuse("No month has a day %d. Which date do you mean?", d.day)
	}
	for on := today; ; on = on.Add(day) {
		wall := on.Add(p.clock.time)
		switch {
		case d.weekday != 0 && d.weekday != 1<<on.Weekday(), d.day != 0 && d.day != on.Day(), d.month != 0 && d.month != on.Month():
		case on.Equal(today) && (d.next || (d.day == 0 && !wall.After(local))):
		case d.next && sameWeek(on, today):
			return wall, refuse("Do you mean `%s` or `%s`? Send it again with the date.", on.Format("2 Jan"), on.Add(7*day).Format("2 Jan"))
		default:
			return wall, nil
		}
	}
}

func sameWeek(a, b time.Time) bool {
	_, first := a.ISOWeek()
	_, second := b.ISOWeek()
	return first == second
}
