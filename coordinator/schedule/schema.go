// Package schedule runs tasks at their times, in the chats where they were made.
//
// An occurrence is begun in the transaction that advances its task, under a key of
// task and due time, so no crash loses or repeats it. A task has one run at a time.
// After downtime it runs once or is reported as missed, and never catches up in a
// burst. A run has its creator's rights as of that moment. Between due times the
// scheduler holds one timer and does not touch the database.
package schedule

import (
	"embed"

	"paws/internal/database"
)

//go:embed schema
var migrations embed.FS

// Schema is this package's tables.
var Schema = database.Schema{Name: "schedule", Files: migrations}
