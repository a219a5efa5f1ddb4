package slack

import (
	"cmp"
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	slackapi "github.com/slack-go/slack"

	"paws/bridges"
)

const (
	maxNames = 4096
	nameAge  = 6 * time.Hour
	// A turn waits for the name, so a look-up is brief and a failed one is not repeated at once.
	nameTimeout    = 3 * time.Second
	nameFailureAge = time.Minute
)

type names = lru.Cache[string, knownName]

type knownName struct {
	name    string
	err     error
	expires time.Time
}

func newNames() *names {
	cache, _ := lru.New[string, knownName](maxNames) // fails only for a size below 1
	return cache
}

// Name returns the name that Slack shows for a user.
func (b *Bridge) Name(ctx context.Context, senderID string) (string, error) {
	known, _ := b.names.Get(senderID)
	if time.Now().Before(known.expires) {
		return known.name, known.err
	}
	brief, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	err := b.withinLimit(brief, "users.info", false, func() error {
		user, err := b.api.GetUserInfoContext(brief, senderID)
		if err == nil {
			known = knownName{name: cmp.Or(user.Profile.DisplayName, user.RealName, user.Name), expires: time.Now().Add(nameAge)}
		}
		return err
	})
	if err != nil {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		known.expires = time.Now().Add(nameFailureAge)
		if known.name == "" { // otherwise the old name serves
			known.err = b.classify(err)
		}
	}
	b.names.Add(senderID, known)
	return known.name, known.err
}

// DirectChat opens the direct chat with a user.
func (b *Bridge) DirectChat(ctx context.Context, senderID string) (bridges.Chat, error) {
	channel, _, _, err := b.api.OpenConversationContext(ctx, &slackapi.OpenConversationParameters{Users: []string{senderID}})
	if err == nil && channel == nil {
		err = slackapi.SlackErrorResponse{Err: "internal_error"}
	}
	if err != nil {
		return bridges.Chat{}, b.classify(err)
	}
	return bridges.Chat{Platform: Platform, ID: channel.ID}, nil
}
