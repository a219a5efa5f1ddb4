package schedule

import (
	"cmp"
	"strings"
	"time"

	"paws/coordinator/people"
)

const (
	minInterval = time.Minute
	maxAhead    = 20 * 366 * day
	maxWhen     = 300 // bytes in one field of a When
)

// When is a task's timing as it was typed. It has Cron, Every or At; At beside Every is the first run.
type When struct {
	At       string `json:"at,omitempty"`
	Every    string `json:"every,omitempty"`
	Cron     string `json:"cron,omitempty"`
	Timezone string `json:"timezone,omitempty"`
}

func (w When) empty() bool { return strings.TrimSpace(w.At+w.Every+w.Cron) == "" }

// read turns it into a timing, with the zone of base unless it names another.
func (w When) read(now time.Time, base Timing) (t Timing, err error) {
	if max(len(w.At), len(w.Every), len(w.Cron), len(w.Timezone)) > maxWhen {
		return t, refuse("That time is too long: the limit is %d characters.", maxWhen)
	}
	w.At, w.Every, w.Cron = strings.TrimSpace(w.At), strings.TrimSpace(w.Every), strings.Join(strings.Fields(strings.Trim(w.Cron, " `'\"")), " ")
	if first, rest, _ := strings.Cut(w.Cron, " "); strings.HasPrefix(first, "TZ=") || strings.HasPrefix(first, "CRON_TZ=") {
		_, name, _ := strings.Cut(first, "=")
		if name == "" || rest == "" || (w.Timezone != "" && !strings.EqualFold(w.Timezone, name)) {
			return t, refuse("Give one timezone and five fields, as in `CRON_TZ=Europe/Berlin 0 8 * * *`.")
		}
		w.Timezone, w.Cron = name, rest
	}
	if every, ok := strings.CutPrefix(w.Cron, "@every "); ok && w.Every == "" {
		w.Every, w.Cron = every, ""
	}
	t = Timing{Zone: base.Zone, Named: base.Named}
	if strings.TrimSpace(w.Timezone) != "" {
		if t.Zone.Location, err = people.Zone(w.Timezone); err != nil {
			return t, err
		}
		base.Zone, base.Named, t.Named = t.Zone, true, true
	}
	switch {
	case w.empty() && base.Cron == "" && base.At.IsZero() && base.Wall.IsZero():
		return t, refuse("When should it run? Give one of at, every and cron.")
	case w.empty():
		return base, nil
	case w.Cron != "" && w.At+w.Every != "":
		return t, refuse("Give either cron, or at and every, not both.")
	case w.Cron != "":
		t.Cron = w.Cron
		_, err = parseCron(w.Cron)
		return t, err
	}
	text := w.At
	if w.Every != "" {
		text = "every " + strings.TrimPrefix(strings.ToLower(w.Every), "every ") + " " + w.At
	}
	p, rest := readPhrase(text)
	if p.err == nil && (rest != "" || !p.found()) {
		return t, refuse("I cannot read \"%s\" as a time. %s", literal(cmp.Or(rest, text)), examples)
	}
	return p.timing(now, t)
}

const examples = "Try `in 10m`, `tomorrow 9am`, `friday 17:30`, `2031-03-01 08:00` or `every day at 8`."

// first returns a new timing's first run.
func (t Timing) first(now time.Time) (time.Time, error) {
	next := t.Next(now)
	switch {
	case next.IsZero() && t.Cron != "":
		return next, refuse("That date never comes: none of those months has such a day.")
	case next.IsZero():
		return next, refuse("%s has passed; it is %s now. When do you mean?", t.Zone.stamp(t.only()), t.Zone.stamp(now.Truncate(time.Minute)))
	case next.Sub(now) > maxAhead:
		return next, refuse("That is more than 20 years away. When do you mean?")
	}
	return next, nil
}

// only returns the time of a timing that does not repeat.
func (t Timing) only() time.Time {
	if t.Wall.IsZero() {
		return t.At
	}
	return instantOf(t.Wall, t.Zone.Location)
}
