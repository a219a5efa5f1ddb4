package config

import (
	"errors"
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

// AccountID reads an account or a role as people type it, and returns platform:id as paws
// stores it. It refuses a name, which would silently match nobody.
func AccountID(typed string) (string, error) { return qualified(typed, false) }

// ChatID is AccountID for a direct chat, a group or a channel.
func ChatID(typed string) (string, error) { return qualified(typed, true) }

func qualified(typed string, chat bool) (_ string, err error) {
	platform, id, _ := strings.Cut(typed, ":")
	platform, id = strings.ToLower(strings.TrimSpace(platform)), strings.TrimSpace(id)
	switch {
	case id == "" && chat:
		err = errors.New("expected platform:id, such as slack:C012AB3CD; /whoami in the chat shows it")
	case id == "":
		err = errors.New("expected platform:id, such as slack:U012AB3CD")
	case platform == "slack":
		id, err = slackID(id)
	case platform == "discord" && chat:
		id, err = discordID(id, "Channel")
	case platform == "discord":
		id, err = discordID(id, "User")
	case platform == "whatsapp":
		if !chat || !isWhatsAppGroup(id) {
			id, err = WhatsAppID(id)
		}
	case platform != "terminal":
		err = errors.New("unknown platform; " + Suggest(platform, []string{"slack", "discord", "whatsapp", "terminal"}))
	}
	return platform + ":" + id, err
}

// tidy replaces each id with what read makes of it.
func (ids *IDs) tidy(at place, read func(typed string) (string, error)) (err error) {
	for i, id := range *ids {
		if (*ids)[i], err = read(id); err != nil {
			return at.index(i).errorf("%w", err)
		}
	}
	return nil
}

// tidy replaces an id that may be left out with what read makes of it.
func (p place) tidy(id *string, read func(typed string) (string, error)) (err error) {
	if *id == "" {
		return nil
	}
	if *id, err = read(*id); err != nil {
		return p.errorf("%w", err)
	}
	return nil
}
