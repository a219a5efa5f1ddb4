package mcp

import (
	"errors"
	"net/http"
	"net/url"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func (s *Server) overHTTP() sdk.Transport {
	client := &http.Client{Transport: site{s}}
	// Without the standing stream an idle server costs no connection, and nothing that it could carry is wanted.
	return &sdk.StreamableClientTransport{Endpoint: s.URL, HTTPClient: client, MaxRetries: 2, DisableStandaloneSSE: true, MaxEventSize: maxMessage}
}

// site adds the headers, keeps them from following a redirect elsewhere, and bounds each answer.
type site struct{ *Server }

func (s site) RoundTrip(request *http.Request) (*http.Response, error) {
	if home, err := url.Parse(s.URL); err != nil || home.Scheme != request.URL.Scheme || home.Host != request.URL.Host {
		return nil, errors.New("it redirects to another site; the owner can put the new address in the config")
	}
	request = request.Clone(request.Context())
	for name, value := range s.Headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, err
}
