package chats

import "paws/internal/database"

// Preview returns the key of the message in which a turn's answer is growing, or "".
func Preview(r database.Reader, turn string) (key string, err error) {
	_, err = r.Get(`SELECT key FROM previews WHERE turn = $1`, database.Args{turn}, &key)
	return key, err
}

// SetPreview records a turn's preview, or forgets it if key is empty.
func SetPreview(tx *database.Tx, turn, key string) error {
	if key == "" {
		return tx.Exec(`DELETE FROM previews WHERE turn = $1`, turn)
	}
	return tx.Exec(`INSERT INTO previews (turn, key) VALUES ($1, $2)`, turn, key)
}
