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
	spoiled map[string]bool   // messages that have met a fault, which gets each one once at most
	results map[string]string // what each message's tool reported
	faults  map[string]int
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

// refused reports whether the model was told that a message's tool failed, as it may on a full disk.
func (m *chaosModel) refused(word string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Contains(m.results[word], "database is unavailable")
}

// read returns the messages since the last answer, and those of them for which a tool was called.
func (m *chaosModel) read(r fakemodel.Request) (open, called []string) {
	for _, message := range r.Messages {
		switch {
		case message.Role == "user":
			open = append(open, chaosWord.FindAllString(message.Text, -1)...)
		case message.Role == "tool":
			word := strings.TrimPrefix(message.CallID, "call_")
			called, m.results[word] = append(called, word), message.Text
		case len(message.Calls) == 0:
			open, called = nil, nil
		}
	}
	return open, called
}

func chaosStep(r fakemodel.Request, open, called []string) fakemodel.Answer {
	if task := chaosTask.FindStringSubmatch(r.LastUser()); task != nil && len(open) == 0 {
		return fakemodel.Answer{Text: "ran" + task[1]}
	}
	text := "re:"
	for _, word := range open {
		if answer := chaosTool(word, r.Tools); answer.Calls != nil && !slices.Contains(called, word) {
			answer.Calls[0].ID = "call_" + word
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
