package schedule

import (
	"database/sql"
	"strconv"
	"time"

	"paws/internal/database"
)

const (
	keptRuns     = 20       // of each task
	keptFinished = 30 * day // a task that is done or cancelled
	// PageSize is the most tasks that one call of List returns.
	PageSize = 100
)

const selectTasks = `SELECT id, person, state, due, coalesce(stage, ''), definition, progress FROM tasks WHERE `

func readTasks(r database.Reader, where string, args ...any) ([]Task, error) {
	tasks, err := database.All(r, selectTasks+where, args, func(t *Task) []any {
		return []any{&t.ID, &t.Person, &t.State, database.Millis{Time: &t.Next}, &t.stage, database.JSON{Of: &t.Definition}, database.JSON{Of: &t.progress}}
	})
	for i := range tasks {
		t := &tasks[i]
		t.Running, t.Reason = t.stage != "", t.progress.Reason
	}
	return tasks, err
}

// load returns nil if there is no such task, or if it has been cancelled.
func load(r database.Reader, id int64) (*Task, error) {
	tasks, err := readTasks(r, `id = $1 AND state <> 'cancelled'`, id)
	if len(tasks) == 0 {
		return nil, err
	}
	return &tasks[0], err
}

func readIDs(r database.Reader, query string, args ...any) ([]int64, error) {
	return database.All(r, query, args, func(id *int64) []any { return []any{id} })
}

func orNull(text string) sql.NullString { return sql.NullString{String: text, Valid: text != ""} }

func (t *Task) due() sql.NullInt64 {
	return sql.NullInt64{Int64: database.At(t.Next), Valid: !t.Next.IsZero()}
}

func insert(tx *database.Tx, t *Task, request string) error {
	_, err := tx.Get(`INSERT INTO tasks (person, platform, room, request, state, due, changed, definition, progress)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, '{}') RETURNING id`,
		database.Args{t.Person, t.Chat.Platform, t.Chat.Room(), orNull(request), string(t.State), t.due(), database.At(tx.Now()), database.JSON{Of: t.Definition}}, &t.ID)
	return err
}

func save(tx *database.Tx, t *Task) error {
	if t.State == Active && t.Next.IsZero() && t.stage == "" {
		t.State = Done
	}
	t.Running, t.progress.Reason = t.stage != "", t.Reason
	return tx.Exec(`UPDATE tasks SET state = $2, due = $3, changed = $4, stage = $5, definition = $6, progress = $7 WHERE id = $1`,
		t.ID, string(t.State), t.due(), database.At(tx.Now()), orNull(string(t.stage)), database.JSON{Of: t.Definition}, database.JSON{Of: t.progress})
}

// wipe leaves nothing of a task but its id and its request.
func wipe(tx *database.Tx, id int64) error {
	if err := tx.Exec(`DELETE FROM task_runs WHERE task = $1`, id); err != nil {
		return err
	}
	return tx.Exec(`UPDATE tasks SET state = 'cancelled', person = '', room = '', due = NULL, stage = NULL, changed = $2,
		definition = '{}', progress = '{}' WHERE id = $1`, id, database.At(tx.Now()))
}

// prune forgets some finished tasks. The newest row stays, or SQLite would use its id again.
func prune(tx *database.Tx) error {
	return tx.Exec(`DELETE FROM tasks WHERE id IN (SELECT id FROM tasks WHERE state IN ('done', 'cancelled') AND changed < $1
		AND id < (SELECT max(id) FROM tasks) LIMIT 100)`, database.At(tx.Now().Add(-keptFinished)))
}

// record adds a run to a task's history, and reports whether its key was new. The caller saves the task.
func record(tx *database.Tx, t *Task, r Run) (fresh bool, err error) {
	t.progress.Runs++
	n, err := tx.Count(`INSERT INTO task_runs (task, key, number, due, began, late, outcome, reason)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (task, key) DO NOTHING`,
		t.ID, r.Key, t.progress.Runs, database.At(r.Due), database.At(tx.Now()), r.Late, string(r.Outcome), r.Reason)
	if err == nil && t.progress.Runs > keptRuns {
		err = tx.Exec(`DELETE FROM task_runs WHERE task = $1 AND number <= $2 AND outcome <> 'running'`, t.ID, t.progress.Runs-keptRuns)
	}
	return n > 0, err
}

func readRuns(r database.Reader, task int64) ([]Run, error) {
	return database.All(r, `SELECT key, due, began, late, outcome, reason FROM task_runs WHERE task = $1 ORDER BY number DESC`, database.Args{task},
		func(r *Run) []any {
			return []any{&r.Key, database.Millis{Time: &r.Due}, database.Millis{Time: &r.Began}, &r.Late, &r.Outcome, &r.Reason}
		})
}

// Filter selects tasks. The zero Filter gives the first page of all that are active or paused.
type Filter struct {
	Person string `json:"person,omitempty"`
	Room   string `json:"room,omitempty"`
	Done   bool   `json:"done,omitempty"`  // also those that have finished lately
	After  int64  `json:"after,omitempty"` // the last id of the page before
}

// List returns a page of tasks, oldest first, whoever they belong to.
func List(r database.Reader, f Filter) ([]Task, error) {
	where, args := `id > $1 AND state <> 'cancelled' AND ($2 OR state <> 'done')`, []any{f.After, f.Done}
	for _, c := range [][2]string{{"person", f.Person}, {"room", f.Room}} {
		if c[1] != "" {
			args = append(args, c[1])
			where += " AND " + c[0] + " = $" + strconv.Itoa(len(args))
		}
	}
	return readTasks(r, where+" ORDER BY id LIMIT "+strconv.Itoa(PageSize), args...)
}

// earliest returns when a platform's next task is due, or zero.
func earliest(r database.Reader, platform string) (due time.Time, err error) {
	_, err = r.Get(`SELECT due FROM tasks WHERE platform = $1 AND due IS NOT NULL ORDER BY due LIMIT 1`, database.Args{platform}, database.Millis{Time: &due})
	return due, err
}
