package database

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// Millis is a destination for a time that is kept in a BIGINT column, as
// Unix milliseconds. The zero time is 0.
type Millis struct{ Time *time.Time }

// At returns t as a parameter for a Millis column.
func At(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Scan implements sql.Scanner.
func (m Millis) Scan(column any) error {
	ms, ok := column.(int64)
	if !ok && column != nil {
		return fmt.Errorf("a time column holds a %T", column)
	}
	if *m.Time = (time.Time{}); ms != 0 {
		*m.Time = time.UnixMilli(ms)
	}
	return nil
}

// JSON is a parameter or destination that keeps a value in a TEXT column.
type JSON struct{ Of any }

// Value implements driver.Valuer.
func (j JSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.Of)
	return string(text), err
}

// Scan implements sql.Scanner.
func (j JSON) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("a JSON column holds a %T", column)
	}
	return json.Unmarshal([]byte(text), j.Of)
}
