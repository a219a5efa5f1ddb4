// Package fileeditor is the tool with which the model reads and edits text files.
//
// It reaches nothing outside the conversation's workspace, and opens only regular files
// and folders. A write is atomic and keeps the file's mode and line endings. What a write
// replaces is saved first, so it can be undone, after a restart too; an undo never discards
// a change made by something else. Only an owner may write the agent's instructions.
package fileeditor

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"

	"paws/agentcore"
)

const (
	maxFileSize = 10 << 20
	maxOutput   = 16_000 // bytes of a file or listing in one answer
)

type arguments struct {
	Command    string  `json:"command" enum:"view,create,str_replace,insert,undo_edit,undo"`
	Path       string  `json:"path"`
	FileText   *string `json:"file_text,omitempty"`
	OldStr     string  `json:"old_str,omitempty"`
	NewStr     *string `json:"new_str,omitempty"`
	InsertLine *int    `json:"insert_line,omitempty"`
	ViewRange  []int   `json:"view_range,omitempty"`
}

const description = "View and edit workspace files. view: a folder, or a file (view_range [first,last]). " +
	"create: write file_text. str_replace: swap old_str (exact, unique) for new_str. " +
	"insert: add new_str after insert_line (0 = top)."

type editor struct {
	undoFolder string
	// locks keep the edits of one workspace apart, as conversations may share it.
	locks [32]sync.Mutex
}

// New returns the file_editor tool. It keeps undo history in undoFolder,
// which it makes when first needed, and which must lie outside every workspace.
func New(undoFolder string) agentcore.Tool {
	e := &editor{undoFolder: undoFolder}
	tool := agentcore.NewTool("file_editor", description, agentcore.Acts,
		func(ctx context.Context, env agentcore.Env, args arguments) (agentcore.Output, error) {
			text, err := e.run(ctx, env, args)
			if err != nil {
				return agentcore.Output{}, fmt.Errorf("%s %.200q: %w", args.Command, args.Path, cause(err))
			}
			return agentcore.Output{Text: text}, nil
		})
	tool.Lasting = changesInstructions
	return tool
}

// changesInstructions goes by any part of the path, since it may not look at the disk. Others are refused anyway.
func changesInstructions(env agentcore.Env, raw json.RawMessage) string {
	var args arguments
	if json.Unmarshal(raw, &args) == nil && env.Owner && args.Command != "view" && slices.ContainsFunc(strings.Split(args.Path, "/"), IsInstruction) {
		return "it may change my standing instructions"
	}
	return ""
}

func (e *editor) run(ctx context.Context, env agentcore.Env, args arguments) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	w, err := openWorkspace(env.Workspace)
	if err != nil {
		return "", err
	}
	defer w.close()
	name, err := w.resolve(args.Path)
	if err != nil {
		return "", err
	}
	if args.Command == "view" {
		return w.view(name, args.ViewRange)
	}
	if !env.Owner {
		if err := w.refuseInstructions(name); err != nil {
			return "", err
		}
	}
	lock := &e.locks[crc32.ChecksumIEEE([]byte(w.realPath))%uint32(len(e.locks))]
	lock.Lock()
	defer lock.Unlock()
	h, err := openHistory(e.undoFolder, w.realPath)
	if err != nil {
		return "", err
	}
	defer h.close()
	if args.Command == "undo_edit" || args.Command == "undo" {
		return undo(w, h, name)
	}
	return edit(w, h, name, args)
}
