package markup_test

import (
	"slices"
	"strings"
	"testing"

	"paws/bridges/markup"
)

func TestDialects(t *testing.T) {
	// An empty want means the same as the one before it, starting from the input. ´ stands for a backtick.
	for _, c := range []struct{ in, slack, whatsApp, discord string }{
		{in: "Hello there.\n\nIt is 5 o'clock."},
		{"**b** *i* ~~s~~ ´a*b*´", "*b* _i_ ~s~ ´a*b*´", "", "**b** *i* ~~s~~ ´a*b*´"},
		{"***both*** and **a *b* c**", "*_both_* and *a _b_ c*", "", "***both*** and **a *b* c**"},
		{"**one\ntwo**", "*one*\n*two*", "", "**one**\n**two**"},
		{"这是**粗体**文字", "这是粗体文字", "", "这是**粗体**文字"},
		{"# A **b**\ntext\n#### C", "*A b*\n\ntext\n\n*C*", "", "# A **b**\n\ntext\n\n**C**"},
		{"[a b](https://x.io/?a=1&b=2)", "<https://x.io/?a=1&amp;b=2|a b>", "a b (https://x.io/?a=1&b=2)", "[a b](https://x.io/?a=1&b=2)"},
		{"![cat](https://x.io/a_(b)|c)", "<https://x.io/a_(b)%7Cc|cat>", "cat (https://x.io/a_(b)|c)", "[cat](https://x.io/a_%28b%29|c)"},
		{"[https://x.io](https://x.io) <https://y.io>", "https://x.io https://y.io", "", ""},
		{"[the file](src/a.go)", "the file (src/a.go)", "", ""},
		{"see [a][1]\n\n[1]: https://x.io", "", "", ""},
		{"handlers[0](event)", "", "", `handlers[0]\(event)`},
		{"- a\n  - b\n- c", "• a\n    • b\n• c", "", "- a\n  - b\n- c"},
		{"1. a\n1. b\n\nx\n\n3. c\n2. d", "1. a\n2. b\n\nx\n\n3. c\n2. d", "", ""},
		{"- [x] a\n- [ ] b", "☑ a\n☐ b", "", "- ☑ a\n- ☐ b"},
		{"> a\n> > b", "> a\n\n> b", "", ""},
		{"´´´go\nif a<b && *p {\n\n\t_x_\n´´´", "´´´\nif a&lt;b &amp;&amp; *p {\n\n\t_x_\n´´´", "´´´\nif a<b && *p {\n\n\t_x_\n´´´", "´´´go\nif a<b && *p {\n\n\t_x_\n´´´"},
		{"1. run\n   ´´´\n   ls\n   ´´´\n2. done", "1. run\n´´´\nls\n´´´\n2. done", "", ""},
		{"´´´´\n´´´\n´´´´", "´´´\n´\u200b´\u200b´\n´´´", "", ""},
		{"´´a´b´´", "´´´a´b´´´", "", "´´a´b´´"},
		{"<div>\nVec<T> <std::x>\n</div>", "&lt;div&gt;\nVec&lt;T&gt; &lt;std::x&gt;\n&lt;/div&gt;", "<div>\nVec<T> <std::x>\n</div>", ""},
		{"2*3*4 x**2+y**2 a/*.go b/*.go", "", "", `2\*3\*4 x\*\*2+y\*\*2 a/\*.go b/\*.go`},
		{"snake_case_name 1~5 6~9 https://x.io/_a_/b__c__d", "", "", ""},
		{"__init__.py", "", "", `\_\_init\_\_.py`},
		{"**https://x.io/a_b**", "*https://x.io/a_b*", "", "**https://x.io/a_b**"},
		{`\# a &copy; \&lt; &nope;`, "# a © &amp;lt; &amp;nope;", "# a © &lt; &nope;", `\# a © &lt; &nope;`},
		{"a\r\nb\r\n\r\n---", "a\nb\n\n────────", "", ""},
		{in: "#"},
		{"|a|n|\n|-|-:|\n|猫|10|\n|´x\\|y´|2|", "´´´\na     n\n---  --\n猫   10\nx|y   2\n´´´", "", ""},
		{"|a|b|\n|-|-|\n|1|https://x.io|\n|2|y|", "*a:* 1\n*b:* https://x.io\n\n*a:* 2\n*b:* y", "", "**a:** 1\n**b:** https://x.io\n\n**a:** 2\n**b:** y"},
		{in: "a|b\n-|-\n1|2|kept"},
		{"<!channel> @here", "&lt;!channel&gt; @\u200bhere", "<!channel> @here", "<!channel> @\u200bhere"},
		{"[x](!everyone) ´@everyone´", "x (!everyone) ´@everyone´", "", "x (!everyone) ´@\u200beveryone´"},
		{"https://x.io/@here", "https://x.io/%40here", "https://x.io/@here", "https://x.io/%40here"},
	} {
		want := c.in
		for i, next := range []string{c.slack, c.whatsApp, c.discord} {
			if next != "" {
				want = next
			}
			got := markup.Render(dialects[i].Dialect, ticks(c.in), 1000)
			if !slices.Equal(got, []string{ticks(want)}) {
				t.Errorf("%s: %q\n got %q\nwant %q", dialects[i].name, c.in, got, ticks(want))
			}
		}
	}
}

var dialects = []struct {
	name string
	markup.Dialect
}{{"Slack", markup.Slack}, {"WhatsApp", markup.WhatsApp}, {"Discord", markup.Discord}}

func ticks(text string) string { return strings.ReplaceAll(text, "´", "`") }

func TestSplitting(t *testing.T) {
	const family = "👨‍👩‍👧"
	for _, c := range []struct {
		dialect markup.Dialect
		in      string
		limit   int
		want    []string
	}{
		{markup.Slack, " \n\t\u00a0", 10, nil},
		{markup.Slack, "one\n\ntwo two\nthree", 14, []string{"one", "two two\nthree"}},
		{markup.Slack, "one one\ntwo two two", 14, []string{"one one", "two two two"}},
		{markup.Slack, "one two three four", 7, []string{"one two", "three", "four"}},
		{markup.Slack, "&&&", 12, []string{"&amp;&amp;", "&amp;"}},
		{markup.Slack, "**one two three**", 10, []string{"*one two*", "*three*"}},
		{markup.Slack, "intro\n\n# Title\n\nbody text", 20, []string{"intro", "*Title*\n\nbody text"}},
		{markup.Slack, "some words come first [a b c](https://x.io)", 36, []string{"some words come first", "<https://x.io|a b c>"}},
		{markup.Slack, "run it as `go test` now", 16, []string{"run it as", "`go test` now"}},
		{markup.Discord, "```go\naaa\n  b\nccc\n```", 17, []string{"```go\naaa\n  b\n```", "```go\nccc\n```"}},
		{markup.Discord, "> one two three", 10, []string{"> one two", "> three"}},
		{markup.WhatsApp, family + family + family, 12, []string{family + family, family}},
		{markup.WhatsApp, "🇫🇷🇩🇪🇮🇹", 5, []string{"🇫🇷🇩🇪", "🇮🇹"}},
		{markup.WhatsApp, "**no limit**", 0, []string{"*no limit*"}},
	} {
		if got := markup.Render(c.dialect, c.in, c.limit); !slices.Equal(got, c.want) {
			t.Errorf("%q in %d\n got %q\nwant %q", c.in, c.limit, got, c.want)
		}
	}
}
