package schedule

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"paws/bridges"
	"paws/coordinator/people"
)

// Kind says what a task does with its text.
type Kind string

// The kinds of task.
const (
	Agent    Kind = "agent"    // gives it to the agent as a prompt
	Reminder Kind = "reminder" // posts it
	Watch    Kind = "watch"    // gives it to the agent when a script's output has changed
	Command  Kind = "command"  // runs it as a chat command, and posts the answer
)

// State says whether a task will run.
type State string

// The states of a task.
const (
	Active    State = "active"
	Paused    State = "paused"
	Done      State = "done" // it ran once, and can still be given a new time
	Cancelled State = "cancelled"
)

// Definition is what a task does, where and when.
type Definition struct {
	Kind   Kind         `json:"kind"`
	Text   string       `json:"text"`
	Script string       `json:"script,omitempty"`
	Timing Timing       `json:"timing"`
	Chat   bridges.Chat `json:"chat"`
	Direct bool         `json:"direct,omitempty"`
	// Roles are the platform's roles that its creator held in the chat.
	Roles []string `json:"roles,omitempty"`
	// InChat runs it in the chat's own conversation, and not in a fresh one.
	InChat bool `json:"in_chat,omitempty"`
	// Timeout and Grace take the place of the Limits if they are set.
	Timeout time.Duration `json:"timeout_ns,omitempty"`
	Grace   time.Duration `json:"grace_ns,omitempty"`
}

// Task is a scheduled task.
type Task struct {
	ID     int64  `json:"id"`
	Person string `json:"person"`
	State  State  `json:"state"`
	// Next is zero unless it is active and has an occurrence left.
	Next    time.Time `json:"next,omitzero"`
	Running bool      `json:"running,omitempty"`
	// Reason says why it is paused, if nobody asked for that.
	Reason string `json:"reason,omitempty"`
	Definition

	stage    stage
	progress progress
}

// stage says how far a task's present run has come. It is empty if there is none.
type stage string

const (
	stageAsked  stage = "asked"  // by hand, and not yet begun
	stageQueued stage = "queued" // its script or command waits for a slot
	stageJob    stage = "job"    // its script or command is running
	stageErrand stage = "errand" // the coordinator has it
)

// progress is what a task carries from run to run.
type progress struct {
	Runs     int64  `json:"runs,omitempty"`
	Key      string `json:"key,omitempty"` // of the present run
	Note     string `json:"note,omitempty"`
	ByHand   bool   `json:"by_hand,omitempty"`
	Failures int    `json:"failures,omitempty"` // in a row
	Reason   string `json:"reason,omitempty"`
	Tended   int64  `json:"tended,omitempty"` // when its job was last known to run, in Unix milliseconds
	// Seen is a watch's output as the agent last dealt with it, and Seeing the one that it has now.
	Seen   string `json:"seen,omitempty"`
	Seeing string `json:"seeing,omitempty"`
}

func (t *Task) name() string { return strconv.FormatInt(t.ID, 10) }

// Outcome says what became of an occurrence.
type Outcome string

// The outcomes of a run.
const (
	Running   Outcome = "running"
	Succeeded Outcome = "done"
	Unchanged Outcome = "unchanged" // a watch saw nothing new
	Failed    Outcome = "failed"
	Stopped   Outcome = "stopped"
	Skipped   Outcome = "skipped"
	Missed    Outcome = "missed"
)

// Run is one occurrence of a task.
type Run struct {
	// Key is the id under which the run's turn and posts are known in the task's chat.
	Key     string    `json:"key"`
	Due     time.Time `json:"due"`
	Began   time.Time `json:"began"`
	Late    bool      `json:"late,omitempty"`
	Outcome Outcome   `json:"outcome"`
	Reason  string    `json:"reason,omitempty"`
}

func runKey(task int64, due time.Time) string {
	return fmt.Sprintf("task-%d-%d", task, due.UnixMilli())
}

// ParseID reads a task's id from "7", "#7", "task 7" or the key of one of its runs.
func ParseID(text string) (id int64, ok bool) {
	text = strings.TrimLeft(strings.TrimPrefix(strings.ToLower(strings.Trim(text, " `.")), "task"), " -#")
	digits, due, _ := strings.Cut(text, "-")
	id, err := strconv.ParseInt(digits, 10, 64)
	return id, err == nil && id > 0 && (due == "" || len(due) > 10) // "2-4" is no key
}

// refuse returns an error whose text is for the user.
func refuse(format string, args ...any) error { return people.Refusal(fmt.Sprintf(format, args...)) }
