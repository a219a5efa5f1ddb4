package discord

import (
	"context"
	"net/http"
	"strings"
	"time"
	"unicode"

	"paws/bridges"
)

const (
	// nonceTrust is how long a nonce is relied on. Discord promises "a few minutes".
	nonceTrust = time.Minute
	// clockSkew is how far this machine's clock may be ahead of Discord's.
	clockSkew = 10 * time.Minute
)

// Find settles a doubt. While the nonce holds, sending again is safe and exact; after that,
// the message is sought by its content. History is read in both cases, so that an outage
// uses up no attempts.
func (b *Bridge) Find(ctx context.Context, out bridges.Outgoing, since time.Time) (string, error) {
	channel, err := target(out.Chat)
	if err != nil {
		return "", err
	}
	id, err := b.search(ctx, channel, out, since)
	switch {
	case time.Since(since) < nonceTrust && (err == nil || isRefused(err)):
		return "", nil
	case err != nil:
		return "", classifyRead(err)
	case id == 0:
		return "", nil
	}
	return id.String(), nil
}

// search returns the id of the bot's first message since the given time that looks like out, or 0.
func (b *Bridge) search(ctx context.Context, channel snowflake, out bridges.Outgoing, since time.Time) (snowflake, error) {
	if b.me() == 0 {
		var self user
		if err := b.api.get(ctx, prompt, "/users/@me", &self); err != nil {
			return 0, err
		}
		b.self.Store(int64(self.ID))
	}
	// Giving up after the first page would repeat it, and might never reach the last.
	for after, p := idAt(since.Add(-clockSkew)), prompt; ; p = patient {
		page, err := b.page(ctx, p, channel, "after", after)
		if err != nil {
			return 0, err
		}
		if len(page) == 0 && p == prompt {
			return 0, b.checkReadable(ctx, channel, after)
		}
		earliest := idAt(b.api.now().Add(-time.Since(since)))
		for i := range page {
			m := &page[i]
			if key, known := b.sent.Peek(m.ID); known && key == out.Key || !known && m.ID > earliest && m.Author.ID == b.me() && m.resembles(out) {
				return m.ID, nil
			}
		}
		if len(page) < pageSize {
			return 0, nil
		}
		after = page[len(page)-1].ID
	}
}

// checkReadable fails if a channel has messages after an id, though its history showed none.
// That is all that Discord says to a bot without the permission.
func (b *Bridge) checkReadable(ctx context.Context, id, after snowflake) error {
	var c channel
	if err := b.api.get(ctx, prompt, channelPath(id), &c); err != nil || c.Guild == 0 || c.Last <= after {
		return err
	}
	// The last message may be new, or deleted.
	if page, err := b.page(ctx, patient, id, "before", c.Last+1); err != nil || len(page) > 0 {
		return err
	}
	return &refusalError{Status: http.StatusForbidden, Message: "the bot needs Read Message History in that channel"}
}

func (m *message) resembles(out bridges.Outgoing) bool {
	// A reply to a deleted message or a slash command has no reference, and Discord rewrites file names.
	return (m.Reference.ID == 0 || m.Reference.ID == parseID(out.ReplyTo)) &&
		(out.File != nil) == (len(m.Attachments) > 0) && visible(m.Content) == visible(out.Text)
}

// visible leaves out the characters that Discord may strip.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, text)
}
