package markup_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"paws/bridges/markup"
)

var (
	slackLink   = regexp.MustCompile(`<(?i:https?)://[^<>|\s]*\|[^<>\n]+>`)
	slackEntity = regexp.MustCompile(`&(amp|lt|gt);`)
	numberWord  = regexp.MustCompile(`w\d+w`)
)

// checkChunks holds for any input.
func checkChunks(t *testing.T, markdown string, limit int) (joined []string) {
	t.Helper()
	for _, d := range dialects {
		chunks := markup.Render(d.Dialect, markdown, limit)
		for _, chunk := range chunks {
			if fault := chunkFault(d.name, chunk, limit); fault != "" {
				t.Fatalf("%s, limit %d: %s\nchunk %.300q\ninput %.600q", d.name, limit, fault, chunk, markdown)
			}
		}
		joined = append(joined, strings.Join(chunks, "\n"))
	}
	return joined
}

func chunkFault(dialect, chunk string, limit int) string {
	switch {
	case strings.TrimSpace(chunk) == "" || !utf8.ValidString(chunk):
		return "blank or not UTF-8"
	case utf8.RuneCountInString(chunk) > limit || dialect == "Slack" && len(chunk) > limit:
		return "too long"
	case dialect == "Slack" && strings.ContainsAny(slackEntity.ReplaceAllString(slackLink.ReplaceAllString(chunk, ""), ""), "<&"):
		return "a live control character"
	case dialect == "Discord" && (strings.Contains(chunk, "@everyone") || strings.Contains(chunk, "@here") || strings.Contains(chunk, "<@&")):
		return "a ping"
	}
	return ""
}

// writer makes well-formed Markdown whose words are numbered.
type writer struct {
	*rand.Rand
	words int
}

func (w *writer) word() string {
	w.words++
	return fmt.Sprintf("w%dw", w.words)
}

func (w *writer) phrase() string {
	forms := []string{"%s %s", "%s & %s", "**%s %s**", "*%s* ~~%s~~", "**%s *%s***", "`%s <%s>`", "[%s](https://x.io/%s)", "Vec<%s> %s 👨‍👩‍👧", "%s_%s"}
	parts := make([]string, 1+w.IntN(12))
	for i := range parts {
		parts[i] = fmt.Sprintf(forms[w.IntN(len(forms))], w.word(), w.word())
	}
	return strings.Join(parts, " ")
}

func (w *writer) document() string {
	forms := []string{"%s\n%s", "## %s\n%s", "- %s\n  - %s", "1. %s\n\n2. %s", "> %s\n> - [x] %s", "```go\n%s\n\n  %s\n```", "|a|b|\n|-|-|\n|%s|%s|"}
	parts := make([]string, 1+w.IntN(6))
	for i := range parts {
		parts[i] = fmt.Sprintf(forms[w.IntN(len(forms))], w.phrase(), w.phrase())
	}
	return strings.Join(parts, "\n\n")
}

func TestDocumentsKeepEveryWordAndFence(t *testing.T) {
	for seed := range uint64(300) {
		w := writer{Rand: rand.New(rand.NewPCG(seed, 1))}
		markdown, limit := w.document(), 64+w.IntN(300)
		for i, joined := range checkChunks(t, markdown, limit) {
			// Slack puts a link's target before its label.
			words := numberWord.FindAllString(joined, -1)
			if len(words) != w.words || i > 0 && strings.Join(words, "") != strings.Join(numberWord.FindAllString(markdown, -1), "") {
				t.Fatalf("seed %d, %s: words are lost, cut or out of order\n%s", seed, dialects[i].name, joined)
			}
			if strings.Count(joined, "👨‍👩‍👧") != strings.Count(markdown, "👨‍👩‍👧") {
				t.Fatalf("seed %d, %s: a grapheme is cut", seed, dialects[i].name)
			}
			for _, chunk := range markup.Render(dialects[i].Dialect, markdown, limit) {
				parts := strings.Split(chunk, "```")
				for n := 0; n < len(parts); n += 2 {
					if len(parts)%2 == 0 || strings.Count(parts[n], "*")%2+strings.Count(parts[n], "~")%2+strings.Count(parts[n], "`")%2 != 0 {
						t.Fatalf("seed %d, %s: a mark is left open in %q", seed, dialects[i].name, chunk)
					}
				}
			}
		}
	}
}

func TestRandomMarksLoseNoWord(t *testing.T) {
	pieces := strings.Split(ticks("*,**,_,__,~~,´,´´,\n´´´\n,[,],](,),![,<,>,&,&#64;,\\,|,\n|-|-|\n,\n,\n\n, ,    ,\t,- ,1. ,# ,> ,\",@,here,everyone,<!channel>,<@&1>,https://x.io/,é,\u0301"), ",")
	for seed := range uint64(3000) {
		w := writer{Rand: rand.New(rand.NewPCG(seed, 2))}
		var markdown strings.Builder
		for range w.IntN(30) {
			markdown.WriteString(pieces[w.IntN(len(pieces))])
			if w.IntN(4) == 0 {
				markdown.WriteString(w.word())
			}
		}
		checkChunks(t, markdown.String(), 5+w.IntN(60))
		for i, joined := range checkChunks(t, markdown.String(), 4000) {
			for _, word := range numberWord.FindAllString(markdown.String(), -1) {
				if !strings.Contains(joined, word) && !strings.Contains(markdown.String(), "```") { // it may name a language
					t.Fatalf("%s: %s is lost\n in %q\nout %q", dialects[i].name, word, markdown.String(), joined)
				}
			}
		}
	}
}

func TestDamagedDocuments(t *testing.T) {
	for seed := range uint64(300) {
		w := writer{Rand: rand.New(rand.NewPCG(seed, 3))}
		markdown := []byte(w.document())
		for range 1 + w.IntN(20) {
			markdown[w.IntN(len(markdown))] = byte(w.IntN(256))
		}
		checkChunks(t, string(markdown), 5+w.IntN(100))
	}
}

// maxFuzzed keeps inputs short, because shrinking one takes quadratic time and is not counted as runs.
const maxFuzzed = 128

func FuzzRender(f *testing.F) {
	f.Add("# a\n> - [x] **b** `c`\n\n```go\nd\n```", uint8(20))
	f.Add("a|b\n-|-\n&lt;|é", uint8(40))
	f.Add("@**here** [@every*one*](https://x.io/><!here>) `<@&1>`", uint8(9))
	for _, markdown := range large(64) {
		f.Add(markdown[:min(len(markdown), maxFuzzed)], uint8(30))
	}
	// What is built on first use would count as coverage that no later run can repeat,
	// and the fuzzer would spend its time on shrinking that input.
	for _, d := range dialects {
		markup.Render(d.Dialect, "**a** &amp; `b` @c", 20)
	}
	f.Fuzz(func(t *testing.T, markdown string, limit uint8) {
		if len(markdown) <= maxFuzzed {
			checkChunks(t, markdown, 5+int(limit))
		}
	})
}

// large returns inputs of about size bytes: ordinary ones, and what Markdown parsers are slow at.
func large(size int) map[string]string {
	fill := func(unit string) string { return strings.Repeat(unit, size/len(unit)) }
	paragraphs := func(unit string) string { return fill(strings.Repeat(unit, 1000) + "\n\n") }
	return map[string]string{
		"answer":          fill("## Title\n\nSome **bold** text, `code` and a [link](https://x.io).\n\n- one\n- two\n\n```go\nx := 1\n```\n\n"),
		"line":            fill("some words & more "),
		"word":            fill("x"),
		"lines":           fill("a\n") + "&",
		"code":            "```\n" + fill("x < y\n"),
		"grapheme":        "e" + fill("\u0301"),
		"spaces":          "a" + fill(" ") + "b",
		"quotes":          fill(">") + "a",
		"lists":           fill("- ") + "a",
		"list and gaps":   strings.Repeat("- ", 10) + "a" + fill("\n"),
		"brackets":        fill("["),
		"open links":      fill("[a]("),
		"open targets":    fill("[a](<"),
		"open titles":     "[a](b \"" + fill("[a](b (\n"),
		"images":          fill("![") + "a" + strings.Repeat("](https://x.io)", 1000),
		"stars":           fill("*"),
		"delimiters":      fill("*a_ "),
		"backticks":       fill("`a``b\\"),
		"angles":          fill("<a"),
		"addresses":       fill("://*"),
		"entities":        fill("&a"),
		"table":           "a|b\n-|-\n" + fill("`\\|`|2\n"),
		"wide table":      strings.Repeat("a|", size/8) + "\n" + strings.Repeat("-|", size/8) + "\n" + strings.Repeat("a\n", size/4),
		"many links":      paragraphs("[a]("),
		"many brackets":   paragraphs("[a]"),
		"many emphases":   paragraphs("*a_ "),
		"styled line":     fill("**a** `b` *c* "),
		"styled lines":    fill("**a** `b`\n"),
		"pairs and links": strings.Repeat("*a _b ", 100) + fill("**a** ") + strings.Repeat("[*a*](b) ", 500),
		"checkboxes":      "- " + fill("[x] "),
		"trailing marks":  fill("://~~~~~~~~"),
	}
}

func TestLargeInputs(t *testing.T) {
	for name, markdown := range large(16 << 10) {
		for _, joined := range checkChunks(t, markdown, 2000) {
			if joined == "" || len(joined) > 8*len(markdown) {
				t.Errorf("%s: %d bytes became %d", name, len(markdown), len(joined))
			}
		}
	}
}

func TestBlankLinesInADeepListTakeLittleMemory(t *testing.T) {
	for quote, most := range map[string]int{"": 1_000_000, ">": 200_000} {
		for _, lines := range []int{10_000, most} {
			markdown := quote + strings.Repeat("- ", 10) + "first" + strings.Repeat("\n"+quote, lines) + "\n\nlast"
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got := strings.Join(markup.Render(markup.Slack, markdown, 3500), "")
			runtime.ReadMemStats(&after)
			if used := after.TotalAlloc - before.TotalAlloc; used > 64<<20 || !strings.Contains(got, "first") || !strings.HasSuffix(got, "last") {
				t.Errorf("%d lines of %q: %d MiB for %.60q", lines, quote, used>>20, got)
			}
		}
	}
}

func TestALongParagraphKeepsItsStyles(t *testing.T) {
	got := markup.Render(markup.Slack, strings.Repeat("**a** `b` ", 5000), 0)
	if want := strings.TrimSpace(strings.Repeat("*a* `b` ", 5000)); len(got) != 1 || got[0] != want {
		t.Error("some marks were left as text")
	}
}

func BenchmarkMegabyte(b *testing.B) {
	for name, markdown := range large(1 << 20) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(markdown)))
			for b.Loop() {
				markup.Render(markup.Slack, markdown, 3500)
			}
		})
	}
}

func BenchmarkShort(b *testing.B) {
	for name, markdown := range map[string]string{
		"plain":  "Sure, I moved the meeting to 3 pm tomorrow and told the others. Anything else?",
		"styled": "Sure, I moved the **meeting** to 3 pm:\n\n- told the others\n- booked `room 4`",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				markup.Render(markup.Slack, markdown, 3500)
			}
		})
	}
}
