package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"paws/internal/config"
	"paws/llm"
	"paws/llm/providers"
	"paws/subscription"
)

// The providers that have a sign-in, as profiles and commands name them.
const (
	ChatGPT    = providers.ChatGPT
	OpenRouter = providers.OpenRouter
)

// Logins signs in and out, for the command line and for chats alike. It needs only files,
// so it works beside a running serve. What it says reads as plain text and as Markdown.
type Logins struct {
	ChatGPT    *subscription.ChatGPT
	OpenRouter *subscription.OpenRouter
	cfg        *config.Config
	configFile string // as advice names it
}

// NewLogins is for a command that does not open the whole system.
func NewLogins(cfg *config.Config, configFile string) *Logins {
	return newLogins(cfg, "`"+configFile+"`", subscription.Options{}, subscription.Options{})
}

func newLogins(cfg *config.Config, configFile string, chatGPT, openRouter subscription.Options) *Logins {
	chatGPT.Dir, chatGPT.Origin = filepath.Join(cfg.DataDir, "credentials"), loginOrigin()
	openRouter.Dir, openRouter.Origin = chatGPT.Dir, chatGPT.Origin
	return &Logins{subscription.NewChatGPT(chatGPT), subscription.NewOpenRouter(openRouter), cfg, configFile}
}

// TerminalAccounts returns the accounts of whoever signs in on the command line: the
// terminal, and the named owners, or else the config's owner if there is just one.
func (l *Logins) TerminalAccounts(named []string) ([]string, error) {
	accounts := []string{terminalOwner}
	owners := slices.DeleteFunc(slices.Clone(l.cfg.Owners), func(owner string) bool { return owner == accounts[0] })
	if len(named) == 0 && len(owners) == 1 {
		return append(accounts, owners[0]), nil
	}
	owners = append(owners, accounts[0])
	for _, name := range named {
		account, err := config.AccountID(name)
		if err != nil {
			return nil, fmt.Errorf("--owner %s: %w", name, err)
		}
		if !slices.Contains(owners, account) {
			return nil, fmt.Errorf("--owner %s is not among the owners, who are %s", name, strings.Join(owners, ", "))
		}
		if !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}
	return accounts, nil
}

// SignIn is a request to sign in, and the way to reach the person meanwhile.
type SignIn struct {
	Provider string
	Holder   subscription.Holder
	Device   bool
	// Fresh registers paws anew or, with Device, passes over a login that OpenHands has made.
	Fresh bool
	// Open asks the person to open the attempt's page, and EnterCode to type a device's code.
	Open      func(*subscription.Attempt)
	EnterCode func(subscription.Device)
}

// Label introduces the link. OpenAI prescribes the wording for ChatGPT.
func (s SignIn) Label() string {
	if s.Provider == OpenRouter {
		return "Sign in to OpenRouter"
	}
	return "Continue with ChatGPT"
}

// SignIn returns, once the login is stored, what the person should know now.
func (l *Logins) SignIn(ctx context.Context, s SignIn) (string, error) {
	if err := l.signIn(ctx, s); err != nil {
		return "", err
	}
	if s.Provider == OpenRouter {
		return "Signed in to OpenRouter. Its key now serves every `openrouter` profile that has no other." + l.advice(OpenRouter, "openrouter/auto"), nil
	}
	status, err := l.ChatGPT.Status()
	if err != nil {
		return "", err
	}
	text := describeChatGPT(status)
	if slices.ContainsFunc(l.cfg.Owners, func(owner string) bool { return !status.Is([]string{owner}) }) {
		text += "\n\nIf another of the owners' accounts is yours too, join the two with `/link`, or name it with `--owner` when you run `paws login chatgpt`."
	}
	if l.hasProfile(ChatGPT) {
		return text, nil
	}
	model := "MODEL # `paws login models` lists them"
	if models, _ := l.ChatGPT.Models(ctx); len(models) > 0 { // the login stands even if this fails
		model = models[0]
	}
	return text + l.advice(ChatGPT, model), nil
}

func (l *Logins) signIn(ctx context.Context, s SignIn) (err error) {
	if s.Device {
		return l.signInDevice(ctx, s)
	}
	var attempt *subscription.Attempt
	if s.Provider == OpenRouter {
		attempt, err = l.OpenRouter.Start(ctx)
	} else {
		attempt, err = l.ChatGPT.StartBrowser(ctx, s.Holder, s.Fresh)
	}
	if err != nil {
		return err
	}
	s.Open(attempt)
	return attempt.Wait(ctx)
}

func (l *Logins) signInDevice(ctx context.Context, s SignIn) error {
	if !s.Fresh {
		if adopted, err := l.ChatGPT.Adopt(ctx, s.Holder); err != nil {
			return fmt.Errorf("%w; --fresh signs in anew", err)
		} else if adopted {
			return nil
		}
	}
	device, err := l.ChatGPT.StartDevice(ctx, s.Holder)
	if err != nil {
		return err
	}
	s.EnterCode(device)
	return l.ChatGPT.AwaitDevice(ctx, device)
}

func (l *Logins) hasProfile(provider string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(l.cfg.Profiles)), func(p config.Profile) bool { return providerOf(p) == provider })
}

// advice gives the lines that the config lacks before a login is of use.
func (l *Logins) advice(provider, model string) string {
	if l.hasProfile(provider) {
		return ""
	}
	if len(l.cfg.Profiles) == 0 {
		return fmt.Sprintf("\n\nNo profile uses it yet. Add this to %s, and start paws again:\n\n"+
			"    profiles:\n      default:\n        provider: %s\n        model: %s", l.configFile, provider, model)
	}
	name := provider
	if _, taken := l.cfg.Profiles[name]; taken {
		name += "-login"
	}
	return fmt.Sprintf("\n\nNo profile uses it yet. Add this under `profiles:` in %s, start paws again, and choose it with `/model %s`:\n\n"+
		"    %[2]s:\n      provider: %s\n      model: %s", l.configFile, name, provider, model)
}

func describeChatGPT(s subscription.Status) string {
	if len(s.Accounts) == 0 {
		return "Not signed in to ChatGPT."
	}
	if !s.Connected {
		return "ChatGPT cannot be used: " + s.Problem
	}
	text := "Signed in to ChatGPT"
	if s.Email != "" {
		text += " as " + s.Email
	}
	text += ". The plan serves only " + strings.Join(s.Accounts, " and ")
	if s.Tasks {
		text += ", scheduled tasks included."
	} else {
		text += ". Scheduled tasks may use it after `/login allow-tasks`."
	}
	if s.SharedFile != "" {
		text += " The login is shared with OpenHands, in `" + s.SharedFile + "`."
	}
	return text
}

// Status describes both logins, without asking any service.
func (l *Logins) Status() string {
	status, err := l.ChatGPT.Status()
	chatGPT := describeChatGPT(status)
	if err != nil {
		chatGPT = fmt.Sprintf("The ChatGPT login cannot be read: %v. `paws login chatgpt` makes a new one.", err)
	}
	openRouter := "Signed in to OpenRouter."
	if key, err := l.OpenRouter.Key(); err != nil {
		openRouter = fmt.Sprintf("The OpenRouter login cannot be read: %v. `paws login openrouter` makes a new one.", err)
	} else if key == "" {
		openRouter = "Not signed in to OpenRouter."
	}
	return chatGPT + "\n\n" + openRouter
}

// Models lists the ChatGPT plan's models. Its error includes the remedy, if there is one.
func (l *Logins) Models(ctx context.Context) ([]string, error) {
	models, err := l.ChatGPT.Models(ctx)
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		return nil, fmt.Errorf("%w. %s", err, cmp.Or(failure.Remedy, failure.Detail))
	}
	return models, err
}

// Logout signs out of a provider. That need not be named if there is only one login.
func (l *Logins) Logout(ctx context.Context, provider string) (string, error) {
	// A file that cannot be read counts as a login, so that it can be cleared.
	status, err := l.ChatGPT.Status()
	hasChatGPT := len(status.Accounts) > 0 || err != nil
	key, err := l.OpenRouter.Key()
	hasOpenRouter := key != "" || err != nil
	switch provider = strings.ToLower(provider); {
	case provider != "" && provider != ChatGPT && provider != OpenRouter:
		return "", errors.New("name chatgpt or openrouter")
	case provider == "" && hasChatGPT && hasOpenRouter:
		return "", errors.New("there are two logins; name chatgpt or openrouter")
	case provider == OpenRouter && !hasOpenRouter:
		return "There was no OpenRouter login.", nil
	case provider != ChatGPT && hasOpenRouter:
		return "Signed out of OpenRouter. The key is valid until you delete it at https://openrouter.ai/settings/keys.", l.OpenRouter.Logout()
	}
	switch err := l.ChatGPT.Logout(ctx); {
	case errors.Is(err, subscription.ErrNotRevoked):
		return "Signed out of ChatGPT here. " + err.Error() + ".", nil
	case err != nil:
		return "", err
	case !hasChatGPT:
		return "There was no ChatGPT login.", nil
	case status.Adopted:
		return "Signed out of ChatGPT. OpenHands keeps its login.", nil
	case status.SharedFile != "" && status.Connected:
		return "Signed out of ChatGPT, and so is OpenHands, which shared the login.", nil
	}
	return "Signed out of ChatGPT.", nil
}
