package lanes

import "paws/internal/database"

// LanesOf returns the lanes in which a sender has open work.
func (q *Queue) LanesOf(r database.Reader, sender string) ([]string, error) {
	// Concatenation keeps the planner to the index of senders.
	return database.All(r, `SELECT DISTINCT lane FROM lane_items WHERE sender = $1 AND settled IS NULL AND sender <> '' AND queue || '' = $2`,
		database.Args{sender, q.name}, func(lane *string) []any { return []any{lane} })
}
