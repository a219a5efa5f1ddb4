package terminal

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/tools/fileeditor"
)

const maxLinks = 40

// protectedPaths returns a workspace's instruction files in the form of sandbox.Cmd.Protect.
// Whatever runs for somebody who is not an owner needs them.
func protectedPaths(workspace string) ([]string, error) {
	paths, err := fileeditor.InstructionPaths(workspace)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Unlike the file editor, a command can replace a link, so those on the way to a target count too.
	var links []string
	for _, name := range paths {
		links = append(links, linksOnTheWay(root, name)...)
		if info, err := root.Lstat(name); err != nil || !info.IsDir() {
			continue
		}
		err := fs.WalkDir(root.FS(), name, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type()&fs.ModeSymlink != 0 {
				links = append(links, linksOnTheWay(root, name)...)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if i := slices.Index(paths, "skills"); i >= 0 {
		paths[i] += "/"
	}
	paths = append(paths, slices.DeleteFunc(links, fileeditor.IsInstruction)...)
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// Command returns the way to run a program for a turn's principal, with no limit on its time.
func Command(box *sandbox.Sandbox, env agentcore.Env, args ...string) (cmd sandbox.Cmd, err error) {
	cmd = sandbox.Cmd{
		Args: args, Workspace: env.Workspace, Network: true, Limits: sandbox.Limits{Time: sandbox.Unlimited},
		Env: []string{"TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_EDITOR=true", "EMAIL=paws@localhost"},
	}
	if env.Private { // in a group, one person's dot files would steer another's programs
		cmd.Env = append(cmd.Env, "HOME="+box.Inside(env.Workspace))
	}
	if !env.Owner {
		cmd.Protect, err = protectedPaths(env.Workspace)
	}
	return cmd, err
}

// linksOnTheWay lists the links that are followed in resolving a name, as far as it stays in the workspace.
func linksOnTheWay(root *os.Root, name string) (links []string) {
	for resolved := "."; name != "" && len(links) < maxLinks; {
		var part string
		part, name, _ = strings.Cut(name, "/")
		next := path.Join(resolved, part)
		target, err := root.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		links = append(links, next)
		if path.IsAbs(target) {
			tops := []string{sandbox.WorkspacePath, filepath.Clean(root.Name())}
			i := slices.IndexFunc(tops, func(top string) bool { return sandbox.Within(target, top) })
			if i < 0 {
				break
			}
			resolved, target = ".", target[len(tops[i]):]
		}
		name = target + "/" + name
	}
	return links
}
