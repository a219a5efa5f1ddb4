package schedule

import (
	"fmt"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Zone is a timezone that is stored by its name.
type Zone struct{ *time.Location }

// MarshalText implements encoding.TextMarshaler.
func (z Zone) MarshalText() ([]byte, error) { return []byte(z.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (z *Zone) UnmarshalText(name []byte) (err error) {
	z.Location, err = time.LoadLocation(string(name))
	return err
}

// stamp writes a time with its zone, as every confirmation shows it.
func (z Zone) stamp(t time.Time) string {
	t, layout, name := t.In(z.Location), "Mon 2 Jan 2006 15:04", z.String()
	if t.Second() != 0 {
		layout += ":05"
	}
	if name == "Local" {
		name = t.Format("MST")
	}
	return t.Format(layout) + " (" + name + ")"
}

// Timing says when a task runs. It has one of Cron, At and Wall.
type Timing struct {
	Cron string `json:"cron,omitempty"`
	// At is an instant. The task repeats from there if Every is set.
	At    time.Time     `json:"at,omitzero"`
	Every time.Duration `json:"every_ns,omitempty"`
	// Wall is a reading of the zone's clocks, written as if in UTC. The task repeats from there if Days is set.
	Wall time.Time `json:"wall_clock,omitzero"`
	Days int       `json:"every_days,omitempty"`
	Zone Zone      `json:"timezone"`
	// Named is set if the zone was asked for, and is not just its creator's.
	Named bool `json:"timezone_named,omitempty"`
}

func (t Timing) repeats() bool { return t.Cron != "" || t.Every > 0 || t.Days > 0 }

// Next returns the first occurrence later than after, or zero if there is none.
func (t Timing) Next(after time.Time) time.Time {
	switch {
	case t.Cron != "":
		spec, err := parseCron(t.Cron)
		if err != nil {
			return time.Time{}
		}
		return spec.next(after, t.Zone.Location)
	case !t.Wall.IsZero():
		wall := t.Wall
		if t.Days > 0 && after.Sub(wall) > day { // no zone is a day from UTC
			wall = wall.Add((after.Sub(wall) - day).Truncate(time.Duration(t.Days) * day))
		}
		for ; ; wall = wall.AddDate(0, 0, t.Days) {
			if at := instantOf(wall, t.Zone.Location); at.After(after) {
				return at
			}
			if t.Days == 0 {
				return time.Time{}
			}
		}
	case t.At.After(after):
		return t.At
	case t.Every > 0:
		return t.At.Add(after.Sub(t.At).Truncate(t.Every) + t.Every)
	}
	return time.Time{}
}

// latest returns the last occurrence from due up to now that is within grace, or zero.
func (t Timing) latest(due, now time.Time, grace time.Duration) (last time.Time) {
	if oldest := now.Add(-grace); due.Before(oldest) {
		due = t.Next(oldest.Add(-time.Millisecond))
	}
	for ; !due.IsZero() && !due.After(now); due = t.Next(due) {
		last = due
	}
	return last
}

// wallOf returns what a zone's clocks read at an instant.
func wallOf(t time.Time, zone *time.Location) time.Time {
	offset, _ := periodOf(t, zone)
	return t.UTC().Add(offset)
}

// instantOf returns the first instant at which a zone's clocks have reached a reading: the
// earlier of two in a repeated hour, and the end of a skipped one. time.Date promises neither.
func instantOf(wall time.Time, zone *time.Location) time.Time {
	for t := wall.Add(-day); ; {
		offset, end := periodOf(t, zone)
		at := wall.Add(-offset)
		if at.Before(t) {
			return t
		}
		if at.Before(end) {
			return at
		}
		t = end
	}
}

// periodOf returns a zone's offset at t, and a later time until which that holds.
func periodOf(t time.Time, zone *time.Location) (offset time.Duration, end time.Time) {
	t = t.In(zone)
	_, seconds := t.Zone()
	switch _, end = t.ZoneBounds(); {
	case end.IsZero():
		end = t.AddDate(100, 0, 0)
	case !end.After(t): // as ZoneBounds has it on the last day of a leap year
		end = t.Add(day)
	}
	return time.Duration(seconds) * time.Second, end.UTC()
}

// String says how often it repeats.
func (t Timing) String() string {
	switch {
	case t.Cron != "":
		return describeCron(t.Cron)
	case t.Days == 1:
		return "every day at " + t.Wall.Format("15:04")
	case t.Days > 1:
		return fmt.Sprintf("every %d days at %s", t.Days, t.Wall.Format("15:04"))
	case t.Every > 0:
		return "every " + strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(t.Every.String())
	}
	return "once"
}
