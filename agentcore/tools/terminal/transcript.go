package terminal

import "paws/agentcore"

const maxHeld = 4 << 10

// Transcript turns what a program prints into what the model reads: plain text, masked,
// and if it is long, cut and saved in the workspace. It is not safe for concurrent use.
type Transcript struct {
	screen   screen
	mask     *agentcore.Secrets
	unmasked []byte // between the screen and the output, since a secret may span lines
	output   output
}

// NewTranscript returns an empty transcript. Add calls sequence with the text of each
// escape sequence ESC ] ... BEL, by which a program can speak in order with its output.
func NewTranscript(workspace string, mask *agentcore.Secrets, sequence func(string)) *Transcript {
	t := &Transcript{mask: mask, output: output{workspace: workspace}}
	t.screen = screen{text: func(text []byte) { t.unmasked = append(t.unmasked, text...) }, sequence: sequence}
	return t
}

// Add takes in more of the output.
func (t *Transcript) Add(data []byte) {
	t.screen.write(data)
	t.passOn(true)
}

// passOn masks what the screen has given. If more may follow, it keeps an end that may grow into a secret.
func (t *Transcript) passOn(more bool) {
	start, held := t.mask.MaskStart(string(t.unmasked))
	if !more {
		start, held = start+t.mask.Mask(held), ""
	} else if len(held) > maxHeld { // a run of a secret that overlaps itself has no safe cut until it is masked
		t.output.add(start)
		start, held = t.mask.MaskStart(t.mask.Mask(held))
	}
	t.output.add(start)
	t.unmasked = append(t.unmasked[:0], held...)
}

// Take returns what is new, in whole lines. If more may follow, it leaves what may be the start of a secret.
func (t *Transcript) Take(more bool) string {
	t.screen.flush(more)
	t.passOn(more)
	return t.output.take()
}

// Close closes the saved file, if any. Take still works.
func (t *Transcript) Close() {
	t.screen.flush(false)
	t.passOn(false)
	t.output.closeFile()
}
