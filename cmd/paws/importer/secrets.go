package importer

import (
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/joho/godotenv"
	"go.yaml.in/yaml/v3"
)

var (
	secretKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(key|token|secret|password|authorization)s?$`) })
	// secretShape matches the keys of common services, whose owners gave them a prefix for this purpose.
	secretShape = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(sk-[\w-]{20,}|(xox[a-z]|xapp)-\d[\w-]{15,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35})|` +
			`(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----)`)
	})
	secretFile = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\.(env|pem|key|p12|pfx)$|^id_(rsa|dsa|ecdsa|ed25519)$|` +
			`(^|[._-])(credentials?|creds|secrets?|tokens?|auth|cookies|api.?keys?|service.account)(([._-].*)?\.(json|ya?ml|toml|txt|ini|pickle))?$`)
	})
)

// learnSecrets reads the home's credentials, only so that they can be hidden wherever else they stand.
func (r *reader) learnSecrets(workspace *os.Root) {
	for _, root := range []*os.Root{r.home, workspace} {
		text, _ := readText(root, ".env") // without it, there is less to hide
		variables, _ := godotenv.Unmarshal(text)
		for name, value := range variables {
			r.learnValues(name, value)
		}
	}
	var security any
	if text, err := readText(r.home, ".security.yml"); err == nil && yaml.Unmarshal([]byte(text), &security) == nil {
		r.learnValues("", security)
	}
}

func (r *reader) learnValues(key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			r.learnValues(key, inner)
		}
	case []any:
		for _, inner := range value {
			r.learnValues(key, inner)
		}
	case string:
		if secretKey().MatchString(key) && !strings.HasPrefix(value, "${") {
			r.secrets.Add(value)
		}
	}
}

// mask hides secrets, and reports that it did.
func (r *reader) mask(what, text string) string {
	masked := secretShape().ReplaceAllString(r.secrets.Mask(text), "<secret-hidden>")
	if masked != text {
		r.skip("a secret in "+what, "credentials are never copied, so it is hidden in the copy")
	}
	return masked
}

func isText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsRune(text, 0)
}
