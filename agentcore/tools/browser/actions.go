package browser

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

const (
	maxURL = 8 << 10
	// rereads bounds the tries at a page that is replaced while it is read.
	rereads = 3
)

// webAddress completes an address as people type it, and refuses all but HTTP and HTTPS.
func webAddress(text string) (string, error) {
	text = strings.TrimSpace(text)
	scheme, rest, hasColon := strings.Cut(text, ":")
	if isPort := rest != "" && rest[0] >= '0' && rest[0] <= '9'; !hasColon || isPort || strings.ContainsAny(scheme, "/?#[") {
		scheme, text = "https", "https://"+strings.TrimPrefix(text, "//")
	}
	// Only the start is parsed, since browsers take paths that url.Parse does not.
	host, _, _ := strings.Cut(strings.TrimPrefix(text[len(scheme):], "://"), "/")
	origin, err := url.Parse(scheme + "://" + host)
	if err != nil || len(text) > maxURL || origin.Hostname() == "" || origin.Scheme != "http" && origin.Scheme != "https" {
		return "", errors.New("url must be an http or https address, of 8 KiB at most; the browser cannot open files")
	}
	return text, nil
}

func (t *tab) navigate(ctx context.Context, address string) error {
	var result struct{ ErrorText string }
	if err := t.call(ctx, "Page.navigate", params{"url": address}, &result); err != nil {
		return err
	}
	switch result.ErrorText {
	case "":
		return nil
	case "net::ERR_ABORTED":
		return errors.New("the address leads to no page; the browser downloads no files")
	case "net::ERR_TUNNEL_CONNECTION_FAILED":
		return errors.New("the site could not be reached, or the network guard refused it (sandbox.network in the config)")
	}
	return fmt.Errorf("the page did not load: %s", result.ErrorText)
}

func (t *tab) back(ctx context.Context) error {
	var history struct {
		CurrentIndex int
		Entries      []struct{ ID int }
	}
	if err := t.call(ctx, "Page.getNavigationHistory", nil, &history); err != nil {
		return err
	}
	if history.CurrentIndex < 2 || history.CurrentIndex > len(history.Entries) { // the first is the blank page
		return errors.New("there is no earlier page")
	}
	return t.call(ctx, "Page.navigateToHistoryEntry", params{"entryId": history.Entries[history.CurrentIndex-1].ID}, nil)
}

func (t *tab) click(ctx context.Context, element int) error {
	var at *struct{ X, Y float64 }
	if err := t.script(ctx, &at, "aim", element); err != nil || at == nil {
		return err
	}
	mouse := func(event string) error {
		return t.call(ctx, "Input.dispatchMouseEvent", params{"type": event, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1}, nil)
	}
	if err := mouse("mousePressed"); err != nil {
		return err
	}
	return mouse("mouseReleased")
}

func (t *tab) press(ctx context.Context, key string, code int, text string) error {
	if err := t.call(ctx, "Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "code": key, "windowsVirtualKeyCode": code, "text": text}, nil); err != nil {
		return err
	}
	return t.call(ctx, "Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "code": key, "windowsVirtualKeyCode": code}, nil)
}

func (t *tab) fill(ctx context.Context, element int, text string, submit bool) error {
	var needsKeys bool
	err := t.script(ctx, &needsKeys, "prepare", element, text)
	if err == nil && needsKeys && text == "" {
		err = t.press(ctx, "Delete", 46, "")
	} else if err == nil && needsKeys {
		err = t.call(ctx, "Input.insertText", params{"text": text}, nil)
	}
	if err == nil && submit {
		err = t.press(ctx, "Enter", 13, "\r")
	}
	return err
}

func (t *tab) read(ctx context.Context, page int) (text string, err error) {
	for range rereads {
		err = t.script(ctx, &text, "read", page)
		if _, replaced := errors.AsType[*protocolError](err); !replaced {
			break
		}
	}
	return text, err
}

func (t *tab) screenshot(ctx context.Context, element, page int) ([]byte, error) {
	if err := t.script(ctx, nil, "reveal", element, page); err != nil {
		return nil, err
	}
	var picture struct{ Data []byte }
	err := t.call(ctx, "Page.captureScreenshot", params{"format": "png"}, &picture)
	return picture.Data, err
}
