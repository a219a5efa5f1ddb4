package discord

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/bwmarrin/discordgo"

	"paws/bridges"
)

const (
	portal = "https://discord.com/developers/applications"
	// codeReplyNeedsHistory is Discord's refusal of a reply by a bot that may not read the channel's history.
	codeReplyNeedsHistory = 160002
	codeOpeningTooFast    = 40003
)

var errToken = errors.New("discord rejects the token: choose Reset Token on the page Bot at " + portal + ", and set bridges.discord.token to it")

// unsentError is the failure of a request that never left this machine.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

// refusalError is a response with an error status.
type refusalError struct {
	Status     int         `json:"-"`
	Code       int         `json:"code"`
	Message    string      `json:"message"`
	RetryAfter json.Number `json:"retry_after"`
	Global     bool        `json:"global"`
}

func (e *refusalError) Error() string {
	text := fmt.Sprintf("%.200s, code %d", cmp.Or(e.Message, http.StatusText(e.Status)), cmp.Or(e.Code, e.Status))
	switch {
	case e.Code == discordgo.ErrCodeMissingAccess, e.Code == discordgo.ErrCodeMissingPermissions:
		return text + ": give the bot View Channel, Send Messages, Send Messages in Threads, Read Message History and Attach Files there"
	case e.Code == discordgo.ErrCodeCannotSendMessagesToThisUser:
		return text + ": the person must share a server with the bot and allow direct messages from it"
	case e.Code == discordgo.ErrCodePerformedOperationOnArchivedThread, e.Code == discordgo.ErrCodeThreadIsLocked:
		return text + ": reopen the thread"
	case e.Status == http.StatusRequestEntityTooLarge:
		return text + ": send a smaller file; the limit is 10 MiB unless the server is boosted"
	}
	return text
}

// refusal returns the response behind err, or an empty one.
func refusal(err error) refusalError {
	if known, ok := errors.AsType[*refusalError](err); ok {
		return *known
	}
	return refusalError{}
}

// classify says what a failed call means for a message.
func classify(err error) *bridges.SendError {
	failure := &bridges.SendError{Outcome: bridges.Unavailable, Err: fmt.Errorf("discord: %w", err)}
	pause, paused := errors.AsType[pauseError](err)
	_, unsent := errors.AsType[unsentError](err)
	switch r := refusal(err); {
	case paused:
		failure.RetryAfter, failure.Err = pause.wait, pause
	case unsent:
	case r.Status == http.StatusUnauthorized:
		// The message is kept for when the owner has replaced the token.
		failure.RetryAfter, failure.Err = time.Minute, errToken
	case r.Code == codeOpeningTooFast:
		failure.RetryAfter = time.Minute
	case r.Status == 0, r.Status >= 500, r.Status == http.StatusRequestTimeout:
		failure.Outcome = bridges.MaybeSent
	case r.Message != "", r.Status == http.StatusBadRequest, r.Status == http.StatusRequestEntityTooLarge:
		failure.Outcome, failure.Err = bridges.Refused, fmt.Errorf("discord refused: %w", err)
	}
	// What is left was turned back on the way: Discord explains its own verdicts.
	return failure
}

// classifyRead is classify for a call that posts nothing.
func classifyRead(err error) *bridges.SendError {
	failure := classify(err)
	if failure.Outcome == bridges.MaybeSent {
		failure.Outcome = bridges.Unavailable
	}
	return failure
}

// isRefused reports whether repeating a failed call cannot help.
func isRefused(err error) bool { return err != nil && classify(err).Outcome == bridges.Refused }

func refuse(format string, args ...any) error {
	return &bridges.SendError{Outcome: bridges.Refused, Err: fmt.Errorf(format, args...)}
}

// fatalClose returns the cause and remedy of a close code after which reconnecting cannot help, or nil.
func fatalClose(code int) error {
	switch code {
	case 4004:
		return errToken
	case 4014:
		return errors.New("discord does not let the bot read messages (close code 4014): turn on Message Content Intent on the page Bot at " + portal + ", and restart paws")
	case 4010, 4011:
		return fmt.Errorf("the bot is in more servers than one connection may serve (close code %d): give paws a bot of its own", code)
	case 4012, 4013:
		return fmt.Errorf("discord no longer accepts this version's gateway protocol (close code %d): upgrade paws", code)
	}
	return nil
}
