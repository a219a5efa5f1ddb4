package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"paws/agentcore"
	"paws/coordinator/chats"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/llm"
)

func describe(p llm.Profile) string {
	return fmt.Sprintf("`%s` (%s)", p.Name, cmp.Or(p.Model, p.Provider))
}

// choose gives a room another profile from its next model call on. It returns "" if there is none of that name.
func (c *Coordinator) choose(tx *database.Tx, room, name string) (confirmation string, err error) {
	found := slices.DeleteFunc(c.Models.forChat(), func(p llm.Profile) bool { return !strings.EqualFold(p.Name, name) })
	if len(found) == 0 && name != "" { // a model's name will do, if one profile alone has it
		if found = slices.DeleteFunc(c.Models.forChat(), func(p llm.Profile) bool { return !strings.EqualFold(p.Model, name) }); len(found) > 1 {
			found = nil
		}
	}
	if len(found) == 0 {
		return "", nil
	}
	return "This chat now uses " + describe(found[0]) + ".", chats.Set(tx, room, chats.Profile, found[0].Name)
}

func (c *Coordinator) profileList() (list string) {
	for _, p := range c.Models.forChat() {
		list += "\n- " + describe(p)
	}
	return list
}

// model is /model.
func (c *Coordinator) model(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	room, owner, text := r.Message.Chat.Room(), r.Person.Role == people.Owner, ""
	if r.Args != "" {
		if !owner {
			return commands.Say("Only an owner can change the model.")
		}
		if confirmation, err := c.choose(tx, room, strings.Trim(r.Args, "`\"“”.!")); confirmation != "" {
			return commands.Reply{Text: confirmation}, err
		}
		text = "There is no such profile. "
	}
	settings, err := chats.ReadSettings(tx, room)
	text += "This chat uses " + describe(c.Models.chosen(room, settings)) + "."
	if owner && len(c.Models.forChat()) > 1 {
		text += " `/model NAME` chooses one of:\n" + c.profileList()
	}
	return commands.Reply{Text: text}, err
}

const switchTool = "switch_llm"

// SwitchModel returns the tool by which the agent changes its chat's profile. It is for owners.
func (c *Coordinator) SwitchModel() agentcore.Tool {
	type arguments struct {
		Profile string `json:"profile"`
	}
	tool := agentcore.NewTool(switchTool, "Switch this chat to another model. It applies from the next step on. The profiles:"+c.profileList(),
		agentcore.Repeatable, func(ctx context.Context, env agentcore.Env, args arguments) (out agentcore.Output, err error) {
			err = c.DB.Write(ctx, func(tx *database.Tx) (err error) {
				out.Text, err = c.choose(tx, env.Chat, args.Profile)
				return err
			})
			if err == nil && out.Text == "" {
				err = fmt.Errorf("there is no such profile; choose one of:%s", c.profileList())
			}
			return out, err
		})
	tool.OnDemand = true
	return tool
}
