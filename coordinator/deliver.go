package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"paws/bridges"
	"paws/internal/database"
	"paws/lanes"
)

const (
	// settleTime lets a send that may have arrived show up in the platform's history.
	settleTime  = 1500 * time.Millisecond
	sendTimeout = 2 * time.Minute
	// untilConnected is a pause that a report of Connected is expected to end.
	untilConnected = time.Hour
)

// delivery is one attempt to send a parcel. Its claim is the mark that the attempt was made.
type delivery struct {
	*link
	claim *lanes.Claim
	parcel
	doubt    time.Time // since when the parcel may have been sent; zero if it certainly was not
	connects int
}

// beginSend is the outbox's handler.
func (l *link) beginSend(tx *database.Tx, claim *lanes.Claim) (lanes.Job, error) {
	d := &delivery{link: l, claim: claim, doubt: claim.Doubt}
	if err := json.Unmarshal([]byte(claim.Payload), &d.parcel); err != nil {
		return nil, err
	}
	if claim.Spent() {
		return nil, d.giveUp(tx, fmt.Sprintf("%d attempts failed, the last with: %s", claim.Attempts-1, claim.Note))
	}
	var status bridges.Status
	if status, d.connects = l.state(); d.connects == 0 || status.State == bridges.Broken {
		return nil, claim.Postpone(tx, "waiting for the "+l.platform+" bridge", untilConnected)
	}
	return func(ctx context.Context) error {
		id, failed := d.send(ctx)
		return l.DB.Insist(ctx, func(tx *database.Tx) error {
			if failed != nil {
				return d.fail(tx, bridges.Failure(failed))
			}
			if d.File != nil {
				tx.OnCommit(func() { _ = os.Remove(d.File.Path) }) // or the spool's pruning will
			}
			return claim.Complete(tx, id)
		})
	}, nil
}

func (d *delivery) send(ctx context.Context) (id string, err error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if opener, ok := d.bridge.(bridges.Opener); ok && d.Account != "" {
		if d.Chat, err = opener.DirectChat(ctx, d.Account); err != nil {
			return "", err
		}
	}
	if id, err := d.replace(ctx); id != "" || err != nil {
		return id, err
	}
	if !d.doubt.IsZero() {
		if err := sleep(ctx, settleTime); err != nil {
			return "", &bridges.SendError{Outcome: bridges.Unavailable, Err: err}
		}
		if id, err := d.bridge.Find(ctx, d.Outgoing, d.doubt); id != "" || err != nil {
			return id, err
		}
	}
	if err := d.claim.Confirm(ctx); err != nil {
		return "", &bridges.SendError{Outcome: bridges.Unavailable, Err: err}
	}
	if d.contested() {
		ctx = lastCheck(ctx, d.claim)
	}
	// An earlier doubt stays while errors go on, in case that attempt shows up late.
	id, err = d.bridge.Send(ctx, d.Outgoing)
	switch {
	case err == nil:
	case bridges.Failure(err).Outcome == bridges.Refused:
		d.doubt = time.Time{}
	case bridges.Failure(err).Outcome == bridges.MaybeSent && d.doubt.IsZero():
		d.doubt = d.claim.Claimed
	}
	return id, err
}

// replace edits the parcel into its preview. It returns no id if the preview never arrived or is gone.
func (d *delivery) replace(ctx context.Context) (id string, err error) {
	editor, ok := d.bridge.(bridges.Editor)
	if !ok || d.Replaces == "" {
		return "", nil
	}
	if id, err = d.sentID(d.Replaces); id == "" {
		return "", err
	}
	if err = editor.Edit(ctx, id, d.Outgoing); err == nil {
		return id, nil
	}
	if bridges.Failure(err).Outcome == bridges.Refused {
		return "", nil
	}
	return "", err
}

// sentID returns the platform's id for a parcel, or "" if it has not been sent.
func (l *link) sentID(key string) (string, error) {
	item, _, err := l.outbox.Find(l.DB, key)
	if item.State != lanes.Done {
		return "", err
	}
	return item.Note, err
}

func (d *delivery) fail(tx *database.Tx, failure *bridges.SendError) error {
	cause := d.Secrets.Mask(failure.Error())
	d.claim.Doubt = d.doubt
	switch {
	case failure.Outcome == bridges.Refused:
		return d.giveUp(tx, cause)
	case failure.Outcome == bridges.MaybeSent && !errors.Is(failure, context.Canceled):
		d.Log.Warn("a send may have failed", "chat", d.claim.Lane, "attempt", d.claim.Attempts, "error", cause)
		return d.claim.Retry(tx, cause, failure.RetryAfter)
	}
	pause := failure.RetryAfter
	if _, connects := d.state(); connects != d.connects { // it came back during the attempt
		pause = 0
	} else if pause == 0 || (tx.Shared() && !d.contested()) { // a session may be attached to another process
		// The longer the outage, the longer the pause.
		pause = lanes.Policy{Backoff: max(time.Second/4, tx.Now().Sub(d.claim.Created)/4), MaxBackoff: 20 * time.Second}.Pause(1)
	}
	if attended, ok := d.bridge.(bridges.Attended); ok && tx.Shared() && !attended.Attends(d.Chat.ID) {
		return d.claim.Pass(tx, d.Chat.ID, cause, pause)
	}
	return d.claim.Postpone(tx, cause, pause)
}

// giveUp sets the parcel aside, so that its lane moves on, and tells the owners.
func (d *delivery) giveUp(tx *database.Tx, cause string) error {
	verdict := "was not delivered"
	if !d.doubt.IsZero() {
		verdict = "may not have been delivered"
	}
	d.Log.Error("a reply "+verdict, "chat", d.claim.Lane, "error", cause)
	if err := d.claim.SetAside(tx, verdict+": "+cause); err != nil {
		return err
	}
	if d.File != nil && d.doubt.IsZero() {
		notice := post{Chat: d.Chat, Text: fmt.Sprintf("I could not send the file %s: %s.", quote(d.File.Name), cause), Settles: d.Settles, Failed: true}
		if err := d.post(tx, notice); err != nil {
			return err
		}
	}
	if d.Account != "" { // an alert about an alert would never end
		return nil
	}
	return d.Alert(tx, daily(tx, d.claim.Lane, cause),
		fmt.Sprintf("A reply in `%s` %s: %s. `paws queue` can send it again.", d.claim.Lane, verdict, cause))
}
