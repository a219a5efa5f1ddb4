package markup

import (
	"strings"
	"unicode/utf8"
)

// Dialect describes a platform's markup. Use Slack, Discord or WhatsApp.
type Dialect struct {
	countsBytes bool
	marks       [3]string // bold, italic, strikethrough
	intraword   bool      // marks work inside a word
	wideCode    string    // surrounds inline code that holds a backtick
	languages   bool      // a fence may name its language
	headings    int       // how many levels it has; deeper ones become bold
	bullet      string
	indent      string // of one list level
	tableWidth  int    // the columns of code that fit a screen
	// link is nil where a link cannot have a label.
	link func(label, target string) string
	// entities says that &, < and > are written as entities, in code too.
	entities bool
	// backslashes says that a backslash keeps a mark literal.
	backslashes bool
	// pings are the words that call on many people when they follow an @.
	pings []string
}

// The dialects.
var (
	// Slack is mrkdwn. Its limit counts bytes after escaping.
	Slack = Dialect{
		countsBytes: true, marks: [3]string{"*", "_", "~"}, wideCode: fence,
		bullet: "• ", indent: "    ", tableWidth: 72, link: slackLink, entities: true,
		pings: []string{"channel", "everyone", "group", "here"},
	}
	// Discord is Discord's Markdown. Its limit counts runes.
	Discord = Dialect{
		marks: [3]string{"**", "*", "~~"}, intraword: true, wideCode: "``", languages: true, headings: 3,
		bullet: "- ", indent: "  ", tableWidth: 56, link: discordLink, backslashes: true,
		pings: []string{"everyone", "here", "&"},
	}
	// WhatsApp is WhatsApp's formatting. Its limit counts runes. Its mentions
	// travel beside the text, so text alone pings nobody.
	WhatsApp = Dialect{
		marks: [3]string{"*", "_", "~"}, wideCode: fence,
		bullet: "• ", indent: "    ", tableWidth: 30,
	}
)

const (
	fence     = "```"
	zeroWidth = "\u200b"
	digits    = "0123456789"
)

func (d *Dialect) size(text string) int {
	if d.countsBytes {
		return len(text)
	}
	return utf8.RuneCountInString(text)
}

func slackLink(label, target string) string {
	return "<" + escapeEntities(percentEncode(target, "|<> `")) + "|" + label + ">"
}

func discordLink(label, target string) string {
	// Discord refuses a label that looks like an address, and has no escape for a bracket.
	if strings.Contains(label, "://") || strings.ContainsAny(label, "[]") {
		return ""
	}
	return "[" + label + "](" + percentEncode(target, "()<> `") + ")"
}
