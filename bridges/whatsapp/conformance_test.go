package whatsapp_test

import (
	"testing"
	"unicode/utf8"

	"paws/bridges"
	"paws/bridges/bridgetest"
	"paws/internal/fake/fakewhatsapp"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	faults := map[bridgetest.Fault]fakewhatsapp.Fault{
		bridgetest.CutBefore: {Lose: true, Cut: true}, bridgetest.CutAfter: {Cut: true},
		bridgetest.Refusal: {Code: 463}, bridgetest.Throttle: {Code: 429},
	}
	bridgetest.Run(t, func(t *testing.T) bridgetest.Platform {
		w := newWorld(t)
		w.link()
		w.ann.Acquaint(w.options.Path)
		return bridgetest.Platform{
			New: func() bridges.Bridge { return w.newBridge() }, Sender: w.ann.Number, Unacked: w.Unacked,
			Say:     func(text string) { w.ann.Say(text) },
			SayFile: func(name, mime string, data []byte) { w.ann.Send(message{Content: w.Document(name, mime, data)}) },
			Fail:    func(fault bridgetest.Fault) bool { w.Fail(faults[fault]); return true },
			Fits:    func(chunk string) bool { return utf8.RuneCountInString(chunk) <= 4000 },
			Typing: func() bool {
				states := w.AwaitStates(0)
				return len(states) > 0 && states[len(states)-1] == "composing"
			},
			Shown: func() (all []bridgetest.Shown) {
				for _, m := range w.Shown(w.ann.Number) {
					shown := bridgetest.Shown{ID: m.ID, Text: m.Text}
					if file := m.Content.GetDocumentMessage(); file != nil {
						shown.FileName, shown.File = file.GetFileName(), w.Open(file)
					}
					all = append(all, shown)
				}
				return all
			},
		}
	})
}
