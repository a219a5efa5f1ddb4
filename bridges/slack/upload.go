package slack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	slackapi "github.com/slack-go/slack"

	"paws/bridges"
)

func failed(outcome bridges.Outcome, err error) error {
	return &bridges.SendError{Outcome: outcome, Err: err}
}

// sendFile shares a file and returns its id. Slack makes the message later, so there is no ts.
func (b *Bridge) sendFile(ctx context.Context, out bridges.Outgoing) (string, error) {
	notes := b.uploads.Load()
	id, err := notes.find(ctx, out.Key)
	if err != nil {
		return "", err
	}
	if id != "" {
		if done, err := b.resume(ctx, id, out); err != nil {
			return "", err
		} else if done {
			return id, nil
		}
	}
	if id, err = b.upload(ctx, out.File); err != nil {
		return "", err
	}
	if err := notes.keep(ctx, out.Key, id); err != nil {
		return "", failed(bridges.Unavailable, fmt.Errorf("store the upload's id: %w", err))
	}
	if err := b.share(ctx, id, out); err != nil {
		return "", b.classify(err)
	}
	return id, nil
}

// resume shares the file of an earlier attempt. It returns false if Slack has discarded that upload.
func (b *Bridge) resume(ctx context.Context, id string, out bridges.Outgoing) (bool, error) {
	refusal := b.share(ctx, id, out)
	if refusal == nil {
		return true, nil
	}
	failure := b.classify(refusal)
	if failure.Outcome != bridges.Refused {
		return false, failure
	}
	switch state, err := b.uploadState(ctx, id, out.Chat.ID); {
	case err != nil:
		return false, err
	case state == pending: // the earlier call may have worked, and its message be on the way
		return false, failed(bridges.MaybeSent, failure.Err)
	default:
		return state == shared, nil
	}
}

// upload hands the file's body to Slack, which shows nothing yet.
func (b *Bridge) upload(ctx context.Context, file *bridges.File) (string, error) {
	info, err := os.Stat(file.Path)
	if err != nil {
		return "", failed(bridges.Refused, fmt.Errorf("read the file to send: %w", err))
	}
	if info.Size() == 0 {
		return "", failed(bridges.Refused, errors.New("slack takes no empty file"))
	}
	slot, err := b.api.GetUploadURLExternalContext(ctx, slackapi.GetUploadURLExternalParameters{FileName: file.Name, FileSize: int(info.Size())})
	if err != nil {
		return "", b.classifyUnsent(err)
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	err = b.transfer(nil).UploadToURL(ctx, slackapi.UploadToURLParameters{UploadURL: slot.UploadURL, File: file.Path, Filename: file.Name})
	if err != nil {
		// This spends an attempt, so that a file that can never get through does not hold up its chat.
		return "", &bridges.SendError{Outcome: bridges.MaybeSent, RetryAfter: rateLimit(err), Err: fmt.Errorf("upload to Slack: %w", err)}
	}
	return slot.FileID, nil
}

func (b *Bridge) share(ctx context.Context, id string, out bridges.Outgoing) error {
	_, err := b.api.CompleteUploadExternalContext(ctx, slackapi.CompleteUploadExternalParameters{
		Files:   []slackapi.FileSummary{{ID: id, Title: out.File.Name}},
		Channel: out.Chat.ID, ThreadTimestamp: out.Chat.Thread, InitialComment: out.Text,
	})
	return err
}

// findFile is Find for a file. One that is not shown yet may be sent again, under the same id.
func (b *Bridge) findFile(ctx context.Context, out bridges.Outgoing, since time.Time) (string, error) {
	id, err := b.uploads.Load().find(ctx, out.Key)
	switch {
	case err != nil:
		return "", err
	case id == "" && time.Since(since) > uploadAge:
		return "", failed(bridges.Refused, errors.New("the upload is too old to be traced"))
	case id == "":
		return "", nil
	}
	if state, err := b.uploadState(ctx, id, out.Chat.ID); state != shared {
		return "", err
	}
	return id, nil
}

type uploadState int

const (
	pending uploadState = iota
	shared
	discarded
)

func (b *Bridge) uploadState(ctx context.Context, id, channel string) (uploadState, error) {
	file, err := b.fileInfo(ctx, id, false)
	switch code := errorCode(err); {
	case code == "file_deleted": // somebody saw it
		return shared, nil
	case code == "file_not_found":
		return discarded, nil
	case err != nil:
		return pending, b.classifyUnsent(err)
	case len(file.Shares.Public[channel])+len(file.Shares.Private[channel]) > 0:
		return shared, nil
	}
	return pending, nil
}
