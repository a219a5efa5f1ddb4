// Package slack connects paws to a Slack workspace through Socket Mode.
//
// An event is acknowledged only after its commit. What Slack said while no socket was
// open is read from history, and admitted before the live messages of the same chat.
// A post is attempted once and carries its key as message metadata, by which Find
// settles an attempt whose outcome is unknown; a file is settled by its id, which is
// stored before the file is shown. A rate limit on posts pauses one channel only.
//
// slack-go makes the Web API calls, but for lists. The socket is read here, because the library's client
// decodes each event several times over, and links in the types of all that Slack can send.
package slack

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	slackapi "github.com/slack-go/slack"

	"paws/bridges"
	"paws/bridges/uplink"
)

// Platform is the name of this bridge in chats, accounts and the config.
const Platform = "slack"

// Options configures a Bridge.
type Options struct {
	BotToken string // xoxb-…
	AppToken string // xapp-…, with the scope connections:write
	// APIURL replaces https://slack.com/api/.
	APIURL string
	// Commands lists the chat commands, so that "/paws usage" can be told from a message. It may be nil.
	Commands func() []bridges.Command
	// Log may be nil.
	Log *slog.Logger
}

// Bridge is the Slack bridge.
type Bridge struct {
	options          Options
	http             httpClient
	api              *slackapi.Client
	names            *names
	posts            pauses // by channel
	reads            pauses // by method
	edits, reactions allowance
	// uploads is set once Run has been called.
	uploads atomic.Pointer[uploadNotes]
	// self is the bot's user id, once Run has learnt it.
	self atomic.Pointer[string]
	// revoked tells Run that Slack has stopped accepting the bot token.
	revoked chan error

	// pingTimeout is how long Slack may go without pinging the socket.
	pingTimeout time.Duration
	// readLag is how long a new post may take to appear in history.
	readLag time.Duration
}

var (
	_ bridges.Bridge     = (*Bridge)(nil)
	_ bridges.Historian  = (*Bridge)(nil)
	_ bridges.Downloader = (*Bridge)(nil)
	_ bridges.Editor     = (*Bridge)(nil)
	_ bridges.Typist     = (*Bridge)(nil)
	_ bridges.Namer      = (*Bridge)(nil)
	_ bridges.Opener     = (*Bridge)(nil)
)

// New makes a bridge. It does no I/O; Run checks the tokens.
func New(o Options) *Bridge {
	o.BotToken, o.AppToken = strings.TrimSpace(o.BotToken), strings.TrimSpace(o.AppToken)
	o.APIURL = strings.TrimRight(cmp.Or(o.APIURL, slackapi.APIURL), "/") + "/"
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("bridge", Platform)
	client := httpClient{limit: maxResponse, client: &http.Client{
		Timeout: requestTimeout,
		// Following a redirect would repeat a post and pass on the token.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     uplink.Transport(),
	}}
	return &Bridge{
		options: o,
		http:    client,
		api: slackapi.New(o.BotToken, slackapi.OptionAppLevelToken(o.AppToken),
			slackapi.OptionAPIURL(o.APIURL), slackapi.OptionHTTPClient(client)),
		names:       newNames(),
		revoked:     make(chan error, 1),
		pingTimeout: 45 * time.Second,
		readLag:     time.Second,
	}
}
