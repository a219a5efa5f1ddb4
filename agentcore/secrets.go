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
	// maxExpiring is room for the tokens of the last sixteen refreshes of a login.
	maxExpiring = 32
)

// Secrets hides known values in text. The zero value and nil hide nothing.
type Secrets struct {
	values atomic.Pointer[[]string] // longest first, so that none is left half shown

	mu       sync.Mutex
	lasting  []string
	expiring []string // oldest first
}

// Add has the values hidden for good.
func (s *Secrets) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lasting = withNewest(s.lasting, values)
	s.publish()
}

// AddExpiring is Add for values that others replace, such as access tokens. Only the latest few stay hidden.
func (s *Secrets) AddExpiring(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expiring = withNewest(s.expiring, values)
	s.expiring = slices.Delete(s.expiring, 0, max(0, len(s.expiring)-maxExpiring))
	s.publish()
}

// withNewest moves or adds values to the end of a list.
func withNewest(list, values []string) []string {
	for _, value := range values {
		if len(value) >= minSecret {
			list = append(slices.DeleteFunc(list, func(have string) bool { return have == value }), value)
		}
	}
	return list
}

func (s *Secrets) publish() {
	// A value is also hidden as it stands in a tool call's arguments.
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
	var all []string
	for _, value := range slices.Concat(s.lasting, s.expiring) {
		all = append(all, value, escape.Replace(value))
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
	start, _ := s.MaskStart(text)
	return start
}

// MaskStart is MaskPartial that also returns the end that it holds back. A caller that
// puts that before the next piece masks a stream without reading it again.
func (s *Secrets) MaskStart(text string) (start, held string) {
	end := len(text)
	// The cut moves back until it is inside no secret, whole or begun.
	for last := -1; last != end; {
		last = end
		for _, secret := range s.list() {
			for at := max(0, end-len(secret)+1); at < end; at++ {
				if strings.HasPrefix(secret, text[at:]) || strings.HasPrefix(text[at:], secret) {
					end = at
				}
			}
		}
	}
	return s.Mask(text[:end]), text[end:]
}
