package schedule

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// phrase is a time as people type it. Each of its parts can be given once, so that
// in "tomorrow 9am friday report" the last two words are left to the text.
type phrase struct {
	words []string // those yet to be read, in lower case
	err   error    // the question that a part has raised

	instant   time.Time // from RFC 3339
	in, every span
	weekdays  uint64 // on which it repeats
	date      date
	clock     clock
	half      string // "am" or "pm", from a word such as "evening"
	night     bool   // that word was "night", which goes on past midnight
	zone      *time.Location
}

// span is a length of time. Its months and days follow the calendar.
type span struct {
	months, days int
	time         time.Duration
	set          bool
}

// length takes a month as 31 days.
func (s span) length() time.Duration { return s.time + time.Duration(s.days+31*s.months)*day }

type date struct {
	set       bool
	ahead     int // days from today, if nothing below is set
	weekday   uint64
	next      bool // as in "next friday"
	year, day int
	month     time.Month
}

type clock struct {
	set  bool
	time time.Duration // since midnight
	bare bool          // it could be before or after noon
}

// maxWords is more than any time takes.
const maxWords = 24

func (p *phrase) found() bool {
	return p.err != nil || !p.instant.IsZero() || p.in.set || p.every.set || p.weekdays != 0 || p.date.set || p.clock.set
}

// readPhrase reads the time that a text starts with, and returns the rest as it was typed.
func readPhrase(text string) (p *phrase, rest string) {
	p, rest = &phrase{}, strings.TrimSpace(text)
	rests := []string{rest}
	for rest != "" && len(p.words) < maxWords {
		end := strings.IndexFunc(rest+" ", unicode.IsSpace)
		p.words = append(p.words, strings.ToLower(strings.TrimRight(rest[:end], ",.:;!")))
		rest = strings.TrimSpace(rest[end:])
		rests = append(rests, rest)
	}
	total := len(p.words)
	parts := []func() bool{p.readStamp, p.readEvery, p.readHalf, p.readDate, p.readIn, p.readClock, p.readZone, p.readBound}
	for p.err == nil && slices.ContainsFunc(parts, p.try) {
		continue
	}
	return p, rests[total-len(p.words)]
}

// try reads one part, or else leaves the phrase as it was.
func (p *phrase) try(read func() bool) bool {
	before := *p
	if len(p.words) > 0 && read() {
		return true
	}
	*p = before
	return false
}

func (p *phrase) peek() string {
	if len(p.words) == 0 {
		return ""
	}
	return p.words[0]
}

func (p *phrase) pop() string {
	word := p.peek()
	p.words = p.words[min(1, len(p.words)):]
	return word
}

func (p *phrase) take(words ...string) bool { return slices.Contains(words, p.peek()) && p.pop() != "" }

func (p *phrase) ask(format string, args ...any) bool {
	p.err = refuse(format, args...)
	return true
}

// fixed reports whether the phrase can take no further date or time of day.
func (p *phrase) fixed() bool { return !p.instant.IsZero() || p.in.time > 0 }

func (p *phrase) readStamp() bool {
	if p.fixed() || p.date.set || p.clock.set {
		return false
	}
	p.take("at", "on", "from", "starting")
	word := strings.ToUpper(p.pop())
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, word); err == nil {
			p.instant = t
			return true
		}
	}
	if d, c, ok := strings.Cut(word, "T"); ok && len(d) == len(time.DateOnly) {
		p.words = append([]string{d, c}, p.words...)
		ok = p.readDate() && (p.err != nil || p.readClock())
		p.clock.bare = false
		return ok
	}
	return false
}

func (p *phrase) readIn() (ok bool) {
	if p.found() && (!p.clock.set || p.date.set || p.in.set || p.every.set) && (!p.every.set || p.in.set || p.date.set || p.clock.set) {
		return false
	}
	if !p.take("in", "after") && p.found() {
		return false
	}
	p.in, ok = p.readSpan()
	return ok && (!p.clock.set || p.in.time == 0)
}

// readSpan reads "10m", "1h30m", "2 hours and 5 minutes" or "half an hour".
func (p *phrase) readSpan() (s span, ok bool) {
	for p.err == nil && p.try(func() bool {
		if s.set {
			p.take("and")
		}
		more, ok := p.readAmounts(s.set)
		if ok = ok && (!s.set || more.length() < s.length()); ok { // not so in "in 10m 2 days left"
			s = span{s.months + more.months, s.days + more.days, s.time + more.time, true}
		}
		return ok
	}) {
		continue
	}
	return s, s.set
}

func (p *phrase) readAmounts(further bool) (s span, ok bool) {
	word := p.pop()
	if n := slices.Index(strings.Fields("zero one two three four five six seven eight nine ten eleven twelve"), word); n >= 0 {
		word = strconv.Itoa(n)
	} else if word == "half" && p.take("a", "an") {
		word = "0.5"
	} else if (word == "a" || word == "an") && !further {
		word = "1"
	}
	for first := true; first || word != ""; first = false {
		unit := strings.TrimLeft(word, "0123456789.-")
		n, err := strconv.ParseFloat(word[:len(word)-len(unit)], 64)
		if unit == "" && first {
			unit = p.pop()
		}
		word = strings.TrimLeftFunc(unit, unicode.IsLetter)
		one := unitOf(unit[:len(unit)-len(word)])
		switch whole := n == math.Trunc(n); {
		case err != nil || !one.set || (!whole && one.months > 0):
			return s, false
		case n < 0:
			return s, p.ask("A length of time cannot be negative. How long do you mean?")
		case n*one.length().Hours() > 2*maxAhead.Hours():
			return s, p.ask("That is more than 20 years. How long do you mean?")
		case whole:
			s.months, s.days, s.time = s.months+int(n)*one.months, s.days+int(n)*one.days, s.time+time.Duration(n)*one.time
		default:
			s.time += time.Duration(n * float64(one.length())).Round(time.Millisecond)
		}
		if s.length() > 2*maxAhead {
			return s, p.ask("That is more than 20 years. How long do you mean?")
		}
	}
	return s, true
}

func unitOf(word string) span {
	switch word {
	case "s", "sec", "secs", "second", "seconds":
		return span{time: time.Second, set: true}
	case "m", "min", "mins", "minute", "minutes":
		return span{time: time.Minute, set: true}
	case "h", "hr", "hrs", "hour", "hours":
		return span{time: time.Hour, set: true}
	case "d", "day", "days":
		return span{days: 1, set: true}
	case "w", "wk", "week", "weeks":
		return span{days: 7, set: true}
	case "mo", "month", "months":
		return span{months: 1, set: true}
	case "y", "year", "years":
		return span{months: 12, set: true}
	}
	return span{}
}

func (p *phrase) readEvery() (ok bool) {
	if p.every.set || p.weekdays != 0 || p.in.set || p.fixed() {
		return false
	}
	// After a whole time, "weekly" starts the text, as in "friday 9am weekly report".
	if i := slices.Index([]string{"hourly", "daily", "weekly", "monthly", "yearly"}, p.peek()); i >= 0 && (!p.clock.set || len(p.words) == 1) {
		p.every = unitOf([]string{"h", "d", "w", "mo", "y"}[i])
		return p.pop() != ""
	}
	if !p.take("every", "each") {
		p.take("on")
		word := p.peek()
		return (strings.HasSuffix(word, "days") || word == "weekends") && p.readWeekdays()
	}
	if p.take("other") {
		if p.every = unitOf(p.peek()); !p.every.set {
			p.every = span{days: 14, set: true}
			return p.readDate()
		}
		p.every = span{2 * p.every.months, 2 * p.every.days, 2 * p.every.time, true}
		return p.pop() != ""
	}
	if p.every = unitOf(p.peek()); p.every.set {
		if word := p.pop(); word == "second" && weekdayOf(p.peek()) != 0 {
			return p.ask("Do you mean every two weeks? Then write `every other` and the day.")
		}
		if p.every.days == 7 && p.try(func() bool { p.take("on"); return p.readWeekdays() }) {
			p.every = span{}
		}
		return true
	}
	if p.try(p.readHalf) {
		p.every = unitOf("day")
		return true
	}
	if p.try(p.readWeekdays) {
		return true
	}
	p.every, ok = p.readSpan()
	return ok
}

// readWeekdays reads "weekday", "mon-fri" or "monday, wednesday and friday".
func (p *phrase) readWeekdays() bool {
	for p.try(func() bool {
		if p.weekdays != 0 {
			p.take("and", "&")
		}
		for item := range strings.SplitSeq(p.pop(), ",") {
			from, to, ranged := strings.Cut(item, "-")
			first, last := weekdayOf(from), weekdayOf(to)
			switch {
			case item == "weekday" || item == "weekdays" || item == "workday":
				p.weekdays |= workDays
			case item == "weekend" || item == "weekends":
				p.weekdays |= weekend
			case first == 0 || (ranged && last == 0):
				return false
			case !ranged && len(p.words) > 1 && p.words[0] == "to" && weekdayOf(p.words[1]) != 0:
				p.pop()
				ranged, last = true, weekdayOf(p.pop())
			}
			for p.weekdays |= first; ranged && first != last; p.weekdays |= first {
				first = (first<<1 | first>>6) & allDays
			}
		}
		return true
	}) {
		continue
	}
	return p.weekdays != 0
}

// readBound notices a second time or a limit, as in "every hour until 5pm", which would otherwise pass for text.
func (p *phrase) readBound() bool {
	repeats := p.every.set || p.weekdays != 0
	if (!repeats || !p.take("until", "till", "between", "from", "except", "for", "on")) && (!p.clock.set || !p.take("and", "or")) {
		return false
	}
	rest := &phrase{words: p.words}
	if !slices.ContainsFunc([]func() bool{rest.readWeekdays, rest.readDate, rest.readIn, rest.readClock}, rest.try) && number(p.peek()) < 0 {
		return false
	}
	return p.ask("I can read one time and one rhythm here, with no end or exception. Set separate reminders, or ask me for it in your own words.")
}
