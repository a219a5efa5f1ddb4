package service

import (
	"encoding/xml"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"paws/deploy"
)

// Spec is what a service runs, and as whom. Its paths are absolute.
type Spec struct {
	Program string
	Account Account
	Env     []string // NAME=value
	DataDir string
	// Writable lists the folders that paws writes to, besides the account's home.
	Writable []string
}

// Render returns the text of a kind's file.
func Render(kind Kind, s Spec) (string, error) {
	for _, text := range slices.Concat([]string{s.Program, s.Account.Name, s.Account.Home}, s.Env, s.Writable) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return "", fmt.Errorf("%q has a control character or is not UTF-8, so a service file cannot hold it", text)
		}
	}
	switch kind {
	case AppArmor:
		return profile(s), nil
	case LaunchAgent, LaunchDaemon:
		return plist(kind, s), nil
	}
	if strings.ContainsAny(s.Program, `"'\`) {
		return "", fmt.Errorf("systemd runs no program with a quote or backslash in its path; move %s to /usr/local/bin", s.Program)
	}
	return unit(kind, s), nil
}

// word quotes text for a unit file.
func word(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(text) + `"`
}

func setting(key string, values ...string) (lines string) {
	for _, value := range values {
		lines += key + "=" + word(value) + "\n"
	}
	return lines
}

func unit(kind Kind, s Spec) string {
	program := word(":" + s.Program) // the colon keeps $ as it is
	changes := map[string]string{
		"Documentation=": "",
		"Environment=":   setting("Environment", s.Env...),
		"ExecStart=":     "ExecStart=" + program + " serve\n",
		"ExecReload=":    "ExecReload=" + program + " reload\n",
	}
	text := deploy.Unit
	if kind == SystemdUser {
		text = text[:strings.Index(text, "# The system's manager")] + text[strings.Index(text, "[Install]"):]
		changes["User="], changes["Wants="], changes["After="] = "", "", ""
		changes["WantedBy="] = "WantedBy=default.target\n"
		return replaceLines(text, changes)
	}
	writable := []string{"-" + s.Account.Home} // MCP servers keep their caches there; with the dash, a folder may be missing
	for _, folder := range s.Writable {
		writable = append(writable, "-"+folder)
	}
	changes["User="] = "User=" + strings.ReplaceAll(s.Account.Name, "%", "%%") + "\n"
	changes["StateDirectory="], changes["StateDirectoryMode="] = setting("ReadWritePaths", writable...), ""
	changes["ProtectHome="] = "ProtectHome=read-only\n"
	if s.Account.Home == "/root" { // ProtectHome names that very folder, and would win over ReadWritePaths
		changes["ProtectHome="] = "ReadOnlyPaths=-/home -/run/user\n"
	}
	if s.Account.UID == 0 {
		changes["User="] = "" // given even root as its user, systemd drops CAP_SETUID
		changes["# The sandbox's capabilities"] = "# Root needs these to run commands as nobody, and to watch and end them.\n"
		changes["CapabilityBoundingSet="] = "CapabilityBoundingSet=CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_KILL CAP_SETFCAP CAP_SETGID CAP_SETUID CAP_SYS_ADMIN CAP_SYS_PTRACE\n"
	}
	return replaceLines(text, changes)
}

func plist(kind Kind, s Spec) string {
	element := func(name, text string) string {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(text)) // a Builder does not fail
		return "<" + name + ">" + escaped.String() + "</" + name + ">"
	}
	var env strings.Builder
	for _, variable := range s.Env {
		name, value, _ := strings.Cut(variable, "=")
		env.WriteString("\t\t" + element("key", name) + element("string", value) + "\n")
	}
	changes := map[string]string{}
	set := func(key, value string) { changes["\t<key>"+key+"<"] = "\t" + element("key", key) + value + "\n" }
	set("ProgramArguments", "<array>"+element("string", s.Program)+"<string>serve</string></array>")
	set("EnvironmentVariables", "<dict>\n"+env.String()+"\t</dict>")
	set("StandardErrorPath", element("string", logFile(s.Account)))
	if kind == LaunchDaemon {
		set("Label", "<string>paws</string>\n\t<key>UserName</key>"+element("string", s.Account.Name))
	}
	return replaceLines(deploy.Plist, changes)
}

func logFile(a Account) string { return filepath.Join(a.Home, "Library", "Logs", "paws.log") }

func profile(s Spec) string {
	var path strings.Builder
	for _, b := range []byte(s.Program) {
		if strings.IndexByte(`\"*?[]{}^@,`, b) >= 0 {
			path.WriteByte('\\')
		}
		path.WriteByte(b)
	}
	return replaceLines(deploy.AppArmor, map[string]string{"profile ": `profile paws "` + path.String() + "\" flags=(unconfined) {\n"})
}

// replaceLines replaces each line that starts with a key. What it puts in is not read again.
func replaceLines(text string, changes map[string]string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		for start, replacement := range changes {
			if strings.HasPrefix(line, start) {
				line = replacement
				break
			}
		}
		out.WriteString(line)
	}
	return out.String()
}
