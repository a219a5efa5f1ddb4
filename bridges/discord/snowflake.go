package discord

import (
	"bytes"
	"strconv"
	"time"
)

// snowflake is a Discord id. It grows with the time at which its thing was made.
type snowflake int64

const (
	epochMillis = 1420070400000
	timeShift   = 22
)

// parseID returns 0 for anything but an id, so that no other text reaches a request's path.
func parseID(text string) snowflake {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0
	}
	return snowflake(n)
}

// idAt returns an id below those of everything made at or after t.
func idAt(t time.Time) snowflake { return snowflake(max(t.UnixMilli()-epochMillis, 1)<<timeShift - 1) }

func (s snowflake) String() string { return strconv.FormatInt(int64(s), 10) }

func (s snowflake) time() time.Time { return time.UnixMilli(int64(s>>timeShift) + epochMillis) }

func (s *snowflake) UnmarshalJSON(data []byte) error {
	*s = parseID(string(bytes.Trim(data, `"`)))
	return nil
}
