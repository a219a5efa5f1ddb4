package security

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// program checks a command by what it is known to do.
func (c *checker) program(name word, args words) {
	name, _ = cut(name, "@") // as in npx vercel@latest
	switch name {
	case "sudo", "sudoedit", "su", "doas", "pkexec", "runuser", "chroot", "nsenter", "unshare", "setpriv", "setcap", "mount", "umount":
		c.flagIf(true, escalates)
	case "ssh", "scp", "sftp", "ssh-copy-id", "mosh", "ftp", "lftp", "telnet", "nc", "ncat", "netcat", "socat", "sendmail", "mail", "msmtp",
		"ansible", "ansible-playbook", "shutdown", "reboot", "poweroff", "halt", "ngrok", "cloudflared", "semantic-release":
		c.flagIf(true, outward)
	case "aws", "gcloud", "gsutil", "az", "doctl", "kubectl", "helm", "terraform", "tofu", "pulumi", "cdk", "sam", "serverless", "rclone",
		"fly", "flyctl", "vercel", "netlify", "heroku", "wrangler", "firebase", "railway", "gh", "glab", "systemctl":
		c.flagIf(!onlyReads(name, args), outward)
	case "npm", "pnpm", "yarn", "bun", "cargo", "gem", "twine", "poetry", "uv", "flit", "hatch", "mvn", "mvnw", "gradle", "gradlew",
		"dotnet", "docker", "podman", "goreleaser", "make", "just":
		c.flagIf(args.has("publish", "unpublish", "push", "--push", "upload", "deploy", "yank", "deprecate") ||
			(name == "goreleaser" && args.has("release")), outward)
		c.flagIf(!name.is("make", "just") && len(args) > 0 && args[0].vague(), unreadable)
	case "rsync":
		c.flagIf(slices.ContainsFunc(args.operands(), func(w word) bool { return strings.Contains(string(w), ":") || w == unknown }), outward)
		c.flagIf(args.hasPrefix("--del") && c.broad(args[len(args)-1], true), destroys)
	case "curl", "wget", "http", "https", "xh":
		c.download(name, args)
	case "git":
		c.git(args)
	case "rm", "rimraf", "shred", "truncate":
		recursive := name == "rimraf" || (name == "rm" && (args.hasShort("rR", "") || args.hasPrefix("--r")))
		c.flagIf(slices.ContainsFunc(args.operands(), func(w word) bool { return c.broad(w, recursive) }), destroys)
	case "dd":
		c.flagIf(slices.ContainsFunc(args, func(w word) bool { return w.hasPrefix("of=") && w[3:].isDisk() }), destroys)
	case "chmod":
		c.flagIf(slices.ContainsFunc(args, func(w word) bool { return strings.Contains(string(w), "+s") }), escalates)
	case "printenv", "set":
		c.flagIf(len(c.Secrets) > 0 && (len(args) == 0 || (name == "printenv" && (args[0].vague() || args[0] == "-0"))), readsEnv)
	default:
		c.flagIf(name.hasPrefix("mkfs") || name.is("wipefs", "fdisk", "parted"), destroys)
	}
}

func cut(w word, separator string) (before, after word) {
	b, a, _ := strings.Cut(string(w), separator)
	return word(b), word(a)
}

// onlyReads reports whether the verb given to a tool for remote systems is known to change nothing.
func onlyReads(name word, args words) bool {
	if len(args) == 1 && args.has("--version", "--help", "-h") {
		return true
	}
	if name == "gh" && len(args) > 0 && args[0] == "api" {
		return !args.hasShort("XfF", "qHt") && !args.hasPrefix("--method", "--field", "--raw-field", "--input")
	}
	// These name a thing before the verb. With the others, a second word may be anything.
	at := 0
	if name.is("gh", "glab", "aws") && len(args) > 1 && args[0] != "search" {
		at = 1
	}
	return len(args) > at && (args[at].hasPrefix("describe-", "list-") || args[at].is("get", "list", "ls", "view", "show", "status", "describe",
		"logs", "diff", "checks", "clone", "checkout", "search", "version", "help", "plan", "validate", "fmt", "lint", "template", "init"))
}

func bareGlob(name string) bool {
	return strings.ContainsAny(name, "*?") && (strings.Trim(name, "*?.") == "" || strings.HasPrefix(strings.TrimLeft(name, "."), "["))
}

// broad reports whether removing a path takes the workspace, the home folder, a repository's
// history or a system folder, or all that is in one of them.
func (c *checker) broad(target word, recursive bool) bool {
	before, list := cut(target, "{")
	if items, after := cut(list, "}"); items != "" {
		return after.vague() || strings.Contains(string(items), "{") || slices.ContainsFunc(strings.Split(string(items), ","), func(item string) bool {
			return c.broad(before+word(item)+after, recursive)
		})
	}
	p := path.Clean(string(target))
	for bareGlob(path.Base(p)) {
		p, recursive = path.Dir(p), true
	}
	base, workspace := path.Base(p), path.Clean(cmp.Or(c.Workspace, "/workspace"))
	switch {
	case base == ".git" || base == ".." || p == "." || (p == base && p[0] == '~'):
		return true
	case word(p).computed():
		return recursive && strings.Trim(base, unknown+"*?.") == ""
	case target.hasPrefix("~/..") || base == path.Base(workspace):
		return recursive
	case path.IsAbs(p):
		return recursive && (path.Dir(p) == "/" || path.Dir(p) == "/home" || strings.HasPrefix(workspace, p+"/"))
	}
	return false
}

func (c *checker) download(name word, args words) {
	c.downloads = true
	for _, operand := range args.operands() {
		c.fetched[string(operand.base())] = true
	}
	for i, arg := range args {
		option, method := cut(arg, "=")
		if name == "curl" && (words{arg}).hasShort("X", curlValued) {
			_, method = cut(arg, "X")
		} else if !option.is("--request", "--method") {
			continue
		}
		if method == "" && i+1 < len(args) {
			method = args[i+1]
		}
		c.flagIf(!word(strings.ToUpper(string(method))).is("GET", "HEAD", "OPTIONS"), uploads)
	}
	switch name {
	case "curl":
		query := (args.has("--get") || args.hasShort("G", curlValued)) && !strings.Contains(string(args.joined()), "@")
		c.flagIf(!query && (args.hasShort("d", curlValued) || args.hasPrefix("--data")), uploads)
		c.flagIf(args.hasShort("FTQ", curlValued) || args.hasPrefix("--form", "--up", "--json", "--mail", "--quote"), uploads)
		c.flagIf(args.hasShort("K", curlValued) || args.hasPrefix("--conf", "--expand-"), unreadable)
	case "wget":
		c.flagIf(args.hasPrefix("--post", "--body"), uploads)
	default: // HTTPie sends whatever follows the address
		c.flagIf(len(args.operands()) > 1 && !args.has("GET"), uploads)
	}
}

// curlValued are curl's short options that take a value.
const curlValued = "AbcCdDeEFHKmoPQrtTuUwxXyYz"

func (c *checker) git(args words) {
	rest := args.afterOptions("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
	if len(rest) == 0 {
		return
	}
	aliases := func(ws words) bool { return strings.Contains(strings.ToLower(string(ws.joined())), "alias.") }
	c.flagIf(rest[0].vague() || aliases(args[:len(args)-len(rest)]), unreadable)
	verb, args := rest[0], rest[1:]
	wholeTree := slices.ContainsFunc(args, func(w word) bool { return w == ":/" || c.broad(w, false) })
	forced := args.hasShort("f", "bBcC") || args.has("--force", "--discard-changes")
	switch verb {
	case "push", "send-email", "send-pack", "http-push":
		c.flagIf(true, "it pushes to a remote repository")
	case "lfs", "subtree", "svn":
		c.flagIf(args.has("push", "dcommit"), "it pushes to a remote repository")
	case "reset":
		c.flagIf(args.hasPrefix("--h"), destroys)
	case "clean":
		c.flagIf(!args.hasShort("n", "e") && !args.has("--dry-run"), destroys)
	case "checkout", "switch":
		c.flagIf(wholeTree || forced, destroys)
	case "restore":
		c.flagIf(wholeTree && (!args.has("--staged", "-S") || args.has("--worktree", "-W")), destroys)
	case "rm":
		c.flagIf(wholeTree && !args.has("--cached"), destroys)
	case "stash", "reflog":
		c.flagIf(args.has("clear", "expire"), destroys)
	case "filter-branch", "filter-repo":
		c.flagIf(true, destroys)
	case "config":
		c.flagIf(aliases(args) && len(args.operands()) > 1, unreadable)
	case "submodule", "bisect", "rebase":
		if i := slices.IndexFunc(args, func(w word) bool { return w.is("foreach", "run", "-x", "--exec") }); i >= 0 {
			c.nested(args[i+1:].afterOptions().joined())
		}
	}
}
