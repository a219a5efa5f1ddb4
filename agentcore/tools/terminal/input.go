package terminal

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"

	"paws/agentcore/sandbox"
	"paws/agentcore/security"
)

const (
	chunk         = 900 // a terminal's line holds 1,024 bytes on macOS
	writePatience = 30 * time.Second
)

// submit hands a command to the loop in setup.bash, with the secrets that it names.
func (sh *shell) submit(command string, secrets map[string]string) error {
	sh.mu.Lock()
	if sh.running {
		sh.mu.Unlock()
		return errors.New("the last command is still running, so this one was not run; send an empty command to wait, " +
			"C-c to interrupt it, C-z and then bg to move it to the background, or set is_input to type into it")
	}
	sh.process.Wake()
	sh.id++
	id := sh.id
	sh.running, sh.printed = sh.ended == nil, 0
	if sh.running && sh.limits.Time > 0 {
		sh.deadline = time.AfterFunc(sh.limits.Time, func() { sh.End(sandbox.ErrTime) })
	}
	sh.mu.Unlock()

	var order strings.Builder
	command = strings.ReplaceAll(command, "\r\n", "\n")
	fmt.Fprintf(&order, "__paws_id=%d __paws_command=%s\n", id, quote(command))
	for name, value := range named(command, secrets) {
		fmt.Fprintf(&order, "__paws_secrets+=' %s'; export %[1]s=%s\n", name, quote(value))
	}
	var lines strings.Builder
	lines.WriteString("\n") // ends whatever was left unread
	for part := range slices.Chunk(escape(order.String()), chunk) {
		fmt.Fprintf(&lines, "%s+%s\n", sh.nonce, part)
	}
	lines.WriteString(sh.nonce + ".\n" + `eval -- "$__paws_command"` + "\n")
	if err := sh.write(lines.String()); err != nil {
		sh.End(errors.New("it took no more commands"))
		return err
	}
	return nil
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// escape leaves only what a terminal passes unchanged, in the form that printf's %b reads.
func escape(text string) (escaped []byte) {
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '\\' {
			escaped = fmt.Appendf(escaped, `\x%02x`, b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return escaped
}

// typeText types lines into the running program.
func (sh *shell) typeText(text string) error {
	longest := 4000 // a terminal drops the rest of a longer line
	if runtime.GOOS == "darwin" {
		longest = 1000
	}
	text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) > longest {
			return fmt.Errorf("a typed line can have %d bytes at most; pass longer text in a file", longest)
		}
		if strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
			return errors.New("control characters cannot be typed; send C-c, C-d or C-z as a command of its own")
		}
	}
	return sh.write(strings.ReplaceAll(text, "\n", "\r") + "\r")
}

func (sh *shell) write(text string) error {
	terminal := sh.process.Terminal
	_ = terminal.SetWriteDeadline(time.Now().Add(writePatience)) // it fails if the shell has ended, as the write will
	if _, err := terminal.WriteString(text); errors.Is(err, os.ErrDeadlineExceeded) && sh.Alive() {
		return errors.New("the running program is not reading its input; send C-c, or set reset")
	}
	return nil // the report tells of a shell that has ended
}

// named returns the secrets whose names are whole words in a command.
func named(command string, secrets map[string]string) map[string]string {
	found := map[string]string{}
	for word := range security.Names(command) {
		if value, ok := secrets[word]; ok {
			found[word] = value
		}
	}
	return found
}
