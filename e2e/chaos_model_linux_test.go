package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"paws/internal/fake/fakemodel"
)

// A message is one word: a letter for the work that it asks for, and a number of its own.
const (
	chaosTalk     = 'q'
	chaosLong     = 'l' // an answer of three paragraphs, which takes several posts
	chaosEdit     = 'e' // the file editor adds the word to a file
	chaosShell    = 'b' // bash does
	chaosSchedule = 's' // the agent schedules a task, whose run answers "ran" and the number
	chaosRemind   = 'r' // a reminder, by command
)

var (
	chaosWord = regexp.MustCompile(`\b[qlebs]\d{5}(?:p\d)?\b`)
	chaosTask = regexp.MustCompile(`\btask(\d{5})\b`)
	// chaosCall starts each answer, and each tool call's id, with the number of the model call that gave it.
	chaosCall = regexp.MustCompile(`^call(\d+)[ _]`)
)

// chaosAnswer lists the words that the answer to a message has, in order.
func chaosAnswer(word string) []string {
	if word[0] == chaosLong {
		return []string{word + "p1", word + "p2", word + "p3"}
	}
	return []string{word}
}

// chaosModel never asks for the same work twice, so whatever happens twice is paws's doing.
type chaosModel struct {
	mu      sync.Mutex
	random  *rand.Rand
	spoiled map[string]bool       // messages that have met a fault, which gets each one once at most
	results map[string]toolResult // by message
	faults  map[string]int
}

// toolResult is what the model was told of a tool call.
type toolResult struct{ id, text string }

// succeeded reports whether the tool says that it has added its word, or set its task.
func (r toolResult) succeeded() bool {
	return strings.HasSuffix(r.text, "appended\n[exit code 0]") || strings.HasPrefix(r.text, "Edited") || strings.Contains(r.text, " is set: ")
}

func (r toolResult) cutOff() bool { return strings.Contains(r.text, "outcome is unknown") }

// diskFull knows the two ways in which a file size limit shows: an error, and a signal.
func (r toolResult) diskFull() bool {
	text := strings.ToLower(r.text)
	return strings.Contains(text, "file too large") || strings.Contains(text, "file size limit exceeded")
}

func (m *chaosModel) answer(r fakemodel.Request) fakemodel.Answer {
	m.mu.Lock()
	defer m.mu.Unlock()
	open, called := m.read(r)
	answer := chaosStep(r, open, called)
	if len(open) == 0 || m.spoiled[open[0]] {
		return answer
	}
	var fault string
	switch m.random.IntN(40) {
	case 0, 1, 2:
		fault, answer.Cut = "cut model streams", true
	case 3, 4:
		fault, answer = "model 429s", fakemodel.Answer{Status: http.StatusTooManyRequests}
	case 5:
		fault, answer = "model 503s", fakemodel.Answer{Status: http.StatusServiceUnavailable}
	case 6: // long enough for the answer to be shown as it grows
		pieces := make(chan string)
		time.AfterFunc(2500*time.Millisecond, func() { close(pieces) })
		fault, answer.Pieces = "slow model streams", pieces
	default:
		return answer
	}
	m.spoiled[open[0]] = true
	m.faults[fault]++
	return answer
}

func (m *chaosModel) result(word string) toolResult {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.results[word]
}

// read returns the messages since the last answer, and those of them for which a tool was called.
func (m *chaosModel) read(r fakemodel.Request) (open, called []string) {
	for _, message := range r.Messages {
		switch {
		case message.Role == "user":
			open = append(open, chaosWord.FindAllString(message.Text, -1)...)
		case message.Role == "tool":
			_, word, _ := strings.Cut(message.CallID, "_")
			called, m.results[word] = append(called, word), toolResult{message.CallID, message.Text}
		case len(message.Calls) == 0:
			open, called = nil, nil
		}
	}
	return open, called
}

func chaosStep(r fakemodel.Request, open, called []string) fakemodel.Answer {
	call := fmt.Sprint("call", r.Number)
	if task := chaosTask.FindStringSubmatch(r.LastUser()); task != nil && len(open) == 0 {
		return fakemodel.Answer{Text: call + " ran" + task[1]}
	}
	text := call + " re:"
	for _, word := range open {
		if answer := chaosTool(word, r.Tools); answer.Calls != nil && !slices.Contains(called, word) {
			answer.Calls[0].ID = call + "_" + word
			return answer
		}
		for _, part := range chaosAnswer(word) {
			if text += " " + part; word[0] == chaosLong {
				text += strings.Repeat(" and so on", 150) + "\n\n"
			}
		}
	}
	return fakemodel.Answer{Text: text}
}

func chaosTool(word string, offered []string) fakemodel.Answer {
	switch {
	case word[0] == chaosShell && slices.Contains(offered, "terminal"):
		return callBash(fmt.Sprintf("echo %s >>shell.txt && sleep 0.1 && echo appended", word))
	case word[0] == chaosShell, word[0] == chaosEdit:
		return callWith("file_editor", map[string]any{"command": "insert", "path": "edits.txt", "insert_line": 0, "new_str": word + "\n"})
	case word[0] == chaosSchedule:
		return callWith("schedule_task", map[string]any{"prompt": "task" + word[1:], "at": "in 2s"})
	}
	return fakemodel.Answer{}
}
