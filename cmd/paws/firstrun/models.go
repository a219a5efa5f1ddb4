package firstrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"paws/internal/config"
	"paws/llm"
	"paws/llm/providers"
	"paws/llm/wire"
)

const (
	requestTimeout = 10 * time.Second
	// maxInspected bounds how many of Ollama's models are asked whether they use tools.
	maxInspected = 20
)

var (
	errNeedsKey    = errors.New("the server did not accept the API key, or needs one")
	errNoToolModel = errors.New("no model uses tools")
)

// listModels returns at least one model that the server offers for chat.
func listModels(ctx context.Context, profile config.Profile) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	models, err := providers.ListModels(ctx, providers.Settings{Provider: profile.Provider, BaseURL: profile.BaseURL, APIKey: string(profile.APIKey)})
	failure, _ := errors.AsType[*llm.Error](err)
	if _, noKey := errors.AsType[*providers.SettingError](err); noKey || failure != nil && failure.Class == llm.Auth {
		err = errNeedsKey
	}
	if err != nil {
		return nil, fmt.Errorf("list the models: %w", err)
	}
	models = slices.DeleteFunc(models, func(model string) bool { return strings.Contains(strings.ToLower(model), "embed") })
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
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	tags, show := wire.NewEndpoint(address, "/api/tags"), wire.NewEndpoint(address, "/api/show")
	if err := tags.Get(ctx, &list); err != nil {
		return "", err
	}
	for _, model := range list.Models[:min(len(list.Models), maxInspected)] {
		var shown struct{ Capabilities []string }
		if model.RemoteHost != "" || show.Post(ctx, map[string]string{"model": model.Name}, wire.Document{Into: &shown}) != nil {
			continue
		}
		if slices.Contains(shown.Capabilities, "tools") || shown.Capabilities == nil && !strings.Contains(model.Name, "embed") {
			return model.Name, nil
		}
	}
	return "", cmp.Or(ctx.Err(), errNoToolModel)
}
