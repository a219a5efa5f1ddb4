package agentcore

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	masked = "<secret-hidden>"
	// minSecret spares the stand-in keys of local servers, such as "none" or "ollama",
	// whose masking would garble ordinary text.
	minSecret = 8
)

// Secrets hides known values in text. The zero value and nil hide nothing.
type Secrets struct {
	mu     sync.Mutex
	values atomic.Pointer[[]string] // longest first, so that none is left half shown
}

// Add has the values hidden from now on.
func (s *Secrets) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slices.DeleteFunc(slices.Concat(s.list(), values), func(v string) bool { return len(v) < minSecret })
	for _, value := range values {
		if len(value) >= minSecret { // as it stands in a tool call's arguments
			all = append(all, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(value))
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	all = slices.Compact(all)
	s.values.Store(&all)
}

func (s *Secrets) list() []string {
	if s == nil || s.values.Load() == nil {
		return nil
	}
	return *s.values.Load()
}

// Mask returns text with each secret replaced.
func (s *Secrets) Mask(text string) string {
	for _, secret := range s.list() {
		text = strings.ReplaceAll(text, secret, masked)
	}
	return text
}

// MaskPartial is Mask for text that is still growing. It holds back an end that may turn into a secret.
func (s *Secrets) MaskPartial(text string) string {
	end := len(text)
	// The cut moves back until it is inside no secret, whole or begun.
	for last := -1; last != end; {
		last = end
		for _, secret := range s.list() {
			for start := max(0, end-len(secret)+1); start < end; start++ {
				if strings.HasPrefix(secret, text[start:]) || strings.HasPrefix(text[start:], secret) {
					end = start
				}
			}
		}
	}
	return s.Mask(text[:end])
}
