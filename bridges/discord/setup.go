package discord

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/bwmarrin/discordgo"
)

const (
	// contentFlags are the application's flags for the Message Content intent, once verified and before.
	contentFlags = 1<<18 | 1<<19
	permissions  = discordgo.PermissionViewChannel | discordgo.PermissionSendMessages | discordgo.PermissionSendMessagesInThreads |
		discordgo.PermissionReadMessageHistory | discordgo.PermissionAttachFiles
)

// ErrNoContent means that the token works, but the bot may not read messages.
var ErrNoContent = errors.New("the bot may not read messages: turn on Message Content Intent on the page Bot at " + portal)

// Application is what Discord says of the application that a token belongs to.
type Application struct {
	Name string
	// Invite is the address that adds the bot to a server, with all the permissions that paws uses.
	Invite string
	// Homeless says that the bot is in no server, so that nobody can write to it.
	Homeless bool
}

// Check asks Discord whether the token works and the intents are granted. It opens no
// session, so it does not disturb a running bridge. Each fault names its remedy.
func Check(ctx context.Context, o Options) (Application, error) {
	b := New(o)
	defer b.api.http.CloseIdleConnections()
	var reply struct {
		ID      snowflake `json:"id"`
		Name    string    `json:"name"`
		Flags   int64     `json:"flags"`
		Servers *int      `json:"approximate_guild_count"`
	}
	switch err := b.api.get(ctx, prompt, "/applications/@me", &reply); {
	case refusal(err).Status == http.StatusUnauthorized:
		return Application{}, errToken
	case err != nil:
		return Application{}, fmt.Errorf("cannot reach Discord (%w): check the network and HTTPS_PROXY", err)
	}
	application := Application{
		Name: reply.Name, Homeless: reply.Servers != nil && *reply.Servers == 0,
		Invite: fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot+applications.commands&permissions=%d", reply.ID, int64(permissions)),
	}
	if reply.Flags&contentFlags == 0 {
		return application, ErrNoContent
	}
	return application, nil
}
