// Package schedule runs tasks at their times.
package schedule

import (
	"embed"

	"paws/internal/database"
)

//go:embed schema
var migrations embed.FS

// Schema is this package's tables.
var Schema = database.Schema{Name: "schedule", Files: migrations}
