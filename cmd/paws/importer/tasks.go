package importer

import (
	"cmp"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver

	"paws/bridges"
	"paws/coordinator/chats"
	"paws/coordinator/people"
	"paws/coordinator/schedule"
)

const maxJobs = 5000

// Task is a scheduled job, paused. It has a Chat or an Account, or else Unmapped says why it has neither.
type Task struct {
	Name string
	schedule.Draft
	Chat bridges.Chat
	// Account is one whose direct chat it is meant for.
	Account  string
	Unmapped string
}

// job has the fields of both products, and of their earlier releases.
type job struct {
	ID, JobID, Name string
	Schedule        struct {
		Kind, At, Expr, TZ      string
		AtMs, EveryMs, AnchorMs int64
	}
	Payload struct {
		Kind, Message, Text, Command, Channel, To string
		Deliver                                   bool
		TimeoutSeconds                            float64
	}
	Delivery struct {
		Mode, Channel, To string
		ThreadID          json.RawMessage
	}
	CreatedAtMs int64
	State       struct{ NextRunAtMs int64 }
}

func (r *reader) readTasks(workspace *os.Root) {
	const file, store = "cron/jobs.json", "state/openclaw.sqlite"
	var jobs []string
	var err error
	root := workspace
	if r.Product == OpenClaw {
		if root = r.home; has(root, store) {
			if jobs, err = storedJobs(root, store); err != nil {
				r.skip("the tasks in "+store, err)
			}
		}
	}
	if len(jobs) == 0 && has(root, file) {
		if jobs, err = listedJobs(root, file); err != nil {
			r.skip("the tasks in "+file, err)
		}
	}
	if len(jobs) > maxJobs {
		r.skip("some tasks", fmt.Sprintf("only the first %d are read", maxJobs))
	}
	for i, text := range jobs[:min(len(jobs), maxJobs)] {
		var j job
		err := json.Unmarshal([]byte(text), &j)
		name := fmt.Sprintf("task %q", chats.FirstRunes(r.mask("a task's name", cmp.Or(j.Name, j.ID, j.JobID, fmt.Sprint(i+1))), 60))
		task := Task{Name: name}
		if failure, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("its field %q cannot be a %s", strings.ToLower(failure.Field), failure.Value)
		} else if err == nil {
			err = r.convert(j, &task, time.Now())
		}
		if err != nil {
			r.skip(name, err)
		} else {
			r.Tasks = append(r.Tasks, task)
		}
	}
}

// listedJobs keeps the jobs apart, so that a bad one costs only itself.
func listedJobs(root *os.Root, name string) (jobs []string, err error) {
	var list struct{ Jobs *[]any }
	if err := readJSON(root, name, &list); err != nil {
		return nil, err
	}
	if list.Jobs == nil {
		return nil, errors.New("it has no list of jobs")
	}
	for _, one := range *list.Jobs {
		text, _ := json.Marshal(one) // what fails here is reported when it cannot be read
		jobs = append(jobs, string(text))
	}
	return jobs, nil
}

func storedJobs(root *os.Root, name string) (jobs []string, err error) {
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file inside the home")
	}
	path, err := filepath.Abs(filepath.Join(root.Name(), name))
	if err != nil {
		return nil, err
	}
	options := "?mode=ro&_pragma=busy_timeout(5000)"
	if !has(root, name+"-wal") { // it is closed, and SQLite need make no file beside it
		options += "&immutable=1"
	}
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+options)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var tables int
	if err := db.QueryRow(`SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name = 'cron_jobs'`).Scan(&tables); tables == 0 {
		return nil, err
	}
	rows, err := db.Query(`SELECT job_json FROM cron_jobs ORDER BY sort_order, job_id LIMIT $1`, maxJobs+1)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var text string
		if err := rows.Scan(&text); err != nil {
			return nil, err
		}
		jobs = append(jobs, text)
	}
	return jobs, rows.Err()
}

func (r *reader) convert(j job, t *Task, now time.Time) (err error) {
	t.Text = r.mask(t.Name, cmp.Or(j.Payload.Message, j.Payload.Text))
	switch {
	case j.Payload.Command != "" || j.Payload.Kind == "command" || j.Payload.Kind == "script":
		return errors.New("it runs a command of the other program's machine; make it a watch with \"paws tasks add\"")
	case j.Delivery.Mode == "webhook":
		return errors.New("it posts to a webhook, and a task of paws posts to a chat")
	case strings.TrimSpace(t.Text) == "":
		return errors.New("it has no text")
	case r.Product == PicoClaw && j.Payload.Deliver:
		t.Kind = schedule.Reminder
	}
	id := cmp.Or(j.ID, j.JobID, fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, j.Name, j.Schedule, t.Text))))
	t.Paused, t.Request = true, "import "+r.Product+" "+id
	t.Timeout = time.Duration(min(j.Payload.TimeoutSeconds, 24*60*60)) * time.Second
	t.aim(j)
	t.When, err = j.when(now)
	return err
}

func (j job) when(now time.Time) (w schedule.When, err error) {
	s := j.Schedule
	switch w.Timezone = s.TZ; s.Kind {
	case "cron":
		fields := strings.Fields(s.Expr)
		if len(fields) == 6 && fields[0] == "0" { // seconds
			fields = fields[1:]
		}
		w.Cron = strings.Join(fields, " ")
	case "every":
		if s.EveryMs < 60_000 || s.EveryMs > 10*365*24*3600_000 {
			return w, errors.New("its interval is not between a minute and ten years")
		}
		w.Every = fmt.Sprintf("%d seconds", s.EveryMs/1000)
		if anchor := cmp.Or(s.AnchorMs, j.State.NextRunAtMs, j.CreatedAtMs); anchor > 0 { // keep its phase
			if behind := now.Add(time.Minute).UnixMilli() - anchor; behind > 0 {
				anchor += (behind/s.EveryMs + 1) * s.EveryMs
			}
			w.At = time.UnixMilli(anchor).UTC().Format(time.RFC3339)
		}
	case "at":
		at := time.UnixMilli(s.AtMs)
		if s.AtMs == 0 {
			if at, err = instant(s.At); err != nil {
				return w, err
			}
		}
		if at.Before(now) {
			return w, errors.New("its time has passed")
		}
		w.At = at.UTC().Format(time.RFC3339)
	default:
		return w, fmt.Errorf("paws has no schedule of the kind %q", s.Kind)
	}
	return w, nil
}

// instant reads a time as OpenClaw does: in UTC, unless it has an offset.
func instant(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("its time %q is not written as 2031-03-01T08:00:00Z", text)
}

// aim maps a job's target. It guesses nothing, since a wrong chat would see private text.
func (t *Task) aim(j job) {
	platform := strings.ToLower(cmp.Or(j.Delivery.Channel, j.Payload.Channel))
	platform = strings.TrimSuffix(platform, "_native") // PicoClaw's second WhatsApp client
	to := strings.TrimPrefix(strings.TrimSpace(cmp.Or(j.Delivery.To, j.Payload.To)), platform+":")
	user, isUser := strings.CutPrefix(to, "user:")
	id, thread, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(to, "channel:"), "group:"), "/")
	only := func(set string) bool { return id != "" && strings.Trim(id, set) == "" }
	const digits = "0123456789"
	switch {
	case j.Delivery.Mode == "none" || to == "":
		t.Unmapped = "it named no chat"
	case platform != "slack" && platform != "discord" && platform != "whatsapp":
		t.Unmapped = "paws has no bridge for " + cmp.Or(platform, "its channel")
	case platform == "whatsapp" && strings.HasSuffix(id, "@g.us"), platform == "discord" && only(digits):
		t.Chat = bridges.Chat{Platform: platform, ID: id}
	case platform == "slack" && only(digits+"ABCDEFGHIJKLMNOPQRSTUVWXYZ") && strings.ContainsAny(id[:1], "CDG"):
		t.Chat = bridges.Chat{Platform: platform, ID: id, Thread: cmp.Or(thread, strings.Trim(strings.TrimPrefix(string(j.Delivery.ThreadID), "null"), `"`))}
	case platform != "discord" || isUser:
		if account, err := people.ParseAccount(platform+":"+user, platform); err == nil {
			t.Account = account
			break
		}
		fallthrough
	default:
		t.Unmapped = fmt.Sprintf("%q is not the id of a chat", to)
	}
}
