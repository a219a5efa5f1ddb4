package memory

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxWord       = 40 // letters; the rest is left off
	maxQueryWords = 32
	maxQuery      = 2000 // bytes
)

// fold drops the differences that people do not type: case, width, and accents on alphabets.
func fold(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r >= 0x300 && r <= 0x36f, unicode.Is(unicode.Variation_Selector, r), r == '\u00ad',
			r >= 0x591 && r <= 0x6ed && unicode.Is(unicode.Mn, r): // the vowel points of Hebrew and Arabic
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKD.String(text))
	return norm.NFC.String(strings.ReplaceAll(text, "ß", "ss"))
}

// unspaced reports whether a letter's script joins words, or their endings, without spaces.
func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// runs cuts folded text at all but letters and digits, and wherever unspaced script begins or ends.
func runs(text string) iter.Seq[[]rune] {
	return func(yield func([]rune) bool) {
		var run []rune
		for _, r := range fold(text) + " " {
			letter := unicode.In(r, unicode.L, unicode.N, unicode.M)
			if len(run) > 0 && (!letter || unspaced(r) != unspaced(run[0])) {
				if !yield(run) {
					return
				}
				run = run[:0]
			}
			if letter {
				run = append(run, r)
			}
		}
	}
}

// split returns a text's words. In unspaced script those are each pair of neighbours,
// and each letter that lone accepts or that stands by itself.
func split(text string, lone func(rune) bool) (words []string) {
	for run := range runs(text) {
		if !unspaced(run[0]) || len(run) == 1 {
			words = append(words, string(run[:min(len(run), maxWord)]))
			continue
		}
		for i, r := range run {
			if lone(r) {
				words = append(words, string(r))
			}
			if i+1 < len(run) {
				words = append(words, string(run[i:i+2]))
			}
		}
	}
	return words
}

// indexWords returns what a text can be found by.
func indexWords(text string) []string { return split(text, func(rune) bool { return true }) }

// queryWords returns the words that say what a text is about, each once.
func queryWords(text string) []string {
	// One Han character is often a whole word.
	words := split(text[:min(len(text), maxQuery)], func(r rune) bool { return unicode.Is(unicode.Han, r) })
	return firstDistinct(slices.DeleteFunc(words, isFiller))
}

// searchWords is queryWords for a deliberate search, which may be for filler alone.
func searchWords(query string) []string {
	if words := queryWords(query); len(words) > 0 {
		return words
	}
	return firstDistinct(indexWords(query[:min(len(query), maxQuery)]))
}

func firstDistinct(words []string) (distinct []string) {
	for _, word := range words {
		if len(distinct) < maxQueryWords && !slices.Contains(distinct, word) {
			distinct = append(distinct, word)
		}
	}
	return distinct
}

// isStem reports whether a word is long enough to stand for those that begin with it.
func isStem(word string) bool { return utf8.RuneCountInString(word) >= 4 }

// filler is the commonest words of a few languages, as fold writes them.
const filler = " a about all also am an and any are as at be been but by can could did do does for from get had has have he her him his how" +
	" i if in is it its just me my no not now of ok on or our please s she should so some t than thanks that the their them then there they" +
	" this to up us was we were what when where which who why will with would yes you your" +
	" das dem den der die du ein eine es fur ich ist mein meine mit nicht und von wie zu" +
	" con da de del e el em en la las los mi o para por que se um uma un una y est et il je le les pas pour une" +
	" в и на не с что я 的 了 是 我 你 在 吗 "

func isFiller(word string) bool { return strings.Contains(filler, " "+word+" ") }
