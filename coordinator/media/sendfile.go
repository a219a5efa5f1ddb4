package media

import (
	"context"
	"path"

	"paws/agentcore"
	"paws/agentcore/tools/fileeditor"
)

// SendFile returns the tool that posts a workspace file. The file is copied at once,
// and is sent through the outbox once the call's result is committed.
func (s Spool) SendFile() agentcore.Tool {
	type arguments struct {
		Path    string `json:"path"`
		Caption string `json:"caption,omitempty"`
	}
	return agentcore.NewTool("send_file", "Post a file from the workspace to the chat.", agentcore.Repeatable,
		func(_ context.Context, env agentcore.Env, args arguments) (agentcore.Output, error) {
			source, err := fileeditor.Open(env.Workspace, args.Path)
			if err != nil {
				return agentcore.Output{}, err
			}
			defer source.Close()
			file, err := s.Copy(path.Base(args.Path), source)
			return agentcore.Output{Text: "Sent.", Say: args.Caption, File: (*agentcore.File)(file)}, err
		})
}
