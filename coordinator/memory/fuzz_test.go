package memory

import (
	"slices"
	"strings"
	"testing"
)

func FuzzWords(f *testing.F) {
	f.Add("Straße café 東京タワー שָׁלוֹם \"a\" OR b*")
	f.Fuzz(func(t *testing.T, text string) {
		index := indexWords(text)
		for _, word := range searchWords(text) {
			if word == "" || strings.ContainsAny(word, "\"'*%_ \x00") || len(text) <= maxQuery && !slices.Contains(index, word) {
				t.Errorf("%q is searched for by %q, and indexed by %q", text, word, index)
			}
		}
	})
}
