package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"paws/bridges"
)

const (
	maxDownload     = 256 << 20
	transferTimeout = 5 * time.Minute
)

var errLoginPage = errors.New("slack sent its sign-in page in place of the file: add the scope files:read to the app and reinstall it")

// Download streams a file to w. It fetches from Slack's own hosts only, and follows no redirect.
func (b *Bridge) Download(ctx context.Context, _ bridges.Message, a bridges.Attachment, w io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	file, err := b.fileInfo(ctx, a.Ref, true)
	switch {
	case err != nil:
		return b.classify(err)
	case file.IsExternal:
		return errors.New("the file is kept outside Slack: upload a copy of it")
	case file.Size > maxDownload:
		return fmt.Errorf("the file is larger than %d MiB", maxDownload>>20)
	}
	api := b.transfer(func(response *http.Response) error {
		page := strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && file.Mimetype != "text/html" && file.Filetype != "html"
		if response.StatusCode/100 == 3 || page && response.StatusCode == http.StatusOK {
			return errLoginPage
		}
		return nil
	})
	return api.GetFileContext(ctx, cmp.Or(file.URLPrivateDownload, file.URLPrivate), w)
}

func (b *Bridge) fileInfo(ctx context.Context, id string, patient bool) (file *slackapi.File, err error) {
	err = b.withinLimit(ctx, "files.info", patient, func() (err error) {
		file, _, _, err = b.api.GetFileInfoContext(ctx, id, 0, 0)
		return err
	})
	return file, err
}

// transfer returns a client for the body of a file, which only its context limits in
// time. slack-go refuses any host but Slack's. A response that vet objects to is not read.
func (b *Bridge) transfer(vet func(*http.Response) error) *slackapi.Client {
	client := *b.http.client
	client.Timeout = 0
	return slackapi.New(b.options.BotToken, slackapi.OptionAPIURL(b.options.APIURL),
		slackapi.OptionHTTPClient(httpClient{client: &client, limit: maxDownload, vet: vet}))
}
