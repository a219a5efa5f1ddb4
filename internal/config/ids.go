package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// IDs is a list of accounts, each as it was typed. The file may give a list, a single
// id, or ids with commas between them, which lets one variable hold several.
type IDs []string

func (ids *IDs) check(at place) error { //nolint:unparam // the decoder looks for this signature
	clean := make(IDs, 0, len(*ids))
	var lines []int
	for i, item := range *ids {
		line := at.index(i).line()
		for id := range strings.SplitSeq(item, ",") {
			if id = strings.TrimSpace(id); id != "" {
				clean, lines = append(clean, id), append(lines, line)
			}
		}
	}
	// Later checks count in the clean list, and should still blame the right line.
	if !slices.Equal(clean, *ids) {
		for i, line := range lines {
			at.origin.lines[at.index(i).path] = line
		}
	}
	*ids = clean
	return nil
}

// joinAccount undoes YAML's reading of "slack: U012AB3CD" as a section.
func joinAccount(node *yaml.Node) *yaml.Node {
	if node.Kind != yaml.MappingNode || len(node.Content) != 2 || node.Content[1].Kind != yaml.ScalarNode {
		return node
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Line: node.Line, Value: node.Content[0].Value + ":" + node.Content[1].Value}
}

var platforms = []string{"slack", "discord", "whatsapp", "terminal"}

// checkOwners also brings each owner into the form platform:id.
func checkOwners(owners IDs, at place) error {
	for i, owner := range owners {
		platform, id, _ := strings.Cut(owner, ":")
		platform, id = strings.ToLower(strings.TrimSpace(platform)), strings.TrimSpace(id)
		if id == "" {
			return at.index(i).errorf("expected platform:id, such as slack:U012AB3CD")
		}
		if !slices.Contains(platforms, platform) {
			return at.index(i).errorf("unknown platform; %s", Suggest(platform, platforms))
		}
		if platform == "slack" {
			if err := checkSlackID(id); err != nil {
				return at.index(i).errorf("%w", err)
			}
		}
		if platform == "discord" {
			var err error
			if id, err = discordID(id, "User"); err != nil {
				return at.index(i).errorf("%w", err)
			}
		}
		if platform == "whatsapp" {
			var err error
			if id, err = WhatsAppID(id); err != nil {
				return at.index(i).errorf("%w", err)
			}
		}
		owners[i] = platform + ":" + id
	}
	return nil
}
