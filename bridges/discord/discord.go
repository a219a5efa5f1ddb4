// Package discord connects paws to Discord as a bot.
//
// Discord takes no acknowledgements, so cursors stand in for them: what was said while
// no session was open is read from history, and admitted before the live messages of the
// same channel. A post is attempted once, pings nobody, and carries its key as an enforced
// nonce, so that repeating it shows nothing twice. All calls share Discord's global rate
// limit, and those that a person waits for go first.
//
// discordgo v0.29.0 makes the REST calls. The gateway loop is this package's own, because
// the library's can deadlock, retries fatal closes for ever and throws sessions away.
package discord

import (
	"cmp"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"paws/bridges"
)

// Platform is the name of this bridge in chats, accounts and the config.
const Platform = "discord"

// Options configures a Bridge.
type Options struct {
	Token string
	// APIURL replaces https://discord.com/api/v10.
	APIURL string
	// Owners and Members are user ids. A bot cannot list its direct chats, so to catch
	// up it opens those of the owners and of the first members.
	Owners, Members []string
	// Commands lists the slash commands. It is called once Run has connected, and may be nil.
	Commands func() []bridges.Command
	// Log may be nil.
	Log *slog.Logger
}

// Bridge is the Discord bridge.
type Bridge struct {
	options Options
	api     *api
	directs *directs
	// places holds the server channels in use, by id.
	places *lru.Cache[snowflake, place]
	// sent holds the keys of the latest posts, by id, so that Find takes none for another.
	sent *lru.Cache[snowflake, string]
	// self is the bot's user id, or 0 until it is known.
	self atomic.Int64

	// identifyDistance is the time that Discord demands between two new sessions.
	identifyDistance time.Duration
	sweepInterval    time.Duration
	// ackDeadline is how long an interaction's answer waits for its commit.
	ackDeadline time.Duration
}

var (
	_ bridges.Bridge     = (*Bridge)(nil)
	_ bridges.Historian  = (*Bridge)(nil)
	_ bridges.Opener     = (*Bridge)(nil)
	_ bridges.Downloader = (*Bridge)(nil)
	_ bridges.Editor     = (*Bridge)(nil)
	_ bridges.Typist     = (*Bridge)(nil)
)

// New makes a bridge. It does no I/O; Run checks the token.
func New(o Options) *Bridge {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("bridge", Platform)
	return &Bridge{
		options:          o,
		api:              newAPI(strings.TrimRight(cmp.Or(o.APIURL, "https://discord.com/api/v10"), "/"), o.Token),
		directs:          &directs{chats: newCache[snowflake, direct](maxDirects + 1)},
		places:           newCache[snowflake, place](4096),
		sent:             newCache[snowflake, string](256),
		identifyDistance: 5 * time.Second,
		sweepInterval:    10 * time.Minute,
		ackDeadline:      1500 * time.Millisecond,
	}
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}
