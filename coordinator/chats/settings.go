package chats

import "paws/internal/database"

// Setting names one choice that a room has made.
type Setting string

// Profile is the name of the model profile that answers in the room.
const Profile Setting = "profile"

// Settings are a room's choices. One that was never made is empty.
type Settings map[Setting]string

// ReadSettings returns a room's choices.
func ReadSettings(r database.Reader, room string) (Settings, error) {
	settings := Settings{}
	return settings, r.Each(`SELECT name, value FROM room_settings WHERE room = $1`, database.Args{room}, func(row database.Scanner) error {
		var name, value string
		err := row.Scan(&name, &value)
		settings[Setting(name)] = value
		return err
	})
}

// Set records a room's choice.
func Set(tx *database.Tx, room string, name Setting, value string) error {
	return tx.Exec(`INSERT INTO room_settings (room, name, value) VALUES ($1, $2, $3)
		ON CONFLICT (room, name) DO UPDATE SET value = excluded.value`, room, string(name), value)
}
