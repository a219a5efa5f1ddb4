package wire

import (
	"encoding/json"
	"math"
	"strconv"
)

// Count is a token counter in a provider's JSON. Anything but a whole number leaves it
// unreported, where a plain *int64 would become zero.
type Count struct{ N *int64 }

// UnmarshalJSON implements json.Unmarshaler.
func (c *Count) UnmarshalJSON(data []byte) error {
	if n, err := strconv.ParseFloat(string(data), 64); err == nil && n >= 0 && n < 1<<53 && n == math.Trunc(n) {
		c.N = new(int64(n))
	}
	return nil
}

// Amount is money in a provider's JSON, digit for digit. Anything but a number leaves it empty.
type Amount json.Number

// UnmarshalJSON implements json.Unmarshaler.
func (a *Amount) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && '0' <= data[0] && data[0] <= '9' {
		*a = Amount(data)
	}
	return nil
}
