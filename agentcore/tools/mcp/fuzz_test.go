package mcp

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzMessages(f *testing.F) {
	f.Add("a banner\r\n\n {\"jsonrpc\":\"2.0\"} \r\n{\"level\":\"info\"}")
	f.Fuzz(func(t *testing.T, printed string) {
		const last = `{"jsonrpc":"2.0","id":1}` + "\n"
		lines, stray := bufio.NewScanner(strings.NewReader(printed+"\n"+last)), new(tail)
		lines.Buffer(nil, maxMessage)
		got, err := io.ReadAll(iotest.OneByteReader(&messages{lines: lines, stray: stray}))
		if err != nil || !strings.HasSuffix("\n"+string(got), "\n"+last) || len(stray.String()) > maxStderr {
			t.Errorf("got %q, %v, beside %q", got, err, stray)
		}
		for line := range strings.Lines(string(got)) {
			if line[0] != '{' {
				t.Errorf("%q is passed on", line)
			}
		}
	})
}
