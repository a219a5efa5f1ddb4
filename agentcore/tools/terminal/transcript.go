package terminal

import "paws/agentcore"

// Transcript turns what a program prints into what the model reads: plain text, masked,
// and if it is long, cut and saved in the workspace. It is not safe for concurrent use.
type Transcript struct {
	screen screen
	output output
}

// NewTranscript returns an empty transcript. Add calls sequence with the text of each
// escape sequence ESC ] ... BEL, by which a program can speak in order with its output.
func NewTranscript(workspace string, mask *agentcore.Secrets, sequence func(string)) *Transcript {
	t := &Transcript{output: output{workspace: workspace}}
	t.screen = screen{mask: mask, text: t.output.add, sequence: sequence}
	return t
}

// Add takes in more of the output.
func (t *Transcript) Add(data []byte) { t.screen.write(data) }

// Take returns what is new, in whole lines. If more may follow, it keeps an end that may grow into a secret.
func (t *Transcript) Take(more bool) string {
	t.screen.flush(more)
	return t.output.take()
}

// Close closes the saved file, if any. Take still works.
func (t *Transcript) Close() {
	t.screen.flush(false)
	t.output.closeFile()
}
