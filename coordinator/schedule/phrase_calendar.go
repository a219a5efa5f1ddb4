package schedule

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"paws/coordinator/people"
)

// weekdayOf returns a day's bit, or 0.
func weekdayOf(word string) uint64 {
	for d := range time.Weekday(7) {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(d.String())+"s", word) {
			return 1 << d
		}
	}
	return 0
}

func monthOf(word string) time.Month {
	for m := time.January; m <= time.December; m++ {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(m.String()), word) {
			return m
		}
	}
	return 0
}

func (p *phrase) readHalf() bool {
	if p.half != "" || p.fixed() {
		return false
	}
	introduced := p.take("at", "this") || (p.take("in") && p.take("the"))
	if p.clock.set && !introduced { // "9am morning pills"
		return false
	}
	if p.night = p.peek() == "night"; p.take("morning") {
		p.half = "am"
	} else if p.take("afternoon", "evening", "night") {
		p.half = "pm"
	}
	return p.half != ""
}

func (p *phrase) readDate() bool {
	if p.date.set || p.in.set || p.weekdays != 0 || p.fixed() {
		return false
	}
	introduced := p.take("on", "this", "from", "starting")
	if p.every.set && p.clock.set && !introduced {
		return false
	}
	p.date = date{set: true, next: p.take("next")}
	word := p.peek()
	switch {
	case weekdayOf(word) != 0:
		p.date.weekday = weekdayOf(p.pop())
		return introduced || !p.clock.set || len(word) > 3 || len(p.words) == 0 // "9am sun cream"
	case p.date.next:
		return false
	case p.take("today"):
	case p.take("tonight"):
		p.half, p.night = "pm", true
	case p.take("tomorrow", "tmrw", "tmr"):
		p.date.ahead = 1
	case p.take("yesterday"):
		p.date.ahead = -1
	default:
		return p.readCalendarDate()
	}
	return true
}

// readCalendarDate reads "2031-03-01", "march 1st", "1 march 2031" or "the 1st".
func (p *phrase) readCalendarDate() bool {
	d, word := &p.date, p.peek()
	if parts := strings.Split(word, "-"); len(parts) == 3 && len(parts[0]) == 4 && strings.Trim(word, "0123456789-") == "" {
		d.year, d.month, d.day = number(parts[0]), time.Month(number(parts[1])), number(parts[2])
		if p.pop(); d.month < 1 || d.month > 12 || d.day < 1 || d.year < 1 {
			return p.ask("There is no date %s. Write it as year-month-day.", word)
		}
		return true
	}
	if strings.Trim(word, "0123456789/.") == "" && (strings.Contains(word, "/") || strings.Count(word, ".") == 2) {
		return p.ask("Which is the day and which the month in %s? Write it as `3 April` or `2031-04-03`.", word)
	}
	ordinal := p.take("the")
	if d.month = monthOf(p.peek()); d.month != 0 {
		p.pop()
	}
	word = p.pop()
	digits := strings.TrimRight(word, "stndrh")
	if d.day = number(digits); d.day < 1 || d.day > 99 {
		return false
	}
	if d.month == 0 {
		p.try(func() bool { p.take("of"); d.month = monthOf(p.pop()); return d.month != 0 })
	}
	if year := number(p.peek()); d.month != 0 && year >= 1900 && year <= 9999 {
		d.year = number(p.pop())
	}
	return d.month != 0 || (ordinal && digits != word)
}

// number returns -1 for anything but a few digits.
func number(word string) int {
	n, err := strconv.ParseUint(word, 10, 16)
	if err != nil {
		return -1
	}
	return int(n)
}

func (p *phrase) readClock() bool {
	if p.clock.set || p.fixed() {
		return false
	}
	sure := p.take("at", "@") || (p.found() && len(p.words) == 1)
	if p.take("noon", "midday") {
		p.clock = clock{set: true, time: 12 * time.Hour}
		return true
	}
	if p.take("midnight") { // the one that ends the day
		p.clock = clock{set: true, time: day}
		return true
	}
	word := p.pop()
	half := strings.TrimLeft(word, "0123456789:.")
	digits := word[:len(word)-len(half)]
	if next := p.peek(); half == "" && slices.Contains([]string{"am", "pm", "a.m", "p.m", "o'clock", "o’clock"}, next) {
		half = p.pop()
	}
	if half = strings.ReplaceAll(half, ".", ""); strings.HasSuffix(half, "clock") {
		half, sure = "", true
	}
	parts := strings.Split(strings.ReplaceAll(digits, ".", ":"), ":")
	if len(parts) > 3 || (half != "" && half != "am" && half != "pm") || (half == "" && !sure && !strings.Contains(digits, ":")) {
		return false
	}
	var hms [3]int
	for i, part := range parts {
		if hms[i] = number(part); hms[i] < 0 || len(part) > 2 || (i > 0 && len(part) < 2) {
			return false
		}
	}
	hour := hms[0]
	if hour > 23 || hms[1] > 59 || hms[2] > 59 || (half == "am" && hour > 12) || (half == "pm" && hour == 0) {
		return p.ask("There is no time of day %s%s. When do you mean?", digits, half)
	}
	p.clock = clock{set: true, bare: half == "" && digits[0] != '0' && hour <= 12}
	p.clock.time = time.Duration(hour)*time.Hour + time.Duration(hms[1])*time.Minute + time.Duration(hms[2])*time.Second
	p.clock.settle(half)
	return true
}

// settle puts the time before or after noon, if half says which.
func (c *clock) settle(half string) {
	if half == "" {
		return
	}
	if c.time, c.bare = c.time%(12*time.Hour), false; half == "pm" {
		c.time += 12 * time.Hour
	}
}

// readZone reads "Europe/Berlin", "UTC" or "New York time" after a time of day.
func (p *phrase) readZone() bool {
	if p.zone != nil || !p.clock.set {
		return false
	}
	name := p.peek()
	if end := slices.Index(p.words[:min(4, len(p.words))], "time"); end > 0 {
		name, p.words = strings.Join(p.words[:end], " "), p.words[end:]
	} else if slices.Contains([]string{"ist", "cst", "bst"}, name) {
		return p.ask("Several zones are called %s. Which city do you mean? Write it as `London time`.", strings.ToUpper(name))
	} else if !strings.Contains(strings.Trim(name, "/"), "/") && !strings.HasPrefix(name, "utc") && !strings.HasPrefix(name, "gmt") &&
		!slices.Contains(strings.Fields("est edt et cdt mst mdt pst pdt cet cest jst"), name) {
		return false
	}
	p.pop()
	zone, err := people.Zone(name)
	if region, _, _ := strings.Cut(name, "/"); err != nil && slices.Contains(strings.Fields("europe america asia africa australia pacific"), region) {
		p.err = err
	}
	p.zone = zone
	return err == nil || p.err != nil
}
