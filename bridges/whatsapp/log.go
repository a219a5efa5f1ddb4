package whatsapp

import (
	"errors"
	"fmt"
	"strings"
	"time"

	waLog "go.mau.fi/whatsmeow/util/log"

	"paws/bridges/uplink"
)

// drainTime is how long a full queue is worked off before the rest is fetched again.
const drainTime = 2 * time.Second

// libraryLog is whatsmeow's logger. Its lower levels print stanzas and codes, and are dropped.
// Three faults are told only here; tests pin their wording.
type libraryLog struct{ *session }

func (libraryLog) Debugf(string, ...any)     {}
func (libraryLog) Infof(string, ...any)      {}
func (l libraryLog) Sub(string) waLog.Logger { return l }

func (l libraryLog) Errorf(format string, args ...any) {
	if l.ctx.Err() == nil {
		l.Log.Warn("whatsmeow: " + fmt.Sprintf(format, args...))
	}
}

func (l libraryLog) Warnf(format string, args ...any) {
	l.Log.Debug("whatsmeow: " + fmt.Sprintf(format, args...))
	switch {
	case strings.HasPrefix(format, "Handler queue is full"):
		// Once this returns, stanzas race each other into the queue. Until then no more are read.
		uplink.Sleep(l.ctx, drainTime)
		l.end(errors.New("catching up on a long backlog"))
	case strings.HasPrefix(format, "Error decrypting message"):
		// Unless the session has ended, the message is acknowledged even if only the database failed.
		if err, _ := args[len(args)-1].(error); storeFailed(err) {
			l.end(fmt.Errorf("cannot store a WhatsApp message: %w", err))
		}
	case strings.HasPrefix(format, "Failed to encrypt %s for %s"):
		if sent, ok := l.sending.Load(args[0]); ok {
			sent.(*attempt).leftOut(args[1])
		}
	}
}
