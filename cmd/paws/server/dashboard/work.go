package dashboard

import (
	"errors"
	"net/http"
	"slices"

	"paws/coordinator"
	"paws/coordinator/schedule"
	"paws/internal/database"
)

// done is the answer to a change.
type done struct {
	Text string `json:"text"`
}

type task struct {
	*schedule.Task
	When  string `json:"when"`
	Where string `json:"where"`
}

func (d *dashboard) listTasks(r *http.Request) (any, error) {
	after, err := number(r, "after")
	if err != nil {
		return nil, err
	}
	tasks, err := schedule.List(d.DB, schedule.Filter{After: after, Done: r.URL.Query().Get("done") == "yes"})
	page := make([]task, len(tasks))
	for i := range tasks {
		t := &tasks[i]
		page[i] = task{t, t.Timing.String() + " (" + t.Timing.Zone.String() + ")", t.Chat.Key()}
	}
	return struct {
		Tasks []task `json:"tasks"`
		More  bool   `json:"more"`
	}{page, len(page) == schedule.PageSize}, err
}

func (d *dashboard) taskRuns(r *http.Request) (any, error) {
	id, err := number(r, "id")
	if err != nil {
		return nil, err
	}
	_, runs, err := d.tasks.History(d.DB, d.operator, id)
	return append([]schedule.Run{}, runs...), err
}

func (d *dashboard) changeTask(r *http.Request) (any, error) {
	id, err := number(r, "id")
	if err != nil {
		return nil, err
	}
	action := schedule.Action(r.PathValue("action"))
	if !slices.Contains([]schedule.Action{schedule.Pause, schedule.Resume, schedule.RunNow}, action) {
		return nil, refuse("Here a task can be paused, resumed or run.")
	}
	var t *schedule.Task
	if err := d.DB.Write(r.Context(), func(tx *database.Tx) (err error) {
		t, err = d.tasks.Apply(tx, d.operator, schedule.Change{ID: id, Action: action})
		return err
	}); err != nil {
		return nil, err
	}
	return done{t.Confirm(action)}, nil
}

func (d *dashboard) setAside(*http.Request) (any, error) {
	list, err := d.SetAside(d.DB)
	return append([]coordinator.Stuck{}, list...), err
}

func (d *dashboard) mend(r *http.Request) (any, error) {
	id, err := number(r, "id")
	if err != nil {
		return nil, err
	}
	change, text := d.Requeue, "It is being tried again."
	switch r.PathValue("action") {
	case "retry":
	case "drop":
		change, text = d.Drop, "It has been dropped."
	default:
		return nil, refuse("Work that is set aside can be retried or dropped.")
	}
	return done{text}, d.DB.Write(r.Context(), func(tx *database.Tx) error {
		err := change(tx, id)
		if err != nil && !errors.Is(err, database.ErrUnavailable) { // as when someone else came first
			return refuse("Nothing was changed: %v.", err)
		}
		return err
	})
}
