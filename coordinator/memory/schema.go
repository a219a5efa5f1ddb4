// Package memory keeps notes.
package memory

import (
	"embed"

	"paws/internal/database"
)

//go:embed schema
var migrations embed.FS

// Schema is this package's tables.
var Schema = database.Schema{Name: "memory", Files: migrations}
