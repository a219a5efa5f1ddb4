package browser

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

//go:embed page.js
var pageScript string

const (
	width, height = 1280, 800
	maxNotes      = 5
	// reaction is the time that a page's scripts get to answer an action.
	reaction = 300 * time.Millisecond
)

var errCrashed = errors.New("the page crashed")

// tab is one conversation's page.
type tab struct {
	wire            *devTools
	target, session string // the target's id is also its main frame's
	used            time.Time
	changed         chan struct{}

	mu      sync.Mutex
	loading bool
	crashed bool
	notes   []string
	// Of the call that is under way:
	accept bool
	abort  context.CancelCauseFunc
}

func newTab(ctx context.Context, wire *devTools) (*tab, error) {
	var ids struct{ TargetID, SessionID string }
	if err := wire.call(ctx, "", "Target.createTarget", params{"url": "about:blank", "newWindow": true}, &ids); err != nil {
		return nil, err
	}
	if err := wire.call(ctx, "", "Target.attachToTarget", params{"targetId": ids.TargetID, "flatten": true}, &ids); err != nil {
		return nil, err
	}
	t := &tab{wire: wire, target: ids.TargetID, session: ids.SessionID, used: time.Now(), changed: make(chan struct{}, 1)}
	return t, errors.Join(
		t.call(ctx, "Page.enable", nil, nil),
		t.call(ctx, "Page.setInterceptFileChooserDialog", params{"enabled": true}, nil),
		t.call(ctx, "Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil),
		t.call(ctx, "Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil),
	)
}

func (t *tab) call(ctx context.Context, method string, p params, result any) error {
	return t.wire.call(ctx, t.session, method, p, result)
}

func (t *tab) close() { t.wire.post("", "Target.closeTarget", params{"targetId": t.target}, nil) }

// begin and end frame a call. Between calls no dialog is accepted.
func (t *tab) begin(accept bool, abort context.CancelCauseFunc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.accept, t.abort = accept, abort; t.crashed {
		abort(errCrashed)
	}
}

// end returns what has happened on the side.
func (t *tab) end() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	notes := strings.Join(t.notes, "")
	t.notes, t.accept, t.abort = nil, false, nil
	return notes
}

// note is called with mu held.
func (t *tab) note(format string, args ...any) {
	if len(t.notes) < maxNotes {
		t.notes = append(t.notes, "["+fmt.Sprintf(format, args...)+"]\n")
	}
}

func (t *tab) handle(m message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event := m.Params; m.Method {
	case "Page.frameStartedLoading", "Page.frameStoppedLoading":
		if event.FrameID == t.target {
			t.loading = m.Method == "Page.frameStartedLoading"
		}
		select {
		case t.changed <- struct{}{}:
		default:
		}
	case "Page.javascriptDialogOpening":
		accept := t.accept || event.Type == "alert" || event.Type == "beforeunload"
		t.wire.post(t.session, "Page.handleJavaScriptDialog", params{"accept": accept, "promptText": event.DefaultPrompt}, nil)
		if !accept {
			t.note("The page asked %.300q, and was told no. To agree, repeat the action with accept", event.Message)
		} else if event.Type != "beforeunload" {
			t.note("The page showed %.300q, and was told OK", event.Message)
		}
	case "Page.windowOpen":
		t.note("A pop-up was closed: %.500s", event.URL)
	case "Page.fileChooserOpened":
		t.note("Files cannot be uploaded")
	case "Page.downloadWillBegin":
		t.note("Files cannot be downloaded here: %.500s", event.URL)
	case "Inspector.targetCrashed":
		if t.crashed = true; t.abort != nil {
			t.abort(errCrashed)
		}
	}
}

// settle waits for what an action has set off. A page that loads for too long is stopped, and read as it is.
func (t *tab) settle(ctx context.Context, patience time.Duration) error {
	reacted, timeout := time.After(reaction), time.After(patience)
	for {
		t.mu.Lock()
		loading := t.loading
		if t.mu.Unlock(); !loading && reacted == nil {
			return nil
		}
		select {
		case <-reacted:
			reacted = nil
		case <-t.changed:
			reacted = time.After(reaction)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-timeout:
			if !loading {
				return nil
			}
			t.mu.Lock()
			t.note("Loading took too long, and was stopped")
			t.mu.Unlock()
			if t.call(ctx, "Page.stopLoading", nil, nil) != nil { // it is stuck between two pages
				return cmp.Or(context.Cause(ctx), errHung)
			}
			return nil
		}
	}
}

// script calls a function of page.js. It runs in a world of its own, where the page's scripts cannot reach it.
func (t *tab) script(ctx context.Context, result any, function string, args ...any) error {
	var world struct{ ExecutionContextID int }
	if err := t.call(ctx, "Page.createIsolatedWorld", params{"frameId": t.target, "worldName": "paws"}, &world); err != nil {
		return err
	}
	list, _ := json.Marshal(args) // of strings and numbers
	var answer struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct {
			Exception struct{ Value, Description string }
		}
	}
	err := t.call(ctx, "Runtime.evaluate", params{
		"expression": fmt.Sprintf("%s\npaws.%s(...%s)", pageScript, function, list), "contextId": world.ExecutionContextID, "returnByValue": true,
	}, &answer)
	switch thrown := answer.ExceptionDetails; {
	case thrown != nil:
		return fmt.Errorf("%.2000s", thrown.Exception.Value+thrown.Exception.Description)
	case err != nil || result == nil:
		return err
	}
	return json.Unmarshal(answer.Result.Value, result)
}
