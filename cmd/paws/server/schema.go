package server

import (
	"embed"

	"paws/internal/database"
)

//go:embed schema
var migrations embed.FS

// Schema is this package's tables.
var Schema = database.Schema{Name: "server", Files: migrations}
