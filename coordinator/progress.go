package coordinator

import (
	"context"
	"strings"
	"sync"
	"time"

	"paws/bridges"
	"paws/coordinator/chats"
	"paws/internal/database"
)

const (
	// slowAfter is when a turn begins to show progress. A quicker one makes no extra calls.
	slowAfter    = 2 * time.Second
	previewEvery = 1500 * time.Millisecond
	// Less text than minPreview is not worth a message; more than maxPreview cannot fit one.
	minPreview, maxPreview = 60, 8 << 10
	editTimeout            = 10 * time.Second
)

// progress shows that a turn is working: the platform's typing sign, and the answer
// as it grows. A preview is an outbox row, which the turn's next post edits in place.
type progress struct {
	*turn
	// showing is held while a preview is posted or edited, so that none overtakes a step's commit.
	showing sync.Mutex
	preview string // the key of its outbox row; set by commits alone

	mu    sync.Mutex
	text  strings.Builder
	grown chan struct{}
}

// show starts to show progress if the turn turns out slow. Call stop when it has ended.
func (p *progress) show(ctx context.Context) (stop func()) {
	typist, types := p.bridge.(bridges.Typist)
	editor, edits := p.bridge.(bridges.Editor)
	if p.Errand != nil || (!types && !edits) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	p.grown = make(chan struct{}, 1)
	var signs sync.WaitGroup
	signs.Add(1)
	timer := time.AfterFunc(slowAfter, func() {
		defer signs.Done()
		if types {
			signs.Go(func() { typist.Typing(ctx, p.Message) })
		}
		if edits {
			p.followText(ctx, editor)
		}
	})
	return func() {
		if cancel(); !timer.Stop() {
			signs.Wait()
		}
	}
}

// onText returns the receiver for one model call's text, or nil if nobody watches.
func (p *progress) onText() func(delta string) {
	live, isLive := p.bridge.(bridges.Live)
	if p.Errand != nil || (!isLive && p.grown == nil) {
		return nil
	}
	p.forgetText()
	held := "" // what a live bridge has not been shown, because a secret may begin there
	return func(delta string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if isLive {
			delta, held = p.Secrets.MaskStart(held + delta)
			p.text.WriteString(delta)
			live.Stream(p.Message.Chat, p.text.String())
		} else if p.text.Len() < maxPreview {
			p.text.WriteString(delta)
			select {
			case p.grown <- struct{}{}:
			default:
			}
		}
	}
}

func (p *progress) forgetText() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text.Reset()
}

// still runs a step's commit while no preview is under way, and drops the text that the step outdates.
func (p *progress) still(commit func() error) error {
	p.forgetText()
	p.showing.Lock()
	defer p.showing.Unlock()
	return commit()
}

func (p *progress) followText(ctx context.Context, editor bridges.Editor) {
	for {
		select {
		case <-p.grown:
		case <-ctx.Done():
			return
		}
		// An answer that arrives all at once needs no preview.
		if sleep(ctx, previewEvery/5) != nil {
			return
		}
		pause := previewEvery
		if err := p.update(ctx, editor); err != nil {
			p.Log.Debug("cannot show a preview", "turn", p.id(), "error", err)
			pause = max(2*pause, bridges.Failure(err).RetryAfter)
		}
		if sleep(ctx, pause) != nil {
			return
		}
	}
}

func (p *progress) update(ctx context.Context, editor bridges.Editor) error {
	p.showing.Lock()
	defer p.showing.Unlock()
	p.mu.Lock()
	text := p.text.String()
	p.mu.Unlock()
	chunks := p.bridge.Render(strings.ToValidUTF8(p.Secrets.MaskPartial(text), "") + " …")
	if len(text) < minPreview || len(chunks) == 0 {
		return nil
	}
	first := p.reply("")
	if p.preview == "" {
		return p.DB.Write(ctx, func(tx *database.Tx) error {
			key := first.key(0)
			tx.OnCommit(func() { p.preview = key })
			if err := p.claim.Renew(tx); err != nil {
				return err
			}
			if err := chats.SetPreview(tx, p.id(), key); err != nil {
				return err
			}
			return p.enqueue(tx, parcel{Outgoing: bridges.Outgoing{Chat: first.Chat, Key: key, Text: chunks[0], ReplyTo: first.ReplyTo}})
		})
	}
	id, err := p.sentID(p.preview)
	if id == "" {
		return err
	}
	// An edit that was cut short could still land, and after the answer's own.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), editTimeout)
	defer cancel()
	return editor.Edit(ctx, id, bridges.Outgoing{Chat: first.Chat, Key: p.preview, Text: chunks[0]})
}

// takePreview gives the turn's preview, if it has one, to the first of the posts that
// has text. If the turn has ended with none, the last post gets the given words.
func (p *progress) takePreview(tx *database.Tx, posts []post, lastWords string) error {
	for i := range posts {
		if p.preview != "" && posts[i].Text == "" && i == len(posts)-1 {
			posts[i].Text = lastWords
		}
		if p.preview != "" && posts[i].Text != "" {
			posts[i].Replaces = p.preview
			tx.OnCommit(func() { p.preview = "" })
			return chats.SetPreview(tx, p.id(), "")
		}
	}
	return nil
}
