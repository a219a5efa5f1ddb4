package terminal

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// pipe is the console of a script: lines in, whole answers out.
type pipe struct {
	in       *bufio.Reader
	out, err io.Writer
	begun    bool
}

func newPipe(options Options) *pipe {
	return &pipe{in: bufio.NewReader(options.In), out: options.Out, err: options.Err}
}

func (p *pipe) read() (input, error) {
	if !p.begun {
		p.begun = true
		first, err := p.in.Peek(1)
		if err != nil {
			return input{}, err
		}
		// The decoder waits for three bytes, and a script that sent "y\n" waits for its answer.
		if first[0] >= 0xef {
			p.in = bufio.NewReader(transform.NewReader(p.in, unicode.BOMOverride(transform.Nop)))
		}
	}
	var line []byte
	for more := true; more; {
		part, isPrefix, err := p.in.ReadLine()
		if err != nil && (line == nil || !errors.Is(err, io.EOF)) {
			return input{}, err
		}
		if more = isPrefix; len(line) <= maxMessage {
			line = append(line, part...)
		}
	}
	if len(line) > maxMessage {
		return input{}, errTooLong
	}
	return input{text: string(line)}, nil
}

func (p *pipe) answer(text string) error {
	_, err := fmt.Fprintln(p.out, text)
	return err
}

func (p *pipe) notice(text string) error {
	_, err := fmt.Fprintln(p.err, text)
	return err
}

func (*pipe) draft(string) error { return nil }
func (*pipe) idle()              {}
