package app

import (
	"paws/internal/config"
	"paws/llm"
)

// loginParts is what the App keeps for sign-ins.
type loginParts struct{}

// chatGPT returns what a profile with the provider chatgpt signs in with. It does no I/O.
func (a *App) chatGPT() (llm.Login, llm.Plan) { return nil, nil }

// openRouterKey returns the key that "paws login openrouter" has stored, if any.
func (a *App) openRouterKey() config.Secret { return "" }

func (a *App) addLogins() error { return nil }
