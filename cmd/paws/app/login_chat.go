package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"paws/bridges"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/subscription"
)

const loginHelp = "- `/login`: continue with ChatGPT (`/login fresh` to change the account)\n" +
	"- `/login device`: the same by a device code, shared with OpenHands\n" +
	"- `/login openrouter`: sign in to OpenRouter\n" +
	"- `/login status`, `/login models`, `/login cancel`\n" +
	"- `/login allow-tasks`, `/login deny-tasks`: whether your scheduled tasks may use your plan"

var errStopping = errors.New("paws is stopping")

// loginChat is /login and /logout. A message to /login may hold a code, so the command
// is of the kind that is not stored, and does its slow work in goroutines of its own.
type loginChat struct {
	app     *App
	running sync.WaitGroup

	mu      sync.Mutex
	pending map[string]*chatSignIn // at most a sign-in and a listing for each owner
}

// chatSignIn is work that goes on after /login has been answered.
type chatSignIn struct {
	cancel context.CancelCauseFunc
	// These are guarded by loginChat.mu.
	attempt *subscription.Attempt
	code    string // the last one pasted
}

func (c *loginChat) addCommands() {
	table := c.app.coordinator.Commands
	table.Add(
		commands.Command{Name: "login", Args: "[device|openrouter|status|models|allow-tasks]", Summary: "sign in to ChatGPT or OpenRouter", Role: people.Owner, Run: c.login},
		commands.Command{Name: "logout", Args: "[chatgpt|openrouter]", Summary: "sign out", Role: people.Owner, Slow: c.logout},
	)
	table.Catch(func(text string) bool {
		_, found := subscription.FindCallback(text)
		return found
	}, commands.Command{Name: "login", Role: people.Owner, Run: c.login})
}

func (c *loginChat) login(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	if callback, ok := subscription.FindCallback(r.Args); ok {
		return commands.Reply{Text: c.paste(r, callback)}, nil
	}
	if !r.Message.Direct {
		return commands.Say("Send me `/login` in a direct chat, where nobody else sees the link.")
	}
	s := SignIn{Provider: ChatGPT, Holder: subscription.Holder{Accounts: []string{r.Person.ID}}}
	switch option := loginOption(r.Args); option {
	case "":
	case "fresh":
		s.Fresh = true
	case "device":
		s.Device, s.Fresh = true, true // a login that OpenHands has on this computer may be someone else's
	case OpenRouter:
		s.Provider = OpenRouter
	case "status":
		return commands.Reply{Text: strings.TrimSpace(c.app.logins().Status() + "\n\n" + c.app.planLimits(r.Person.Accounts))}, nil
	case "allow tasks", "deny tasks":
		return c.allowTasks(r, option == "allow tasks")
	case "cancel":
		if !c.cancel(r.Person.ID) {
			return commands.Say("No sign-in of yours is waiting.")
		}
		return commands.Say("The sign-in is cancelled.")
	case "models":
		tx.OnCommit(func() { c.start(r.Person.ID+" models", r.Message.Chat, c.listModels) })
		return commands.Say("Asking for the plan's models.")
	default:
		return commands.Say("That is neither an option nor the whole address from a sign-in.\n\n%s", loginHelp)
	}
	tx.OnCommit(func() {
		c.start(r.Person.ID, r.Message.Chat, func(ctx context.Context, p *chatSignIn) string { return c.signIn(ctx, p, r.Message.Chat, s) })
	})
	return commands.Say("Starting the sign-in.")
}

// loginOption also reads the command line's spelling, and the dashes that phones make of it.
func loginOption(args string) string {
	words := strings.FieldsFunc(strings.ToLower(args), func(r rune) bool { return strings.ContainsRune(" \t\n-–—_.", r) })
	return strings.TrimSpace(strings.TrimPrefix(strings.Join(words, " "), ChatGPT))
}

func (c *loginChat) signIn(ctx context.Context, p *chatSignIn, chat bridges.Chat, s SignIn) string {
	s.Open = func(attempt *subscription.Attempt) {
		c.mu.Lock()
		p.attempt = attempt
		c.mu.Unlock()
		c.app.announce(chat, fmt.Sprintf("%s: <%s>\n\nYour browser may end on a page that does not load. Then paste that page's whole address here, "+
			"within 15 minutes. I do not keep it, and no model sees it.", s.Label(), attempt.URL))
	}
	s.EnterCode = func(d subscription.Device) {
		c.app.announce(chat, fmt.Sprintf("Open <%s> and enter `%s` within 15 minutes.", d.URL, d.UserCode))
	}
	text, err := c.app.logins().SignIn(ctx, s)
	switch {
	case err == nil:
		return text
	case errors.Is(context.Cause(ctx), errStopping):
		return "I was stopped before the sign-in was finished. Send `/login` to start again."
	case ctx.Err() != nil:
		return "" // the owner has cancelled it, or begun another
	}
	return fmt.Sprintf("Not signed in: %v.", err)
}

func (c *loginChat) paste(r commands.Request, callback subscription.Callback) string {
	var attempt *subscription.Attempt
	c.mu.Lock()
	if p := c.pending[r.Person.ID]; p != nil && p.attempt != nil {
		// To mask the code of an address that was cut short would spoil the whole one that follows.
		attempt, p.code = p.attempt, callback.Code
	} else {
		c.app.secrets.Add(callback.Code)
	}
	c.mu.Unlock()
	text := "Finishing the sign-in."
	if attempt == nil {
		text = "That is an address from a sign-in, so I have not kept the message. No sign-in of yours is waiting here: `/login` starts one. " +
			"If you began with `paws login`, paste the address there."
	} else if err := attempt.Accept(callback); err != nil {
		text = fmt.Sprintf("Not signed in yet: %v.", err)
	}
	if !r.Message.Direct {
		text += " Others can read this chat, so delete your message."
	}
	return text
}

func (c *loginChat) allowTasks(r commands.Request, allow bool) (commands.Reply, error) {
	// This holds up other writes, so it does not wait out a slow refresh.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	switch err := c.app.logins().ChatGPT.AllowTasks(ctx, r.Person.Accounts, allow); {
	case errors.Is(err, context.DeadlineExceeded):
		return commands.Say("The login is being refreshed. Try again in a minute.")
	case err != nil:
		return commands.Say("Nothing has changed: %v.", err)
	case allow:
		return commands.Say("Your scheduled tasks may now use your ChatGPT plan. `/login deny-tasks` takes that back.")
	}
	return commands.Say("Your scheduled tasks may no longer use your ChatGPT plan.")
}

func (c *loginChat) listModels(ctx context.Context, _ *chatSignIn) string {
	switch models, err := c.app.logins().Models(ctx); {
	case ctx.Err() != nil:
		return ""
	case err != nil:
		return "I have no list: " + strings.TrimSuffix(err.Error(), ".") + "."
	case len(models) == 0:
		return "The plan lists no models."
	default:
		return "The plan's models:\n\n- `" + strings.Join(models, "`\n- `") + "`"
	}
}

func (c *loginChat) logout(ctx context.Context, r commands.Request) (commands.Reply, error) {
	text, err := c.app.logins().Logout(ctx, r.Args)
	if err != nil {
		return commands.Say("Not signed out: %v.", err)
	}
	return commands.Reply{Text: text}, nil
}

// start runs work in place of any other with the same key, and tells the chat what it returns.
func (c *loginChat) start(key string, chat bridges.Chat, work func(context.Context, *chatSignIn) string) {
	c.cancel(key)
	ctx, cancel := context.WithCancelCause(context.Background())
	p := &chatSignIn{cancel: cancel}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending[key] = p
	c.running.Go(func() {
		defer cancel(nil)
		text := work(ctx, p)
		c.mu.Lock()
		if c.pending[key] == p {
			delete(c.pending, key)
		}
		c.app.secrets.Add(p.code)
		c.mu.Unlock()
		c.app.announce(chat, text)
	})
}

func (c *loginChat) cancel(key string) (found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pending[key]
	if p != nil {
		p.cancel(nil)
		delete(c.pending, key)
	}
	return p != nil
}

// close ends the work, whose last words go out after the next start.
func (c *loginChat) close() error {
	c.mu.Lock()
	for _, p := range c.pending {
		p.cancel(errStopping)
	}
	c.mu.Unlock()
	c.running.Wait()
	return nil
}
