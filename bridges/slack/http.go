package slack

import (
	"io"
	"net/http"
	"time"
)

const (
	requestTimeout = 30 * time.Second
	maxResponse    = 32 << 20
)

// httpClient bounds responses.
type httpClient struct {
	client *http.Client
	limit  int64
	// vet, if set, may turn a response down before it is read.
	vet func(*http.Response) error
}

func (c httpClient) Do(request *http.Request) (*http.Response, error) {
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	if c.vet != nil {
		if err := c.vet(response); err != nil {
			_ = response.Body.Close()
			return nil, err
		}
	}
	response.Body = drainedBody{http.MaxBytesReader(nil, response.Body, c.limit)}
	return response, nil
}

// drainedBody reads what a JSON decoder leaves behind, so that the connection is kept.
type drainedBody struct{ io.ReadCloser }

func (b drainedBody) Close() error {
	_, _ = io.CopyN(io.Discard, b.ReadCloser, 4096)
	return b.ReadCloser.Close()
}
