package config

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // a container often has no zone files
)

// Timezone is the zone in which days begin and schedules are read.
type Timezone struct{ *time.Location }

func localTimezone() Timezone { return Timezone{time.Local} }

func (t *Timezone) parse(name string) error {
	switch strings.ToLower(name) {
	case "utc":
		name = "UTC"
	case "local":
		name = "Local"
	}
	location, err := time.LoadLocation(strings.ReplaceAll(name, " ", "_"))
	if err != nil {
		return errors.New("unknown time zone; use a name such as Europe/Berlin, America/New_York or UTC, with its capitals")
	}
	t.Location = location
	return nil
}
