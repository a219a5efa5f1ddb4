package paws_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// prose returns a page without its code blocks, where a # is no heading.
func prose(path string) (string, error) {
	text, err := os.ReadFile(path)
	return regexp.MustCompile("(?ms)^ *```.*?^ *```").ReplaceAllString(string(text), ""), err
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

// follow checks a link from one page to a file of the repository.
func follow(page, link string) error {
	name, anchor, _ := strings.Cut(link, "#")
	target := page
	if name != "" {
		target = filepath.Join(filepath.Dir(page), name)
	}
	if _, err := os.Stat(target); err != nil || anchor == "" {
		return err
	}
	text, err := prose(target)
	if err == nil && !slices.Contains(anchors(text), anchor) {
		return fmt.Errorf("%s has no such heading", target)
	}
	return err
}

func TestLinksResolve(t *testing.T) {
	top, _ := filepath.Glob("*.md")
	manual, _ := filepath.Glob("docs/*.md")
	links, followed := regexp.MustCompile(`\]\(([^)\s]+)\)`), 0
	for _, page := range slices.Concat(top, manual) {
		text, err := prose(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range links.FindAllStringSubmatch(text, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			followed++
			if err := follow(page, link[1]); err != nil {
				t.Errorf("%s links to %s: %v", page, link[1], err)
			}
		}
	}
	if followed == 0 {
		t.Error("found no links")
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	for _, link := range []string{"absent.md", "#absent", "slack.md#absent"} {
		if follow("docs/chat.md", link) == nil {
			t.Errorf("%s passes", link)
		}
	}
}
