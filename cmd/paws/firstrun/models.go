package firstrun

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"paws/internal/config"
)

const (
	requestTimeout = 10 * time.Second
	maxResponse    = 8 << 20
	// maxInspected bounds how many of Ollama's models are asked whether they use tools.
	maxInspected = 20
)

var (
	errNeedsKey    = errors.New("the server did not accept the API key, or needs one")
	errNoToolModel = errors.New("no model uses tools")
)

// listModels returns at least one model that the server offers for chat.
func listModels(ctx context.Context, profile config.Profile) ([]string, error) {
	var list struct{ Data []struct{ ID string } }
	if err := fetch(ctx, profile.BaseURL+"/models", profile.APIKey, nil, &list); err != nil {
		return nil, fmt.Errorf("list the models: %w", err)
	}
	var models []string
	for _, model := range list.Data {
		if model.ID != "" && !strings.Contains(strings.ToLower(model.ID), "embed") && !strings.ContainsFunc(model.ID, unicode.IsControl) {
			models = append(models, model.ID)
		}
	}
	if len(models) == 0 {
		return nil, errors.New("the server lists no chat model")
	}
	return models, nil
}

// ollamaAddress reads OLLAMA_HOST as Ollama does: scheme, host and port may each be left out.
func ollamaAddress(host string) (string, error) {
	port := ""
	if ip := net.ParseIP(host); ip != nil && ip.To4() == nil {
		host = "[" + host + "]"
	}
	if !strings.Contains(host, "://") {
		host, port = "http://"+host, "11434"
	}
	u, err := url.Parse(host)
	if err != nil {
		return "", errors.New("expected host:port or a web address")
	}
	name := u.Hostname()
	if name == "" || net.ParseIP(name).IsUnspecified() {
		name = "127.0.0.1"
	}
	u.Host = strings.TrimSuffix(net.JoinHostPort(name, cmp.Or(u.Port(), port)), ":")
	address := strings.TrimRight(u.String(), "/")
	return address, config.CheckURL(address)
}

// ollamaModel returns the most recently pulled model that can use tools and runs on
// that machine. An Ollama too old to state capabilities is taken on trust.
func ollamaModel(ctx context.Context, address string) (string, error) {
	var list struct {
		Models []struct {
			Name       string
			RemoteHost string `json:"remote_host"`
		}
	}
	if err := fetch(ctx, address+"/api/tags", "", nil, &list); err != nil {
		return "", err
	}
	for _, model := range list.Models[:min(len(list.Models), maxInspected)] {
		var shown struct{ Capabilities []string }
		if model.RemoteHost != "" || fetch(ctx, address+"/api/show", "", map[string]string{"model": model.Name}, &shown) != nil {
			continue
		}
		if slices.Contains(shown.Capabilities, "tools") || shown.Capabilities == nil && !strings.Contains(model.Name, "embed") {
			return model.Name, nil
		}
	}
	return "", cmp.Or(ctx.Err(), errNoToolModel)
}

// fetch gets JSON, or posts it if there is a body. Its errors never quote the response.
func fetch(ctx context.Context, address string, key config.Secret, body map[string]string, result any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	method, data := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		data, _ = json.Marshal(body) // strings always marshal
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(data))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	if key != "" {
		req.Header.Set("Authorization", "Bearer "+string(key))
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	switch {
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden:
		return errNeedsKey
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("%s answered with status %d", address, resp.StatusCode)
	case json.NewDecoder(io.LimitReader(resp.Body, maxResponse)).Decode(result) != nil:
		return fmt.Errorf("%s did not answer as a model server does", address)
	}
	return nil
}
