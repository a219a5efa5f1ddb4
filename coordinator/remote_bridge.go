package coordinator

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"paws/bridges"
	"paws/internal/database"
)

// RemoteBridge is the bridge of RemotePlatform. It sends nothing: a program reads the
// log, and may follow it. Its zero value is ready.
type RemoteBridge struct {
	mu        sync.Mutex
	followers map[string][]*Follower // by chat id
}

// Follower is told when a remote conversation may have changed. It queues nothing, so a slow one holds up nobody.
type Follower struct {
	// Changed receives after commits, and Typed when Text has grown.
	Changed, Typed chan struct{}

	bridge *RemoteBridge
	id     string
	text   string // under the bridge's lock
}

// Follow returns a follower, which must be closed.
func (r Remote) Follow() *Follower {
	b := r.link.bridge.(*RemoteBridge)
	f := &Follower{Changed: make(chan struct{}, 1), Typed: make(chan struct{}, 1), bridge: b, id: r.ID}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.followers == nil {
		b.followers = map[string][]*Follower{}
	}
	b.followers[r.ID] = append(b.followers[r.ID], f)
	return f
}

// Text returns what the model has written so far in the step that is under way.
func (f *Follower) Text() string {
	f.bridge.mu.Lock()
	defer f.bridge.mu.Unlock()
	return f.text
}

// Close ends the following.
func (f *Follower) Close() {
	b := f.bridge
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.followers[f.id] = slices.DeleteFunc(b.followers[f.id], func(other *Follower) bool { return other == f }); len(b.followers[f.id]) == 0 {
		delete(b.followers, f.id)
	}
}

func (b *RemoteBridge) signal(chat bridges.Chat, text string, which func(*Follower) chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range b.followers[chat.ID] {
		f.text = text
		select {
		case which(f) <- struct{}{}:
		default:
		}
	}
}

func (l *link) tellFollowers(tx *database.Tx, chat bridges.Chat) {
	if _, ok := l.bridge.(*RemoteBridge); ok {
		tx.Publish(followTopic, chat.ID)
	}
}

// followTopic carries the id of a remote conversation that has changed.
const followTopic = "remote"

// hear tells a conversation's followers of a change in any process. With no id it tells all, in case one was missed.
func (b *RemoteBridge) hear(id string) {
	if id != "" {
		b.signal(bridges.Chat{ID: id}, "", func(f *Follower) chan struct{} { return f.Changed })
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, followers := range b.followers {
		for _, f := range followers {
			select {
			case f.Changed <- struct{}{}:
			default:
			}
		}
	}
}

// Stream implements bridges.Live.
func (b *RemoteBridge) Stream(chat bridges.Chat, text string) {
	b.signal(chat, text, func(f *Follower) chan struct{} { return f.Typed })
}

// Run implements bridges.Bridge.
func (*RemoteBridge) Run(ctx context.Context, intake bridges.Intake) error {
	intake.Report(bridges.Status{State: bridges.Connected})
	<-ctx.Done()
	return nil
}

// Render implements bridges.Bridge.
func (*RemoteBridge) Render(string) []string { return nil }

// Send implements bridges.Bridge.
func (*RemoteBridge) Send(_ context.Context, out bridges.Outgoing) (string, error) {
	return out.Key, nil
}

// Find implements bridges.Bridge.
func (*RemoteBridge) Find(_ context.Context, out bridges.Outgoing, _ time.Time) (string, error) {
	return out.Key, nil
}

// Download implements bridges.Downloader, for RemoteMessage.Files.
func (*RemoteBridge) Download(_ context.Context, _ bridges.Message, a bridges.Attachment, w io.Writer) error {
	file, err := os.Open(a.Ref)
	if err != nil {
		return &bridges.SendError{Outcome: bridges.Refused, Err: err}
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
