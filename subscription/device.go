package subscription

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
)

const (
	codexClient     = "app_EMoamEEZ73f0CkXaXp7hrann"
	deviceTokenPath = "/oauth/token"
	usualInterval   = 5 * time.Second
	// maxDevices bounds the sign-ins that wait at once. A further one voids the oldest.
	maxDevices = 16
)

// Device is a sign-in that waits for a person to type UserCode into the page at URL.
type Device struct {
	// Handle names it to PollDevice, and means nothing outside this process.
	Handle   string
	UserCode string
	URL      string
	Expires  time.Time
	Interval time.Duration
}

type pendingDevice struct {
	Device
	id      string // the issuer's
	holder  Holder
	file    string
	logouts int

	mu   sync.Mutex // held for a whole poll
	next time.Time
	done bool
	err  error
}

// StartDevice begins the device-code sign-in. Its tokens will replace those in OpenHands' file.
func (c *ChatGPT) StartDevice(ctx context.Context, holder Holder) (Device, error) {
	file, err := c.options.openHandsFile()
	if err != nil {
		return Device{}, err
	}
	r, err := c.read()
	if err != nil && !errors.Is(err, errDamaged) {
		return Device{}, err
	}
	var answer struct {
		ID       string          `json:"device_auth_id"`
		Code     string          `json:"user_code"`
		AlsoCode string          `json:"usercode"`
		Interval json.RawMessage `json:"interval"` // a string or a number
	}
	err = postJSON(ctx, c.issuer+"/api/accounts/deviceauth/usercode", map[string]string{"client_id": codexClient}, &answer)
	code := cmp.Or(answer.Code, answer.AlsoCode)
	switch {
	case refused(err).status == http.StatusNotFound:
		return Device{}, errors.New("OpenAI has sign-in by device code turned off; sign in with a browser")
	case err != nil:
		return Device{}, fmt.Errorf("ask OpenAI for a device code: %w", err)
	case answer.ID == "" || code == "":
		return Device{}, errors.New("the answer from OpenAI lacks the device code")
	}
	d := Device{Handle: rand.Text(), UserCode: code, URL: c.issuer + "/codex/device", Expires: c.options.Now().Add(attemptLife), Interval: usualInterval}
	if seconds, _ := strconv.ParseFloat(strings.Trim(string(answer.Interval), `" `), 64); seconds >= 0.01 && seconds <= 60 {
		d.Interval = time.Duration(seconds * float64(time.Second))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.devices = slices.Delete(c.devices, 0, max(0, len(c.devices)+1-maxDevices))
	c.devices = append(c.devices, &pendingDevice{Device: d, id: answer.ID, holder: holder, file: file, logouts: r.Logouts})
	return d, nil
}

// PollDevice reports whether the login has been stored. However often it is called, it asks
// the issuer once an interval at most. An error is final, and may be ErrExpired.
func (c *ChatGPT) PollDevice(ctx context.Context, handle string) (done bool, err error) {
	var d *pendingDevice
	c.mu.Lock()
	if i := slices.IndexFunc(c.devices, func(d *pendingDevice) bool { return d.Handle == handle }); i >= 0 {
		d = c.devices[i]
	}
	c.mu.Unlock()
	if d == nil || c.options.Now().After(d.Expires) {
		return false, ErrExpired
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if now := c.options.Now(); !d.done && d.err == nil && !now.Before(d.next) {
		d.next = now.Add(d.Interval)
		d.done, d.err = c.poll(ctx, d)
	}
	return d.done, d.err
}

// AwaitDevice polls until the login is stored.
func (c *ChatGPT) AwaitDevice(ctx context.Context, d Device) error {
	for {
		if done, err := c.PollDevice(ctx, d.Handle); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(d.Interval):
		}
	}
}

func (c *ChatGPT) poll(ctx context.Context, d *pendingDevice) (done bool, err error) {
	var grant struct {
		Code     string `json:"authorization_code"`
		Verifier string `json:"code_verifier"`
	}
	err = postJSON(ctx, c.issuer+"/api/accounts/deviceauth/token", map[string]string{"device_auth_id": d.id, "user_code": d.UserCode}, &grant)
	if err == nil {
		err = c.finishDevice(context.WithoutCancel(ctx), d, grant.Code, grant.Verifier) // the code comes only once
		return err == nil, err
	}
	// 403 and 404 mean "not yet", and an outage is no reason to give up either.
	if s := refused(err).status; s/100 == 4 && s != http.StatusForbidden && s != http.StatusNotFound && s != http.StatusTooManyRequests {
		return false, fmt.Errorf("OpenAI refused the device code: %w", err)
	}
	return false, nil
}

func (c *ChatGPT) finishDevice(ctx context.Context, d *pendingDevice, code, verifier string) error {
	c.options.Secret(code)
	config := oauth2.Config{ClientID: codexClient, RedirectURL: c.issuer + "/deviceauth/callback", Endpoint: oauth2.Endpoint{TokenURL: c.issuer + deviceTokenPath}}
	_, t, err := c.exchange(ctx, config, code, oauth2.VerifierOption(verifier))
	if err != nil {
		return err
	}
	identity, err := c.verifier.verify(ctx, t.Access)
	if err != nil {
		return err
	}
	return c.update(ctx, func(r *record) error {
		if err := r.replace(login{Holder: d.holder, Subject: identity.Subject, Email: identity.Profile.Email, SharedFile: d.file}, d.logouts); err != nil {
			return err
		}
		return locked(ctx, d.file, func() error { return writeShared(d.file, t) })
	})
}

// Adopt makes the login that is already in OpenHands' file the holder's, with no new sign-in.
// It reports false if there is none that still works.
func (c *ChatGPT) Adopt(ctx context.Context, holder Holder) (adopted bool, err error) {
	file, err := c.options.openHandsFile()
	if err != nil {
		return false, err
	}
	errNone := errors.New("no login to adopt")
	err = c.update(ctx, func(r *record) error {
		return locked(ctx, file, func() error {
			l := login{Holder: holder, SharedFile: file}
			t, err := c.tokensOf(l)
			if errors.Is(err, errDamaged) || err == nil && (t.Access == "" || t.fingerprint() == r.Login.Refused) {
				return errNone
			} else if err != nil {
				return err
			}
			if !c.goodFor(t, early) {
				if t, err = c.refresh(context.WithoutCancel(ctx), record{Login: l}, t); terminal(err) {
					return errNone
				} else if err != nil {
					return fmt.Errorf("refresh the login in %s: %w", file, err)
				}
				if err := writeShared(file, t); err != nil {
					return err
				}
			}
			identity, err := c.verifier.verify(ctx, t.Access)
			if err != nil {
				return fmt.Errorf("check the login in %s: %w", file, err)
			}
			l.Subject, l.Email = identity.Subject, identity.Profile.Email
			l.Adopted = r.Login.Adopted || r.Login.SharedFile != file || r.Login.Subject != l.Subject
			return r.replace(l, r.Logouts)
		})
	})
	if errors.Is(err, errNone) {
		return false, nil
	}
	return err == nil, err
}
