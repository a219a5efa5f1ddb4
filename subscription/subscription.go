// Package subscription signs in to model providers, and keeps what they issue.
//
// It knows two routes to a ChatGPT plan. The official one goes through a browser, and its
// tokens lie in a file of ours. The device-code one keeps its tokens in OpenHands' file,
// in that format, and nowhere else. OpenRouter's sign-in yields an ordinary key.
//
// Guarantees:
//   - Files have mode 0600 and are replaced atomically. Every call reads them afresh, so a
//     login or logout by another process counts at once.
//   - A refresh token is spent by one goroutine of one process, and a refresh that has begun
//     is finished even if its caller leaves. Only the issuer's own word ends a login.
//   - A login is stored only after its token has been verified, and serves one person.
//   - No token or code is in any error or Status. Each is shown to Options.Secret first.
package subscription

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// attemptLife is how long a person has to finish a sign-in.
const attemptLife = 15 * time.Minute

var (
	// ErrExpired means that a sign-in ran out of time, was voided by a logout, or never began.
	ErrExpired = errors.New("the sign-in has expired or was cancelled; start it again")
	// ErrNotHolder means that someone asked for what only the plan's holder may decide.
	ErrNotHolder = errors.New("only the person who signed in to ChatGPT can decide that")
)

// Options says where credentials are kept, and who hears of them. Only Dir is required.
type Options struct {
	// Dir is the folder of our own files. It is made when first written to.
	Dir string
	// OpenHandsFile holds the device route's tokens. It defaults to where OpenHands keeps them.
	OpenHandsFile string
	// Origin takes the place of every service's scheme and host. It is for tests.
	Origin string
	// Secret is told each token, code and key before it is used, so that it can be masked.
	Secret func(values ...string)
	// Ended is called when the issuer ends the login. Id is the same for the same login.
	Ended func(id, notice string)
	// Now defaults to time.Now.
	Now func() time.Time
}

func (o Options) withDefaults() Options {
	if o.Secret == nil {
		o.Secret = func(...string) {}
	}
	if o.Ended == nil {
		o.Ended = func(string, string) {}
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}

func (o Options) origin(usual string) string { return cmp.Or(o.Origin, usual) }

func (o Options) openHandsFile() (string, error) {
	if o.OpenHandsFile != "" {
		return o.OpenHandsFile, nil
	}
	folder, err := OpenHandsFolder()
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, "auth", "openai_oauth.json"), nil
}

// OpenHandsFolder returns where OpenHands keeps its logins and keys, and so the device route its tokens.
func OpenHandsFolder() (string, error) {
	if folder := os.Getenv("OH_PERSISTENCE_DIR"); folder != "" {
		return filepath.Abs(folder)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(home, ".openhands"))
}
