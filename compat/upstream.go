package compat

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

const serverFolder = "openhands-agent-server/openhands/agent_server"

// Checkout is the folder of a git repository of the SDK. It is only read, and none of its code is run.
type Checkout string

func (c Checkout) git(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", append([]string{"-C", string(c)}, args...)...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s in %s: %w: %s", args[0], c, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(output), nil
}

// names runs a command that lists names, each ended by a NUL.
func (c Checkout) names(args ...string) ([]string, error) {
	output, err := c.git(args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}

func (c Checkout) resolve(revision string) (string, error) {
	hash, err := c.git("rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("find the commit %s: %w", revision, err)
	}
	return strings.TrimSpace(hash), nil
}

// routes reads the agent server's routes from its FastAPI decorators.
func (c Checkout) routes(commit string) (routes []string, err error) {
	files, err := c.names("ls-tree", "-r", "-z", "--name-only", commit, serverFolder)
	if err != nil {
		return nil, err
	}
	mounts, err := c.git("show", commit+":"+serverFolder+"/api.py")
	if err != nil {
		return nil, err
	}
	decorator := regexp.MustCompile(`(?m)^\s*@(\w+)\.(get|post|put|patch|delete|websocket)\(\s*("[^"]*"|\w+)`)
	for _, file := range slices.DeleteFunc(files, func(name string) bool { return !strings.HasSuffix(name, ".py") }) {
		source, err := c.git("show", commit+":"+file)
		if err != nil {
			return nil, err
		}
		for _, match := range decorator.FindAllStringSubmatch(source, -1) {
			router, method, path := match[1], strings.Replace(match[2], "websocket", "get", 1), match[3]
			if path[0] != '"' { // a constant
				path = find(`(?m)^`+path+`\b[^=\n]*= ("[^"]*")`, source)
			}
			path = find(`(?m)^`+router+` = APIRouter\([^)]*?prefix="([^"]*)"`, source) + strings.Trim(path, `"`)
			if router != "app" && find(`\b(app)\.include_router\(\s*`+router+`\b`, mounts) == "" {
				path = "/api" + path
			}
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	slices.Sort(routes)
	return slices.Compact(routes), nil
}

// find returns the pattern's first group, or "".
func find(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
