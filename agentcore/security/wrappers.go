package security

import (
	"slices"
	"strings"
)

// command checks a simple command, and those that it runs in turn.
func (c *checker) command(all words) {
	if len(all) == 0 {
		return
	}
	c.depth++
	defer func() { c.depth-- }()
	if all[0].vague() || c.depth > maxWrappers {
		c.flagIf(true, unreadable)
		return
	}
	name, args := all[0].base(), all[1:]
	c.flagIf(strings.Contains(string(all[0]), "/") && c.fetched[string(name)], runsFetch)
	switch name {
	case "eval", "alias", "parallel":
		c.flagIf(len(args) > 0, unreadable)
	case "command", "builtin", "exec", "nohup", "setsid", "time", "busybox", "nice", "ionice", "stdbuf", "unbuffer",
		"strace", "ltrace", "npx", "bunx", "uvx", "xvfb-run", "caffeinate":
		if name != "command" || !args[:min(1, len(args))].has("-v", "-V") {
			c.command(args.afterOptions(valuedOptions(name)...))
		}
	case "timeout", "flock", "taskset", "chrt": // one operand comes before the command
		if rest := args.afterOptions(valuedOptions(name)...); len(rest) > 2 && rest[1].is("-c", "--command") {
			c.nested(rest[2])
		} else if len(rest) > 0 {
			c.command(rest[1:])
		}
	case "env":
		c.env(args)
	case "xargs":
		c.xargs(args)
	case "find":
		c.find(args)
	case "watch":
		c.nested(args.afterOptions("-n", "--interval").joined())
	case "trap":
		c.nested(args.afterOptions().joined())
	case "script", "tmux", "screen", "at", "batch":
		c.flagIf(true, unreadable)
	case "sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh", "source", ".":
		c.shell(args)
	default:
		if len(args) > 1 && name.is("uv", "poetry", "pipenv", "pipx", "bundle", "npm", "pnpm", "yarn") && args[0].is("run", "exec", "dlx") {
			c.command(args[1:].afterOptions("--with", "--python", "-p", "--package"))
		}
		if word(strings.TrimRight(string(name), "0123456789.")).is("python", "node", "nodejs", "perl", "ruby", "php", "lua", "pwsh") {
			c.interpreter(args)
		}
		c.program(name, args)
	}
}

// valuedOptions lists a wrapper's options that are followed by a value.
func valuedOptions(name word) []string {
	switch name {
	case "exec":
		return []string{"-a"}
	case "time":
		return []string{"-f", "-o", "--format", "--output"}
	case "nice", "ionice":
		return []string{"-n", "-c", "--adjustment", "--class"}
	case "stdbuf":
		return []string{"-i", "-o", "-e"}
	case "strace", "ltrace":
		return []string{"-e", "-o", "-p", "-s"}
	case "npx", "bunx", "uvx":
		return []string{"-p", "--package", "--from", "--with"}
	case "timeout":
		return []string{"-s", "-k", "--signal", "--kill-after"}
	case "flock":
		return []string{"-w", "-E", "--timeout"}
	}
	return nil
}

// nested checks a text that a shell will run.
func (c *checker) nested(text word) {
	if text.computed() {
		c.interprets = true
		c.flagIf(true, unreadable)
		return
	}
	c.script(string(text))
}

func (c *checker) env(args words) {
	rest := args.afterOptions("-u", "-C", "--unset", "--chdir")
	options := args[:len(args)-len(rest)]
	c.flagIf(options.hasShort("S", "uC") || options.hasPrefix("--s"), unreadable)
	for len(rest) > 0 && strings.Contains(string(rest[0]), "=") {
		rest = rest[1:]
	}
	c.flagIf(len(rest) == 0 && len(c.Secrets) > 0, readsEnv)
	c.command(rest)
}

func (c *checker) xargs(args words) {
	rest := args.afterOptions("-I", "-n", "-P", "-L", "-d", "-a", "-E", "-s", "--max-args", "--max-procs", "--delimiter", "--arg-file")
	if len(rest) == 0 {
		return
	}
	slot := word("{}")
	for i, option := range args[:len(args)-len(rest)] {
		if _, value, ok := strings.Cut(string(option), "I"); ok && option.hasPrefix("-") {
			if slot = word(value); slot == "" {
				slot = args[i+1]
			}
		}
	}
	c.command(append(fill(rest, slot, unknown), unknown))
}

func fill(args words, slot, value word) words {
	filled := make(words, len(args))
	for i, arg := range args {
		filled[i] = word(strings.ReplaceAll(string(arg), string(slot), string(value)))
	}
	return filled
}

func (c *checker) find(args words) {
	for len(args) > 0 && args[0].is("-H", "-L", "-P") {
		args = args[1:]
	}
	roots := args
	if i := slices.IndexFunc(args, func(w word) bool { return w.hasPrefix("-") || w.is("(", "!") }); i >= 0 {
		roots = args[:i]
	}
	everything := len(roots) == 0 || slices.ContainsFunc(roots, func(w word) bool { return c.broad(w, true) })
	narrowed := false
	for i := len(roots); i < len(args); i++ {
		switch arg := args[i]; {
		case arg.is("-name", "-iname", "-path", "-regex") && i+1 < len(args):
			narrowed = narrowed || (!bareGlob(string(args[i+1])) && args[i+1] != ".git" && (i == 0 || !args[i-1].is("!", "-not")))
		case arg == "-empty":
			narrowed = true
		case arg.is("-o", "-or"):
			narrowed = false
		case arg == "-delete":
			c.flagIf(everything && !narrowed, destroys)
		case arg.is("-exec", "-execdir", "-ok", "-okdir"):
			start := i + 1
			for i < len(args) && !args[i].is(";", "+") {
				i++
			}
			found := word(".")
			if narrowed || !everything {
				found = unknown + "/found"
			}
			c.command(fill(args[start:i], "{}", found))
		}
	}
}

func (c *checker) shell(args words) {
	rest := args.afterOptions("-o", "+o", "-O", "--rcfile", "--init-file")
	options := args[:len(args)-len(rest)]
	switch {
	case options.has("--version", "--help") || (len(options) == 1 && options[0] == "-n"):
	case options.hasShort("c", "") && len(rest) > 0:
		c.nested(rest[0])
	case len(rest) > 0 && !options.hasShort("s", "") && !rest[0].base().computed() && !rest[0].hasPrefix("/dev/", "/proc/"):
		c.flagIf(c.fetched[string(rest[0].base())], runsFetch)
	case c.input != nil && len(rest) == 0:
		c.nested(*c.input)
	default:
		c.nested(unknown)
	}
}

// interpreter notes where a program in another language comes from.
func (c *checker) interpreter(args words) {
	rest := args.afterOptions("-W", "-X")
	options := args[:len(args)-len(rest)]
	switch {
	case options.has("--version", "-V", "--help"):
	case options.has("-m") && len(rest) > 0:
		c.program(rest[0], rest[1:])
	case len(rest) == 0 || options.has("-") || rest[0].hasPrefix("/dev/"):
		c.interprets = c.interprets || c.input == nil || *c.input == unknown
	default:
		c.interprets = c.interprets || rest[0] == unknown
		c.flagIf(c.fetched[string(rest[0].base())], runsFetch)
	}
}
