// Package memory keeps notes, searches them and a room's history, and reads the files
// that shape the agent.
//
// A direct chat sees its person's notes and a group its own; nothing here reads or writes
// any others. History is searched only from its own room, and is indexed only when someone
// searches. Whatever reaches the model from here is quoted, and a query is only ever words.
package memory

import (
	"embed"

	"paws/internal/database"
)

//go:embed schema
var migrations embed.FS

// Schema is this package's tables.
var Schema = database.Schema{Name: "memory", Files: migrations}
