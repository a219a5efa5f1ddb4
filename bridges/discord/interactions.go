package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"paws/bridges"
	"paws/bridges/uplink"
)

const (
	// maxAnswers bounds the interactions that are being answered. Any beyond it are still admitted.
	maxAnswers = 256
	// answerTime is how long Discord takes an answer.
	answerTime     = 3 * time.Second
	maxCommands    = 100
	maxCommandName = 32
	maxDescription = 100
)

// interaction is the use of a slash command or a button.
type interaction struct {
	ID        snowflake                 `json:"id"`
	Type      discordgo.InteractionType `json:"type"`
	Token     string                    `json:"token"`
	Guild     snowflake                 `json:"guild_id"`
	ChannelID snowflake                 `json:"channel_id"`
	Channel   channel                   `json:"channel"`
	Member    member                    `json:"member"` // in a server
	User      user                      `json:"user"`   // in a direct chat
	Data      struct {
		Name    string `json:"name"`
		Button  string `json:"custom_id"`
		Options []struct {
			Value string `json:"value"`
		} `json:"options"`
	} `json:"data"`

	stored chan struct{} // closed by the commit
}

// message is the interaction as if it had been typed to the bot.
func (i *interaction) message(self snowflake) *message {
	text := cmp.Or(i.Data.Button, "/"+i.Data.Name)
	if len(i.Data.Options) > 0 {
		text += " " + i.Data.Options[0].Value
	}
	return &message{
		ID: i.ID, Guild: i.Guild, Channel: cmp.Or(i.ChannelID, i.Channel.ID), Author: cmp.Or(i.Member.User, i.User),
		Member: i.Member, Mentions: []user{{ID: self}}, Content: text,
	}
}

// beginInteraction starts the answer to an interaction. It returns nil for one that paws does not offer.
func (l *link) beginInteraction(ctx context.Context, data []byte) *interaction {
	i := &interaction{stored: make(chan struct{})}
	if uplink.Decode(data, i) != nil || i.Type != discordgo.InteractionApplicationCommand && i.Type != discordgo.InteractionMessageComponent {
		return nil
	}
	// A chat between other people has no server either, and must not pass for a direct chat.
	if i.Guild == 0 && i.Channel.Type == discordgo.ChannelTypeGroupDM {
		return nil
	}
	l.answers.TryGo(func() error {
		if err := l.answer(ctx, i); err != nil && ctx.Err() == nil {
			l.options.Log.Warn("cannot confirm a command to its sender", "error", err)
		}
		return nil
	})
	return i
}

// answer closes the interaction with a receipt that only its sender sees. The real answer is an
// ordinary message, so it can take any time, survives a crash, and never goes to a stranger.
func (l *link) answer(ctx context.Context, i *interaction) error {
	ctx, cancel := context.WithTimeout(ctx, 2*answerTime)
	defer cancel()
	receipt := map[string]any{"type": discordgo.InteractionResponseDeferredMessageUpdate} // for a click; it shows nothing
	say := func(text string) {
		receipt["type"] = discordgo.InteractionResponseChannelMessageWithSource
		receipt["data"] = map[string]any{"content": text, "flags": discordgo.MessageFlagsEphemeral, "allowed_mentions": noMentions()}
	}
	select {
	case <-i.stored:
		if i.Type == discordgo.InteractionApplicationCommand {
			say("Received.")
		}
	case <-time.After(l.ackDeadline):
		say("I am busy, and have not stored this yet. If no answer follows, try again.")
	case <-ctx.Done():
		return ctx.Err()
	}
	path := fmt.Sprintf("/interactions/%d/%s/callback", i.ID, url.PathEscape(i.Token))
	return l.api.call(ctx, request{priority: exempt, method: http.MethodPost, path: path, route: "/interactions", body: receipt}, nil)
}

// command is a slash command as Discord lists it. Its one option, if any, is the rest of the line.
type command struct {
	Name        string                             `json:"name"`
	Description string                             `json:"description"`
	Options     []commandOption                    `json:"options,omitempty"`
	Contexts    []discordgo.InteractionContextType `json:"contexts"`
}

type commandOption struct {
	Type        discordgo.ApplicationCommandOptionType `json:"type"`
	Name        string                                 `json:"name"`
	Description string                                 `json:"description"`
}

func (c command) equal(other command) bool {
	return c.Name == other.Name && c.Description == other.Description && slices.Equal(c.Options, other.Options) && slices.Equal(c.Contexts, other.Contexts)
}

// slashCommands leaves out what Discord cannot list, because it would refuse the whole list.
func slashCommands(table []bridges.Command) []command {
	list := []command{}
	for _, c := range table {
		if c.Name == "" || len(c.Name) > maxCommandName || strings.Trim(c.Name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" || len(list) == maxCommands {
			continue
		}
		one := command{
			Name: c.Name, Description: cmp.Or(clip(c.Summary, maxDescription), c.Name),
			Contexts: []discordgo.InteractionContextType{discordgo.InteractionContextGuild, discordgo.InteractionContextBotDM},
		}
		if hint := clip(c.Args, maxDescription); hint != "" {
			one.Options = []commandOption{{discordgo.ApplicationCommandOptionString, "text", hint}}
		}
		list = append(list, one)
	}
	return list
}

func clip(text string, runes int) string { return strings.TrimSpace(fmt.Sprintf("%.*s", runes, text)) }

// keepCommands registers the slash commands once a session is open.
func (l *link) keepCommands(ctx context.Context) error {
	if l.options.Commands == nil {
		return nil
	}
	var path string
	select {
	case application := <-l.application:
		path = "/applications/" + application.String() + "/commands"
	case <-ctx.Done():
		return ctx.Err()
	}
	wanted := slashCommands(l.options.Commands())
	for failures := 0; ; failures++ {
		err := l.register(ctx, path, wanted)
		if isRefused(err) {
			l.options.Log.Warn("cannot register the slash commands; typed ones, such as !help, still work", "error", err)
		}
		if err == nil || isRefused(err) || !uplink.Sleep(ctx, uplink.Backoff(failures+2)) {
			return ctx.Err()
		}
	}
}

// register changes nothing if Discord's list is right, because it allows few changes a day.
func (l *link) register(ctx context.Context, path string, wanted []command) error {
	var listed []command
	if err := l.api.get(ctx, background, path, &listed); err != nil {
		return err
	}
	missing := func(c command) bool { return !slices.ContainsFunc(listed, c.equal) }
	if len(listed) == len(wanted) && !slices.ContainsFunc(wanted, missing) {
		return nil
	}
	return l.api.call(ctx, request{priority: background, method: http.MethodPut, path: path, body: wanted}, nil)
}
