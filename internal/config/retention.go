package config

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Retention is the section retention: how long things are kept after their last use.
type Retention struct {
	Conversations Age  `yaml:"conversations"`
	IdleThreads   Age  `yaml:"idle_threads"`
	SetAside      Age  `yaml:"set_aside"`
	Media         *Age `yaml:"media"`
}

// MediaAge returns Media, or its default.
func (r Retention) MediaAge() Age { return *cmp.Or(r.Media, new(Age(30*day))) }

// Age is a number of days, weeks or years. The zero value is for ever.
type Age time.Duration

// parse takes no bare number, no 0 and no "m", since a wrong guess would delete things.
func (a *Age) parse(text string) error {
	text = strings.ToLower(text)
	if text == "forever" || text == "for ever" {
		*a = 0
		return nil
	}
	number := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz ")
	var unit time.Duration
	switch strings.TrimSpace(text[len(number):]) {
	case "h", "hours":
		unit = time.Hour
	case "d", "day", "days":
		unit = day
	case "w", "week", "weeks":
		unit = 7 * day
	case "month", "months":
		unit = 31 * day
	case "y", "year", "years":
		unit = 366 * day
	}
	n, err := strconv.ParseInt(number, 10, 64)
	if err != nil || unit == 0 || n < 1 || n > int64(100*366*day/unit) || time.Duration(n)*unit < day {
		return errors.New("expected a day or longer, such as 30d, 12 weeks, 6 months or 1 year, or else forever")
	}
	*a = Age(time.Duration(n) * unit)
	return nil
}
