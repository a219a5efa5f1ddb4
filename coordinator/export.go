package coordinator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"paws/agentcore"
	"paws/coordinator/chats"
	"paws/coordinator/commands"
)

// maxExport is below every platform's limit for a file.
const maxExport = 8 << 20

var errExportFull = errors.New("the export is full")

// export is /export: the conversation as a text file, in which no message can pose as another.
func (c *Coordinator) export(_ context.Context, r commands.Request) (commands.Reply, error) {
	var file bytes.Buffer
	err := chats.Events(c.DB, r.Conversation, 1, func(e agentcore.Event) error {
		if from, text := chats.Describe(e.Body); text != "" && text != string(agentcore.Answered) {
			fmt.Fprintf(&file, "%s, %s:\n    %s\n\n", e.Time.In(r.Person.Timezone).Format(time.DateTime), from, strings.ReplaceAll(text, "\n", "\n    "))
		}
		if file.Len() > maxExport {
			return errExportFull
		}
		return nil
	})
	reply := commands.Reply{Attachment: file.Bytes(), Name: fmt.Sprintf("conversation-%d.txt", r.Conversation)}
	switch {
	case errors.Is(err, errExportFull):
		reply.Text, err = fmt.Sprintf("This is the first 8 MiB. `paws conversations export %d` gives all of it.", r.Conversation), nil
	case file.Len() == 0:
		reply.Text = "This conversation is still empty."
	}
	return reply, err
}
