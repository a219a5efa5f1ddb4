package people

import (
	"embed"

	"paws/internal/database"
)

//go:embed schema
var migrations embed.FS

// Schema is this package's tables.
var Schema = database.Schema{Name: "people", Files: migrations}
