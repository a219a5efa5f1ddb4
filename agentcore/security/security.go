// Package security reads a shell command, without running any of it, and says whether
// a person should approve it first. It sees through quoting, substitutions and commands
// that run other commands, and what it cannot read it calls risky.
//
// It catches mistakes and plain abuse; it is no boundary. It does not look inside
// scripts, build files or programs in other languages. The sandbox confines those.
package security

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"paws/agentcore"
)

// Beyond these limits a command counts as unreadable.
const (
	maxCommand  = 64 << 10 // bytes
	maxBrackets = 200      // open at once
	maxWrappers = 16       // commands inside commands
)

// Why a command is risky.
const (
	destroys   = "it deletes or discards files broadly"
	outward    = "it acts outside the sandbox"
	uploads    = "it sends data to a server"
	runsFetch  = "it runs downloaded code"
	escalates  = "it asks for more privileges"
	unreadable = "what it would run cannot be read in advance"
	readsEnv   = "it can read a secret"
)

// Scope is where a command would run.
type Scope struct {
	Workspace string
	Secrets   []string // the names of the variables that hold secrets
}

// Check assesses a command in Bash's language.
func Check(command string, scope Scope) agentcore.Assessment {
	c := &checker{Scope: scope, fetched: map[string]bool{}}
	c.script(command)
	if c.downloads && c.interprets {
		c.reason = runsFetch
	}
	if c.reason == "" {
		return agentcore.Assessment{Risk: agentcore.RiskLow, Action: command}
	}
	return agentcore.Assessment{Risk: agentcore.RiskHigh, Reason: c.reason, Action: command}
}

// Shell returns the tool with its `command` argument assessed by Check. The action that is
// shown is the command, then any other arguments. If secrets is set, it names a chat's secrets.
func Shell(tool agentcore.Tool, secrets func(agentcore.Env) []string) agentcore.Tool {
	tool.Assess = func(env agentcore.Env, arguments json.RawMessage) (agentcore.Assessment, error) {
		var fields map[string]json.RawMessage
		var command string
		if json.Unmarshal(arguments, &fields) != nil || (fields["command"] != nil && json.Unmarshal(fields["command"], &command) != nil) {
			return agentcore.Assessment{}, fmt.Errorf("%w for %s: they must be one JSON object, with command a string", agentcore.ErrArguments, tool.Spec.Name)
		}
		scope := Scope{Workspace: env.Workspace}
		if secrets != nil {
			scope.Secrets = secrets(env)
		}
		found := Check(command, scope)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if key == "command" {
				continue
			}
			if strings.EqualFold(key, "command") { // a decoder might take this one
				return found, fmt.Errorf("%w for %s: write %q as \"command\"", agentcore.ErrArguments, tool.Spec.Name, key)
			}
			found.Action += fmt.Sprintf("\n# %q: %s", key, strings.ReplaceAll(string(fields[key]), "\n", " "))
		}
		return found, nil
	}
	return tool
}

type checker struct {
	Scope
	reason string // the first that was found
	depth  int
	input  *word // the here-document of the statement at hand

	downloads  bool
	fetched    map[string]bool // names that a download may be saved under
	interprets bool            // a program comes from a pipe or a substitution
}

func (c *checker) flagIf(risky bool, reason string) {
	if risky && c.reason == "" {
		c.reason = reason
	}
}

func (c *checker) script(text string) {
	if len(text) > maxCommand || nesting(text) > maxBrackets {
		c.flagIf(true, "it is too long or too deeply nested to check")
		return
	}
	c.names(text)
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	// A terminal edits its line on control characters, so the shell would see another text.
	if err != nil || strings.ContainsFunc(strings.TrimSpace(text), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		c.flagIf(true, unreadable)
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			c.statement(n)
		case *syntax.ParamExp:
			c.flagIf(n.Excl && n.Index == nil && len(c.Secrets) > 0, readsEnv)
		case *syntax.DeclClause:
			c.flagIf(len(c.Secrets) > 0 && !slices.ContainsFunc(n.Args, func(a *syntax.Assign) bool { return a.Name != nil }), readsEnv)
		}
		return true
	})
}

func nesting(text string) (most int) {
	depth := 0
	for _, r := range text {
		switch r {
		case '(', '{', '[':
			depth++
			most = max(most, depth)
		case ')', '}', ']':
			depth = max(0, depth-1)
		}
	}
	return most
}

// Names yields the words of a command that could name a variable. A shell is to be given
// no secret but those among them, as only those are asked about.
func Names(command string) iter.Seq[string] {
	return strings.FieldsFuncSeq(command, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// names flags a text that names a secret.
func (c *checker) names(text string) {
	if len(c.Secrets) == 0 {
		return
	}
	for name := range Names(text) {
		c.flagIf(slices.Contains(c.Secrets, name), "it uses the secret "+name)
	}
	c.flagIf(strings.Contains(text, "/proc/") && strings.Contains(text, "/environ"), readsEnv)
}

func (c *checker) statement(s *syntax.Stmt) {
	c.input = nil
	for _, r := range s.Redirs {
		target := read(r.Word)
		switch {
		case r.Hdoc != nil && r.N == nil:
			c.input = new(readDocument(r))
		case r.Op == syntax.WordHdoc && r.N == nil:
			c.input = &target
		default:
			if r.Op != syntax.RdrOut && r.Op != syntax.AppOut && r.Op != syntax.DplOut {
				c.input = nil
			}
			c.flagIf(target.hasPrefix("/dev/tcp/", "/dev/udp/"), outward)
			c.flagIf(target.isDisk(), destroys)
		}
	}
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok {
		return
	}
	args := make(words, len(call.Args))
	for i, arg := range call.Args {
		args[i] = read(arg)
		c.names(string(args[i]))
	}
	c.command(args)
	if len(args) > 0 && args[0].base().is("curl", "wget") {
		for _, r := range s.Redirs {
			c.fetched[path.Base(string(read(r.Word)))] = true
		}
	}
}
