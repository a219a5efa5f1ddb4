package discord

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"paws/bridges"
)

var errExpired = errors.New("discord no longer has the file")

// Download streams an attachment. An address lasts about a day, and reading its message again renews it.
func (b *Bridge) Download(ctx context.Context, m bridges.Message, a bridges.Attachment, w io.Writer) error {
	id, address, _ := strings.Cut(a.Ref, " ")
	if err := b.fetch(ctx, address, w); !errors.Is(err, errExpired) {
		return err
	}
	channel, err := target(m.Chat)
	if err != nil {
		return err
	}
	var fresh message
	route := channelPath(channel) + "/messages/"
	if err := b.api.call(ctx, request{priority: patient, method: http.MethodGet, path: route + parseID(m.ID).String(), route: route}, &fresh); err != nil {
		return fmt.Errorf("renew the file's address: %w", classifyRead(err))
	}
	files := fresh.files()
	i := slices.IndexFunc(files, func(file attachment) bool { return file.ID == parseID(id) })
	if i < 0 {
		return errExpired
	}
	return b.fetch(ctx, files[i].URL, w)
}

// fetch sends no token and follows no redirect.
func (b *Bridge) fetch(ctx context.Context, address string, w io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil || !b.servesFiles(request.URL) {
		return errors.New("the file is not on one of Discord's own hosts")
	}
	request.Header.Set("User-Agent", b.api.session.UserAgent)
	response, err := b.api.http.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("download from Discord: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		_, err = io.Copy(w, response.Body)
		return err
	case http.StatusForbidden, http.StatusNotFound, http.StatusGone:
		return errExpired
	}
	return fmt.Errorf("download from Discord: status %d", response.StatusCode)
}

func (b *Bridge) servesFiles(u *url.URL) bool {
	origin := u.Scheme + "://" + u.Host
	return origin == "https://cdn.discordapp.com" || origin == "https://media.discordapp.net" ||
		b.options.APIURL != "" && strings.HasPrefix(b.api.base+"/", origin+"/")
}
