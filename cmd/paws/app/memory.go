package app

import (
	"paws/agentcore"
	"paws/coordinator"
	"paws/coordinator/memory"
	"paws/coordinator/people"
	"paws/internal/database"
)

func (a *App) addMemory() error {
	a.offer(atLeast(people.Member), func() []agentcore.Tool { return []agentcore.Tool{memory.Tool(a.db, a.secrets)} })
	a.coordinator.Commands.Add(memory.Command(a.db))
	a.coordinator.People.OnMerge(memory.Merge)
	a.coordinator.AddRecall(func(r database.Reader, o coordinator.Origin, s *agentcore.State) (string, error) {
		return memory.Recall(r, o.Person.ID, o.Message, s)
	})
	folders := a.cfg.Folders()
	a.instructions = append(a.instructions, func(o coordinator.Origin) string {
		room := o.Message.Chat.Room()
		text, err := memory.Instructions(folders, a.cfg.Chats[room].Instructions, o.Workspace)
		if err != nil {
			a.log.Warn("cannot use all instructions", "chat", room, "error", err)
		}
		return a.secrets.Mask(text)
	})
	return nil
}
