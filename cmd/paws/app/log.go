package app

import (
	"io"
	"log/slog"

	"paws/agentcore"
	"paws/internal/config"
)

// newLogger returns a logger that masks secrets in every message and value.
func newLogger(cfg config.Log, to io.Writer, secrets *agentcore.Secrets) *slog.Logger {
	options := &slog.HandlerOptions{Level: cfg.Level, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			attr.Value = slog.StringValue(secrets.Mask(attr.Value.String()))
		}
		return attr
	}}
	if cfg.Format == "json" {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}
